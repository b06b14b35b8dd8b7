"""Budgets and evictions. Nothing here touches a node, since other tests share them."""

import asyncio

import pytest

from minikube_py.api.meta.errors import ApiError, BadRequest, Conflict, NotFound, TooManyRequests
from tests.support.blackbox import condition
from tests.support.samples import deployment_manifest, pod_spec


async def bare_pods(kube, *names, finalizers=(), **spec):
    for name in names:
        metadata = {"name": name, "labels": {"app": "web"}, "finalizers": list(finalizers)}
        await kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(**spec)})


async def guard(kube, healthy, name="web", **spec):
    """Gives the budget once it has counted that many healthy pods."""
    spec["selector"] = {"matchLabels": {"app": "web"}}
    await kube.create(
        {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec}
    )

    def has_counted(budget):
        return budget["status"]["observedGeneration"] and budget["status"]["currentHealthy"] == healthy

    return await kube.until("poddisruptionbudgets", name, has_counted)


async def evict(kube, name, body_name=None, **options):
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": body_name or name}}
    return await kube.send("create", "pods", name, subresource="eviction", body=body | {"deleteOptions": options})


@pytest.mark.parametrize(
    ("spec", "desired", "verdict"),
    [
        ({"minAvailable": 3}, 3, ("False", "InsufficientPods")),
        ({"minAvailable": "50%"}, 2, ("True", "SufficientPods")),
        ({"maxUnavailable": 1}, 2, ("True", "SufficientPods")),
        ({"maxUnavailable": "50%"}, 1, ("True", "SufficientPods")),
    ],
)
async def test_a_budget_counts_a_deployments_pods(kube, spec, desired, verdict):
    await kube.create({"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=3))

    budget = await guard(kube, 3, **spec)

    status, allowed = budget["status"], condition(budget, "DisruptionAllowed")
    assert (status["expectedPods"], status["desiredHealthy"], status["disruptionsAllowed"]) == (3, desired, 3 - desired)
    assert (allowed["status"], allowed["reason"]) == verdict


async def test_an_eviction_marks_the_pod_and_spends_the_budget(kube):
    await bare_pods(kube, "a", finalizers=["example.com/hold"])
    await bare_pods(kube, "b")
    await guard(kube, 2, minAvailable=1)

    answer = await evict(kube, "a")
    with pytest.raises(TooManyRequests) as refusal:
        await evict(kube, "b")

    assert (answer["status"], answer["code"]) == ("Success", 201)
    assert [each.reason for each in refusal.value.causes] == ["DisruptionBudget"]
    evicted = await kube.get("pods", "a")
    assert evicted["metadata"]["deletionTimestamp"]
    assert condition(evicted, "DisruptionTarget")["reason"] == "EvictionByEvictionAPI"
    await kube.patch("pods", "a", {"metadata": {"finalizers": None}})


async def test_evictions_that_arrive_together_share_one_budget(kube):
    await bare_pods(kube, *"abcde")
    await guard(kube, 5, minAvailable=3)

    outcomes = await asyncio.gather(*(evict(kube, name) for name in "abcde"), return_exceptions=True)

    assert sum(isinstance(each, TooManyRequests) for each in outcomes) == 3
    await kube.until_all("pods", lambda pods: len(pods) == 3)


async def test_a_dry_run_spends_nothing(kube):
    await bare_pods(kube, "a")
    before = await guard(kube, 1, minAvailable=0)

    await evict(kube, "a", dryRun=["All"])

    assert (await kube.get("poddisruptionbudgets", "web"))["status"] == before["status"]
    assert "deletionTimestamp" not in (await kube.get("pods", "a"))["metadata"]


async def test_a_pending_pod_needs_no_budget(kube):
    await bare_pods(kube, "a", nodeSelector={"no": "node"})
    await guard(kube, 0, minAvailable=1)

    assert (await evict(kube, "a"))["status"] == "Success"
    await kube.until_gone("pods", "a")


async def test_evictions_that_are_refused(kube):
    await bare_pods(kube, "a")
    await guard(kube, 1, minAvailable=0)

    with pytest.raises(NotFound):
        await evict(kube, "nobody")
    with pytest.raises(BadRequest):
        await evict(kube, "a", body_name="b")
    with pytest.raises(Conflict):
        await evict(kube, "a", preconditions={"uid": "another"}, dryRun=["All"])
    await guard(kube, 1, name="second", minAvailable=0)
    with pytest.raises(ApiError, match="more than one PodDisruptionBudget") as refusal:
        await evict(kube, "a")
    assert refusal.value.code == 500


async def test_a_budget_names_a_pod_whose_owner_is_gone(kube):
    await bare_pods(kube, "a", finalizers=["example.com/hold"])
    gone = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "gone", "uid": "1", "controller": True}
    await guard(kube, 1, maxUnavailable=1)

    await kube.patch("pods", "a", {"metadata": {"ownerReferences": [gone]}})

    event = await kube.event("CalculateExpectedPodCountFailed")
    assert event["message"].endswith(': found no controllers for pod "a"')
    assert event["source"]["component"] == "controllermanager"
    await kube.patch("pods", "a", {"metadata": {"finalizers": None}})
