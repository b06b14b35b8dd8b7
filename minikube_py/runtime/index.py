"""Lookups into an informer's cache by something other than the key."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from itertools import islice
from typing import Generic

from minikube_py.api.meta.objects import Object, ObjectT, controller_of
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.core_v1 import Pod

Indexer = Callable[[ObjectT], Iterable[Hashable]]


class Index(Generic[ObjectT]):
    def __init__(self, indexer: Indexer[ObjectT], objects: Mapping[Key, ObjectT]) -> None:
        self._indexer = indexer
        self._buckets: defaultdict[Hashable, dict[Key, ObjectT]] = defaultdict(dict)
        self._objects = objects
        # The objects that were cached before the index was made. Later changes come through `move`.
        self._unindexed = iter(list(objects))

    def fill(self, most: int | None = None) -> bool:
        """Indexes that many of the earlier objects, or all. Returns whether there were any left."""
        key = None
        for key in islice(self._unindexed, most):
            if (obj := self._objects.get(key)) is not None:
                for value in self._indexer(obj):
                    self._buckets[value][key] = obj
        return key is not None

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
                self._buckets[value][key] = new


def by_namespace(obj: Object) -> Iterable[str]:
    return (obj.metadata.namespace,)


def by_controller(obj: Object) -> Iterable[tuple[str, str]]:
    """By namespace and the UID of the object's controller, which is "" for an orphan."""
    owner = controller_of(obj)
    return ((obj.metadata.namespace, owner.uid if owner else ""),)


def by_node(pod: Pod) -> Iterable[str]:
    return (pod.spec.node_name,) if pod.spec.node_name else ()
