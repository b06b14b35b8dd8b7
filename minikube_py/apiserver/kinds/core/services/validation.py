"""What makes a Service invalid, and what only earns a warning."""

from collections.abc import Iterator, Sequence

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import Service, ServiceSpec
from minikube_py.apiserver.kinds.core.services.defaults import (
    HEADLESS,
    TRAFFIC_POLICIES,
    has_cluster_ip,
    has_health_check,
    has_node_ports,
    is_external,
    is_load_balancer,
    is_unmanaged,
)
from minikube_py.apiserver.kinds.shared import indexed, optional_name, present, repeats
from minikube_py.apiserver.kinds.shared.addresses import (
    cidr_errors,
    cidr_warnings,
    ip_errors,
    ip_warnings,
    listed_port_errors,
    parse_ip,
    port_errors,
    routable_ip_errors,
)

_TOPOLOGY_MODE = "service.kubernetes.io/topology-mode"
_TOPOLOGY_HINTS = "service.kubernetes.io/topology-aware-hints"
_SOURCE_RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges"
_ONLY_BALANCERS = "may only be used when `type` is 'LoadBalancer'"
_LONGEST_AFFINITY = 86400


def address_errors(spec: ServiceSpec, configured: Sequence[str]) -> tuple[Cause, ...]:
    """The faults in the cluster IPs and their families. Kubernetes reports these first, and then no others."""
    return (
        (check.gathered(_cluster_ip_errors(spec)) or check.gathered(_family_errors(spec, configured)))
        if has_cluster_ip(spec)
        else ()
    )


def service_errors(service: Service) -> Errors:
    spec, annotations = service.spec, service.metadata.annotations
    if (mode := annotations.get(_TOPOLOGY_MODE)) is not None and annotations.get(_TOPOLOGY_HINTS, mode) != mode:
        why = f"must match annotations[{_TOPOLOGY_HINTS}] when both are specified"
        yield check.invalid(f"metadata.annotations[{_TOPOLOGY_MODE}]", mode, why)
    yield from check.one_of("spec.type", spec.type, ("ClusterIP", "ExternalName", "LoadBalancer", "NodePort"))
    if not has_cluster_ip(spec):
        yield from _external_name_errors(spec)
    elif spec.cluster_ips[:1] == (HEADLESS,) and has_node_ports(spec):
        yield check.invalid("spec.clusterIPs[0]", HEADLESS, f"may not be set to 'None' for {spec.type} services")
    yield from _all_port_errors(spec)
    yield from check.labels("spec.selector", spec.selector)
    for at, address in indexed("spec.externalIPs", spec.external_ips):
        yield from routable_ip_errors(at, address)
    yield from _load_balancer_errors(spec)
    if _SOURCE_RANGES in annotations and not spec.load_balancer_source_ranges:
        at, ranges = f"metadata.annotations[{_SOURCE_RANGES}]", annotations[_SOURCE_RANGES].strip()
        if not is_load_balancer(spec):
            yield check.forbidden(at, _ONLY_BALANCERS)
        for cidr in ranges.split(",") if ranges else ():
            yield from cidr_errors(at, cidr.strip())
    yield from _traffic_errors(spec)


def update_errors(old: ServiceSpec, new: ServiceSpec) -> Errors:
    if has_cluster_ip(old) and has_cluster_ip(new):
        yield from _address_change_errors(old, new)
    if has_health_check(old) and has_health_check(new) and old.health_check_node_port != new.health_check_node_port:
        yield check.forbidden("spec.healthCheckNodePort", "field is immutable")
    if is_load_balancer(old) and is_load_balancer(new) and old.load_balancer_class != new.load_balancer_class:
        yield check.invalid("spec.loadBalancerClass", new.load_balancer_class, "may not change once set")


def _address_change_errors(old: ServiceSpec, new: ServiceSpec) -> Errors:
    if old.cluster_ip != new.cluster_ip:
        yield check.invalid("spec.clusterIPs[0]", new.cluster_ips, "may not change once set")
    elif len(old.cluster_ips) == len(new.cluster_ips) and old.cluster_ips != new.cluster_ips:
        yield check.invalid("spec.clusterIPs[1]", new.cluster_ips, "may not change once set")
    if new.ip_family_policy != "SingleStack":
        fields = {"cluster IP": (old.cluster_ips, new.cluster_ips), "IP family": (old.ip_families, new.ip_families)}
        for what, (before, after) in fields.items():
            if 0 < len(after) < len(before):
                why = f"must be 'SingleStack' to release the secondary {what}"
                yield check.invalid("spec.ipFamilyPolicy", new.ip_family_policy, why)


def status_errors(service: Service) -> Errors:
    path, ingress = "status.loadBalancer.ingress", service.status.load_balancer.ingress
    if ingress and not is_load_balancer(service.spec):
        yield check.forbidden(path, "may only be used when `spec.type` is 'LoadBalancer'")
        return
    for at, each in indexed(path, ingress):
        if each.ip:
            yield from ip_errors(f"{at}.ip", each.ip)
            yield from present(f"{at}.ipMode", each.ip_mode is not None, "must be specified when `ip` is set")
            yield from check.one_of(f"{at}.ipMode", each.ip_mode, ("Proxy", "VIP"))
        elif each.ip_mode is not None:
            yield check.forbidden(f"{at}.ipMode", "may not be specified when `ip` is not set")
        yield from optional_name(f"{at}.hostname", each.hostname)
        if parse_ip(each.hostname):
            yield check.invalid(f"{at}.hostname", each.hostname, "must be a DNS name, not an IP address")


def status_warnings(service: Service) -> Iterator[str]:
    for at, each in indexed("status.loadBalancer.ingress", service.status.load_balancer.ingress):
        yield from ip_warnings(at, each.ip)


def warnings(service: Service) -> Iterator[str]:
    spec = service.spec
    if _TOPOLOGY_HINTS in service.metadata.annotations:
        yield f"annotation {_TOPOLOGY_HINTS} is deprecated, please use {_TOPOLOGY_MODE} instead"
    if spec.cluster_ip == HEADLESS:
        ignored = {
            "loadBalancerIP": spec.load_balancer_ip,
            "externalIPs": spec.external_ips,
            "SessionAffinity": spec.session_affinity != "None",
        }
        yield from (f"spec.{name} is ignored for headless services" for name, is_set in ignored.items() if is_set)
    for at, address in indexed("spec.externalIPs", spec.external_ips):
        yield from ip_warnings(at, address)
    yield from ip_warnings("spec.loadBalancerIP", spec.load_balancer_ip)
    for at, cidr in indexed("spec.loadBalancerSourceRanges", spec.load_balancer_source_ranges):
        yield from cidr_warnings(at, cidr)
    if spec.type == "ExternalName" and spec.external_ips:
        yield 'spec.externalIPs is ignored when spec.type is "ExternalName"'
    if spec.type != "ExternalName" and spec.external_name:
        yield 'spec.externalName is ignored when spec.type is not "ExternalName"'


def _cluster_ip_errors(spec: ServiceSpec) -> Errors:
    addresses, families = spec.cluster_ips, spec.ip_families
    if addresses and not spec.cluster_ip:
        yield check.invalid("spec.clusterIPs", addresses, "must be empty when `clusterIP` is not specified")
    elif addresses and addresses[0] != spec.cluster_ip:
        yield check.invalid("spec.clusterIPs", addresses, "first value must match `clusterIP`")
    seen: set[str] = set()
    found = [f"IPv{address.version}" for text in addresses if (address := parse_ip(text))]
    are_implied = families[1:] == tuple(found[1:])  # A repeat is then the addresses' fault, and is told below.
    for at, family in indexed("spec.ipFamilies", families):
        yield from check.one_of(at, family, ("IPv4", "IPv6"))
        if repeats(family, seen) and not are_implied:
            yield check.duplicate(at, family)
    policies = ("PreferDualStack", "RequireDualStack", "SingleStack")
    yield from check.one_of("spec.ipFamilyPolicy", spec.ip_family_policy, policies)
    is_headless = addresses[:1] == (HEADLESS,)
    if is_headless and len(addresses) > 1:
        yield check.invalid("spec.clusterIPs", addresses, "'None' must be the first and only value")
    if len(addresses) > 2:
        yield check.invalid("spec.clusterIPs", addresses, "may only hold up to 2 values")
    for at, text in list(indexed("spec.clusterIPs", addresses))[is_headless:]:
        yield from ip_errors(at, text)
    if len(found) < len(addresses):
        return
    if len(found) > 1 and len(set(found)) < 2:
        yield check.invalid("spec.clusterIPs", addresses, "may specify no more than one IP for each IP family")
    for index, (text, family, wanted) in enumerate(zip(addresses, found, families, strict=False)):
        if {family, wanted} == {"IPv4", "IPv6"}:
            why = f"expected an {wanted} value as indicated by `ipFamilies[{index}]`"
            yield check.invalid(f"spec.clusterIPs[{index}]", text, why)


def _family_errors(spec: ServiceSpec, configured: Sequence[str]) -> Errors:
    policy = spec.ip_family_policy
    if policy == "SingleStack" and len(spec.ip_families) > 1:
        what = "cluster IPs" if len(spec.cluster_ips) > 1 else "IP families"
        why = f"must be 'RequireDualStack' or 'PreferDualStack' when multiple {what} are specified"
        yield check.invalid("spec.ipFamilyPolicy", policy, why)
    elif not is_unmanaged(spec):
        if policy == "RequireDualStack" and len(configured) < 2:
            yield check.invalid("spec.ipFamilyPolicy", policy, "this cluster is not configured for dual-stack services")
        for index, family in enumerate(spec.ip_families):
            if family in configured:
                continue
            if index < len(spec.cluster_ips) and spec.cluster_ip != HEADLESS:
                why = f"{family} is not configured on this cluster"
                yield check.invalid(f"spec.clusterIPs[{index}]", spec.cluster_ips, why)
            else:
                yield check.invalid(f"spec.ipFamilies[{index}]", family, "not configured on this cluster")


def _external_name_errors(spec: ServiceSpec) -> Errors:
    unwanted = {"clusterIPs": spec.cluster_ips, "ipFamilies": spec.ip_families, "ipFamilyPolicy": spec.ip_family_policy}
    for name, value in unwanted.items():
        if value not in (None, ()):
            yield check.forbidden(f"spec.{name}", "may not be set for ExternalName services")
    if name := spec.external_name.removesuffix("."):
        yield from check.spelling("spec.externalName", name, names.dns_subdomain)
    else:
        yield check.required("spec.externalName")


def _all_port_errors(spec: ServiceSpec) -> Errors:
    if not spec.ports and has_cluster_ip(spec) and spec.cluster_ip != HEADLESS:
        yield check.required("spec.ports")
    seen: set[tuple[str | int, ...]] = set()
    for path, port in indexed("spec.ports", spec.ports):
        yield from listed_port_errors(path, port, is_alone=len(spec.ports) == 1)
        yield from port_errors(f"{path}.targetPort", port.target_port)
        if port.node_port and spec.type == "ClusterIP":
            yield check.forbidden(f"{path}.nodePort", "may not be used when `type` is 'ClusterIP'")
        name, number, node_port = (port.name,), (port.protocol, port.port), ("node", port.protocol, port.node_port)
        if port.name and name in seen:
            yield check.duplicate(f"{path}.name", port.name)
        if number in seen:
            yield check.duplicate(path, {"protocol": port.protocol, "port": port.port})
        if port.node_port and node_port in seen:
            yield check.duplicate(f"{path}.nodePort", port.node_port)
        seen |= {name, number, node_port}


def _load_balancer_errors(spec: ServiceSpec) -> Errors:
    for at, cidr in indexed("spec.LoadBalancerSourceRanges", spec.load_balancer_source_ranges):
        yield from cidr_errors(at, cidr.strip())
    if is_load_balancer(spec):
        if spec.load_balancer_class is not None:
            yield from check.spelling("spec.loadBalancerClass", spec.load_balancer_class, names.qualified_name)
        return
    fields = {
        "LoadBalancerSourceRanges": spec.load_balancer_source_ranges or None,
        "allocateLoadBalancerNodePorts": spec.allocate_load_balancer_node_ports,
        "loadBalancerClass": spec.load_balancer_class,
    }
    yield from (check.forbidden(f"spec.{name}", _ONLY_BALANCERS) for name, value in fields.items() if value is not None)


def _traffic_errors(spec: ServiceSpec) -> Errors:
    yield from check.one_of("spec.sessionAffinity", spec.session_affinity, ("ClientIP", "None"))
    if (affinity := spec.session_affinity_config) and affinity.client_ip:
        seconds = affinity.client_ip.timeout_seconds
        if seconds is not None and not 0 < seconds <= _LONGEST_AFFINITY:
            why = f"must be greater than 0 and less than {_LONGEST_AFFINITY}"
            yield check.invalid("spec.sessionAffinityConfig.clientIP.timeoutSeconds", seconds, why)
    if is_external(spec):
        yield from check.one_of("spec.externalTrafficPolicy", spec.external_traffic_policy, TRAFFIC_POLICIES)
    elif policy := spec.external_traffic_policy:
        yield check.invalid("spec.externalTrafficPolicy", policy, "may only be set for externally-accessible services")
    if has_health_check(spec):
        yield from port_errors("spec.healthCheckNodePort", spec.health_check_node_port or None)
    elif spec.health_check_node_port:
        why = "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'"
        yield check.invalid("spec.healthCheckNodePort", spec.health_check_node_port, why)
    yield from check.one_of("spec.internalTrafficPolicy", spec.internal_traffic_policy, TRAFFIC_POLICIES)
    distributions = ("PreferClose", "PreferSameZone", "PreferSameNode")
    yield from check.one_of("spec.trafficDistribution", spec.traffic_distribution, distributions)
