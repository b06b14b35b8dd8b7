"""Starts the private network, with its Service proxy and DNS, when the first pod needs it."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress

from minikube_py.api.types.core_v1 import Service
from minikube_py.api.types.discovery_v1 import EndpointSlice
from minikube_py.runtime import Manager

from .dns import ClusterDns
from .endpoints import Endpoints, service_of
from .network import PrivateNetwork
from .proxy import ServiceProxy


class _Lost(Exception):
    """The hub has been killed."""


class ClusterNetwork:
    def __init__(
        self, manager: Manager, api_server: str, spawn: Callable[[Coroutine[None, None, None]], object]
    ) -> None:
        self.current: PrivateNetwork | None = None
        self._api_server = api_server
        self._spawn = spawn
        self._starting = asyncio.Lock()
        self._proxy: ServiceProxy | None = None
        self._endpoints = Endpoints(manager)
        self._endpoints.services.on_change(self._service_changed)
        self._endpoints.slices.on_change(self._slice_changed)

    async def started(self) -> PrivateNetwork:
        async with self._starting:
            if self.current is None:
                network, is_serving = PrivateNetwork(), asyncio.Event()
                try:
                    await network.start()
                    await self._endpoints.slices.synced.wait()  # Or a pod's first query could miss a name.
                except BaseException:
                    network.close()
                    raise
                self._spawn(self._serve(network, is_serving))
                await is_serving.wait()
                return network
            return self.current

    def leave(self, uid: str) -> None:
        with suppress(OSError):
            if self.current:
                self.current.leave(uid)

    async def _serve(self, network: PrivateNetwork, is_serving: asyncio.Event) -> None:
        """Runs until the agent stops. If the hub is killed its pods end, and their restart makes a new network."""
        try:
            async with asyncio.TaskGroup() as tasks:
                ClusterDns(network, self._endpoints, tasks)
                self._proxy = ServiceProxy(network, self._endpoints, self._api_server, tasks)
                self.current, network.on_join = network, self._proxy.sync_backed_by
                is_serving.set()
                try:
                    await network.until_lost()
                finally:
                    self.current, self._proxy, network.on_join = None, None, lambda address: None
                raise _Lost
        except* (_Lost, OSError):
            is_serving.set()
        finally:
            network.close()

    def _service_changed(self, old: Service | None, new: Service | None) -> None:
        if self._proxy and (service := new or old):
            self._proxy.sync(service.key)

    def _slice_changed(self, old: EndpointSlice | None, new: EndpointSlice | None) -> None:
        if self._proxy:
            for key in {key for each in (old, new) if each for key in service_of(each)}:
                self._proxy.sync(key)
