"""Each bound of the doors, lowered until a test can reach it: the excess is refused, and others are served."""

import asyncio
import ssl
import subprocess
import sys
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress

import pytest

from minikube_py.api import ObjectMeta, encode
from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import TooManyRequests
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import ConfigMap, Event, ObjectReference, Pod
from minikube_py.apiserver.auth.bootstrap_policy import NODE_AGENT
from minikube_py.apiserver.auth.user import ADMIN, User
from minikube_py.apiserver.flowcontrol import queues
from minikube_py.apiserver.transports import flow_control
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.apiserver.transports.rest import connections
from minikube_py.client import Client, errors
from tests.support.rawhttp import raw_http
from tests.support.samples import config_map
from tests.support.transports import ADMIN_TOKEN, https, https_listener, rpc, rpc_listener

MAPS = "/api/v1/namespaces/default/configmaps"
READY = Request(verb="get", path="/readyz")
both_doors = pytest.mark.parametrize("door", [rpc, https])


@pytest.fixture
def bound(monkeypatch):
    return lambda name, value, module=flow_control: monkeypatch.setattr(module, name, value)


@pytest.fixture
def impatient(bound):
    bound("MOST_RETRIES", 0, errors)


@pytest.fixture
def gate(api_server, monkeypatch):
    """Creates of ConfigMaps stay under way until it is opened."""

    class Gate:
        opened, arrivals = asyncio.Event(), asyncio.Semaphore(0)

        async def holds(self, count):
            for _ in range(count):
                await self.arrivals.acquire()

    async def handle(user, request, media_type=""):
        if (request.verb, request.resource) == ("create", "configmaps"):
            Gate.arrivals.release()
            await Gate.opened.wait()
        return await serve(user, request, media_type)

    serve = api_server.handle
    monkeypatch.setattr(api_server, "handle", handle)
    return Gate()


@pytest.fixture
async def large(api_server):
    """More ConfigMaps than the buffers of a socket hold."""
    client = Client(LocalTransport(api_server))
    for number in range(24):
        await client.create(config_map(f"large-{number}", {"text": "x" * 1_000_000}))


@asynccontextmanager
async def caller(address, text="", *, ca=None):
    """A connection that sends `text`, over TLS if there is a `ca`."""
    tls = ca and ssl.create_default_context(cadata=ca.decode())
    reader, writer = await asyncio.open_connection("127.0.0.1", int(address.rpartition(":")[2]), ssl=tls)
    writer.write(text.encode())
    try:
        yield reader
    finally:
        writer.transport.abort()


def head(method, target, length=0):
    headers = f"Host: x\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\nContent-Length: {length}\r\n"
    return f"{method} {target} HTTP/1.1\r\n{headers}\r\n"


async def until_closed(reader):
    data = bytearray()
    with suppress(OSError):
        while piece := await reader.read(1 << 20):
            data += piece
    return data


def start_creates(client, count, data=None):
    return asyncio.gather(*(client.create(config_map(f"held-{number}", data)) for number in range(count)))


@both_doors
async def test_a_flood_of_writes_is_refused_while_leases_and_probes_pass(api_server, door, bound, impatient, gate):
    bound("MOST_REQUESTS", 8)
    async with door(api_server) as transport:
        held = start_creates(client := Client(transport), 8)
        await gate.holds(8)
        with pytest.raises(TooManyRequests) as refusal:
            await client.create(config_map("excess"))
        assert refusal.value.details == {"retryAfterSeconds": 1}
        await client.create(Lease(metadata=ObjectMeta(name="leader")))
        assert (await transport.send(READY)).body == b"ok"
        gate.opened.set()
        await held
        assert await client.find(ConfigMap, "excess") is None


async def test_the_components_are_never_refused(api_server, bound):
    bound("MOST_REQUESTS", 0)
    request = ConfigMap.RESOURCE.request("list", namespace="default")
    assert (await flow_control.FlowControl(api_server).handle(User(NODE_AGENT), request)).code == 200


@both_doors
async def test_only_the_events_of_components_wait_for_a_pause(api_server, door, clock, large):
    other_door = flow_control.FlowControl(api_server)

    def create(user, obj):
        return other_door.handle(user, obj.RESOURCE.request("create", namespace="default", body=encode(obj)))

    def event(name):
        about = ObjectReference(kind="Pod", namespace="default", name="web")
        return Event(metadata=ObjectMeta(name=name), involved_object=about)

    async with door(api_server) as transport:
        client = Client(transport)
        await client.list(Event)
        clock.jump_to(clock.now() + 2 * queues.PAUSE_SECONDS)
        await create(User(NODE_AGENT), event("after-a-pause"))
        await client.list(ConfigMap)
        held = asyncio.create_task(create(User(NODE_AGENT), event("after-a-large-list")))
        await create(ADMIN, event("of-a-user"))
        assert (await other_door.handle(User(NODE_AGENT), Pod.RESOURCE.request("list"))).code == 200
        assert [each.metadata.name for each in (await client.list(Event)).items] == ["after-a-pause", "of-a-user"]
        clock.jump_to(clock.now() + 2 * queues.PAUSE_SECONDS)
        assert (await held).code == 201


async def test_background_work_waits_no_longer_than_its_limit_on_a_server_that_never_pauses(clock):
    background, began = queues.BackgroundQueue(clock), clock.now()
    background.note_foreground_work()
    waiting = asyncio.create_task(background.wait())
    while not waiting.done():
        background.note_foreground_work()
        clock.jump_to(clock.now() + 0.001)
        await asyncio.sleep(0)
    assert clock.now() - began == pytest.approx(queues.LONGEST_HOLD_SECONDS, abs=0.02)


@both_doors
async def test_our_client_waits_and_tries_again(api_server, door, bound, gate, monkeypatch):
    bound("MOST_REQUESTS", 1)
    refuse = flow_control.overloaded
    monkeypatch.setattr(flow_control, "overloaded", lambda what: gate.opened.set() or refuse(what))
    async with door(api_server) as transport:
        assert len(await start_creates(Client(transport), 2)) == 2
    assert gate.opened.is_set()


@both_doors
async def test_large_bodies_are_bounded_together_and_small_ones_pass(api_server, door, bound, impatient, gate):
    bound("MOST_BODY_BYTES", 500_000)
    data = {"text": "x" * 100_000}
    async with door(api_server) as transport:
        client = Client(transport)
        held = start_creates(client, 1, {"text": "x" * 500_000})
        await gate.holds(1)
        with pytest.raises(TooManyRequests):
            await client.create(config_map("excess", data))
        await client.create(Lease(metadata=ObjectMeta(name="leader")))
        gate.opened.set()
        await held
        await client.create(config_map("after", {"text": "x" * 400_000}))


@both_doors
async def test_watches_are_bounded_and_one_that_ends_frees_its_place(api_server, door, bound):
    bound("MOST_WATCHES", 2)
    request = ConfigMap.RESOURCE.request("watch", namespace="default")
    async with door(api_server) as transport:
        watches = [transport.watch(request) for _ in range(2)]
        await asyncio.gather(*map(anext, watches))
        with pytest.raises(TooManyRequests):
            await anext(transport.watch(request))
        await watches.pop().aclose()
        while api_server.metrics.watches.total() == 2:
            await transport.send(READY)
        watches.append(transport.watch(request))
        assert await anext(watches[-1]) == []
        for each in watches:
            await each.aclose()


async def test_a_burst_on_one_stream_and_a_crowd_of_watchers_see_no_refusal(api_server, impatient):
    async with rpc(api_server) as transport:
        watches = [transport.watch(Lease.RESOURCE.request("watch", namespace="default")) for _ in range(1200)]
        assert await asyncio.gather(*map(anext, watches)) == [[]] * 1200
        assert len(await start_creates(Client(transport), 2048)) == 2048
        for each in watches:
            await each.aclose()


async def test_a_watcher_that_never_reads_holds_up_nobody_and_misses_nothing(api_server, large):
    async with (
        https_listener(api_server) as at,
        raw_http(at) as http,
        caller(at.server, head("GET", f"{MAPS}?watch=1"), ca=at.ca) as stuck,
    ):
        assert b"200" in await stuck.readline()
        assert (await http("POST", MAPS, {"metadata": {"name": "the-last"}})).code == 201
        assert len((await http.get(MAPS)).json["items"]) == 25
        data = bytearray()
        while b"the-last" not in data[-2000:]:
            data += await stuck.read(1 << 20)
        assert data.count(b'"type":"ADDED"') == 25


async def test_lists_that_are_not_read_are_bounded(api_server, bound, large):
    bound("MOST_LIST_BYTES", 1_000_000)
    bound("LIST_WAIT_SECONDS", 0.05)
    async with https_listener(api_server) as at, raw_http(at) as http:
        async with caller(at.server, head("GET", MAPS), ca=at.ca) as stuck:
            assert b"200" in await stuck.readline()
            refusal = await http.get(MAPS)
            assert (refusal.outcome, refusal.headers["Retry-After"]) == ((429, "TooManyRequests"), "1")
            assert (await http.get(f"{MAPS}/large-0")).code == (await http.get("/readyz")).code == 200
        bound("LIST_WAIT_SECONDS", 30)
        assert len((await http.get(MAPS)).json["items"]) == 24


async def test_a_caller_that_stalls_in_a_list_is_cut_off_and_the_next_is_served(api_server, bound, large):
    bound("MOST_LIST_BYTES", 1_000_000)
    bound("STALL_SECONDS", 0.2)
    async with (
        https_listener(api_server) as at,
        raw_http(at) as http,
        caller(at.server, head("GET", MAPS), ca=at.ca) as stuck,
    ):
        await stuck.readline()
        assert (await http.get("/api/v1/namespaces")).code == 200
        assert len(await until_closed(stuck)) < 24_000_000


@both_doors
async def test_many_large_lists_at_once_take_turns_and_are_all_answered(api_server, door, bound, impatient, large):
    bound("MOST_LIST_BYTES", 1_000_000)
    async with door(api_server) as transport:
        listings = await asyncio.gather(*(Client(transport).list(ConfigMap) for _ in range(4)))
    assert [len(each.items) for each in listings] == [24] * 4


@pytest.mark.parametrize("text", ["", "GET /readyz HTTP/1.1\r\nHo"])
async def test_a_head_that_never_ends_loses_its_connection(api_server, bound, text):
    bound("HEAD_SECONDS", 0.1)
    async with https_listener(api_server) as at, caller(at.server, text, ca=at.ca) as reader:
        assert await until_closed(reader) == b""


async def test_a_connection_that_falls_silent_after_a_request_is_closed(api_server, bound):
    bound("IDLE_SECONDS", 2)
    async with https_listener(api_server) as at, caller(at.server, head("GET", "/readyz") + "GE", ca=at.ca) as reader:
        assert (await until_closed(reader)).endswith(b"ok")


async def test_a_head_is_bounded_in_size(api_server):
    text = "GET / HTTP/1.1\r\n" + f"A: {'x' * 60_000}\r\n" * (connections.MOST_HEAD_BYTES // 30_000) + "\r\n"
    async with https_listener(api_server) as at, caller(at.server, text, ca=at.ca) as reader:
        assert await until_closed(reader) == b""


async def test_a_body_that_never_ends_is_timed_out(api_server, bound):
    async with https_listener(api_server) as at:
        bound("BODY_SECONDS", 0.1)
        async with caller(at.server, head("POST", MAPS, 100) + "{", ca=at.ca) as reader:
            assert b"504" in await reader.readline()


async def test_unfinished_bodies_are_bounded_together(api_server, bound):
    bound("MOST_BODY_BYTES", 1_000_000)
    async with https_listener(api_server) as at, raw_http(at) as http, AsyncExitStack() as stack:
        text = head("POST", MAPS, 900_000) + " " * 800_000
        readers = [await stack.enter_async_context(caller(at.server, text, ca=at.ca)) for _ in range(3)]
        answers = [asyncio.create_task(each.readuntil(b"\r\n\r\n")) for each in readers]
        first = await next(asyncio.as_completed(answers))
        assert b" 429 " in first and b"Retry-After: 1" in first
        assert (await http("POST", MAPS, {"metadata": {"name": "small"}})).code == 201
        for each in answers:
            each.cancel()


@pytest.mark.parametrize("listener", [https_listener, rpc_listener])
async def test_a_handshake_that_never_ends_loses_its_connection(api_server, bound, listener):
    bound("HANDSHAKE_SECONDS", 0.1)
    async with listener(api_server) as at, caller(at.server or at.rpc_address, "\x16\x03") as reader:
        assert await until_closed(reader) == b""


@pytest.mark.parametrize("shakes_hands", [False, True])
async def test_at_the_bound_a_new_connection_displaces_the_longest_idle(api_server, bound, shakes_hands):
    bound("MOST_CONNECTIONS", 5)
    bound("HANDSHAKE_SECONDS", 600)
    bound("HEAD_SECONDS", 600)
    async with https_listener(api_server) as at, raw_http(at) as http, AsyncExitStack() as stack:
        watcher = await stack.enter_async_context(caller(at.server, head("GET", f"{MAPS}?watch=1"), ca=at.ca))
        await watcher.readuntil(b"\r\n\r\n")
        ca = at.ca if shakes_hands else None
        idle = [await stack.enter_async_context(caller(at.server, ca=ca)) for _ in range(4)]
        assert (await http("POST", MAPS, {"metadata": {"name": "seen"}})).code == 201
        assert await until_closed(idle[0]) == b""
        assert b"ADDED" in await watcher.readuntil(b"seen")


def test_the_file_limit_is_raised_and_the_connection_bound_keeps_within_it():
    program = """
import resource
from minikube_py.apiserver.transports import flow_control
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1024))
flow_control.raise_file_limit()
print(resource.getrlimit(resource.RLIMIT_NOFILE)[0], flow_control.most_connections())
"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"1024", b"384"]


async def test_work_past_a_round_waits_in_order_and_lets_the_loop_turn(bound):
    bound("ROUND_SECONDS", 0, queues)
    line, order = queues.RequestQueue(), []

    async def work(number):
        if not line.is_free():
            await line.wait()
        order.append(number)
        if number == 0:
            asyncio.get_running_loop().call_soon(order.append, "lease")

    await asyncio.gather(*map(work, range(300)))
    assert order == [0, "lease", *range(1, 300)]


async def test_unread_events_are_bounded_together_and_one_that_many_wait_for_counts_once(api_server, bound, large):
    bound("MOST_EVENT_BYTES", 500_000)
    doors = flow_control.FlowControl(api_server, shares_events=True), flow_control.FlowControl(api_server)

    async def unread(door, name):
        batches = await door.watch(ADMIN, ConfigMap.RESOURCE.request("watch", namespace="default", name=name))
        await stack.enter_async_context(aclosing(batches))
        assert [len(await anext(batches)) for _ in range(2)] == [0, 1]
        return batches

    async with AsyncExitStack() as stack:
        first = [await unread(door, "large-0") for door in doors]
        sharing = await unread(doors[0], "large-0")
        for door, name in zip(doors, ("large-1", "large-0"), strict=True):
            with pytest.raises(TooManyRequests):
                await unread(door, name)
        for each in (*first, sharing):
            await each.aclose()
        for door in doors:
            await unread(door, "large-1")


async def test_a_watcher_that_stalls_in_a_large_event_is_cut_off(api_server, bound, large):
    bound("STALL_SECONDS", 0.2)
    async with (
        https_listener(api_server) as at,
        raw_http(at) as http,
        caller(at.server, head("GET", f"{MAPS}?watch=1"), ca=at.ca) as stuck,
    ):
        await stuck.readline()
        while api_server.metrics.watches.total():
            await http.get("/readyz")
        assert len(await until_closed(stuck)) < 24_000_000
