"""Running totals of what the stored objects use of quotas. They catch up from the log when they are read."""

from typing import Any

from minikube_py.api.rules.quota_usage import MEASURED_KINDS, Usage, usage_of
from minikube_py.api.rules.quotas import TotalUsage
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.storage.watch_cache import Entry, WatchCache

MEASURED = tuple(kind.RESOURCE for kind in MEASURED_KINDS)
_KEY = "quota usage"  # No label can have this name.


class StoredUsage:
    """The totals of one resource."""

    def __init__(self, watch_cache: WatchCache, strategy: Strategy[Any]) -> None:
        self._watch_cache = watch_cache
        self._strategy = strategy
        self._revision = watch_cache.revision
        self._totals: dict[str, TotalUsage] = {}  # By namespace, for those that were asked for and have objects.

    @classmethod
    def within(cls, watch_cache: WatchCache, strategy: Strategy[Any]) -> "StoredUsage":
        """The one that is kept among the cache's indexes."""
        kept: StoredUsage = watch_cache.indexes.get(_KEY) or cls(watch_cache, strategy)
        watch_cache.indexes[_KEY] = kept
        return kept

    def total(self, namespace: str) -> TotalUsage:
        self._catch_up()
        if (total := self._totals.get(namespace)) is None:
            total = TotalUsage(map(self.of, self._watch_cache.entries(namespace)))
            if total:
                self._totals[namespace] = total
        return total

    def of(self, entry: Entry) -> Usage:
        if entry.usage is None:
            resource = self._strategy.resource
            entry.usage = usage_of(resource, self._strategy.load(entry.body) if resource in MEASURED else None)
        usage: Usage = entry.usage
        return usage

    def _catch_up(self) -> None:
        cache = self._watch_cache
        changes, self._revision = cache.changes_to_replay(self._revision), cache.revision
        if changes is None:
            self._totals.clear()
            return
        # Only the first and the last state of each object need to be measured.
        first = {change.after.key: change.before for change in reversed(changes)}
        for key, before in reversed(first.items()):
            if (total := self._totals.get(key.namespace)) is not None:
                if before:
                    total.add(self.of(before), -1)
                if current := cache.get(key):
                    total.add(self.of(current))
        for namespace in {key.namespace for key in first}:
            if not cache.has_any(namespace):
                self._totals.pop(namespace, None)
