"""The EndpointSlice mirroring controller: it copies the hand-made Endpoints of a Service without a selector."""

from collections import defaultdict
from ipaddress import ip_address

from minikube_py.api import Key
from minikube_py.api.meta.annotations import LAST_APPLIED
from minikube_py.api.types.core_v1 import Endpoints, Service
from minikube_py.api.types.discovery_v1 import Endpoint, EndpointConditions, EndpointPort
from minikube_py.runtime import Manager

from ..shared.base import Loop
from .backends import TRIGGER_TIME, family_of
from .endpoints import MOST_ADDRESSES
from .slice_set import SliceSet, SliceShape

SKIP_MIRROR = "endpointslice.kubernetes.io/skip-mirror"
_LEADER = "control-plane.alpha.kubernetes.io/leader"
_NOT_COPIED = (LAST_APPLIED, TRIGGER_TIME)


class EndpointSliceMirroringController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "endpoint-slice-mirroring-controller")
        self._services = manager.informer(Service)
        self._endpoints = manager.informer(Endpoints)
        controller = manager.controller(self.name, self.reconcile)
        self._slices = SliceSet(manager, self, controller, "endpointslicemirroring-controller.k8s.io", MOST_ADDRESSES)
        controller.watch(self._services)
        controller.watch(self._endpoints)

    async def reconcile(self, key: Key) -> None:
        service, endpoints = self._services.get(key), self._endpoints.get(key)
        if service is None or service.spec.selector or endpoints is None or _opts_out(endpoints):
            await self._slices.withdraw(key)
            return
        meta = endpoints.metadata
        annotations = {name: value for name, value in meta.annotations.items() if name not in _NOT_COPIED}
        await self._slices.publish(endpoints, _mirrored(endpoints), meta.labels, annotations)


def _opts_out(endpoints: Endpoints) -> bool:
    return endpoints.metadata.labels.get(SKIP_MIRROR) == "true" or _LEADER in endpoints.metadata.annotations


def _mirrored(endpoints: Endpoints) -> dict[SliceShape, list[Endpoint]]:
    wanted: dict[SliceShape, list[Endpoint]] = defaultdict(list)
    for subset in endpoints.subsets:
        ports = tuple(
            EndpointPort(name=each.name, port=each.port, protocol=each.protocol, app_protocol=each.app_protocol)
            for each in subset.ports
        )
        addresses = [(each, True) for each in subset.addresses] + [(each, False) for each in subset.not_ready_addresses]
        for address, ready in addresses[:MOST_ADDRESSES]:
            if ip := _canonical(address.ip):
                endpoint = Endpoint(
                    addresses=(ip,),
                    conditions=EndpointConditions(ready=ready),
                    hostname=address.hostname or None,
                    target_ref=address.target_ref,
                    node_name=address.node_name,
                )
                wanted[SliceShape(family_of(ip), ports)].append(endpoint)
    return wanted


def _canonical(text: str) -> str | None:
    """The address in the canonical form that a slice requires, or None if it is invalid."""
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return str(getattr(address, "ipv4_mapped", None) or address)
