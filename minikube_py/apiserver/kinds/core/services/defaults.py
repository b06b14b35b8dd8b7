"""A Service's defaults, the fields that an update preserves, and those that a change of type clears."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from minikube_py.api.types.core_v1 import ClientIPConfig, Service, ServiceSpec, SessionAffinityConfig
from minikube_py.apiserver.kinds.shared.addresses import parse_ip
from minikube_py.apiserver.registry.defaults import fill

HEADLESS = "None"


def has_cluster_ip(spec: ServiceSpec) -> bool:
    return spec.type != "ExternalName"


def has_node_ports(spec: ServiceSpec) -> bool:
    return spec.type in ("NodePort", "LoadBalancer")


def is_load_balancer(spec: ServiceSpec) -> bool:
    return spec.type == "LoadBalancer"


def has_health_check(spec: ServiceSpec) -> bool:
    return is_load_balancer(spec) and spec.external_traffic_policy == "Local"


def is_external(spec: ServiceSpec) -> bool:
    return has_node_ports(spec) or (spec.type == "ClusterIP" and bool(spec.external_ips))


def is_unmanaged(spec: ServiceSpec) -> bool:
    """Whether a Service is headless and has no selector, so that its addresses may be of any IP family."""
    return spec.cluster_ip == HEADLESS and not spec.selector


TRAFFIC_POLICIES = ("Cluster", "Local")
# The fields that mean something only to some Services.
_DEPENDENT_FIELDS = {
    has_cluster_ip: ("cluster_ip", "cluster_ips", "ip_families", "ip_family_policy", "internal_traffic_policy"),
    has_health_check: ("health_check_node_port",),
    is_load_balancer: ("allocate_load_balancer_node_ports", "load_balancer_class"),
    is_external: ("external_traffic_policy",),
}


def with_service_defaults(service: Service) -> Service:
    spec = fill(service.spec, type="ClusterIP", session_affinity="None")
    affinity = None if spec.session_affinity == "None" else spec.session_affinity_config
    if spec.session_affinity == "ClientIP":
        client_ip = (affinity and affinity.client_ip) or ClientIPConfig()
        affinity = SessionAffinityConfig(client_ip=fill(client_ip, timeout_seconds=3 * 3600))
    ports = tuple(
        replace(port, protocol=port.protocol or "TCP", target_port=port.target_port or port.port) for port in spec.ports
    )
    spec = replace(spec, ports=ports, session_affinity_config=affinity)
    if is_external(spec):
        spec = fill(spec, external_traffic_policy="Cluster")
    if has_cluster_ip(spec):
        spec = fill(spec, internal_traffic_policy="Cluster")
    if not is_load_balancer(spec):
        return replace(service, spec=spec)
    balancer = service.status.load_balancer
    ingress = tuple(fill(each, ip_mode="VIP") if each.ip else each for each in balancer.ingress)
    status = replace(service.status, load_balancer=replace(balancer, ingress=ingress))
    return replace(service, spec=fill(spec, allocate_load_balancer_node_ports=True), status=status)


def for_create(spec: ServiceSpec, configured: Sequence[str]) -> ServiceSpec:
    if spec.cluster_ip:
        spec = fill(spec, cluster_ips=(spec.cluster_ip,))
    if not has_cluster_ip(spec):
        # A wrong policy stays, to be refused.
        return replace(spec, internal_traffic_policy=None) if spec.internal_traffic_policy in TRAFFIC_POLICIES else spec
    spec = fill(spec, ip_family_policy="RequireDualStack" if is_unmanaged(spec) else "SingleStack")
    implied = tuple(f"IPv{address.version}" for address in map(parse_ip, spec.cluster_ips) if address)
    families = spec.ip_families + implied[len(spec.ip_families) :] or (configured[0],)
    may_have_both = is_unmanaged(spec) or len(configured) > 1
    if may_have_both and spec.ip_family_policy != "SingleStack" and len(families) == 1:
        families += ("IPv6" if families == ("IPv4",) else "IPv4",)
    return replace(spec, ip_families=families)


def for_update(old: ServiceSpec, new: ServiceSpec, configured: Sequence[str]) -> ServiceSpec:
    if has_cluster_ip(old) and has_cluster_ip(new):
        new = fill(new, cluster_ip=old.cluster_ip, cluster_ips=old.cluster_ips, ip_family_policy=old.ip_family_policy)
        if new.ip_family_policy == "SingleStack" and new.ip_families == old.ip_families:
            new = replace(new, ip_families=old.ip_families[:1])
        if (
            new.ip_family_policy == "SingleStack"
            and new.cluster_ips == old.cluster_ips
            and new.cluster_ip == old.cluster_ip
        ):
            new = replace(new, cluster_ips=old.cluster_ips[:1])
    if new.cluster_ip != old.cluster_ip and new.cluster_ips == old.cluster_ips:
        new = replace(new, cluster_ips=(new.cluster_ip,) if new.cluster_ip else ())  # The client knows only clusterIP.
    if has_health_check(old) and has_health_check(new) and not new.health_check_node_port:
        new = replace(new, health_check_node_port=old.health_check_node_port)
    unneeded: dict[str, Any] = {
        name: getattr(ServiceSpec(), name)
        for applies, fields in _DEPENDENT_FIELDS.items()
        if applies(old) and not applies(new)
        for name in fields
        if getattr(old, name) == getattr(new, name)  # A value that is new is left for validation to refuse.
    }
    new = _with_node_ports_of(old, replace(new, **unneeded))
    if (
        has_cluster_ip(new)
        and new.ip_family_policy != "SingleStack"
        and len(new.ip_families) == 1 < len(old.ip_families)
    ):
        return new  # For validation to refuse, where a default would put the second family back.
    return for_create(new, configured)


def _with_node_ports_of(old: ServiceSpec, new: ServiceSpec) -> ServiceSpec:
    """A port that leaves its node port out keeps it, and all are dropped with the type that had them."""
    had = {port.name: port.node_port for port in old.ports}
    asked = {port.node_port for port in new.ports} - {0}
    if not has_node_ports(new):
        is_left_over = has_node_ports(old) and asked <= set(had.values())
        return replace(new, ports=tuple(replace(port, node_port=0) for port in new.ports)) if is_left_over else new
    if new.allocate_load_balancer_node_ports is False and is_load_balancer(new):
        return new
    free = {name: number for name, number in had.items() if number not in asked}
    return replace(
        new, ports=tuple(replace(each, node_port=each.node_port or free.get(each.name, 0)) for each in new.ports)
    )
