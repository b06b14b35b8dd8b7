"""A pod's status. Nodes write it all the time, so only what has changed is checked."""

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.pods import is_sidecar
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.core.dual_stack import ip_pair_errors
from minikube_py.apiserver.kinds.core.pods.validation.annotations import annotation_errors, changed_annotation_errors
from minikube_py.apiserver.kinds.shared import INT32_MAX, between, indexed, optional_name, repeats
from minikube_py.apiserver.kinds.shared.addresses import ip_errors

_Statuses = tuple[v1.ContainerStatus, ...]


def status_errors(old: v1.Pod, new: v1.Pod) -> Errors:
    was, now, spec = old.status, new.status, old.spec
    if old.metadata.annotations != new.metadata.annotations:
        yield from annotation_errors("metadata.annotations", new.metadata.annotations, spec)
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
        starters = tuple(each for each in now.init_container_statuses if each.name not in sidecars)
        yield from _restarts("containerStatuses", was.container_statuses, now.container_statuses, spec.restart_policy)
        yield from _restarts("initContainerStatuses", was.init_container_statuses, starters, spec.restart_policy)
    if was.ephemeral_container_statuses:
        before, after = was.ephemeral_container_statuses, now.ephemeral_container_statuses
        yield from _restarts("ephemeralContainerStatuses", before, after, "Never")
    for field, statuses in (
        ("containerStatuses", now.container_statuses),
        ("initContainerStatuses", now.init_container_statuses),
        ("ephemeralContainerStatuses", now.ephemeral_container_statuses),
    ):
        for index, each in enumerate(statuses):
            if each.user and each.user.linux:
                yield from _linux_user(f"status.{field}[{index}].user.linux", each.user.linux, spec)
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


def _linux_user(path: str, user: v1.LinuxContainerUser, spec: v1.PodSpec) -> Errors:
    if spec.os and spec.os.name == "windows":
        yield check.forbidden(path, "cannot be set for a windows pod")
        return
    groups = indexed(f"{path}.supplementalGroups", user.supplemental_groups)
    for at, number in ((f"{path}.uid", user.uid), (f"{path}.gid", user.gid), *groups):
        yield from between(at, number, 0, INT32_MAX)


def _restarts(field: str, old: _Statuses, new: _Statuses, policy: str) -> Errors:
    """Kubernetes reports each at its index in the old list."""
    alive = {each.name for each in new if not each.state.terminated}
    for at, each in indexed(f"status.{field}", old):
        ended = each.state.terminated
        if ended and (policy == "Never" or not ended.exit_code) and each.name in alive:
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
    if len(entries) > 1:
        yield from ip_pair_errors(path, [each.ip for each in entries])
