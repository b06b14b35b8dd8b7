"""Finds a Service's ready endpoints, for the proxy and for DNS."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from minikube_py.api import Key
from minikube_py.api.types.core_v1 import Service
from minikube_py.api.types.discovery_v1 import EndpointSlice
from minikube_py.runtime import Manager


class Backend(NamedTuple):
    address: str
    hostname: str
    ports: dict[str, int]  # By the name of the Service's port.


def service_of(piece: EndpointSlice) -> Iterable[Key]:
    return [Key(piece.metadata.namespace, piece.metadata.labels.get("kubernetes.io/service-name", ""))]


def _addresses_in(piece: EndpointSlice) -> Iterable[str]:
    return [endpoint.addresses[0] for endpoint in piece.endpoints or ()]


class Endpoints:
    def __init__(self, manager: Manager) -> None:
        self.services, self.slices = manager.informer(Service), manager.informer(EndpointSlice)
        self._slices_of = self.slices.index(service_of)
        self._slices_at = self.slices.index(_addresses_in)

    def services_at(self, address: str) -> list[Key]:
        return [key for piece in self._slices_at[address] for key in service_of(piece)]

    def ready(self, service: Key) -> list[Backend]:
        return list(self._backends(service, are_leaving=False))

    def usable(self, service: Key) -> list[Backend]:
        """As kube-proxy does, falls back on those that still serve while they terminate."""
        return self.ready(service) or list(self._backends(service, are_leaving=True))

    def _backends(self, service: Key, *, are_leaving: bool) -> Iterator[Backend]:
        for piece in self._slices_of[service]:
            ports = {each.name or "": each.port for each in piece.ports or () if each.port}
            for endpoint in piece.endpoints or () if piece.address_type == "IPv4" else ():
                state = endpoint.conditions
                if (state.serving and state.terminating) if are_leaving else state.ready is not False:
                    yield Backend(endpoint.addresses[0], endpoint.hostname or "", ports)
