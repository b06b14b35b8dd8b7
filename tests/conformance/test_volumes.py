"""Binding and protection of volumes that are made by hand. Each test has a class of its own, named as its namespace."""

import pytest

from tests.support.samples import pod_spec


async def volume(kube, name, size="1Gi", labels=None, **spec):
    name = f"{kube.namespace}-{name}"
    usual = {"accessModes": ["ReadWriteOnce"], "storageClassName": kube.namespace, "hostPath": {"path": "/data"}}
    spec = usual | {"capacity": {"storage": size}} | spec
    metadata = {"name": name, "labels": labels}
    await kube.create({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec})
    await in_phase(kube, "pv", name, "Available")
    return name


def claim_spec(kube, size="1Gi", **spec):
    usual = {"accessModes": ["ReadWriteOnce"], "storageClassName": kube.namespace}
    return usual | {"resources": {"requests": {"storage": size}}} | spec


async def claim(kube, name="data", **spec):
    manifest = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}}
    return await kube.create(manifest | {"spec": claim_spec(kube, **spec)})


async def pod_with(kube, **source):
    spec = pod_spec(volumes=[{"name": "data"} | source])
    return await kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec})


async def in_phase(kube, kind, name, phase):
    return await kube.until(kind, name, lambda found: found["status"]["phase"] == phase)


async def event(kube, reason):
    found = await kube.event(reason)
    return found["type"], found["message"]


async def test_a_claim_takes_the_smallest_volume_that_suits_it(kube):
    fast = {"speed": "fast"}
    await volume(kube, "small", "1Gi", fast)
    await volume(kube, "large", "9Gi", fast)
    await volume(kube, "slow", "2Gi")
    await volume(kube, "block", "2Gi", fast, volumeMode="Block")
    await volume(kube, "read-only", "2Gi", fast, accessModes=["ReadOnlyMany"])
    await volume(kube, "other-class", "2Gi", fast, storageClassName=f"{kube.namespace}-other")
    await volume(kube, "reserved", "2Gi", fast, claimRef={"namespace": kube.namespace, "name": "other"})
    right = await volume(kube, "right", "3Gi", fast)
    await claim(kube, size="2Gi", selector={"matchLabels": fast})

    bound, taken = await in_phase(kube, "pvc", "data", "Bound"), await in_phase(kube, "pv", right, "Bound")
    assert bound["spec"]["volumeName"] == right
    assert bound["status"] == {"phase": "Bound", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "3Gi"}}
    by_controller = {"pv.kubernetes.io/bound-by-controller": "yes"}
    assert bound["metadata"]["annotations"] == by_controller | {"pv.kubernetes.io/bind-completed": "yes"}
    assert taken["metadata"]["annotations"] == by_controller
    ref = taken["spec"]["claimRef"]
    assert (ref["kind"], ref["name"], ref["uid"]) == ("PersistentVolumeClaim", "data", bound["metadata"]["uid"])


async def test_a_claim_can_name_its_volume(kube):
    await volume(kube, "small")
    named = await volume(kube, "large", "9Gi")
    await claim(kube, volumeName=named)
    bound = await in_phase(kube, "pvc", "data", "Bound")
    assert bound["metadata"]["annotations"] == {"pv.kubernetes.io/bind-completed": "yes"}
    await claim(kube, "second", volumeName=named)
    assert await event(kube, "FailedBinding") == ("Warning", f'volume "{named}" already bound to a different claim.')


async def test_a_volume_can_name_its_claim_whatever_its_class(kube):
    await volume(kube, "small")
    ref = {"namespace": kube.namespace, "name": "data"}
    reserved = await volume(kube, "large", "9Gi", claimRef=ref, storageClassName="other")
    await claim(kube)
    assert (await in_phase(kube, "pvc", "data", "Bound"))["spec"]["volumeName"] == reserved
    assert "annotations" not in (await in_phase(kube, "pv", reserved, "Bound"))["metadata"]


@pytest.mark.parametrize(
    ("spec", "why"),
    [
        ({"size": "2Gi"}, "requested PV is too small"),
        ({"storageClassName": "other"}, "storageClassName does not match"),
        ({"volumeMode": "Block"}, "incompatible volumeMode"),
        ({"accessModes": ["ReadWriteMany"]}, "incompatible accessMode"),
    ],
)
async def test_a_named_volume_must_suit(kube, spec, why):
    name = await volume(kube, "one")
    await claim(kube, volumeName=name, **spec)
    assert await event(kube, "VolumeMismatch") == ("Warning", f'Cannot bind to requested volume "{name}": {why}')


async def test_a_claim_says_why_it_waits(kube):
    await claim(kube, "classless", storageClassName="", size="999Ti")
    why = "no persistent volumes available for this claim and no storage class is set"
    assert await event(kube, "FailedBinding") == ("Normal", why)
    await claim(kube)
    why = f'storageclass.storage.k8s.io "{kube.namespace}" not found'
    assert await event(kube, "ProvisioningFailed") == ("Warning", why)


async def test_a_delayed_claim_is_bound_for_its_first_pod(kube):
    manifest = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": kube.namespace}}
    await kube.create(
        manifest | {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    )
    name = await volume(kube, "one")
    await claim(kube)
    why = "waiting for first consumer to be created before binding"
    assert await event(kube, "WaitForFirstConsumer") == ("Normal", why)
    await pod_with(kube, persistentVolumeClaim={"claimName": "data"})
    assert (await in_phase(kube, "pvc", "data", "Bound"))["spec"]["volumeName"] == name
    await in_phase(kube, "pods", "web", "Running")


async def test_a_retained_volume_is_released_and_can_be_freed(kube):
    name = await volume(kube, "one")
    await claim(kube)
    await in_phase(kube, "pvc", "data", "Bound")
    await kube.delete("pvc", "data")
    assert (await in_phase(kube, "pv", name, "Released"))["spec"]["claimRef"]["name"] == "data"
    await kube.patch("pv", name, {"spec": {"claimRef": None}})
    await in_phase(kube, "pv", name, "Available")


async def test_what_is_in_use_outlives_its_deletion(kube):
    name = await volume(kube, "one")
    await claim(kube)
    await in_phase(kube, "pvc", "data", "Bound")
    await pod_with(kube, persistentVolumeClaim={"claimName": "data"})
    await in_phase(kube, "pods", "web", "Running")
    await kube.delete("pv", name)
    await kube.delete("pvc", "data")
    assert (await kube.get("pv", name))["metadata"]["finalizers"] == ["kubernetes.io/pv-protection"]
    assert (await kube.get("pvc", "data"))["metadata"]["finalizers"] == ["kubernetes.io/pvc-protection"]
    await kube.delete("pods", "web")
    await kube.until_gone("pvc", "data")
    await kube.until_gone("pv", name)


async def test_a_claim_whose_volume_vanishes_is_lost(kube):
    name = await volume(kube, "one")
    await claim(kube)
    await in_phase(kube, "pvc", "data", "Bound")
    await kube.delete("pv", name)
    await kube.patch("pv", name, {"metadata": {"finalizers": None}})
    assert (await in_phase(kube, "pvc", "data", "Lost"))["status"] == {"phase": "Lost"}
    assert (await event(kube, "ClaimLost"))[0] == "Warning"


async def test_an_ephemeral_volume_has_a_claim_for_as_long_as_its_pod(kube):
    await volume(kube, "one")
    template = {"metadata": {"labels": {"use": "scratch"}}, "spec": claim_spec(kube)}
    pod = await pod_with(kube, ephemeral={"volumeClaimTemplate": template})
    meta = (await in_phase(kube, "pvc", "web-data", "Bound"))["metadata"]
    assert (meta["labels"], meta["ownerReferences"][0]["uid"]) == ({"use": "scratch"}, pod["metadata"]["uid"])
    await in_phase(kube, "pods", "web", "Running")
    await kube.delete("pods", "web")
    await kube.until_gone("pvc", "web-data")
