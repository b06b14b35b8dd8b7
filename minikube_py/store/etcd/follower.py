"""Watches etcd and feeds each change once and in order, across broken watches and changes of member."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from itertools import groupby
from typing import Any

import grpc
import msgspec
from aetcd.rpc import rpc_pb2 as pb

from minikube_py.store.contract import CommittedWrite, Feed, StoreError
from minikube_py.store.etcd.layout import Layout, decode_head, decode_write, revision_of
from minikube_py.store.etcd.members import NEEDS_LEADER, PAUSE_SECONDS, Members

log = logging.getLogger(__name__)

_PAGE_KEYS = 500
_PAGE_SECONDS = 30.0


class PositionLost(StoreError):
    """The feed cannot continue without missing changes."""


class Follower:
    def __init__(self, members: Members, layout: Layout) -> None:
        self.revision = 0  # The revision of the last change that was fed.
        # This server's pending writes by ID, each with its revision once it is seen.
        self.write_ids: dict[bytes, int] = {}
        self.failure: PositionLost | None = None
        self.feed: Feed = lambda _: None
        self._members = members
        self._layout = layout
        self._position = 0  # The watch's etcd revision. Any changes between `revision` and this are not mkp's.
        self._writes = 0  # The head's version at `revision`.
        self._moved = asyncio.Event()
        self._stop_watch: Callable[[], object] = lambda: None
        members.on_leaving = lambda: self._stop_watch()

    async def start_at(self, position: int) -> list[CommittedWrite]:
        """Reads every value at this etcd revision, from which the watch will then start."""
        values, start, self._position = [], self._layout.head, position
        while True:
            request = pb.RangeRequest(key=start, range_end=self._layout.data_end, revision=position, limit=_PAGE_KEYS)
            page = await self._members.read(request, _PAGE_SECONDS)
            for each in page.kvs:
                if each.key == self._layout.head:
                    self.revision, self._writes = each.mod_revision, each.version
                    continue
                try:
                    values.append(CommittedWrite(each.mod_revision, decode_write(each.value)))
                except msgspec.DecodeError:
                    raise StoreError(f"the key {each.key!r} in etcd was not written by mkp") from None
            if not page.more:
                return sorted(values, key=lambda change: change.revision)
            start = page.kvs[-1].key + b"\0"

    async def oldest_position(self) -> int:
        """Returns etcd's compaction revision, which etcd reports only to a watch that starts before it."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_PAGE_SECONDS), aclosing(self._watch(1)) as replies:
                async for reply in replies:
                    if reply.compact_revision:
                        return int(reply.compact_revision)
        raise StoreError("etcd did not say how far it is compacted")

    async def reach(self, revision: int, seconds: float | None) -> None:
        """Waits until the feed has delivered this revision."""
        if self.revision < revision:
            member = self._members.current
            try:
                async with asyncio.timeout(seconds):
                    while self.revision < revision and not self.failure:
                        self._moved.clear()
                        await self._moved.wait()
            except TimeoutError:
                self._members.leave(member)
                raise StoreError("etcd's changes do not reach this server in time") from None
        if self.failure:
            raise PositionLost(*self.failure.args)

    def give_up(self, why: str) -> None:
        self.failure = self.failure or PositionLost(f"this server has lost its place in etcd: {why}")
        self._stop_watch()
        self._moved.set()

    async def run(self) -> None:
        """Watches etcd, reconnecting as needed, until `failure` is set."""
        while not self.failure:
            watching = asyncio.create_task(self._follow_one_watch())
            self._stop_watch = watching.cancel
            try:
                await asyncio.wait([watching])
            finally:
                watching.cancel()
            if not watching.cancelled() and (error := watching.exception()):
                self.give_up(str(error) if isinstance(error, PositionLost) else repr(error))
            elif not self.failure:
                await asyncio.sleep(PAUSE_SECONDS)

    async def _watch(self, start: int) -> AsyncGenerator[Any, None]:
        """Yields the replies of one watch until it breaks. The next read picks a member that works."""
        wanted = pb.WatchCreateRequest(key=self._layout.head, range_end=self._layout.data_end, start_revision=start)
        call = self._members.current.watches.Watch(metadata=NEEDS_LEADER)
        try:
            await call.write(pb.WatchRequest(create_request=wanted))
            while (reply := await call.read()) is not grpc.aio.EOF:
                yield reply
        except (grpc.aio.AioRpcError, asyncio.InvalidStateError) as error:
            log.debug("the watch of etcd broke: %s", error)
        finally:
            call.cancel()

    async def _follow_one_watch(self) -> None:
        # Start at a revision already seen, since etcd omits a deletion at exactly its compaction revision.
        async with aclosing(self._watch(self._position)) as replies:
            async for reply in replies:
                if reply.compact_revision:
                    await self._skip_compacted(reply.compact_revision)
                if reply.compact_revision or reply.canceled:
                    return
                self._apply_events(reply.events)

    async def _skip_compacted(self, compacted: int) -> None:
        """Moves past a compaction if it removed only other programs' changes, and else raises `PositionLost`."""
        try:
            head = await self._members.read(pb.RangeRequest(key=self._layout.head, revision=compacted, keys_only=True))
        except StoreError:
            return  # The next watch ends here again.
        if revision_of(head) != self.revision:
            raise PositionLost("changes that it had not seen are compacted")
        self._position = compacted

    def _apply_events(self, events: Sequence[Any]) -> None:
        changes = []
        for revision, group in groupby(events, lambda event: event.kv.mod_revision):
            if revision > self._position:
                changes.append(self._change(revision, [event.kv for event in group]))
        if changes:
            self.feed(changes)
            self.revision = self._position = changes[-1].revision
            self._moved.set()

    def _change(self, revision: int, pairs: list[Any]) -> CommittedWrite:
        if len(pairs) != 2 or pairs[1].key != self._layout.head or pairs[1].version != self._writes + 1:
            raise PositionLost(f"the revision {revision} was not written by mkp, or one before it is missing")
        self._writes += 1
        head = decode_head(pairs[1].value)
        if head.write_id in self.write_ids:
            self.write_ids[head.write_id] = revision
        return CommittedWrite(revision, head.deletion or decode_write(pairs[0].value))
