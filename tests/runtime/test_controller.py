import asyncio
from itertools import pairwise

import pytest

from minikube_py.api import ApiError, Conflict, Forbidden, Key, replace, with_metadata
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.runtime import Manager, save_changes
from minikube_py.runtime.queue import WorkQueue
from tests.support.samples import config_map
from tests.support.wire import Wire, component, let_others_run, until


async def test_a_key_waits_once_and_never_runs_twice_at_once(clock):
    queue = WorkQueue(clock)
    for key in "aab":
        queue.add(key)
    assert await queue.take() == "a"
    queue.add("a")
    queue.add("c")
    assert [await queue.take(), await queue.take()] == ["b", "c"]
    for key in "abc":
        queue.done(key)
    assert await queue.take() == "a"
    queue.done("a")
    assert queue.is_idle


async def test_a_large_key_pauses_after_its_pass_and_is_overtaken(clock):
    queue = WorkQueue(clock)
    queue.pace_by({"large": 1001, "small": 100}.get)
    for key in ("large", "small"):
        queue.add(key)
    for key in [await queue.take(), await queue.take()]:
        queue.add(key)
        queue.done(key)
    assert [await queue.take(), await queue.take()] == ["small", "large"]


async def test_a_higher_priority_goes_first_and_equals_keep_their_order(clock):
    queue = WorkQueue(clock, priority=len)
    for key in ("b", "a", "long"):
        queue.add(key)
    assert [await queue.take() for _ in range(3)] == ["long", "b", "a"]


async def test_a_key_keeps_only_its_earliest_timer(clock):
    queue, start = WorkQueue(clock), clock.now()
    for delay in (20, 10, 30):
        queue.add_after("a", delay)
    clock.jump_to(start + 9)
    assert queue.is_idle
    clock.jump_to(start + 10)
    assert queue.busy_keys == {"a"}
    assert clock.next_deadline() is None


async def test_a_jump_rings_timers_in_order_and_never_goes_back(clock):
    rung, start = [], clock.now()
    timers = {delay: clock.call_later(delay, lambda delay=delay: rung.append(delay)) for delay in (3, 1, 2, 9)}
    timers[2].cancel()
    clock.jump_to(start + 5)
    clock.jump_to(start)
    assert (rung, clock.now()) == ([1, 3], start + 5)


async def test_failures_are_retried_ever_more_slowly_until_one_succeeds(cluster):
    tries = []

    async def reconcile(key):
        tries.append(cluster.clock.now())
        if len(tries) < 12:
            raise ApiError("not yet")

    async with component(cluster, lambda manager: manager.controller("test", reconcile).enqueue("key")):
        await cluster.advance(60)
    waits = [later - earlier for earlier, later in pairwise(tries)]
    assert waits == pytest.approx([0.005 * 2**each for each in range(11)], abs=1e-4)


async def test_a_reconciler_runs_again_when_it_asked_to(cluster):
    passes = []

    async def reconcile(key):
        passes.append(key)
        return 30

    async with component(cluster, lambda manager: manager.controller("test", reconcile).enqueue("key")):
        await cluster.advance(29)
        assert len(passes) == 1
        await cluster.advance(1)
        assert len(passes) == 2


async def test_a_key_does_not_run_again_until_the_cache_shows_its_writes(server):
    manager, found = Manager(wire := Wire(server)), []
    cache = manager.informer(ConfigMap)

    async def reconcile(key):
        found.append(cache.get(key) is not None)
        if not found[-1]:
            await manager.client("test").create(config_map(key.name))
            controller.enqueue(key)

    controller = manager.controller("test", reconcile)
    async with manager.running():
        with wire.holding("configmaps"):
            controller.enqueue(Key("default", "made"))
            await let_others_run()
            assert found == [False]
        await until(lambda: controller.queue.is_idle)
    assert found == [False, True]


async def test_a_request_waits_out_a_server_that_is_down(server):
    wire = Wire(None)
    creating = asyncio.create_task(Manager(wire).client("test").create(config_map()))
    await until(lambda: wire.refused > 1)
    wire.connect(server)
    assert (await creating).metadata.uid


async def test_a_create_whose_reply_is_lost_gives_the_object_that_it_made(server, client):
    wire = Wire(server)
    wire.loses_reply = lambda request: request.verb == "create"
    made = await Manager(wire).client("test").create(config_map(data={"a": "1"}))
    assert made == await client.get(ConfigMap, "settings")


async def test_a_repeated_create_does_not_take_another_owners_object_for_its_own(server, client):
    owner = {"apiVersion": "v1", "kind": "Secret", "name": "owner", "uid": "1"}
    await client.create(config_map())
    wire = Wire(None)
    creating = asyncio.create_task(Manager(wire).client("test").create(config_map(ownerReferences=[owner])))
    await until(lambda: wire.refused)
    wire.connect(server)
    with pytest.raises(ApiError, match="already exists"):
        await creating


async def test_a_crash_in_a_start_hook_is_raised_from_the_block(server):
    async def crash():
        raise LookupError("broken")

    manager = Manager(Wire(server))
    manager.on_start(crash)
    with pytest.RaisesGroup(LookupError):
        async with manager.running():
            pass


async def test_saving_changes_leaves_what_others_wrote_meanwhile(client):
    old = await client.create(config_map(data={"labels": "goes", "kept": "1"}, labels={"mine": "1"}))
    await client.patch(ConfigMap, "settings", {"metadata": {"labels": {"theirs": "1"}}})
    await save_changes(client, old, replace(with_metadata(old, labels={}), data={"kept": "1"}))
    saved = await client.get(ConfigMap, "settings")
    assert (saved.metadata.labels, saved.data) == ({"theirs": "1"}, {"kept": "1"})


async def test_a_guarded_save_loses_to_any_other_write(client):
    old = await client.create(config_map())
    await client.patch(ConfigMap, "settings", {"data": {"theirs": "1"}})
    with pytest.raises(Conflict):
        await save_changes(client, old, with_metadata(old, labels={"mine": "1"}), guarded=True)


async def test_changes_never_reach_a_namesake(client):
    old = await client.create(config_map())
    await client.delete(ConfigMap, "settings")
    await client.create(config_map())
    with pytest.raises(ApiError, match=r"(?i)uid"):
        await save_changes(client, old, replace(old, data={"mine": "1"}))


async def test_a_reconciler_that_raises_on_one_object_does_not_stop_the_others(cluster):
    done = []

    async def reconcile(key):
        if key.name == "poison":
            raise KeyError("a bug")
        done.append(key.name)

    def install(manager):
        manager.controller("test", reconcile, workers=1).watch(manager.informer(ConfigMap))

    async with component(cluster, install):
        for name in ("poison", "after"):
            await cluster.client.create(config_map(name))
        await cluster.advance(600)
        await cluster.client.create(config_map("much-later"))
        await cluster.settle()
        assert list(cluster.managers[-1].controllers[0].errors) == [Key("default", "poison")]
    assert done[-2:] == ["after", "much-later"]


@pytest.mark.parametrize("verb", ["create", "update", "delete"])
async def test_a_write_whose_reply_is_lost_is_waited_for_though_its_repeat_is_refused(server, client, verb):
    settings = config_map() if verb == "create" else await client.create(config_map())
    manager, seen = Manager(wire := Wire(server)), []
    cache, writer = manager.informer(ConfigMap), manager.client("test")

    async def reconcile(key):
        seen.append(cache.get(key))
        if len(seen) == 1 and verb == "delete":
            await writer.delete(ConfigMap, key.name)
        elif len(seen) == 1:
            await writer.write(verb, replace(settings, data={"new": "yes"}))

    def lose_it(request):
        wire.error_for = lambda again: Forbidden("exceeded quota") if again.verb == "create" else None
        return request.verb == verb

    controller = manager.controller("test", reconcile)
    async with manager.running():
        with wire.holding("configmaps"):
            wire.loses_reply = lose_it
            controller.enqueue(key := Key("default", "settings"))
            await until(lambda: controller.errors)
            controller.enqueue(key)
            await let_others_run()
        await until(lambda: len(seen) > 1)
    now = await client.find(ConfigMap, "settings")
    assert (seen[1] and seen[1].data) == (now and now.data)


async def test_a_manager_stops_though_a_pass_wants_a_last_word_with_a_server_that_is_down():
    manager = Manager(wire := Wire(None))

    async def reconcile(key):
        try:
            await manager.client("test").create(config_map())
        finally:
            await manager.client("test").create(config_map("status"))

    manager.controller("test", reconcile).enqueue("key")
    running = asyncio.create_task(manager.run())
    await until(lambda: wire.refused)
    running.cancel()
    await let_others_run()
    assert running.cancelled()


async def test_costly_passes_share_the_loop_and_keep_their_order(server, clock):
    manager, ran = Manager(LocalTransport(server), clock=clock), []

    async def costly(key):
        ran.append(key)
        clock.jump_to(clock.now() + 0.004)

    controller = manager.controller("costly", costly)
    async with manager.running():
        for key in range(200):
            controller.enqueue(key)
        while (before := len(ran)) < 200:
            await asyncio.sleep(0)
            assert len(ran) - before <= 6
    assert ran == list(range(200))
