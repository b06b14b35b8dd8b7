"""What the scheduler's cache holds for each node and each pod."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from minikube_py.api import Quantity, encode, replace
from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.rules.pods import Amounts, amounts, is_sidecar, pod_requests
from minikube_py.api.rules.resize import as_scheduled
from minikube_py.api.scheduling.affinity_terms import AffinityTerm, terms_of
from minikube_py.api.types.core_v1 import Node, Pod, PodSpec

ANY_ADDRESS = "0.0.0.0"
# For scoring only, so that pods that ask for nothing do not all pile onto one node.
_NON_ZERO_REQUESTS = {"cpu": Quantity("100m"), "memory": Quantity("200Mi")}


class HostPort(NamedTuple):
    number: int
    protocol: str
    address: str

    def clashes_with(self, other: "HostPort") -> bool:
        addresses = {self.address, other.address}
        is_same_port = (self.number, self.protocol) == (other.number, other.protocol)
        return is_same_port and (len(addresses) == 1 or ANY_ADDRESS in addresses)


class Requirements(NamedTuple):
    """The parts of a pod's spec that matter to the scheduling of other pods."""

    requests: Amounts
    non_zero: Amounts  # The requests, with a default for each container that has none.
    ports: tuple[HostPort, ...]
    claims: tuple[str, ...]
    terms: tuple[AffinityTerm, ...]
    priority: int


def requirements_of(pod: Pod) -> Requirements:
    spec = replace(as_scheduled(pod), node_name="")  # The same for all of a template's pods.
    return _requirements(spec, pod.metadata.namespace)


@memoized_by_value
def _requirements(spec: PodSpec, namespace: str) -> Requirements:
    return Requirements(
        pod_requests(spec),
        pod_requests(spec, when_unset=_NON_ZERO_REQUESTS),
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


class PodInfo(NamedTuple):
    """A pod, and the node that it is bound, assumed or nominated to."""

    pod: Pod
    node: str
    requirements: Requirements


@dataclass(slots=True, eq=False)
class NodeInfo:
    """A node with its pods, and the sums of what they use."""

    name: str
    node: Node = field(default_factory=Node)
    labels: Mapping[str, str] = field(default_factory=dict)
    allocatable: Amounts = field(default_factory=Counter)
    requested: Amounts = field(default_factory=Counter)
    non_zero: Amounts = field(default_factory=Counter)
    ports: Counter[HostPort] = field(default_factory=Counter)
    pods: dict[str, PodInfo] = field(default_factory=dict)  # By UID.
    load: bytes = b""  # Equal for nodes of one size that are equally used.
    version: int = 0  # The cache's version when this node's pods or nominated pods last changed.

    @property
    def is_full(self) -> bool:
        return (len(self.pods) + 1) * 1000 > self.allocatable["pods"]

    def set_node(self, node: Node) -> None:
        self.node, self.labels, self.allocatable = node, node.metadata.labels, amounts(node.status.allocatable)
        self._update_load()

    def count(self, info: PodInfo, sign: int) -> None:
        """Adds a pod to the sums if `sign` is +1, and takes it out if -1."""
        requirements, uid = info.requirements, info.pod.metadata.uid
        if sign > 0:
            self.pods[uid] = info
        else:
            del self.pods[uid]
        for total, share in ((self.requested, requirements.requests), (self.non_zero, requirements.non_zero)):
            for resource, amount in share.items():
                total[resource] += sign * amount
        for port in requirements.ports:
            self.ports[port] += sign
            if not self.ports[port]:
                del self.ports[port]
        self._update_load()

    def _update_load(self) -> None:
        self.load = encode((self.is_full, self.allocatable, self.requested, self.non_zero))
