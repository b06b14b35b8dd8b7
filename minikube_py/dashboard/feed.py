"""The WebSocket that sends a page the changes to everything that it shows.

A message is `{"clockOffset": seconds, "feeds": {name: update}}`, where each update is an `_Update`.
The page may send a `_Subscription`, to follow one more list or object.
"""

import asyncio
from contextlib import aclosing, suppress
from typing import Literal

import msgspec
from aiohttp import WSMsgType, web
from msgspec import Struct

from minikube_py.actions.follow import follow
from minikube_py.actions.targets import Target
from minikube_py.api.meta.errors import (
    ApiError,
    Forbidden,
    InternalError,
    NotFound,
    Timeout,
    TooManyRequests,
    Unauthorized,
    Unavailable,
)
from minikube_py.api.meta.model import Json
from minikube_py.client import Client
from minikube_py.client.client import clock_offset
from minikube_py.client.discovery import Discovery
from minikube_py.dashboard.calls import CLIENT
from minikube_py.dashboard.guard import SOCKET_PROTOCOL
from minikube_py.dashboard.rows import SOURCES, Source, table_row

routes = web.RouteTableDef()

_BATCH_SECONDS = 0.1
_RETRY_SECONDS = 1.0
_TRANSIENT = (Unavailable, Unauthorized, Timeout, TooManyRequests, InternalError)


class _Subscription(Struct):
    """Asks for a list or an object, replacing the feed's last subscription. Without a resource, it unsubscribes."""

    feed: Literal["browsed", "inspected"]
    resource: str = ""
    namespace: str = ""
    name: str = ""


class _Update(Struct, omit_defaults=True):
    rows: dict[str, Json | None] = {}  # By UID, and None for one that has gone.
    state: str = ""  # With "live", the rows replace all that the page has. Otherwise why there are none.
    message: str = ""
    subscription: _Subscription | None = None  # The one that this answers: the page may have sent another since.


@routes.get("/api/feed")
async def feed(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(protocols=[SOCKET_PROTOCOL], compress=False, max_msg_size=64 * 1024)
    await socket.prepare(request)
    feeds = _Feeds(request.app[CLIENT])
    async with asyncio.TaskGroup() as group:
        tasks = {name: group.create_task(feeds.keep(name)) for name in SOURCES}
        tasks["sender"] = group.create_task(feeds.send_to(socket))
        async for message in socket:
            if (subscription := _parse_subscription(message.data) if message.type is WSMsgType.TEXT else None) is None:
                break
            if subscription.feed in tasks:
                tasks.pop(subscription.feed).cancel()
            if subscription.resource:
                tasks[subscription.feed] = group.create_task(feeds.keep(subscription.feed, subscription))
        for task in tasks.values():
            task.cancel()
    return socket


def _parse_subscription(text: str) -> _Subscription | None:
    try:
        return msgspec.json.decode(text, type=_Subscription)
    except ValueError:
        return None


class _Feeds:
    """One page's feeds. Unsent changes to an object are merged, so a slow page cannot make the backlog grow."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._waiting: dict[str, _Update] = {}
        self._has_updates = asyncio.Event()
        self._has_sent_pods = asyncio.Event()

    async def send_to(self, socket: web.WebSocketResponse) -> None:
        offset = 0.0
        with suppress(ConnectionError):
            while await self._has_updates.wait():
                # The clock has no watch, but moving it causes updates.
                with suppress(ApiError, TimeoutError):
                    offset = await asyncio.wait_for(clock_offset(self._client), _RETRY_SECONDS)
                self._has_updates.clear()
                updates, self._waiting = self._waiting, {}
                await socket.send_frame(msgspec.json.encode({"clockOffset": offset, "feeds": updates}), WSMsgType.TEXT)
                if "pods" in updates:
                    self._has_sent_pods.set()
                await asyncio.sleep(_BATCH_SECONDS)

    async def keep(self, name: str, subscription: _Subscription | None = None) -> None:
        """Follows one feed until cancelled, or until a refusal that a retry cannot fix."""
        if name == "events":  # There are several for each pod, and they would hold up the first picture.
            await self._has_sent_pods.wait()
        while True:
            try:
                await self._follow_what_is_allowed(name, subscription)
            except (ApiError, ValueError) as error:
                self._replace(name, _Update(state=_state_after(error), message=str(error), subscription=subscription))
                if not isinstance(error, _TRANSIENT):
                    return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _follow_what_is_allowed(self, name: str, subscription: _Subscription | None) -> None:
        if subscription is None:
            source, target = SOURCES[name], Target(SOURCES[name].resource)
        else:
            resource = (await Discovery.load(self._client)).resolve(subscription.resource)
            source = Source(resource, table_row, "table")
            target = Target(resource, subscription.namespace, subscription.name)
        try:
            await self._follow(name, source, target, _Update(state="live", subscription=subscription))
        except Forbidden:
            if target.namespace or not target.resource.namespaced:
                raise
            own = self._client.namespace
            note = f"You may not list {target.resource.plural} everywhere, so this shows only the namespace {own}."
            await self._follow(name, source, target._replace(namespace=own), _Update({}, "live", note, subscription))

    async def _follow(self, name: str, source: Source, target: Target, first: _Update) -> None:
        async with aclosing(follow(self._client, target, view=source.view, patience=0)) as batches:
            first.rows = {obj["metadata"]["uid"]: source.row(obj) for _, obj in await anext(batches)}
            sent = dict(first.rows)
            self._replace(name, first)
            async for changes in batches:
                for change, obj in changes:
                    uid, row = obj["metadata"]["uid"], None if change == "DELETED" else source.row(obj)
                    if sent.pop(uid, None) != row:
                        self._waiting.setdefault(name, _Update(subscription=first.subscription)).rows[uid] = row
                        self._has_updates.set()
                    if row:
                        sent[uid] = row

    def _replace(self, name: str, update: _Update) -> None:
        self._waiting[name] = update
        self._has_updates.set()


def _state_after(error: Exception) -> str:
    match error:
        case Forbidden():
            return "forbidden"
        case NotFound() | ValueError():
            return "absent"
        case Unavailable():
            return "away"
    return "failed"
