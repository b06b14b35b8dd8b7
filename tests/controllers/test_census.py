"""A census that has followed the changes must equal one taken from nothing, and a pass must read only the changes."""

from random import Random

import pytest
from minikube_py.controllers.daemonset.census import DaemonSetCensus
from minikube_py.controllers.daemonset.plan import Planner
from minikube_py.controllers.shared import census
from minikube_py.controllers.statefulset import plan
from minikube_py.controllers.statefulset.census import StatefulSetCensus

from minikube_py.api import Selector, Time, controller_of, from_dict
from minikube_py.api.rules import pods as pod_rules
from minikube_py.api.rules.pods import is_active, is_ready
from minikube_py.api.types.apps_v1 import DaemonSet, StatefulSet
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.behaviors import script
from tests.support.sets import HASH, daemon_set, rolling_update, stateful_set, with_image
from tests.support.workloads import change, create, current, delete, every, image_of, labelled_pod, replica_set

NODES = [f"node-{number}" for number in range(5)]


def any_pod(random, name, now):
    ready = {"type": "Ready", "status": str(random.random() < 0.9), "lastTransitionTime": Time.at(now)}
    metadata = {"name": name, "labels": {HASH: random.choice(("old", "new"))}, "creationTimestamp": Time.at(now)}
    metadata |= {"deletionTimestamp": Time.at(now)} if random.random() < 0.1 else {}
    status = {"phase": "Failed" if random.random() < 0.07 else "Running", "conditions": [ready]}
    return from_dict(Pod, {"metadata": metadata, "spec": {"nodeName": random.choice(NODES)}, "status": status})


def any_node(random, name):
    taints = [{"key": "t", "effect": each} for each in ("NoSchedule", "NoExecute") if random.random() < 0.15]
    return from_dict(Node, {"metadata": {"name": name}, "spec": {"taints": taints}})


def histories(random, followed, anew):
    """Changes one pod at a time. Yields the pods, and a new census of them in any order."""
    pods = {}
    for now in range(1_800_000_000, 1_800_000_120):
        name = f"web-{random.randrange(6)}"
        pods.pop(name, None)
        if random.random() < 0.85:
            pods[name] = any_pod(random, name, now)
        for each in (name, *followed.take_due(now)):
            followed.update(each, pods.get(each), now)
        fresh = anew()
        for each in random.sample(list(pods), len(pods)):
            fresh.update(each, pods[each], now)
        yield pods, fresh


def any_stateful_set(random):
    spec = {
        "replicas": random.randrange(7),
        "ordinals": {"start": random.randrange(2)},
        "minReadySeconds": random.choice((0, 0, 3)),
        "podManagementPolicy": random.choice(("Parallel", "OrderedReady")),
        "updateStrategy": rolling_update(partition=random.randrange(3)),
    }
    return from_dict(StatefulSet, stateful_set(**spec))


def any_daemon_set(random):
    bounds = [rolling_update(maxUnavailable=2), rolling_update(maxSurge="40%"), {"type": "OnDelete"}]
    return from_dict(DaemonSet, daemon_set(minReadySeconds=random.choice((0, 3)), updateStrategy=random.choice(bounds)))


@pytest.mark.parametrize("seed", range(10))
def test_a_stateful_set_is_planned_as_if_all_its_pods_were_read(seed):
    sts = any_stateful_set(random := Random(seed))
    followed = StatefulSetCensus(sts, "new")
    for pods, fresh in histories(random, followed, lambda: StatefulSetCensus(sts, "new")):
        assert plan.next_step(sts, followed, "new") == plan.next_step(sts, fresh, "new")
        assert plan.new_status(sts, followed, "old", "new") == plan.new_status(sts, fresh, "old", "new")
        assert list(followed.missing()) == [each for each in followed.wanted if f"web-{each}" not in pods]


@pytest.mark.parametrize("seed", range(10))
def test_a_daemon_set_is_planned_as_if_all_its_nodes_and_pods_were_read(seed):
    ds, nodes = any_daemon_set(random := Random(seed)), {}
    followed = DaemonSetCensus(ds, "new", ())
    for _, fresh in histories(random, followed, lambda: DaemonSetCensus(ds, "new", filter(None, nodes.values()))):
        assert Planner(ds, followed).plan() == Planner(ds, fresh).plan()
        assert followed.status(ds) == fresh.status(ds)
        assert +followed.revisions == fresh.revisions
        name = random.choice(NODES)
        nodes[name] = any_node(random, name) if random.random() < 0.85 else None
        followed.set_node(name, nodes[name])


@pytest.mark.parametrize("seed", range(3))
async def test_a_replica_set_counts_the_pods_that_it_has_as_they_come_and_go(cluster, monkeypatch, seed):
    monkeypatch.setattr(census, "_PODS_PER_TURN", 2)
    random = Random(seed)
    await script(cluster, readyAfter="2s")
    rs = await create(cluster, replica_set(replicas=6))
    for step in range(25):
        pod = random.choice(await every(cluster, Pod))
        match random.randrange(5):
            case 0:
                await delete(cluster, pod)
            case 1:
                await change(cluster, pod, metadata={"labels": {"app": random.choice(("web", "other"))}})
            case 2:
                await create(cluster, labelled_pod(f"orphan-{step}", {"app": "web"}))
            case 3:
                await change(cluster, rs, spec={"replicas": random.randint(1, 8)})
        await cluster.advance(1)
        rs, pods = await current(cluster, rs), list(filter(is_active, await every(cluster, Pod)))
        owned = list(filter(controller_of, pods))
        assert owned == [each for each in pods if Selector.of(rs.spec.selector).matches(each.metadata.labels)]
        assert rs.spec.replicas == rs.status.replicas == len(owned)
        assert rs.status.ready_replicas == rs.status.available_replicas == sum(map(is_ready, owned))


@pytest.mark.parametrize("kind", [DaemonSet, StatefulSet])
async def test_the_pods_read_in_a_rollout_grow_with_the_pods_and_not_with_their_square(clock, monkeypatch, kind):
    async def reads(size):
        manifest = daemon_set() if kind is DaemonSet else stateful_set(replicas=size)
        async with in_process_cluster(nodes=size, seed=1, clock=clock) as cluster:
            workload, calls, holds = await create(cluster, from_dict(kind, manifest)), [], pod_rules.condition_holds
            with monkeypatch.context() as patch:
                patch.setattr(pod_rules, "condition_holds", lambda *args: calls.append(args) or holds(*args))
                await change(cluster, workload, spec=with_image("v2"))
            assert list(map(image_of, await every(cluster, Pod))) == ["v2"] * size
            return len(calls)

    assert 0 < await reads(30) < 6 * await reads(6)
