import asyncio
from contextlib import aclosing

import pytest

from tests.support.blackbox import PATIENCE
from tests.support.sets import HASH, check_history, daemon_set, messages, pod_images, rolling_update, with_image
from tests.support.workloads import template

NODES = ["node-1", "node-2", "node-3"]


def on(*nodes, **spec):
    """Other tests may add nodes of their own."""
    terms = [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": nodes}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return template(affinity={"nodeAffinity": required}, **spec)


async def settled(kube, updated=None):
    def holds(web):
        status = web["status"]
        wanted = status["desiredNumberScheduled"]
        is_updated = status.get("updatedNumberScheduled", 0) == (wanted if updated is None else updated)
        is_full = status["numberAvailable"] == wanted and not status["numberMisscheduled"]
        return status["observedGeneration"] == web["metadata"]["generation"] and is_full and is_updated

    return (await kube.until("daemonsets", "web", holds))["status"]


async def test_its_pods_and_status(kube):
    await kube.create(daemon_set(template=on("node-2", hostNetwork=True)))
    counts = "currentNumberScheduled desiredNumberScheduled updatedNumberScheduled numberReady numberAvailable"
    assert await settled(kube) == dict.fromkeys(counts.split(), 1) | {"numberMisscheduled": 0, "observedGeneration": 1}

    (pod,), (revision,) = await kube.list("pods"), await kube.list("controllerrevisions")
    digest = revision["metadata"]["name"].removeprefix("web-")
    assert revision["metadata"]["labels"] == {"app": "web", HASH: digest}
    assert pod["metadata"]["labels"] == {"app": "web", HASH: digest, "pod-template-generation": "1"}
    assert pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] == {
        "nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-2"]}]}]
    }
    tolerated = {
        "NoExecute": ["not-ready", "unreachable"],
        "NoSchedule": ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable", "network-unavailable"],
    }
    assert pod["spec"]["tolerations"] == [
        {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": effect}
        for effect, keys in tolerated.items()
        for key in keys
    ]
    assert await messages(kube, "DaemonSet", 1) == [("SuccessfulCreate", f"Created pod: {pod['metadata']['name']}")]


async def test_pods_leave_the_nodes_that_no_longer_suit(kube):
    await kube.create(daemon_set(template=on(*NODES)))
    await settled(kube)
    await kube.patch("daemonsets", "web", {"spec": {"template": on("node-3")}})
    await settled(kube)
    assert [each["spec"]["nodeName"] for each in await kube.list("pods")] == ["node-3"]


@pytest.mark.parametrize(("surge", "fewest", "most"), [(0, 2, 3), (1, 3, 4)])
async def test_a_rolling_update_keeps_its_bounds(kube, surge, fewest, most):
    strategy = rolling_update(maxSurge=surge, maxUnavailable=1 - surge)
    await kube.create(daemon_set(template=on(*NODES), updateStrategy=strategy))
    await settled(kube)
    running, present = [], []
    async with asyncio.timeout(PATIENCE), aclosing(kube.states("pods")) as states:
        await anext(states)
        await kube.patch("daemonsets", "web", {"spec": with_image("v2")})
        async for pods in states:
            staying = [each for each in pods if "deletionTimestamp" not in each["metadata"]]
            serving = {each["spec"]["nodeName"] for each in staying if each["status"]["phase"] == "Running"}
            starting = [each for each in staying if each["status"]["phase"] != "Running"]
            running.append(len(serving))
            # A pod whose successor runs no longer counts: it may be deleted just after the next node gets its own.
            present.append(len(serving) + len(starting))
            if pod_images(pods) == ["v2"] * 3:
                break
    assert (min(running), max(present)) == (fewest, most)


async def test_on_delete(kube):
    await kube.create(daemon_set(template=on("node-1"), updateStrategy={"type": "OnDelete"}))
    await settled(kube)
    (pod,) = await kube.list("pods")
    await kube.patch("daemonsets", "web", {"spec": with_image("v2")})
    await settled(kube, updated=0)
    await kube.delete("pods", pod["metadata"]["name"])
    await settled(kube)
    assert pod_images(await kube.list("pods")) == ["v2"]


async def test_a_failed_pod_is_replaced(kube):
    await kube.create(daemon_set(template=on("node-1")))
    await settled(kube)
    name = (await kube.list("pods"))[0]["metadata"]["name"]
    await kube.patch("pods", name, {"status": {"phase": "Failed"}}, subresource="status")
    await kube.until_all("pods", lambda pods: pods[0]["metadata"]["name"] != name)
    message = f"Found failed daemon pod {kube.namespace}/{name} on node node-1, will try to kill it"
    assert (await kube.event("FailedDaemonPod"))["message"] == message


async def test_kubectl_reads_its_history_and_rolls_it_back(kube):
    await kube.create(daemon_set(template=on("node-1")))
    await check_history(kube, "daemonsets", settled)
