"""What every store promises. Revisions only grow, and may have holes."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from msgspec import Struct

FORMAT_VERSION = 1


class Write(Struct, frozen=True, gc=False, array_like=True):
    """One change to one key. Its fields, in this order, are part of the stored format."""

    key: str
    value: bytes  # For a deletion: the key's last word, or empty if that is the value it had.
    previous: int  # The revision that the key must be at; 0 if it must not exist.
    deletes: bool = False
    writer: str = ""
    time: float = 0.0

    def fits(self, revision: int) -> bool:
        """Whether it may follow a key that is at `revision`. What is absent cannot be deleted."""
        return revision == self.previous and (revision > 0 or not self.deletes)


class Guard(NamedTuple):
    """Another key that must be at this revision for a write to be made. It is not stored."""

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
    """The store cannot be opened, or cannot take a write. A write that failed has left no trace."""


class WriteTooLarge(StoreError):
    """The store takes no value of this size."""


class OutcomeUnknown(StoreError):
    """Unlike after any other error, the write may have happened, or may yet. If it does, the feed shows it."""


class StoreFull(StoreError):
    """There is no room for the write. Compaction may make some."""


class CompareFailed(Exception):
    """The key, or that of a guard, is not at the revision that the write expected."""


class Store(Protocol):
    async def open(self, feed: Feed) -> Snapshot:
        """From now on `feed` gets every change once, in revision order, when it is durable."""

    def commit(self, write: Write, guards: Sequence[Guard] = ()) -> Awaitable[int]:
        """Compares and writes. The answer, a revision or `CompareFailed`, follows the feed that explains it."""

    def busy(self, key: str) -> Awaitable[None] | None:
        """If a write to the key is under way, something that ends when it has. Only a hint to save a retry."""

    async def compact(self, revision: int) -> None:
        """Forgets every value that was replaced or deleted at or before `revision`."""

    async def close(self) -> None: ...


@runtime_checkable
class Shared(Protocol):
    """A store that other servers write to as well, so that the feed can be behind."""

    @property
    def is_reachable(self) -> bool: ...

    async def catch_up(self) -> None:
        """Waits until the feed has had every write that was acknowledged, to anyone, before this call."""
