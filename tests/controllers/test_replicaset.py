from itertools import count

import pytest
from minikube_py.controllers.replicaset import Plan, plan
from minikube_py.controllers.shared.pod_order import cheapest_to_lose, worth_of

from minikube_py import controllers
from minikube_py.api import Time, controller_of, from_dict, with_metadata
from minikube_py.api.meta.annotations import DELETION_COST
from minikube_py.api.meta.errors import Forbidden
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.types.apps_v1 import ReplicaSet
from minikube_py.api.types.core_v1 import Pod, ServiceAccount
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.samples import config_map, pod_spec
from tests.support.wire import component, let_others_run
from tests.support.workloads import (
    Recording,
    change,
    create,
    current,
    delete,
    events_of,
    every,
    labelled_pod,
    reference_to,
    replica_set,
    template,
    verdict,
)

WEB = {"app": "web"}
HOLD = ("example.com/hold",)
NOW = 1_800_000_000


@pytest.fixture
async def bare(clock):
    async with in_process_cluster(nodes=0, controllers="serviceaccount", clock=clock) as running:
        yield running


def replicator(manager):
    controllers.install(manager, "replicaset")


async def pods_of(cluster, rs):
    pods = await every(cluster, Pod)
    return {pod.metadata.name for pod in pods if (owner := controller_of(pod)) and owner.uid == rs.metadata.uid}


@pytest.mark.parametrize(
    ("wanted", "have", "step"),
    [(3, 3, Plan()), (3, 1, Plan(create=2)), (0, 2, Plan(delete=2)), (900, 0, Plan(500)), (0, 4000, Plan(0, 1000))],
)
def test_a_plan_closes_the_gap_by_at_most_one_burst(wanted, have, step):
    assert plan(replica_set(replicas=wanted), [Pod()] * have) == step


async def test_it_makes_its_pods_counts_them_and_then_writes_nothing(cluster):
    rs = await create(cluster, replica_set(replicas=3))
    status = rs.status
    assert {status.replicas, status.fully_labeled_replicas, status.ready_replicas, status.available_replicas} == {3}
    messages = {each.message for each in await events_of(cluster, rs, "SuccessfulCreate")}
    assert messages == {f"Created pod: {name}" for name in await pods_of(cluster, rs)}
    recording = Recording(cluster)
    await cluster.advance(60)
    assert await recording.changes(ReplicaSet, Pod) == []


async def test_a_large_one_gets_exactly_its_pods_and_gives_them_up(clock):
    async with in_process_cluster(nodes=0, controllers="serviceaccount,replicaset", clock=clock) as cluster:
        rs = await create(cluster, replica_set(replicas=2600))
        assert rs.status.replicas == len(await pods_of(cluster, rs)) == 2600
        await cluster.client.patch(ReplicaSet, rs.metadata.name, {"spec": {"replicas": 10}})
        await cluster.settle()
        assert len(await pods_of(cluster, rs)) == 10


async def test_it_adopts_only_orphans_that_match(cluster):
    other = reference_to(await create(cluster, config_map()), controller=True)
    await create(cluster, labelled_pod("orphan", WEB))
    await create(cluster, labelled_pod("unlike", {"app": "db"}))
    await create(cluster, with_metadata(labelled_pod("taken", WEB), owner_references=(other,)))
    await delete(cluster, await create(cluster, with_metadata(labelled_pod("going", WEB), finalizers=HOLD)))
    rs = await create(cluster, replica_set(replicas=1))
    assert await pods_of(cluster, rs) == {"orphan"}


async def test_a_later_orphan_is_adopted_and_the_surplus_deleted(cluster):
    rs = await create(cluster, replica_set(replicas=1))
    await create(cluster, labelled_pod("late", WEB))
    assert len(await every(cluster, Pod)) == len(await events_of(cluster, rs, "SuccessfulDelete")) == 1


async def test_a_relabelled_pod_is_released_and_replaced(cluster):
    rs = await create(cluster, replica_set(replicas=1))
    (pod,) = await every(cluster, Pod)
    pod = await change(cluster, pod, metadata={"labels": {"app": "debug"}})
    assert (pod.metadata.owner_references, pod.is_deleting) == ((), False)
    assert len(await pods_of(cluster, rs)) == 1


async def test_two_with_one_selector_do_not_share_an_orphan(cluster):
    await create(cluster, labelled_pod("orphan", WEB))
    both = [await cluster.client.create(with_metadata(replica_set(replicas=1), name=name)) for name in "ab"]
    await cluster.settle()
    assert [len(await pods_of(cluster, rs)) for rs in both] == [1, 1]
    assert len(await every(cluster, Pod)) == 2


async def test_one_that_is_gone_adopts_nothing_though_the_cache_still_shows_it(bare):
    rs = await create(bare, replica_set(replicas=0))
    async with component(bare, replicator) as wire:
        with wire.holding("replicasets"):
            await delete(bare, rs)
            assert (await create(bare, labelled_pod("orphan", WEB))).metadata.owner_references == ()


async def test_a_failed_or_terminating_pod_is_replaced(bare):
    async with component(bare, replicator):
        rs = await create(bare, replica_set(replicas=2))
        failed, going = await every(bare, Pod)
        await change(bare, failed, status={"phase": "Failed"})
        await delete(bare, await change(bare, going, metadata={"finalizers": HOLD}))
        assert (len(await pods_of(bare, rs)), (await current(bare, rs)).status.replicas) == (4, 2)


async def test_one_that_is_being_deleted_replaces_nothing(cluster):
    await delete(cluster, await create(cluster, with_metadata(replica_set(replicas=1), finalizers=HOLD)))
    await delete(cluster, *await every(cluster, Pod))
    assert await every(cluster, Pod) == []


async def test_a_slow_watch_makes_no_extra_pods(bare):
    async with component(bare, replicator) as wire:
        with wire.holding("pods"):
            await bare.client.create(replica_set(replicas=3))
            await let_others_run()
        await bare.settle()
        assert wire.answered["create", "pods"] == 3


async def test_lost_replies_make_no_extra_pods(bare):
    async with component(bare, replicator) as wire:
        wire.loses_reply = lambda request: (request.verb, request.resource) == ("create", "pods")
        recording = Recording(bare)
        await bare.client.create(replica_set(replicas=3))
        for _ in range(10):
            await let_others_run()
            bare.clock.jump_to(bare.clock.now() + 1)
        await bare.settle()
        assert [each.type for each in await recording.changes(Pod)] == ["ADDED"] * 3


@pytest.mark.parametrize(("allowed", "tried"), [(0, 1), (1, 3), (3, 7), (9, 15)])
async def test_batches_double_and_stop_at_the_first_refusal(bare, allowed, tried):
    creates, tried_by_report = count(), []

    def quota(request):
        if request.subresource == "status" and not tried_by_report:
            tried_by_report.append(next(creates))
        is_pod = (request.verb, request.resource) == ("create", "pods")
        return is_pod and next(creates) >= allowed and Forbidden("exceeded quota")

    async with component(bare, replicator) as wire:
        wire.error_for = quota
        await create(bare, replica_set(replicas=100))
    assert (tried_by_report, len(await every(bare, Pod))) == ([tried], allowed)


async def test_a_refused_pod_shows_as_a_failure_until_it_is_accepted(cluster):
    rs = await create(cluster, replica_set(replicas=2, template=template(serviceAccountName="robot")))
    assert verdict(rs, "ReplicaFailure") == ("True", "FailedCreate")
    message = find_condition(rs.status.conditions, "ReplicaFailure").message
    assert message.startswith('pods "web-" is forbidden: ')
    assert [each.message for each in await events_of(cluster, rs, "FailedCreate")] == [f"Error creating: {message}"]
    await create(cluster, from_dict(ServiceAccount, {"metadata": {"name": "robot"}}))
    await cluster.advance(10)
    rs = await current(cluster, rs)
    assert (rs.status.conditions, rs.status.ready_replicas) == ((), 2)


async def test_a_refused_deletion_shows_as_a_failure(bare):
    async with component(bare, replicator) as wire:
        rs = await create(bare, replica_set(replicas=1))
        wire.error_for = lambda request: request.verb == "delete" and Forbidden("not today")
        assert verdict(await change(bare, rs, spec={"replicas": 0}), "ReplicaFailure") == ("True", "FailedDelete")


async def test_a_scale_down_spares_the_costliest_pod(cluster):
    rs = await create(cluster, replica_set(replicas=5))
    dear = await change(cluster, (await every(cluster, Pod))[2], metadata={"annotations": {DELETION_COST: "10"}})
    await change(cluster, rs, spec={"replicas": 1})
    assert await pods_of(cluster, rs) == {dear.metadata.name}


def candidate(name, *, node="quiet", phase="Running", ready_for=1000, cost=0, restarts=0, sidecar_restarts=0, age=5000):
    metadata = {"name": name, "creationTimestamp": Time.at(NOW - age), "annotations": {DELETION_COST: str(cost)}}
    ready = {"type": "Ready", "status": str(bool(ready_for)), "lastTransitionTime": Time.at(NOW - ready_for)}
    status = {
        "phase": phase,
        "conditions": [ready],
        "containerStatuses": [{"name": "web", "restartCount": restarts}],
        "initContainerStatuses": [{"name": "proxy", "restartCount": sidecar_restarts}],
    }
    spec = pod_spec(nodeName=node, initContainers=[{"name": "proxy", "restartPolicy": "Always"}])
    return from_dict(Pod, {"metadata": metadata, "spec": spec, "status": status})


def test_the_order_of_deletion():
    pods = [
        candidate("unscheduled", node=""),
        candidate("pending", phase="Pending"),
        candidate("unknown", phase="Unknown", ready_for=0),
        candidate("unready", ready_for=0, cost=5),
        candidate("cheap", cost=-5),
        candidate("crowded", node="busy", ready_for=4000),
        candidate("newly-ready", ready_for=10),
        candidate("restarted", restarts=1),
        candidate("sidecar-restarted", sidecar_restarts=3, age=50_000),
        candidate("young", age=1000),
        candidate("old"),
    ]
    ordered = cheapest_to_lose(map(worth_of, reversed(pods)), [candidate("neighbour", node="busy")], NOW)
    assert [each.metadata.name for each in ordered] == [each.metadata.name for each in pods]
