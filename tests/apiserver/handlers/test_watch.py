"""A watch is ordered, without repeats or holes, and resumable."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from minikube_py.api import BadRequest, Expired
from minikube_py.api.encoding.codec import parse
from minikube_py.api.types.core_v1 import ConfigMap, Pod
from minikube_py.apiserver.encoding.tables import cell_encoder
from minikube_py.apiserver.flowcontrol.queues import MANY_WATCHES
from minikube_py.apiserver.kinds import builtin_strategies
from minikube_py.apiserver.storage.objects import COMPACTION_SECONDS
from tests.support.samples import config_map, pod, watching


def relabel(api, name, tier):
    return api.patch(ConfigMap, name, {"metadata": {"labels": {"tier": tier}}})


async def test_without_a_revision_the_current_objects_come_first(api):
    await api.create(config_map("old"))
    current = await relabel(api, "old", "web")
    async with watching(api, ConfigMap) as watch:
        await api.create(config_map("elsewhere", namespace="kube-system"))
        new = await api.create(config_map("new"))
        assert [await watch.next(), await watch.next()] == [("ADDED", current), ("ADDED", new)]


async def test_a_watch_resumes_after_any_revision(api):
    first = await api.create(config_map("a"))
    await relabel(api, "a", "web")
    await api.delete(ConfigMap, "a")
    await api.create(config_map("b"))
    later = ["MODIFIED", "DELETED", "ADDED"]
    for skipped in range(3):
        place = int(first.metadata.resource_version) + skipped
        async with watching(api, ConfigMap, resource_version=str(place)) as watch:
            for revision, expected in enumerate(later[skipped:], place + 1):
                change, obj = await watch.next()
                assert (change, int(obj.metadata.resource_version)) == (expected, revision)


async def test_watches_that_wake_together_each_get_what_they_asked_for(api):
    async with (
        watching(api, ConfigMap, label_selector="tier=web") as web,
        watching(api, ConfigMap, label_selector="tier=web") as web_too,
        watching(api, ConfigMap, label_selector="tier=db") as db,
        watching(api, ConfigMap, field_selector="metadata.name=b") as named,
        watching(api, ConfigMap, namespace="kube-system") as elsewhere,
    ):
        a = await api.create(config_map("a", labels={"tier": "web"}))
        b = await api.create(config_map("b", labels={"tier": "db"}))
        c = await api.create(config_map("c", namespace="kube-system"))
        assert [(await each.next())[1] for each in (web, web_too, db, named)] == [a, a, b, b]
        while (seen := (await elsewhere.next())[1]) != c:
            assert seen.metadata.namespace == "kube-system"


@pytest.mark.parametrize(
    "selection", [{"field_selector": "metadata.name=mine"}, {"label_selector": "tier=web"}, {"namespace": "default"}]
)
async def test_an_idle_watch_outlives_the_compaction_of_changes_to_other_objects(api, api_server, selection):
    async with watching(api, ConfigMap, **selection) as watch:
        await api.create(config_map("mine", labels={"tier": "web"}))
        assert await watch.take(1) == [("ADDED", "mine")]
        following = asyncio.ensure_future(watch.take(1))
        await api.get(ConfigMap, "mine")
        await api.create(config_map("other", namespace="kube-system", labels={"tier": "db"}))
        await api_server.storage.compact(api_server.storage.revision)
        await api.delete(ConfigMap, "mine")
        assert await following == [("DELETED", "mine")]


async def test_watches_that_pause_together_each_get_every_change_in_order(api):
    names = [f"map-{number}" for number in range(10)]
    async with AsyncExitStack() as stack:
        watches = [await stack.enter_async_context(watching(api, ConfigMap)) for _ in range(MANY_WATCHES + 1)]
        seen = asyncio.gather(*(each.take(len(names)) for each in watches))
        for name in names:
            await api.create(config_map(name))
        assert await seen == [[("ADDED", name) for name in names]] * len(watches)


async def test_a_selectors_boundary_is_added_and_deleted(api):
    async with watching(api, ConfigMap, label_selector="tier=web") as watch:
        await api.create(config_map("a"))
        entered = await relabel(api, "a", "web")
        left = await relabel(api, "a", "db")
        await api.delete(ConfigMap, "a")
        await api.create(config_map("last", labels={"tier": "web"}))

        assert await watch.next() == ("ADDED", entered)
        change, last_seen = await watch.next()
        assert (change, last_seen.metadata.labels) == ("DELETED", {"tier": "web"})
        assert last_seen.metadata.resource_version == left.metadata.resource_version
        assert await watch.take(1) == [("ADDED", "last")]


async def test_a_field_selector_has_a_boundary_too(api):
    async with watching(api, Pod, field_selector="status.phase=Pending") as watch:
        await api.create(pod())
        await api.patch(Pod, "web", {"status": {"phase": "Running"}}, subresource="status")
        assert await watch.take(2) == [("ADDED", "web"), ("DELETED", "web")]


async def test_a_quiet_watch_gets_bookmarks_if_it_asks(api, clock):
    async with watching(api, Pod, allow_watch_bookmarks=True) as asking, watching(api, Pod) as plain:
        elsewhere = await api.create(config_map())
        clock.jump_to(clock.now() + COMPACTION_SECONDS)
        change, bookmark = await asking.next()
        assert (change, bookmark.metadata.resource_version) == ("BOOKMARK", elsewhere.metadata.resource_version)
        await api.create(pod())
        assert await plain.take(1) == [("ADDED", "web")]


async def test_initial_events_end_in_a_bookmark(api):
    created = await api.create(config_map())
    options = {"send_initial_events": True, "resource_version_match": "NotOlderThan", "allow_watch_bookmarks": True}
    async with watching(api, ConfigMap, **options) as watch:
        assert await watch.next() == ("ADDED", created)
        change, bookmark = await watch.next()
    assert (change, bookmark.metadata.annotations) == ("BOOKMARK", {"k8s.io/initial-events-end": "true"})
    assert bookmark.metadata.resource_version == created.metadata.resource_version


async def test_past_compaction_a_watch_ends_in_410(api, api_server):
    first, second, _ = [(await api.create(config_map(name))).metadata.resource_version for name in "abc"]
    await api_server.storage.compact(int(second))
    with pytest.raises(Expired, match="too old resource version") as refusal:
        await anext(api.watch(ConfigMap, resource_version=first))
    assert refusal.value.code == 410
    async with watching(api, ConfigMap, resource_version=second) as watch:
        assert await watch.take(1) == [("ADDED", "c")]


async def test_a_reader_that_stalls_holds_up_nobody_and_misses_nothing(api):
    wanted = [("ADDED", f"large-{n}") for n in range(300)]
    async with watching(api, ConfigMap) as stalled:
        for _, name in wanted:
            await api.write("create", config_map(name, {"filler": "x" * 30_000}))
        assert await stalled.take(len(wanted)) == wanted


async def test_a_watch_ends_cleanly_at_its_timeout(api):
    await api.create(config_map())
    assert [event.type async for event in api.watch(ConfigMap, timeout_seconds=1)] == ["ADDED"]


async def test_a_bad_watch_is_refused(api):
    with pytest.raises(BadRequest, match="not a known field selector"):
        await anext(api.watch(ConfigMap, field_selector="data.a=1"))


def test_every_kind_has_cells_for_the_empty_object_of_a_tables_bookmark():
    for strategy in builtin_strategies():
        if "watch" in strategy.routes[""].verbs:
            cells = [each.cell(strategy.type()) for each in strategy.columns]
            assert len(parse(cell_encoder(0)(cells))) == len(strategy.columns)
