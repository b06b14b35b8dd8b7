"""What every store promises. Each promise is one that etcd can keep too."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol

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


class Change(NamedTuple):
    revision: int
    write: Write


class Snapshot(NamedTuple):
    """All that a store holds, in revision order: each key's value at `compacted`, then every later change."""

    compacted: int
    changes: Sequence[Change]


Feed = Callable[[Sequence[Change]], None]


class StoreError(Exception):
    """The store cannot be opened, or cannot take a write. A write that failed has left no trace."""


class CompareFailed(Exception):
    """The key is not at the revision that the write expected."""


class Store(Protocol):
    async def open(self, feed: Feed) -> Snapshot:
        """From now on `feed` gets every change once, in revision order, when it is durable."""

    def commit(self, write: Write) -> Awaitable[int]:
        """Compares and writes. The answer, a revision or `CompareFailed`, follows the feed that explains it."""

    def busy(self, key: str) -> Awaitable[None] | None:
        """If a write to the key is under way, something that ends when it has. Only a hint to save a retry."""

    async def compact(self, revision: int) -> None:
        """Forgets every value that was replaced or deleted at or before `revision`."""

    async def close(self) -> None: ...
