"""The durable store: a log in LMDB, keyed by revision.

Writes that arrive while one batch is on its way to disk form the next batch, and share its fsync.
Records are put on the event loop and only the commit runs on a thread: a thread that did the puts
would have to win the GIL back for each of them.
"""

import asyncio
import fcntl
import os
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import lmdb
import msgspec

from minikube_py.store.contract import FORMAT_VERSION, Change, CompareFailed, Feed, Snapshot, StoreError, Write
from minikube_py.store.ledger import Ledger

# Address space, not disk: the file grows with its content, and the map never has to.
_MAP_BYTES = 1 << 40
# Revisions start at 1, which leaves the first key for the header.
_HEADER_KEY = bytes(8)

_encode = msgspec.msgpack.Encoder().encode
_decode_write = msgspec.msgpack.Decoder(Write).decode


class _Header(msgspec.Struct):
    format: int
    compacted: int = 0


@dataclass
class _Batch:
    changes: list[Change] = field(default_factory=list)
    replies: list[asyncio.Future[int]] = field(default_factory=list)
    compact_to: int = 0
    failure: StoreError | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def end(self, failure: StoreError | None = None) -> None:
        for reply, change in zip(self.replies, self.changes, strict=True):
            if reply.done():
                continue  # Its caller has left.
            if failure:
                reply.set_exception(StoreError(*failure.args))
            else:
                reply.set_result(change.revision)
        self.failure = failure
        self.ended.set()

    async def outcome(self) -> None:
        await self.ended.wait()
        if self.failure:
            raise StoreError(*self.failure.args)


class DiskStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._ledger = Ledger()  # Durable state only.
        self._pending: dict[str, tuple[int, _Batch]] = {}  # Where each key will be, and which batch takes it there.
        self._last_assigned = 0
        self._filling = _Batch()
        self._flusher: asyncio.Task[None] | None = None
        self._held: ExitStack | None = None

    async def open(self, feed: Feed) -> Snapshot:
        self._feed = feed
        with ExitStack() as held:
            try:
                self._lock(held)
                self._env = held.enter_context(
                    lmdb.open(str(self._path), map_size=_MAP_BYTES, subdir=False, lock=False, mode=0o600, lib_version=0)
                )
                snapshot = self._read()
            except (OSError, lmdb.Error, msgspec.DecodeError) as error:
                raise StoreError(f"cannot open the store {self._path}: {error}") from error
            self._thread = held.enter_context(ThreadPoolExecutor(1, "store"))
            self._held = held.pop_all()
        self._ledger = Ledger(snapshot.compacted)
        self._ledger.record(snapshot.changes)
        self._last_assigned = self._ledger.revision
        return snapshot

    def commit(self, write: Write) -> Awaitable[int]:
        if self._held is None:
            raise StoreError("the store is closed")
        revision, batch = self._pending.get(write.key) or (self._ledger.current.get(write.key, 0), None)
        if not write.fits(revision):
            return self._refuse(write, batch)
        self._last_assigned += 1
        batch = self._next_batch()
        batch.changes.append(Change(self._last_assigned, write))
        batch.replies.append(reply := asyncio.get_running_loop().create_future())
        self._pending[write.key] = (0 if write.deletes else self._last_assigned, batch)
        return reply

    def busy(self, key: str) -> Awaitable[None] | None:
        return pending[1].outcome() if (pending := self._pending.get(key)) else None

    async def compact(self, revision: int) -> None:
        if self._held is None:
            raise StoreError("the store is closed")
        batch = self._next_batch()
        batch.compact_to = max(batch.compact_to, min(revision, self._ledger.revision))
        await batch.outcome()

    async def close(self) -> None:
        held, self._held = self._held, None
        if self._flusher is not None:
            await self._flusher
        if held is not None:
            held.close()

    def _lock(self, held: ExitStack) -> None:
        descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT, 0o600)
        held.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(f"the store {self._path} is in use by another API server") from None

    def _read(self) -> Snapshot:
        if not self._env.stat()["entries"]:
            with self._env.begin(write=True) as transaction:
                transaction.put(_HEADER_KEY, _encode(_Header(FORMAT_VERSION)))
        with self._env.begin() as transaction:
            header = msgspec.msgpack.decode(transaction.get(_HEADER_KEY) or b"", type=_Header)
            if header.format != FORMAT_VERSION:
                raise StoreError(
                    f"the store {self._path} has format {header.format}, and this mkp reads format "
                    f"{FORMAT_VERSION}: upgrade mkp"
                )
            records = (each for each in transaction.cursor() if each[0] != _HEADER_KEY)
            changes = [Change(int.from_bytes(key), _decode_write(value)) for key, value in records]
        return Snapshot(header.compacted, changes)

    async def _refuse(self, write: Write, cause: _Batch | None) -> int:
        if cause is not None:
            await cause.outcome()  # Not even a refusal may give away a write that is not yet durable.
        raise CompareFailed(write.key)

    def _next_batch(self) -> _Batch:
        if self._flusher is None:
            self._flusher = asyncio.create_task(self._flush())
        return self._filling

    async def _flush(self) -> None:
        while True:
            batch, self._filling = self._filling, _Batch()
            try:
                await self._write(batch)
            except lmdb.Error as error:
                self._abandon(batch, StoreError(f"cannot write to the store {self._path} (is the disk full?): {error}"))
            else:
                self._publish(batch)
            if not (self._filling.changes or self._filling.compact_to):
                self._filling.end()
                self._filling, self._flusher = _Batch(), None
                return

    async def _write(self, batch: _Batch) -> None:
        transaction = self._env.begin(write=True)
        try:
            for revision, write in batch.changes:
                transaction.put(revision.to_bytes(8), _encode(write), append=True)
            if batch.compact_to > self._ledger.compacted:
                for record in self._ledger.garbage_at(batch.compact_to):
                    transaction.delete(record.to_bytes(8))
                transaction.put(_HEADER_KEY, _encode(_Header(FORMAT_VERSION, batch.compact_to)))
        except lmdb.Error:
            transaction.abort()
            raise
        await asyncio.get_running_loop().run_in_executor(self._thread, transaction.commit)

    def _publish(self, batch: _Batch) -> None:
        self._ledger.compact(batch.compact_to)
        self._ledger.record(batch.changes)
        for _, write in batch.changes:
            if (pending := self._pending.get(write.key)) and pending[1] is batch:
                del self._pending[write.key]
        if batch.changes:
            self._feed(batch.changes)
        batch.end()

    def _abandon(self, batch: _Batch, failure: StoreError) -> None:
        """Fails the batch, and the one behind it, whose revisions and comparisons built on it."""
        batch.end(failure)
        self._filling.end(failure)
        self._filling = _Batch()
        self._pending.clear()
        self._last_assigned = self._ledger.revision
