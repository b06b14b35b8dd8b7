"""discovery.k8s.io/v1."""

from collections.abc import Sequence

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.discovery_v1 import Endpoint, EndpointHints, EndpointPort, EndpointSlice
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.shared import (
    at_most,
    domain_errors,
    duplicates,
    indexed,
    optional_name,
    present,
    required_choice,
)
from minikube_py.apiserver.kinds.shared.addresses import (
    PROTOCOLS,
    canonical_ip,
    ip_warnings,
    parse_ip,
    routable_ip_errors,
)
from minikube_py.apiserver.kinds.shared.columns import UNSET, abridged
from minikube_py.apiserver.kinds.shared.null_lists import ShowsNullLists
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.strategy import RequestContext

_CONTROLLERS = ("endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io")

constant_defaults(EndpointPort, name="", protocol="TCP")


def _ports(endpoints: EndpointSlice) -> str:
    return abridged([(port.name or "*") if port.port is None else str(port.port) for port in endpoints.ports]) or UNSET


def _addresses(endpoints: EndpointSlice) -> str:
    return abridged([address for each in endpoints.endpoints for address in each.addresses]) or UNSET


class EndpointSlices(ShowsNullLists[EndpointSlice]):
    type = EndpointSlice
    counts_generations = True
    columns = (
        Column("AddressType", lambda endpoints: endpoints.address_type),
        Column("Ports", _ports),
        Column("Endpoints", _addresses),
        AGE,
    )

    def with_nulls(self, endpoints: EndpointSlice) -> EndpointSlice:
        return replace(endpoints, endpoints=endpoints.endpoints or None, ports=endpoints.ports or None)

    def prepare_create(self, endpoints: EndpointSlice, ctx: RequestContext) -> EndpointSlice:
        return _without_topology(endpoints)

    def prepare_update(self, old: EndpointSlice, new: EndpointSlice) -> EndpointSlice:
        # As in Kubernetes, a change counts even if it is dropped.
        generation = old.metadata.generation + self.is_new_generation(old, new)
        return with_metadata(_without_topology(new), generation=generation)

    def is_new_generation(self, old: EndpointSlice, new: EndpointSlice) -> bool:
        return old.metadata.labels != new.metadata.labels or replace(old, metadata=new.metadata) != new

    def validate(self, endpoints: EndpointSlice) -> Errors:
        yield from required_choice("addressType", endpoints.address_type, ("FQDN", "IPv4", "IPv6"))
        yield from at_most("ports", endpoints.ports, 20000)
        yield from duplicates("ports", (port.name for port in endpoints.ports), ".name")
        for at, port in indexed("ports", endpoints.ports):
            yield from optional_name(f"{at}.name", port.name, names.dns_label)
            yield from check.one_of(f"{at}.protocol", port.protocol, PROTOCOLS)
            if port.app_protocol is not None:
                yield from check.spelling(f"{at}.appProtocol", port.app_protocol, names.qualified_name)

    def validate_create(self, endpoints: EndpointSlice) -> Errors:
        yield from (excess := at_most("endpoints", endpoints.endpoints, 1000))
        for at, endpoint in indexed("endpoints", () if excess else endpoints.endpoints):
            yield from _endpoint_errors(at, endpoint, endpoints.address_type)

    def validate_update(self, old: EndpointSlice, new: EndpointSlice) -> Errors:
        yield from check.immutable("addressType", old.address_type, new.address_type)
        if new.endpoints != old.endpoints:
            yield from self.validate_create(new)

    def warnings(self, endpoints: EndpointSlice) -> Sequence[str]:
        is_new_fqdn = endpoints.address_type == "FQDN" and not endpoints.metadata.resource_version
        found = ["spec.addressType: FQDN endpoints are deprecated"] * is_new_fqdn
        if endpoints.metadata.labels.get("endpointslice.kubernetes.io/managed-by") in _CONTROLLERS:
            return found
        return found + [
            warning
            for path, endpoint in indexed("endpoints", endpoints.endpoints)
            for at, address in indexed(f"{path}.addresses", endpoint.addresses)
            for warning in ip_warnings(at, address)
        ]


def _without_topology(endpoints: EndpointSlice) -> EndpointSlice:
    """Drops `deprecatedTopology`, which cannot be written in v1."""
    return replace(endpoints, endpoints=tuple(replace(each, deprecated_topology={}) for each in endpoints.endpoints))


def _endpoint_errors(path: str, endpoint: Endpoint, address_type: str) -> Errors:
    yield from present(f"{path}.addresses", endpoint.addresses, "must contain at least 1 address")
    yield from at_most(f"{path}.addresses", endpoint.addresses, 100)
    for at, text in indexed(f"{path}.addresses", endpoint.addresses):
        if address_type == "FQDN":
            yield from domain_errors(at, text.removesuffix("."))
        elif address_type == "IPv6" and canonical_ip(text):
            yield from check.spelling(at, text, canonical_ip)
        elif address_type in ("IPv4", "IPv6"):
            if (address := parse_ip(text)) and f"IPv{address.version}" != address_type:
                yield check.invalid(f"{path}.addresses", text, f"must be an {address_type} address")
            yield from routable_ip_errors(at, text)
    if endpoint.node_name is not None:
        yield from check.spelling(f"{path}.nodeName", endpoint.node_name, names.dns_subdomain)
    if endpoint.hostname is not None:
        yield from check.spelling(f"{path}.hostname", endpoint.hostname, names.dns_label)
    if endpoint.hints:
        yield from _hint_errors(f"{path}.hints", endpoint.hints)


def _hint_errors(path: str, hints: EndpointHints) -> Errors:
    for field, places, rule in (
        ("forZones", hints.for_zones, names.label_value),
        ("forNodes", hints.for_nodes, names.dns_subdomain),
    ):
        named = [place.name for place in places]
        if excess := at_most(f"{path}.{field}", named, 8):
            yield from excess
            return
        yield from duplicates(f"{path}.{field}", named, ".name")
        for at, name in indexed(f"{path}.{field}", named):
            yield from check.spelling(f"{at}.name", name, rule)


STRATEGIES = (EndpointSlices(),)
