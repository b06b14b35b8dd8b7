"""The durable store: a log in LMDB, keyed by revision.

Writes that arrive while one batch is on its way to disk form the next batch, and share its fsync.
Records are put on the event loop and only the commit runs on a thread: a thread that did the puts
would have to win the GIL back for each of them. While the disk is quick, a few records are committed
on the loop too, since waking a thread and being woken by it would take about as long again.
"""

import asyncio
import fcntl
import os
from collections.abc import Awaitable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

import lmdb

from minikube_py.durable import sync_folder
from minikube_py.store import records
from minikube_py.store.contract import (
    CommittedWrite,
    CompareFailed,
    Feed,
    Guard,
    OutcomeUnknown,
    Snapshot,
    StoreError,
    StoreFull,
    Write,
)
from minikube_py.store.key_index import KeyIndex
from minikube_py.store.preallocation import RESERVE_BYTES, Preallocator, map_bytes

_FEW_RECORDS = 3  # More mean that other requests are probably waiting, which the loop can serve meanwhile.
_QUICK_SECONDS = 0.002
_REVISIONS_PER_STEP = 32  # On a full disk, compaction goes in steps that reuse the pages freed before.


@dataclass
class _Batch:
    changes: list[CommittedWrite] = field(default_factory=list)
    replies: list[asyncio.Future[int]] = field(default_factory=list)
    failure: StoreError | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def end(self, failure: StoreError | None = None) -> None:
        for reply, change in zip(self.replies, self.changes, strict=True):
            if reply.done():
                continue  # The caller was cancelled.
            if failure:
                reply.set_exception(type(failure)(*failure.args))
            else:
                reply.set_result(change.revision)
        self.failure = failure
        self.ended.set()

    async def outcome(self) -> None:
        await self.ended.wait()
        if self.failure:
            raise type(self.failure)(*self.failure.args)


class DiskStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._index = KeyIndex()  # Durable state only.
        self._pending: dict[str, tuple[int, _Batch]] = {}  # Each key's revision once its batch has committed.
        self._last_assigned = 0
        self._is_quick = False  # Whether the last commit took under _QUICK_SECONDS.
        self._was_full = False  # Since the last compaction.
        self._compactions: list[tuple[int, asyncio.Future[None]]] = []  # Requested, and not yet started.
        self._open_batch = _Batch()
        self._flusher: asyncio.Task[None] | None = None
        self._resources: ExitStack | None = None

    async def open(self, feed: Feed) -> Snapshot:
        self._feed = feed
        with ExitStack() as resources:
            try:
                if not self._path.exists():
                    _create(self._path)
                descriptor = self._lock(resources)
                records.check_structure(self._path)
                self._env = resources.enter_context(_environment(self._path))
                with self._env.begin() as transaction:
                    snapshot = records.read(self._path, transaction)
            except (OSError, lmdb.Error) as error:
                raise StoreError(f"cannot open the store {self._path}: {error}") from error
            self._thread = resources.enter_context(ThreadPoolExecutor(1, "store"))
            self._space = Preallocator(self._env, descriptor, self._thread)
            self._resources = resources.pop_all()
        self._index = KeyIndex(snapshot.compacted)
        self._index.record(snapshot.changes)
        self._last_assigned = self._index.revision
        return snapshot

    def commit(self, write: Write, guards: Sequence[Guard] = ()) -> Awaitable[int]:
        if self._resources is None:
            raise StoreError("the store is closed")
        revision, batch = self._latest(write.key)
        if not write.fits(revision):
            return self._refuse(write, batch)
        for guard in guards:
            revision, batch = self._latest(guard.key)
            if revision != guard.revision:
                return self._refuse(write, batch)
        self._last_assigned += 1
        batch = self._next_batch()
        batch.changes.append(CommittedWrite(self._last_assigned, write))
        batch.replies.append(reply := asyncio.get_running_loop().create_future())
        self._pending[write.key] = (0 if write.deletes else self._last_assigned, batch)
        return reply

    def busy(self, key: str) -> Awaitable[None] | None:
        return pending[1].outcome() if (pending := self._pending.get(key)) else None

    async def compact(self, revision: int) -> None:
        if self._resources is None:
            raise StoreError("the store is closed")
        self._next_batch()
        self._compactions.append((min(revision, self._index.revision), done := asyncio.Future[None]()))
        await done

    async def close(self) -> None:
        resources, self._resources = self._resources, None
        if self._flusher is not None:
            await self._flusher
        if resources is not None:
            resources.close()

    def _latest(self, key: str) -> tuple[int, _Batch | None]:
        """The key's revision once the pending writes are made, and the batch that makes the last of them."""
        return self._pending.get(key) or (self._index.current.get(key, 0), None)

    def _lock(self, resources: ExitStack) -> int:
        descriptor = os.open(self._path, os.O_RDWR)
        resources.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(f"the store {self._path} is in use by another API server") from None
        return descriptor

    async def _refuse(self, write: Write, cause: _Batch | None) -> int:
        if cause is not None:
            await cause.outcome()  # A failed comparison must not reveal a write that is not yet durable.
        raise CompareFailed(write.key)

    def _next_batch(self) -> _Batch:
        if self._flusher is None:
            self._flusher = asyncio.create_task(self._flush())
        return self._open_batch

    async def _flush(self) -> None:
        """Writes one batch after another, and any compactions between them, until none is left."""
        while True:
            while self._compactions:
                await self._run_compaction(*self._compactions.pop(0))
            batch, self._open_batch = self._open_batch, _Batch()
            try:
                if batch.changes:
                    await self._append(batch.changes)
            except lmdb.Error as error:
                self._abandon(batch, self._failure(error))
            else:
                self._publish(batch)
            if not (self._open_batch.changes or self._compactions):
                self._open_batch.end()
                self._open_batch, self._flusher = _Batch(), None
                return

    def _failure(self, error: lmdb.Error) -> StoreError:
        try:
            self._env.begin().abort()
        except lmdb.PanicError:  # LMDB failed to write a meta page. Only reopening shows the outcome.
            return OutcomeUnknown(f"the disk failed while writing the store {self._path}: restart the API server")
        if self._space.is_short:
            self._was_full = True
            return StoreFull(f"cannot write to the store {self._path}: it cannot grow (is the disk full?)")
        return StoreError(f"cannot write to the store {self._path} (is the disk full?): {error}")

    async def _append(self, changes: list[CommittedWrite]) -> None:
        puts = [(key := revision.to_bytes(8), records.record(key, write)) for revision, write in changes]
        only_deletes = all(write.deletes for _, write in changes)
        await self._space.reserve(
            sum(len(value) for _, value in puts), keep_free=RESERVE_BYTES // (2 if only_deletes else 1)
        )
        await self._transact(puts)

    async def _run_compaction(self, revision: int, done: asyncio.Future[None]) -> None:
        """Compacts apart from any batch, so that it can succeed while writes fail for lack of space."""
        try:
            if revision > self._index.compacted:
                await self._compact(revision)
        except lmdb.Error as error:
            if not done.done():
                done.set_exception(self._failure(error))
        if not done.done():
            done.set_result(None)

    async def _compact(self, revision: int) -> None:
        was_full, self._was_full = self._was_full, False
        await self._space.reserve(0, keep_free=0)
        if not (was_full or self._space.is_short):
            with suppress(lmdb.Error):
                await self._compact_at_once(revision)
                return
        steps = range(self._index.compacted + _REVISIONS_PER_STEP, revision, _REVISIONS_PER_STEP)
        for step in (*steps, revision, revision, revision):  # LMDB reuses a page two transactions after freeing it.
            await self._compact_at_once(step)

    async def _compact_at_once(self, revision: int) -> None:
        await self._transact([(records.HEADER_KEY, records.header(revision))], self._index.garbage_at(revision))
        self._index.compact(revision)

    async def _transact(self, puts: list[tuple[bytes, bytes]], garbage: Sequence[int] = ()) -> None:
        transaction = self._env.begin(write=True)
        try:
            for key, value in puts:
                transaction.put(key, value, append=key != records.HEADER_KEY)
            for revision in garbage:
                transaction.delete(revision.to_bytes(8))
        except lmdb.Error:
            transaction.abort()
            raise
        if self._is_quick and not garbage and len(puts) <= _FEW_RECORDS:
            self._sync(transaction)
        else:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._sync, transaction)

    def _sync(self, transaction: "lmdb.Transaction[bytes]") -> None:
        """Commits the transaction, which syncs it to the disk. This is where a write becomes durable."""
        began = perf_counter()
        transaction.commit()
        self._is_quick = perf_counter() - began < _QUICK_SECONDS

    def _publish(self, batch: _Batch) -> None:
        """Shows a durable batch to the watch cache, and then answers its writers."""
        self._index.record(batch.changes)
        for _, write in batch.changes:
            if (pending := self._pending.get(write.key)) and pending[1] is batch:
                del self._pending[write.key]
        if batch.changes:
            self._feed(batch.changes)
        batch.end()

    def _abandon(self, batch: _Batch, failure: StoreError) -> None:
        """Fails the batch and the next one, whose revisions and comparisons depend on it."""
        batch.end(failure)
        self._open_batch.end(failure)
        self._open_batch = _Batch()
        self._pending.clear()
        self._last_assigned = self._index.revision


def _environment(path: Path) -> lmdb.Environment:
    size = map_bytes(path.stat().st_size if path.exists() else 0)
    return lmdb.open(str(path), map_size=size, subdir=False, lock=False, mode=0o600, lib_version=0)


def _create(path: Path) -> None:
    """Creates an empty store atomically, so that a file without a header always means damage."""
    draft = path.with_name(f"{path.name}.draft")
    draft.unlink(missing_ok=True)
    with _environment(draft) as env, env.begin(write=True) as transaction:
        transaction.put(records.HEADER_KEY, records.header(0))
    draft.replace(path)
    sync_folder(path.parent)
