"""The scheduler's picture of the cluster: the nodes, and the pods that are on them or on their way."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from minikube_py.api import Quantity, Selector
from minikube_py.api.codec import memoized_by_value
from minikube_py.api.pods import Amounts, amounts, pod_requests
from minikube_py.api.types.core_v1 import Node, Pod, PodSpec

# For scoring only, so that pods that ask for nothing do not all pile onto one node.
_NOMINAL_REQUESTS = {"cpu": Quantity("100m"), "memory": Quantity("200Mi")}

_LONGEST_EPOCH = 100_000

# A namespace with one label and its value, or a namespace alone.
Anchor = tuple[str, ...]


class Demand(NamedTuple):
    requests: Amounts
    nominal: Amounts  # With a little for each container that asks for nothing.


@memoized_by_value
def demand_of(spec: PodSpec) -> Demand:
    return Demand(pod_requests(spec), pod_requests(spec, when_unset=_NOMINAL_REQUESTS))


class Placement(NamedTuple):
    pod: Pod
    node: str
    demand: Demand


@dataclass(slots=True, eq=False)
class NodeInfo:
    name: str
    node: Node = field(default_factory=Node)
    allocatable: Amounts = field(default_factory=Counter)
    requested: Amounts = field(default_factory=Counter)
    nominal: Amounts = field(default_factory=Counter)
    pods: dict[str, Placement] = field(default_factory=dict)  # By UID.

    @property
    def labels(self) -> Mapping[str, str]:
        return self.node.metadata.labels


class Tally:
    """How many pods that match a selector are on each node, and in each domain of a topology label."""

    def __init__(self, selector: Selector, nodes: Mapping[str, NodeInfo]) -> None:
        self.selector = selector
        self.on_node: Counter[str] = Counter()
        self._nodes = nodes
        self._in_domain: dict[str, Counter[str | None]] = {}

    def by(self, label: str) -> Counter[str | None]:
        """A live count by the nodes' value of that label."""
        if label not in self._in_domain:
            counts = self._in_domain[label] = Counter()
            for name, count in self.on_node.items():
                counts[self._nodes[name].labels.get(label)] += count
        return self._in_domain[label]

    def count(self, placement: Placement, change: int) -> None:
        pod, node = placement.pod, self._nodes.get(placement.node)
        if node and not pod.is_deleting and self.selector.matches(pod.metadata.labels):
            self.on_node[node.name] += change
            for label, counts in self._in_domain.items():
                counts[node.labels.get(label)] += change


class Cluster:
    """What is worked out from it holds until `epoch` moves, but for the nodes that join `touched` meanwhile."""

    def __init__(self) -> None:
        self.nodes: dict[str, NodeInfo] = {}
        self.placements: dict[str, Placement] = {}  # By UID.
        self.epoch = 0
        self.touched: list[str] = []
        self._awaited: dict[str, NodeInfo] = {}  # Nodes that have pods but do not exist.
        self._pods_at: defaultdict[Anchor, dict[str, Placement]] = defaultdict(dict)
        self._tallies: defaultdict[Anchor, dict[Selector, Tally]] = defaultdict(dict)

    def begin_epoch(self) -> None:
        self.epoch += 1
        self.touched.clear()
        self._tallies.clear()

    def set_node(self, node: Node) -> None:
        name = node.metadata.name
        info = self.nodes[name] = self.nodes.get(name) or self._awaited.pop(name, None) or NodeInfo(name)
        info.node, info.allocatable = node, amounts(node.status.allocatable)
        self.begin_epoch()

    def remove_node(self, name: str) -> None:
        if (info := self.nodes.pop(name)).pods:
            self._awaited[name] = info
        self.begin_epoch()

    def place(self, placement: Placement) -> None:
        uid = placement.pod.metadata.uid
        self.remove(uid)
        self.placements[uid] = placement
        self._account(placement, +1)

    def remove(self, uid: str) -> bool:
        if placement := self.placements.pop(uid, None):
            self._account(placement, -1)
        return placement is not None

    def tally(self, namespace: str, selector: Selector) -> Tally:
        """Kept up to date for the rest of the epoch."""
        pinned = (
            (namespace, key, values[0]) for key, operator, values in selector if (operator, len(values)) == ("In", 1)
        )
        anchor = min(pinned, key=lambda each: len(self._pods_at.get(each, ())), default=(namespace,))
        if (tally := self._tallies[anchor].get(selector)) is None:
            tally = self._tallies[anchor][selector] = Tally(selector, self.nodes)
            for placement in self._pods_at.get(anchor, {}).values():
                tally.count(placement, +1)
        return tally

    def _account(self, placement: Placement, sign: int) -> None:
        name, uid = placement.node, placement.pod.metadata.uid
        info = self.nodes.get(name) or self._awaited.setdefault(name, NodeInfo(name))
        for total, share in ((info.requested, placement.demand.requests), (info.nominal, placement.demand.nominal)):
            for resource, amount in share.items():
                total[resource] += sign * amount
        _file(info.pods, uid, placement, sign)
        if not info.pods:
            self._awaited.pop(name, None)
        for anchor in _anchors(placement.pod):
            _file(self._pods_at[anchor], uid, placement, sign)
            if not self._pods_at[anchor]:
                del self._pods_at[anchor]
            if tallies := self._tallies.get(anchor):
                for tally in tallies.values():
                    tally.count(placement, sign)
        self.touched.append(name)
        if len(self.touched) > _LONGEST_EPOCH:
            self.begin_epoch()


def _file(placements: dict[str, Placement], uid: str, placement: Placement, sign: int) -> None:
    if sign > 0:
        placements[uid] = placement
    else:
        del placements[uid]


def _anchors(pod: Pod) -> Iterable[Anchor]:
    namespace = pod.metadata.namespace
    return [(namespace,), *((namespace, key, value) for key, value in pod.metadata.labels.items())]
