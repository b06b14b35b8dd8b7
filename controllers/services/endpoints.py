"""The Endpoints controller: it keeps the Endpoints of each Service that has a selector."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from minikube_py.api import Key, ObjectMeta, Time, replace, with_metadata
from minikube_py.api.rules.pods import is_ready
from minikube_py.api.types.core_v1 import EndpointAddress, EndpointPort, Endpoints, EndpointSubset, Pod, Service
from minikube_py.runtime import Manager

from ..shared.base import LOST_RACE, Loop, delete_all, off_loop, unless_namespace_terminating
from .backends import (
    Backends,
    address_of,
    hostname_of,
    inherited_labels,
    reference_to,
    selects_pods,
    target_ports,
    with_trigger_time,
)
from .per_pod import PerPod

MANAGED_BY = "endpoints.kubernetes.io/managed-by"
OVER_CAPACITY = "endpoints.kubernetes.io/over-capacity"
MOST_ADDRESSES = 1000


class _Backend(NamedTuple):
    address: EndpointAddress
    is_ready: bool
    ports: Sequence[EndpointPort | None]  # Only None for a Service without ports.


class EndpointsController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "endpoint-controller")
        self._services = manager.informer(Service)
        self._endpoints = manager.informer(Endpoints)
        self._backends = manager.shared(Backends)
        # The UIDs of Endpoints whose Service has been deleted. They are deleted too, even if hand-made.
        self._left_behind: dict[Key, str] = {}
        self._per_pod = PerPod(_backend)
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._services)
        self._controller.queue.pace_by(self._backends.count)
        self._triggers = self._backends.on_change(self._controller.enqueue)
        self._services.on_change(self._service_changed)
        self._endpoints.on_change(self._endpoints_changed)

    def _service_changed(self, old: Service | None, new: Service | None) -> None:
        if new:
            self._left_behind.pop(new.key, None)
        elif old and (found := self._endpoints.get(old.key)):
            self._left_behind[old.key] = found.metadata.uid

    def _endpoints_changed(self, old: Endpoints | None, new: Endpoints | None) -> None:
        if old and new is None:
            self._left_behind.pop(old.key, None)
            self._controller.enqueue(old.key)
        elif new and old is None:
            self._controller.enqueue(new.key)

    async def reconcile(self, key: Key) -> None:
        service, found = self._services.get(key), self._endpoints.get(key)
        trigger = self._triggers.pop(key, None)
        if service and selects_pods(service):
            trigger = trigger if found else service.metadata.creation_timestamp
            await self._publish(service, await self._backends.of(service), found, trigger)
            return
        self._per_pod.forget(key)
        if service is None and found and self._is_left_behind(found):
            await delete_all(self.client, [found])

    def _is_left_behind(self, endpoints: Endpoints) -> bool:
        meta = endpoints.metadata
        return meta.labels.get(MANAGED_BY) == self.name or self._left_behind.get(endpoints.key) == meta.uid

    async def _publish(
        self, service: Service, pods: Sequence[Pod], found: Endpoints | None, trigger: Time | None
    ) -> None:
        backends_of = self._per_pod.mapper(service)
        subsets = await off_loop(len(pods), lambda: _subsets(filter(None, backends_of(pods))))
        base = found or Endpoints(metadata=ObjectMeta(name=service.metadata.name, namespace=service.metadata.namespace))
        annotations = {key: value for key, value in base.metadata.annotations.items() if key != OVER_CAPACITY}
        if sum(len(each.addresses) + len(each.not_ready_addresses) for each in subsets) > MOST_ADDRESSES:
            subsets = _truncated(subsets)
            annotations[OVER_CAPACITY] = "truncated"
        labels = inherited_labels(service) | {MANAGED_BY: self.name}
        wanted = replace(with_metadata(base, labels=labels, annotations=annotations), subsets=tuple(subsets))
        if wanted != found:
            reason = "FailedToUpdateEndpoint" if found else "FailedToCreateEndpoint"
            with unless_namespace_terminating(), self.warning_on_failure(service, reason, unless=LOST_RACE):
                await self.client.write("update" if found else "create", with_trigger_time(wanted, trigger))


def _backend(pod: Pod, service: Service) -> _Backend | None:
    publishes_all, family = service.spec.publish_not_ready_addresses, next(iter(service.spec.ip_families), "IPv4")
    if (ip := address_of(pod, family)) is None or (pod.is_deleting and not publishes_all):
        return None
    ports = [
        EndpointPort(name=port.name, port=number, protocol=port.protocol, app_protocol=port.app_protocol)
        for port, number in target_ports(pod, service)
    ]
    address = EndpointAddress(
        ip=ip, hostname=hostname_of(pod, service), node_name=pod.spec.node_name, target_ref=reference_to(pod)
    )
    return _Backend(address, publishes_all or is_ready(pod), ports if service.spec.ports else [None])


def _subsets(backends: Iterable[_Backend]) -> list[EndpointSubset]:
    """Groups the pods' addresses into subsets. Ports that the same pods serve share a subset."""
    addresses: list[tuple[EndpointAddress, bool]] = []
    serving: dict[EndpointPort | None, list[int]] = defaultdict(list)
    for address, ready, ports in backends:
        for port in ports:
            serving[port].append(len(addresses))
        addresses.append((address, ready))
    ports_of: dict[tuple[int, ...], list[EndpointPort | None]] = defaultdict(list)
    for each, members in serving.items():
        ports_of[tuple(members)].append(each)
    return [_subset([addresses[member] for member in members], ports) for members, ports in ports_of.items()]


def _subset(addresses: list[tuple[EndpointAddress, bool]], ports: list[EndpointPort | None]) -> EndpointSubset:
    addresses.sort(key=lambda each: each[0].ip)
    return EndpointSubset(
        addresses=tuple(address for address, ready in addresses if ready),
        not_ready_addresses=tuple(address for address, ready in addresses if not ready),
        ports=tuple(filter(None, ports)),
    )


def _truncated(subsets: Sequence[EndpointSubset]) -> list[EndpointSubset]:
    """Cuts the subsets down to `MOST_ADDRESSES`, in proportion to their sizes. Ready addresses are kept first."""
    ready = _shares([len(each.addresses) for each in subsets], MOST_ADDRESSES)
    unready = _shares([len(each.not_ready_addresses) for each in subsets], MOST_ADDRESSES - sum(ready))
    return [
        replace(each, addresses=each.addresses[:first], not_ready_addresses=each.not_ready_addresses[:second])
        for each, first, second in zip(subsets, ready, unready, strict=True)
        if first or second
    ]


def _shares(sizes: Sequence[int], room: int) -> list[int]:
    shares, rest = [], sum(sizes)
    for size in sizes:
        shares.append(size and min(size, -(-size * room // rest)))
        room, rest = room - shares[-1], rest - size
    return shares
