"""Pods that fit nowhere, filed under the changes that could help them.

A topic is one of the constants here, an anchor at which a pod comes or goes, or the `ClaimTopic` of a claim.
"""

from collections.abc import Callable, Hashable, Iterable

from minikube_py.api import Key

NODES = "nodes"  # A node came, went or changed. Every pod awaits that.
ROOM = "room"  # A pod left its node, or counts differently there.


class Waiting:
    def __init__(self, retry: Callable[[Key], None]) -> None:
        self._retry = retry
        self._topics_of: dict[Key, set[Hashable]] = {}
        self._pods_for: dict[Hashable, dict[Key, None]] = {}

    def __bool__(self) -> bool:
        return bool(self._topics_of)

    def add(self, key: Key, topics: Iterable[Hashable]) -> None:
        self.drop(key)
        self._topics_of[key] = {NODES, *topics}
        for topic in self._topics_of[key]:
            self._pods_for.setdefault(topic, {})[key] = None

    def drop(self, key: Key) -> None:
        for topic in self._topics_of.pop(key, ()):
            del self._pods_for[topic][key]
            if not self._pods_for[topic]:
                del self._pods_for[topic]

    def wake(self, *topics: Hashable) -> None:
        for topic in topics:
            for key in list(self._pods_for.get(topic, ())):
                self.drop(key)
                self._retry(key)
