"""The base class of the API server's own control loops."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.objects import Object
from minikube_py.apiserver.auth.user import API_SERVER, User
from minikube_py.apiserver.registry.registry import Registry

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1


class ServerLoop(ABC):
    """Calls `sync` each time that the event `due` is set, and again after a failure."""

    def __init__(self, registry: Registry, handle: Callable[[User, Request], Awaitable[Response]]) -> None:
        self.registry = registry
        self.storage = registry.storage
        self._handle = handle

    @abstractmethod
    async def sync(self) -> None: ...

    async def run(self, due: asyncio.Event) -> None:
        while await due.wait():
            due.clear()
            try:
                await self.sync()
            except Exception as error:
                log.info("%s will try again: %r", type(self).__name__, error)
                self.registry.clock.call_later(_RETRY_SECONDS, due.set)

    async def write(self, verb: str, obj: Object, subresource: str = "") -> None:
        """Creates, updates or deletes an object, unless it has gone meanwhile."""
        request = obj.RESOURCE.request(
            verb,
            namespace=obj.metadata.namespace,
            name="" if verb == "create" else obj.metadata.name,
            subresource=subresource,
            body=encode({"preconditions": {"uid": obj.metadata.uid}} if verb == "delete" else obj),
            agent="kube-apiserver",
            view="none",
        )
        with suppress(NotFound):
            await self._handle(API_SERVER, request)
