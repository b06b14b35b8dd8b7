"""The collector and namespace deletion, as custom kinds come and go."""

from minikube_py.api.types.core_v1 import ConfigMap, Namespace
from tests.support.custom import Calls, define, definitions, version, widget, widgets


def owned_by(owner):
    meta = owner["metadata"]
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": meta["name"], "uid": meta["uid"]}]


async def owner_and_dependent(cluster):
    owner = await (await define(cluster.client)).create(widget())
    maps = Calls(cluster.client, ConfigMap.RESOURCE)
    await maps.create({"metadata": {"name": "owned", "ownerReferences": owned_by(owner)}})
    await cluster.settle()


async def is_kept(cluster):
    await cluster.settle()
    return bool(
        (await Calls(cluster.client, ConfigMap.RESOURCE)("list", field_selector="metadata.name=owned"))["items"]
    )


async def test_a_custom_object_is_collected_with_its_owner(cluster):
    maps = Calls(cluster.client, ConfigMap.RESOURCE)
    for _ in range(2):
        owner = await maps.create({"metadata": {"name": "owner"}})
        await (await define(cluster.client)).create(widget(ownerReferences=owned_by(owner)))
        await maps("delete", "owner")
        await cluster.settle()
        assert (await widgets(cluster.client)("list"))["items"] == []
        await definitions(cluster.client)("delete", "widgets.example.com")
        await cluster.settle()


async def test_dependents_go_with_a_custom_owner_after_its_version_changes(cluster):
    await owner_and_dependent(cluster)
    await define(cluster.client, version(served=False), version(name="v2"))
    assert await is_kept(cluster)
    await widgets(cluster.client, "v2")("delete", "a")
    assert not await is_kept(cluster)


async def test_dependents_stay_while_a_kind_is_unserved_and_go_with_its_definition(cluster):
    await owner_and_dependent(cluster)
    await define(cluster.client, version(served=False))
    assert await is_kept(cluster)
    await define(cluster.client)
    assert await is_kept(cluster)
    await definitions(cluster.client)("delete", "widgets.example.com")
    assert not await is_kept(cluster)


async def test_a_namespace_is_emptied_of_a_kind_that_was_only_just_defined(cluster):
    namespaces = Calls(cluster.client, Namespace.RESOURCE)
    await namespaces.create({"metadata": {"name": "team"}})
    await cluster.settle()
    await (await define(cluster.client)).create(widget(), namespace="team")
    await namespaces("delete", "team")
    await cluster.settle()
    assert (await widgets(cluster.client)("list", namespace=""))["items"] == []
    assert (await namespaces("list", field_selector="metadata.name=team"))["items"] == []
