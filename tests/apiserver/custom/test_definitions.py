import subprocess
import sys
from contextlib import aclosing

import pytest

from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.errors import ApiError, BadRequest, Invalid, NotFound, TooLarge
from minikube_py.api.types.networking_v1 import IngressClass
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.store.disk import DiskStore
from tests.support.custom import (
    TEXT,
    WHOLE,
    Calls,
    define,
    definition,
    definitions,
    fields,
    items,
    ruled,
    version,
    widget,
    widgets,
)

NAME = "widgets.example.com"


async def until_undefined(client, name=NAME):
    async with aclosing(client.transport.watch(definitions(client).request("watch", name))) as batches:
        await anext(batches)
        return await anext(kind async for batch in batches for kind, _ in batch if kind == "DELETED")


async def test_a_kind_is_served_as_soon_as_its_definition_is_created(api):
    await definitions(api).create(definition())
    made = await widgets(api).create(widget({"metadata": {"a": 1}}) | {"a": {"metadata": {}}})
    assert await widgets(api)("get", "a") == made
    assert made["spec"] == {"metadata": {"a": 1}}


async def test_a_dry_run_defines_nothing(client):
    await definitions(client).create(definition(), dry_run=True)
    with pytest.raises(NotFound):
        await widgets(client)("list")


async def test_a_restart_serves_at_once_and_carries_on_a_deletion(tmp_path, clock):
    async with ApiServer(DiskStore(tmp_path / "store"), clock=clock).running() as server:
        client = Client(LocalTransport(server))
        await (await define(client)).create(widget(finalizers=["example.com/hold"]))
        await definitions(client)("delete", NAME)
    async with ApiServer(DiskStore(tmp_path / "store"), clock=clock).running() as server:
        assert server.catalog.serving(widgets(client).resource)
        client = Client(LocalTransport(server))
        await widgets(client).merge("a", {"metadata": {"finalizers": None}})
        await until_undefined(client)
        assert (await (await define(client))("list"))["items"] == []


async def test_objects_are_deleted_even_if_no_version_is_served(cluster):
    await (await define(cluster.client)).create(widget())
    await define(cluster.client, version(served=False))
    await definitions(cluster.client)("delete", NAME)
    await cluster.settle()
    assert (await (await define(cluster.client))("list"))["items"] == []


async def test_a_definition_neither_hides_nor_empties_a_builtin_resource(cluster):
    classes = Calls(cluster.client, IngressClass.RESOURCE)
    await classes.create({"metadata": {"name": "a"}, "spec": {"controller": "a.b/c"}})
    twin = definition(group="networking.k8s.io", kind="IngressClass", names={"plural": "ingressclasses"})
    twin["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved"}
    await definitions(cluster.client).create(twin)
    await definitions(cluster.client)("delete", twin["metadata"]["name"])
    await cluster.settle()
    assert (await definitions(cluster.client)("list"))["items"] == []
    assert len((await classes("list"))["items"]) == 1


async def test_a_watch_ends_when_the_definition_changes_and_can_be_resumed(client):
    made = await (await define(client)).create(widget())
    request = widgets(client).request("watch", resource_version=made["metadata"]["resourceVersion"])
    async with aclosing(client.transport.watch(request)) as batches:
        await anext(batches)
        await define(client, version(fields(size=WHOLE | {"default": 3})))
        assert [each async for each in batches] == []
    await widgets(client)("delete", "a")
    async with aclosing(client.transport.watch(request)) as batches:
        kind, data = await anext(event async for batch in batches for event in batch)
    assert (kind, parse(data)["spec"]) == ("DELETED", {"size": 3})


async def test_a_rule_that_an_unchanged_value_breaks_gives_a_warning(client):
    await (await define(client)).create(widget({"a": 0}))
    calls = await define(client, version(fields(a=ruled(WHOLE, "self > 0"), b=WHOLE)))
    response = await client.send(calls.request("patch", "a", {"spec": {"b": 1}}, patch_type="merge"))
    assert list(response.warnings) == ['spec.a: Invalid value: "integer": failed rule: self > 0']


async def test_an_empty_update_moves_an_object_to_the_storage_version(client):
    made = await (await define(client)).create(widget())
    await define(client, version(storage=False), version(name="v2", storage=True))
    assert (await definitions(client)("get", NAME))["status"]["storedVersions"] == ["v1", "v2"]
    moved = await widgets(client).merge("a", {})
    assert moved["metadata"]["resourceVersion"] != made["metadata"]["resourceVersion"]
    assert await widgets(client).merge("a", {}) == moved
    await definitions(client).merge(NAME, {"status": {"storedVersions": ["v2"]}}, subresource="status")
    await define(client, version(name="v2", storage=True))
    assert (await widgets(client, "v2").merge("a", {"spec": {"a": 1}}))["spec"] == {"a": 1}


async def test_scale_is_patched_into_the_field_that_the_definition_names_and_cannot_be_applied(client):
    scale = {"specReplicasPath": ".spec.pool.size", "statusReplicasPath": ".status.size"}
    calls = await define(client, version(subresources={"scale": scale}), scope="Namespaced")
    await calls.create(widget())
    with pytest.raises(BadRequest, match="cannot be empty"):
        await calls.merge("a", {}, subresource="scale")
    await calls.merge("a", {"spec": {"replicas": 2}}, subresource="scale")
    assert (await calls("get", "a"))["spec"] == {"pool": {"size": 2}}
    wanted = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "a"}, "spec": {"replicas": 3}}
    with pytest.raises(ApiError, match="request to convert CR to an invalid group/version: autoscaling/v1"):
        await calls.apply(wanted, subresource="scale", force=True)


async def test_a_subresource_that_the_definition_lacks_is_an_object_not_found(client):
    await (calls := await define(client)).create(widget())
    with pytest.raises(NotFound, match=r'widgets\.example\.com "a" not found'):
        await calls.merge("a", {}, subresource="status")


async def test_a_new_finalizer_without_a_domain_gets_a_warning(client):
    calls = await define(client)
    made = await client.send(calls.request("create", body=widget(finalizers=["a.io", "a.io/b"])))
    assert list(made.warnings) == [
        'metadata.finalizers: "a.io": prefer a domain-qualified finalizer name including a path (/) '
        "to avoid accidental conflicts with other finalizer writers"
    ]
    assert not (await client.send(calls.request("patch", "a", {"spec": {"a": 1}}, patch_type="merge"))).warnings


@pytest.mark.parametrize("inner", [{"type": 5}, {"properties": {"a": {"items": {"maximum": "x"}}}}])
async def test_a_malformed_schema_within_items_is_refused(client, inner):
    with pytest.raises(BadRequest, match="the items of a schema"):
        await definitions(client).create(definition(version({"type": "array", "items": inner})))


async def test_defaults_cannot_blow_an_object_up(client):
    calls = await define(client, version({"type": "array", "items": fields(a=TEXT | {"default": "x" * 100_000})}))
    with pytest.raises(TooLarge, match="with its defaults"):
        await calls.create(widget([{}] * 20_000))


async def test_rules_stop_when_their_budget_is_spent(client):
    numbers = {"type": "array", "items": WHOLE, "maxItems": 1000}
    calls = await define(client, version(ruled(numbers, "self.all(a, self.all(b, a + b >= 0))", "false")))
    with pytest.raises(Invalid, match="no further validation rules will be run") as refusal:
        await calls.create(widget(list(range(1000))))
    assert len(refusal.value.causes) == 1


async def test_ratcheting_follows_the_keys_of_a_list(client):
    def schema(size):
        return version(items(fields(name=TEXT, size=size) | {"required": ["name"]}, "map", "name"))

    big, small = {"name": "big", "size": 9}, {"name": "small", "size": 1}
    await (await define(client, schema(WHOLE))).create(widget([big]))
    calls = await define(client, schema(WHOLE | {"maximum": 5}))
    await calls.merge("a", {"spec": [small, big]})
    with pytest.raises(Invalid, match=r"spec\[0\]\.size"):
        await calls.merge("a", {"spec": [big | {"name": "other"}]})


def test_a_server_without_definitions_loads_nothing_for_them():
    program = """
import asyncio, sys
from minikube_py.apiserver.server import ApiServer
async def main():
    async with ApiServer.in_memory().running():
        await asyncio.sleep(0)
asyncio.run(main())
print(*(name for name in sys.modules if ".custom." in name))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True)
        == "minikube_py.apiserver.custom.crd_handler\n"
    )
