"""Validates a whole pod spec, in a Pod or in a template, including its host name and DNS settings."""

from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.annotations import MIRROR
from minikube_py.api.meta.errors import Cause
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.kinds.core.pods.validation.annotations import annotation_errors, profile_mismatches
from minikube_py.apiserver.kinds.core.pods.validation.containers import container_errors
from minikube_py.apiserver.kinds.core.pods.validation.resources import pod_resource_errors
from minikube_py.apiserver.kinds.core.pods.validation.scheduling import scheduling_errors
from minikube_py.apiserver.kinds.core.pods.validation.security import pod_security_errors, system_errors
from minikube_py.apiserver.kinds.core.pods.validation.volumes import claim_name_errors, volume_errors
from minikube_py.apiserver.kinds.shared import INT32_MAX, between, indexed, optional_name, present
from minikube_py.apiserver.kinds.shared.addresses import ip_errors


def pod_errors(pod: v1.Pod) -> Errors:
    if pod.metadata.annotations:
        yield from annotation_errors("metadata.annotations", pod.metadata.annotations, pod.spec)
    if pod.spec.resource_claims and MIRROR in pod.metadata.annotations:
        yield check.forbidden("[]", "static pods do not support resource claims")
        yield from (each for each in _pod_spec_errors(pod.spec) if not each.field.startswith("spec.resourceClaims"))
    else:
        yield from _pod_spec_errors(pod.spec)
    yield from claim_name_errors(pod)


def new_pod_errors(pod: v1.Pod) -> Errors:
    if pod.spec.ephemeral_containers:
        yield check.forbidden("spec.ephemeralContainers", "cannot be set on create")
    if pod.spec.node_name and pod.spec.scheduling_gates:
        yield check.forbidden("spec.nodeName", "cannot be set until all schedulingGates have been cleared")
    if pod.metadata.annotations:
        yield from profile_mismatches("spec", pod.metadata.annotations, pod.spec)


def template_errors(template: v1.PodTemplateSpec, path: str) -> tuple[Cause, ...]:
    return check.gathered(_template(path, template.metadata, template.spec))


def _template(path: str, meta: ObjectMeta, spec: v1.PodSpec) -> Errors:
    yield from check.labels(f"{path}.labels", meta.labels)
    yield from check.annotations(f"{path}.annotations", meta.annotations)
    yield from annotation_errors(f"{path}.annotations", meta.annotations, spec)
    yield from _template_spec_errors(spec, f"{path}.spec")
    yield from profile_mismatches(f"{path}.spec", meta.annotations, spec)
    if spec.ephemeral_containers:
        why = "ephemeral containers not allowed in pod template"
        yield check.forbidden(f"{path}.spec.ephemeralContainers", why)


@memoized_by_value
def _template_spec_errors(spec: v1.PodSpec, path: str) -> tuple[Cause, ...]:
    return check.gathered(_spec(path, spec))


@memoized_by_value
def _pod_spec_errors(spec: v1.PodSpec) -> tuple[Cause, ...]:
    return check.gathered(_spec("spec", spec), _only_in_pods(spec))


def _spec(path: str, spec: v1.PodSpec) -> Errors:
    volumes: dict[str, v1.Volume] = {}
    yield from volume_errors(f"{path}.volumes", spec.volumes, volumes)
    yield from container_errors(path, spec, volumes)
    yield from pod_resource_errors(path, spec)
    yield from check.one_of(f"{path}.restartPolicy", spec.restart_policy, ("Always", "OnFailure", "Never"))
    yield from network_errors(path, spec)
    yield from pod_security_errors(path, spec)
    yield from scheduling_errors(path, spec)
    for at, gate in indexed(f"{path}.readinessGates", spec.readiness_gates):
        yield from check.spelling(f"{at}.conditionType", gate.condition_type, names.qualified_name)
    yield from optional_name(f"{path}.serviceAccountName", spec.service_account_name)
    yield from optional_name(f"{path}.nodeName", spec.node_name)
    yield from between(f"{path}.activeDeadlineSeconds", spec.active_deadline_seconds, 1, INT32_MAX)
    yield from optional_name(f"{path}.priorityClassName", spec.priority_class_name)
    if spec.runtime_class_name is not None:
        yield from check.spelling(f"{path}.runtimeClassName", spec.runtime_class_name, names.dns_subdomain)
    if spec.preemption_policy == "":
        yield check.required(f"{path}.preemptionPolicy")
    else:
        yield from check.one_of(f"{path}.preemptionPolicy", spec.preemption_policy, ("PreemptLowerPriority", "Never"))
    yield from system_errors(path, spec)


def _only_in_pods(spec: v1.PodSpec) -> Errors:
    for path, volume in indexed("spec.volumes", () if spec.service_account_name else spec.volumes):
        for at, source in indexed(f"{path}.projected.sources", (volume.projected and volume.projected.sources) or ()):
            if source.service_account_token:
                why = "must not be specified when serviceAccountName is not set"
                yield check.forbidden(f"{at}.serviceAccountToken", why)
    images = (
        *indexed("spec.containers", (each.image for each in spec.containers)),
        *indexed("spec.initContainers", (each.image for each in spec.init_containers)),
        *indexed("spec.ephemeralContainers", (each.image for each in spec.ephemeral_containers)),
    )
    for at, image in images:
        if image != image.strip():
            yield check.invalid(f"{at}.image", image, "must not have leading or trailing whitespace")


_DNS_POLICIES = ("ClusterFirstWithHostNet", "ClusterFirst", "Default", "None")
_SEARCH_LABEL = "_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?"
_search_domain = names.syntax(
    rf"{_SEARCH_LABEL}(\.{_SEARCH_LABEL})*",
    253,
    "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or '.', "
    "and must start and end with an alphanumeric character",
    "example.com",
)


def network_errors(path: str, spec: v1.PodSpec) -> Errors:
    yield from check.one_of(f"{path}.dnsPolicy", spec.dns_policy, _DNS_POLICIES)
    if spec.dns_config:
        yield from _dns_config(f"{path}.dnsConfig", spec.dns_config, spec.dns_policy)
    elif spec.dns_policy == "None":
        yield check.required(f"{path}.dnsConfig", "must provide `dnsConfig` when `dnsPolicy` is None")
    yield from optional_name(f"{path}.hostname", spec.hostname, names.dns_label)
    yield from optional_name(f"{path}.subdomain", spec.subdomain, names.dns_label)
    for at, alias in indexed(f"{path}.hostAliases", spec.host_aliases):
        yield from ip_errors(f"{at}.ip", alias.ip)
        for name_at, name in indexed(f"{at}.hostnames", alias.hostnames):
            yield from check.spelling(name_at, name, names.dns_subdomain)
    for container_at, container in indexed(f"{path}.containers", spec.containers if spec.host_network else ()):
        for at, port in indexed(f"{container_at}.ports", container.ports):
            if port.host_port not in (0, port.container_port):
                why = "must match `containerPort` when `hostNetwork` is true"
                yield check.invalid(f"{at}.hostPort", port.host_port, why)


def _dns_config(path: str, config: v1.PodDNSConfig, policy: str) -> Errors:
    if policy == "None" and not config.nameservers:
        yield check.required(f"{path}.nameservers", "must provide at least one DNS nameserver when `dnsPolicy` is None")
        return
    if len(config.nameservers) > 3:
        yield check.invalid(f"{path}.nameservers", config.nameservers, "must not have more than 3 nameservers")
    for at, server in indexed(f"{path}.nameservers", config.nameservers):
        yield from ip_errors(at, server)
    if len(config.searches) > 32:
        yield check.invalid(f"{path}.searches", config.searches, "must not have more than 32 search paths")
    if len(" ".join(config.searches)) > 2048:
        why = "must not have more than 2048 characters (including spaces) in the search list"
        yield check.invalid(f"{path}.searches", config.searches, why)
    for at, search in indexed(f"{path}.searches", config.searches):
        if search != ".":
            yield from check.spelling(at, search.removesuffix("."), _search_domain)
    for at, option in indexed(f"{path}.options", config.options):
        yield from present(at, option.name, "must not be empty")
