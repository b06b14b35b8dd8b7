import asyncio
from contextlib import aclosing

import pytest

from minikube_py.actions.follow import follow
from minikube_py.actions.targets import Target
from minikube_py.actions.wait import Waiter, parse_condition
from minikube_py.api import Unreachable
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.apiserver.auth.user import ADMIN
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.client import connect
from minikube_py.store.memory import MemoryStore
from tests.support.samples import config_map
from tests.support.transports import ADMIN_TOKEN, rpc_listener

CONFIG_MAPS = Target(ConfigMap.RESOURCE, "default")


@pytest.fixture
async def server(clock):
    async with ApiServer(MemoryStore(), Settings(tokens={ADMIN_TOKEN: ADMIN}), clock).running() as running:
        yield running


def summary(changes):
    return [(change, obj["metadata"]["name"]) for change, obj in changes]


@pytest.mark.parametrize("view", ["", "table"])
async def test_after_compaction_it_reports_what_it_missed(server, client, view):
    for name in ("changed", "gone", "reborn", "same"):
        await client.create(config_map(name))
    async with aclosing(follow(client, CONFIG_MAPS, view=view)) as batches:
        assert len(await anext(batches)) == 4
        await client.update(config_map("changed", {"a": "b"}))
        await client.delete(ConfigMap, "gone")
        await client.delete(ConfigMap, "reborn")
        await client.create(config_map("reborn"))
        await server.storage.compact(server.storage.revision)

        missed = [("DELETED", "gone"), ("DELETED", "reborn"), ("MODIFIED", "changed"), ("ADDED", "reborn")]
        assert summary(await anext(batches)) == missed
        await client.create(config_map("later"))
        assert summary(await anext(batches)) == [("ADDED", "later")]


async def test_after_a_lost_connection_it_resumes_without_a_hole_or_a_repeat(server, client):
    async with rpc_listener(server) as connection:
        remote = connect(connection)
        batches = follow(remote, CONFIG_MAPS)
        assert await anext(batches) == []
        await client.create(config_map("before"))
        assert summary(await anext(batches)) == [("ADDED", "before")]
    async with remote, aclosing(batches):
        reading = asyncio.ensure_future(anext(batches))
        with pytest.raises(Unreachable):
            await remote.list(ConfigMap)
        await client.create(config_map("brief"))
        await client.delete(ConfigMap, "brief")
        async with rpc_listener(server, port=int(connection.rpc_address.rpartition(":")[2])):
            assert summary(await reading) == [("ADDED", "brief"), ("DELETED", "brief")]


async def start_waiting(server, client, wish, target):
    """Returns once the watch is open, with the task and a queue of the names that have met the wish."""
    met = asyncio.Queue()
    task = asyncio.create_task(
        Waiter(client, parse_condition(wish), lambda each: met.put_nowait(each.name)).wait([target], 60)
    )
    while not (server.metrics.watches.total() or task.done()):
        await asyncio.sleep(0)
    return task, met


async def test_an_object_that_leaves_the_selection_has_not_been_deleted(server, client):
    for name in "ab":
        await client.create(config_map(name, labels={"app": "web"}))
    task, met = await start_waiting(server, client, "delete", CONFIG_MAPS._replace(label_selector="app=web"))

    await client.update(config_map("a"))
    await client.delete(ConfigMap, "b")
    assert await met.get() == "b"
    assert not task.done()

    await client.delete(ConfigMap, "a")
    assert await task == {}


@pytest.mark.parametrize("choice", [{"name": "wanted"}, {"label_selector": "app=web"}])
async def test_waiting_for_creation(server, client, choice):
    task, met = await start_waiting(server, client, "create", CONFIG_MAPS._replace(**choice))
    await client.create(config_map("other"))
    await client.create(config_map("wanted", labels={"app": "web"}))

    assert await task == {}
    assert (met.get_nowait(), met.empty()) == ("wanted", True)


def test_a_condition_counts_only_for_the_current_generation():
    status = {"observedGeneration": 1, "conditions": [{"type": "Available", "status": "True"}]}
    obstacle = parse_condition("condition=available").obstacle

    assert obstacle({"metadata": {"generation": 1}, "status": status}) == ""
    assert obstacle({"metadata": {"generation": 2}, "status": status}) == "its status is older than its spec"
