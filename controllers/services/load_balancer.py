"""Stands in for a cloud's service controller: each LoadBalancer Service gets an address, on which nothing listens."""

from collections.abc import Iterable

from minikube_py.api import Key, replace
from minikube_py.api.rules.addresses import LOAD_BALANCER_RANGES
from minikube_py.api.types.core_v1 import LoadBalancerIngress, LoadBalancerStatus, Service
from minikube_py.runtime import Manager, save_changes

from ..shared.base import Loop

ADDRESSES = tuple(str(address) for network in LOAD_BALANCER_RANGES for address in network.hosts())
_WAITING = ""


class LoadBalancerController(Loop):
    """Assigns addresses. The Services' statuses are the only record, so an address is free once none shows it."""

    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "service-controller")
        self._services = manager.informer(Service)
        self._by_address = self._services.index(_addresses)
        self._assigned: dict[Key, str] = {}  # Written, and perhaps not yet in the cache.
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._services, lambda each: [each.key] if each.spec.type == "LoadBalancer" else ())
        self._services.on_change(self._wake_waiting)

    def _wake_waiting(self, old: Service | None, new: Service | None) -> None:
        if old and old.status.load_balancer.ingress and not (new and new.status == old.status):
            for waiting in self._by_address[_WAITING]:
                self._controller.enqueue(waiting.key)

    async def reconcile(self, key: Key) -> None:
        self._assigned.pop(key, None)
        if (service := self._services.get(key)) is None or not _is_waiting(service):
            return
        if (address := self._free_address(service.spec.load_balancer_ip)) is None:
            self.events.warning(service, "SyncLoadBalancerFailed", f"All {len(ADDRESSES)} addresses are in use")
            return
        self._assigned[key] = address
        self.events.normal(service, "EnsuringLoadBalancer", "Ensuring load balancer")
        balancer = LoadBalancerStatus(ingress=(LoadBalancerIngress(ip=address, ip_mode="VIP"),))
        given = replace(service, status=replace(service.status, load_balancer=balancer))
        await save_changes(self.client, service, given, subresource="status", guarded=True)
        self.events.normal(service, "EnsuredLoadBalancer", "Ensured load balancer")

    def _free_address(self, requested: str) -> str | None:
        assigned = set(self._assigned.values())
        choices = (requested, *ADDRESSES) if requested in ADDRESSES else ADDRESSES
        return next((each for each in choices if each not in assigned and not self._by_address[each]), None)


def _is_waiting(service: Service) -> bool:
    is_ours = service.spec.type == "LoadBalancer" and service.spec.load_balancer_class is None
    return is_ours and not service.is_deleting and not service.status.load_balancer.ingress


def _addresses(service: Service) -> Iterable[str]:
    if _is_waiting(service):
        return (_WAITING,)
    return [each.ip for each in service.status.load_balancer.ingress if each.ip]
