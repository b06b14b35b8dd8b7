"""One watch and one cache of a resource, shared by every controller in the process.

What it promises: the cache only moves forward; handlers run after the cache shows their change, in order;
and after a gap every difference is reported, deletions too. States within a gap are skipped. An object that
was deleted and made again is reported as those two changes. A state that does not fit the type is skipped too,
since one such object must not stop the work on all others.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing
from heapq import heappop, heappush
from itertools import count
from random import Random
from typing import Generic

from msgspec import ValidationError
from msgspec.structs import force_setattr

from minikube_py.api.encoding.codec import decode
from minikube_py.api.messages import RawEvent
from minikube_py.api.meta.errors import ApiError, Expired, Invalid, NotFound, Unreachable
from minikube_py.api.meta.objects import Object, ObjectT, PartialObject, controller_of
from minikube_py.api.meta.resources import Key, Resource
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client.client import RawList
from minikube_py.client.retry_after import retry_after
from minikube_py.client.transport import Transport
from minikube_py.runtime.backoff import Backoff
from minikube_py.runtime.clock import Clock
from minikube_py.runtime.index import Index, Indexer
from minikube_py.runtime.sharing import PodSharing

log = logging.getLogger(__name__)

_LOOK_AGAIN_SECONDS = 60

# Gets the old and the new object. The old is None for an addition, the new for a deletion.
Handler = Callable[[ObjectT | None, ObjectT | None], object]


class Informer(Generic[ObjectT]):
    def __init__(
        self, transport: Transport, resource: Resource, kind: type[ObjectT], clock: Clock, random: Random
    ) -> None:
        self.resource = resource
        self.kind = kind
        self.revision = 0  # The cache shows every change up to this one.
        self.synced = asyncio.Event()
        self.is_optional = False  # If so, a resource that the cluster does not serve counts as empty.
        self._transport = transport
        self._clock = clock
        self._backoff = Backoff(random)
        self._objects: dict[Key, ObjectT] = {}
        self._misfits: dict[Key, str] = {}  # What is wrong with each.
        self._indexes: dict[Indexer[ObjectT], Index[ObjectT]] = {}
        self._handlers: list[Handler[ObjectT]] = []
        self._by_owner_kind: dict[str, list[Handler[ObjectT]]] = {}
        self._progress = asyncio.Event()
        self._awaited: list[tuple[int, int, asyncio.Future[None]]] = []  # A heap, by revision.
        self._arrivals = count()
        self._sharing = PodSharing()
        self._stopped = False
        self._is_refused = False

    def __iter__(self) -> Iterator[ObjectT]:
        return iter(self._objects.values())

    @property
    def _view(self) -> str:
        return "metadata" if self.kind is PartialObject else "lean"

    def get(self, key: Key) -> ObjectT | None:
        """Raises `Invalid` for an object that does not fit the type: neither its old state nor None would be true."""
        if self._misfits and key in self._misfits:
            raise Invalid(f"{self.resource.full_name} {key} does not fit its type: {self._misfits[key]}")
        return self._objects.get(key)

    def last_known(self, key: Key) -> ObjectT | None:
        """The last state that did fit the type."""
        return self._objects.get(key)

    def index(self, indexer: Indexer[ObjectT]) -> Index[ObjectT]:
        """Callers that pass the same function share one index."""
        if indexer not in self._indexes:
            index = self._indexes[indexer] = Index(indexer)
            for key, obj in self._objects.items():
                index.move(key, None, obj)
        return self._indexes[indexer]

    def on_change(self, handler: Handler[ObjectT], *, owner_kind: str | None = None) -> None:
        """A handler must be quick and must not wait: it enqueues keys. It first hears of what is there.

        With `owner_kind`, it hears only of objects whose managing owner is or was of that kind, or for "" had none.
        """
        (self._handlers if owner_kind is None else self._by_owner_kind.setdefault(owner_kind, [])).append(handler)
        for obj in self._objects.values():
            if owner_kind in (None, _owner_kind(obj)):
                handler(None, obj)

    async def until(self, holds: Callable[[], bool]) -> None:
        """Waits for something to be true of the cache, or for the informer to stop."""
        while not (holds() or self._stopped):
            await self._progress.wait()

    async def until_revision(self, revision: int) -> None:
        """Like `until`, for the thousands that may wait for a revision each: a change wakes only those that are due."""
        if self.revision < revision and not self._stopped:
            reached = asyncio.get_running_loop().create_future()
            heappush(self._awaited, (revision, next(self._arrivals), reached))
            await reached

    async def reach(self, revision: int) -> None:
        """Waits for the cache to show that revision of its resource, unless the server refuses to serve it."""
        await self.until(lambda: self._is_refused or (self.synced.is_set() and self.revision >= revision))

    async def run(self) -> None:
        must_list = True
        try:
            while True:
                try:
                    if must_list:
                        await self._list()
                        must_list = False
                    await self._watch()
                except ApiError as error:
                    must_list = must_list or has_lost_its_place(error)
                    self._is_refused = not isinstance(error, Unreachable | Expired)
                    self._announce()
                    if self.is_optional and isinstance(error, NotFound):
                        self.synced.set()
                        await self._clock.sleep(_LOOK_AGAIN_SECONDS)
                        continue
                    level = logging.WARNING if self._is_refused else logging.DEBUG
                    log.log(level, "watching %s: %s", self.resource.full_name, error)
                    if seconds := retry_after(error):
                        await self._clock.sleep(seconds)
                await self._clock.sleep(self._backoff.next())
        finally:
            self._stopped = True
            self._progress.set()
            self._wake_awaiting()

    async def _list(self) -> None:
        listed = decode(RawList, (await self._transport.send(self.resource.request("list", view=self._view))).body)
        self._misfits.clear()
        decoded = (self._decode(bytes(data)) or self._kept(bytes(data)) for data in listed.items or ())
        fresh = {obj.key: obj for obj in decoded if obj is not None}
        changes: list[tuple[ObjectT | None, ObjectT | None]] = []
        for key, old in list(self._objects.items()):
            if key not in fresh or fresh[key].metadata.uid != old.metadata.uid:
                changes.append((self._store(key, None), None))
        for key, new in fresh.items():
            if (
                key not in self._objects
                or self._objects[key].metadata.resource_version != new.metadata.resource_version
            ):
                changes.append((self._store(key, new), new))
        # Only now that the cache is one snapshot again may anyone look at it.
        for change in changes:
            self._notify(*change)
        self._advance(listed.metadata.resource_version)
        self.synced.set()

    async def _watch(self) -> None:
        request = self.resource.request(
            "watch", resource_version=str(self.revision), allow_watch_bookmarks=True, view=self._view
        )
        async with aclosing(self._transport.watch(request)) as batches:
            async for batch in batches:
                self._backoff.reset()
                self._is_refused = False
                if batch:
                    self._absorb(batch)

    def _absorb(self, batch: Sequence[RawEvent]) -> None:
        for change, data in batch:
            obj = None if change == "BOOKMARK" else self._decode(data)
            named = obj or decode(PartialObject, data)
            if change == "DELETED":
                self._misfits.pop(named.key, None)
                # Indexes know the cached state, while handlers get the last one.
                if (cached := self._store(named.key, None)) is not None:
                    self._notify(obj or cached, None)
            elif obj is not None:
                self._notify(self._store(obj.key, obj), obj)
        self._advance(named.metadata.resource_version)

    def _kept(self, data: bytes) -> ObjectT | None:
        named = decode(PartialObject, data)
        cached = self._objects.get(named.key)
        return cached if cached and cached.metadata.uid == named.metadata.uid else None

    def _decode(self, data: bytes) -> ObjectT | None:
        try:
            obj = decode(self.kind, data)
        except ValidationError as error:
            key = decode(PartialObject, data).key
            log.error("passing over %s %s, which does not fit its type: %s", self.resource.full_name, key, error)
            self._misfits[key] = str(error)
            return None
        if self._misfits:
            self._misfits.pop(obj.key, None)
        # They are half of an object's size, and an update that leaves them out keeps them. Over HTTPS they still come.
        force_setattr(obj.metadata, "managed_fields", ())
        if isinstance(obj, Pod):
            self._sharing.share(obj)
        return obj

    def _store(self, key: Key, new: ObjectT | None) -> ObjectT | None:
        old = self._objects.get(key)
        if new is None:
            self._objects.pop(key, None)
        else:
            self._objects[key] = new
        for index in self._indexes.values():
            index.move(key, old, new)
        return old

    def _notify(self, old: ObjectT | None, new: ObjectT | None) -> None:
        handlers = self._handlers
        if self._by_owner_kind:
            for kind in dict.fromkeys([_owner_kind(each) for each in (old, new) if each is not None]):
                handlers = handlers + self._by_owner_kind.get(kind, [])
        for handler in handlers:
            try:
                handler(old, new)
            except Exception:
                log.exception("a handler of %s failed", self.resource.full_name)

    def _advance(self, resource_version: str) -> None:
        self.revision = int(resource_version)
        self._announce()
        self._wake_awaiting()

    def _wake_awaiting(self) -> None:
        while self._awaited and (self._stopped or self._awaited[0][0] <= self.revision):
            if not (reached := heappop(self._awaited)[-1]).done():
                reached.set_result(None)

    def _announce(self) -> None:
        self._progress.set()
        self._progress.clear()


def _owner_kind(obj: Object) -> str:
    return owner.kind if (owner := controller_of(obj)) else ""


def has_lost_its_place(error: ApiError) -> bool:
    """The place was compacted, or lies in the future of a cluster that has been replaced."""
    return error.code == 410 or any(cause.reason == "ResourceVersionTooLarge" for cause in error.causes)
