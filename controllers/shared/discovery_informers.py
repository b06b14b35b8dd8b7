"""An informer for each resource that the server lists, started and stopped with discovery."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

from minikube_py.api import ApiError, Object, Resource
from minikube_py.runtime import Informer, Manager

from .base import FIELD_MANAGER, until_current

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
        self._discovery_handlers: list[Callable[[Resource], None]] = []
        self._controller = manager.controller("discovery", self._rediscover)
        self._discovered = asyncio.Event()
        self._by_group: dict[str, dict[Resource, None]] = {}
        self._changed_groups: set[str] = set()  # Those of the CustomResourceDefinitions and APIServices that changed.
        self._undefined: set[str] = set()  # Resources whose definitions have gone, if only for a moment.
        self._caught_up: dict[str, int] = {}  # The revision that each namespace's caches are known to have reached.
        self._catching_up = asyncio.Lock()
        self._controller.enqueue("all")

    def on_change(self, handler: Handler) -> None:
        self._handlers.append(handler)

    def on_discovery(self, handler: Callable[[Resource], None]) -> None:
        """Registers a handler for a resource that is no longer served, or is newly served and has a full cache."""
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
            await until_current(self._client, informer, namespace)

    async def _rediscover(self, _: str) -> None:
        """Reads the groups that have changed, or at first all of them."""
        groups, undefined = self._changed_groups, self._undefined
        self._changed_groups, self._undefined = set(), set()
        try:
            discovery = await self._manager._discover(self._client, groups if self._by_group else None)
        except ApiError:
            self._changed_groups |= groups
            self._undefined |= undefined
            raise
        served = dict.fromkeys(discovery.preferred("list", "watch", "delete"))
        known = [each for group in sorted(groups) for each in self._by_group.get(group, ())]
        for resource in (gone := [each for each in known if each not in served or each.full_name in undefined]):
            self._remove(resource)
        for resource in (new := [each for each in served if each not in self._by_group.get(each.group, ())]):
            self._add(resource)
        for informer in filter(None, map(self.informers.get, new)):
            await informer.reach(0)
        if not self._changed_groups:
            self._discovered.set()
        for handler, resource in product(self._discovery_handlers, gone + new):
            handler(resource)

    def _add(self, resource: Resource) -> None:
        self._by_group.setdefault(resource.group, {})[resource] = None
        self.resources[resource.group, resource.kind] = resource
        if resource.full_name not in _UNWATCHED:
            self._caught_up.clear()
            self.informers[resource] = self._manager.metadata_informer(resource)
            self.informers[resource].on_change(partial(self._notify, resource))
            if resource.full_name in _CHANGES_DISCOVERY:
                self.informers[resource].on_change(self._invalidate)

    def _remove(self, resource: Resource) -> None:
        del self._by_group[resource.group][resource]
        if not self._by_group[resource.group]:
            del self._by_group[resource.group]
        if self.resources.get((resource.group, resource.kind)) == resource:
            del self.resources[resource.group, resource.kind]
        if resource in self.informers:
            for obj in self.informers.pop(resource):
                self._notify(resource, obj, None)
            self._manager.drop_informer(resource)

    def _invalidate(self, old: Object | None, new: Object | None) -> None:
        if changed := new or old:
            # A definition is named PLURAL.GROUP, and an APIService VERSION.GROUP.
            self._changed_groups.add(changed.metadata.name.partition(".")[2])
            if new is None:
                self._undefined.add(changed.metadata.name)
        self._discovered.clear()  # Otherwise a namespace could be finalized while it holds objects of a new kind.
        self._controller.enqueue("all")

    def _notify(self, resource: Resource, old: Object | None, new: Object | None) -> None:
        if old is not None and new is None and resource.full_name == "namespaces":
            self._caught_up.pop(old.metadata.name, None)
        for handler in self._handlers:
            handler(resource, old, new)
