"""Topology aware routing: hints that share a Service's ready endpoints among the zones, by the zones' CPU."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from math import ceil

from minikube_py.api import Key, replace
from minikube_py.api.rules.nodes import ZONE, readiness
from minikube_py.api.types.core_v1 import Node, Service
from minikube_py.api.types.discovery_v1 import Endpoint, EndpointHints, ForZone
from minikube_py.runtime import Manager
from minikube_py.runtime.events import Recorder

from .slice_set import SliceShape

_MOST_LOAD = 1.2  # On one endpoint, as a multiple of an even share.
_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


class NoHints(Exception):
    """The endpoints cannot be shared, for the reason in the message."""


def wants_topology_hints(service: Service) -> bool:
    annotations = service.metadata.annotations
    mode = annotations.get("service.kubernetes.io/topology-mode")
    return annotations.get("service.kubernetes.io/topology-aware-hints", mode) in ("Auto", "auto")


class TopologyHints:
    def __init__(self, manager: Manager, events: Recorder, enqueue: Callable[[Key], None]) -> None:
        self._events = events
        self._enqueue = enqueue
        self._cpu: Counter[str] = Counter()  # By zone. The nodes that lack a zone or CPU are counted under "".
        self._has_hints: dict[Key, bool] = {}  # For each Service that wants them.
        manager.informer(Node).on_change(self._node_changed)
        manager.informer(Service).on_change(self._service_changed)

    def add(self, service: Service, wanted: Mapping[SliceShape, list[Endpoint]]) -> None:
        """Replaces the hints of the endpoints in place, and says in an event whether there are any."""
        had_hints, self._has_hints[service.key] = self._has_hints.get(service.key), False
        for family in service.spec.ip_families:
            lists = [endpoints for shape, endpoints in wanted.items() if shape.family == family]
            ready = [each for endpoints in lists for each in endpoints if each.conditions.ready]
            try:
                zones = assign_zones([each.zone or "" for each in ready], +self._cpu)
            except NoHints as error:
                zones = []
                self._events.warning(service, "TopologyAwareHintsDisabled", f"{error}, addressType: {family}")
            if zones:
                self._has_hints[service.key] = True
            if zones and not had_hints:
                message = f"Topology Aware Hints has been enabled, addressType: {family}"
                self._events.normal(service, "TopologyAwareHintsEnabled", message)
            hints = (EndpointHints(for_zones=(ForZone(name=zone),)) for zone in zones)
            for endpoints in lists:
                endpoints[:] = [replace(e, hints=next(hints, None)) if e.conditions.ready else e for e in endpoints]

    def _service_changed(self, old: Service | None, new: Service | None) -> None:
        if old and not (new and wants_topology_hints(new)):
            self._has_hints.pop(old.key, None)

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if (before := _cpu_of(old)) != (after := _cpu_of(new)):
            self._cpu.subtract(before)
            self._cpu.update(after)
            for key in self._has_hints:
                self._enqueue(key)


def assign_zones(own_zones: Sequence[str], cpu: Mapping[str, int]) -> list[str]:
    """The zone that each endpoint is to serve: its own, unless another zone needs it more."""
    if "" in cpu or len(cpu) < 2:
        raise NoHints("Insufficient Node information: allocatable CPU or zone not specified on one or more nodes")
    count = len(own_zones)
    sizes = f"({count} endpoints, {len(cpu)} zones)"
    if count < len(cpu):
        raise NoHints(f"Insufficient number of endpoints {sizes}")
    fair = {zone: cpu[zone] / sum(cpu.values()) * count for zone in sorted(cpu)}
    least = {zone: ceil(share * (1 / _MOST_LOAD)) for zone, share in fair.items()}
    if sum(least.values()) > count:
        why = "Unable to allocate minimum required endpoints to each zone without exceeding overload threshold"
        raise NoHints(f"{why} {sizes}")
    if "" in own_zones:
        raise NoHints("One or more endpoints do not have a zone specified")
    zones = list(own_zones)
    surplus = {zone: zones.count(zone) - max(share, least[zone]) for zone, share in fair.items()}
    while True:
        giver, taker = max(surplus, key=surplus.__getitem__), min(surplus, key=surplus.__getitem__)
        less, more = sorted((surplus[giver], -surplus[taker]))
        if less < 0.5 or more < 1:
            return zones
        zones[zones.index(giver)] = taker
        surplus[giver] -= 1
        surplus[taker] += 1


def _cpu_of(node: Node | None) -> dict[str, int]:
    if node is None or readiness(node) != "True" or not node.metadata.labels.keys().isdisjoint(_CONTROL_PLANE):
        return {}
    zone, cpu = node.metadata.labels.get(ZONE), node.status.allocatable.get("cpu")
    return {zone: cpu.milli} if zone and cpu and cpu.milli else {"": 1}
