"""The scheduler's rules and words. The nodes are shared, so no case taints, labels or fills one."""

from collections import Counter
from zlib import crc32

import pytest

from minikube_py.api.rules.nodes import HOSTNAME, ZONE
from minikube_py.api.rules.volumes import SELECTED_NODE
from tests.support.blackbox import condition
from tests.support.scheduling import (
    HOPELESS,
    NO_VICTIMS,
    apart,
    beside,
    having,
    host_port,
    manifest,
    named,
    none_of_three,
    on_nodes,
    rather,
    spread,
    term,
    using,
)

WEB = {"app": "web"}
SKEWED = "node(s) didn't match pod topology spread constraints"
MISMATCH = "node(s) didn't match Pod's node affinity/selector"


async def node_of(kube, name):
    return (await kube.until("pods", name, lambda pod: pod["spec"]["nodeName"]))["spec"]["nodeName"]


async def placed(kube, name, labels=None, **spec):
    await kube.create(manifest(name, labels, **spec))
    return await node_of(kube, name)


async def refused(kube, name, labels=None, **spec):
    await kube.create(manifest(name, labels, **spec))
    found = condition(await kube.until("pods", name, lambda pod: condition(pod, "PodScheduled")), "PodScheduled")
    assert (found["status"], found["reason"]) == ("False", "Unschedulable")
    return found["message"]


def own_port(kube):
    return [host_port(10000 + crc32(kube.namespace.encode()) % 20000)]


def own(kube, kind, api_version, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": kube.namespace}, **fields}


def claim(kind):
    spec = {
        "storageClassName": kind,
        "accessModes": ["ReadWriteOncePod"],
        "resources": {"requests": {"storage": "9Pi"}},
    }
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"requests": {"cpu": "999", "memory": "9Ti"}}, none_of_three("3 Insufficient cpu, 3 Insufficient memory")),
        ({"requests": {"example.com/gpu": "1"}}, none_of_three("3 Insufficient example.com/gpu")),
        (
            {"requests": {"cpu": "999"}, "affinity": on_nodes(named("node-1"))},
            none_of_three("1 Insufficient cpu, 2 node(s) didn't satisfy plugin(s) [NodeAffinity]"),
        ),
        ({"nodeSelector": {"no": "node"}}, none_of_three(f"3 {MISMATCH}")),
        ({"affinity": on_nodes(having(ZONE, operator="DoesNotExist"), {})}, none_of_three(f"3 {MISMATCH}")),
        ({"affinity": beside(term("db"))}, none_of_three("3 node(s) didn't match pod affinity rules")),
        ({"topologySpreadConstraints": [spread("web", "rack")]}, none_of_three(f"3 {SKEWED} (missing required label)")),
        ({"volumes": using("data")}, '0/3 nodes are available: persistentvolumeclaim "data" not found. not found'),
    ],
)
async def test_a_pod_that_fits_nowhere_is_told_why(kube, spec, message):
    assert await refused(kube, "web", **spec) == message
    assert (await kube.event("FailedScheduling"))["message"] == message


async def test_node_affinity_requires_and_prefers(kube):
    assert await placed(kube, "a", affinity=on_nodes(having(ZONE, "zone-a", "zone-c", operator="NotIn"))) == "node-2"
    assert (await kube.event("Scheduled"))["message"] == f"Successfully assigned {kube.namespace}/a to node-2"
    assert await placed(kube, "b", affinity=rather("nodeAffinity", having(ZONE, "zone-c"))) == "node-3"


async def test_a_pod_follows_the_pod_that_it_waited_for(kube):
    await refused(kube, "web", affinity=beside(term("db", ZONE)))
    node = await placed(kube, "db", {"app": "db"})
    assert await node_of(kube, "web") == node
    assert await placed(kube, "fan", affinity=rather("podAffinity", term("db"))) == node


async def test_anti_affinity_holds_in_both_directions(kube):
    assert len({await placed(kube, name, WEB, affinity=apart(term("web"))) for name in "abc"}) == 3
    assert await refused(kube, "d", affinity=apart(term("web"))) == none_of_three(
        "3 node(s) didn't match pod anti-affinity rules", f"3 {NO_VICTIMS}"
    )
    assert await refused(kube, "e", WEB) == none_of_three(
        "3 node(s) didn't satisfy existing pods anti-affinity rules", f"3 {NO_VICTIMS}"
    )


async def test_spread_keeps_within_its_skew_and_counts_missing_domains_as_empty(kube):
    even = [spread("web", ZONE)]
    nodes = [await placed(kube, name, WEB, topologySpreadConstraints=even) for name in "abcdef"]
    assert set(Counter(nodes).values()) == {2}
    message = await refused(kube, "g", WEB, topologySpreadConstraints=[spread("web", ZONE, minDomains=4)])
    assert message == none_of_three(f"3 {SKEWED}", f"3 {NO_VICTIMS}")


async def test_a_gated_pod_is_scheduled_once_its_gate_is_removed(kube):
    made = await kube.create(manifest("web", schedulingGates=[{"name": "example.com/wait"}]))
    assert condition(made, "PodScheduled")["reason"] == "SchedulingGated"
    await kube.patch("pods", "web", {"spec": {"schedulingGates": None}})
    assert await node_of(kube, "web")


async def test_a_higher_priority_preempts_for_a_host_port(kube):
    spec = {"ports": own_port(kube), "nodeSelector": {HOSTNAME: "node-1"}}
    await kube.create(own(kube, "PriorityClass", "scheduling.k8s.io/v1", value=1000))
    await placed(kube, "low", **spec)
    reasons = f"1 node(s) didn't have free ports for the requested pod ports, 2 {MISMATCH}"
    assert await refused(kube, "peer", **spec) == none_of_three(reasons, f"1 {NO_VICTIMS}, 2 {HOPELESS}")
    await kube.patch("pods", "low", {"metadata": {"finalizers": ["example.com/hold"]}})

    high = await kube.create(manifest("high", priorityClassName=kube.namespace, **spec))
    await kube.until("pods", "high", lambda pod: pod["status"]["nominatedNodeName"] == "node-1")
    low = await kube.until("pods", "low", lambda pod: pod["metadata"]["deletionTimestamp"])
    target = condition(low, "DisruptionTarget")
    assert target["reason"] == "PreemptionByScheduler"
    assert target["message"] == "default-scheduler: preempting to accommodate a higher priority pod"
    assert (await kube.event("Preempted"))["message"] == f"Preempted by pod {high['metadata']['uid']} on node node-1"
    await kube.patch("pods", "low", {"metadata": {"finalizers": None}})
    assert await node_of(kube, "high") == "node-1"


async def test_an_unbound_immediate_claim_holds_its_pod(kube):
    await kube.create(claim(""))
    await kube.event("FailedBinding")
    await kube.create(manifest("web", volumes=using("data")))
    message = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found"
    assert await kube.until("pods", "web", lambda pod: condition(pod, "PodScheduled")["message"] == message)


async def test_a_waiting_claim_takes_its_pod_to_a_free_volume_which_no_other_pod_may_use(kube):
    mode = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    await kube.create(own(kube, "StorageClass", "storage.k8s.io/v1", **mode))
    spec = {
        "storageClassName": kube.namespace,
        "accessModes": ["ReadWriteOncePod"],
        "capacity": {"storage": "9Pi"},
        "csi": {"driver": "example.com", "volumeHandle": kube.namespace},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [having(HOSTNAME, "node-2")]}},
    }
    await kube.create(own(kube, "PersistentVolume", "v1", spec=spec))
    await kube.create(claim(kube.namespace))
    assert await placed(kube, "first", volumes=using("data")) == "node-2"
    assert (await kube.get("persistentvolumeclaims", "data"))["spec"]["volumeName"] == kube.namespace
    in_use = "PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
    message = await refused(kube, "second", volumes=using("data"))
    assert message == none_of_three(f"3 node(s) unavailable due to {in_use}", f"3 {NO_VICTIMS}")


async def told(kube, name, message, **spec):
    """The scheduler's caches of volumes may lag, so its first message may be another."""
    await kube.create(manifest(name, **spec))
    await kube.until("pods", name, lambda pod: condition(pod, "PodScheduled")["message"] == message)


async def bound_claim(kube, name, labels=None):
    """A claim whose volume has a CSI driver that is named after the test."""
    own_name, size = f"{kube.namespace}-{name}", {"storage": "1Gi"}
    spec = {"storageClassName": kube.namespace, "accessModes": ["ReadWriteMany"]}
    source = {"capacity": size, "csi": {"driver": kube.namespace, "volumeHandle": name}}
    metadata = {"name": own_name, "labels": labels}
    await kube.create(own(kube, "PersistentVolume", "v1", metadata=metadata, spec=spec | source))
    spec |= {"volumeName": own_name, "resources": {"requests": size}}
    await kube.create(claim("") | {"metadata": {"name": name}, "spec": spec})
    await kube.until("pvc", name, lambda found: found["status"]["phase"] == "Bound")


async def test_an_inline_disk_is_shared_only_among_readers(kube):
    def disk(read_only):
        iscsi = {"targetPortal": "192.0.2.1", "iqn": f"iqn.2001-04.com.example:{kube.namespace}", "lun": 0}
        volumes = [{"name": "disk", "iscsi": iscsi | {"readOnly": read_only}}]
        return {"volumes": volumes, "nodeSelector": {HOSTNAME: "node-1"}}

    assert [await placed(kube, name, **disk(read_only=True)) for name in "ab"] == ["node-1"] * 2
    expected = none_of_three(f"1 node(s) had no available disk, 2 {MISMATCH}", f"1 {NO_VICTIMS}, 2 {HOPELESS}")
    assert await refused(kube, "writer", **disk(read_only=False)) == expected


async def test_a_pod_stays_in_the_zones_that_its_volume_is_labelled_with(kube):
    await bound_claim(kube, "near", {"failure-domain.beta.kubernetes.io/zone": "zone-b__zone-x"})
    await bound_claim(kube, "far", {ZONE: "zone-x"})

    assert await placed(kube, "near", volumes=using("near")) == "node-2"
    await told(kube, "far", none_of_three("3 node(s) had no available volume zone"), volumes=using("far"))


async def test_a_node_holds_no_more_volumes_than_its_driver_allows(kube):
    spec = {"drivers": [{"name": kube.namespace, "nodeID": "one", "allocatable": {"count": 1}}]}
    await kube.create(own(kube, "CSINode", "storage.k8s.io/v1", metadata={"name": "node-1"}, spec=spec))
    for name in "ab":
        await bound_claim(kube, name)
    here = {"nodeSelector": {HOSTNAME: "node-1"}}

    assert [await placed(kube, name, volumes=using("a"), **here) for name in ("first", "sharer")] == ["node-1"] * 2
    full = none_of_three(f"1 node(s) exceed max volume count, 2 {MISMATCH}", f"1 {NO_VICTIMS}, 2 {HOPELESS}")
    await told(kube, "other", full, volumes=using("b"), **here)
    for name in ("first", "sharer"):
        await kube.delete("pods", name, gracePeriodSeconds=0)
    assert await node_of(kube, "other") == "node-1"


async def test_a_volume_is_provisioned_where_its_driver_reports_room(kube):
    storage = "storage.k8s.io/v1"
    await kube.create(own(kube, "CSIDriver", storage, spec={"storageCapacity": True}))
    mode = {"provisioner": kube.namespace, "volumeBindingMode": "WaitForFirstConsumer"}
    await kube.create(own(kube, "StorageClass", storage, **mode))
    room = {"storageClassName": kube.namespace, "nodeTopology": {"matchLabels": {HOSTNAME: "node-3"}}}
    await kube.create(own(kube, "CSIStorageCapacity", storage, capacity="1Gi", **room))
    await kube.create(claim(kube.namespace))
    await kube.event("WaitForFirstConsumer")
    await told(kube, "web", none_of_three("3 node(s) did not have enough free storage"), volumes=using("data"))

    await kube.patch("csistoragecapacities", kube.namespace, {"capacity": "10Pi"})

    await kube.until("pvc", "data", lambda found: found["metadata"]["annotations"][SELECTED_NODE] == "node-3")
