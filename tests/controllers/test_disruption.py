"""Budgets, evictions and drains, where they need the clock or a cluster of their own."""

import asyncio

import pytest

from minikube_py.actions.nodes import cordon_node, drain_node, evict, stop_node, uncordon_node
from minikube_py.api import from_dict, with_metadata
from minikube_py.api.meta.errors import TooManyRequests
from minikube_py.api.types.apps_v1 import StatefulSet
from minikube_py.api.types.core_v1 import Node, Pod, ReplicationController
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.samples import deployment, deployment_manifest, pod
from tests.support.workloads import (
    Recording,
    change,
    create,
    current,
    events_of,
    every,
    reference_to,
    replica_set,
    roll_out,
    template,
    verdict,
)


def budget(**spec):
    spec = {"selector": {"matchLabels": {"app": "web"}}} | spec
    return from_dict(PodDisruptionBudget, {"metadata": {"name": "web"}, "spec": spec})


def counts(found):
    status = found.status
    return status.expected_pods, status.desired_healthy, status.current_healthy, status.disruptions_allowed


OWNERS = [
    deployment(replicas=3),
    replica_set(replicas=3),
    from_dict(StatefulSet, deployment_manifest(replicas=3)),
    from_dict(ReplicationController, {"metadata": {"name": "web"}, "spec": {"replicas": 3, "template": template()}}),
]


@pytest.fixture
async def by_hand(clock):
    """A cluster in which only the test makes pods."""
    async with in_process_cluster(seed=1, clock=clock, controllers="disruption,scheduler,serviceaccount") as running:
        yield running


def pod_of(owner, name):
    owners = (reference_to(owner, controller=True),)
    return with_metadata(pod(name), labels={"app": "web"}, owner_references=owners)


@pytest.mark.parametrize("owner", OWNERS, ids=lambda each: each.kind)
async def test_the_expected_count_is_the_owners(by_hand, owner):
    guard, owner = await create(by_hand, budget(maxUnavailable="34%")), await create(by_hand, owner)
    for name in ("web-0", "web-1"):
        await create(by_hand, pod_of(owner, name))
    assert counts(await current(by_hand, guard)) == (3, 1, 2, 1)

    await change(by_hand, owner, spec={"replicas": 5})
    assert counts(await current(by_hand, guard)) == (5, 3, 2, 0)


async def test_a_deployment_counts_once_during_a_rollout(cluster):
    await create(cluster, deployment(replicas=4))
    await roll_out(cluster, "web:2", stuck=True)

    assert counts(await create(cluster, budget(maxUnavailable=1))) == (4, 3, 3, 0)


async def test_labels_and_the_selector_decide_what_is_covered(cluster):
    guard, web = await create(cluster, budget(minAvailable=0)), await create(cluster, pod())
    await change(cluster, web, metadata={"labels": {"app": "web"}})
    assert counts(await current(cluster, guard)) == (1, 0, 1, 1)
    await change(cluster, web, metadata={"labels": {"app": "api"}})
    assert counts(await current(cluster, guard)) == (0, 0, 0, 0)
    assert counts(await change(cluster, guard, spec={"selector": {"matchLabels": {"app": "api"}}})) == (1, 0, 1, 1)


async def test_an_owner_without_a_scale_allows_nothing(cluster):
    node, web = await cluster.client.get(Node, "node-1"), await create(cluster, pod())
    owner = {"apiVersion": "v1", "kind": "Node", "name": "node-1", "uid": node.metadata.uid, "controller": True}
    await change(cluster, web, metadata={"labels": {"app": "web"}, "ownerReferences": [owner]})

    assert verdict(await create(cluster, budget(maxUnavailable=1)), "DisruptionAllowed") == ("False", "SyncFailed")
    with pytest.raises(TooManyRequests):
        await evict(cluster.client, web)


async def test_a_granted_eviction_lapses_after_two_minutes(cluster):
    await create(cluster, deployment(replicas=2))
    guard, victim = await create(cluster, budget(minAvailable=1)), (await every(cluster, Pod))[0]
    await change(cluster, guard, status={"disruptedPods": {victim.metadata.name: cluster.clock.timestamp()}})

    await cluster.advance(119)
    assert counts(await current(cluster, guard)) == (2, 1, 1, 0)
    await cluster.advance(1)
    assert counts(await current(cluster, guard)) == (2, 1, 2, 1)
    assert len(await events_of(cluster, victim, "NotDeleted")) == 1


async def test_a_new_pod_with_an_evicted_ones_name_counts_at_once(by_hand):
    guard, owner = await create(by_hand, budget(minAvailable=0)), await create(by_hand, OWNERS[2])
    first = await create(by_hand, pod_of(owner, "web-0"))

    await evict(by_hand.client, first, grace_seconds=0)
    await create(by_hand, pod_of(owner, "web-0"))

    assert counts(await current(by_hand, guard)) == (1, 0, 1, 1)


@pytest.mark.parametrize(
    ("spec", "is_allowed"),
    [
        ({"minAvailable": 2}, True),
        ({"minAvailable": 3}, False),
        ({"minAvailable": 3, "unhealthyPodEvictionPolicy": "AlwaysAllow"}, True),
    ],
)
async def test_the_policy_for_unhealthy_pods(cluster, spec, is_allowed):
    await create(cluster, deployment(replicas=3))
    await create(cluster, budget(**spec))
    await stop_node(cluster.client, "node-1")
    await cluster.advance(60)
    (unready,) = await every(cluster, Pod, field_selector="spec.nodeName=node-1")

    (outcome,) = await asyncio.gather(evict(cluster.client, unready), return_exceptions=True)

    assert isinstance(outcome, TooManyRequests) != is_allowed
    assert (await current(cluster, unready)).is_deleting == is_allowed


async def test_a_drain_never_overruns_the_budget(cluster):
    await create(cluster, deployment(replicas=9))
    await create(cluster, budget(maxUnavailable=1))
    before, recording = await every(cluster, Pod), Recording(cluster)

    await drain_node(cluster.client, "node-1")
    await cluster.settle()

    assert {each.spec.node_name for each in await every(cluster, Pod)} == {"node-2", "node-3"}
    states = await recording.states(Pod, before)
    healthy = [sum(each.status.phase == "Running" and not each.is_deleting for each in pods) for _, pods in states]
    assert min(healthy) == 8


async def test_a_drain_waits_for_room_elsewhere(cluster):
    for name in ("node-2", "node-3"):
        await cordon_node(cluster.client, name)
    await create(cluster, deployment(replicas=2))
    await create(cluster, budget(minAvailable=1))
    lines = asyncio.Queue()

    drain = asyncio.create_task(drain_node(cluster.client, "node-1", report=lines.put_nowait))
    while "must wait" not in await lines.get():
        pass
    await cluster.advance(60)
    assert len(await every(cluster, Pod, field_selector="spec.nodeName=node-1")) == 1

    await uncordon_node(cluster.client, "node-2")
    await drain
    assert await every(cluster, Pod, field_selector="spec.nodeName=node-1") == []
