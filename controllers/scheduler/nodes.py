"""A node with the pods that are on it or on their way, and what they take."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from minikube_py.api import Quantity, encode, replace
from minikube_py.api.encoding.codec import memoized_by_value
from minikube_py.api.rules.pods import Amounts, amounts, is_sidecar, pod_requests
from minikube_py.api.types.core_v1 import Node, Pod, PodSpec

from .terms import Term, terms_of

ANY_ADDRESS = "0.0.0.0"
# For scoring only, so that pods that ask for nothing do not all pile onto one node.
_NOMINAL_REQUESTS = {"cpu": Quantity("100m"), "memory": Quantity("200Mi")}


class HostPort(NamedTuple):
    number: int
    protocol: str
    address: str


class Demand(NamedTuple):
    """All that a pod's spec means to the pods that come after it."""

    requests: Amounts
    nominal: Amounts  # With a little for each container that asks for nothing.
    ports: tuple[HostPort, ...]
    claims: tuple[str, ...]
    terms: tuple[Term, ...]
    priority: int


def demand_of(pod: Pod) -> Demand:
    return _demand(replace(pod.spec, node_name=""), pod.metadata.namespace)  # The same for all of a template's pods.


@memoized_by_value
def _demand(spec: PodSpec, namespace: str) -> Demand:
    return Demand(
        pod_requests(spec),
        pod_requests(spec, when_unset=_NOMINAL_REQUESTS),
        tuple(_host_ports(spec)),
        tuple({claim.claim_name: None for each in spec.volumes if (claim := each.persistent_volume_claim)}),
        tuple(terms_of(spec.affinity, namespace)),
        spec.priority or 0,
    )


def _host_ports(spec: PodSpec) -> Iterator[HostPort]:
    for container in (*filter(is_sidecar, spec.init_containers), *spec.containers):
        for port in container.ports:
            if port.host_port:
                yield HostPort(port.host_port, port.protocol or "TCP", port.host_ip or ANY_ADDRESS)


class Placement(NamedTuple):
    pod: Pod
    node: str
    demand: Demand


@dataclass(slots=True, eq=False)
class NodeInfo:
    name: str
    node: Node = field(default_factory=Node)
    labels: Mapping[str, str] = field(default_factory=dict)
    allocatable: Amounts = field(default_factory=Counter)
    requested: Amounts = field(default_factory=Counter)
    nominal: Amounts = field(default_factory=Counter)
    ports: Counter[HostPort] = field(default_factory=Counter)
    pods: dict[str, Placement] = field(default_factory=dict)  # By UID.
    load: bytes = b""  # Equal for nodes of one size that are equally used.
    version: int = 0  # The cluster's, when its pods or nominees last changed.

    @property
    def is_full(self) -> bool:
        return (len(self.pods) + 1) * 1000 > self.allocatable["pods"]

    def describe(self, node: Node) -> None:
        self.node, self.labels, self.allocatable = node, node.metadata.labels, amounts(node.status.allocatable)
        self._weigh()

    def count(self, placement: Placement, sign: int) -> None:
        demand, uid = placement.demand, placement.pod.metadata.uid
        if sign > 0:
            self.pods[uid] = placement
        else:
            del self.pods[uid]
        for total, share in ((self.requested, demand.requests), (self.nominal, demand.nominal)):
            for resource, amount in share.items():
                total[resource] += sign * amount
        for port in demand.ports:
            self.ports[port] += sign
            if not self.ports[port]:
                del self.ports[port]
        self._weigh()

    def _weigh(self) -> None:
        self.load = encode((self.is_full, self.allocatable, self.requested, self.nominal))
