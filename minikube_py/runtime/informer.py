"""A cache of one resource that a watch keeps current, like client-go's SharedIndexInformer.

A `Reflector` lists and watches. The informer decodes what that yields, stores it, updates the indexes and calls the
handlers. Every controller in the process shares it. It promises:

- An object in the cache only moves forward, and handlers run in order, after the cache shows their change.
- After a gap in the watch, every difference is reported, deletions too. States within the gap are skipped. An object
  that was deleted and made again is reported as those two changes.
- Many differences are applied a chunk at a time, so that other tasks can run. `revision` moves after the last.
- A state that does not fit the type is skipped, since one such object must not stop the work on all others.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing
from functools import partial
from random import Random
from typing import Generic

from msgspec import ValidationError

from minikube_py.api.encoding.codec import decode
from minikube_py.api.messages import RawEvent
from minikube_py.api.meta.errors import ApiError, Expired, Invalid, NotFound, Unreachable
from minikube_py.api.meta.objects import Object, ObjectT, PartialObject, controller_of
from minikube_py.api.meta.resources import Key, Resource
from minikube_py.client.errors import retry_after
from minikube_py.client.reflector import Reflector, Snapshot, State
from minikube_py.client.transport import Transport
from minikube_py.runtime.backoff import Backoff
from minikube_py.runtime.clock import Clock
from minikube_py.runtime.index import Index, Indexer
from minikube_py.runtime.progress import Progress
from minikube_py.runtime.sharing import Compactor
from minikube_py.runtime.time_slice import TimeSlice

log = logging.getLogger(__name__)

PAGE_SIZE = 10_000
CHUNK_SIZE = 250  # The objects of a list that are handled without a pause.
_UNSERVED_RETRY_SECONDS = 60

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
        self._reflector = Reflector(page_size=PAGE_SIZE)
        self._backoff = Backoff(random)
        self._slice = TimeSlice(clock)
        self._progress = Progress()
        self._compactor = Compactor()
        self._is_refused = False
        self._objects: dict[Key, ObjectT] = {}
        self._misfits: dict[Key, str] = {}  # Why each of these objects does not fit the type.
        self._indexes: dict[Indexer[ObjectT], Index[ObjectT]] = {}
        self._handlers: list[Handler[ObjectT]] = []
        self._by_owner_kind: dict[str, list[Handler[ObjectT]]] = {}

    def __iter__(self) -> Iterator[ObjectT]:
        return iter(self._objects.values())

    def get(self, key: Key) -> ObjectT | None:
        """The cached object. If it does not fit the type this raises `Invalid`, since None would mean deleted."""
        if self._misfits and key in self._misfits:
            raise Invalid(f"{self.resource.full_name} {key} does not fit its type: {self._misfits[key]}")
        return self._objects.get(key)

    def last_known(self, key: Key) -> ObjectT | None:
        """The last state that did fit the type."""
        return self._objects.get(key)

    def index(self, indexer: Indexer[ObjectT]) -> Index[ObjectT]:
        """The index by that function. Callers that pass the same function share it."""
        (index := self._index_by(indexer)).fill()
        return index

    async def build_index(self, indexer: Indexer[ObjectT]) -> Index[ObjectT]:
        """Like `index`, for an index that is first needed when the cache may be large: other tasks run meanwhile."""
        index = self._index_by(indexer)
        while index.fill(CHUNK_SIZE):
            await self._slice.wait()
        return index

    def _index_by(self, indexer: Indexer[ObjectT]) -> Index[ObjectT]:
        if indexer not in self._indexes:
            self._indexes[indexer] = Index(indexer, self._objects)
        return self._indexes[indexer]

    def on_change(self, handler: Handler[ObjectT], *, owner_kind: str | None = None) -> None:
        """Adds a handler, and calls it for each cached object. A handler must be quick: it enqueues keys.

        With `owner_kind`, it is called only for objects whose controller is or was of that kind, or for "" had none.
        """
        (self._handlers if owner_kind is None else self._by_owner_kind.setdefault(owner_kind, [])).append(handler)
        for obj in self._objects.values():
            if owner_kind in (None, _owner_kind(obj)):
                handler(None, obj)

    async def until(self, holds: Callable[[], bool]) -> None:
        """Waits for something to be true of the cache, or for the informer to stop."""
        await self._progress.until(holds)

    async def until_revision(self, revision: int) -> None:
        """Waits for the cache to show that revision, or for the informer to stop."""
        if self.revision < revision:
            await self._progress.until_announced(revision)

    async def reach(self, revision: int) -> None:
        """Like `until_revision`, but gives up if the server refuses to serve the resource."""
        await self.until(lambda: self._is_refused or (self.synced.is_set() and self.revision >= revision))

    async def run(self) -> None:
        try:
            while True:
                try:
                    await self._list_and_watch()
                    await self._clock.sleep(self._backoff.next())
                except ApiError as error:
                    await self._clock.sleep(self._note_failure(error))
        finally:
            self._progress.end()

    async def _list_and_watch(self) -> None:
        request = partial(self.resource.request, view="metadata" if self.kind is PartialObject else "lean")
        updates = self._reflector.list_and_watch(self._transport, request, str(self.revision or ""))
        async with aclosing(updates):
            async for update in updates:
                if isinstance(update, Snapshot):
                    await self._replace(update)
                    del update  # The whole list, which must not be kept until the next event.
                else:
                    self._backoff.reset()
                    self._is_refused = False
                    self._apply(update)

    def _note_failure(self, error: ApiError) -> float:
        """Returns the seconds to wait before the next try."""
        self._is_refused = not isinstance(error, Unreachable | Expired)
        self._progress.announce(self.revision)
        if self.is_optional and isinstance(error, NotFound):
            self.synced.set()
            return _UNSERVED_RETRY_SECONDS
        level = logging.WARNING if self._is_refused else logging.DEBUG
        hint = f" (is its CRD installed, with {self.resource.api_version}?)" if isinstance(error, NotFound) else ""
        log.log(level, "watching %s: %s%s", self.resource.full_name, error, hint)
        return retry_after(error) + self._backoff.next()

    def _apply(self, events: Sequence[RawEvent]) -> None:
        for event, data in events:
            obj = None if event == "BOOKMARK" else self._decode(data, self._misfits)
            named = obj or decode(PartialObject, data)
            if event == "DELETED":
                self._misfits.pop(named.key, None)
                # Indexes need the cached state, while handlers get the final one.
                if (cached := self._store(named.key, None)) is not None:
                    self._notify(obj or cached, None)
            elif obj is not None:
                self._notify(self._store(obj.key, obj), obj)
        if events:
            self._advance(named.metadata.resource_version)

    async def _replace(self, snapshot: Snapshot) -> None:
        """Finds how the cache differs from a list, and then applies that: the deletions first."""
        misfits: dict[Key, str] = {}
        gone = self._objects.copy()
        changed: list[tuple[Key, ObjectT | None]] = []
        async for items in self._slice.chunks(snapshot.items, CHUNK_SIZE):
            for data in map(bytes, items):
                obj = self._decode(data, misfits)
                listed = obj or decode(PartialObject, data)
                cached = self._objects.get(key := listed.key)
                if cached is not None and cached.metadata.uid == listed.metadata.uid:
                    gone.pop(key, None)
                    if cached.metadata.resource_version == listed.metadata.resource_version:
                        continue
                if obj is not None:
                    changed.append((key, obj))
        self._misfits |= misfits
        async for changes in self._slice.chunks([(key, None) for key in gone] + changed, CHUNK_SIZE):
            for old, new in [(self._store(key, new), new) for key, new in changes]:
                self._notify(old, new)
        self._misfits = misfits
        self._advance(snapshot.resource_version)
        self.synced.set()

    def _decode(self, data: bytes, misfits: dict[Key, str]) -> ObjectT | None:
        """The object, or None if it does not fit the type. Either outcome is recorded in `misfits`."""
        try:
            obj = decode(self.kind, data)
        except ValidationError as error:
            key = decode(PartialObject, data).key
            log.error("passing over %s %s, which does not fit its type: %s", self.resource.full_name, key, error)
            misfits[key] = str(error)
            return None
        if misfits:
            misfits.pop(obj.key, None)
        self._compactor.compact(obj)
        return obj

    def _store(self, key: Key, new: ObjectT | None) -> ObjectT | None:
        if new is None:
            old = self._objects.pop(key, None)
        else:
            old = self._objects.get(key)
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

    def _begin_empty(self, revision: int) -> None:
        """Takes the place of the first list, for a resource that is known to have no objects at that revision."""
        self._reflector.state = State.LISTED
        self._advance(str(revision))
        self.synced.set()

    def _forget(self) -> None:
        for parts in (self._objects, self._indexes, self._handlers, self._by_owner_kind):
            parts.clear()

    def _advance(self, resource_version: str) -> None:
        self.revision = int(resource_version)
        self._progress.announce(self.revision)


def _owner_kind(obj: Object) -> str:
    return owner.kind if (owner := controller_of(obj)) else ""
