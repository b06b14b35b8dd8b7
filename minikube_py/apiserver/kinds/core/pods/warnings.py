"""What is legal in a pod spec, but deprecated or probably a mistake."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.meta import names
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.validation import shown
from minikube_py.api.types import core_v1 as v1
from minikube_py.api.types.meta_v1 import LabelSelector
from minikube_py.apiserver.kinds.core.pods.overlaps import MOST_WARNINGS, file_warnings
from minikube_py.apiserver.kinds.core.pods.validation.annotations import (
    APP_ARMOR,
    CONTAINER_SECCOMP,
    POD_SECCOMP,
    annotated_profile,
)
from minikube_py.apiserver.kinds.core.pods.validation.common import AnyContainer, all_containers
from minikube_py.apiserver.kinds.core.pods.validation.scheduling import PREFERRED, REQUIRED
from minikube_py.apiserver.kinds.shared import alternatives, indexed, repeats
from minikube_py.apiserver.kinds.shared.addresses import ip_warnings
from minikube_py.apiserver.kinds.shared.node_labels import DEPRECATED_NODE_LABELS

Warnings = Iterator[str]

_BYTES = ("memory", "ephemeral-storage")
_ANNOTATIONS = {
    "scheduler.alpha.kubernetes.io/critical-pod": 'non-functional in v1.16+; use the "priorityClassName" field instead',
    "security.alpha.kubernetes.io/sysctls": 'non-functional in v1.11+; use the "sysctls" field instead',
    "security.alpha.kubernetes.io/unsafe-sysctls": 'non-functional in v1.11+; use the "sysctls" field instead',
}
_DEPRECATED_VOLUMES = {
    "photonPersistentDisk": "deprecated in v1.11, non-functional in v1.16+",
    "gitRepo": "deprecated in v1.11, and disabled by default in v1.33+",
    "scaleIO": "deprecated in v1.16, non-functional in v1.22+",
    "flocker": "deprecated in v1.22, non-functional in v1.25+",
    "storageos": "deprecated in v1.22, non-functional in v1.25+",
    "quobyte": "deprecated in v1.22, non-functional in v1.25+",
    "glusterfs": "deprecated in v1.25, non-functional in v1.26+",
    "cephfs": "deprecated in v1.28, non-functional in v1.31+",
    "rbd": "deprecated in v1.28, non-functional in v1.31+",
}


def name_warnings(obj: Object, used_in: str) -> tuple[str, ...]:
    """Warns, on create, if a name that ends up in host names is not a DNS label."""
    if obj.metadata.resource_version or not (complaints := names.dns_label(obj.metadata.name)):
        return ()
    why = f"this is used in {used_in}, which can result in surprising behavior"
    return (f"metadata.name: {why}; a DNS label is recommended: [{' '.join(complaints)}]",)


def pod_warnings(pod: v1.Pod) -> tuple[str, ...]:
    if not pod.metadata.annotations:
        return _spec_warnings(pod.spec, "spec")
    about_annotations = _annotations("metadata.annotations", pod.metadata.annotations, pod.spec)
    return (*about_annotations, *_spec_warnings(pod.spec, "spec"))


def status_warnings(pod: v1.Pod) -> Warnings:
    for index, of_pod in enumerate(pod.status.pod_ips):
        yield from ip_warnings(f"status.podIPs[{index}].ip", of_pod.ip)
    for index, of_host in enumerate(pod.status.host_ips):
        yield from ip_warnings(f"status.hostIPs[{index}].ip", of_host.ip)


def template_warnings(template: v1.PodTemplateSpec, path: str) -> tuple[str, ...]:
    at, annotations = f"{path}.metadata.annotations", template.metadata.annotations
    about_annotations = *_annotations(at, annotations, template.spec), *app_armor_warnings(template, at)
    return (*about_annotations, *_spec_warnings(template.spec, f"{path}.spec"))


@memoized_by_value
def _spec_warnings(spec: v1.PodSpec, path: str) -> tuple[str, ...]:
    """In Kubernetes' order, which decides the ones that are left out of a long list."""
    parts = (_placement, _volumes, _settings, _containers, _ports, _port_names, _grace, _affinities, _addresses)
    return tuple(islice((each for part in parts for each in part(path, spec)), MOST_WARNINGS))


def _annotations(path: str, annotations: Mapping[str, str], spec: v1.PodSpec) -> Warnings:
    yield from (f"{path}[{key}]: {advice}" for key, advice in _ANNOTATIONS.items() if key in annotations)
    of_pod = spec.security_context or v1.PodSecurityContext()
    use_field = 'non-functional in v1.27+; use the "seccompProfile" field instead'
    if POD_SECCOMP in annotations and not of_pod.seccomp_profile:
        yield f"{path}[{POD_SECCOMP}]: {use_field}"
    for _, container in all_containers("", spec):
        own = container.security_context or v1.SecurityContext()
        if (key := CONTAINER_SECCOMP + container.name) in annotations and not own.seccomp_profile:
            yield f"{path}[{key}]: {use_field}"


def app_armor_warnings(pod: v1.Pod | v1.PodTemplateSpec, path: str = "metadata.annotations") -> Warnings:
    """Warns of AppArmor annotations without a matching field. Call it before they are copied to the fields."""
    annotations, spec, is_template = pod.metadata.annotations, pod.spec, isinstance(pod, v1.PodTemplateSpec)
    if not annotations or (not is_template and spec.os and spec.os.name == "windows"):
        return
    shared = (spec.security_context or v1.PodSecurityContext()).app_armor_profile
    for _, container in all_containers("", spec):
        own = container.security_context or v1.SecurityContext()
        if (key := APP_ARMOR + container.name) not in annotations or own.app_armor_profile:
            continue
        if not shared or not (
            is_template or (shared.type, shared.localhost_profile) == annotated_profile(annotations[key])
        ):
            yield f'{path}[{key}]: deprecated since v1.30; use the "appArmorProfile" field instead'


def _placement(path: str, spec: v1.PodSpec) -> Warnings:
    yield from (
        f"{path}.nodeSelector[{key}]: {DEPRECATED_NODE_LABELS[key]}"
        for key in spec.node_selector
        if key in DEPRECATED_NODE_LABELS
    )
    affinity = spec.affinity or v1.Affinity()
    if nodes := affinity.node_affinity:
        at = f"{path}.affinity.nodeAffinity"
        if required := nodes.required_during_scheduling_ignored_during_execution:
            for term_at, term in indexed(f"{at}.{REQUIRED}.nodeSelectorTerms", required.node_selector_terms):
                yield from node_term_warnings(term_at, term)
        for term_at, each in indexed(f"{at}.{PREFERRED}", nodes.preferred_during_scheduling_ignored_during_execution):
            yield from node_term_warnings(f"{term_at}.preference", each.preference)
    for at, constraint in indexed(f"{path}.topologySpreadConstraints", spec.topology_spread_constraints):
        yield from _node_label(f"{at}.topologyKey", constraint.topology_key)
        yield from _selector(at, constraint.label_selector)


def _affinities(path: str, spec: v1.PodSpec) -> Warnings:
    affinity = spec.affinity or v1.Affinity()
    for name, pods in (("podAffinity", affinity.pod_affinity), ("podAntiAffinity", affinity.pod_anti_affinity)):
        if pods:
            at = f"{path}.affinity.{name}"
            for term_at, must in indexed(f"{at}.{REQUIRED}", pods.required_during_scheduling_ignored_during_execution):
                yield from _selector(term_at, must.label_selector)
            for term_at, may in indexed(f"{at}.{PREFERRED}", pods.preferred_during_scheduling_ignored_during_execution):
                yield from _selector(f"{term_at}.podAffinityTerm", may.pod_affinity_term.label_selector)


def node_term_warnings(path: str, term: v1.NodeSelectorTerm) -> Warnings:
    for at, requirement in indexed(f"{path}.matchExpressions", term.match_expressions):
        yield from _node_label(f"{at}.key", requirement.key)
        for value_at, value in indexed(f"{at}.values", requirement.values):
            yield from (f"{value_at}: {value} is invalid, {complaint}" for complaint in names.label_value(value))


def _node_label(path: str, key: str) -> Warnings:
    if key in DEPRECATED_NODE_LABELS:
        yield f"{path}: {key} is {DEPRECATED_NODE_LABELS[key]}"


def _selector(path: str, selector: LabelSelector | None) -> Warnings:
    if selector is None:
        yield f"{path}.labelSelector: a null labelSelector results in matching no pod"


def _volumes(path: str, spec: v1.PodSpec) -> Warnings:
    for at, volume in indexed(f"{path}.volumes", spec.volumes):
        yield from source_warnings(at, alternatives(volume))
        yield from file_warnings(volume)
        if volume.ephemeral and (template := volume.ephemeral.volume_claim_template):
            yield from claim_spec_warnings(f"{at}.ephemeral.volumeClaimTemplate.spec", template.spec)


def source_warnings(path: str, sources: Iterable[str]) -> Warnings:
    for name in filter(_DEPRECATED_VOLUMES.__contains__, sources):
        yield f"{path}.{name.replace('storageos', 'storageOS')}: {_DEPRECATED_VOLUMES[name]}"


def claim_spec_warnings(path: str, spec: v1.PersistentVolumeClaimSpec) -> Warnings:
    yield from _fractional_resources(f"{path}.resources", spec.resources, ("storage",))


def _fractional_resources(
    path: str, resources: v1.ResourceRequirements | v1.VolumeResourceRequirements, sizes: tuple[str, ...]
) -> Warnings:
    yield from _fractional_bytes(f"{path}.limits", resources.limits, sizes)
    yield from _fractional_bytes(f"{path}.requests", resources.requests, sizes)


def _fractional_bytes(path: str, amounts: Mapping[str, Quantity], sizes: tuple[str, ...]) -> Warnings:
    for name in sizes:
        if name in amounts and amounts[name].milli % 1000:
            yield f'{path}[{name}]: fractional byte value "{amounts[name]}" is invalid, must be an integer'


def _containers(path: str, spec: v1.PodSpec) -> Warnings:
    for container_at, container in all_containers(path, spec):
        yield from _fractional_resources(f"{container_at}.resources", container.resources, _BYTES)
        yield from _hidden_variables(container_at, container)


def _all_ports(path: str, spec: v1.PodSpec) -> Iterator[tuple[str, v1.ContainerPort]]:
    return (each for at, container in all_containers(path, spec) for each in indexed(f"{at}.ports", container.ports))


def _ports(path: str, spec: v1.PodSpec) -> Warnings:
    seen: dict[tuple[int, str], list[tuple[str, v1.ContainerPort]]] = {}
    for at, port in _all_ports(path, spec):
        if port.host_ip and not port.host_port:
            yield f"{at}: hostIP set without hostPort: {_described(port)}"
        earlier = seen.setdefault((port.container_port, port.protocol), [])
        for other in earlier[:16]:  # Or the work would grow with the square of their number.
            yield from _port_overlap(at, port, *other)
        earlier.append((at, port))


def _port_names(path: str, spec: v1.PodSpec) -> Warnings:
    named: dict[str, str] = {}
    for at, port in _all_ports(path, spec):
        if port.name and (first_at := named.setdefault(port.name, at)) != at:
            why = f"services and probes that select ports by name will use {first_at}"
            yield f'{at}: duplicate port name "{port.name}" with {first_at}, {why}'


def _described(port: v1.ContainerPort) -> str:
    numbers = f"HostPort:{port.host_port} ContainerPort:{port.container_port}"
    return f"{{Name:{port.name} {numbers} Protocol:{port.protocol} HostIP:{port.host_ip}}}"


def _port_overlap(path: str, port: v1.ContainerPort, other_path: str, other: v1.ContainerPort) -> Warnings:
    if (port.host_ip, port.host_port) == (other.host_ip, other.host_port):
        yield f"{path}: duplicate port definition with {other_path}"
    elif not port.host_port or not other.host_port:
        yield f"{path}: overlapping port definition with {other_path}"
    elif port.host_port == other.host_port and not (port.host_ip and other.host_ip):
        yield f"{path}: dangerously ambiguous port definition with {other_path}"


def _hidden_variables(path: str, container: AnyContainer) -> Warnings:
    seen: set[str] = set()
    for at, variable in indexed(f"{path}.env", container.env):
        if repeats(variable.name, seen) and not _extends_itself(variable):
            yield f"{at}: hides previous definition of {shown(variable.name)}, which may be dropped when using apply"


def _extends_itself(variable: v1.EnvVar) -> bool:
    reference = f"$({variable.name})"
    return reference in variable.value and variable.value != reference


def _settings(path: str, spec: v1.PodSpec) -> Warnings:
    seen: set[str] = set()
    for at, alias in indexed(f"{path}.hostAliases", spec.host_aliases):
        if repeats(alias.ip, seen):
            yield f"{at}.ip: duplicate ip {shown(alias.ip)}"
    seen = set()
    secrets = list(indexed(f"{path}.imagePullSecrets", (each.name for each in spec.image_pull_secrets)))
    yield from (f"{at}.name: duplicate name {shown(name)}" for at, name in secrets if repeats(name, seen))
    yield from (f'{at}.name: invalid empty name ""' for at, name in secrets if not name)
    yield from _fractional_bytes(f"{path}.overhead", spec.overhead, _BYTES)


def _addresses(path: str, spec: v1.PodSpec) -> Warnings:
    for at, server in indexed(f"{path}.dnsConfig.nameservers", spec.dns_config.nameservers if spec.dns_config else ()):
        yield from ip_warnings(at, server)
    for at, alias in indexed(f"{path}.hostAliases", spec.host_aliases):
        yield from ip_warnings(f"{at}.ip", alias.ip)


def _grace(path: str, spec: v1.PodSpec) -> Warnings:
    if (spec.termination_grace_period_seconds or 0) < 0:
        fate = "negative values are invalid and will be treated as 1"
        yield f"{path}.terminationGracePeriodSeconds: must be >= 0; {fate}"
