"""Stands in for a cloud's service controller: each LoadBalancer Service gets an address, on which nothing listens."""

from collections.abc import Iterable

from minikube_py.api import Key, replace, with_metadata
from minikube_py.api.rules.addresses import LOAD_BALANCER_RANGES
from minikube_py.api.types.core_v1 import LoadBalancerIngress, LoadBalancerStatus, Service
from minikube_py.runtime import Manager, save_changes

from ..shared.base import Loop

ADDRESSES = tuple(str(address) for network in LOAD_BALANCER_RANGES for address in network.hosts())
FINALIZER = "service.kubernetes.io/load-balancer-cleanup"
_WAITING = ""


class LoadBalancerController(Loop):
    """Assigns addresses. The Services' statuses are the only record, so an address is free once none shows it."""

    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "service-controller")
        self._services = manager.informer(Service)
        self._by_address = self._services.index(_addresses)
        self._assigned: dict[Key, str] = {}  # Written, and perhaps not yet in the cache.
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._services, lambda each: [each.key] if _is_ours(each) or _is_held(each) else ())
        self._services.on_change(self._wake_waiting)

    def _wake_waiting(self, old: Service | None, new: Service | None) -> None:
        if old and old.status.load_balancer.ingress and not (new and new.status == old.status):
            for waiting in self._by_address[_WAITING]:
                self._controller.enqueue(waiting.key)

    async def reconcile(self, key: Key) -> None:
        self._assigned.pop(key, None)
        if (service := self._services.get(key)) is None:
            return
        is_held = _is_held(service)
        if (is_held and not _is_ours(service)) or (not is_held and _is_waiting(service)):
            await self._toggle_finalizer(service)  # The change brings another pass.
            return
        if not _is_waiting(service):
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

    async def _toggle_finalizer(self, service: Service) -> None:
        others = tuple(each for each in service.metadata.finalizers if each != FINALIZER)
        changed = with_metadata(service, finalizers=others if _is_held(service) else (*others, FINALIZER))
        await save_changes(self.client, service, changed, guarded=True)
        if _is_held(service):
            self.events.normal(service, "DeletedLoadBalancer", "Deleted load balancer")

    def _free_address(self, requested: str) -> str | None:
        assigned = set(self._assigned.values())
        choices = (requested, *ADDRESSES) if requested in ADDRESSES else ADDRESSES
        return next((each for each in choices if each not in assigned and not self._by_address[each]), None)


def _is_ours(service: Service) -> bool:
    return service.spec.type == "LoadBalancer" and service.spec.load_balancer_class is None and not service.is_deleting


def _is_held(service: Service) -> bool:
    """Whether it has our finalizer. The controller of a `loadBalancerClass` may use the same one."""
    return FINALIZER in service.metadata.finalizers and service.spec.load_balancer_class is None


def _is_waiting(service: Service) -> bool:
    return _is_ours(service) and not service.status.load_balancer.ingress


def _addresses(service: Service) -> Iterable[str]:
    if _is_waiting(service):
        return (_WAITING,)
    return [each.ip for each in service.status.load_balancer.ingress if each.ip]
