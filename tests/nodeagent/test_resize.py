"""Resizing a running pod in place."""

import pytest

from minikube_py import nodeagent
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.types.core_v1 import Pod
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.behaviors import pod_after, script, states
from tests.support.explaining import described, only_finding
from tests.support.samples import pod
from tests.support.wire import component
from tests.support.workloads import container, create, current, delete, events_of, verdict

RESTART_FOR_MEMORY = {"resizePolicy": [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]}


def sized(name="web", cpu="1", memory="1Gi", **fields):
    containers = [container(cpu=cpu, memory=memory) | fields]
    return pod(name, containers=containers, nodeSelector={"kubernetes.io/hostname": "node-1"})


async def resize(cluster, name="web", **requests):
    patch = {"spec": {"containers": [{"name": "web", "resources": {"requests": requests}}]}}
    await cluster.client.patch(Pod, name, patch, patch_type="strategic", subresource="resize")
    return await pod_after(cluster, 0, name)


def size(pod, resource="cpu"):
    """What is allocated to the container, what it runs with, and its restarts."""
    [status] = pod.status.container_statuses
    return status.allocated_resources[resource], status.resources.requests[resource], status.restart_count


async def test_only_the_resource_that_the_policy_names_restarts_the_container(cluster):
    await script(cluster, stopTime="5s")
    made = await create(cluster, sized(**RESTART_FOR_MEMORY))
    assert size(await resize(cluster, cpu="2")) == ("2", "2", 0)
    [event] = await events_of(cluster, made, "ResizeCompleted")
    resources = '{"requests":{"cpu":"2","memory":"1Gi"}}'
    assert event.message == f'Pod resize completed: {{"containers":[{{"name":"web","resources":{resources}}}]}}'

    for restarts, (before, after) in enumerate([("1Gi", "2Gi"), ("2Gi", "3Gi")]):
        stopping = await resize(cluster, memory=after)
        assert size(stopping, "memory") == (after, before, restarts)
        assert verdict(stopping, "PodResizeInProgress") == ("True", "")
        restarted = await pod_after(cluster, 5)
        assert (size(restarted, "memory"), states(restarted)) == ((after, after, restarts + 1), ["Running"])
        assert verdict(restarted, "PodResizeInProgress") is None

    assert [each.message for each in await events_of(cluster, made, "Killing")] == [
        "Container web resize requires restart"
    ]


async def test_a_resize_past_the_nodes_size_is_infeasible_and_takes_no_room(cluster):
    await create(cluster, sized())

    stuck = await resize(cluster, cpu="33")

    message = "Node didn't have enough capacity: cpu, requested: 33000, capacity: 32000"
    assert (size(stuck), verdict(stuck, "PodResizePending")) == (("1", "1", 0), ("True", "Infeasible"))
    assert f"Resize: Infeasible: {message}" in described(stuck)
    assert (await only_finding(cluster, stuck)).problem == f"keeps its former size (Infeasible): {message}"
    assert states(await create(cluster, sized("other", cpu="31"))) == ["Running"]
    assert verdict(await resize(cluster, cpu="1"), "PodResizePending") is None


@pytest.mark.parametrize("way", ["deleted", "shrunk"])
async def test_a_resize_is_deferred_until_there_is_room(cluster, way):
    other = await create(cluster, sized("other", cpu="30"))
    await create(cluster, sized())

    waiting = await resize(cluster, cpu="3")

    pending = find_condition(waiting.status.conditions, "PodResizePending")
    assert (size(waiting), pending.reason, pending.observed_generation) == (("1", "1", 0), "Deferred", 2)
    assert pending.message == "Node didn't have enough resource: cpu, requested: 3000, used: 30000, capacity: 32000"
    assert "free some room" in (await only_finding(cluster, waiting)).remedy
    await (delete(cluster, other) if way == "deleted" else resize(cluster, "other", cpu="29"))
    grown = await current(cluster, waiting)
    assert (size(grown), verdict(grown, "PodResizePending")) == (("3", "3", 0), None)


async def test_the_scheduler_gives_away_only_the_room_that_the_node_has_freed(cluster):
    other = await create(cluster, sized("other", cpu="30"))
    await create(cluster, sized(memory="120Gi"))
    await resize(cluster, cpu="3", memory="1Gi")

    late = await create(cluster, sized("late", cpu="0", memory="100Gi"))

    assert verdict(late, "PodScheduled") == ("False", "Unschedulable")
    await delete(cluster, other)
    assert states(await pod_after(cluster, 10, "late")) == ["Running"]


async def test_a_resize_ends_a_crash_loops_wait(cluster):
    await script(cluster, exit={"code": 137, "reason": "OOMKilled", "times": 2})
    assert states(await create(cluster, sized())) == ["CrashLoopBackOff"]

    assert states(await resize(cluster, memory="2Gi")) == ["Running"]


async def test_a_new_agent_keeps_a_resize_pending(clock):
    async with in_process_cluster(seed=1, clock=clock, node_agent=False) as cluster:
        async with component(cluster, nodeagent.install):
            await create(cluster, sized("other", cpu="30"))
            await create(cluster, sized())
            waiting = await resize(cluster, cpu="3")

        async with component(cluster, nodeagent.install):
            assert await current(cluster, waiting) == waiting
