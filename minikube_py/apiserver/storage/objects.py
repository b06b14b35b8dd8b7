"""The storage layer: writes go to the store, and the store's feed of durable changes fills the watch caches.

It mirrors Kubernetes' cacher. Since only that feed fills the caches, no read can show a write that is not yet durable.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Sequence
from functools import partial

from minikube_py.api.encoding.codec import decode
from minikube_py.api.meta.objects import ObjectT
from minikube_py.api.meta.resources import Key
from minikube_py.apiserver.storage.watch_cache import Entry, WatchCache, WatchCacheEvent, restamp, stamp, unstamp
from minikube_py.runtime.clock import Clock, Routine
from minikube_py.store.contract import CommittedWrite, Guard, Shared, Store, StoreError, StoreFull, Write

log = logging.getLogger(__name__)

COMPACTION_SECONDS = 60
_BYTES_PER_EVENT = 300
_DELETE_ATTEMPTS = 3


class Storage:
    def __init__(self, store: Store, clock: Clock, history_bytes: int, history_seconds: float) -> None:
        self.revision = 0
        self.compacted = 0
        self.history: deque[WatchCacheEvent] = deque()  # The changes to all resources after `compacted`.
        self.bookmark_round = 0  # Each increase tells watches to send a bookmark.
        self.shared = store if isinstance(store, Shared) else None
        self._store = store
        self._clock = clock
        self._most_history_bytes = history_bytes
        self._history_seconds = history_seconds
        self._watch_caches: dict[str, WatchCache] = {}
        self._history_bytes = 0
        self._needs_room = False
        self._compaction_due = asyncio.Event()
        self._moved = asyncio.Event()
        self._last_commit: asyncio.Future[int] | None = None

    async def open(self) -> None:
        snapshot = await self._store.open(self._apply_changes)
        self.revision = self.compacted = snapshot.compacted
        self._apply_changes(snapshot.changes)

    async def close(self) -> None:
        await self._store.close()

    def forget(self) -> None:
        """Frees the objects of a closed storage at once. The garbage collector would get to them much later."""
        vars(self).pop("_store", None)
        self.history.clear()
        for watch_cache in self._watch_caches.values():
            watch_cache.forget()
        self._watch_caches.clear()

    async def catch_up(self) -> None:
        """Waits until the caches show every write that another server on the store has acknowledged."""
        if self.shared:
            await self.shared.catch_up()

    @property
    def watch_caches(self) -> Sequence[WatchCache]:
        return list(self._watch_caches.values())

    def watch_cache(self, resource: str) -> WatchCache:
        """The watch cache of a resource, by its full name, such as `deployments.apps`."""
        if (found := self._watch_caches.get(resource)) is None:
            found = self._watch_caches[resource] = WatchCache(resource, self.compacted)
        return found

    def find(self, kind: type[ObjectT], name: str, namespace: str = "") -> ObjectT | None:
        """A stored object of a built-in kind, for the server's own decisions. Each revision is decoded once."""
        entry = self.watch_cache(kind.RESOURCE.full_name).get((namespace, name))
        return None if entry is None else decoded(kind, entry)

    def find_all(self, kind: type[ObjectT], namespace: str = "") -> tuple[ObjectT, ...]:
        return tuple(decoded(kind, entry) for entry in self.watch_cache(kind.RESOURCE.full_name).entries(namespace))

    async def latest(self, watch_cache: WatchCache, key: Key) -> Entry | None:
        """The cached object, once no write to it is pending. A change based on an older version would only conflict."""
        while under_way := self._store.busy(_store_key(watch_cache, key)):
            await under_way
        return watch_cache.get(key)

    async def moved_past(self, revision: int) -> None:
        while self.revision <= revision:
            self._moved.clear()
            await self._moved.wait()

    def commit(
        self,
        watch_cache: WatchCache,
        key: Key,
        value: bytes,
        /,
        *,
        previous: int,
        writer: str,
        deletes: bool = False,
        guards: Sequence[Guard] = (),
    ) -> Awaitable[int]:
        """Raises `CompareFailed` unless the key is at the revision `previous`, or absent for 0, and the guards hold."""
        outcome = self._store.commit(
            Write(_store_key(watch_cache, key), value, previous, deletes, writer, self._clock.now()), guards
        )
        if isinstance(outcome, asyncio.Future):
            self._last_commit = outcome
        return outcome

    async def delete(
        self,
        watch_cache: WatchCache,
        key: Key,
        last_state: bytes,
        /,
        *,
        previous: int,
        writer: str,
        guards: Sequence[Guard],
    ) -> int:
        """Commits a deletion in a way that fits on a full disk.

        It stores `last_state` only if that differs from the stored object and there is room. It tries again, since
        it may have failed only because it shared a batch with other writes.
        """
        commit = partial(self.commit, watch_cache, key, previous=previous, writer=writer, deletes=True, guards=guards)
        if (entry := watch_cache.get(key)) and unstamp(entry) == last_state:
            last_state = b""
        for _ in range(_DELETE_ATTEMPTS - 1):
            try:
                return await commit(last_state)
            except StoreFull:
                last_state = b""
        return await commit(last_state)

    def guard(self, resource: str, key: Key) -> Guard:
        """A guard that holds for as long as that object stays as the cache has it now."""
        entry = (watch_cache := self.watch_cache(resource)).get(key)
        return Guard(_store_key(watch_cache, key), entry.revision if entry else 0)

    async def flushed(self) -> None:
        """Waits until all pending writes are durable. They finish in order, so it is enough to wait for the last."""
        if self._last_commit is not None and not self._last_commit.done():
            await asyncio.wait([self._last_commit])

    async def compact(self, revision: int) -> None:
        await self._store.compact(revision)
        self.compacted = max(self.compacted, min(revision, self.revision))
        while self.history and self.history[0].revision <= revision:
            self._history_bytes -= _weight(self.history.popleft())
        for watch_cache in self._watch_caches.values():
            watch_cache.compact(revision)

    def make_room(self) -> None:
        """Has the whole history compacted soon, to free space on a full disk."""
        if self.history:
            self._needs_room = True
            self._compaction_due.set()

    def request_bookmarks(self) -> None:
        self.bookmark_round += 1
        for watch_cache in self._watch_caches.values():
            watch_cache.wake_watchers(for_bookmarks=True)

    async def compact_periodically(self) -> None:
        """Keeps the history within its size and age, and has idle watches send bookmarks so that they can resume."""
        while True:
            timer = self._clock.call_later(Routine(COMPACTION_SECONDS), self._compaction_due.set)
            try:
                await self._compaction_due.wait()
            finally:
                timer.cancel()
            self.request_bookmarks()
            try:
                if revision := self._revision_to_compact():
                    await self.compact(revision)
            except StoreError as error:
                log.warning("cannot compact: %s", error)
            self._compaction_due.clear()

    def _revision_to_compact(self) -> int:
        if self._needs_room:
            self._needs_room = False
            return self.revision
        oldest_wanted = self._clock.now() - self._history_seconds
        over_budget = self._history_bytes > self._most_history_bytes
        # Going well under the budget keeps compactions few.
        excess = self._history_bytes - self._most_history_bytes * 3 // 4 if over_budget else 0
        last = 0
        for change in self.history:
            if excess <= 0 and change.after.time >= oldest_wanted:
                break
            excess -= _weight(change)
            last = change.revision
        return last

    def _apply_changes(self, changes: Sequence[CommittedWrite]) -> None:
        touched: dict[WatchCache, None] = {}
        for revision, write in changes:
            resource, namespace, name = write.key.split("/", 2)
            watch_cache, key = self.watch_cache(resource), Key(namespace, name)
            before = watch_cache.get(key)
            body = restamp(before, revision) if before and not write.value else stamp(write.value, revision)
            after = Entry(key, revision, body, write.time)
            if revision <= self.compacted:
                watch_cache.put(after)
                continue
            change = WatchCacheEvent(revision, watch_cache.name, before, after, write.deletes, write.writer)
            watch_cache.record(change)
            self.history.append(change)
            self._history_bytes += _weight(change)
            self.revision = revision
            touched[watch_cache] = None
        for watch_cache in touched:
            watch_cache.announce_changes()
        self._moved.set()
        if self._history_bytes > self._most_history_bytes:
            self._compaction_due.set()


def decoded(kind: type[ObjectT], entry: Entry) -> ObjectT:
    if type(entry.decoded) is not kind:
        entry.decoded = decode(kind, entry.body)
    obj: ObjectT = entry.decoded
    return obj


def _store_key(watch_cache: WatchCache, key: Key) -> str:
    return f"{watch_cache.name}/{key.namespace}/{key.name}"


def _weight(change: WatchCacheEvent) -> int:
    """The bytes of memory that only the history keeps alive for this change."""
    replaced = len(change.before.body) if change.before else 0
    return _BYTES_PER_EVENT + replaced + (len(change.after.body) if change.deleted else 0)
