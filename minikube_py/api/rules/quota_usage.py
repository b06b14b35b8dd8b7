"""Computes one object's usage of a ResourceQuota, like Kubernetes' quota evaluators."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.quantity import Quantity, total
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.pods import container_totals, is_finished, qos_class
from minikube_py.api.rules.resize import at_its_largest, most
from minikube_py.api.rules.volumes import attributes_classes, class_of
from minikube_py.api.types.core_v1 import (
    Container,
    ContainerStatus,
    PersistentVolumeClaim,
    Pod,
    PodAffinityTerm,
    PodSpec,
    PodStatus,
    Service,
)
from minikube_py.api.types.resource_v1 import ResourceClaim

Quantities = dict[str, Quantity]

# An object of any other kind is only counted.
MEASURED_KINDS = (Pod, Service, PersistentVolumeClaim, ResourceClaim)

_ONE = Quantity(1)
COMPUTE = ("cpu", "memory", "ephemeral-storage")
COMPUTE_IN_QUOTAS = frozenset(prefix + name for prefix in ("", "requests.", "limits.") for name in COMPUTE)
_PER_CLASS = ".storageclass.storage.k8s.io/"
_PER_DEVICE_CLASS = ".deviceclass.resource.k8s.io/devices"
_MOST_DEVICES = 32  # What one claim can be allocated, and so what a request for all devices is charged.
COUNTED_BY_PLURAL = frozenset(
    {"pods", "services", "secrets", "configmaps", "replicationcontrollers", "persistentvolumeclaims", "resourcequotas"}
)


class Usage(NamedTuple):
    """One object's quota usage. It is hashable, so that it can be a key."""

    amounts: tuple[tuple[str, Quantity], ...]
    scopes: frozenset[tuple[str, str]] = frozenset()  # The quota scopes that it is in, each with its value if any.
    until: float = math.inf  # After this time the object counts only towards `count/...`.


def is_used_by(resource: Resource, name: str) -> bool:
    """Whether a name in a quota's `hard` limits objects of that resource."""
    if name in _count_names(resource):
        return resource.namespaced and resource.full_name not in ("events", "events.events.k8s.io")
    match resource.full_name:
        case "pods":
            is_extended = name.startswith("requests.") and "/" in name and "kubernetes.io/" not in name
            return name in COMPUTE_IN_QUOTAS or is_extended or name.removeprefix("requests.").startswith("hugepages-")
        case "services":
            return name in ("services.nodeports", "services.loadbalancers")
        case "persistentvolumeclaims":
            return name.rpartition(_PER_CLASS)[2] in ("requests.storage", "persistentvolumeclaims")
        case "resourceclaims.resource.k8s.io":
            return name.endswith(_PER_DEVICE_CLASS)
    return False


def usage_of(resource: Resource, obj: Object | None = None) -> Usage:
    """The usage of one object of this resource. `obj` is needed only for the `MEASURED_KINDS`."""
    counts = dict.fromkeys(_count_names(resource), _ONE)
    if isinstance(obj, Pod):
        return _pod_usage(_sized_parts(obj))._replace(until=_charged_until(obj))
    if isinstance(obj, Service):
        return Usage(tuple((counts | _exposure(obj)).items()))
    if isinstance(obj, PersistentVolumeClaim):
        return Usage(tuple((counts | _storage(obj)).items()), frozenset(_claim_scopes(obj)))
    if isinstance(obj, ResourceClaim):
        return Usage(tuple((counts | _devices(obj)).items()))
    return Usage(tuple(counts.items()))


def pod_totals(spec: PodSpec, field: str) -> Quantities:
    """The `requests` or `limits` of a whole pod, without its overhead."""
    own: Quantities = getattr(spec.resources, field) if spec.resources else {}
    return container_totals(spec, field) | own


def _count_names(resource: Resource) -> tuple[str, ...]:
    name = resource.full_name
    return (f"count/{name}", name) if name in COUNTED_BY_PLURAL else (f"count/{name}",)


def _sized_parts(pod: Pod) -> Pod:
    """The pod with only the fields that its usage depends on. Most pods are then equal to many others."""

    def containers(whole: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(
            [Container(name=it.name, resources=it.resources, restart_policy=it.restart_policy) for it in whole]
        )

    def sizes(statuses: tuple[ContainerStatus, ...]) -> tuple[ContainerStatus, ...]:
        return tuple([ContainerStatus(name=each.name, resources=each.resources) for each in statuses])

    status = PodStatus(
        container_statuses=sizes(pod.status.container_statuses),
        init_container_statuses=sizes(pod.status.init_container_statuses),
    )
    spec = PodSpec(
        containers=containers(pod.spec.containers),
        init_containers=containers(pod.spec.init_containers),
        resources=pod.spec.resources,
        overhead=pod.spec.overhead,
        active_deadline_seconds=pod.spec.active_deadline_seconds,
        priority_class_name=pod.spec.priority_class_name,
        affinity=pod.spec.affinity,
    )
    return Pod(spec=spec, status=status)


@memoized_by_value
def _pod_usage(pod: Pod) -> Usage:
    counts = dict.fromkeys(_count_names(Pod.RESOURCE), _ONE)
    return Usage(tuple((counts | _compute(pod)).items()), frozenset(_pod_scopes(pod.spec)))


def _compute(pod: Pod) -> Quantities:
    spec = at_its_largest(pod)
    requests, limits = pod_totals(spec, "requests"), pod_totals(spec, "limits")
    for name, overhead in spec.overhead.items():
        requests[name] = total([requests.get(name, Quantity(0)), overhead])
        if name in limits:
            limits[name] = total([limits[name], overhead])
    return (
        {name: amount for name, amount in requests.items() if name in COMPUTE or name.startswith("hugepages-")}
        | {f"requests.{name}": amount for name, amount in requests.items()}
        | {f"limits.{name}": amount for name, amount in limits.items() if name in COMPUTE}
    )


def _charged_until(pod: Pod) -> float:
    """When the pod stops counting, so that a pod stuck on a lost node does not block its replacement for ever."""
    if is_finished(pod):
        return -math.inf
    due = pod.metadata.deletion_timestamp
    return due.epoch + (pod.metadata.deletion_grace_period_seconds or 0) if due else math.inf


def _pod_scopes(spec: PodSpec) -> Iterator[tuple[str, str]]:
    yield ("NotTerminating" if spec.active_deadline_seconds is None else "Terminating"), ""
    yield ("BestEffort" if qos_class(spec) == "BestEffort" else "NotBestEffort"), ""
    yield "PriorityClass", spec.priority_class_name
    if any(term.namespaces or term.namespace_selector is not None for term in _affinity_terms(spec)):
        yield "CrossNamespacePodAffinity", ""


def _affinity_terms(spec: PodSpec) -> Iterator[PodAffinityTerm]:
    for rules in (spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity) if spec.affinity else ():
        if rules is not None:
            yield from rules.required_during_scheduling_ignored_during_execution
            yield from (each.pod_affinity_term for each in rules.preferred_during_scheduling_ignored_during_execution)


def _exposure(service: Service) -> Quantities:
    spec = service.spec
    ports = spec.ports if spec.type in ("NodePort", "LoadBalancer") else ()
    node_ports = sum(bool(port.node_port) or spec.allocate_load_balancer_node_ports is not False for port in ports)
    balancers = int(spec.type == "LoadBalancer")
    return {"services.nodeports": Quantity(node_ports), "services.loadbalancers": Quantity(balancers)}


def _storage(claim: PersistentVolumeClaim) -> Quantities:
    size = most(claim.spec.resources.requests, claim.status.allocated_resources).get("storage", Quantity(0))
    amounts = {"requests.storage": Quantity(size.value) if size.milli % 1000 else size}
    if name := class_of(claim):
        amounts[f"{name}{_PER_CLASS}requests.storage"] = amounts["requests.storage"]
        amounts[f"{name}{_PER_CLASS}persistentvolumeclaims"] = _ONE
    return amounts


def _claim_scopes(claim: PersistentVolumeClaim) -> Iterator[tuple[str, str]]:
    return (("VolumeAttributesClass", name) for name in attributes_classes(claim) or [""])


def _devices(claim: ResourceClaim) -> Quantities:
    """The most devices of each class that the claim could get. Of a request's alternatives, only one is allocated."""
    devices: Counter[str] = Counter()
    for request in claim.spec.devices.requests:
        most: Counter[str] = Counter()
        for each in [request.exactly] if request.exactly else request.first_available:
            most |= {each.device_class_name: _MOST_DEVICES if each.allocation_mode == "All" else each.count}
        devices += most
    return {name + _PER_DEVICE_CLASS: Quantity(count) for name, count in devices.items()}
