"""A load is all or nothing, wherever its server stops and whichever server is asked."""

import asyncio
import json
from contextlib import suppress
from itertools import count

import pytest

from minikube_py.api import Request
from minikube_py.api.meta.errors import Invalid, TooManyRequests, Unavailable
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import ConfigMap, Namespace
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.api.types.resource_v1 import DeviceClass
from minikube_py.apiserver.paths.restoring import gate
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.store.contract import StoreError
from minikube_py.store.etcd.address import Address
from minikube_py.store.etcd.store import EtcdStore
from minikube_py.store.memory import MemoryStore
from tests.support.samples import config_map
from tests.support.snapshots import SPEC, definition, held

SHOP = {"namespace": "shop"}


class DyingStore(MemoryStore):
    """It takes so many more writes, which leaves what a crash at that point would."""

    writes_left = -1

    async def commit(self, write, guards=()):
        if self.writes_left == 0:
            raise StoreError("dead")
        self.writes_left -= 1
        return await super().commit(write, guards)


class PausingStore(EtcdStore):
    """From its first pod on it writes nothing until it is resumed, as in a process that is paused."""

    def __init__(self, url):
        super().__init__(Address.parse(url))
        self.paused, self.resumed = asyncio.Event(), asyncio.Event()

    async def commit(self, write, guards=()):
        if write.key.startswith("pods/"):
            self.paused.set()
        if self.paused.is_set():
            await self.resumed.wait()
        return await super().commit(write, guards)


def client_of(server):
    return Client(LocalTransport(server), agent="test")


async def objects_for(server):
    default = await client_of(server).get(Namespace, "default")
    return [
        held("v1", "Namespace", "default", {"uid": default.metadata.uid, "labels": {"is": "replaced"}}),
        held("v1", "Namespace", "shop"),
        held("v1", "ConfigMap", "settings", SHOP),
        held("a.example/v1", "Toy", "top", SHOP, size=1),
        definition("a.example"),
        held("v1", "Pod", "web", SHOP, spec=SPEC),
        held("v1", "Service", "web", SHOP, spec={"type": "NodePort", "ports": [{"port": 80}]}),
    ]


async def load(server, objects):
    await client_of(server).send(Request(verb="create", path="/restore", body=json.dumps(objects).encode()))


def contents(server):
    found = {}
    kinds = "namespaces configmaps pods services toys.a.example ipaddresses.networking.k8s.io nodeports.internal"
    for name in (*kinds.split(), "customresourcedefinitions.apiextensions.k8s.io"):
        for entry in server.storage.watch_cache(name).entries():
            found[name, entry.key] = obj = json.loads(entry.body)
            del obj["metadata"]["resourceVersion"]
    return found


async def test_a_crash_at_any_write_of_the_load_or_of_its_undo_leaves_nothing(clock):
    store = DyingStore()
    for writes in count(1):
        async with ApiServer(store, clock=clock).running() as server:
            if writes == 1:
                before, objects = contents(server), await objects_for(server)
            assert contents(server) == before, f"after a crash at write {writes - 1}"
            store.writes_left = writes
            with suppress(Unavailable):
                await load(server, objects)
                break
            await server.storage.compact(server.storage.revision)
        store.writes_left = writes // 3
        with suppress(StoreError):
            async with ApiServer(store, clock=clock).running():
                pass
        store.writes_left = -1
    store.writes_left = -1
    async with ApiServer(store, clock=clock).running() as server:
        assert writes > len(objects) and len(contents(server)) == len(before) + 8


async def test_a_refusal_in_mid_load_puts_back_what_was_replaced(server):
    before, objects = contents(server), await objects_for(server)
    ports = [{"name": f"p{port}", "port": port} for port in range(1, 2770)]  # One more than there are node ports.
    with pytest.raises(Invalid, match="range is full"):
        await load(server, [*objects, held("v1", "Service", "wide", SHOP, spec={"type": "NodePort", "ports": ports})])
    assert contents(server) == before
    await client_of(server).create(config_map())


async def test_another_server_shows_no_half_of_a_load_and_renews_leases(shared_etcd):
    store = PausingStore(url := shared_etcd.fresh_url())
    async with ApiServer(store).running() as first, ApiServer(EtcdStore(Address.parse(url))).running() as second:
        loading = asyncio.create_task(load(first, await objects_for(first)))
        await store.paused.wait()
        client = client_of(second)
        reading = asyncio.create_task(client.get(ConfigMap, "settings", "shop"))
        writing = asyncio.create_task(client.create(config_map()))
        try:
            await client.create(Lease(metadata=ObjectMeta(name="leader")))
            assert not reading.done() and not writing.done()
        finally:
            store.resumed.set()
        await asyncio.gather(loading, reading)
        with pytest.raises(TooManyRequests):
            await writing


async def test_another_server_undoes_the_load_of_one_that_falls_silent(shared_etcd, monkeypatch):
    monkeypatch.setattr(gate, "LAPSE_SECONDS", 3600)
    store = PausingStore(url := shared_etcd.fresh_url())
    async with ApiServer(store).running() as first, ApiServer(EtcdStore(Address.parse(url))).running() as second:
        before = contents(second)
        loading = asyncio.create_task(load(first, await objects_for(first)))
        await store.paused.wait()
        # Only from now on, or a slow step of the load would pass for the silence.
        monkeypatch.setattr(gate, "LAPSE_SECONDS", 0.5)
        second._gate._changed.set()
        try:
            assert await client_of(second).find(ConfigMap, "settings", "shop") is None
        finally:
            store.resumed.set()
        with pytest.raises(Unavailable, match="undoing this load"):
            await loading
        await second.catch_up()
        assert contents(second) == before


async def test_what_an_earlier_release_could_store_loads_only_as_saved(client):
    selectors = [{"cel": {"expression": "device.attributes.a.b.matches('a')"}}]
    body = json.dumps([held("resource.k8s.io/v1", "DeviceClass", "old", {}, spec={"selectors": selectors})]).encode()
    with pytest.raises(Invalid, match="exceeds cost limit"):
        await client.send(Request(verb="create", path="/restore", body=body))
    await client.send(Request(verb="create", path="/restore", body=body, parameters={"saved": "true"}))
    assert (await client.get(DeviceClass, "old")).spec.selectors


async def test_a_definition_whose_status_subresource_is_no_object_loads_only_as_saved(client):
    toys = definition("example.com")
    toys["spec"]["versions"][0]["subresources"] = {"status": True}
    body = json.dumps([toys]).encode()
    with pytest.raises(Invalid, match="expected an object"):
        await client.send(Request(verb="create", path="/restore", body=body))
    await client.send(Request(verb="create", path="/restore", body=body, parameters={"saved": "true"}))
    assert (await client.get(CustomResourceDefinition, "toys.example.com")).spec.versions[0].subresources.status == {}
