"""A pod's status. Nodes write it all the time, so only what has changed is checked."""

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.pods import is_sidecar
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.core.pods.validation.annotations import changed_annotation_errors
from minikube_py.apiserver.kinds.shared import indexed, optional_name, repeats
from minikube_py.apiserver.kinds.shared.addresses import ip_errors, parse_ip

_Statuses = tuple[v1.ContainerStatus, ...]


def status_errors(old: v1.Pod, new: v1.Pod) -> Errors:
    was, now, spec = old.status, new.status, old.spec
    yield from changed_annotation_errors(old.metadata.annotations, new.metadata.annotations)
    for index, condition in enumerate(now.conditions):
        if names.qualified_name(condition.type) or condition.observed_generation < 0:
            at = f"status.conditions[{index}]"
            yield from check.spelling(f"{at}.Type", condition.type, names.qualified_name)
            yield from _generation(f"{at}.observedGeneration", condition.observed_generation)
    if now.nominated_node_name != was.nominated_node_name:
        yield from optional_name("status.nominatedNodeName", now.nominated_node_name)
    yield from _generation("status.observedGeneration", now.observed_generation)
    yield from check.immutable("status.qosClass", was.qos_class, now.qos_class)
    if spec.restart_policy != "Always":
        sidecars = {each.name for each in spec.init_containers if is_sidecar(each)}
        starters = tuple(each for each in was.init_container_statuses if each.name not in sidecars)
        yield from _restarts("containerStatuses", was.container_statuses, now.container_statuses, spec.restart_policy)
        yield from _restarts("initContainerStatuses", starters, now.init_container_statuses, spec.restart_policy)
    if was.ephemeral_container_statuses:
        before, after = was.ephemeral_container_statuses, now.ephemeral_container_statuses
        yield from _restarts("ephemeralContainerStatuses", before, after, "Never")
    if now.resource_claim_statuses != was.resource_claim_statuses:
        yield from _claims(now.resource_claim_statuses, spec)
    if now.pod_ips != was.pod_ips:
        yield from _addresses("status.podIPs", now.pod_ips)
    if now.host_ips and (now.host_ips, now.host_ip) != (was.host_ips, was.host_ip):
        if now.host_ips[0].ip != now.host_ip:
            yield check.invalid("status.hostIPs[0].ip", now.host_ips[0].ip, "must be equal to `hostIP`")
        yield from _addresses("status.hostIPs", now.host_ips)


def _generation(path: str, generation: int) -> Errors:
    return (check.invalid(path, generation, "must be a non-negative integer"),) if generation < 0 else ()


def _restarts(field: str, old: _Statuses, new: _Statuses, policy: str) -> Errors:
    ended = {
        each.name
        for each in old
        if each.state.terminated and (policy == "Never" or not each.state.terminated.exit_code)
    }
    for at, each in indexed(f"status.{field}", new):
        if each.name in ended and not each.state.terminated:
            yield check.forbidden(f"{at}.state", "may not be transitioned to non-terminated state")


def _claims(statuses: tuple[v1.PodResourceClaimStatus, ...], spec: v1.PodSpec) -> Errors:
    claims = {each.name for each in spec.resource_claims}
    seen: set[str] = set()
    for at, status in indexed("status.resourceClaimStatuses", statuses):
        if status.name not in claims:
            yield check.invalid(f"{at}.name", status.name, "must match the name of an entry in `spec.resourceClaims`")
        if repeats(status.name, seen):
            yield check.duplicate(f"{at}.name", status.name)
        if status.resource_claim_name is not None:
            yield from check.spelling(f"{at}.name", status.resource_claim_name, names.dns_subdomain)


def _addresses(path: str, entries: tuple[v1.PodIP, ...] | tuple[v1.HostIP, ...]) -> Errors:
    for at, ip in indexed(path, (each.ip for each in entries)):
        yield from ip_errors(at, ip)
    if len(entries) > 1 and sorted(getattr(parse_ip(each.ip), "version", 0) for each in entries) != [4, 6]:
        yield check.invalid(path, entries, "may specify no more than one IP for each IP family")
