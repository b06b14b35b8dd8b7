"""On the disk store, where a commit takes time: races, restarts and the bounds of the log."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from minikube_py.api import AlreadyExists, Conflict, Expired, from_dict, replace
from minikube_py.api.meta.errors import Unavailable
from minikube_py.api.types.core_v1 import ConfigMap, Event
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.store.disk import DiskStore
from tests.support.samples import config_map, names, watching
from tests.support.stores import files_limited_to

RACERS = [f"racer-{n}" for n in range(20)]


@pytest.fixture
def store(tmp_path):
    return DiskStore(tmp_path / "store")


@pytest.fixture
def started(tmp_path, clock):
    @asynccontextmanager
    async def start(**settings):
        async with ApiServer(DiskStore(tmp_path / "store"), Settings(**settings), clock).running() as server:
            yield Client(LocalTransport(server))

    return start


async def outcomes(attempts):
    return sorted(type(each).__name__ for each in await asyncio.gather(*attempts, return_exceptions=True))


async def test_concurrent_patches_all_land(api):
    await api.create(config_map())
    replies = await asyncio.gather(*(api.patch(ConfigMap, "settings", {"data": {key: "1"}}) for key in RACERS))
    assert sorted(len(each.data) for each in replies) == list(range(1, len(RACERS) + 1))
    assert (await api.get(ConfigMap, "settings")).data.keys() == set(RACERS)


async def test_concurrent_applies_create_once_and_all_land(api):
    manifests = {key: {"metadata": {"name": "settings"}, "data": {key: "1"}} for key in RACERS}
    await asyncio.gather(*(api.apply(ConfigMap, manifest, field_manager=key) for key, manifest in manifests.items()))
    final = await api.get(ConfigMap, "settings")
    assert final.data.keys() == {each.manager for each in final.metadata.managed_fields} == set(RACERS)


async def test_one_of_many_creates_wins(api):
    attempts = (api.create(config_map(data={key: "1"})) for key in RACERS)
    assert await outcomes(attempts) == [AlreadyExists.__name__] * 19 + ["ConfigMap"]


async def test_one_of_many_updates_of_one_version_wins(api):
    created = await api.create(config_map())
    attempts = (api.update(replace(created, data={key: "1"})) for key in RACERS)
    assert await outcomes(attempts) == ["ConfigMap"] + [Conflict.__name__] * 19


async def test_objects_and_the_log_outlive_a_restart(started):
    async with started() as client:
        first = await client.create(config_map("a"))
        await client.create(config_map("b"))
        await client.delete(ConfigMap, "a")
        before = await client.list(ConfigMap)
    async with started() as client:
        assert await client.list(ConfigMap) == before
        async with watching(client, ConfigMap, resource_version=first.metadata.resource_version) as watch:
            await client.create(config_map("c"))
            assert await watch.take(3) == [("ADDED", "b"), ("DELETED", "a"), ("ADDED", "c")]


async def test_the_log_is_bounded_by_size_and_stays_compacted(started):
    async with started(history_bytes=100_000) as client:
        first = await client.create(config_map())
        for n in range(30):
            last = await client.update(config_map(data={"filler": f"{n:10000}"}))
    async with started() as client:
        assert await client.get(ConfigMap, "settings") == last
        with pytest.raises(Expired):
            await anext(client.watch(ConfigMap, resource_version=first.metadata.resource_version))


async def test_the_log_is_bounded_by_age(api, api_server, clock):
    first = await api.create(config_map("a"))
    second = await api.create(config_map("b"))
    clock.jump_to(clock.now() + api_server.settings.history_seconds + 1)
    while api_server.storage.compacted < int(second.metadata.resource_version):
        assert names(await api.list(ConfigMap)) == ["a", "b"]
    with pytest.raises(Expired):
        await anext(api.watch(ConfigMap, resource_version=first.metadata.resource_version))


@pytest.mark.parametrize("at_once", [3, 4096])
async def test_past_a_count_the_oldest_events_expire_early_but_not_within_five_minutes(clock, at_once, monkeypatch):
    monkeypatch.setattr("minikube_py.apiserver.storage.event_ttl._READ_AT_ONCE", at_once)
    async with in_process_cluster(seed=1, clock=clock, nodes=0, settings=Settings(event_count=2)) as cluster:
        client, about = cluster.client, {"kind": "Pod", "namespace": "default", "name": "web"}
        for name in "dcba":
            await client.create(from_dict(Event, {"metadata": {"name": name}, "involvedObject": about}))
            await cluster.advance(1)
        await cluster.advance(290)
        assert names(await client.list(Event)) == ["a", "b", "c", "d"]
        await cluster.advance(70)
        assert names(await client.list(Event)) == ["a", "b"]
        await cluster.advance(3000)
        assert names(await client.list(Event)) == ["a", "b"]


async def test_an_event_expires_an_hour_after_its_last_write(api, clock):
    for name in ("quiet", "repeated"):
        about = {"kind": "Pod", "namespace": "default", "name": "web"}
        await api.create(from_dict(Event, {"metadata": {"name": name}, "involvedObject": about}))
    clock.jump_to(clock.now() + 1800)
    repeated = await api.patch(Event, "repeated", {"count": 2})
    async with watching(api, Event, resource_version=repeated.metadata.resource_version) as watch:
        clock.jump_to(clock.now() + 1800)
        assert await watch.take(1) == [("DELETED", "quiet")]
    assert names(await api.list(Event)) == ["repeated"]


async def test_a_large_object_can_be_deleted_from_a_full_disk_while_other_writes_fail(started, tmp_path):
    data = {"text": "x" * 900_000}
    async with started() as client:
        await client.create(config_map("large", data))
        await client.create(config_map("beside-others", data))
        with files_limited_to((tmp_path / "store").stat().st_size):
            for size in (100_000, 1000):
                with suppress(Unavailable):
                    for number in range(1000):
                        await client.create(config_map(f"filler-{size}-{number}", {"text": "x" * size}))
            async with watching(
                client, ConfigMap, resource_version=(await client.list(Event)).resource_version
            ) as watch:
                await client.delete(ConfigMap, "large")
                change, last_state = await watch.next()
            assert (change, last_state.data) == ("DELETED", data)
            writes = (
                client.create(config_map("too-much", {"text": "x" * 1_040_000}, annotations={"a": "x" * 250_000})),
                client.delete(ConfigMap, "beside-others"),
            )
            await asyncio.gather(*writes, return_exceptions=True)
            assert await client.find(ConfigMap, "beside-others") is None
