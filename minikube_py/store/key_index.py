"""The in-memory index of the disk and memory stores, like etcd's key index."""

from collections import deque
from collections.abc import Iterable
from itertools import takewhile

from minikube_py.store.contract import CommittedWrite


class KeyIndex:
    """Tracks each key's current revision, and the revision at which each old record became garbage."""

    def __init__(self, compacted: int = 0) -> None:
        self.revision = compacted
        self.compacted = compacted
        self.current: dict[str, int] = {}
        self._superseded: deque[tuple[int, int]] = deque()  # (superseded at this revision, the record's revision)

    def record(self, changes: Iterable[CommittedWrite]) -> None:
        for revision, write in changes:
            if revision > self.revision:
                self.revision = revision
            if write.previous and revision > self.compacted:
                self._superseded.append((revision, write.previous))
            if write.deletes:
                del self.current[write.key]
                self._superseded.append((revision, revision))
            else:
                self.current[write.key] = revision

    def garbage_at(self, revision: int) -> list[int]:
        """The records that compacting to `revision` removes."""
        return [record for _, record in takewhile(lambda each: each[0] <= revision, self._superseded)]

    def compact(self, revision: int) -> None:
        self.compacted = max(self.compacted, revision)
        while self._superseded and self._superseded[0][0] <= revision:
            self._superseded.popleft()
