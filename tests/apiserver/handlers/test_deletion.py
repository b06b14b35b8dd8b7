"""Preconditions, finalizers and grace periods."""

import pytest

from minikube_py.api import AlreadyExists, Conflict, Invalid
from minikube_py.api.types.core_v1 import ConfigMap, Pod
from tests.support.samples import config_map, names, pod

HOLD = "example.com/hold"


@pytest.mark.parametrize("precondition", ["uid", "resource_version"])
async def test_a_delete_honours_its_preconditions(api, precondition):
    created = await api.create(config_map())
    with pytest.raises(Conflict, match=r"in the precondition \(1\) does not match"):
        await api.delete(ConfigMap, "settings", **{precondition: "1"})
    await api.delete(ConfigMap, "settings", **{precondition: getattr(created.metadata, precondition)})
    assert await api.find(ConfigMap, "settings") is None


async def test_finalizers_hold_an_object_until_the_last_is_removed(api, clock):
    await api.create(config_map(finalizers=[HOLD, "example.com/other"]))
    await api.delete(ConfigMap, "settings")
    held = await api.get(ConfigMap, "settings")
    assert held.metadata.deletion_timestamp == clock.timestamp()

    clock.jump_to(clock.now() + 5)
    await api.delete(ConfigMap, "settings")
    assert await api.patch(ConfigMap, "settings", {"metadata": {"deletionTimestamp": None}}) == held
    with pytest.raises(AlreadyExists, match="object is being deleted"):
        await api.create(config_map())
    with pytest.raises(Invalid, match="no new finalizers can be added"):
        await api.patch(ConfigMap, "settings", {"metadata": {"finalizers": ["example.com/new"]}})

    await api.patch(ConfigMap, "settings", {"metadata": {"finalizers": [HOLD]}})
    assert await api.find(ConfigMap, "settings")
    await api.patch(ConfigMap, "settings", {"metadata": {"finalizers": None}})
    assert await api.find(ConfigMap, "settings") is None


@pytest.mark.parametrize(("policy", "finalizer"), [("Foreground", "foregroundDeletion"), ("Orphan", "orphan")])
async def test_the_propagation_policy_becomes_a_finalizer(api, policy, finalizer):
    await api.create(config_map())
    await api.delete(ConfigMap, "settings", propagation=policy)
    assert (await api.get(ConfigMap, "settings")).metadata.finalizers == (finalizer,)
    await api.delete(ConfigMap, "settings", propagation="Background")
    assert await api.find(ConfigMap, "settings") is None


async def test_a_pods_grace_period_can_only_be_shortened(api, clock):
    await api.create(pod(nodeName="node-1"))
    began = clock.now()
    for requested, granted in [(None, 30), (60, 30), (10, 10)]:
        await api.delete(Pod, "web", grace_seconds=requested)
        meta = (await api.get(Pod, "web")).metadata
        assert (meta.deletion_grace_period_seconds, meta.deletion_timestamp.epoch) == (granted, began + granted)
        clock.jump_to(clock.now() + 1)
    await api.delete(Pod, "web", grace_seconds=0)
    assert await api.find(Pod, "web") is None


async def test_a_pod_with_nothing_to_stop_goes_at_once(api):
    await api.create(pod("unbound"))
    await api.create(pod("finished", nodeName="node-1"))
    await api.patch(Pod, "finished", {"status": {"phase": "Succeeded"}}, subresource="status")
    await api.delete(Pod, "unbound")
    await api.delete(Pod, "finished")
    assert names(await api.list(Pod)) == []


async def test_a_collection_delete_takes_what_its_selector_picks(api):
    for name, labels in [("a", {"old": "yes"}), ("b", {}), ("c", {"old": "yes"})]:
        await api.create(config_map(name, labels=labels))
    await api.create(config_map("elsewhere", labels={"old": "yes"}, namespace="kube-system"))
    await api.send(api.request("deletecollection", ConfigMap, label_selector="old"))
    assert names(await api.list(ConfigMap)) == ["b"]
    assert await api.find(ConfigMap, "elsewhere", "kube-system")
