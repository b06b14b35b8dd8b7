"""Lookups into an informer's cache by something other than the key."""

from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Generic

from minikube_py.api.meta.objects import Object, ObjectT, controller_of
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.core_v1 import Pod

Indexer = Callable[[ObjectT], Iterable[Hashable]]


class Index(Generic[ObjectT]):
    def __init__(self, indexer: Indexer[ObjectT]) -> None:
        self._indexer = indexer
        self._buckets: dict[Hashable, dict[Key, ObjectT]] = {}

    def __getitem__(self, value: Hashable) -> Collection[ObjectT]:
        """A live view: copy it before an `await`."""
        return bucket.values() if (bucket := self._buckets.get(value)) else ()

    def move(self, key: Key, old: ObjectT | None, new: ObjectT | None) -> None:
        values = () if new is None else tuple(self._indexer(new))
        for value in () if old is None else self._indexer(old):
            if value not in values and (bucket := self._buckets.get(value)):
                bucket.pop(key, None)
                if not bucket:
                    del self._buckets[value]
        if new is not None:
            for value in values:
                self._buckets.setdefault(value, {})[key] = new


def by_namespace(obj: Object) -> Iterable[str]:
    return (obj.metadata.namespace,)


def by_controller(obj: Object) -> Iterable[tuple[str, str]]:
    """By namespace and the UID of the managing owner, which is "" for an orphan."""
    owner = controller_of(obj)
    return ((obj.metadata.namespace, owner.uid if owner else ""),)


def by_node(pod: Pod) -> Iterable[str]:
    return (pod.spec.node_name,) if pod.spec.node_name else ()
