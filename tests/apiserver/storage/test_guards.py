"""A write that depends on another object is never stored after a change to that object which forbids it."""

import asyncio
from contextlib import suppress

import pytest

from minikube_py.api import ApiError, Conflict, ObjectMeta, encode
from minikube_py.api.meta.errors import Forbidden
from minikube_py.api.types.coordination_v1 import Lease, LeaseSpec
from minikube_py.api.types.core_v1 import ConfigMap, Namespace
from minikube_py.store.disk import DiskStore
from minikube_py.store.etcd.address import Address
from minikube_py.store.etcd.store import EtcdStore
from tests.support.custom import define, definitions, widget
from tests.support.samples import config_map, namespace
from tests.support.transports import in_process

pytestmark = pytest.mark.parametrize("api", [in_process], indirect=True)


@pytest.fixture(params=["disk", "etcd"])
def store(request, tmp_path):
    if request.param == "etcd":
        return EtcdStore(Address.parse(request.getfixturevalue("shared_etcd").fresh_url()))
    return DiskStore(tmp_path / "store")


async def race(api, change, creates, refusal):
    """The revision of the change, and those of the creates that were sent just after it and accepted."""

    async def accepted(request):
        with suppress(refusal):
            return (await api.send(request)).revision
        return 0

    changed, *revisions = await asyncio.gather(api.send(change), *map(accepted, creates))
    return changed.revision, revisions


def creates(api, where="default", **options):
    return [api.request("create", ConfigMap, where, body=encode(config_map(f"c{n}")), **options) for n in range(10)]


async def lease_change(api, spec):
    await api.create(Lease(metadata=ObjectMeta(name="leader"), spec=LeaseSpec(holder_identity="old")))
    return api.request("patch", Lease, name="leader", patch_type="merge", body=encode({"spec": spec}))


async def test_an_old_leader_writes_nothing_after_its_lease_has_passed_on(api):
    takeover = await lease_change(api, {"holderIdentity": "new"})
    changed, revisions = await race(api, takeover, creates(api, fence="default/leader/old"), Conflict)
    assert max(revisions) < changed


async def test_a_renewal_refuses_none_of_the_leaders_writes(api):
    renewal = await lease_change(api, {"leaseTransitions": 1})
    _, revisions = await race(api, renewal, creates(api, fence="default/leader/old"), ApiError)
    assert all(revisions)


async def test_nothing_lands_in_a_namespace_after_its_deletion_has_begun(api):
    await api.create(namespace("shop"))
    changed, revisions = await race(api, api.request("delete", Namespace, name="shop"), creates(api, "shop"), Forbidden)
    assert max(revisions) < changed


async def test_no_custom_object_lands_after_the_deletion_of_its_definition_has_begun(api):
    widgets = await define(api)
    wanted = [widgets.request("create", body=widget(name=f"w{n}")) for n in range(10)]
    changed, revisions = await race(api, definitions(api).request("delete", "widgets.example.com"), wanted, ApiError)
    assert max(revisions) < changed
