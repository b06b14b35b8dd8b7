"""The watch cache of one resource: its current objects and its recent changes, each encoded once.

It mirrors Kubernetes' watchCache. Gets and lists read the objects, and a watch reads the changes.
"""

import asyncio
from bisect import bisect_right
from collections.abc import Hashable, Iterator
from operator import attrgetter
from typing import Any

from msgspec import Struct

from minikube_py.api.encoding.codec import strict_decoder
from minikube_py.api.messages import RawEvent
from minikube_py.api.meta.errors import Expired
from minikube_py.api.meta.resources import Key
from minikube_py.apiserver.storage.idle_watches import IdleWatches

_FEW_CHANGES = 100
_by_revision = attrgetter("revision")


class Entry(Struct, gc=False):
    """An object at one revision."""

    key: Key
    revision: int
    body: bytes  # JSON, with its resourceVersion.
    time: float
    # Decoded from the body when first needed.
    labels: dict[str, str] | None = None
    fields: dict[str, str] | None = None
    decoded: Any = None
    usage: Any = None
    metadata: Any = None  # As Tables and lists of metadata show it.
    cells: tuple[int, list[Any]] | None = None  # Its row in a Table, and the `serial` of the strategy that made it.


class WatchCacheEvent(Struct, frozen=True, gc=False):
    """One change to one object."""

    revision: int
    resource: str
    before: Entry | None
    after: Entry  # For a deletion, the object's last state, at the revision of the deletion.
    deleted: bool
    signature: str  # See `writer_of`.

    @property
    def writer(self) -> str:
        return self.signature.partition("\n")[0]

    @property
    def user(self) -> str:
        """Empty for the server's own writes, and wherever none was recorded."""
        return self.signature.partition("\n")[2]

    @property
    def type(self) -> str:
        return "DELETED" if self.deleted else "MODIFIED" if self.before else "ADDED"


def writer_of(program: str, user: str) -> str:
    """A write's `writer`: the program, which is whatever it calls itself, and on a second line the proven user."""
    return (program or user).partition("\n")[0] + "\n" + user


class _Labels(Struct):
    labels: dict[str, str] = {}


class _Labelled(Struct):
    metadata: _Labels


def labels_of(entry: Entry) -> dict[str, str]:
    if entry.labels is None:
        entry.labels = strict_decoder(_Labelled)(entry.body).metadata.labels
    return entry.labels


def stamp(value: bytes, revision: int) -> bytes:
    """Adds the resourceVersion, which stored bytes lack. Only `kind` and `apiVersion` precede `metadata`."""
    return value.replace(b'"metadata":{', b'"metadata":{"resourceVersion":"%d",' % revision, 1)


def unstamp(entry: Entry) -> bytes:
    return entry.body.replace(b'"resourceVersion":"%d",' % entry.revision, b"", 1)


def restamp(entry: Entry, revision: int) -> bytes:
    return entry.body.replace(b'"resourceVersion":"%d"' % entry.revision, b'"resourceVersion":"%d"' % revision, 1)


class WatchCache:
    def __init__(self, name: str, compacted: int) -> None:
        self.name = name
        self.compacted = compacted  # The log has every change after this revision.
        self.revision = compacted  # The revision of the resource's latest change.
        self.watchers: dict[asyncio.Event, None] = {}  # The server's own loops. Ordered, so that a simulation replays.
        self.idle_watches = IdleWatches[Entry]()
        # The latest batch for each set of watch options (first revision, last revision, events), to be shared.
        self.shared_batches: dict[Hashable, tuple[int, int, list[RawEvent]]] = {}
        self.indexes: dict[Hashable, Any] = {}  # See `Index`.
        self._namespaces: dict[str, dict[str, Entry]] = {}
        self._unsorted: set[str] = set()  # Namespaces that have had an addition since their last list.
        self._log: list[WatchCacheEvent] = []

    def get(self, key: tuple[str, str]) -> Entry | None:
        namespace, name = key
        names = self._namespaces.get(namespace)
        return names.get(name) if names else None

    @property
    def is_empty(self) -> bool:
        return not self._namespaces

    def has_any(self, namespace: str) -> bool:
        """Whether the namespace has any object. For a cluster-scoped resource, pass the empty string."""
        return namespace in self._namespaces

    def count(self, namespace: str = "") -> int:
        return len(self._namespaces.get(namespace, ())) if namespace else sum(map(len, self._namespaces.values()))

    def entries(self, namespace: str = "") -> Iterator[Entry]:
        """The current objects of one namespace, or of all."""
        for names in [self._namespaces.get(namespace, {})] if namespace else self._namespaces.values():
            yield from names.values()

    def snapshot(self, namespace: str, revision: int) -> list[Entry]:
        """The objects as they were at `revision`, in key order."""
        later = [change for change in self.since(revision) if namespace in ("", change.after.key.namespace)]
        current: list[Entry] = []
        for each in [namespace] if namespace else sorted(self._namespaces):
            current += self._in_order(each).values()
        if not later:
            return current
        state = {entry.key: entry for entry in current}
        for change in reversed(later):
            if change.before is None:
                del state[change.after.key]
            else:
                state[change.after.key] = change.before
        return sorted(state.values(), key=attrgetter("key"))

    def _in_order(self, namespace: str) -> dict[str, Entry]:
        """A namespace's objects by name. The order is kept between lists, since a sort blocks the event loop."""
        names = self._namespaces.get(namespace, {})
        if namespace in self._unsorted:
            self._unsorted.remove(namespace)
            names = self._namespaces[namespace] = {name: names[name] for name in sorted(names)}
        return names

    def since(self, revision: int, limit: int | None = None) -> list[WatchCacheEvent]:
        if revision < self.compacted:
            raise Expired(f"too old resource version: {revision} ({self.compacted})")
        start = bisect_right(self._log, revision, key=_by_revision)
        return self._log[start : limit and start + limit]

    def changes_to_replay(self, revision: int) -> list[WatchCacheEvent] | None:
        """What brings an index from that revision up to date, or None if it must start anew or that is less work."""
        if revision < self.compacted:
            return None
        changes = self.since(revision)
        return None if len(changes) > _FEW_CHANGES and len(changes) > self.count() else changes

    def put(self, entry: Entry) -> None:
        namespace, name = entry.key
        if name not in (names := self._namespaces.setdefault(namespace, {})):
            self._unsorted.add(namespace)
        names[name] = entry

    def record(self, change: WatchCacheEvent) -> None:
        self._log.append(change)
        if change.before:
            self.idle_watches.wake_for(change.before, self.revision)
        self.idle_watches.wake_for(change.after, self.revision)
        self.revision = change.revision
        if not change.deleted:
            self.put(change.after)
            return
        namespace, name = change.after.key
        del self._namespaces[namespace][name]
        if not self._namespaces[namespace]:
            del self._namespaces[namespace]
            self._unsorted.discard(namespace)

    def compact(self, revision: int) -> None:
        # A quiet resource loses nothing, so its watches outlive the compaction of busier ones.
        if count := bisect_right(self._log, revision, key=_by_revision):
            self.compacted = self._log[count - 1].revision
            del self._log[:count]

    def forget(self) -> None:
        self._namespaces.clear()
        self._log.clear()
        self.indexes.clear()
        self.shared_batches.clear()

    def wake_watchers(self, *, for_bookmarks: bool = False) -> None:
        """Wakes everything that follows the resource, though it has not changed."""
        self.idle_watches.wake_all(self.revision, for_bookmarks=for_bookmarks)
        self.announce_changes()

    def announce_changes(self) -> None:
        """Follows a series of calls to `record`."""
        self.shared_batches.clear()
        for watcher in self.watchers:
            watcher.set()
