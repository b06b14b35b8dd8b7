"""The garbage collector: it deletes objects whose owners are gone, and carries out foreground and orphan deletions."""

from contextlib import suppress

from minikube_py.api import Json, NotFound, encode
from minikube_py.api.meta.objects import FOREGROUND_FINALIZER, ORPHAN_FINALIZER
from minikube_py.api.types.meta_v1 import DeleteOptions, Preconditions
from minikube_py.runtime import Manager
from minikube_py.runtime.tasks import together

from ..shared.base import FIELD_MANAGER, Loop
from ..shared.discovery_informers import RECHECK_SECONDS, DiscoveryInformers
from .graph import Node, OwnerGraph, OwnerState, is_orphaning, is_waiting
from .owners import OwnerLookup


class GarbageCollector(Loop):
    """Reconciles objects of every kind, by UID."""

    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "garbage-collector-controller")
        self._graph = OwnerGraph(manager.controller(self.name, self.reconcile, workers=256).enqueue)
        self._discovery = manager.shared(DiscoveryInformers)
        self._discovery.on_change(self._graph.update)
        self._owners = OwnerLookup(self, self._graph, self._discovery)

    async def reconcile(self, uid: str) -> float | None:
        await self._discovery.until_synced()
        await self._until_dependents_cached(uid)
        if (node := self._graph.nodes.get(uid)) is None:
            return None
        if not node.object.is_deleting:
            return await self._collect(node)
        if is_orphaning(node.object):
            await together([self._remove_owners(each, {uid}) for each in self._graph.dependents(uid)])
            await self._remove_finalizer(node, ORPHAN_FINALIZER)
        elif is_waiting(node.object) and not self._graph.is_blocked(uid):
            await self._remove_finalizer(node, FOREGROUND_FINALIZER)
        return None

    async def _collect(self, node: Node) -> float | None:
        """Deletes the object if all its owners are gone or going. If only some are, removes the references to them."""
        meta = node.object.metadata
        owners = {each.uid: await self._owners.state(node, each) for each in meta.owner_references}
        if not (leaving := {uid for uid, state in owners.items() if state in (OwnerState.WAITING, OwnerState.GONE)}):
            return RECHECK_SECONDS if OwnerState.UNCACHED in owners.values() else None
        for uid in leaving:
            await self._until_dependents_cached(uid)  # This object's own dependents decide how it is deleted.
        if len(leaving) < len(owners):
            await self._remove_owners(node, leaving)
        elif OwnerState.WAITING in owners.values() and any(self._graph.dependents(meta.uid)):
            await self._delete(node, "Foreground")
        elif ORPHAN_FINALIZER in meta.finalizers:
            await self._delete(node, "Orphan")
        else:
            await self._delete(node, "Foreground" if FOREGROUND_FINALIZER in meta.finalizers else "Background")
        return None

    async def _until_dependents_cached(self, uid: str) -> None:
        """Waits for the caches to reach an owner's deletion, so that a dependent made just before is not missed."""
        if revision := self._graph.deleting_since.get(uid):
            await self._discovery.catch_up(self._graph.nodes[uid].object.metadata.namespace, revision)

    async def _delete(self, node: Node, propagation: str) -> None:
        meta = node.object.metadata
        # If it has changed at all since its owners were checked, it may have a new owner.
        unchanged = Preconditions(uid=meta.uid, resource_version=meta.resource_version)
        await self._send(
            "delete", node, body=encode(DeleteOptions(preconditions=unchanged, propagation_policy=propagation))
        )

    async def _remove_owners(self, node: Node, owners: set[str]) -> None:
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
