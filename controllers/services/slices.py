"""The EndpointSlice controller: it keeps the slices of each Service that has a selector."""

from collections import defaultdict

from minikube_py.api import Key
from minikube_py.api.rules.nodes import ZONE
from minikube_py.api.rules.pods import is_ready
from minikube_py.api.types.core_v1 import Node, Pod, Service
from minikube_py.api.types.discovery_v1 import (
    Endpoint,
    EndpointConditions,
    EndpointHints,
    EndpointPort,
    ForNode,
    ForZone,
)
from minikube_py.runtime import Manager
from minikube_py.runtime.index import by_node

from ..shared.base import Loop, off_loop
from .backends import Backends, address_of, hostname_of, inherited_labels, reference_to, selects_pods, target_ports
from .per_pod import PerPod
from .slice_set import SliceSet, SliceShape
from .topology import TopologyHints, wants_topology_hints

ENDPOINTS_PER_SLICE = 100

_Shaped = list[tuple[SliceShape, Endpoint]]


class EndpointSliceController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "endpoint-slice-controller")
        self._services = manager.informer(Service)
        self._nodes = manager.informer(Node)
        self._pods_on = manager.informer(Pod).index(by_node)
        self._backends = manager.shared(Backends)
        self._per_pod = PerPod(self._endpoints_of)
        self._controller = manager.controller(self.name, self.reconcile)
        self._slices = SliceSet(manager, self, self._controller, "endpointslice-controller.k8s.io", ENDPOINTS_PER_SLICE)
        self._controller.watch(self._services)
        self._controller.queue.pace_by(self._backends.count)
        self._triggers = self._backends.on_change(self._controller.enqueue)
        self._topology = TopologyHints(manager, self.events, self._controller.enqueue)
        self._nodes.on_change(self._node_changed)

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if (node := new or old) and (old is None or new is None or _zone(old) != _zone(new)):
            for pod in self._pods_on[node.metadata.name]:
                for key in self._backends.services_of(pod):
                    self._per_pod.forget(key)
                    self._controller.enqueue(key)

    async def reconcile(self, key: Key) -> None:
        trigger = self._triggers.pop(key, None)
        # The garbage collector takes the slices of a deleted Service. One that loses its selector keeps them.
        if (service := self._services.get(key)) is None or not selects_pods(service):
            self._per_pod.forget(key)
            return
        endpoints_of, pods = self._per_pod.mapper(service), await self._backends.of(service)
        wanted = await off_loop(len(pods), lambda: _by_shape(service, endpoints_of(pods)))
        if wants_topology_hints(service):
            self._topology.add(service, wanted)
        await self._slices.publish(service, wanted, inherited_labels(service), trigger=trigger)

    def _endpoints_of(self, pod: Pod, service: Service) -> _Shaped:
        """One for each IP family in which the pod has an address."""
        if not service.spec.publish_not_ready_addresses and not self._nodes.get(Key("", pod.spec.node_name)):
            return []
        return [
            (SliceShape(family, _ports(pod, service)), self._endpoint(pod, ip, service))
            for family in service.spec.ip_families
            if (ip := address_of(pod, family))
        ]

    def _endpoint(self, pod: Pod, ip: str, service: Service) -> Endpoint:
        node, serving = pod.spec.node_name, is_ready(pod)
        zone = _zone(self._nodes.get(Key("", node)))
        ready = service.spec.publish_not_ready_addresses or (serving and not pod.is_deleting)
        return Endpoint(
            addresses=(ip,),
            conditions=EndpointConditions(ready=ready, serving=serving, terminating=pod.is_deleting),
            hostname=hostname_of(pod, service) or None,
            target_ref=reference_to(pod),
            node_name=node or None,
            zone=zone,
            hints=_hints(service.spec.traffic_distribution, node, zone) if ready else None,
        )


def _by_shape(service: Service, of_pods: list[_Shaped]) -> dict[SliceShape, list[Endpoint]]:
    wanted: dict[SliceShape, list[Endpoint]] = defaultdict(list)
    for endpoints in of_pods:
        for shape, endpoint in endpoints:
            wanted[shape].append(endpoint)
    for family in service.spec.ip_families:
        if not any(shape.family == family for shape in wanted):
            wanted[SliceShape(family)] = []  # An empty slice tells readers that there is nothing to wait for.
    return wanted


def _zone(node: Node | None) -> str | None:
    return (node.metadata.labels.get(ZONE) or None) if node else None


def _ports(pod: Pod, service: Service) -> tuple[EndpointPort, ...]:
    return tuple(
        EndpointPort(name=port.name, port=number, protocol=port.protocol, app_protocol=port.app_protocol)
        for port, number in target_ports(pod, service)
    )


def _hints(distribution: str | None, node: str, zone: str | None) -> EndpointHints | None:
    if not distribution:
        return None
    zones = (ForZone(name=zone),) if zone else ()
    nodes = (ForNode(name=node),) if node and distribution == "PreferSameNode" else ()
    return EndpointHints(for_zones=zones, for_nodes=nodes) if zones or nodes else None
