"""An informer for each resource that the server lists, started and stopped with discovery."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from minikube_py.api import ApiError, Object, Resource
from minikube_py.runtime import Informer, Manager

from .base import FIELD_MANAGER, list_metadata

Handler = Callable[[Resource, Object | None, Object | None], None]

RECHECK_SECONDS = 30.0  # For an object that comes and goes while its watch is broken, and so is never reported.

# Events own nothing, and outnumber everything else.
_UNWATCHED = ("events", "events.events.k8s.io")
_API_SERVICES = "apiservices.apiregistration.k8s.io"
_CHANGES_DISCOVERY = ("customresourcedefinitions.apiextensions.k8s.io", _API_SERVICES)
_AUTOMANAGED = "kube-aggregator.kubernetes.io/automanaged"


class DiscoveryInformers:
    """The caches of all resources, shared through `manager.shared(DiscoveryInformers)`."""

    def __init__(self, manager: Manager) -> None:
        self.resources: dict[tuple[str, str], Resource] = {}  # The deletable ones, by group and kind.
        self.informers: dict[Resource, Informer[Any]] = {}
        self._manager = manager
        self._client = manager.client("discovery", FIELD_MANAGER)
        self._handlers: list[Handler] = []
        self._discovery_handlers: list[Callable[[], None]] = []
        self._controller = manager.controller("discovery", self._rediscover)
        self._discovered = asyncio.Event()
        self._changes = 0  # Counts the changes to CustomResourceDefinitions and APIServices.
        self._undefined: set[str] = set()  # Resources whose definitions have gone, if only for a moment.
        self._caught_up: dict[str, int] = {}  # The revision that each namespace's caches are known to have reached.
        self._catching_up = asyncio.Lock()
        self._controller.enqueue("all")

    def on_change(self, handler: Handler) -> None:
        self._handlers.append(handler)

    def on_discovery(self, handler: Callable[[], None]) -> None:
        """Registers a handler for when the served resources may have changed and their caches are full."""
        self._discovery_handlers.append(handler)

    async def until_synced(self) -> None:
        await self._discovered.wait()

    async def catch_up(self, namespace: str, revision: int) -> None:
        """Waits until every cache shows the objects that the namespace ("" for all) had at a past revision.

        Each resource has its own watch, so a change in one says nothing of how far the others have come.
        """
        if self._caught_up.get(namespace, 0) >= revision:
            return
        async with self._catching_up:
            if self._caught_up.get(namespace, 0) < revision:
                # The lists come after all that the caches show now, so one round serves everyone who is waiting.
                known = max((each.revision for each in self._local_informers()), default=0)
                wanted = [each for each in self.informers.values() if each.resource.namespaced or not namespace]
                await asyncio.gather(*(self._catch_up(each, namespace) for each in wanted))
                self._caught_up[namespace] = known

    def _local_informers(self) -> list[Informer[Any]]:
        """Those whose revisions are the API server's own. An extension server counts its revisions by itself."""
        registered = next((each for kind, each in self.informers.items() if kind.full_name == _API_SERVICES), ())
        remote = {each.metadata.name for each in registered if _AUTOMANAGED not in each.metadata.labels}
        return [each for kind, each in self.informers.items() if f"{kind.version}.{kind.group}" not in remote]

    async def _catch_up(self, informer: Informer[Any], namespace: str) -> None:
        with suppress(ApiError):  # One resource that cannot be read must not hold up the rest.
            live = await list_metadata(self._client, informer.resource, namespace)
            await informer.reach(max((int(each.metadata.resource_version) for each in live), default=0))

    async def _rediscover(self, _: str) -> None:
        changes = self._changes
        served = (await self._manager._discover(self._client)).preferred("list", "watch", "delete")
        self.resources = {(resource.group, resource.kind): resource for resource in served}
        undefined, self._undefined = self._undefined, set()
        for resource in [each for each in self.informers if each not in served or each.full_name in undefined]:
            for obj in self.informers.pop(resource):
                self._notify(resource, obj, None)
            self._manager.drop_informer(resource)
        for resource in served:
            if resource not in self.informers and resource.full_name not in _UNWATCHED:
                self._caught_up.clear()
                self.informers[resource] = self._manager.metadata_informer(resource)
                self.informers[resource].on_change(partial(self._notify, resource))
                if resource.full_name in _CHANGES_DISCOVERY:
                    self.informers[resource].on_change(self._invalidate)
        for informer in list(self.informers.values()):
            await informer.reach(0)
        if changes == self._changes:
            self._discovered.set()
        for handler in self._discovery_handlers:
            handler()

    def _invalidate(self, old: Object | None, new: Object | None) -> None:
        if old is not None and new is None:
            self._undefined.add(old.metadata.name)
        self._changes += 1
        self._discovered.clear()  # Otherwise a namespace could be finalized while it holds objects of a new kind.
        self._controller.enqueue("all")

    def _notify(self, resource: Resource, old: Object | None, new: Object | None) -> None:
        if old is not None and new is None and resource.full_name == "namespaces":
            self._caught_up.pop(old.metadata.name, None)
        for handler in self._handlers:
            handler(resource, old, new)
