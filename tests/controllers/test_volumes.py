"""Provisioning, reclaiming and growth, which need a storage driver on real Kubernetes, and races."""

import asyncio

import pytest
from minikube_py.controllers.volumes.binding import ClaimBinder

from minikube_py.api import from_dict
from minikube_py.api.rules.nodes import ZONE
from minikube_py.api.rules.volumes import NO_PROVISIONER, SELECTED_NODE
from minikube_py.api.types.core_v1 import Node, PersistentVolume, PersistentVolumeClaim, Pod
from minikube_py.api.types.storage_v1 import StorageClass, VolumeAttributesClass
from tests.support.samples import pod
from tests.support.workloads import change, create, current, delete, events_of, every


def claim_spec(size="1Gi", **spec):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}} | spec


def claim(name="data", **spec):
    return from_dict(PersistentVolumeClaim, {"metadata": {"name": name}, "spec": claim_spec(**spec)})


def volume(name="disk", **spec):
    usual = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}
    return from_dict(PersistentVolume, {"metadata": {"name": name}, "spec": usual | spec})


def storage_class(**fields):
    return from_dict(StorageClass, {"metadata": {"name": "fast"}, "provisioner": "example.com/disks"} | fields)


def pod_using(name="data", **spec):
    return pod(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}], **spec)


def zones_of(found):
    [term] = found.spec.node_affinity.required.node_selector_terms
    return {each.key: each.values for each in term.match_expressions}[ZONE]


async def test_a_claim_without_a_class_is_provisioned_and_its_volume_goes_with_it(cluster):
    bound = await create(cluster, claim(size="5Gi", volumeMode="Block"))
    [made] = await every(cluster, PersistentVolume)
    assert not await every(cluster, StorageClass)
    assert (bound.status.phase, bound.spec.storage_class_name) == ("Bound", None)
    assert bound.spec.volume_name == made.metadata.name == f"pvc-{bound.metadata.uid}"
    assert (made.status.phase, made.spec.capacity, made.spec.volume_mode) == ("Bound", {"storage": "5Gi"}, "Block")
    assert [each.reason for each in await events_of(cluster, bound)] == ["ProvisioningSucceeded"]
    await delete(cluster, bound)
    assert not await every(cluster, PersistentVolume)


async def test_a_volume_that_exists_comes_before_provisioning(cluster):
    await cluster.client.create(volume())
    assert (await create(cluster, claim())).spec.volume_name == "disk"
    assert len(await every(cluster, PersistentVolume)) == 1


@pytest.mark.parametrize("name", ["", "missing", "fast"])
async def test_a_claim_that_cannot_be_provisioned_waits_for_a_volume(cluster, name):
    await create(cluster, storage_class(provisioner=NO_PROVISIONER))
    waiting = await create(cluster, claim(storageClassName=name))
    assert waiting.status.phase == "Pending"
    assert not await every(cluster, PersistentVolume)
    await create(cluster, volume(storageClassName=name))
    assert (await current(cluster, waiting)).status.phase == "Bound"


async def test_a_new_volume_wakes_only_the_claims_that_it_takes_to_bind_it(cluster, monkeypatch):
    for number in range(40):
        await cluster.client.create(claim(f"small-{number}", storageClassName=""))
    unlike = await create(cluster, claim("unlike", storageClassName="", volumeMode="Block"))
    looks, first_free = [], ClaimBinder._first_free
    monkeypatch.setattr(ClaimBinder, "_first_free", lambda *args: looks.append(args) or first_free(*args))

    assert (await create(cluster, volume())).status.phase == "Bound"
    assert len(looks) < 10

    assert (await create(cluster, volume("raw", volumeMode="Block"))).spec.claim_ref.uid == unlike.metadata.uid


async def test_a_class_that_comes_late_shapes_the_volume(cluster):
    waiting = await create(cluster, claim(storageClassName="fast"))
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["zone-b"]}]}]
    await create(cluster, storage_class(reclaimPolicy="Retain", mountOptions=["ro"], allowedTopologies=allowed))
    [made] = await every(cluster, PersistentVolume)
    assert (made.spec.storage_class_name, made.spec.mount_options, zones_of(made)) == ("fast", ("ro",), ("zone-b",))
    assert made.metadata.annotations == {"pv.kubernetes.io/provisioned-by": "example.com/disks"}
    await delete(cluster, waiting)
    assert (await current(cluster, made)).status.phase == "Released"
    # A new claim of the same name does not inherit the data.
    assert (await create(cluster, claim(storageClassName="fast"))).spec.volume_name not in ("", made.metadata.name)


async def test_a_delayed_claim_is_provisioned_in_the_zone_of_its_pod(cluster):
    await create(cluster, storage_class(volumeBindingMode="WaitForFirstConsumer"))
    assert (await create(cluster, claim(storageClassName="fast"))).status.phase == "Pending"
    running = await create(cluster, pod_using())
    node, [made] = await cluster.client.get(Node, running.spec.node_name), await every(cluster, PersistentVolume)
    assert (running.status.phase, zones_of(made)) == ("Running", (node.metadata.labels[ZONE],))


async def test_a_selected_node_that_is_gone_is_forgotten(cluster):
    await create(cluster, storage_class(volumeBindingMode="WaitForFirstConsumer"))
    waiting = await create(cluster, claim(storageClassName="fast"))
    waiting = await change(cluster, waiting, metadata={"annotations": {SELECTED_NODE: "gone"}})
    assert (waiting.status.phase, waiting.metadata.annotations) == ("Pending", {})


async def test_claims_that_race_never_share_a_volume(cluster):
    objects = [volume(f"disk-{n}") for n in range(20)] + [claim(f"data-{n}", storageClassName="") for n in range(30)]
    await asyncio.gather(*map(cluster.client.create, objects))
    await cluster.advance(1)
    claims = await every(cluster, PersistentVolumeClaim)
    bound = {each.metadata.name: each.spec.volume_name for each in claims if each.spec.volume_name}
    assert len(bound) == 20
    assert bound == {each.spec.claim_ref.name: each.metadata.name for each in await every(cluster, PersistentVolume)}


async def test_a_claim_grows_with_its_volume(cluster):
    await create(cluster, storage_class(allowVolumeExpansion=True))
    bound = await create(cluster, claim(storageClassName="fast"))
    grown = await change(cluster, bound, spec={"resources": {"requests": {"storage": "3Gi"}}})
    [made] = await every(cluster, PersistentVolume)
    assert grown.status.capacity == made.spec.capacity == {"storage": "3Gi"}
    assert [each.count for each in await events_of(cluster, grown, "VolumeResizeSuccessful")] == [1]


async def test_a_recycled_volume_serves_the_next_claim(cluster):
    await create(cluster, volume(persistentVolumeReclaimPolicy="Recycle"))
    first = await create(cluster, claim("first", storageClassName=""))
    second = await create(cluster, claim("second", storageClassName=""))
    await delete(cluster, first)
    await cluster.advance(1)
    assert (await current(cluster, second)).spec.volume_name == "disk"


async def test_a_volume_whose_claim_went_elsewhere_is_available_again(cluster):
    bound = await create(cluster, claim())
    ref = {"namespace": "default", "name": "data", "uid": bound.metadata.uid}
    spare = await create(cluster, volume(claimRef=ref))
    assert (spare.status.phase, spare.spec.claim_ref.uid) == ("Available", "")


@pytest.mark.parametrize(
    ("spec", "holds"), [({}, True), ({"restartPolicy": "Never"}, True), ({"nodeSelector": {"no": "node"}}, False)]
)
async def test_a_pod_holds_its_claim_once_it_has_a_node(cluster, spec, holds):
    bound = await create(cluster, claim())
    user = await create(cluster, pod_using(**spec))
    await delete(cluster, bound)
    assert (await current(cluster, bound) is not None) == holds
    await delete(cluster, user)
    assert await current(cluster, bound) is None


async def test_an_ephemeral_volume_does_not_take_over_a_claim_but_waits_for_its_name(cluster):
    other = await create(cluster, claim("web-data"))
    source = {"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec()}}}
    waiting = await create(cluster, pod(volumes=[source]))
    assert await events_of(cluster, waiting, "FailedBinding")
    assert await current(cluster, other) == other
    await delete(cluster, other)
    await cluster.advance(1)
    assert (await current(cluster, other)).metadata.owner_references[0].uid == waiting.metadata.uid
    assert (await cluster.client.get(Pod, "web")).status.phase == "Running"


async def test_an_attributes_class_stays_while_a_claim_uses_it(cluster):
    fields = {"metadata": {"name": "gold"}, "driverName": "example.com", "parameters": {"iops": "1"}}
    gold = await create(cluster, from_dict(VolumeAttributesClass, fields))
    user = await create(cluster, claim(volumeAttributesClassName="gold"))
    await delete(cluster, gold)
    assert (await current(cluster, gold)).is_deleting
    await delete(cluster, user)
    assert await every(cluster, VolumeAttributesClass) == []


async def test_a_change_of_attributes_waits_for_its_class(cluster):
    user = await change(cluster, await create(cluster, claim()), spec={"volumeAttributesClassName": "gold"})
    assert (await current(cluster, user)).status.modify_volume_status.status == "Pending"

    fields = {"metadata": {"name": "gold"}, "driverName": "example.com", "parameters": {"iops": "9"}}
    await create(cluster, from_dict(VolumeAttributesClass, fields))

    status, [made] = (await current(cluster, user)).status, await every(cluster, PersistentVolume)
    assert (status.current_volume_attributes_class_name, status.modify_volume_status) == ("gold", None)
    assert made.spec.volume_attributes_class_name == "gold"


@pytest.mark.parametrize(
    ("source", "phase"),
    [
        ({}, "Bound"),
        ({"size": "2Gi"}, "Pending"),
        ({"volumeMode": "Block"}, "Pending"),
        ({"storageClassName": ""}, "Pending"),
    ],
)
async def test_a_clone_waits_for_a_bound_source_that_fits_it(cluster, source, phase):
    clone = await create(cluster, claim("clone", dataSource={"kind": "PersistentVolumeClaim", "name": "data"}))
    assert clone.status.phase == "Pending"

    await create(cluster, claim(**source))

    assert (await current(cluster, clone)).status.phase == phase
