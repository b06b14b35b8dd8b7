"""Passes each connection to a ClusterIP on to a ready endpoint, like kube-proxy's former userspace mode."""

import asyncio
import logging
import socket
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit
from zlib import crc32

from minikube_py.api import Key
from minikube_py.api.types.core_v1 import Service

from ..network import API_SERVICE
from ..process.sockets import relay, serve
from .endpoints import Endpoints
from .network import PrivateNetwork

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 5
_RETRY_DELAYS = (0, 0.05, 0.2)  # A pod may stop a moment before its EndpointSlice names the next one.

_Port = tuple[str, int, str]  # A ClusterIP, a port and its name.


class ServiceProxy:
    """Listens only for a Service that has a real endpoint, so that the kernel refuses any other at once."""

    def __init__(
        self, network: PrivateNetwork, endpoints: Endpoints, api_server: str, tasks: asyncio.TaskGroup
    ) -> None:
        self._network = network
        self._endpoints = endpoints
        self._api_server = urlsplit(api_server)
        self._tasks = tasks
        self._listeners: dict[Key, dict[_Port, asyncio.Task[None]]] = {}
        self._turns = Counter[tuple[Key, str]]()

    def sync_backed_by(self, address: str) -> None:
        """Syncs the Services that a pod which has just joined may serve, and the API server's, which it may call."""
        for key in {API_SERVICE, *self._endpoints.services_at(address)}:
            self.sync(key)

    def sync(self, key: Key) -> None:
        listeners, service = self._listeners.pop(key, {}), self._endpoints.services.get(key)
        wanted = self._wanted(service) if service else set()
        for port in listeners.keys() - wanted:
            listeners.pop(port).cancel()
            del self._turns[key, port[2]]
        for port in wanted - listeners.keys():
            listeners[port] = self._tasks.create_task(self._listen(key, port))
        if listeners:
            self._listeners[key] = listeners

    def _wanted(self, service: Service) -> set[_Port]:
        address = next((each for each in service.spec.cluster_ips if "." in each), None)
        return {
            (address, port.port, port.name)
            for port in service.spec.ports
            if address and port.protocol == "TCP" and (service.key == API_SERVICE or self._real(service.key, port.name))
        }

    def _real(self, service: Key, port_name: str) -> list[tuple[str, int]]:
        joined = set(self._network.addresses.values())
        return sorted(
            (each.address, each.ports[port_name])
            for each in self._endpoints.usable(service)
            if each.address in joined and port_name in each.ports
        )

    async def _listen(self, service: Key, port: _Port) -> None:
        async def pass_on(client: socket.socket) -> None:
            with await self._dial(service, port[2], client.getpeername()[0]) as backend:
                await relay(client, backend)

        try:
            await serve(self._network.listen(*port[:2]), pass_on, self._tasks)
        except OSError as error:
            log.warning("the Service %s cannot listen on %s:%s: %s", service, *port[:2], error)

    async def _dial(self, key: Key, port_name: str, client: str) -> socket.socket:
        if key == API_SERVICE:
            where = self._api_server.hostname, self._api_server.port or 443
            made = await asyncio.to_thread(socket.create_connection, where, _CONNECT_SECONDS)
            made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            made.setblocking(False)
            return made
        service = self._endpoints.services.get(key)
        self._turns[key, port_name] += 1
        is_sticky = service and service.spec.session_affinity == "ClientIP"
        first = crc32(client.encode()) if is_sticky else self._turns[key, port_name]
        for delay in _RETRY_DELAYS:
            await asyncio.sleep(delay)
            backends = self._real(key, port_name)
            for index in range(len(backends)):
                with suppress(OSError):
                    async with asyncio.timeout(_CONNECT_SECONDS):
                        return await self._network.connect(*backends[(first + index) % len(backends)])
        raise ConnectionRefusedError
