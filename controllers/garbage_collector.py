"""The garbage collector: it deletes what has no owner left, and carries out foreground and orphan deletions."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from minikube_py.api import ApiError, Json, Key, NotFound, Object, Resource, decode, encode, replace
from minikube_py.api.meta.objects import FOREGROUND_FINALIZER, ORPHAN_FINALIZER, PartialObject
from minikube_py.api.meta.resources import group_of
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from minikube_py.api.types.meta_v1 import DeleteOptions, OwnerReference, Preconditions
from minikube_py.runtime import Manager

from .shared.base import FIELD_MANAGER, Loop, together
from .shared.discovery_informers import RECHECK_SECONDS, DiscoveryInformers


class Node(NamedTuple):
    resource: Resource
    object: Object


class Owner(Enum):
    PRESENT = auto()
    WAITING = auto()  # For its dependents to be deleted first.
    GONE = auto()
    UNCACHED = auto()  # The server has it, but no watch may ever tell of its end.


def _is_waiting(obj: Object) -> bool:
    return obj.is_deleting and FOREGROUND_FINALIZER in obj.metadata.finalizers


def _is_orphaning(obj: Object) -> bool:
    return obj.is_deleting and ORPHAN_FINALIZER in obj.metadata.finalizers


class GarbageCollector(Loop):
    """Its keys are UIDs."""

    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "garbage-collector-controller")
        self._nodes: dict[str, Node] = {}
        self._dependents: defaultdict[str, dict[str, None]] = defaultdict(dict)  # By the owner's UID, in order.
        self._marked: dict[str, int] = {}  # The revision at which an object was first seen waiting or orphaning.
        self._departed: dict[str, Resource] = {}  # Owners that left their caches, while they have dependents.
        self._lookups: dict[tuple[Resource, Key, str], asyncio.Task[Owner]] = {}
        self._controller = manager.controller(self.name, self.reconcile, workers=256)
        self._everything = manager.shared(DiscoveryInformers)
        self._everything.on_change(self._changed)

    def _changed(self, resource: Resource, old: Object | None, new: Object | None) -> None:
        if new is None:
            assert old is not None
            if known := self._nodes.pop(old.metadata.uid, None):
                self._unlink(known.object)
            self._marked.pop(old.metadata.uid, None)
            if old.metadata.uid in self._dependents:
                self._departed[old.metadata.uid] = resource
            self._wake_dependents(old)
            return
        meta = new.metadata
        self._nodes[meta.uid] = Node(resource, new)
        relinked = old is None or old.metadata.owner_references != meta.owner_references
        if relinked:
            if old is not None:
                self._unlink(old)
            for reference in meta.owner_references:
                self._dependents[reference.uid][meta.uid] = None
            if any(self._cached_state(new, each) is not Owner.PRESENT for each in meta.owner_references):
                self._controller.enqueue(meta.uid)
        if _is_waiting(new) or _is_orphaning(new):
            self._marked.setdefault(meta.uid, int(meta.resource_version))
            self._controller.enqueue(meta.uid)
            if _is_waiting(new) and not (old and _is_waiting(old)):
                self._wake_dependents(new)

    def _unlink(self, obj: Object) -> None:
        for reference in obj.metadata.owner_references:
            self._dependents[reference.uid].pop(obj.metadata.uid, None)
            if not self._dependents[reference.uid]:
                del self._dependents[reference.uid]
                self._departed.pop(reference.uid, None)
            if (owner := self._nodes.get(reference.uid)) and _is_waiting(owner.object):
                self._controller.enqueue(reference.uid)

    def _wake_dependents(self, owner: Object) -> None:
        for uid in self._dependents.get(owner.metadata.uid, ()):
            self._controller.enqueue(uid)

    async def reconcile(self, uid: str) -> float | None:
        await self._everything.until_synced()
        await self._see_dependents(uid)
        if (node := self._nodes.get(uid)) is None:
            return None
        obj = node.object
        if not obj.is_deleting:
            return await self._collect(node)
        if _is_orphaning(obj):
            await together([self._disown(each, {uid}) for each in self._dependents_of(uid)])
            await self._remove_finalizer(node, ORPHAN_FINALIZER)
        elif _is_waiting(obj) and all(self._waits_for(each, uid) for each in self._blockers(uid)):
            await self._remove_finalizer(node, FOREGROUND_FINALIZER)
        return None

    async def _see_dependents(self, uid: str) -> None:
        """Or a dependent that was made just before the deletion would be neither orphaned nor waited for."""
        if revision := self._marked.get(uid):
            await self._everything.catch_up(self._nodes[uid].object.metadata.namespace, revision)

    async def _collect(self, node: Node) -> float | None:
        obj = node.object
        owners = {each.uid: await self._state(node, each) for each in obj.metadata.owner_references}
        if not (leaving := {uid for uid, state in owners.items() if state in (Owner.WAITING, Owner.GONE)}):
            return RECHECK_SECONDS if Owner.UNCACHED in owners.values() else None
        for uid in leaving:
            await self._see_dependents(uid)  # Its own dependents decide how this object is deleted.
        if len(leaving) < len(owners):
            await self._disown(node, leaving)
        elif Owner.WAITING in owners.values() and obj.metadata.uid in self._dependents:
            await self._delete(node, "Foreground")
        elif ORPHAN_FINALIZER in obj.metadata.finalizers:
            await self._delete(node, "Orphan")
        else:
            await self._delete(node, "Foreground" if FOREGROUND_FINALIZER in obj.metadata.finalizers else "Background")
        return None

    def _dependents_of(self, uid: str) -> Iterator[Node]:
        return (self._nodes[each] for each in self._dependents.get(uid, ()))

    def _blockers(self, uid: str) -> Iterator[Object]:
        for _, dependent in self._dependents_of(uid):
            if any(each.uid == uid and each.block_owner_deletion for each in dependent.metadata.owner_references):
                yield dependent

    def _waits_for(self, start: Object, uid: str) -> bool:
        """Whether `start` is itself held up by `uid`. In such a cycle, somebody has to go first."""
        seen, frontier = set(), [start]
        while frontier:
            if (obj := frontier.pop()).metadata.uid == uid:
                return True
            if _is_waiting(obj) and obj.metadata.uid not in seen:
                seen.add(obj.metadata.uid)
                frontier += self._blockers(obj.metadata.uid)
        return False

    def _cached_state(self, dependent: Object, reference: OwnerReference) -> Owner:
        if (node := self._nodes.get(reference.uid)) is None:
            return Owner.GONE
        meta = node.object.metadata
        is_named = (node.resource.kind, meta.name) == (reference.kind, reference.name)
        if not is_named or meta.namespace not in ("", dependent.metadata.namespace):
            return Owner.GONE
        return Owner.WAITING if _is_waiting(node.object) else Owner.PRESENT

    async def _state(self, dependent: Node, reference: OwnerReference) -> Owner:
        if (cached := self._cached_state(dependent.object, reference)) is not Owner.GONE:
            return cached
        # The cache may only be behind, so nothing is deleted on its word.
        namespace = dependent.object.metadata.namespace
        if (resource := self._everything.resources.get((group_of(reference.api_version), reference.kind))) is None:
            if (was := self._departed.get(reference.uid)) and await self._is_undefined(was):
                return Owner.GONE
            raise ApiError(f"its owner's kind, {reference.kind} in {reference.api_version}, is not served")
        elsewhere = self._nodes.get(reference.uid)
        if resource.namespaced and (not namespace or (elsewhere and elsewhere.object.metadata.namespace != namespace)):
            self._warn_of_namespace(dependent, reference)
            if not namespace:
                return Owner.PRESENT  # There is no namespace to look in, so its absence can never be shown.
        # All the dependents of one owner share one read.
        wanted = resource, Key(namespace if resource.namespaced else "", reference.name), reference.uid
        if wanted not in self._lookups:
            self._lookups[wanted] = asyncio.create_task(self._live_state(*wanted))
            self._lookups[wanted].add_done_callback(lambda _: self._lookups.pop(wanted))
        return await self._lookups[wanted]

    async def _is_undefined(self, resource: Resource) -> bool:
        """A kind that has only stopped being served keeps its objects. One whose definition is deleted does not."""
        definitions = CustomResourceDefinition.RESOURCE
        try:
            await self.client.send(
                definitions.request("get", name=resource.full_name, view="metadata", agent=self.name)
            )
        except NotFound:
            return True
        return False

    async def _live_state(self, resource: Resource, key: Key, uid: str) -> Owner:
        try:
            request = resource.request("get", namespace=key.namespace, name=key.name, view="metadata", agent=self.name)
            owner = decode(PartialObject, (await self.client.send(request)).body)
        except NotFound:
            return Owner.GONE
        return Owner.UNCACHED if owner.metadata.uid == uid else Owner.GONE

    def _warn_of_namespace(self, dependent: Node, reference: OwnerReference) -> None:
        resource, obj = dependent
        namespace = obj.metadata.namespace
        owner = f"{reference.api_version}/{reference.kind}, namespace: {namespace}, name: {reference.name}"
        message = f'ownerRef [{owner}, uid: {reference.uid}] does not exist in namespace "{namespace}"'
        about = replace(obj, kind=resource.kind, api_version=resource.api_version)
        self.events.warning(about, "OwnerRefInvalidNamespace", message)

    async def _delete(self, node: Node, propagation: str) -> None:
        meta = node.object.metadata
        # If it has changed at all since it was judged, it may have a new owner.
        unchanged = Preconditions(uid=meta.uid, resource_version=meta.resource_version)
        await self._send(
            "delete", node, body=encode(DeleteOptions(preconditions=unchanged, propagation_policy=propagation))
        )

    async def _disown(self, node: Node, owners: set[str]) -> None:
        remaining = [each for each in node.object.metadata.owner_references if each.uid not in owners]
        await self._patch_metadata(node, {"ownerReferences": remaining})

    async def _remove_finalizer(self, node: Node, finalizer: str) -> None:
        await self._patch_metadata(
            node, {"finalizers": [each for each in node.object.metadata.finalizers if each != finalizer]}
        )

    async def _patch_metadata(self, node: Node, changes: Json) -> None:
        patch = {"metadata": changes | {"resourceVersion": node.object.metadata.resource_version}}
        await self._send("patch", node, body=encode(patch), patch_type="merge", field_manager=FIELD_MANAGER)

    async def _send(self, verb: str, node: Node, **options: object) -> None:
        namespace, name = node.object.key
        with suppress(NotFound):
            await self.client.send(
                node.resource.request(verb, namespace=namespace, name=name, agent=self.name, view="none", **options)
            )
