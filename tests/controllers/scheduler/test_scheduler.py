from collections import Counter

import pytest

from minikube_py.api import from_dict
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.rules.nodes import HOSTNAME, ZONE
from minikube_py.api.rules.volumes import BIND_COMPLETED, SELECTED_NODE
from minikube_py.api.types.core_v1 import Namespace, Node, PersistentVolume, PersistentVolumeClaim, Pod
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.api.types.scheduling_v1 import PriorityClass
from minikube_py.api.types.storage_v1 import StorageClass
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.samples import deployment
from tests.support.scheduling import (
    HOPELESS,
    NO_VICTIMS,
    apart,
    having,
    manifest,
    none_of_three,
    spread,
    term,
    using,
)
from tests.support.workloads import change, container, create, current, delete, events_of, every, template

NODES = ("node-1", "node-2", "node-3")
NO_CPU = "3 Insufficient cpu"


@pytest.fixture
async def bare(clock):
    """No loop but the scheduler's: a deleted pod stays until the test ends it, and no claim binds by itself."""
    async with in_process_cluster(
        controllers="scheduler,serviceaccount", node_agent=False, seed=1, clock=clock
    ) as made:
        for name, zone in zip(NODES, "abc", strict=True):
            labels, size = {HOSTNAME: name, ZONE: f"zone-{zone}"}, {"cpu": "32", "memory": "128Gi", "pods": "110"}
            node = from_dict(Node, {"metadata": {"name": name, "labels": labels}, "status": {"allocatable": size}})
            await change(made, await create(made, node), spec={"taints": None})
        for name, value in (("low", 1), ("middle", 10), ("high", 100)):
            await create(made, from_dict(PriorityClass, {"metadata": {"name": name}, "value": value}))
        yield made


async def run(cluster, name, labels=None, cpu=0, **spec):
    return await create(cluster, from_dict(Pod, manifest(name, labels, {"cpu": str(cpu)}, **spec)))


async def node_of(cluster, pod):
    return (await current(cluster, pod)).spec.node_name


def complaint(pod):
    return find_condition(pod.status.conditions, "PodScheduled").message


async def edit_node(cluster, name, **patch):
    await change(cluster, await cluster.client.get(Node, name), **patch)


async def victims(cluster):
    return {pod.metadata.name for pod in await every(cluster, Pod) if pod.is_deleting}


async def fill(cluster, *priorities):
    pairs = zip(NODES, priorities, strict=True)
    return [await run(cluster, node, {"on": node}, 32, nodeName=node, priorityClassName=each) for node, each in pairs]


async def test_pods_that_arrive_together_never_overfill_a_node(cluster):
    web = await create(cluster, deployment(replicas=8, template=template(containers=[container(cpu="12")])))
    assert Counter(pod.spec.node_name for pod in await every(cluster, Pod)) == dict.fromkeys((*NODES, ""), 2)
    await change(cluster, web, spec={"replicas": 6})
    assert all(pod.spec.node_name for pod in await every(cluster, Pod))


async def test_a_deployment_spreads_by_default(cluster):
    await create(cluster, deployment(replicas=9))
    assert Counter(pod.spec.node_name for pod in await every(cluster, Pod)) == dict.fromkeys(NODES, 3)


async def test_more_nodes_than_a_sample_are_all_used(clock):
    async with in_process_cluster(nodes=130, seed=1, clock=clock) as cluster:
        await create(cluster, deployment(replicas=131, template=template(affinity=apart(term("web")))))
        pods = await every(cluster, Pod)
    assert len({pod.spec.node_name for pod in pods}) == 131
    assert [complaint(pod)[:48] for pod in pods if not pod.spec.node_name] == [
        "0/130 nodes are available: 130 node(s) didn't ma"
    ]


@pytest.mark.parametrize(("restart", "fits"), [(None, True), ("Always", False)])
async def test_a_sidecar_adds_to_the_requests_and_an_init_container_does_not(bare, restart, fits):
    pod = await run(bare, "web", cpu=20, initContainers=[container("first", cpu="20") | {"restartPolicy": restart}])
    assert bool(pod.spec.node_name) == fits


async def test_a_pod_of_another_scheduler_is_left_alone(bare):
    pod = await run(bare, "web", schedulerName="other")
    assert (pod.spec.node_name, pod.status.conditions) == ("", ())


async def test_cordons_and_taints_keep_a_pod_waiting_until_one_is_lifted(bare):
    await edit_node(bare, "node-1", spec={"unschedulable": True})
    for name in NODES[1:]:
        await edit_node(bare, name, spec={"taints": [{"key": name, "effect": "NoSchedule"}]})
    pod = await run(bare, "web")
    assert complaint(pod) == none_of_three("1 node(s) were unschedulable, 2 node(s) had untolerated taint(s)")
    assert (await run(bare, "brave", tolerations=[{"key": "node-3", "operator": "Exists"}])).spec.node_name == "node-3"
    await edit_node(bare, "node-1", spec={"unschedulable": False})
    assert await node_of(bare, pod) == "node-1"


async def test_an_extended_resource_is_handed_out_once_it_appears(bare):
    first, second = [await create(bare, from_dict(Pod, manifest(n, requests={"example.com/gpu": "1"}))) for n in "ab"]
    await edit_node(bare, "node-2", status={"allocatable": {"example.com/gpu": "1"}})
    assert (await node_of(bare, first), await node_of(bare, second)) == ("node-2", "")
    await change(bare, first, status={"phase": "Succeeded"})
    assert await node_of(bare, second) == "node-2"


async def test_a_skewed_pod_goes_once_the_other_domains_catch_up(bare):
    rules = [spread("web", nodeAffinityPolicy="Ignore")]
    spec = {"nodeSelector": {HOSTNAME: "node-1"}, "topologySpreadConstraints": rules}
    await run(bare, "first", {"app": "web"}, **spec)
    second = await run(bare, "second", {"app": "web"}, **spec)
    assert not second.spec.node_name
    for node in NODES[1:]:
        await run(bare, node, {"app": "web"}, nodeName=node)
    assert await node_of(bare, second) == "node-1"


async def test_match_label_keys_spread_each_revision_apart(bare):
    rules = [spread("web", matchLabelKeys=["revision"], minDomains=4)]
    for revision in "12":
        labels = {"app": "web", "revision": revision}
        pods = [await run(bare, f"{name}{revision}", labels, topologySpreadConstraints=rules) for name in "abcd"]
        assert sorted(pod.spec.node_name for pod in pods) == ["", *NODES]


async def test_a_namespace_selector_follows_the_labels_of_namespaces(bare):
    home = await change(bare, await bare.client.get(Namespace, "default"), metadata={"labels": {"team": "a"}})
    await run(bare, "db", {"app": "db"}, nodeName="node-1")
    affinity = apart(term("db", namespaceSelector={"matchLabels": {"team": "a"}}))
    pod = await run(bare, "web", affinity=affinity, nodeSelector={HOSTNAME: "node-1"})
    assert not pod.spec.node_name
    await change(bare, home, metadata={"labels": {"team": "b"}})
    assert await node_of(bare, pod) == "node-1"


async def test_freed_room_goes_to_the_highest_priority(bare):
    first, *_ = await fill(bare, "high", "high", "high")
    pods = [await run(bare, name, cpu=32, priorityClassName=name) for name in ("low", "middle")]
    assert complaint(pods[0]) == none_of_three(NO_CPU, f"3 {NO_VICTIMS}")
    await delete(bare, first, grace_seconds=0)
    assert [await node_of(bare, pod) for pod in pods] == ["", "node-1"]


async def test_preemption_takes_the_least_important_pod_and_waits_for_it(bare):
    _, victim, _ = await fill(bare, "middle", "low", "middle")
    pod = await run(bare, "urgent", cpu=16, priorityClassName="high")
    assert (pod.spec.node_name, pod.status.nominated_node_name) == ("", "node-2")
    assert await victims(bare) == {"node-2"}
    assert (await events_of(bare, pod))[0].message == f"0/3 nodes are available: {NO_CPU}."
    assert complaint(pod) == none_of_three(NO_CPU, "not eligible due to a terminating pod on the nominated node.")
    await delete(bare, victim, grace_seconds=0)
    assert await node_of(bare, pod) == "node-2"


async def test_only_the_pods_that_must_go_are_victims_and_their_room_is_held(bare):
    here = {"nodeSelector": {HOSTNAME: "node-1"}}
    low = [await run(bare, name, cpu=8, priorityClassName="low", **here) for name in "ab"]
    await run(bare, "kept", cpu=16, priorityClassName="middle", **here)
    urgent = await run(bare, "urgent", cpu=16, priorityClassName="high", **here)
    assert await victims(bare) == {"a", "b"}
    await delete(bare, low[0], grace_seconds=0)
    small = await run(bare, "small", cpu=8, **here)
    assert not small.spec.node_name
    await delete(bare, urgent)
    assert await node_of(bare, small) == "node-1"


async def test_preemption_spares_a_budget_if_it_can(bare):
    await fill(bare, "low", "middle", "high")
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"on": "node-1"}}}
    await create(bare, from_dict(PodDisruptionBudget, {"metadata": {"name": "keep"}, "spec": spec}))
    await run(bare, "first", cpu=32, priorityClassName="high")
    assert await victims(bare) == {"node-2"}
    await run(bare, "second", cpu=32, priorityClassName="high")
    assert await victims(bare) == {"node-1", "node-2"}


async def test_a_pod_that_may_not_preempt_waits(bare):
    await fill(bare, "low", "low", "low")
    polite = {"metadata": {"name": "polite"}, "value": 50, "preemptionPolicy": "Never"}
    await create(bare, from_dict(PriorityClass, polite))
    pod = await run(bare, "web", cpu=1, priorityClassName="polite")
    assert complaint(pod) == none_of_three(NO_CPU, "not eligible due to preemptionPolicy=Never.")
    assert not await victims(bare)


async def test_nobody_is_preempted_in_vain(bare):
    for node in NODES:
        await run(bare, f"big-{node}", cpu=20, nodeName=node, priorityClassName="high")
    await run(bare, "small", cpu=1, nodeName="node-1")
    pod = await run(bare, "web", cpu=20, priorityClassName="middle")
    assert complaint(pod) == none_of_three(NO_CPU, f"1 Insufficient cpu, 2 {NO_VICTIMS}")
    assert not await victims(bare)


async def waiting_class(cluster, provisioner="example.com/disks", **fields):
    fields |= {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}
    await create(cluster, from_dict(StorageClass, {"metadata": {"name": "late"}, **fields}))


async def make_claim(cluster, name):
    spec = {"storageClassName": "late", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}
    return await create(cluster, from_dict(PersistentVolumeClaim, {"metadata": {"name": name}, "spec": spec}))


async def make_volume(cluster, name, node, size="2Gi"):
    spec = {
        "storageClassName": "late",
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": size},
        "local": {"path": "/disk"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [having(HOSTNAME, node)]}},
    }
    made = await create(cluster, from_dict(PersistentVolume, {"metadata": {"name": name}, "spec": spec}))
    return await change(cluster, made, status={"phase": "Available"})


async def bind(cluster, claim, volume):
    await change(cluster, claim, spec={"volumeName": volume}, metadata={"annotations": {BIND_COMPLETED: "yes"}})
    await change(cluster, claim, status={"phase": "Bound"})


async def test_a_claim_is_told_its_node_and_the_pod_is_bound_after_it(bare):
    await waiting_class(bare, allowedTopologies=[{"matchLabelExpressions": [{"key": ZONE, "values": ["zone-c"]}]}])
    pod = await run(bare, "web", volumes=using("data"))
    assert '"data" not found' in complaint(pod)
    claim = await make_claim(bare, "data")
    assert claim.metadata.annotations[SELECTED_NODE] == "node-3"
    await bare.advance(599)
    assert not await node_of(bare, pod)
    assert len(await events_of(bare, pod, "FailedScheduling")) == 1
    await bare.advance(2)
    assert "context deadline exceeded" in (await events_of(bare, pod, "FailedScheduling"))[-1].message
    await make_volume(bare, "made", "node-3")
    await bind(bare, claim, "made")
    assert await node_of(bare, pod) == "node-3"


async def test_pods_that_arrive_together_take_a_volume_each_and_the_smallest_that_will_do(bare):
    await waiting_class(bare, "kubernetes.io/no-provisioner")
    for size in ("1Gi", "9Gi", "3Gi", "2Gi"):
        await make_volume(bare, size.lower(), "node-2", size)
    for name in "ab":
        await make_claim(bare, name)
    for name in "ab":
        await bare.client.create(from_dict(Pod, manifest(name, volumes=using(name))))
    await bare.settle()
    kept = {
        ref.name: each.metadata.name for each in await every(bare, PersistentVolume) if (ref := each.spec.claim_ref)
    }
    assert kept == {"a": "2gi", "b": "3gi"}


async def test_a_bound_volume_keeps_its_pod_to_its_nodes(bare):
    await make_volume(bare, "disk", "node-1")
    await bind(bare, await make_claim(bare, "data"), "disk")
    pod = await run(bare, "web", volumes=using("data"), nodeSelector={HOSTNAME: "node-2"})
    reasons = (
        "1 node(s) didn't match PersistentVolume's node affinity, 2 node(s) didn't match Pod's node affinity/selector"
    )
    assert complaint(pod) == none_of_three(reasons, f"3 {HOPELESS}")
    assert (await run(bare, "free", volumes=using("data"))).spec.node_name == "node-1"


async def test_an_ephemeral_volume_is_provisioned_where_its_pod_goes(cluster):
    await waiting_class(cluster, allowedTopologies=[{"matchLabelExpressions": [{"key": ZONE, "values": ["zone-b"]}]}])
    spec = {"storageClassName": "late", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    pod = await run(cluster, "web", volumes=[{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}])
    assert (pod.spec.node_name, pod.status.phase) == ("node-2", "Running")
    assert (await cluster.client.get(PersistentVolumeClaim, "web-tmp")).status.phase == "Bound"


async def test_a_claim_that_is_turned_down_is_asked_for_again(bare):
    await waiting_class(bare)
    claim = await make_claim(bare, "data")
    await run(bare, "web", volumes=using("data"))
    first = (await current(bare, claim)).metadata.annotations[SELECTED_NODE]
    await edit_node(bare, first, spec={"unschedulable": True})
    claim = await change(bare, claim, metadata={"annotations": {SELECTED_NODE: None}})
    assert claim.metadata.annotations[SELECTED_NODE] in set(NODES) - {first}


async def test_the_event_of_a_pod_that_stays_unschedulable_is_repeated_and_so_never_expires(bare):
    pod = await run(bare, "large", cpu=33)

    await bare.advance(3900)

    [event] = await events_of(bare, pod, "FailedScheduling")
    assert event.count == 14
