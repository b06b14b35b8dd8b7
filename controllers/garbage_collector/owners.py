"""Finds the state of an object's owner. The caches may be behind, so only the server can show that it is gone."""

import asyncio

from minikube_py.api import ApiError, Key, NotFound, Object, Resource, decode, replace
from minikube_py.api.meta.objects import PartialObject
from minikube_py.api.meta.resources import group_of
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from minikube_py.api.types.meta_v1 import OwnerReference

from ..shared.base import Loop
from ..shared.discovery_informers import DiscoveryInformers
from .graph import Node, OwnerGraph, OwnerState


class OwnerLookup:
    def __init__(self, loop: Loop, graph: OwnerGraph, discovery: DiscoveryInformers) -> None:
        self._loop = loop
        self._graph = graph
        self._discovery = discovery
        self._reads: dict[tuple[Resource, Key, str], asyncio.Task[OwnerState]] = {}

    async def state(self, dependent: Node, reference: OwnerReference) -> OwnerState:
        if (cached := self._graph.owner_state(dependent.object, reference)) is not OwnerState.GONE:
            return cached
        if (resource := self._discovery.resources.get((group_of(reference.api_version), reference.kind))) is None:
            # A kind that has only stopped being served keeps its objects. A kind whose definition is deleted does not.
            was = self._graph.departed.get(reference.uid)
            if was and not await self._find(CustomResourceDefinition.RESOURCE, Key("", was.full_name)):
                return OwnerState.GONE
            raise ApiError(f"its owner's kind, {reference.kind} in {reference.api_version}, is not served")
        namespace, elsewhere = dependent.object.metadata.namespace, self._graph.nodes.get(reference.uid)
        if resource.namespaced and (not namespace or (elsewhere and elsewhere.object.metadata.namespace != namespace)):
            self._warn_of_namespace(dependent, reference)
            if not namespace:
                return OwnerState.PRESENT  # There is no namespace to look in, so its absence can never be shown.
        # All the dependents of one owner share one read.
        wanted = resource, Key(namespace if resource.namespaced else "", reference.name), reference.uid
        if wanted not in self._reads:
            self._reads[wanted] = asyncio.create_task(self._live_state(*wanted))
            self._reads[wanted].add_done_callback(lambda _: self._reads.pop(wanted))
        return await self._reads[wanted]

    async def _live_state(self, resource: Resource, key: Key, uid: str) -> OwnerState:
        owner = await self._find(resource, key)
        return OwnerState.UNCACHED if owner and owner.metadata.uid == uid else OwnerState.GONE

    async def _find(self, resource: Resource, key: Key) -> Object | None:
        get = resource.request("get", namespace=key.namespace, name=key.name, view="metadata", agent=self._loop.name)
        try:
            return decode(PartialObject, (await self._loop.client.send(get)).body)
        except NotFound:
            return None

    def _warn_of_namespace(self, dependent: Node, reference: OwnerReference) -> None:
        resource, obj = dependent
        namespace = obj.metadata.namespace
        owner = f"{reference.api_version}/{reference.kind}, namespace: {namespace}, name: {reference.name}"
        message = f'ownerRef [{owner}, uid: {reference.uid}] does not exist in namespace "{namespace}"'
        about = replace(obj, kind=resource.kind, api_version=resource.api_version)
        self._loop.events.warning(about, "OwnerRefInvalidNamespace", message)
