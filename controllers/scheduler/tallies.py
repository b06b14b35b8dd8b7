"""Counts of pods by node and by topology domain, which follow each placement instead of being made again."""

from collections import Counter
from collections.abc import Hashable
from typing import TypeVar

from .nodes import NodeInfo

K = TypeVar("K", bound=Hashable)

# What a rule observes of a node in order to read a count later: see `Counts.mark`.
Mark = str | int | None


class Topology:
    """How one label divides some of the nodes into domains."""

    def __init__(self, label: str, nodes: list[NodeInfo], everywhere: list[NodeInfo]) -> None:
        self.label = label
        self.domain_of = {node.name: node.labels[label] for node in nodes if label in node.labels}
        self.size = len(set(self.domain_of.values()))
        values = [node.labels[label] for node in everywhere if label in node.labels]
        self.is_one_node_each = len(values) == len(set(values))


class Counts:
    """The pods of one tally in each domain of one topology."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.in_domain: dict[str, int] = {}  # Without the zeros.
        self._domains_with: dict[int, int] = {}  # How many domains have that many pods.

    @property
    def least(self) -> int:
        return min(self._domains_with, default=0) if len(self.in_domain) == self.topology.size else 0

    def mark(self, node: NodeInfo) -> Mark:
        """None without the label, and else the domain.

        For a label such as the hostname it is the count itself, which then changes only with the node's own
        pods. That keeps such nodes alike, where their names would set each apart.
        """
        domain = node.labels.get(self.topology.label)
        return self.in_domain.get(domain, 0) if domain is not None and self.topology.is_one_node_each else domain

    def read(self, mark: Mark) -> int:
        return self.in_domain.get(mark, 0) if isinstance(mark, str) else mark or 0

    def add(self, node: str, change: int) -> None:
        if (domain := self.topology.domain_of.get(node)) is not None:
            if before := self.in_domain.get(domain, 0):
                shift(self._domains_with, before, -1)
            if after := shift(self.in_domain, domain, change):
                shift(self._domains_with, after, +1)


class Tally:
    """How many of certain pods are on each node."""

    def __init__(self) -> None:
        self.on_node: Counter[str] = Counter()
        self._counts: dict[Topology, Counts] = {}

    def by(self, topology: Topology) -> Counts:
        if topology not in self._counts:
            counts = self._counts[topology] = Counts(topology)
            for node, count in self.on_node.items():
                counts.add(node, count)
        return self._counts[topology]

    def add(self, node: str, change: int) -> None:
        shift(self.on_node, node, change)
        for counts in self._counts.values():
            counts.add(node, change)

    def forget_topologies(self) -> None:
        self._counts.clear()


def shift(counts: dict[K, int], key: K, change: int) -> int:
    """Changes a count, and keeps no zero."""
    if count := counts.get(key, 0) + change:
        counts[key] = count
    else:
        del counts[key]
    return count
