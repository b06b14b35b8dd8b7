"""Makes a controller's writes reliable: unanswered ones are retried safely, and the next pass sees them all."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from random import Random
from typing import Any

from msgspec.structs import replace

from minikube_py.api.encoding.codec import decode, encode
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
from minikube_py.client.transport import Transport, TransportWrapper
from minikube_py.runtime import repeats
from minikube_py.runtime.backoff import Backoff
from minikube_py.runtime.clock import Clock
from minikube_py.runtime.informer import Informer

_TRACKED_VERBS = frozenset({"create", "update", "patch", "delete"})
_NAMES_TO_TRY = 8
_IN_DOUBT = "the write got no answer and may have been made, so it is not sent again"


class OwnWrites:
    """The writes of one reconcile pass. Waiting for them replaces kube-controller-manager's "expectations"."""

    __slots__ = ("_removed", "_revisions")

    def __init__(self) -> None:
        self._revisions: dict[Informer[Any], int] = {}
        self._removed: list[tuple[Informer[Any], Key, str]] = []

    def record(self, informer: Informer[Any], request: Request, response: Response) -> None:
        if response.revision:
            self.record_revision(informer, response.revision)
        elif request.verb == "delete" and response.body:
            # Real Kubernetes names no revision for a deletion, only the UID that is gone.
            uid = response.json().get("details", {}).get("uid", "")
            self.record_removal(informer, Key(request.namespace, request.name), uid)

    def record_revision(self, informer: Informer[Any], revision: int) -> None:
        self._revisions[informer] = max(revision, self._revisions.get(informer, 0))

    def record_removal(self, informer: Informer[Any], key: Key, uid: str) -> None:
        self._removed.append((informer, key, uid))

    async def until_cached(self) -> None:
        for informer, revision in self._revisions.items():
            await informer.until_revision(revision)
        for informer, key, uid in self._removed:
            await _until_gone(informer, key, uid)


async def _until_gone(informer: Informer[Any], key: Key, uid: str) -> None:
    await informer.until(lambda: (cached := informer.last_known(key)) is None or cached.metadata.uid != uid)


current_writes: ContextVar[OwnWrites | None] = ContextVar("current_writes", default=None)


class RetryingTransport(TransportWrapper):
    """Retries an unanswered request where that is safe, and records each write in the pass's `OwnWrites`."""

    def __init__(
        self, inner: Transport, informer_of: Callable[[Request], Informer[Any] | None], clock: Clock, random: Random
    ) -> None:
        super().__init__(inner)
        self._informer_of = informer_of
        self._clock = clock
        self._random = random
        self._latest_revision = 0

    async def send(self, request: Request) -> Response:
        return await self._send(request, _NAMES_TO_TRY if repeats.lacks_a_name(request) else 0)

    async def _send(self, original: Request, names_left: int) -> Response:
        # A generated name is chosen here and not by the server, so that a retry cannot make a second object.
        request = repeats.named(original, self._random) if names_left else original
        target = await self._target_of(request) if repeats.needs_a_guard(request) else None
        first = repeats.FirstTry(request, self._clock.now(), self._latest_revision)
        try:
            response = await self._inner.send(request)
        except AlreadyExists:
            # Only a first try proves that the name is another's. A retry may have met its own object.
            if names_left <= 1:
                raise
            return await self._send(original, names_left - 1)
        except (Unreachable, Timeout) as no_answer:
            if isinstance(no_answer, Timeout) and request.verb != "create":
                raise
            try:
                response = await self._resend(first, target)
            except ApiError:
                await self._record_current_state(request)
                raise
        if response.revision > self._latest_revision:
            self._latest_revision = response.revision
        if (writes := current_writes.get()) and (informer := self._informer_written(request)):
            writes.record(informer, request, response)
        return response

    async def _target_of(self, request: Request) -> ObjectMeta | None:
        """The metadata of the object that a write will act on, from the cache or the server. None if unknown."""
        if not request.name:
            return None
        with suppress(ApiError):
            informer = self._informer_of(request)
            cached = informer and informer.last_known(Key(request.namespace, request.name))
            return (cached or decode(PartialObject, (await self._read(request, "metadata")).body)).metadata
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
        """The existing object that made a retried create fail, if the first try created that object."""
        with suppress(Forbidden, NotFound):
            found = await self._read(first.request)
            if first.has_made(found):
                return found
        return None

    async def _record_current_state(self, request: Request) -> None:
        """Makes the next pass wait for the object's current state: a retry may fail because the first try worked."""
        if not ((writes := current_writes.get()) and (informer := self._informer_written(request))):
            return
        cached = informer.last_known(key := Key(request.namespace, _name_in(request)))
        try:
            found = decode(PartialObject, (await self._read(request, "metadata")).body)
            writes.record_revision(informer, int(found.metadata.resource_version))
        except ApiError as error:
            if cached and isinstance(error, NotFound):
                writes.record_removal(informer, key, cached.metadata.uid)

    async def _read(self, write: Request, view: str = "") -> Response:
        """Reads the object that `write` is about, with a list if the client's role has no `get`."""
        name = _name_in(write)
        read = Request(
            verb="get",
            api_version=write.api_version,
            resource=write.resource,
            namespace=write.namespace,
            agent=write.agent,
            view=view,
        )
        with suppress(Forbidden):
            return await self.send(replace(read, name=name))
        listed = (await self.send(replace(read, verb="list", field_selector=f"metadata.name={name}"))).json()
        for item in listed["items"] or ():
            typed = {"apiVersion": listed["apiVersion"], "kind": listed["kind"].removesuffix("List")} | item
            return Response(encode(typed), revision=int(item["metadata"]["resourceVersion"]))
        raise NotFound(f'{write.resource} "{name}" not found')

    def _informer_written(self, request: Request) -> Informer[Any] | None:
        return self._informer_of(request) if request.verb in _TRACKED_VERBS and not request.dry_run else None


def _name_in(write: Request) -> str:
    return write.name or decode(PartialObject, write.body).metadata.name
