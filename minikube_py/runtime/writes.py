"""Makes a controller's writes safe to build on: their outcome is known, and its next pass sees them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from random import Random
from typing import Any

from minikube_py.api.encoding.codec import decode
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import (
    AlreadyExists,
    ApiError,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Timeout,
    Unavailable,
    Unreachable,
)
from minikube_py.api.meta.objects import PartialObject
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.client.transport import ByteStream, EventStream, Transport
from minikube_py.runtime import repeats
from minikube_py.runtime.backoff import Backoff
from minikube_py.runtime.clock import Clock
from minikube_py.runtime.informer import Informer

_TRACKED_VERBS = frozenset({"create", "update", "patch", "delete"})
_NAMES_TO_TRY = 8
_IN_DOUBT = "the write got no answer and may have been made, so it is not sent again"


class OwnWrites:
    """What one pass of a reconciler has written."""

    __slots__ = ("_removed", "_revisions")

    def __init__(self) -> None:
        self._revisions: dict[Informer[Any], int] = {}
        self._removed: list[tuple[Informer[Any], Key, str]] = []

    def note(self, informer: Informer[Any], request: Request, response: Response) -> None:
        if response.revision:
            self.note_revision(informer, response.revision)
        elif request.verb == "delete" and response.body:
            # Real Kubernetes names no revision for a deletion, only the UID that is gone.
            uid = response.json().get("details", {}).get("uid", "")
            self.note_removal(informer, Key(request.namespace, request.name), uid)

    def note_revision(self, informer: Informer[Any], revision: int) -> None:
        self._revisions[informer] = max(revision, self._revisions.get(informer, 0))

    def note_removal(self, informer: Informer[Any], key: Key, uid: str) -> None:
        self._removed.append((informer, key, uid))

    async def until_cached(self) -> None:
        for informer, revision in self._revisions.items():
            await informer.until_revision(revision)
        for informer, key, uid in self._removed:
            await _until_gone(informer, key, uid)


async def _until_gone(informer: Informer[Any], key: Key, uid: str) -> None:
    await informer.until(lambda: (cached := informer.last_known(key)) is None or cached.metadata.uid != uid)


current_writes: ContextVar[OwnWrites | None] = ContextVar("current_writes", default=None)


class RetryingTransport:
    """Repeats an unanswered request where that is safe, and notes each write for the reconciler that made it."""

    def __init__(
        self, inner: Transport, informer_of: Callable[[Request], Informer[Any] | None], clock: Clock, random: Random
    ) -> None:
        self._inner = inner
        self._informer_of = informer_of
        self._clock = clock
        self._random = random
        self._latest_revision = 0

    async def send(self, request: Request) -> Response:
        if repeats.lacks_a_name(request):
            return await self._create_under_a_new_name(request)
        return await self._send(request)

    def watch(self, request: Request) -> EventStream:
        return self._inner.watch(request)

    def stream(self, request: Request) -> ByteStream:
        return self._inner.stream(request)

    async def close(self) -> None:
        await self._inner.close()

    async def _create_under_a_new_name(self, request: Request) -> Response:
        """The name is chosen here and not by the server, so that a repeat cannot make a second object."""
        for _ in range(_NAMES_TO_TRY - 1):
            with suppress(AlreadyExists):
                return await self._send(repeats.named(request, self._random))
        return await self._send(repeats.named(request, self._random))

    async def _send(self, request: Request) -> Response:
        target = await self._target_of(request) if repeats.needs_a_guard(request) else None
        first = repeats.FirstTry(request, self._clock.now(), self._latest_revision)
        try:
            response = await self._inner.send(request)
        except (Unreachable, Timeout) as silence:
            if isinstance(silence, Timeout) and request.verb != "create":
                raise
            try:
                response = await self._resend(first, target)
            except ApiError:
                await self._note_what_is_there(request)
                raise
        if response.revision > self._latest_revision:
            self._latest_revision = response.revision
        if (writes := current_writes.get()) and (informer := self._shown_by(request)):
            writes.note(informer, request, response)
        return response

    async def _target_of(self, request: Request) -> ObjectMeta | None:
        """The object that a write is about to meet, if that can be learnt."""
        if not request.name:
            return None
        with suppress(ApiError):
            informer = self._informer_of(request)
            cached = informer and informer.last_known(Key(request.namespace, request.name))
            return (cached or decode(PartialObject, (await self._send(_read(request, "metadata"))).body)).metadata
        return None

    async def _resend(self, first: repeats.FirstTry, target: ObjectMeta | None) -> Response:
        request = first.request
        if repeats.needs_a_guard(request):
            if target is None:
                raise Unreachable(_IN_DOUBT)
            request = repeats.guarded(request, target)
        backoff = Backoff(self._random)
        while True:
            # A pass that is being stopped may write from a `finally` block, and no second cancellation would come.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError
            await self._clock.sleep(backoff.next())
            try:
                return await self._inner.send(request)
            except AlreadyExists:
                if made := await self._made_by(first):
                    return made
                raise
            except ApiError as error:
                if request.patch_type == "json" and target and isinstance(error, Conflict | Invalid):
                    raise Unreachable(_IN_DOUBT) from error
                if not isinstance(error, Unavailable | Timeout if request.verb == "create" else Unreachable):
                    raise

    async def _made_by(self, first: repeats.FirstTry) -> Response | None:
        """The object that a repeated create has met, if the first try made it."""
        with suppress(Forbidden, NotFound):
            found = await self._send(_read(first.request))
            if first.has_made(found):
                return found
        return None

    async def _note_what_is_there(self, request: Request) -> None:
        """A repeat may be refused just because the first try went through, so the next pass must see the object."""
        if not ((writes := current_writes.get()) and (informer := self._shown_by(request))):
            return
        read = _read(request, "metadata")
        cached = informer.last_known(key := Key(read.namespace, read.name))
        try:
            found = decode(PartialObject, (await self.send(read)).body)
            writes.note_revision(informer, int(found.metadata.resource_version))
        except ApiError as error:
            if cached and isinstance(error, NotFound):
                writes.note_removal(informer, key, cached.metadata.uid)

    def _shown_by(self, request: Request) -> Informer[Any] | None:
        return self._informer_of(request) if request.verb in _TRACKED_VERBS and not request.dry_run else None


def _read(write: Request, view: str = "") -> Request:
    """A get of the object that `write` is about."""
    return Request(
        verb="get",
        api_version=write.api_version,
        resource=write.resource,
        namespace=write.namespace,
        name=write.name or decode(PartialObject, write.body).metadata.name,
        agent=write.agent,
        view=view,
    )
