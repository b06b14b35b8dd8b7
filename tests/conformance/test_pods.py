"""A pod's life from its creation to its removal, as a watch shows it."""

from contextlib import aclosing

import pytest

from minikube_py.api.encoding.codec import parse
from tests.conformance.test_basics import pod, running
from tests.support.blackbox import condition


async def states_until_gone(kube, since):
    """Each later state of that pod, the last being the one in its DELETED event."""
    meta, states = since["metadata"], []
    options = {"resource_version": meta["resourceVersion"], "field_selector": f"metadata.name={meta['name']}"}
    async with aclosing(kube.client.transport.watch(kube.request("watch", "pods", **options))) as batches:
        async for batch in batches:
            for change, data in batch:
                states.append(parse(data))
                if change == "DELETED":
                    return states
    raise AssertionError("the watch ended")


async def test_a_pod_runs_is_deleted_and_ends_before_it_goes(kube):
    made = await kube.create(pod())
    await running(kube)

    await kube.delete("pods", "web")

    *states, last = await states_until_gone(kube, made)
    steps = [(each["status"]["phase"], "deletionTimestamp" in each["metadata"]) for each in states]
    assert list(dict.fromkeys(steps)) == [
        ("Pending", False),
        ("Running", False),
        ("Running", True),
        ("Succeeded", True),
    ]
    assert (condition(last, "Ready")["status"], last["metadata"]["deletionGracePeriodSeconds"]) == ("False", 0)
    assert last["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 0


async def test_a_running_pod_is_updated_and_its_status_patched(kube):
    await kube.create(pod())
    await running(kube)

    await kube.patch("pods", "web", {"metadata": {"labels": {"step": "patched"}}})
    status = {"reason": "Tested", "message": "Patched by a test"}
    patched = await kube.patch("pods", "web", {"status": status}, subresource="status")

    assert status.items() <= patched["status"].items() and patched["status"]["phase"] == "Running"
    assert [each["metadata"]["name"] for each in await kube.list("pods", label_selector="step=patched")] == ["web"]


async def test_running_pods_are_deleted_by_label(kube):
    for name, group in (("a", "going"), ("b", "going"), ("c", "staying")):
        await kube.create(pod(name) | {"metadata": {"name": name, "labels": {"group": group}}})
        await running(kube, name)

    await kube.send("deletecollection", "pods", label_selector="group=going")

    [left] = await kube.until_all("pods", lambda pods: len(pods) == 1)
    assert (left["metadata"]["name"], left["status"]["phase"]) == ("c", "Running")


@pytest.mark.parametrize("qos", ["BestEffort", "Burstable"])
async def test_a_running_container_reports_its_resources(kube, qos):
    resources = {"requests": {"cpu": "10m"}} if qos == "Burstable" else {}
    await kube.create(pod(container={"resources": resources}))

    status = (await running(kube))["status"]

    assert (status["qosClass"], status["containerStatuses"][0]["resources"]) == (qos, resources)
