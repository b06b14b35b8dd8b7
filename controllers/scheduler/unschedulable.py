"""The pods that fit nowhere, filed under the cluster events that could make them fit, as in kube-scheduler's queue.

An event is a constant here, `VOLUME_CHANGED`, a `ClaimChanged`, or an `IndexKey` at which a pod was added or removed.
"""

from collections.abc import Callable, Hashable, Iterable

from minikube_py.api import Key

NODE_CHANGED = "node changed"  # A node was added, removed or changed. Every pod is retried on this.
POD_REMOVED = "pod removed"  # A pod left its node, or uses it differently.


class UnschedulablePods:
    def __init__(self, retry: Callable[[Key], None]) -> None:
        self._retry = retry
        self._events_of: dict[Key, set[Hashable]] = {}
        self._pods_for: dict[Hashable, dict[Key, None]] = {}

    def __bool__(self) -> bool:
        return bool(self._events_of)

    def add(self, key: Key, events: Iterable[Hashable]) -> None:
        self.drop(key)
        self._events_of[key] = {NODE_CHANGED, *events}
        for event in self._events_of[key]:
            self._pods_for.setdefault(event, {})[key] = None

    def drop(self, key: Key) -> None:
        for event in self._events_of.pop(key, ()):
            del self._pods_for[event][key]
            if not self._pods_for[event]:
                del self._pods_for[event]

    def wake(self, *events: Hashable) -> None:
        for event in events:
            for key in list(self._pods_for.get(event, ())):
                self.drop(key)
                self._retry(key)
