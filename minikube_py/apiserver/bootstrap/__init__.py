"""What every cluster starts with. Each start creates the objects that are missing, and puts back their defaults."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import AlreadyExists, Conflict, Invalid
from minikube_py.api.meta.names import generate_uid
from minikube_py.api.meta.objects import Object
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.apiserver.auth.user import API_SERVER, User
from minikube_py.apiserver.bootstrap import objects, table
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.store.contract import CompareFailed

_ATTEMPTS = 10
_WRITER = "kube-apiserver"


class Bootstrap:
    def __init__(self, registry: Registry, handle: Callable[[User, Request], Awaitable[Response]]) -> None:
        self._registry, self._storage, self._handle = registry, registry.storage, handle

    async def run(self) -> None:
        await asyncio.gather(*map(self._ensure, objects.namespaces(self._registry.settings)))
        written = objects.written_objects(self._registry.settings, self._registry.clock.timestamp())
        await asyncio.gather(self._ensure_table(), *map(self._ensure, written))

    async def _ensure_table(self) -> None:
        now, writes = self._registry.clock.timestamp().encode(), list[Awaitable[object]]()
        for row in table.rows() if self._registry.settings.has_addons else map(table.unaggregated, table.rows()):
            watch_cache = self._storage.watch_cache(row.kind.RESOURCE.full_name)
            if watch_cache.get(row.key) is None:
                value = row.stored_form(generate_uid(self._registry.random), now)
                commit = self._storage.commit(watch_cache, row.key, value, previous=0, writer=_WRITER)
                if self._storage.shared or asyncio.isfuture(commit):
                    writes.append(commit)  # Commits that are pending together share one wait for the disk.
                else:
                    await commit
            else:
                writes.append(self._ensure(row.decoded()))
        for outcome in await asyncio.gather(*writes, return_exceptions=True):
            # A failed comparison means that another server has just stored the same object.
            if isinstance(outcome, BaseException) and not isinstance(outcome, CompareFailed):
                raise outcome

    async def _ensure(self, obj: Object) -> None:
        for _ in range(_ATTEMPTS - 1):
            with suppress(AlreadyExists, Conflict, Invalid):  # Another server is writing it, or claiming its address.
                return await self._write(obj)
        return await self._write(obj)

    async def _write(self, obj: Object) -> None:
        name, namespace = obj.metadata.name, obj.metadata.namespace
        if (home := self._storage.find(Namespace, namespace)) and home.is_deleting:
            return  # The namespace would refuse the write, and its deletion needs a running server.
        write = partial(obj.RESOURCE.request, namespace=namespace, agent=_WRITER, view="none")
        if (found := self._storage.find(type(obj), name, namespace)) is None:
            await self._handle(API_SERVER, write("create", body=encode(obj)))
        elif (updated := objects.reconciled(found, obj)) != found:
            await self._handle(API_SERVER, write("update", name=name, body=encode(updated)))
