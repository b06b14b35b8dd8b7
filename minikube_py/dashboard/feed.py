"""The WebSocket that sends a page the changes to everything that it shows.

A message is `{"clockOffset": seconds, "isSilent": bool, "feeds": {name: update}}`, where each update is an `_Update`.
One is sent at least every second. The page may send a `_Subscription`, to follow one more list, object or answer.
"""

import asyncio
import logging
import time
from contextlib import aclosing, suppress
from typing import Any, NoReturn

import msgspec
from aiohttp import WSMsgType, web
from msgspec import Struct

from minikube_py.actions.follow import follow
from minikube_py.actions.targets import Target
from minikube_py.api.meta.errors import (
    ApiError,
    Forbidden,
    InternalError,
    MethodNotAllowed,
    NotFound,
    Timeout,
    TooManyRequests,
    Unauthorized,
    Unavailable,
)
from minikube_py.api.meta.model import Json
from minikube_py.client import Client
from minikube_py.client.client import clock_offset
from minikube_py.client.discovery import Discovery, UnknownResource
from minikube_py.dashboard import reads
from minikube_py.dashboard.calls import CLIENT
from minikube_py.dashboard.guard import SOCKET_PROTOCOL
from minikube_py.dashboard.objects import ANSWERS, Subject
from minikube_py.dashboard.rows import SOURCES, Source, table_row

routes = web.RouteTableDef()

_log = logging.getLogger(__name__)

_BATCH_SECONDS = 0.1
_RETRY_SECONDS = 1.0
_PULSE_SECONDS = 1.0
_SILENCE_SECONDS = 5.0  # A paused API server keeps its connections open, so only a timeout shows it.
_TABLE_SECONDS = 2.0
_LISTING_SHARE = 0.1  # Of the time, at most, that goes on listing something again.
_LONGEST_SECONDS = 30.0  # Between two such listings.
_TRANSIENT = (Unavailable, Unauthorized, Timeout, TooManyRequests, InternalError)
_TABLES = ("browsed", "inspected")


class _Subscription(Struct):
    """Asks for a table or one of the `ANSWERS`, replacing the feed's last subscription. Without a subject, ends it."""

    feed: str
    number: int = 0
    subject: Subject | None = None


class _Update(Struct, omit_defaults=True):
    rows: dict[str, Json | None] = {}  # By UID, and None for one that has gone.
    answer: Any = None
    state: str = ""  # With "live", the rows or the answer replace all that the page has. Otherwise why there are none.
    message: str = ""
    number: int = 0  # Of the subscription that this answers: the page may have sent another since.


@routes.get("/api/feed")
async def feed(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(protocols=[SOCKET_PROTOCOL], compress=False, max_msg_size=64 * 1024)
    await socket.prepare(request)
    client, outbox = request.app[CLIENT], _Outbox()
    async with asyncio.TaskGroup() as group:
        tasks = {name: group.create_task(_Feed(client, outbox, _Subscription(name)).keep()) for name in SOURCES}
        tasks["sender"] = group.create_task(outbox.send_to(socket))
        tasks["pulse"] = group.create_task(outbox.take_pulse(client))
        async for message in socket:
            if (subscription := _parse_subscription(message.data) if message.type is WSMsgType.TEXT else None) is None:
                break
            if subscription.feed in tasks:
                tasks.pop(subscription.feed).cancel()
            if subscription.subject:
                tasks[subscription.feed] = group.create_task(_Feed(client, outbox, subscription).keep())
        for task in tasks.values():
            task.cancel()
    return socket


def _parse_subscription(text: str) -> _Subscription | None:
    try:
        subscription = msgspec.json.decode(text, type=_Subscription)
    except ValueError:
        return None
    return subscription if subscription.feed in (*_TABLES, *ANSWERS) else None


class _Outbox:
    """What one page has yet to be sent. Changes to an object are merged, so a slow page cannot make it grow."""

    def __init__(self) -> None:
        self.has_sent_pods = asyncio.Event()
        self._waiting: dict[str, _Update] = {}
        self._has_updates = asyncio.Event()
        self._pulse: Json = {"clockOffset": 0.0, "isSilent": False}

    def put(self, name: str, update: _Update) -> None:
        if update.state or name not in self._waiting:
            self._waiting[name] = update
        else:
            self._waiting[name].rows.update(update.rows)
        self._has_updates.set()

    async def send_to(self, socket: web.WebSocketResponse) -> None:
        with suppress(ConnectionError):
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PULSE_SECONDS):
                        await self._has_updates.wait()
                self._has_updates.clear()
                updates, self._waiting = self._waiting, {}
                await socket.send_frame(msgspec.json.encode(self._pulse | {"feeds": updates}), WSMsgType.TEXT)
                if "pods" in updates:
                    self.has_sent_pods.set()
                await asyncio.sleep(_BATCH_SECONDS)

    async def take_pulse(self, client: Client) -> None:
        """Keeps asking for the cluster's clock, which has no watch. That also shows whether it answers."""
        while True:
            try:
                async with asyncio.timeout(_SILENCE_SECONDS):
                    self._pulse = {"clockOffset": await clock_offset(client), "isSilent": False}
            except (ApiError, TimeoutError) as error:
                self._pulse["isSilent"] = isinstance(error, Unavailable | TimeoutError)
            await asyncio.sleep(_PULSE_SECONDS)


class _Feed:
    """Follows one list or answer for one page, and sends only what the page does not have."""

    def __init__(self, client: Client, outbox: _Outbox, subscription: _Subscription) -> None:
        self._client = client
        self._outbox = outbox
        self._subscription = subscription
        self._shown = _Update()

    async def keep(self) -> None:
        """Runs until it is cancelled. No failure is final, since a right may be granted and a kind installed."""
        if self._subscription.feed == "events":  # There are several for each pod: they would hold up the first picture.
            await self._outbox.has_sent_pods.wait()
        while True:
            try:
                await self._follow_subject()
            except Exception as error:
                if not isinstance(error, ApiError | ValueError):
                    _log.exception("cannot show %s", self._subscription.feed)
                self._show_failure(error)
                await asyncio.sleep(_RETRY_SECONDS if isinstance(error, _TRANSIENT) else reads.REFUSAL_SECONDS)

    async def _follow_subject(self) -> None:
        name, subject = self._subscription.feed, self._subscription.subject
        if subject is None:
            await self._follow_what_is_allowed(SOURCES[name], Target(SOURCES[name].resource), None)
        elif name in ANSWERS:
            await reads.repeat_on_change(self._client, lambda client: self._answer(client, subject))
        else:
            # A table is listed again and again: its ages move, and its columns change, with no event to say so.
            resource = (await Discovery.load(self._client)).resolve(subject.resource)
            target = Target(resource, subject.namespace, subject.name)
            await self._follow_what_is_allowed(Source(resource, table_row, "table"), target, _TABLE_SECONDS)

    async def _answer(self, client: Client, subject: Subject) -> None:
        try:
            self._show(_Update(answer=await ANSWERS[self._subscription.feed](client, subject), state="live"))
        except (Forbidden, NotFound, ValueError) as error:
            self._show_failure(error)

    async def _follow_what_is_allowed(self, source: Source, target: Target, seconds: float | None) -> NoReturn:
        own = self._client.namespace
        while True:
            try:
                await self._follow(source, target, seconds)
            except Forbidden:
                if target.namespace or not target.resource.namespaced:
                    raise
                note = f"You may not list {target.resource.plural} everywhere, so this shows only the namespace {own}."
                await self._follow(source, target._replace(namespace=own), seconds or reads.REFUSAL_SECONDS, note)

    async def _follow(self, source: Source, target: Target, seconds: float | None, note: str = "") -> None:
        """Lists the target and follows it, for ever or until it is time to list it again."""
        began = time.monotonic()
        async with aclosing(follow(self._client, target, view=source.view, patience=0)) as batches:
            rows: dict[str, Json | None] = {obj["metadata"]["uid"]: source.row(obj) for _, obj in await anext(batches)}
            self._show(_Update(rows, state="live", message=note))
            least = min((time.monotonic() - began) / _LISTING_SHARE, _LONGEST_SECONDS)
            try:
                async with asyncio.timeout(seconds and max(seconds, least)):
                    async for changes in batches:
                        self._change({obj["metadata"]["uid"]: _row_after(source, how, obj) for how, obj in changes})
            except TimeoutError:
                return
            except (Forbidden, MethodNotAllowed):  # It may be listed, but not watched.
                await asyncio.sleep(max(reads.REFUSAL_SECONDS, least))

    def _show_failure(self, error: Exception) -> None:
        self._show(_Update(state=_state_after(error), message=str(error)))

    def _show(self, whole: _Update) -> None:
        shown = self._shown
        if (whole.state, whole.message, whole.answer) == (shown.state, shown.message, shown.answer):
            self._change(dict.fromkeys(shown.rows) | whole.rows)
        else:
            self._shown = whole
            update = msgspec.structs.replace(whole, rows=dict(whole.rows), number=self._subscription.number)
            self._outbox.put(self._subscription.feed, update)

    def _change(self, rows: dict[str, Json | None]) -> None:
        shown = self._shown.rows
        if changed := {uid: row for uid, row in rows.items() if shown.get(uid) != row}:
            for uid, row in changed.items():
                if row:
                    shown[uid] = row
                else:
                    del shown[uid]
            self._outbox.put(self._subscription.feed, _Update(changed, number=self._subscription.number))


def _row_after(source: Source, change: str, obj: Json) -> Json | None:
    return None if change == "DELETED" else source.row(obj)


def _state_after(error: Exception) -> str:
    match error:
        case Forbidden():
            return "forbidden"
        case NotFound() | UnknownResource():
            return "absent"
        case Unavailable():
            return "away"
    return "failed"
