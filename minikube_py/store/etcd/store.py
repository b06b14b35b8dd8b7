"""The store backed by etcd. It uses etcd's revisions, which are not consecutive if etcd has other users."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import grpc
from aetcd.rpc import rpc_pb2 as pb
from msgspec.structs import replace

from minikube_py.store.contract import (
    FORMAT_VERSION,
    CommittedWrite,
    CompareFailed,
    Feed,
    Guard,
    OutcomeUnknown,
    Snapshot,
    StoreError,
    Write,
    WriteTooLarge,
)
from minikube_py.store.etcd.address import Address, Tls
from minikube_py.store.etcd.follower import Follower, PositionLost
from minikube_py.store.etcd.layout import Layout, put_number, revision_of
from minikube_py.store.etcd.members import NEEDS_LEADER, WRITE_SECONDS, Compacted, Members

log = logging.getLogger(__name__)

T = TypeVar("T")

_MAX_CONCURRENT_WRITES = 128  # Further writes queue locally, where no timeout can make their outcome unknown.
_FEED_SECONDS = 5.0
_REPLAY_SECONDS = 60.0
_HEARTBEAT_SECONDS = 1.0


class EtcdStore:
    def __init__(self, address: Address, tls: Tls | None = None) -> None:
        self.on_lost: Callable[[StoreError], None] = lambda _: None  # The server must then restart.
        self._address = address
        self._tls = tls
        self._layout = Layout(address.prefix)
        self._is_open = False
        self._tasks: set[asyncio.Task[Any]] = set()
        self._writing: dict[str, asyncio.Task[int]] = {}
        self._next_head_read: asyncio.Task[None] | None = None
        self._reading_head = asyncio.Lock()
        self._slots = asyncio.Semaphore(_MAX_CONCURRENT_WRITES)
        self._has_warned = False

    @property
    def is_reachable(self) -> bool:
        return self._is_open and self._members.are_reachable and not self._follower.failure

    async def open(self, feed: Feed) -> Snapshot:
        self._members = Members(self._address, self._tls)
        self._is_open = True
        try:
            snapshot, following = await self._load(await self._start_of_history())
        except BaseException as error:
            await self.close()
            if isinstance(error, StoreError):
                raise StoreError(f"cannot open the store {self._address}: {error}") from None
            raise
        self._follower.feed = feed
        following.add_done_callback(lambda _: self._follower.failure and self.on_lost(self._follower.failure))
        self._spawn(self._heartbeat())
        return snapshot

    def commit(self, write: Write, guards: Sequence[Guard] = ()) -> Awaitable[int]:
        self._require_open()
        task = self._writing[write.key] = self._spawn(self._commit(write, guards))
        task.add_done_callback(lambda _: self._writing.get(write.key) is task and self._writing.pop(write.key))
        return asyncio.shield(task)

    def busy(self, key: str) -> Awaitable[None] | None:
        return _ended(task) if (task := self._writing.get(key)) else None

    async def catch_up(self) -> None:
        """Waits for the feed to reach the head. Callers share a read of it, but never one that began earlier."""
        self._require_open()
        if self._next_head_read is None:
            self._next_head_read = self._spawn(self._read_head())
        await asyncio.shield(self._next_head_read)

    async def compact(self, revision: int) -> None:
        """Advances the start of this cluster's history. etcd itself is compacted only if mkp is its sole user."""
        self._require_open()
        revision, key = min(revision, self._follower.revision), self._layout.compacted
        while revision > _number(mark := await self._members.read(pb.RangeRequest(key=key))):
            if (await self._members.ask("Txn", put_number(key, revision, revision_of(mark)))).succeeded:
                break
        else:
            return
        if await self._has_etcd_to_itself():
            with suppress(Compacted):
                await self._members.ask("Compact", pb.CompactionRequest(revision=revision))
        elif not self._has_warned:
            self._has_warned = True
            log.warning("etcd holds other keys too, so mkp leaves it uncompacted: use its --auto-compaction-retention")

    async def close(self) -> None:
        if self._is_open:
            if self._writing:
                await asyncio.wait(self._writing.values())
            self._is_open = False
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await self._members.aclose()

    async def _start_of_history(self) -> int:
        key = self._layout.format
        while not (found := await self._members.read(pb.RangeRequest(key=key))).kvs:
            await self._members.ask("Txn", put_number(key, FORMAT_VERSION, 0))
        if (version := _number(found)) != FORMAT_VERSION:
            raise StoreError(f"it has format {version}, and this mkp reads format {FORMAT_VERSION}: upgrade mkp")
        return max(revision_of(found), _number(await self._members.read(pb.RangeRequest(key=self._layout.compacted))))

    async def _load(self, position: int) -> tuple[Snapshot, asyncio.Task[None]]:
        """Loads the values at `position` and the changes since, or starts later if that history is incomplete."""
        while True:
            self._follower = follower = Follower(self._members, self._layout)
            head = await self._members.read(self._layout.head_request)
            try:
                changes: list[CommittedWrite] = await follower.start_at(position)
                compacted, follower.feed = follower.revision, changes.extend
                following = self._spawn(follower.run())
                await follower.reach(revision_of(head), _REPLAY_SECONDS)
                return Snapshot(compacted, changes), following
            except Compacted:
                position = await follower.oldest_position()
            except PositionLost:
                position = head.header.revision

    async def _heartbeat(self) -> None:
        """Reads periodically, because a watch does not notice that its member has gone silent."""
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            with suppress(StoreError):
                await self.catch_up()

    async def _read_head(self) -> None:
        async with self._reading_head:
            self._next_head_read, known = None, self._follower.revision
            newest = revision_of(await self._members.read(self._layout.head_request))
        if newest < known:
            self._follower.give_up("etcd has gone back in time, or the cluster's keys were deleted")
        await self._follower.reach(newest, _FEED_SECONDS)

    async def _commit(self, write: Write, guards: Sequence[Guard]) -> int:
        if not write.fits(write.previous):
            raise CompareFailed(write.key)
        async with self._slots:
            if not (self.is_reachable and self._members.current.is_connected):
                await self.catch_up()  # A write that is never sent has a known outcome.
            return await self._send_with_id(write, guards)

    async def _send_with_id(self, write: Write, guards: Sequence[Guard]) -> int:
        self._follower.write_ids[write_id := os.urandom(12)] = 0
        try:
            return await self._send(write, guards, write_id)
        except WriteTooLarge:
            if not (write.deletes and write.value):
                raise
            return await self._send(replace(write, value=b""), guards, write_id)  # Whatever was stored can be deleted.
        finally:
            del self._follower.write_ids[write_id]

    async def _send(self, write: Write, guards: Sequence[Guard], write_id: bytes) -> int:
        member, request = self._members.current, self._layout.transaction(write, guards, write_id)
        try:
            reply = await member.kv.Txn(request, timeout=WRITE_SECONDS, metadata=NEEDS_LEADER)
        except grpc.aio.AioRpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                self._members.leave(member)
            return await self._outcome_after(error, write_id)
        if not reply.succeeded:
            await self._follower.reach(revision_of(reply.responses[0].response_range), _FEED_SECONDS)
            raise CompareFailed(write.key)
        try:
            await self._follower.reach(reply.header.revision, _FEED_SECONDS)
        except StoreError as error:
            raise OutcomeUnknown(f"the write cannot be confirmed: {error}") from None
        return int(reply.header.revision)

    async def _outcome_after(self, error: grpc.aio.AioRpcError, write_id: bytes) -> int:
        """Finds out whether a failed call committed. A resend could create a key again after another's delete."""
        why = error.details() or error.code().name
        if "request is too large" in why or "larger than max" in why:
            raise WriteTooLarge(f"the object is too large for etcd, whose --max-request-bytes sets the limit: {why}")
        if why in ("etcdserver: no leader", "etcdserver: too many requests", "etcdserver: permission denied"):
            raise StoreError(f"etcd refused the write: {why}")
        is_settled = False
        with suppress(StoreError):
            await self.catch_up()
            is_settled = "database space exceeded" in why  # etcd says this of the write that filled it, too.
        if (revision := self._follower.write_ids[write_id]) and revision <= self._follower.revision:
            return revision
        if is_settled:
            raise StoreError(f"etcd refused the write: {why}")
        raise OutcomeUnknown(f"etcd did not answer, so the write may or may not happen: {why}")

    async def _has_etcd_to_itself(self) -> bool:
        for start, end in ((b"\0", self._layout.start), (self._layout.end, b"\0")):
            try:
                if (await self._members.read(pb.RangeRequest(key=start, range_end=end, limit=1, keys_only=True))).kvs:
                    return False
            except StoreError:
                return False
        return True

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    def _require_open(self) -> None:
        if not self._is_open:
            raise StoreError("the store is closed")


async def _ended(task: asyncio.Task[int]) -> None:
    await asyncio.wait([task])


def _number(reply: Any) -> int:
    if reply.kvs and not reply.kvs[0].value.isdigit():
        raise StoreError(f"the key {reply.kvs[0].key!r} in etcd was not written by mkp")
    return int(reply.kvs[0].value) if reply.kvs else 0
