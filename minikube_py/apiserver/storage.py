"""Objects over the store. Writes go down to it, and only its feed fills the caches that reads come from."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Sequence

from minikube_py.api.resources import Key
from minikube_py.apiserver.cache import Collection, Entry, Transition, restamp, stamp
from minikube_py.apiserver.settings import Settings
from minikube_py.runtime.clock import Clock
from minikube_py.store import Change, Guard, Shared, Store, StoreError, Write

log = logging.getLogger(__name__)

HOUSEKEEPING_SECONDS = 60
_BYTES_PER_TRANSITION = 300


class Storage:
    def __init__(self, store: Store, clock: Clock, settings: Settings) -> None:
        self.revision = 0
        self.compacted = 0
        self.history: deque[Transition] = deque()  # Of every resource, after `compacted`.
        self.bookmark_round = 0  # When this moves, watches send a bookmark.
        self.shared = store if isinstance(store, Shared) else None
        self._store = store
        self._clock = clock
        self._settings = settings
        self._collections: dict[str, Collection] = {}
        self._history_bytes = 0
        self._needs_room = False
        self._chores_due = asyncio.Event()
        self._moved = asyncio.Event()
        self._last_commit: asyncio.Future[int] | None = None

    async def open(self) -> None:
        snapshot = await self._store.open(self._absorb)
        self.revision = self.compacted = snapshot.compacted
        self._absorb(snapshot.changes)

    async def close(self) -> None:
        await self._store.close()

    async def catch_up(self) -> None:
        """Afterwards the caches show what other servers have acknowledged."""
        if self.shared:
            await self.shared.catch_up()

    def collection(self, resource: str) -> Collection:
        """By the resource's full name, such as `deployments.apps`."""
        if (found := self._collections.get(resource)) is None:
            found = self._collections[resource] = Collection(resource, self.compacted)
        return found

    async def latest(self, collection: Collection, key: Key) -> Entry | None:
        """The entry, once no write to it is under way: a change built on an older one would only lose."""
        while under_way := self._store.busy(_store_key(collection, key)):
            await under_way
        return collection.get(key)

    async def moved_past(self, revision: int) -> None:
        while self.revision <= revision:
            self._moved.clear()
            await self._moved.wait()

    def commit(
        self,
        collection: Collection,
        key: Key,
        value: bytes,
        *,
        previous: int,
        writer: str,
        deletes: bool = False,
        guards: Sequence[Guard] = (),
    ) -> Awaitable[int]:
        """Raises `CompareFailed` unless the key is at the revision `previous`, or absent for 0, and the guards hold."""
        outcome = self._store.commit(
            Write(_store_key(collection, key), value, previous, deletes, writer, self._clock.now()), guards
        )
        if isinstance(outcome, asyncio.Future):
            self._last_commit = outcome
        return outcome

    def guard(self, resource: str, key: Key) -> Guard:
        """A guard that holds for as long as that object stays as the cache has it now."""
        entry = (collection := self.collection(resource)).get(key)
        return Guard(_store_key(collection, key), entry.revision if entry else 0)

    async def flushed(self) -> None:
        """Waits for the writes that are on their way to the disk. They arrive in order."""
        if self._last_commit is not None and not self._last_commit.done():
            await asyncio.wait([self._last_commit])

    async def compact(self, revision: int) -> None:
        await self._store.compact(revision)
        self.compacted = max(self.compacted, min(revision, self.revision))
        while self.history and self.history[0].revision <= revision:
            self._history_bytes -= _weight(self.history.popleft())
        for collection in self._collections.values():
            collection.compact(revision)

    def make_room(self) -> None:
        """On a full disk, history gives way to new writes."""
        if self.history:
            self._needs_room = True
            self._chores_due.set()

    def request_bookmarks(self) -> None:
        self.bookmark_round += 1
        for collection in self._collections.values():
            collection.wake_watchers()

    async def keep_house(self) -> None:
        """Bounds the log by size and by age, and keeps the place of quiet watches fresh."""
        while True:
            timer = self._clock.call_later(HOUSEKEEPING_SECONDS, self._chores_due.set)
            try:
                await self._chores_due.wait()
            finally:
                timer.cancel()
            self.request_bookmarks()
            try:
                if revision := self._last_to_forget():
                    await self.compact(revision)
            except StoreError as error:
                log.warning("cannot compact: %s", error)
            self._chores_due.clear()

    def _last_to_forget(self) -> int:
        if self._needs_room:
            self._needs_room = False
            return self.revision
        oldest_wanted = self._clock.now() - self._settings.history_seconds
        over_budget = self._history_bytes > self._settings.history_bytes
        # Going well under the budget keeps compactions few.
        excess = self._history_bytes - self._settings.history_bytes * 3 // 4 if over_budget else 0
        last = 0
        for change in self.history:
            if excess <= 0 and change.after.time >= oldest_wanted:
                break
            excess -= _weight(change)
            last = change.revision
        return last

    def _absorb(self, changes: Sequence[Change]) -> None:
        touched: dict[Collection, None] = {}
        for revision, write in changes:
            resource, namespace, name = write.key.split("/", 2)
            collection, key = self.collection(resource), Key(namespace, name)
            before = collection.get(key)
            body = restamp(before, revision) if before and not write.value else stamp(write.value, revision)
            after = Entry(key, revision, body, write.time)
            if revision <= self.compacted:
                collection.put(after)
                continue
            change = Transition(revision, collection.name, before, after, write.deletes, write.writer)
            collection.record(change)
            self.history.append(change)
            self._history_bytes += _weight(change)
            self.revision = revision
            touched[collection] = None
        for collection in touched:
            collection.wake_watchers()
        self._moved.set()
        if self._history_bytes > self._settings.history_bytes:
            self._chores_due.set()


def _store_key(collection: Collection, key: Key) -> str:
    return f"{collection.name}/{key.namespace}/{key.name}"


def _weight(change: Transition) -> int:
    """The memory that only the log holds on to."""
    replaced = len(change.before.body) if change.before else 0
    return _BYTES_PER_TRANSITION + replaced + (len(change.after.body) if change.deleted else 0)
