import asyncio
from contextlib import aclosing

import pytest

from tests.support.blackbox import PATIENCE, condition
from tests.support.samples import deployment_manifest, pod_spec
from tests.support.workloads import REVISION, rolling, template

FIRST = "nginx:1.27"


def deployment(name="web", **spec):
    return {"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(name, **spec)


def replica_set(name="web", **spec):
    return deployment(name, **spec) | {"kind": "ReplicaSet"}


def image_of(obj):
    spec = obj["spec"]["template"]["spec"] if "template" in obj["spec"] else obj["spec"]
    return spec["containers"][0]["image"]


def sizes(replica_sets):
    return {image_of(rs): rs["spec"]["replicas"] for rs in replica_sets}


def verdict(obj, kind):
    return condition(obj, kind)["status"], condition(obj, kind)["reason"]


def is_observed(web):
    return web["status"]["observedGeneration"] == web["metadata"]["generation"]


def is_complete(web):
    counts = {web["status"].get(each, 0) for each in ("replicas", "updatedReplicas", "availableReplicas")}
    is_settled = verdict(web, "Progressing") == ("True", "NewReplicaSetAvailable")
    return is_observed(web) and counts == {web["spec"]["replicas"]} and is_settled


async def rolled_out(kube):
    return await kube.until("deployments", "web", is_complete)


async def start(kube, **spec):
    await kube.create(deployment(**spec))
    return await rolled_out(kube)


async def change(kube, **spec):
    await kube.patch("deployments", "web", {"spec": spec})


async def set_image(kube, image, *, stuck=False):
    """The pods of a `stuck` template fit no node."""
    spec = {"containers": [{"name": "web", "image": image}], "nodeSelector": {"no": "node"} if stuck else None}
    await change(kube, template={"spec": spec})


async def pods_during_update(kube, image, replicas):
    """Every state that the pods pass through, until only ready ones of the new image are left."""
    seen = []
    async with asyncio.timeout(PATIENCE), aclosing(kube.states("pods")) as states:
        await anext(states)
        await set_image(kube, image)
        async for pods in states:
            seen.append(pods)
            if [(image_of(pod), is_ready(pod)) for pod in pods] == [(image, True)] * replicas:
                break
    return seen


def is_ready(pod):
    return any((each["type"], each["status"]) == ("Ready", "True") for each in pod["status"].get("conditions", ()))


async def event_messages(kube, reason, count):
    events = await kube.until_all("events", lambda found: len(found) >= count, field_selector=f"reason={reason}")
    return [each["message"] for each in sorted(events, key=lambda each: each["metadata"]["name"])]


async def test_a_deployment_ends_in_ready_pods(kube):
    web = await start(kube, replicas=2)

    assert verdict(web, "Available") == ("True", "MinimumReplicasAvailable")
    assert [condition(pod, "Ready")["status"] for pod in await kube.list("pods")] == ["True", "True"]


async def test_a_replica_set_is_named_labelled_and_annotated_after_its_deployment(kube):
    web = await start(kube, replicas=2)

    (rs,) = await kube.list("replicasets")
    digest = rs["metadata"]["labels"]["pod-template-hash"]
    assert rs["metadata"]["name"] == f"web-{digest}"
    assert rs["spec"]["selector"] == {"matchLabels": {"app": "web", "pod-template-hash": digest}}
    assert rs["metadata"]["annotations"] == {
        REVISION: "1",
        "deployment.kubernetes.io/desired-replicas": "2",
        "deployment.kubernetes.io/max-replicas": "3",
    }
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": web["metadata"]["uid"]}
    assert rs["metadata"]["ownerReferences"] == [owner | {"controller": True, "blockOwnerDeletion": True}]
    assert condition(web, "Progressing")["message"] == f'ReplicaSet "web-{digest}" has successfully progressed.'


@pytest.mark.parametrize(("surge", "unavailable", "most", "least"), [(1, 0, 5, 4), (0, 1, 4, 3), ("30%", "30%", 6, 3)])
async def test_a_rolling_update_keeps_its_bounds(kube, surge, unavailable, most, least):
    await start(kube, replicas=4, strategy=rolling(surge, unavailable))

    async with asyncio.timeout(PATIENCE), aclosing(kube.states("replicasets")) as states:
        await anext(states)
        seen = await pods_during_update(kube, "nginx:2", 4)
        async for replica_sets in states:
            assert sum(sizes(replica_sets).values()) <= most
            if sizes(replica_sets) == {FIRST: 0, "nginx:2": 4}:
                break

    staying = [[pod for pod in pods if "deletionTimestamp" not in pod["metadata"]] for pods in seen]
    assert min(sum(map(is_ready, pods)) for pods in staying) >= least


@pytest.mark.parametrize(
    ("surge", "unavailable", "old", "new"), [("25%", "25%", 4, 3), (0, "10%", 4, 1), ("1%", 0, 5, 1)]
)
async def test_surge_rounds_up_and_unavailability_down(kube, surge, unavailable, old, new):
    await start(kube, replicas=5, strategy=rolling(surge, unavailable))

    await set_image(kube, "nginx:2", stuck=True)

    await kube.until("deployments", "web", lambda web: is_observed(web) and web["status"]["updatedReplicas"] == new)
    assert sizes(await kube.list("replicasets")) == {FIRST: old, "nginx:2": new}


async def test_recreate_never_runs_two_versions_at_once(kube):
    await start(kube, replicas=2, strategy={"type": "Recreate"})

    for pods in await pods_during_update(kube, "nginx:2", 2):
        assert len({image_of(pod) for pod in pods if pod["status"]["phase"] not in ("Succeeded", "Failed")}) <= 1


async def test_scaling_makes_no_revision(kube):
    await start(kube, replicas=1)

    for replicas in (3, 0):
        await kube.patch("deployments", "web", {"spec": {"replicas": replicas}}, subresource="scale")
        web = await rolled_out(kube)
        assert sizes(await kube.list("replicasets")) == {FIRST: replicas}

    assert web["metadata"]["annotations"][REVISION] == "1"
    assert verdict(web, "Available") == ("True", "MinimumReplicasAvailable")


async def test_scaling_in_mid_rollout_is_shared_in_proportion(kube):
    await start(kube, replicas=10, strategy=rolling(3, 2))
    await set_image(kube, "nginx:2", stuck=True)
    await kube.until_all("replicasets", lambda found: sizes(found) == {FIRST: 8, "nginx:2": 5})

    async with asyncio.timeout(PATIENCE), aclosing(kube.states("replicasets")) as states:
        await anext(states)
        await change(kube, replicas=15)
        async for replica_sets in states:
            if sum(sizes(replica_sets).values()) >= 18:
                break

    assert sizes(replica_sets) == {FIRST: 11, "nginx:2": 7}


async def test_a_paused_deployment_scales_but_rolls_only_when_resumed(kube):
    await start(kube, replicas=1)

    await change(kube, paused=True)
    await set_image(kube, "nginx:2")
    await change(kube, replicas=2)

    web = await kube.until("deployments", "web", lambda web: web["status"]["availableReplicas"] == 2)
    assert verdict(web, "Progressing") == ("Unknown", "DeploymentPaused")
    assert sizes(await kube.list("replicasets")) == {FIRST: 2}
    await change(kube, paused=False)
    await rolled_out(kube)
    assert sizes(await kube.list("replicasets")) == {FIRST: 0, "nginx:2": 2}


async def test_a_rollback_reuses_the_old_replica_set_under_a_new_revision(kube):
    await start(kube)

    for image in ("nginx:2", FIRST):
        await set_image(kube, image)
        web = await rolled_out(kube)

    notes = {image_of(rs): rs["metadata"]["annotations"] for rs in await kube.list("replicasets")}
    assert {image: each[REVISION] for image, each in notes.items()} == {FIRST: "3", "nginx:2": "2"}
    assert (notes[FIRST][f"{REVISION}-history"], web["metadata"]["annotations"][REVISION]) == ("1", "3")


async def test_each_revision_keeps_its_change_cause(kube):
    cause = "kubernetes.io/change-cause"
    await start(kube)

    patch = {"metadata": {"annotations": {cause: "a fix"}}, "spec": {"template": template(hostname="fixed")}}
    await kube.patch("deployments", "web", patch)
    await rolled_out(kube)

    notes = [rs["metadata"]["annotations"] for rs in await kube.list("replicasets")]
    assert {each[REVISION]: each.get(cause) for each in notes} == {"1": None, "2": "a fix"}


async def test_revisions_beyond_the_history_limit_are_deleted(kube):
    await start(kube, revisionHistoryLimit=1)

    for image in ("nginx:2", "nginx:3"):
        await set_image(kube, image)
        await rolled_out(kube)

    assert sizes(await kube.until_all("replicasets", lambda found: len(found) == 2)) == {"nginx:2": 0, "nginx:3": 1}


async def test_a_rollout_is_told_in_events(kube):
    await start(kube)

    await set_image(kube, "nginx:2")
    await rolled_out(kube)

    name = {image_of(rs): rs["metadata"]["name"] for rs in await kube.list("replicasets")}
    assert await event_messages(kube, "ScalingReplicaSet", 3) == [
        f"Scaled up replica set {name[FIRST]} from 0 to 1",
        f"Scaled up replica set {name['nginx:2']} from 0 to 1",
        f"Scaled down replica set {name[FIRST]} from 1 to 0",
    ]


async def test_a_stuck_deployment_passes_its_deadline(kube):
    await kube.create(deployment(progressDeadlineSeconds=1, template=template(nodeSelector={"no": "node"})))

    web = await kube.until("deployments", "web", lambda web: condition(web, "Progressing")["status"] == "False")

    (rs,) = await kube.list("replicasets")
    assert verdict(web, "Progressing") == ("False", "ProgressDeadlineExceeded")
    assert (
        condition(web, "Progressing")["message"] == f'ReplicaSet "{rs["metadata"]["name"]}" has timed out progressing.'
    )
    assert verdict(web, "Available") == ("False", "MinimumReplicasUnavailable")
    assert web["status"]["unavailableReplicas"] == 1


async def test_a_ready_pod_is_not_available_before_min_ready_seconds(kube):
    await kube.create(deployment(minReadySeconds=300))

    web = await kube.until("deployments", "web", lambda web: web["status"]["readyReplicas"] == 1)

    assert "availableReplicas" not in web["status"]


async def test_pods_that_are_refused_show_as_a_replica_failure(kube):
    await kube.create(deployment(template=template(serviceAccountName="robot")))

    web = await kube.until("deployments", "web", lambda web: condition(web, "ReplicaFailure"))

    (rs,) = await kube.list("replicasets")
    why = f'error looking up service account {kube.namespace}/robot: serviceaccount "robot" not found'
    message = f'pods "{rs["metadata"]["name"]}-" is forbidden: {why}'
    assert verdict(web, "ReplicaFailure") == ("True", "FailedCreate")
    assert condition(web, "ReplicaFailure")["message"] == message
    assert await event_messages(kube, "FailedCreate", 1) == [f"Error creating: {message}"]


async def test_a_deployment_adopts_a_replica_set_that_runs_its_template(kube):
    await kube.create(replica_set(replicas=1) | {"metadata": {"name": "web", "labels": {"app": "web"}}})
    await kube.until("replicasets", "web", is_observed)

    web = await start(kube, replicas=2)

    (rs,) = await kube.list("replicasets")
    assert (rs["metadata"]["name"], rs["metadata"]["ownerReferences"][0]["uid"]) == ("web", web["metadata"]["uid"])


async def test_a_replica_set_adopts_a_pod_and_releases_it_when_it_is_relabelled(kube):
    metadata = {"name": "stray", "labels": {"app": "web"}}
    await kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec()})
    await kube.until("pods", "stray", is_ready)

    await kube.create(replica_set(replicas=1))
    await kube.until("replicasets", "web", lambda rs: rs["status"]["readyReplicas"] == 1)
    (pod,) = await kube.list("pods")
    assert (pod["metadata"]["name"], pod["metadata"]["ownerReferences"][0]["name"]) == ("stray", "web")

    await kube.patch("pods", "stray", {"metadata": {"labels": {"app": "debug"}}})
    await kube.until_all("pods", lambda found: len(found) == 2)
    assert "ownerReferences" not in (await kube.get("pods", "stray"))["metadata"]
