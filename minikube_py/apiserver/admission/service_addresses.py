"""Gives each Service its cluster IP and node ports, and frees them when it no longer uses them."""

from itertools import zip_longest

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause
from minikube_py.api.meta.resources import Resource
from minikube_py.api.types.core_v1 import Service, ServicePort
from minikube_py.apiserver.admission.allocators import Allocations, Pool, Refused, cluster_ip_pool, node_port_pool
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.kinds.core.services.defaults import (
    HEADLESS,
    has_cluster_ip,
    has_health_check,
    has_node_ports,
)
from minikube_py.apiserver.kinds.shared.addresses import parse_ip, port_errors
from minikube_py.apiserver.registry.admission import Attributes


class ServiceAllocator(BuiltinPlugin):
    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return resource == Service.RESOURCE

    async def validate(self, attrs: Attributes) -> None:
        """Allocates in the validating phase, when the Service has its name and is known to be valid."""
        service: Service = attrs.object or attrs.old
        allocations = Allocations(self._registry, service.key, attrs.old, dry_run=attrs.ctx.request.dry_run)

        async def settle(succeeded: bool) -> None:
            if not attrs.is_in_doubt:
                await allocations.release_unused(succeeded)

        attrs.on_finish.append(settle)
        if attrs.object is not None and not attrs.ctx.request.subresource:
            attrs.object = await _with_node_ports(await _with_cluster_ips(service, allocations), allocations)


async def _with_cluster_ips(service: Service, allocations: Allocations) -> Service:
    spec = service.spec
    if not has_cluster_ip(spec) or spec.cluster_ip == HEADLESS:
        return service
    pools = {f"IPv{each.version}": cluster_ip_pool(each) for each in allocations.settings.service_ranges}
    primary, addresses = next(iter(pools.values())), list[str]()
    # A Service from a snapshot comes as it was saved, perhaps with no family or with one that this cluster lacks.
    for family, requested in zip_longest(spec.ip_families or ("",), spec.cluster_ips or (spec.cluster_ip,)):
        pool = pools.get(family, primary)
        if not requested:
            addresses.append(await allocations.take_any(pool))
            continue
        addresses.append(address := str(parse_ip(requested)))
        try:
            await allocations.take(pool, address)
        except Refused as why:
            refusal = f"failed to allocate IP {address}: {why}"
            check.refuse(service, [check.invalid("spec.clusterIPs", spec.cluster_ips, refusal)])
    return replace(service, spec=replace(spec, cluster_ip=addresses[0], cluster_ips=tuple(addresses)))


async def _with_node_ports(service: Service, allocations: Allocations) -> Service:
    spec = service.spec
    if not has_node_ports(spec):
        return service
    pool = node_port_pool(allocations.settings.node_ports)
    # A random pick must not take a port that is asked for.
    check.refuse(service, await _take_requested(spec.ports, pool, allocations))
    ports, health_port = list(spec.ports), spec.health_check_node_port
    if spec.allocate_load_balancer_node_ports is not False:
        # One port's protocols share a node port.
        shared = {port.port: port.node_port for port in ports if port.node_port}
        used = {(port.node_port, port.protocol) for port in ports}
        for index, port in enumerate(ports):
            if not port.node_port:
                if port.port not in shared or (shared[port.port], port.protocol) in used:
                    shared[port.port] = int(await allocations.take_any(pool, but=str(health_port)))
                ports[index] = replace(port, node_port=shared[port.port])
    if health_port:
        try:
            if any(port.node_port == health_port for port in ports):
                raise Refused(pool.taken)
            await allocations.take(pool, str(health_port))
        except Refused as why:
            check.refuse(service, [check.invalid("spec.healthCheckNodePort", health_port, str(why))])
    elif has_health_check(spec):
        health_port = int(await allocations.take_any(pool))
        check.refuse(service, port_errors("spec.healthCheckNodePort", health_port))  # A dry run picks past the range.
    return replace(service, spec=replace(spec, ports=tuple(ports), health_check_node_port=health_port))


async def _take_requested(ports: tuple[ServicePort, ...], pool: Pool, allocations: Allocations) -> list[Cause]:
    for index, port in enumerate(ports):
        try:
            if port.node_port:
                await allocations.take(pool, str(port.node_port))
        except Refused as why:
            return [check.invalid(f"spec.ports[{index}].nodePort", port.node_port, str(why))]
    return []
