"""The undo log of a snapshot load, kept in the store so that any API server can undo the load.

A marker is written first, and deleting it commits the load. Before each batch of writes comes a page that names the
batch's objects and holds those that they replace. These are ordinary keys that no resource serves, so compaction keeps
them.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

import msgspec
from msgspec import Struct

from minikube_py.api.meta.resources import Key
from minikube_py.apiserver.admission.allocators import CLUSTER_IPS, NODE_PORTS
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.apiserver.storage.watch_cache import Entry, WatchCache, unstamp
from minikube_py.runtime.tasks import beside
from minikube_py.store.contract import CompareFailed, Guard, StoreError, StoreFull

T = TypeVar("T")

MARKERS = "loads.internal"
MARKER = Key("", "current")
RENEW_SECONDS = 1.0

_PAGES = "loadpages.internal"
_WRITER = "kube-apiserver"
_AT_ONCE = 256


class TakenOver(StoreError):
    """Another server has decided that this one is dead, and is undoing its load."""

    def __init__(self) -> None:
        super().__init__("another API server is loading a snapshot, or is undoing this load")


class Intent(Struct, frozen=True, array_like=True, gc=False):
    """The record of a write, stored before the write is made."""

    stored_as: str
    key: Key
    uid: str
    previous: int = 0  # The revision of the object that it replaces, if any.
    replaced: msgspec.Raw = msgspec.Raw(b"null")


class _Record(Struct, kw_only=True):
    """A marker or a page. It looks like an object, since the history shows it as one."""

    kind: str = "Load"
    api_version: str = msgspec.field(default="mkp.local/v1", name="apiVersion")
    metadata: dict[str, str]
    began: int  # The store's revision before the marker, which tells one load from another.
    intents: Sequence[Intent] = ()


class _Identity(Struct):
    uid: str = ""
    namespace: str = ""
    name: str = ""


class _AllocationSpec(Struct, rename="camel"):
    parent_ref: _Identity | None = None


class _Stored(Struct):
    metadata: _Identity


class _Allocation(Struct):
    spec: _AllocationSpec


class Journal:
    def __init__(self, storage: Storage, marker: Entry | None = None) -> None:
        """Starts the journal of a new load or, given a `marker`, takes over that of a dead server."""
        self._storage = storage
        self._markers, self._pages = storage.watch_cache(MARKERS), storage.watch_cache(_PAGES)
        self._began = msgspec.json.decode(marker.body, type=_Record).began if marker else storage.revision
        self._revision = marker.revision if marker else 0
        self._renewing = asyncio.Lock()
        self._count = 0

    @asynccontextmanager
    async def renewing(self) -> AsyncIterator[None]:
        """Keeps rewriting the marker, to show other servers that this one is alive."""

        async def keep_renewing() -> None:
            while self._storage.shared:
                await asyncio.sleep(RENEW_SECONDS)
                with suppress(StoreError):
                    await asyncio.shield(self.renew())

        async with beside(keep_renewing()):
            yield

    async def renew(self) -> None:
        """Writes the marker. Raises `TakenOver` if another server has."""
        await self._write_marker(deletes=False)

    async def announce(self, intents: Sequence[Intent]) -> Guard:
        """Stores a page before its writes, and returns a guard that fails any write which arrives after an undo."""
        self._count += 1
        key = Key(str(self._began), f"{self._count:09}")
        await self._storage.commit(self._pages, key, self._record(key, intents), previous=0, writer=_WRITER)
        guard = self._storage.guard(_PAGES, key)
        if self._storage.shared:
            await self.renew()
        return guard

    async def close(self) -> None:
        """Commits whatever is stored now, by deleting the marker."""
        await self._making_room(partial(self._write_marker, deletes=True))
        with suppress(StoreError):  # Without their marker the pages mean nothing, and the next load removes them.
            current = self._load_under_way()
            await self._remove((self._pages, each) for each in self._pages.entries() if each.key.namespace != current)

    async def undo(self) -> None:
        """Reverts every announced write, and closes the journal. It is safe to run again after a crash."""
        await self._storage.catch_up()
        services: set[Key] = set()
        for page in sorted(self._pages.entries(str(self._began)), key=lambda each: each.key, reverse=True):
            if self._storage.shared:
                await self.renew()
                with suppress(CompareFailed):  # Writes that are late now fail their guard.
                    await self._replace(self._pages, page, unstamp(page))
            intents = msgspec.json.decode(page.body, type=_Record).intents
            await self._making_room(partial(_all, self._revert, intents))
            services.update(each.key for each in intents if each.stored_as == "services")
        for stored_as in (CLUSTER_IPS, NODE_PORTS):
            allocations = self._storage.watch_cache(stored_as)
            await self._remove(
                (allocations, each) for each in allocations.entries() if self._is_allocation_of(each, services)
            )
        await self.close()

    async def _remove(self, entries: Iterable[tuple[WatchCache, Entry]]) -> None:
        """Deletes the entries, except any that have been written since they were read."""

        async def delete(found: tuple[WatchCache, Entry]) -> None:
            with suppress(CompareFailed):
                await self._replace(*found, b"")

        doomed = list(entries)
        for start in range(0, len(doomed), _AT_ONCE):
            await self._making_room(partial(_all, delete, doomed[start : start + _AT_ONCE]))

    async def _revert(self, intent: Intent) -> None:
        watch_cache = self._storage.watch_cache(intent.stored_as)
        while entry := await self._storage.latest(watch_cache, intent.key):
            if self._load_under_way() != str(self._began):
                raise TakenOver  # The object may be that of a later load of the same file.
            if uid_of(entry) != intent.uid or entry.revision <= max(self._began, intent.previous):
                return
            with suppress(CompareFailed):
                await self._replace(watch_cache, entry, bytes(intent.replaced) if intent.previous else b"")
                return

    async def _replace(self, watch_cache: WatchCache, entry: Entry, value: bytes) -> None:
        await self._storage.commit(
            watch_cache, entry.key, value, previous=entry.revision, writer=_WRITER, deletes=not value
        )

    def _load_under_way(self) -> str:
        marker = self._markers.get(MARKER)
        return str(msgspec.json.decode(marker.body, type=_Record).began) if marker else ""

    def _is_allocation_of(self, entry: Entry, services: set[Key]) -> bool:
        owner = entry.revision > self._began and msgspec.json.decode(entry.body, type=_Allocation).spec.parent_ref
        return bool(owner and Key(owner.namespace, owner.name) in services)

    async def _write_marker(self, *, deletes: bool) -> None:
        async with self._renewing:
            try:
                self._revision = await self._storage.commit(
                    self._markers,
                    MARKER,
                    self._record(MARKER),
                    previous=self._revision,
                    writer=_WRITER,
                    deletes=deletes,
                )
            except CompareFailed:
                raise TakenOver from None

    async def _making_room(self, work: Callable[[], Awaitable[None]]) -> None:
        """Runs `work`, and if the disk is full, compacts the store to free deleted objects and runs it again."""
        try:
            await work()
        except StoreFull:
            await self._storage.compact(self._storage.revision)
            await work()

    def _record(self, key: Key, intents: Sequence[Intent] = ()) -> bytes:
        return msgspec.json.encode(_Record(metadata={"name": key.name}, began=self._began, intents=intents))


def uid_of(entry: Entry) -> str:
    return msgspec.json.decode(entry.body, type=_Stored).metadata.uid


async def _all(action: Callable[[T], Awaitable[None]], items: Iterable[T]) -> None:
    """Runs the action on all the items concurrently, and raises the first error only when all have finished."""
    for outcome in await asyncio.gather(*map(action, items), return_exceptions=True):
        if outcome is not None:
            raise outcome
