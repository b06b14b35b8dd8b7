"""No controller holds the event loop. These tests count work and turns, and time nothing."""

import asyncio
import threading
from collections import Counter
from importlib import import_module

import pytest
from minikube_py.controllers.scheduler import schedule_one
from minikube_py.controllers.scheduler.nominator import Nominator
from minikube_py.controllers.shared import base
from minikube_py.controllers.volumes.binding import ClaimBinder

from minikube_py.actions.nodes import add_node
from minikube_py.api import from_dict, to_dict
from minikube_py.api.scheduling.plugins import PodFilters
from minikube_py.api.types.apps_v1 import DaemonSet, StatefulSet
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import Namespace, PersistentVolume, PersistentVolumeClaim, Pod, Service
from minikube_py.api.types.scheduling_v1 import PriorityClass
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.runtime.tasks import beside, together
from tests.support.workloads import change, container, create, delete, every, replica_set, template

HIGH = from_dict(PriorityClass, {"metadata": {"name": "high"}, "value": 100})


class Work:
    """Counts the calls of a function in each turn of the loop. Each call may cost some time on the cluster's clock."""

    def __init__(self, monkeypatch, holder, name, clock=None, seconds=0):
        self.in_turn, self._turn = Counter(), 0
        original = getattr(holder, name)

        def counted(*args):
            self.in_turn[self._turn] += 1
            if seconds:
                clock._offset += seconds
            return original(*args)

        monkeypatch.setattr(holder, name, counted)

    async def count_turns(self):
        while True:
            await asyncio.sleep(0)
            self._turn += 1


def quarters(name, replicas, **spec):
    """Four of its pods fill a node."""
    selector = {"matchLabels": {"app": name}}
    pods = template(name, containers=[container(cpu="8")], **spec)
    return replica_set(name, replicas=replicas, selector=selector, template=pods)


async def fill(cluster, nodes):
    await create(cluster, HIGH)
    await create(cluster, quarters("low", 4 * nodes))


async def bound(cluster):
    return Counter(pod.metadata.labels["app"] for pod in await every(cluster, Pod) if pod.spec.node_name)


async def test_the_work_of_preempting_grows_with_the_pods_and_not_with_pods_times_nodes(clock, monkeypatch):
    checks = {}
    for nodes in (5, 25):
        async with in_process_cluster(nodes=nodes, seed=1, clock=clock) as cluster:
            await fill(cluster, nodes)
            with monkeypatch.context() as patch:
                work = Work(patch, PodFilters, "check")
                await create(cluster, quarters("high", 2 * nodes, priorityClassName="high"))
            assert await bound(cluster) == {"low": 2 * nodes, "high": 2 * nodes}
            checks[nodes] = work.in_turn.total()
    assert checks[25] < 7 * checks[5]


async def test_one_search_for_victims_lets_other_tasks_run(clock, monkeypatch):
    async with in_process_cluster(nodes=20, seed=1, clock=clock) as cluster:
        await fill(cluster, 20)
        work = Work(monkeypatch, Nominator, "check", clock, seconds=0.005)
        async with beside(work.count_turns()):
            await create(cluster, quarters("high", 6, priorityClassName="high"))
        assert await bound(cluster) == {"low": 74, "high": 6}
        assert work.in_turn.total() >= 100 and max(work.in_turn.values()) <= 20


async def test_nobody_is_preempted_for_a_pod_that_is_deleted_during_the_search(clock, monkeypatch):
    async with in_process_cluster(nodes=20, seed=1, clock=clock) as cluster:
        await fill(cluster, 20)
        before = await every(cluster, Pod)
        work = Work(monkeypatch, Nominator, "check", clock, seconds=0.02)
        manifest = template("high", containers=[container(cpu="8")], priorityClassName="high")
        pod = await cluster.client.create(from_dict(Pod, manifest | {"metadata": {"name": "high"}}))
        while not work.in_turn:
            await asyncio.sleep(0)
        await delete(cluster, pod)
        assert await every(cluster, Pod) == before


async def test_many_waiting_pods_are_retried_over_several_turns(cluster, monkeypatch):
    for number in range(113):  # No two are alike, or one retry would stand for all.
        metadata = {"name": f"pod-{number}", "labels": {"app": "many", "number": str(number)}}
        await cluster.client.create(from_dict(Pod, template(containers=[container(cpu="8")]) | {"metadata": metadata}))
    await cluster.settle()
    work = Work(monkeypatch, schedule_one, "find_node", cluster.clock, seconds=0.004)
    async with beside(work.count_turns()):
        await delete(cluster, next(pod for pod in await every(cluster, Pod) if pod.spec.node_name))
    assert await bound(cluster) == {"many": 12}
    assert work.in_turn.total() >= 100 and max(work.in_turn.values()) <= 10


async def test_room_for_one_pod_retries_few_of_the_many_that_are_alike(cluster, monkeypatch):
    await create(cluster, quarters("many", 112))
    work = Work(monkeypatch, schedule_one, "find_node")
    await delete(cluster, next(pod for pod in await every(cluster, Pod) if pod.spec.node_name))
    assert await bound(cluster) == {"many": 12}
    assert work.in_turn.total() <= 6


async def test_freed_room_goes_to_all_waiting_pods_of_high_priority_first(cluster):
    await create(cluster, from_dict(PriorityClass, to_dict(HIGH) | {"preemptionPolicy": "Never"}))
    await create(cluster, quarters("low", 22))
    await create(cluster, quarters("high", 10, priorityClassName="high"))
    await add_node(cluster.client, "extra")
    await cluster.settle()
    assert await bound(cluster) == {"low": 12, "high": 4}
    waiting = [
        verdict for pod in await every(cluster, Pod) if not pod.spec.node_name for verdict in pod.status.conditions
    ]
    assert [each.message[:9] for each in waiting] == ["0/4 nodes"] * 16


async def test_very_many_writes_are_issued_over_several_turns_and_end_with_their_pass():
    begun, cancelled = [], []

    async def write(number):
        begun.append(number)
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(number)

    async with beside(together(map(write, range(5000)))):
        while not begun:
            await asyncio.sleep(0)
        assert len(begun) < 500
    await asyncio.sleep(0)
    assert cancelled == begun


async def test_volumes_that_come_together_do_not_each_wake_every_waiting_claim(cluster, monkeypatch):
    common_spec = {"storageClassName": "manual", "accessModes": ["ReadWriteOnce"]}

    async def make_many(kind, **spec):
        made = (from_dict(kind, {"metadata": {"name": f"n{n}"}, "spec": common_spec | spec}) for n in range(30))
        await asyncio.gather(*map(cluster.client.create, made))
        await cluster.settle()

    await make_many(PersistentVolumeClaim, resources={"requests": {"storage": "1Gi"}})
    work = Work(monkeypatch, ClaimBinder, "_waiting_for")
    async with beside(work.count_turns()):
        await make_many(PersistentVolume, capacity={"storage": "1Gi"}, hostPath={"path": "/data"})
    assert {claim.status.phase for claim in await every(cluster, PersistentVolumeClaim)} == {"Bound"}
    assert max(work.in_turn.values()) == 1


async def scale_down(cluster):
    rs = await create(cluster, replica_set(replicas=3))
    assert (await change(cluster, rs, spec={"replicas": 2})).status.replicas == 2


async def serve(cluster):
    await create(cluster, replica_set(replicas=3))
    spec = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
    await create(cluster, from_dict(Service, {"metadata": {"name": "web"}, "spec": spec}))


def make(kind, **spec):
    async def act(cluster):
        whole = {"selector": {"matchLabels": {"app": "web"}}, "template": template()} | spec
        await create(cluster, from_dict(kind, {"metadata": {"name": "web"}, "spec": whole}))
        assert len(await every(cluster, Pod)) == 3

    return act


async def empty_a_namespace(cluster):
    shop = await create(cluster, from_dict(Namespace, {"metadata": {"name": "shop"}}))
    for name in "abc":
        await create(cluster, from_dict(Pod, template() | {"metadata": {"name": name, "namespace": "shop"}}))
    await delete(cluster, shop)


@pytest.mark.parametrize(
    ("module", "function", "act"),
    [
        ("shared.pod_control", "cheapest_to_lose", scale_down),
        ("services.endpoints", "_subsets", serve),
        ("services.slices", "address_of", serve),
        ("services.slice_set", "pack", serve),
        ("daemonset.plan", "DaemonSetPlan", make(DaemonSet)),
        ("statefulset.identity", "with_identity", make(StatefulSet, replicas=3, podManagementPolicy="Parallel")),
        (
            "job.controller",
            "JobProgress",
            make(Job, parallelism=3, selector=None, template=template(restartPolicy="Never")),
        ),
        ("shared.base", "decode", empty_a_namespace),
    ],
)
async def test_a_computation_over_very_many_objects_runs_beside_the_loop(cluster, monkeypatch, module, function, act):
    monkeypatch.setattr(base, "_MOST_ON_THE_LOOP", 2)  # So three are very many.
    holder = import_module(f"minikube_py.controllers.{module}")
    original, threads = getattr(holder, function), set()

    def noting(*args):
        threads.add(threading.current_thread())
        return original(*args)

    monkeypatch.setattr(holder, function, noting)
    await act(cluster)
    assert threads - {threading.current_thread()}
