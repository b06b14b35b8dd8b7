"""Finds the server behind a Service that a webhook or an APIService names."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from minikube_py.apiserver.registry.pod_dialer import Endpoint, PodDialer

if TYPE_CHECKING:
    from minikube_py.apiserver.registry.backend_client import BackendClient


class ServiceResolver:
    """A server has one, at `registry.resolver`. It also owns the client that calls what it finds."""

    def __init__(self, dialer: PodDialer, local_services: Mapping[str, str]) -> None:
        self._dialer = dialer
        self._local_services = local_services

    @cached_property
    def client(self) -> BackendClient:
        from minikube_py.apiserver.registry.backend_client import BackendClient  # aiohttp is slow to import.

        return BackendClient(self._dialer)

    def local_address(self, namespace: str, name: str) -> str | None:
        """The port of this machine that the user has put in the place of the Service."""
        return self._local_services.get(f"{namespace}/{name}")

    def is_real(self, namespace: str, name: str, port: int) -> bool:
        return bool(self.local_address(namespace, name) or self._dialer.real_endpoints(namespace, name, port))

    def address_of(self, namespace: str, name: str, port: int) -> Endpoint | str:
        """Where to send one request to the Service. Raises `Unavailable` if no real pod is ready."""
        local = self.local_address(namespace, name)
        return local or self._dialer.choose(name, self._dialer.real_endpoints(namespace, name, port))

    async def close(self) -> None:
        if "client" in vars(self):
            await self.client.close()
        await self._dialer.close()
