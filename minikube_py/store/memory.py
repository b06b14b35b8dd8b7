"""An in-memory store for tests and simulation. It commits at once, and keeps its data when closed and reopened."""

from collections.abc import Iterable, Sequence

from minikube_py.store.contract import CommittedWrite, CompareFailed, Feed, Guard, Snapshot, StoreError, Write
from minikube_py.store.key_index import KeyIndex


class MemoryStore:
    def __init__(self, initial: Iterable[Write] = ()) -> None:
        self._index = KeyIndex()
        self._records: dict[int, Write] = dict(enumerate(initial, 1))
        self._index.record(map(CommittedWrite._make, self._records.items()))
        self._feed: Feed | None = None

    async def open(self, feed: Feed) -> Snapshot:
        self._feed = feed
        return Snapshot(self._index.compacted, [CommittedWrite(*record) for record in self._records.items()])

    async def commit(self, write: Write, guards: Sequence[Guard] = ()) -> int:
        if self._feed is None:
            raise StoreError("the store is closed")
        current = self._index.current
        if not write.fits(current.get(write.key, 0)):
            raise CompareFailed(write.key)
        for key, revision in guards:
            if current.get(key, 0) != revision:
                raise CompareFailed(write.key)
        change = CommittedWrite(self._index.revision + 1, write)
        self._records[change.revision] = write
        self._index.record([change])
        self._feed([change])
        return change.revision

    def busy(self, key: str) -> None:
        return None

    async def compact(self, revision: int) -> None:
        if self._feed is None:
            raise StoreError("the store is closed")
        revision = min(revision, self._index.revision)
        for record in self._index.garbage_at(revision):
            del self._records[record]
        self._index.compact(revision)

    async def close(self) -> None:
        self._feed = None
