"""Single rules of the controllers: ownership, concurrency, eviction by taint, and preemption."""

import pytest

from minikube_py.api.rules.nodes import HOSTNAME
from tests.conformance.test_jobs import LONG_AGO, NOWHERE
from tests.conformance.test_replication_controllers import replication_controller
from tests.conformance.test_scheduling import own, own_port, placed, refused
from tests.support.blackbox import condition
from tests.support.jobs import cron_job_manifest, job_manifest
from tests.support.samples import deployment_manifest
from tests.support.scheduling import manifest
from tests.support.sets import stateful_set
from tests.support.workloads import template


def owners(obj):
    return [each["name"] for each in obj["metadata"].get("ownerReferences", ())]


async def test_a_cycle_of_owners_is_collected(kube):
    made = [await kube.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}) for name in "abc"]
    for name, owner in zip("bca", made, strict=True):
        reference = {"apiVersion": "v1", "kind": "Secret", "blockOwnerDeletion": True}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        await kube.patch("secrets", name, {"metadata": {"ownerReferences": [reference]}})

    await kube.delete("secrets", "a", propagationPolicy="Foreground")

    await kube.until_all("secrets", lambda found: not found)


@pytest.mark.parametrize("policy", ["Background", "Foreground", "Orphan"])
async def test_a_replication_controller_takes_its_pods_or_leaves_them(kube, policy):
    await kube.create(replication_controller(replicas=2, template=template()))
    await kube.until("rc", "web", lambda it: it["status"]["replicas"] == 2)

    await kube.delete("rc", "web", propagationPolicy=policy)

    await kube.until_gone("rc", "web")
    if policy == "Background":
        await kube.until_all("pods", lambda pods: not pods)
    assert [owners(each) for each in await kube.list("pods")] == [[], []] * (policy == "Orphan")


@pytest.mark.parametrize(
    "owner", [replication_controller(template=template(**NOWHERE)), job_manifest("web", pod=NOWHERE)], ids=["rc", "job"]
)
async def test_a_pod_is_adopted_again_and_released_when_it_loses_its_labels(kube, owner):
    await kube.create(owner)
    name = (await kube.until_all("pods", bool))[0]["metadata"]["name"]

    await kube.patch("pods", name, {"metadata": {"ownerReferences": None}})
    await kube.until("pods", name, lambda it: owners(it) == ["web"])
    await kube.patch("pods", name, {"metadata": {"labels": None}})
    await kube.until("pods", name, lambda it: not owners(it))


async def test_a_finished_pod_is_not_released(kube):
    await kube.create(replication_controller(template=template(**NOWHERE)))
    name = (await kube.until_all("pods", bool))[0]["metadata"]["name"]

    await kube.patch("pods", name, {"status": {"phase": "Failed"}}, subresource="status")
    await kube.patch("pods", name, {"metadata": {"labels": None}})
    await kube.patch("rc", "web", {"spec": {"replicas": 2}})

    await kube.until("rc", "web", lambda it: it["status"]["replicas"] == 2)
    assert owners(await kube.get("pods", name)) == ["web"]


async def test_a_paused_deployment_leaves_a_replica_set_of_the_right_size_alone(kube):
    await kube.create({"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=1))
    await kube.until("deploy", "web", lambda it: it["status"]["availableReplicas"])

    change = {"paused": True, "strategy": {"rollingUpdate": {"maxSurge": 5}}}
    generation = (await kube.patch("deploy", "web", {"spec": change}))["metadata"]["generation"]

    await kube.until("deploy", "web", lambda it: it["status"]["observedGeneration"] == generation)
    [rs] = await kube.list("replicasets")
    assert rs["metadata"]["annotations"]["deployment.kubernetes.io/max-replicas"] == "2"


async def test_a_replication_controller_reports_a_full_quota(kube):
    await kube.create(
        {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": "1"}}}
    )
    await kube.until("quota", "q", lambda it: it["status"]["used"])

    await kube.create(replication_controller(replicas=2, template=template()))

    await kube.until("rc", "web", lambda it: "exceeded quota" in condition(it, "ReplicaFailure")["message"])
    await kube.patch("rc", "web", {"spec": {"replicas": 1}})
    await kube.until("rc", "web", lambda it: "conditions" not in it["status"])


@pytest.mark.parametrize(
    ("kind", "sent"), [("sts", stateful_set()), ("rs", stateful_set() | {"kind": "ReplicaSet"})], ids=["sts", "rs"]
)
async def test_scale(kube, kind, sent):
    await kube.create(sent)

    await kube.patch(kind, "web", {"spec": {"replicas": 2}}, subresource="scale")

    await kube.until(kind, "web", lambda it: it["status"]["readyReplicas"] == 2)
    assert (await kube.get(kind, "web", subresource="scale"))["status"] == {"replicas": 2, "selector": "app=web"}


async def make_due(kube, schedule):
    """Has the CronJob miss a run of that schedule, so that none need be waited for."""
    await kube.patch("cronjobs", "tick", {"spec": {"suspend": True, "schedule": schedule}})
    await kube.patch("cronjobs", "tick", {"status": {"lastScheduleTime": LONG_AGO}}, subresource="status")
    await kube.patch("cronjobs", "tick", {"spec": {"suspend": False}})


@pytest.mark.parametrize("policy", ["Allow", "Forbid", "Replace"])
async def test_a_cron_job_heeds_its_concurrency_policy_once_it_is_resumed(kube, policy):
    await kube.create(cron_job_manifest("@yearly", {"pod": NOWHERE}, concurrencyPolicy=policy, suspend=True))
    await kube.patch("cronjobs", "tick", {"status": {"lastScheduleTime": LONG_AGO}}, subresource="status")
    assert not await kube.list("jobs")
    await make_due(kube, "@yearly")
    [first] = (await kube.until("cronjobs", "tick", lambda it: it["status"]["active"]))["status"]["active"]

    await make_due(kube, "0 0 1 7 *")

    if policy == "Forbid":
        await kube.event("JobAlreadyActive")
    wanted = {"Allow": [False, True], "Forbid": [True], "Replace": [False]}[policy]
    await kube.until_all(
        "jobs", lambda jobs: sorted(each["metadata"]["uid"] == first["uid"] for each in jobs) == wanted
    )


async def test_a_taint_evicts_after_the_toleration_unless_it_is_removed(kube):
    taint = {"key": kube.namespace, "effect": "NoExecute"}
    await kube.create(own(kube, "Node", "v1", spec={"unschedulable": True}))
    for name, seconds in (("patient", 3600), ("brief", 1)):  # So the eviction shows that both have been seen.
        toleration = taint | {"operator": "Exists", "tolerationSeconds": seconds}
        await kube.create(manifest(name, nodeName=kube.namespace, tolerations=[toleration]))

    await kube.patch("nodes", kube.namespace, {"spec": {"taints": [taint]}})
    await kube.until_all(
        "pods",
        lambda pods: all("deletionTimestamp" in each["metadata"] for each in pods),
        field_selector="metadata.name=brief",
    )
    await kube.patch("nodes", kube.namespace, {"spec": {"taints": None}})

    await kube.until_all(
        "events",
        lambda events: any(each["message"].startswith("Cancelling deletion") for each in events),
        field_selector="involvedObject.name=patient",
    )
    assert "deletionTimestamp" not in (await kube.get("pods", "patient"))["metadata"]


async def test_a_host_port_on_every_address_clashes_with_one_on_a_single_address(kube):
    [port], here = own_port(kube), {"nodeSelector": {HOSTNAME: "node-1"}}
    await placed(kube, "all", ports=[port | {"hostIP": "0.0.0.0"}], **here)

    assert "didn't have free ports" in await refused(kube, "one", ports=[port | {"hostIP": "127.0.0.1"}], **here)


async def test_a_critical_pod_preempts_a_replica_sets_pod_once(kube):
    ports, here = own_port(kube), {"nodeSelector": {HOSTNAME: "node-1"}}
    low = stateful_set() | {"kind": "ReplicaSet"}
    low["spec"]["template"]["spec"] = manifest("", ports=ports, **here)["spec"]
    await kube.create(low)
    await kube.until("rs", "web", lambda it: it["status"]["readyReplicas"])
    [victim] = await kube.list("pods")
    await kube.patch("pods", victim["metadata"]["name"], {"metadata": {"annotations": {"first": "yes"}}})

    assert await placed(kube, "critical", ports=ports, priorityClassName="system-cluster-critical", **here) == "node-1"

    [waiting] = await kube.until_all(
        "pods", lambda pods: len(pods) == 1 and condition(pods[0], "PodScheduled"), label_selector="app=web"
    )
    assert (condition(waiting, "PodScheduled")["status"], waiting["metadata"].get("annotations")) == ("False", None)


async def test_a_stateful_set_releases_a_pod_with_another_name(kube):
    made = await kube.create(stateful_set(replicas=0))
    stray = manifest("stray", {"app": "web"})
    reference = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web", "controller": True}
    stray["metadata"]["ownerReferences"] = [reference | {"uid": made["metadata"]["uid"]}]
    await kube.until("sts", "web", lambda it: it["status"]["observedGeneration"])

    await kube.create(stray)

    await kube.until("pods", "stray", lambda it: not owners(it))


async def test_a_node_is_announced(kube):
    async def announced(reason):
        selector = f"involvedObject.name={kube.namespace},reason={reason}"
        return (await kube.until_all("events", bool, namespace="default", field_selector=selector))[0]["message"]

    await kube.create(own(kube, "Node", "v1", spec={"unschedulable": True}))
    assert (
        await announced("RegisteredNode")
        == f"Node {kube.namespace} event: Registered Node {kube.namespace} in Controller"
    )
