"""An informer for each resource that the server lists, started and stopped with discovery."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from minikube_py.api import Object, Resource
from minikube_py.client.discovery import Discovery
from minikube_py.runtime import Informer, Manager

from .common import FIELD_MANAGER

Handler = Callable[[Resource, Object | None, Object | None], None]

# Events own nothing, and outnumber everything else.
_UNWATCHED = ("events", "events.events.k8s.io")
_CHANGES_DISCOVERY = ("customresourcedefinitions.apiextensions.k8s.io", "apiservices.apiregistration.k8s.io")


class Everything:
    """Get it with `manager.shared(Everything)`."""

    def __init__(self, manager: Manager) -> None:
        self.resources: dict[tuple[str, str], Resource] = {}  # Those that can be deleted, by group and kind.
        self.informers: dict[Resource, Informer[Any]] = {}
        self._manager = manager
        self._client = manager.client("discovery", FIELD_MANAGER)
        self._handlers: list[Handler] = []
        self._controller = manager.controller("discovery", self._rediscover)
        self._discovered = asyncio.Event()
        self._controller.enqueue("all")

    def on_change(self, handler: Handler) -> None:
        self._handlers.append(handler)

    async def until_synced(self) -> None:
        await self._discovered.wait()

    async def _rediscover(self, _: str) -> None:
        served = (await Discovery.load(self._client)).preferred("list", "watch", "delete")
        self.resources = {(resource.group, resource.kind): resource for resource in served}
        for resource in self.informers.keys() - set(served):
            for obj in self.informers.pop(resource):
                self._notify(resource, obj, None)
            self._manager.drop_informer(resource)
        for resource in served:
            if resource not in self.informers and resource.full_name not in _UNWATCHED:
                self.informers[resource] = self._manager.metadata_informer(resource)
                self.informers[resource].on_change(partial(self._notify, resource))
                if resource.full_name in _CHANGES_DISCOVERY:
                    self._controller.watch(self.informers[resource], lambda _: ["all"])
        for informer in list(self.informers.values()):
            await informer.synced.wait()
        self._discovered.set()

    def _notify(self, resource: Resource, old: Object | None, new: Object | None) -> None:
        for handler in self._handlers:
            handler(resource, old, new)
