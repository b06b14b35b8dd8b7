import pytest

from minikube_py.api import from_dict
from minikube_py.api.meta.errors import Forbidden, Invalid
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim
from minikube_py.api.types.networking_v1 import Ingress, IngressClass
from minikube_py.api.types.storage_v1 import StorageClass


def size(amount):
    return {"resources": {"requests": {"storage": amount}}}


def claim(name="data", **spec):
    spec |= {"accessModes": ["ReadWriteOnce"]} | size("2Gi")
    return from_dict(PersistentVolumeClaim, {"metadata": {"name": name}, "spec": spec})


def default_class(kind, name, **fields):
    marks = {f"{kind.__name__.lower()}.kubernetes.io/is-default-class": "true"}
    return from_dict(kind, {"metadata": {"name": name, "annotations": marks}} | fields)


async def test_a_claim_gets_the_newest_default_class_unless_it_asks_for_none(client, clock):
    for name in ("a-older", "b-newer"):
        await client.create(default_class(StorageClass, name, provisioner="example.com/disks"))
        clock.jump_to(clock.now() + 1)
    assert (await client.create(claim())).spec.storage_class_name == "b-newer"
    assert (await client.create(claim("static", storageClassName=""))).spec.storage_class_name == ""


async def test_an_ingress_gets_the_default_class(client):
    await client.create(default_class(IngressClass, "edge", spec={"controller": "example.com/edge"}))
    spec = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
    ingress = await client.create(from_dict(Ingress, {"metadata": {"name": "web"}, "spec": spec}))
    assert ingress.spec.ingress_class_name == "edge"


async def test_a_claim_is_resized_only_when_bound_and_if_its_class_allows(client):
    def resize(amount):
        return client.patch(PersistentVolumeClaim, "data", {"spec": size(amount)})

    await client.create(default_class(StorageClass, "disks", provisioner="example.com/disks"))
    assert (await client.create(claim())).metadata.finalizers == ("kubernetes.io/pvc-protection",)
    with pytest.raises(Invalid, match="spec is immutable after creation"):
        await resize("3Gi")
    bound = {"status": {"phase": "Bound", "capacity": {"storage": "2Gi"}}}
    await client.patch(PersistentVolumeClaim, "data", bound, subresource="status")
    with pytest.raises(Forbidden, match="must support resize"):
        await resize("3Gi")
    await client.patch(StorageClass, "disks", {"allowVolumeExpansion": True})
    assert (await resize("3Gi")).spec.resources.requests == {"storage": "3Gi"}
    with pytest.raises(Invalid, match=r"can not be less than status\.capacity"):
        await resize("2Gi")


async def test_a_volume_is_protected_and_its_phase_is_dated(client, clock):
    async def phase_time(status):
        clock.jump_to(clock.now() + 5)
        patched = await client.patch(PersistentVolume, "disk", {"status": status}, subresource="status")
        return patched.status.last_phase_transition_time

    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
    volume = await client.create(from_dict(PersistentVolume, {"metadata": {"name": "disk"}, "spec": spec}))
    assert volume.metadata.finalizers == ("kubernetes.io/pv-protection",)
    assert await phase_time({"message": "waiting"}) == volume.metadata.creation_timestamp
    assert await phase_time({"phase": "Available"}) == clock.timestamp()
