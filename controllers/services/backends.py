"""Indexes that find a Service's pods, and a pod's Services, without a scan."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product

from minikube_py.api import Key, Selector, Time, with_metadata
from minikube_py.api.meta.objects import ObjectT, find_condition
from minikube_py.api.rules.pods import is_finished, is_ready, is_sidecar
from minikube_py.api.types.core_v1 import ObjectReference, Pod, Service, ServicePort
from minikube_py.runtime import Manager
from minikube_py.runtime.labels import SelectorIndex

from ..shared.base import off_loop

HEADLESS = "service.kubernetes.io/headless"
TRIGGER_TIME = "endpoints.kubernetes.io/last-change-trigger-time"


class Backends:
    def __init__(self, manager: Manager) -> None:
        self._pods = manager.informer(Pod)
        # By namespace, label and value. It holds keys, so that it changes only when a pod's labels do.
        self._labelled: dict[tuple[str, str, str], set[Key]] = {}
        self._selecting = SelectorIndex()
        self._listeners: list[tuple[Callable[[Key], object], dict[Key, Time]]] = []
        self._services = manager.informer(Service)
        self._services.on_change(self._service_changed)
        self._pods.on_change(self._pod_changed)

    def on_change(self, listener: Callable[[Key], object]) -> dict[Key, Time]:
        """Registers a listener, which gets the key of each Service whose pods have changed.

        The result holds each Service's oldest change of a pod's readiness, until the listener pops it.
        """
        triggers: dict[Key, Time] = {}
        self._listeners.append((listener, triggers))
        return triggers

    async def of(self, service: Service) -> list[Pod]:
        """The Service's pods that have an address, in the order of their names."""
        keys = self._selected(service)
        return await off_loop(len(keys), lambda: self._with_addresses(sorted(keys)))

    def count(self, key: Key) -> int:
        """How many pods the Service of that key selects."""
        service = self._services.last_known(key)
        return len(self._selected(service)) if service and selects_pods(service) else 0

    def _selected(self, service: Service) -> set[Key]:
        namespace, selector = service.metadata.namespace, service.spec.selector
        fewest, *others = sorted((self._labelled.get((namespace, *each), set()) for each in selector.items()), key=len)
        return fewest.intersection(*others)

    def services_of(self, pod: Pod) -> Iterator[Key]:
        return self._selecting.matching(pod.metadata.namespace, pod.metadata.labels)

    def _with_addresses(self, keys: Iterable[Key]) -> list[Pod]:
        return [pod for pod in map(self._pods.get, keys) if pod and _has_address(pod)]

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if not self._selecting:
            return
        if is_relabelled := old is None or new is None or old.metadata.labels != new.metadata.labels:
            self._relabel(old, new)
        before, after = ([*self.services_of(pod)] if pod and _has_address(pod) else [] for pod in (old, new))
        if (services := before + after) and (is_relabelled or _endpoint_fields(old) != _endpoint_fields(new)):
            for listener, _ in self._listeners:
                for key in services:
                    listener(key)
            if (since := _readiness_time(new)) and (is_relabelled or since != _readiness_time(old)):
                for key, (_, triggers) in product(after, self._listeners):
                    triggers[key] = min(since, triggers.get(key, since))

    def _relabel(self, old: Pod | None, new: Pod | None) -> None:
        if old:
            key = old.key
            for label in old.metadata.labels.items():
                if keys := self._labelled.get(place := (key.namespace, *label)):
                    keys.discard(key)
                    if not keys:
                        del self._labelled[place]
        if new:
            key = new.key
            for label in new.metadata.labels.items():
                self._labelled.setdefault((key.namespace, *label), set()).add(key)

    def _service_changed(self, old: Service | None, new: Service | None) -> None:
        if not self._selecting and new and selects_pods(new):
            self._labelled.clear()  # The index is not maintained while no Service selects anything.
            for pod in self._pods:
                self._relabel(None, pod)
        if service := new or old:
            self._selecting.put(service.key, Selector.of(new.spec.selector) if new and selects_pods(new) else None)


def _has_address(pod: Pod) -> bool:
    return bool(pod.status.pod_ip) and not is_finished(pod)


def _endpoint_fields(pod: Pod | None) -> object:
    """The fields of a pod that can change and that show in an endpoint."""
    return pod and (pod.status.pod_ips, pod.spec.node_name, _has_address(pod), is_ready(pod), pod.is_deleting)


def _readiness_time(pod: Pod | None) -> Time | None:
    ready = find_condition(pod.status.conditions, "Ready") if pod else None
    return ready.last_transition_time if ready else None


def with_trigger_time(obj: ObjectT, trigger: Time | None) -> ObjectT:
    """Says when the change that is being written was caused, from which proxies measure their delay."""
    others = {key: value for key, value in obj.metadata.annotations.items() if key != TRIGGER_TIME}
    return with_metadata(obj, annotations=others | {TRIGGER_TIME: str(trigger)} if trigger else others)


def selects_pods(service: Service) -> bool:
    return bool(service.spec.selector) and service.spec.type != "ExternalName"


def inherited_labels(service: Service) -> dict[str, str]:
    labels = {key: value for key, value in service.metadata.labels.items() if key != HEADLESS}
    return labels | {HEADLESS: ""} if service.spec.cluster_ip == "None" else labels


def family_of(address: str) -> str:
    return "IPv6" if ":" in address else "IPv4"


def address_of(pod: Pod, family: str) -> str | None:
    return next((each.ip for each in pod.status.pod_ips if family_of(each.ip) == family), None)


def hostname_of(pod: Pod, service: Service) -> str:
    return pod.spec.hostname if pod.spec.subdomain == service.metadata.name else ""


def reference_to(pod: Pod) -> ObjectReference:
    return ObjectReference(kind="Pod", namespace=pod.metadata.namespace, name=pod.metadata.name, uid=pod.metadata.uid)


def target_ports(pod: Pod, service: Service) -> Iterable[tuple[ServicePort, int]]:
    """Each of the Service's ports with its number on this pod. A name that the pod lacks is left out."""
    return [(port, number) for port in service.spec.ports if (number := _number(pod, port))]


def _number(pod: Pod, wanted: ServicePort) -> int | None:
    if isinstance(wanted.target_port, int):
        return wanted.target_port
    for container in (*pod.spec.containers, *filter(is_sidecar, pod.spec.init_containers)):
        for port in container.ports:
            if (port.name, port.protocol) == (wanted.target_port, wanted.protocol):
                return port.container_port
    return None
