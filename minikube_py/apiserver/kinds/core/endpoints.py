"""Endpoints, the older way to list what is behind a Service."""

from collections.abc import Iterator, Sequence

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import EndpointAddress, EndpointPort, Endpoints, EndpointSubset
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.shared import indexed, optional_name
from minikube_py.apiserver.kinds.shared.addresses import ip_warnings, listed_port_errors, parse_ip, routable_ip_errors
from minikube_py.apiserver.kinds.shared.columns import MOST_SHOWN, abridged
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.strategy import Strategy

constant_defaults(EndpointPort, protocol="TCP")


def _summary(endpoints: Endpoints) -> str:
    if not endpoints.subsets:
        return NONE
    shown: list[str] = []
    count = 0
    for subset in endpoints.subsets:
        count += len(subset.addresses) * (len(subset.ports) or 1)
        ips = [address.ip for address in subset.addresses[:MOST_SHOWN]]
        hosts = [f"[{ip}]" if ":" in ip else ip for ip in ips]
        shown += [f"{host}:{port.port}" for port in subset.ports[:MOST_SHOWN] for host in hosts] or ips
    return abridged(shown, count)


class ServiceEndpoints(Strategy[Endpoints]):
    type = Endpoints
    warns_on_every_update = True
    creates_on_update = True
    columns = (Column("Endpoints", _summary), AGE)
    deprecation = "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice"

    def validate(self, endpoints: Endpoints) -> Errors:
        for path, subset in indexed("subsets", endpoints.subsets):
            if not subset.addresses and not subset.not_ready_addresses:
                yield check.required(path, "must specify `addresses` or `notReadyAddresses`")
            for at, address in _addresses(path, subset):
                yield from _address_errors(at, address)
            for at, port in indexed(f"{path}.ports", subset.ports):
                yield from listed_port_errors(at, port, is_alone=len(subset.ports) == 1)

    def warnings(self, endpoints: Endpoints) -> Sequence[str]:
        if endpoints.metadata.labels.get("endpoints.kubernetes.io/managed-by") == "endpoint-controller":
            return ()
        addresses = (
            each for path, subset in indexed("subsets", endpoints.subsets) for each in _addresses(path, subset)
        )
        return [warning for at, address in addresses for warning in ip_warnings(f"{at}.ip", address.ip)]


def _addresses(path: str, subset: EndpointSubset) -> Iterator[tuple[str, EndpointAddress]]:
    yield from indexed(f"{path}.addresses", subset.addresses)
    yield from indexed(f"{path}.notReadyAddresses", subset.not_ready_addresses)


def _address_errors(path: str, address: EndpointAddress) -> Errors:
    yield from routable_ip_errors(f"{path}.ip", address.ip)
    if parse_ip(address.ip) is None:  # Kubernetes says so twice.
        yield check.invalid(f"{path}.ip", address.ip, "must be a valid IP address")
    yield from optional_name(f"{path}.hostname", address.hostname, names.dns_label)
    if address.node_name is not None:
        yield from check.spelling(f"{path}.nodeName", address.node_name, names.dns_subdomain)
