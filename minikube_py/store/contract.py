"""The interface and guarantees of every store. Revisions only increase, but need not be consecutive."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from msgspec import Struct

FORMAT_VERSION = 1


class Write(Struct, frozen=True, gc=False, array_like=True):
    """One change to one key. Its fields, in this order, are part of the stored format."""

    key: str
    value: bytes  # For a deletion: the final value to show watchers, or empty to show the stored value.
    previous: int  # The revision that the key must be at; 0 if it must not exist.
    deletes: bool = False
    writer: str = ""
    time: float = 0.0

    def fits(self, revision: int) -> bool:
        """Whether the write applies to a key that is at `revision`. A key that does not exist cannot be deleted."""
        return revision == self.previous and (revision > 0 or not self.deletes)


class Guard(NamedTuple):
    """A precondition of a write: another key must be at this revision. Guards are not stored."""

    key: str
    revision: int


class CommittedWrite(NamedTuple):
    revision: int
    write: Write


class Snapshot(NamedTuple):
    """All that a store holds, in revision order: each key's value at `compacted`, then every later change."""

    compacted: int
    changes: Sequence[CommittedWrite]


Feed = Callable[[Sequence[CommittedWrite]], None]


class StoreError(Exception):
    """The store cannot be opened, or a write failed. Except for `OutcomeUnknown`, the write had no effect."""


class WriteTooLarge(StoreError):
    """The value is larger than the store allows."""


class OutcomeUnknown(StoreError):
    """The write may have been committed, or may still be. If so, it appears in the feed."""


class StoreFull(StoreError):
    """There is no room for the write. Compaction may make some."""


class CompareFailed(Exception):
    """The key, or that of a guard, is not at the revision that the write expected."""


class Store(Protocol):
    async def open(self, feed: Feed) -> Snapshot:
        """Returns the store's contents. From then on `feed` gets each change once, in order, when it is durable."""

    def commit(self, write: Write, guards: Sequence[Guard] = ()) -> Awaitable[int]:
        """Compare-and-swap: returns the new revision or raises `CompareFailed`, after the feed has caught up."""

    def busy(self, key: str) -> Awaitable[None] | None:
        """An awaitable that ends with the key's pending write, if it has one. Only a hint, to save a retry."""

    async def compact(self, revision: int) -> None:
        """Discards every value that was replaced or deleted at or before `revision`."""

    async def close(self) -> None: ...


@runtime_checkable
class Shared(Protocol):
    """A store that other servers write to as well, so that the feed can be behind."""

    @property
    def is_reachable(self) -> bool: ...

    async def catch_up(self) -> None:
        """Waits until the feed has had every write that was acknowledged, to anyone, before this call."""
