"""Indexes of a watch cache's objects. Each catches up from the log when it is read, so it costs a write nothing."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, Generic, TypeVar

from minikube_py.apiserver.storage.watch_cache import Entry, WatchCache, WatchCacheEvent

V = TypeVar("V", bound=Hashable)

_MOST_INDEXES = 16  # Of one resource. Clients choose the labels that are indexed.


class Index(Generic[V]):
    def __init__(self, watch_cache: WatchCache, value_of: Callable[[Entry], V]) -> None:
        self._watch_cache = watch_cache
        self._value_of = value_of
        self._revision = watch_cache.revision
        self._namespaces: dict[str, dict[V, dict[tuple[str, str], Entry]]] = {}  # Only those that were asked for.

    @classmethod
    def of(cls, watch_cache: WatchCache, name: Hashable, value_of: Callable[[Entry], V]) -> "Index[V]":
        """The cache's index of that name. The one that has been unused for longest makes room for it."""
        indexes: dict[Hashable, Index[Any]] = watch_cache.indexes
        indexes[name] = indexes.pop(name) if name in indexes else cls(watch_cache, value_of)
        if len(indexes) > _MOST_INDEXES:
            del indexes[next(iter(indexes))]
        return indexes[name]

    def groups(self, namespace: str) -> Mapping[V, Mapping[tuple[str, str], Entry]]:
        """The current objects of one namespace, or for "" of all, by their value."""
        self._catch_up()
        if (groups := self._namespaces.get(namespace)) is None:
            groups = {}
            for entry in self._watch_cache.entries(namespace):
                groups.setdefault(self._value_of(entry), {})[entry.key] = entry
            if groups:
                self._namespaces[namespace] = groups
        return groups

    def unread(self, namespace: str) -> list[Entry]:
        """The objects whose values the next call of `groups` will read."""
        changes = self._changes()
        changed = [each for change in changes or () for each in (change.before, change.after) if each]
        if changes is None or namespace not in self._namespaces:
            return [*changed, *self._watch_cache.entries(namespace)]
        return changed

    def _changes(self) -> list[WatchCacheEvent] | None:
        return self._watch_cache.changes_to_replay(self._revision) if self._namespaces else None

    def _catch_up(self) -> None:
        changes, self._revision = self._changes(), self._watch_cache.revision
        if changes is None:
            self._namespaces.clear()
            return
        for change in changes:
            for namespace in self._namespaces.keys() & {change.after.key.namespace, ""}:
                groups = self._namespaces[namespace]
                if change.before:
                    del (group := groups[value := self._value_of(change.before)])[change.before.key]
                    if not group:
                        del groups[value]
                if not change.deleted:
                    groups.setdefault(self._value_of(change.after), {})[change.after.key] = change.after
                if not groups:
                    del self._namespaces[namespace]
