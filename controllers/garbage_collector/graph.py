"""The graph of owners and dependents, built from the caches, as by kube-controller-manager's `GraphBuilder`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from minikube_py.api import Object, Resource
from minikube_py.api.meta.objects import FOREGROUND_FINALIZER, ORPHAN_FINALIZER
from minikube_py.api.types.meta_v1 import OwnerReference


class Node(NamedTuple):
    resource: Resource
    object: Object


class OwnerState(Enum):
    PRESENT = auto()
    WAITING = auto()  # In foreground deletion: its dependents must be deleted first.
    GONE = auto()
    UNCACHED = auto()  # The server has it but the caches do not, so no watch may report its deletion.


def is_waiting(obj: Object) -> bool:
    return obj.is_deleting and FOREGROUND_FINALIZER in obj.metadata.finalizers


def is_orphaning(obj: Object) -> bool:
    return obj.is_deleting and ORPHAN_FINALIZER in obj.metadata.finalizers


class OwnerGraph:
    """All objects by UID, linked by their `ownerReferences`. It calls `enqueue` with each UID that may need work."""

    def __init__(self, enqueue: Callable[[str], None]) -> None:
        self.nodes: dict[str, Node] = {}
        self.deleting_since: dict[str, int] = {}  # The revision at which an object was first seen waiting or orphaning.
        self.departed: dict[str, Resource] = {}  # Owners that have left the caches but still have dependents.
        self._dependents: defaultdict[str, dict[str, None]] = defaultdict(dict)  # An ordered set for each owner.
        self._enqueue = enqueue

    def update(self, resource: Resource, old: Object | None, new: Object | None) -> None:
        if new is not None:
            self._put(resource, old, new)
        elif old is not None:
            self._remove(resource, old)

    def dependents(self, uid: str) -> Iterator[Node]:
        return (self.nodes[each] for each in self._dependents.get(uid, ()))

    def is_blocked(self, uid: str) -> bool:
        """Whether a dependent holds up the owner's foreground deletion. A cycle does not, or it would never end."""
        return not all(self._waits_for(each, uid) for each in self._blockers(uid))

    def owner_state(self, dependent: Object, reference: OwnerReference) -> OwnerState:
        """The owner's state according to the caches, which may be behind."""
        if (node := self.nodes.get(reference.uid)) is None:
            return OwnerState.GONE
        meta = node.object.metadata
        is_named = (node.resource.kind, meta.name) == (reference.kind, reference.name)
        if not is_named or meta.namespace not in ("", dependent.metadata.namespace):
            return OwnerState.GONE
        return OwnerState.WAITING if is_waiting(node.object) else OwnerState.PRESENT

    def _put(self, resource: Resource, old: Object | None, new: Object) -> None:
        meta = new.metadata
        self.nodes[meta.uid] = Node(resource, new)
        if old is None or old.metadata.owner_references != meta.owner_references:
            if old is not None:
                self._unlink(old)
            for reference in meta.owner_references:
                self._dependents[reference.uid][meta.uid] = None
            if any(self.owner_state(new, each) is not OwnerState.PRESENT for each in meta.owner_references):
                self._enqueue(meta.uid)
        if is_waiting(new) or is_orphaning(new):
            self.deleting_since.setdefault(meta.uid, int(meta.resource_version))
            self._enqueue(meta.uid)
            if is_waiting(new) and not (old and is_waiting(old)):
                self._enqueue_dependents(meta.uid)

    def _remove(self, resource: Resource, old: Object) -> None:
        uid = old.metadata.uid
        if known := self.nodes.pop(uid, None):
            self._unlink(known.object)
        self.deleting_since.pop(uid, None)
        if uid in self._dependents:
            self.departed[uid] = resource
        self._enqueue_dependents(uid)

    def _unlink(self, obj: Object) -> None:
        for reference in obj.metadata.owner_references:
            self._dependents[reference.uid].pop(obj.metadata.uid, None)
            if not self._dependents[reference.uid]:
                del self._dependents[reference.uid]
                self.departed.pop(reference.uid, None)
            if (owner := self.nodes.get(reference.uid)) and is_waiting(owner.object):
                self._enqueue(reference.uid)

    def _enqueue_dependents(self, uid: str) -> None:
        for each in self._dependents.get(uid, ()):
            self._enqueue(each)

    def _blockers(self, uid: str) -> Iterator[Object]:
        for _, dependent in self.dependents(uid):
            if any(each.uid == uid and each.block_owner_deletion for each in dependent.metadata.owner_references):
                yield dependent

    def _waits_for(self, start: Object, uid: str) -> bool:
        """Whether the deletion of `start` is blocked, directly or not, by the object `uid`."""
        seen, frontier = set(), [start]
        while frontier:
            if (obj := frontier.pop()).metadata.uid == uid:
                return True
            if is_waiting(obj) and obj.metadata.uid not in seen:
                seen.add(obj.metadata.uid)
                frontier += self._blockers(obj.metadata.uid)
        return False
