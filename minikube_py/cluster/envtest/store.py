"""A memory store that has the etcd stand-in keep a journal of it, so that objects outlive the API server's process."""

import socket
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from minikube_py.cluster.envtest import etcd
from minikube_py.store.contract import CommittedWrite, Guard, Snapshot, Write
from minikube_py.store.memory import MemoryStore

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Snapshot).decode


class JournaledStore(MemoryStore):
    def __init__(self, journal: socket.socket, entries: Sequence[bytes]) -> None:
        super().__init__()
        self._journal = journal
        for compacted, changes in map(_decode, entries):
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
        with suppress(ConnectionError):  # The stand-in has stopped, so no later server could ask it for them.
            self._journal.sendall(etcd.framed(_encode(Snapshot(self._index.compacted, changes)), replaces=replaces))
