from tests.conformance.test_quota import quota
from tests.support.sets import (
    CLAIM,
    HASH,
    check_history,
    kubectl,
    messages,
    pod_images,
    rolling_update,
    stateful_set,
    with_image,
)

FIRST = "nginx:1.27"
# No volume is to be had for this one, on either side.
UNBOUND = CLAIM | {"spec": CLAIM["spec"] | {"storageClassName": "none"}}


async def settled(kube, updated=None):
    def holds(web):
        status, wanted = web["status"], web["spec"]["replicas"]
        is_full = status["replicas"] == status["availableReplicas"] == wanted
        is_updated = status.get("updatedReplicas", 0) == (wanted if updated is None else updated)
        return status["observedGeneration"] == web["metadata"]["generation"] and is_full and is_updated

    return (await kube.until("statefulsets", "web", holds))["status"]


async def change(kube, updated=None, **spec):
    await kube.patch("statefulsets", "web", {"spec": spec})
    return await settled(kube, updated)


async def test_identity_and_status(kube):
    await kube.create(stateful_set(replicas=2, ordinals={"start": 4}))
    status = await settled(kube)
    (revision,) = await kube.list("controllerrevisions")
    name = revision["metadata"]["name"]
    counts = dict.fromkeys(["replicas", "readyReplicas", "availableReplicas", "currentReplicas", "updatedReplicas"], 2)
    assert status == counts | {
        "currentRevision": name,
        "updateRevision": name,
        "collisionCount": 0,
        "observedGeneration": 1,
    }
    assert revision["metadata"]["labels"] == {"app": "web", "controller.kubernetes.io/hash": name.removeprefix("web-")}

    pod = await kube.get("pods", "web-5")
    assert (pod["metadata"]["generateName"], pod["spec"]["hostname"], pod["spec"]["subdomain"]) == (
        "web-",
        "web-5",
        "peers",
    )
    assert pod["metadata"]["labels"] == {
        "app": "web",
        "apps.kubernetes.io/pod-index": "5",
        "statefulset.kubernetes.io/pod-name": "web-5",
        HASH: name,
    }


async def test_pods_come_and_go_in_order(kube):
    await kube.create(stateful_set(replicas=3))
    await settled(kube)
    await change(kube, replicas=1)
    steps = [("create", 0), ("create", 1), ("create", 2), ("delete", 2), ("delete", 1)]
    assert await messages(kube, "StatefulSet", 5) == [
        (f"Successful{verb.title()}", f"{verb} Pod web-{ordinal} in StatefulSet web successful")
        for verb, ordinal in steps
    ]


async def test_parallel_pods_stay_until_those_that_replace_them_can_be_made(kube):
    await kube.create(stateful_set(replicas=1, podManagementPolicy="Parallel"))
    await settled(kube)
    await quota(kube, {"pods": 1}, "one")
    await kube.patch("statefulsets", "web", {"spec": {"ordinals": {"start": 1}}})
    await kube.until_all("events", lambda events: any(each["reason"] == "FailedCreate" for each in events))
    assert "deletionTimestamp" not in (await kube.get("pods", "web-0"))["metadata"]

    await kube.delete("resourcequotas", "one")
    await kube.until_gone("pods", "web-0")
    assert [pod["metadata"]["name"] for pod in await kube.list("pods")] == ["web-1"]


async def test_a_partition(kube):
    await kube.create(stateful_set(replicas=3, ordinals={"start": 1}, updateStrategy=rolling_update(partition=2)))
    first = await settled(kube)
    status = await change(kube, updated=1, **with_image("v2"))
    assert (status["currentRevision"], status["currentReplicas"]) == (first["currentRevision"], 2)
    await kube.delete("pods", "web-1", gracePeriodSeconds=0)
    await kube.until_all("pods", lambda pods: pod_images(pods) == [FIRST, FIRST, "v2"])

    status = await change(kube, updateStrategy=rolling_update(partition=0))
    assert status["currentRevision"] == status["updateRevision"]


async def test_on_delete(kube):
    await kube.create(stateful_set(updateStrategy={"type": "OnDelete"}))
    first = await settled(kube)
    await change(kube, updated=0, **with_image("v2"))
    assert pod_images(await kube.list("pods")) == [FIRST]
    await kube.delete("pods", "web-0")
    assert (await settled(kube))["currentRevision"] == first["currentRevision"]
    assert pod_images(await kube.list("pods")) == ["v2"]


async def test_a_failed_pod_is_replaced(kube):
    await kube.create(stateful_set())
    await settled(kube)
    failed = await kube.patch("pods", "web-0", {"status": {"phase": "Failed"}}, subresource="status")
    await kube.until("pods", "web-0", lambda pod: pod["metadata"]["uid"] != failed["metadata"]["uid"])
    assert {reason for reason, _ in await messages(kube, "StatefulSet", 2)} == {"SuccessfulCreate", "SuccessfulDelete"}


async def test_claims_and_their_retention(kube):
    policy = {"whenDeleted": "Delete", "whenScaled": "Delete"}
    spec = {"volumeClaimTemplates": [UNBOUND], "persistentVolumeClaimRetentionPolicy": policy}
    await kube.create(stateful_set(replicas=2, podManagementPolicy="Parallel", **spec))
    pod = await kube.until("pods", "web-1")
    assert pod["spec"]["volumes"][0] == {"name": "data", "persistentVolumeClaim": {"claimName": "data-web-1"}}
    claim = (await kube.until("pvc", "data-web-1", lambda claim: claim["metadata"]["ownerReferences"]))["metadata"]
    assert (claim["labels"], claim["ownerReferences"]) == ({"app": "web"}, pod["metadata"]["ownerReferences"])
    event = "SuccessfulCreate", "create Claim data-web-0 Pod web-0 in StatefulSet web success"
    assert event in await messages(kube, "StatefulSet", 4)

    await kube.patch("statefulsets", "web", {"spec": {"replicas": 1}})
    await kube.until_gone("persistentvolumeclaims", "data-web-1")
    await kube.patch("statefulsets", "web", {"spec": {"persistentVolumeClaimRetentionPolicy": None}})
    await kube.until("persistentvolumeclaims", "data-web-0", lambda claim: "ownerReferences" not in claim["metadata"])


async def test_kubectl_reads_its_history_and_rolls_it_back(kube):
    await kube.create(stateful_set())
    await check_history(kube, "statefulsets", settled)
    assert "roll out complete" in await kubectl(kube, "rollout", "status", "statefulsets/web")
