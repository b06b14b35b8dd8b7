"""Counts of pods by node and by topology domain, which are updated with each pod instead of being recomputed."""

from collections import Counter
from collections.abc import Hashable
from typing import TypeVar

from minikube_py.api.scheduling.node_info import NodeInfo

K = TypeVar("K", bound=Hashable)

# What a rule observes of a node in order to read a count later: see `DomainCounts.mark`.
DomainRef = str | int | None


class Topology:
    """How one label divides some of the nodes into domains."""

    def __init__(self, label: str, nodes: list[NodeInfo], everywhere: list[NodeInfo]) -> None:
        self.label = label
        self.domain_of = {node.name: node.labels[label] for node in nodes if label in node.labels}
        self.size = len(set(self.domain_of.values()))
        values = [node.labels[label] for node in everywhere if label in node.labels]
        self.is_per_node = len(values) == len(set(values))


class DomainCounts:
    """How many of a `PodCounter`'s pods are in each domain of a topology."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.in_domain: dict[str, int] = {}  # Without the zeros.
        self._domains_with: dict[int, int] = {}  # How many domains have that many pods.

    @property
    def least(self) -> int:
        return min(self._domains_with, default=0) if len(self.in_domain) == self.topology.size else 0

    def ref(self, node: NodeInfo) -> DomainRef:
        """The node's domain, or None if the node lacks the label.

        For a per-node label such as the hostname, it is the count itself, which changes only with the node's own pods.
        Nodes with equal counts then give equal observations, which their names would prevent.
        """
        domain = node.labels.get(self.topology.label)
        return self.in_domain.get(domain, 0) if domain is not None and self.topology.is_per_node else domain

    def read(self, ref: DomainRef) -> int:
        return self.in_domain.get(ref, 0) if isinstance(ref, str) else ref or 0

    def add(self, node: str, change: int) -> None:
        if (domain := self.topology.domain_of.get(node)) is not None:
            if before := self.in_domain.get(domain, 0):
                adjust(self._domains_with, before, -1)
            if after := adjust(self.in_domain, domain, change):
                adjust(self._domains_with, after, +1)


class PodCounter:
    """How many pods of some set are on each node."""

    def __init__(self) -> None:
        self.on_node: Counter[str] = Counter()
        self._counts: dict[Topology, DomainCounts] = {}

    def by(self, topology: Topology) -> DomainCounts:
        if topology not in self._counts:
            counts = self._counts[topology] = DomainCounts(topology)
            for node, count in self.on_node.items():
                counts.add(node, count)
        return self._counts[topology]

    def add(self, node: str, change: int) -> None:
        adjust(self.on_node, node, change)
        for counts in self._counts.values():
            counts.add(node, change)

    def forget_topologies(self) -> None:
        self._counts.clear()


def adjust(counts: dict[K, int], key: K, change: int) -> int:
    """Changes a count, and removes it when it reaches zero."""
    if count := counts.get(key, 0) + change:
        counts[key] = count
    else:
        del counts[key]
    return count
