"""A memory store that another process keeps a journal of, so that objects outlive the API server's process."""

from collections.abc import Sequence
from typing import Protocol

import msgspec

from minikube_py.store.contract import CommittedWrite, Guard, Snapshot, Write
from minikube_py.store.memory import MemoryStore

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Snapshot).decode


class Journal(Protocol):
    entries: Sequence[bytes]  # Those that it had when it was opened.

    def add(self, entry: bytes, *, replaces: bool) -> None:
        """Adds an entry, which may replace all earlier ones."""

    def close(self) -> None: ...


class JournaledStore(MemoryStore):
    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self._journal = journal
        for compacted, changes in map(_decode, journal.entries):
            self._index.compact(compacted)
            self._index.revision = max(self._index.revision, compacted)
            self._index.record(changes)
            self._records.update(changes)

    async def commit(self, write: Write, guards: Sequence[Guard] = ()) -> int:
        revision = await super().commit(write, guards)
        self._send([CommittedWrite(revision, write)], replaces=False)
        return revision

    async def compact(self, revision: int) -> None:
        await super().compact(revision)
        self._send([*map(CommittedWrite._make, self._records.items())], replaces=True)

    async def close(self) -> None:
        await super().close()
        self._journal.close()

    def _send(self, changes: Sequence[CommittedWrite], *, replaces: bool) -> None:
        self._journal.add(_encode(Snapshot(self._index.compacted, changes)), replaces=replaces)
