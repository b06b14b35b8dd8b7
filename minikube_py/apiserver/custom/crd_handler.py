"""Keeps the catalog of served resources in sync with the CRDs. The API server does this itself, with no controller."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.resources import Key, Resource
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition as Definition
from minikube_py.apiserver.auth.user import API_SERVER, User
from minikube_py.apiserver.registry.admission import Attributes, Plugin
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.store.contract import Guard

if TYPE_CHECKING:
    from minikube_py.apiserver.custom.lifecycle import Definitions

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5


class CRDHandler(Plugin):
    """Runs the CRD loops. It is also an admission plugin, which delays a CRD's response until the change is served."""

    def __init__(self, registry: Registry, handle: Callable[[User, Request], Awaitable[Response]]) -> None:
        self._registry = registry
        self._handle = handle
        self._may_serve = asyncio.Event()
        self._changed = asyncio.Event()
        self._may_clean = asyncio.Event()
        self._waiting: list[asyncio.Event] = []

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        if resource == Definition.RESOURCE:
            return True
        strategy = self._registry.catalog.serving(resource)
        return operation == "CREATE" and not (strategy and strategy.has_builtin_schema)

    async def validate(self, attrs: Attributes) -> None:
        ctx = attrs.ctx
        if ctx.strategy.resource == Definition.RESOURCE:
            if ctx.user is not API_SERVER:
                attrs.on_finish.append(self._until_synced)
        else:
            attrs.checks.append(partial(self._require_definition, attrs))

    def _require_definition(self, attrs: Attributes) -> Guard:
        name = attrs.ctx.strategy.stored_as
        if (definition := self._registry.storage.find(Definition, name)) is None:
            raise NotFound.route()
        if definition.is_deleting:
            raise attrs.forbidden("create not allowed while custom resource definition is terminating")
        return self._registry.storage.guard(Definition.RESOURCE.full_name, Key("", name))

    def start(self) -> list[asyncio.Task[None]]:
        """Serves the CRDs that are already established, and starts the loops."""
        watch_cache = self._registry.storage.watch_cache(Definition.RESOURCE.full_name)
        watch_cache.watchers |= dict.fromkeys((self._may_serve, self._changed, self._may_clean))
        if any(watch_cache.entries()):
            self._definitions.serve()
            watch_cache.wake_watchers()
        return [
            asyncio.create_task(self._whenever(self._may_serve, self._serve)),
            asyncio.create_task(self._whenever(self._changed, self._establish)),
            asyncio.create_task(self._whenever(self._may_clean, lambda: self._definitions.clean(self._may_clean))),
        ]

    @cached_property
    def _definitions(self) -> Definitions:
        from minikube_py.apiserver.custom.lifecycle import Definitions

        return Definitions(self._registry, self._handle)

    async def _until_synced(self, succeeded: bool) -> None:
        if succeeded:
            self._waiting.append(done := asyncio.Event())
            self._changed.set()
            await done.wait()

    async def _serve(self) -> None:
        """Updates the catalog without awaiting, so that a client that sees a CRD change finds it in discovery."""
        self._definitions.serve()

    async def _establish(self) -> None:
        waiting, self._waiting = self._waiting, []
        try:
            await self._definitions.establish()
        finally:
            for each in waiting:
                each.set()

    async def _whenever(self, due: asyncio.Event, work: Callable[[], Awaitable[None]]) -> None:
        """Runs `work` each time that `due` is set, and again after a failure."""
        while await due.wait():
            due.clear()
            try:
                await work()
            except Exception as error:
                log.warning("cannot keep up with the custom resource definitions: %r", error)
                self._registry.clock.call_later(_RETRY_SECONDS, due.set)
