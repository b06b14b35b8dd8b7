"""Nodes that fail, on the jumping clock. A cluster starts with a heartbeat, so deadlines count from then."""

import pytest

from minikube_py import controllers, nodeagent
from minikube_py.actions.nodes import (
    add_node,
    cordon_node,
    remove_node,
    start_node,
    stop_node,
    taint_node,
    uncordon_node,
)
from minikube_py.api import from_dict
from minikube_py.api.rules.nodes import readiness, simulated_node
from minikube_py.api.rules.pods import is_ready
from minikube_py.api.types.core_v1 import Event, Node, Pod
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.cluster.inprocess import InProcessCluster
from minikube_py.runtime import Manager
from tests.support.samples import deployment, pod
from tests.support.workloads import Recording, change, create, current, delete, events_of, every, verdict

NODES = ["node-1", "node-2", "node-3"]
UNREACHABLE = {"unreachable:NoSchedule", "unreachable:NoExecute"}


async def do(cluster, action, *arguments):
    await action(cluster.client, *arguments)
    await cluster.settle()


async def taints(cluster, name="node-1"):
    node = await cluster.client.get(Node, name)
    return {f"{each.key.removeprefix('node.kubernetes.io/')}:{each.effect}" for each in node.spec.taints}


async def statuses(cluster):
    return [readiness(each) for each in await every(cluster, Node)]


async def is_untouched(cluster, made):
    found = await current(cluster, made)
    return found is not None and not found.is_deleting


def tolerating(seconds, name="web", node="node-1"):
    return pod(
        name, nodeName=node, tolerations=[{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds}]
    )


def whole_manager(server, clock):
    manager = Manager(LocalTransport(server), clock=clock)
    controllers.install(manager)
    nodeagent.install(manager)
    return manager


async def test_a_silent_node_turns_unknown_after_fifty_seconds(cluster):
    web = await create(cluster, pod(nodeName="node-1"))
    await do(cluster, stop_node, "node-1")

    await cluster.advance(49)
    assert await statuses(cluster) == ["True"] * 3
    assert is_ready(await current(cluster, web))

    await cluster.advance(1)
    node = await cluster.client.get(Node, "node-1")
    assert await statuses(cluster) == ["Unknown", "True", "True"]
    assert {(each.status, each.reason) for each in node.status.conditions} == {("Unknown", "NodeStatusUnknown")}
    assert await taints(cluster) == UNREACHABLE
    assert not is_ready(await current(cluster, web))
    assert (
        len(await events_of(cluster, node, "NodeNotReady")) == len(await events_of(cluster, web, "NodeNotReady")) == 1
    )


async def test_pods_are_evicted_five_minutes_later_and_replaced(cluster):
    web = await create(cluster, deployment(replicas=3))
    (victim,) = await every(cluster, Pod, field_selector="spec.nodeName=node-1")
    await do(cluster, stop_node, "node-1")

    await cluster.advance(349)
    assert await is_untouched(cluster, victim)
    assert (await current(cluster, web)).status.ready_replicas == 2

    await cluster.advance(1)
    victim = await current(cluster, victim)
    assert victim.is_deleting
    assert verdict(victim, "DisruptionTarget") == ("True", "DeletionByTaintManager")
    assert len(await events_of(cluster, victim, "TaintManagerEviction")) == 1
    assert (await current(cluster, web)).status.ready_replicas == 3

    await do(cluster, start_node, "node-1")
    assert await current(cluster, victim) is None


async def test_a_node_that_returns_in_time_keeps_its_pods(cluster):
    web = await create(cluster, pod(nodeName="node-1"))
    await do(cluster, stop_node, "node-1")
    await cluster.advance(349)

    await do(cluster, start_node, "node-1")

    assert await taints(cluster) == set()
    assert is_ready(await current(cluster, web))
    assert [each.message for each in await events_of(cluster, web, "TaintManagerEviction")] == [
        "Cancelling deletion of Pod default/web"
    ]
    await cluster.advance(600)
    assert await is_untouched(cluster, web)


@pytest.mark.parametrize("apart", [0, 10])
async def test_nothing_is_evicted_when_all_nodes_fall_silent(cluster, apart):
    impatient = [await create(cluster, tolerating(0, name, name)) for name in NODES]
    for name in NODES:
        await do(cluster, stop_node, name)
        await cluster.advance(apart)

    await cluster.advance(3600)
    assert await statuses(cluster) == ["Unknown"] * 3
    assert await taints(cluster) == {"unreachable:NoSchedule"}

    await do(cluster, start_node, "node-1")
    await cluster.advance(10)
    await do(cluster, start_node, "node-2")
    await cluster.advance(39)
    assert [await is_untouched(cluster, each) for each in impatient] == [True, True, True]
    await cluster.advance(1)
    assert [await is_untouched(cluster, each) for each in impatient] == [True, True, False]


async def evicting(cluster):
    nodes = await every(cluster, Node)
    return sum(any(taint.effect == "NoExecute" for taint in each.spec.taints) for each in nodes)


async def fail_in_one_zone(cluster, failed, ready):
    for number in range(failed + ready):
        await cluster.client.create(simulated_node(f"z{number}", zone="z"))
    await cluster.settle()
    for number in range(failed):
        await do(cluster, stop_node, f"z{number}")
    await cluster.advance(50)


@pytest.mark.parametrize(("failed", "ready"), [(3, 3), (3, 0)])
async def test_a_zone_evicts_from_one_node_in_ten_seconds(cluster, failed, ready):
    await fail_in_one_zone(cluster, failed, ready)

    counts = []
    for seconds in (9, 1, 10):
        await cluster.advance(seconds)
        counts.append(await evicting(cluster))
    assert counts == [1, 2, 3]


async def test_evictions_pause_while_most_of_a_small_zone_has_failed(cluster):
    await fail_in_one_zone(cluster, failed=4, ready=2)
    await cluster.advance(100)
    assert await evicting(cluster) <= 1  # The first may have had its turn before the third failed.

    await do(cluster, start_node, "z3")
    await cluster.advance(20)
    assert await evicting(cluster) == 3


async def test_an_eviction_is_called_off_when_the_other_nodes_fail_too(cluster):
    web = await create(cluster, pod(nodeName="node-1"))
    await do(cluster, stop_node, "node-1")
    await cluster.advance(100)
    assert await taints(cluster) == UNREACHABLE

    for name in NODES[1:]:
        await do(cluster, stop_node, name)
    await cluster.advance(3600)

    assert await is_untouched(cluster, web)


async def test_a_machine_that_slept_blames_no_node(cluster):
    await do(cluster, stop_node, "node-1")
    recording = Recording(cluster)

    cluster.clock.jump_to(cluster.clock.now() + 8 * 3600)
    await cluster.advance(49)
    assert await recording.changes(Node) == []

    await cluster.advance(1)
    assert await statuses(cluster) == ["Unknown", "True", "True"]


async def test_a_restart_keeps_stopped_and_removed_nodes_so_and_evicts_nothing(server, clock):
    async with whole_manager(server, clock).running() as manager:
        cluster = InProcessCluster(server, clock, manager)
        await cluster.settle()
        web = await create(cluster, pod(nodeName="node-1"))
        await do(cluster, stop_node, "node-1")
        await do(cluster, remove_node, "node-3")
        await cluster.advance(300)
    clock.jump_to(clock.now() + 3600)
    recording = Recording(cluster)

    async with whole_manager(server, clock).running() as manager:
        cluster = InProcessCluster(server, clock, manager)
        await cluster.advance(299)
        assert await statuses(cluster) == ["Unknown", "True"]
        assert await recording.changes(Node, Pod) == []
        await cluster.advance(1)
        assert not await is_untouched(cluster, web)


async def test_a_node_that_never_reports_has_a_minute(cluster):
    node = await create(cluster, from_dict(Node, {"metadata": {"name": "mute"}}))

    await cluster.advance(59)
    assert verdict(await current(cluster, node), "Ready") is None
    await cluster.advance(1)
    assert verdict(await current(cluster, node), "Ready") == ("Unknown", "NodeStatusNeverUpdated")


async def test_taints_follow_conditions_and_leave_others_alone(cluster):
    own = {"key": "team", "effect": "NoSchedule"}
    node = await create(cluster, from_dict(Node, {"metadata": {"name": "real"}, "spec": {"taints": [own]}}))

    def conditions(**statuses):
        return {"conditions": [{"type": kind, "status": status} for kind, status in statuses.items()]}

    await change(cluster, node, status=conditions(Ready="False", DiskPressure="True"))
    assert await taints(cluster, "real") == {
        "team:NoSchedule",
        "not-ready:NoSchedule",
        "not-ready:NoExecute",
        "disk-pressure:NoSchedule",
    }
    await change(cluster, node, status=conditions(Ready="True", DiskPressure="False"))
    await do(cluster, cordon_node, "real")
    assert await taints(cluster, "real") == {"team:NoSchedule", "unschedulable:NoSchedule"}
    await do(cluster, uncordon_node, "real")
    assert await taints(cluster, "real") == {"team:NoSchedule"}


async def test_a_new_node_turns_ready_and_takes_pods(cluster):
    web = await create(cluster, pod(nodeSelector={"disk": "ssd"}))

    await add_node(cluster.client, "fast", labels={"disk": "ssd"})
    await cluster.advance(120)

    assert await taints(cluster, "fast") == set()
    assert is_ready(await current(cluster, web))


async def test_any_no_execute_taint_evicts(cluster):
    pods = [pod(nodeName="node-1"), tolerating(30, "brief"), tolerating(None, "ever"), tolerating(2**62, "long")]
    pods = [await create(cluster, each) for each in pods]

    await do(cluster, taint_node, "node-1", ["repair:NoExecute"])
    await cluster.advance(29)
    assert [await is_untouched(cluster, each) for each in pods] == [False, True, True, True]
    await cluster.advance(1)
    assert [await is_untouched(cluster, each) for each in pods] == [False, False, True, True]
    assert await create(cluster, pod("latecomer", nodeName="node-1")) is None


async def test_pods_of_a_deleted_node_are_collected_after_forty_seconds(cluster):
    web = await create(cluster, pod(nodeName="node-1"))
    await do(cluster, remove_node, "node-1")
    recording = Recording(cluster)

    await cluster.advance(39)
    assert await is_untouched(cluster, web)
    await cluster.advance(1)

    last = (await recording.changes(Pod))[-1]
    assert (last.type, last.object.status.phase) == ("DELETED", "Failed")
    assert verdict(last.object, "DisruptionTarget") == ("True", "DeletionByPodGC")


async def test_a_node_that_registers_again_keeps_its_pods(cluster):
    web = await create(cluster, pod(nodeName="node-1"))
    await do(cluster, remove_node, "node-1")
    await cluster.advance(39)

    await do(cluster, add_node, "node-1")
    await cluster.advance(600)

    assert await is_untouched(cluster, web)


async def test_out_of_service_frees_the_pods_of_a_dead_node(cluster):
    web = await create(cluster, pod(nodeName="node-1"))
    await do(cluster, stop_node, "node-1")
    await cluster.advance(400)
    assert (await current(cluster, web)).is_deleting

    await do(cluster, taint_node, "node-1", ["node.kubernetes.io/out-of-service:NoExecute"])

    assert await current(cluster, web) is None


async def test_an_unscheduled_pod_that_a_finalizer_holds_fails(cluster):
    web = await create(cluster, pod(nodeSelector={"no": "node"}))
    await change(cluster, web, metadata={"finalizers": ["example.com/hold"]})
    await delete(cluster, web)

    await cluster.advance(19)
    assert (await current(cluster, web)).status.phase == "Pending"
    await cluster.advance(1)
    assert (await current(cluster, web)).status.phase == "Failed"


async def test_a_healthy_cluster_writes_only_leases(cluster):
    await create(cluster, deployment(replicas=3))
    recording = Recording(cluster)

    await cluster.advance(600)

    assert await recording.changes(Node, Pod, Event) == []
