import asyncio
from contextlib import asynccontextmanager
from itertools import pairwise
from random import Random

import pytest

from minikube_py.api import Expired, Key, Object, Resource, with_metadata
from minikube_py.api.types.core_v1 import ConfigMap, Pod
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.runtime import Manager
from minikube_py.runtime import informer as informer_module
from minikube_py.runtime.tasks import beside
from minikube_py.store.memory import MemoryStore
from tests.support.samples import config_map, pod
from tests.support.wire import Wire, until


@asynccontextmanager
async def following(server, clock=None):
    """Gives the wire, an informer of ConfigMaps, and the old and new names that its handler has heard."""
    wire, heard = Wire(server), []
    manager = Manager(wire, clock=clock, random=Random(1))
    informer = manager.informer(ConfigMap)
    informer.on_change(lambda old, new: heard.append((old and old.metadata.name, new and new.metadata.name)))
    async with manager.running():
        await until(lambda: wire.answered["watch", "configmaps"])
        heard.clear()
        yield wire, informer, heard


@pytest.mark.parametrize(("compacted", "lists_after_restart"), [(False, 0), (True, 1)])
async def test_twelve_controllers_share_one_watch_one_decode_and_one_list(compacted, lists_after_restart, monkeypatch):
    decoded, real_decode = [], informer_module.decode
    monkeypatch.setattr(informer_module, "decode", lambda kind, data: decoded.append(kind) or real_decode(kind, data))
    store, wire = MemoryStore(), Wire(None)
    manager, seen = Manager(wire), [{} for _ in range(12)]
    for number, notes in enumerate(seen):

        async def reconcile(key, notes=notes, pods=manager.informer(Pod)):  # noqa: B008
            notes[key.name] = pods.get(key)

        manager.controller(f"loop-{number}", reconcile).watch(manager.informer(Pod))

    first = ApiServer(store).running()
    wire.connect(server := await first.__aenter__())
    async with manager.running():
        client = Client(LocalTransport(server))
        for name in "abc":
            await client.create(pod(name))
        await client.patch(Pod, "c", {"metadata": {"labels": {"changed": "yes"}}})
        await until(lambda: all("c" in notes and notes["c"].metadata.labels for notes in seen))
        assert wire.answered == {("list", "pods"): 1, ("watch", "pods"): 1}
        assert decoded.count(Pod) == 4
        assert len({id(notes["c"]) for notes in seen}) == 1

        wire.cut()
        await first.__aexit__(None, None, None)
        async with ApiServer(store).running() as server:
            await Client(LocalTransport(server)).delete(Pod, "a")
            if compacted:
                await server.storage.compact(server.storage.revision)
            wire.connect(server)
            await until(lambda: all(notes["a"] is None for notes in seen))
            await Client(LocalTransport(server)).create(pod("d"))
            await until(lambda: all("d" in notes for notes in seen))
            assert wire.answered["list", "pods"] == 1 + lists_after_restart
            assert server.metrics.watches.total() == 1


async def test_after_a_lost_connection_it_resumes_and_misses_no_change(server, client):
    async with following(server) as (wire, _, heard):
        wire.cut()
        await client.create(config_map("brief"))
        await client.delete(ConfigMap, "brief")
        wire.connect(server)
        await until(lambda: len(heard) == 2)
        assert heard == [(None, "brief"), ("brief", None)]
        assert wire.answered["list", "configmaps"] == 1


async def test_after_a_410_it_reports_each_difference_and_nothing_else(server, client):
    for name in ("changed", "deleted", "recreated", "untouched"):
        await client.create(config_map(name))
    async with following(server) as (wire, informer, heard):
        wire.cut()
        await client.patch(ConfigMap, "changed", {"data": {"a": "b"}})
        await client.delete(ConfigMap, "deleted")
        await client.delete(ConfigMap, "recreated")
        await client.create(config_map("recreated"))
        await server.storage.compact(server.storage.revision)
        wire.connect(server)
        await informer.until(lambda: informer.revision == server.storage.revision)
        assert heard == [("deleted", None), ("recreated", None), ("changed", "changed"), (None, "recreated")]


async def test_it_lists_again_when_the_cluster_is_replaced_by_a_younger_one(server, client):
    await client.create(config_map("former"))
    async with following(server) as (wire, _, heard), ApiServer.in_memory().running() as younger:
        wire.cut()
        wire.connect(younger)
        await until(lambda: ("former", None) in heard)


async def test_reconnects_back_off_with_jitter(server, clock):
    async with following(server, clock) as (wire, _, _):
        wire.cut()
        tries = []
        for _ in range(10):
            await until(lambda: clock.next_deadline() < clock.now() + 2)
            clock.jump_to(clock.next_deadline())
            tries.append(clock.now())
        waits = [later - earlier for earlier, later in pairwise(tries)]
        assert waits[:5] == sorted(waits[:5])
        assert waits[0] < 0.05
        assert all(0.5 <= wait <= 1 for wait in waits[5:])
        assert len(set(waits)) == len(waits)


async def test_an_index_follows_changes_and_is_shared(server, client):
    def by_team(obj):
        return obj.metadata.labels.values()

    made = await client.create(config_map(labels={"team": "red"}))
    async with following(server) as (_, informer, heard):
        index = informer.index(by_team)
        assert informer.index(by_team) is index
        assert [each.key for each in index["red"]] == [made.key]
        await client.update(with_metadata(made, labels={"team": "blue"}))
        await until(lambda: heard)
        assert (len(index["red"]), len(index["blue"])) == (0, 1)
        await client.delete(ConfigMap, "settings")
        await informer.until(lambda: informer.get(made.key) is None)
        assert not index["blue"]


async def test_a_failing_handler_does_not_stop_the_others(server, client, caplog):
    async with following(server) as (_, informer, _):
        later = []
        informer.on_change(lambda old, new: new.key == Key("default", "settings") and 1 / 0)
        informer.on_change(lambda old, new: later.append(new.metadata.name))
        await client.create(config_map())
        await until(lambda: "settings" in later)
        assert "ZeroDivisionError" in caplog.text


async def test_a_kind_that_is_not_served_is_put_down_to_its_crd(server, caplog):
    class Widget(Object):
        RESOURCE = Resource("example.com/v1", "Widget", "widgets")

    async with beside(Manager(Wire(server)).informer(Widget).run()):
        await until(lambda: "is its CRD installed, with example.com/v1?" in caplog.text)


async def test_whole_objects_may_be_asked_for_after_their_metadata(cluster):
    await cluster.client.create(config_map("one", data={"a": "b"}))
    manager = Manager(Wire(cluster.server))
    of_metadata = manager.metadata_informer(ConfigMap.RESOURCE)
    assert manager.informer(ConfigMap) is of_metadata
    async with manager.running():
        assert of_metadata.get(Key("default", "one")).data == {"a": "b"}


async def test_a_long_list_comes_in_pages_and_lets_other_tasks_run(server, client, clock, monkeypatch):
    monkeypatch.setattr(informer_module, "PAGE_SIZE", 4)
    monkeypatch.setattr(informer_module, "CHUNK_SIZE", 2)
    async with following(server, clock) as (wire, informer, heard):
        informer.on_change(lambda old, new: clock.jump_to(clock.now() + 1))  # As if each took that long.
        wire.cut()
        made = [await client.create(config_map(f"new-{number}")) for number in range(9)]
        await server.storage.compact(server.storage.revision)
        wire.answered.clear()
        wire.connect(server)
        await until(lambda: clock.jump_to(clock.now() + 0.005) or heard)
        assert len(heard) < 9 and informer.revision < server.storage.revision
        await informer.until_revision(server.storage.revision)
        assert heard == [(None, each.metadata.name) for each in made]
        assert wire.answered["list", "configmaps"] == 3


async def test_a_list_whose_later_pages_expire_is_asked_for_whole(server, client, monkeypatch):
    monkeypatch.setattr(informer_module, "PAGE_SIZE", 1)
    made = [await client.create(config_map(name)) for name in "abc"]
    wire = Wire(server)
    wire.error_for = lambda request: request.continue_token and Expired("too old")
    informer = (manager := Manager(wire)).informer(ConfigMap)
    async with manager.running():
        assert all(informer.get(each.key) for each in made)


async def test_an_index_that_is_built_in_chunks_shows_the_changes_made_meanwhile(server, client, clock, monkeypatch):
    monkeypatch.setattr(informer_module, "CHUNK_SIZE", 1)

    def by_team(obj):
        clock.jump_to(clock.now() + 1)  # As if it took that long.
        return obj.metadata.labels.values()

    names = [f"map-{number:03}" for number in range(100)]
    for name in names:
        await client.create(config_map(name, labels={"team": "red"}))
    async with following(server, clock) as (_, informer, heard):
        building = asyncio.create_task(informer.build_index(by_team))
        await client.delete(ConfigMap, names[-1])
        await client.update(config_map(names[-2], labels={"team": "blue"}))
        await until(lambda: len(heard) == 2)
        assert not building.done()
        index = await building
        assert [each.metadata.name for each in index["red"]] == names[:-2]
        assert [each.metadata.name for each in index["blue"]] == [names[-2]]
