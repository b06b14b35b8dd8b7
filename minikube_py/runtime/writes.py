"""Makes a controller's writes safe to build on: their outcome is known, and its next pass sees them."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from random import Random
from typing import Any

from msgspec.structs import replace

from minikube_py.api.codec import decode
from minikube_py.api.errors import AlreadyExists, ApiError, NotFound, Timeout, Unavailable, Unreachable
from minikube_py.api.messages import Request, Response
from minikube_py.api.objects import PartialObject
from minikube_py.api.resources import Key
from minikube_py.client.transport import ByteStream, EventStream, Transport
from minikube_py.runtime.backoff import Backoff
from minikube_py.runtime.clock import Clock
from minikube_py.runtime.informer import Informer

_TRACKED_VERBS = frozenset({"create", "update", "patch", "delete"})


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
    await informer.until(lambda: (cached := informer.get(key)) is None or cached.metadata.uid != uid)


current_writes: ContextVar[OwnWrites | None] = ContextVar("current_writes", default=None)


class SteadyTransport:
    """Repeats a request until it is answered, and notes each write for the reconciler that made it."""

    def __init__(
        self, inner: Transport, informer_of: Callable[[Request], Informer[Any] | None], clock: Clock, random: Random
    ) -> None:
        self._inner = inner
        self._informer_of = informer_of
        self._clock = clock
        self._random = random

    async def send(self, request: Request) -> Response:
        try:
            response = await self._inner.send(request)
        except Unreachable:
            response = await self._resend(request)
        except Timeout:
            if request.verb != "create":
                raise
            response = await self._resend(request)  # It may have happened, and only its name can tell.
        if (writes := current_writes.get()) and (informer := self._shown_by(request)):
            writes.note(informer, request, response)
        return response

    def watch(self, request: Request) -> EventStream:
        return self._inner.watch(request)

    def stream(self, request: Request) -> ByteStream:
        return self._inner.stream(request)

    async def close(self) -> None:
        await self._inner.close()

    async def _resend(self, request: Request) -> Response:
        backoff = Backoff(self._random)
        while True:
            # A pass that is being stopped may write from a `finally` block, and no second cancellation would come.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError
            await self._clock.sleep(backoff.next())
            try:
                return await self._send_again(request)
            except ApiError as error:
                if not isinstance(error, Unavailable | Timeout if request.verb == "create" else Unreachable):
                    await self._note_what_is_there(request)
                    raise

    async def _note_what_is_there(self, request: Request) -> None:
        """A repeat may be refused just because the first try went through, so the next pass must see the object."""
        if not ((writes := current_writes.get()) and (informer := self._shown_by(request))):
            return
        key = Key(request.namespace, request.name or decode(PartialObject, request.body).metadata.name)
        cached = informer.get(key)
        read = informer.resource.request(
            "get", namespace=key.namespace, name=key.name, view="metadata", agent=request.agent
        )
        try:
            found = decode(PartialObject, (await self.send(read)).body)
            writes.note_revision(informer, int(found.metadata.resource_version))
        except ApiError as error:
            if cached and isinstance(error, NotFound):
                writes.note_removal(informer, key, cached.metadata.uid)

    def _shown_by(self, request: Request) -> Informer[Any] | None:
        return self._informer_of(request) if request.verb in _TRACKED_VERBS and not request.dry_run else None

    async def _send_again(self, request: Request) -> Response:
        try:
            return await self._inner.send(request)
        except AlreadyExists:
            # The first try may have gone through after all. This is why controllers name what they create.
            sent = decode(PartialObject, request.body).metadata
            view = "metadata" if request.view == "none" else request.view
            found = await self._inner.send(
                replace(request, verb="get", name=sent.name, body=b"", field_manager="", field_validation="", view=view)
            )
            if decode(PartialObject, found.body).metadata.owner_references != sent.owner_references:
                raise
            return found
