"""The scheduler's picture of the cluster: the nodes, and the pods that are on them or on their way."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, takewhile, zip_longest
from typing import Any, TypeVar

from minikube_py.api import Key
from minikube_py.api.rules.nodes import ZONE
from minikube_py.api.types.core_v1 import Node, Pod

from .nodes import NodeInfo, Placement
from .tallies import Counts, Tally, Topology, shift
from .terms import EVERY_NAMESPACE, Anchor, Query, Term

T = TypeVar("T")


class Cluster:
    """What is worked out from it holds until `epoch` moves, but for the nodes whose `version` moves meanwhile."""

    def __init__(self) -> None:
        self.nodes: dict[str, NodeInfo] = {}
        self.placements: dict[str, Placement] = {}  # By UID.
        self.namespaces: dict[str, Mapping[str, str]] = {}
        self.priorities: dict[int, int] = {}  # How many pods have each.
        self.claim_users: dict[Key, int] = {}
        self.epoch = 0
        self.version = 0
        self.moves = 0  # How often a pod has been placed or removed.
        self._recent: OrderedDict[str, NodeInfo] = OrderedDict()  # The last to change is last.
        self._awaited: dict[str, NodeInfo] = {}  # Nodes that have pods but do not exist.
        self._pods_at: defaultdict[Anchor, dict[str, Placement]] = defaultdict(dict)
        self._spans_namespaces = False  # Whether pods are also indexed regardless of their namespace.
        self._tallies: defaultdict[Anchor, dict[tuple[Query, ...], Tally]] = defaultdict(dict)
        self._holders: dict[Term, Tally] = {}  # Where the pods are that have each term.
        self._terms_at: defaultdict[Anchor, list[Term]] = defaultdict(list)
        self._terms_in_use: set[Term] = set()  # Those to tidy when the epoch ends.
        self._facts: dict[Hashable, Any] = {}
        self._trials = 0

    def begin_epoch(self) -> None:
        self.epoch += 1
        self._tallies.clear()
        self._facts.clear()
        while self._terms_in_use:
            self._tidy(self._terms_in_use.pop())

    def set_node(self, node: Node) -> None:
        name = node.metadata.name
        info = self.nodes[name] = self.nodes.get(name) or self._awaited.pop(name, None) or NodeInfo(name)
        info.describe(node)
        self.begin_epoch()

    def remove_node(self, name: str) -> None:
        self._recent.pop(name, None)
        if (info := self.nodes.pop(name)).pods:
            self._awaited[name] = info
        self.begin_epoch()

    def set_namespace(self, name: str, labels: Mapping[str, str] | None) -> bool:
        """Says whether that can matter to any pod."""
        if labels is None:
            self.namespaces.pop(name, None)
        else:
            self.namespaces[name] = labels
        if self._spans_namespaces:
            self.begin_epoch()
        return self._spans_namespaces

    def place(self, placement: Placement) -> None:
        uid = placement.pod.metadata.uid
        self.remove(uid)
        self.placements[uid] = placement
        self._account(placement, +1)

    def remove(self, uid: str) -> Placement | None:
        if placement := self.placements.pop(uid, None):
            self._account(placement, -1)
        return placement

    @contextmanager
    def trial(self, placements: Collection[Placement]) -> Iterator[None]:
        """The block may place and remove these pods. All is then put back, and no version has moved."""
        before = {each.pod.metadata.uid: self.placements.get(each.pod.metadata.uid) for each in placements}
        self._trials += 1
        try:
            yield
        finally:
            for uid, placement in before.items():
                if placement is None:
                    self.remove(uid)
                elif self.placements.get(uid) is not placement:
                    self.place(placement)
            self._trials -= 1

    def touch(self, name: str) -> None:
        """Notes that the pods on a node, or those nominated for it, have changed."""
        if node := self.nodes.get(name):
            node.version = self.version = self.version + 1
            self._recent[name] = node
            self._recent.move_to_end(name)

    def changed_since(self, version: int) -> Iterable[NodeInfo]:
        return takewhile(lambda node: node.version > version, reversed(self._recent.values()))

    def fact(self, name: Hashable, work_out: Callable[[], T]) -> T:
        """Something about the nodes that does not depend on their pods, worked out once an epoch."""
        if name not in self._facts:
            self._facts[name] = work_out()
        found: T = self._facts[name]
        return found

    def in_turn(self) -> list[NodeInfo]:
        """The nodes, with the zones taking turns, so that any stretch of them is a fair sample."""

        def interleave() -> list[NodeInfo]:
            zones: defaultdict[str | None, list[NodeInfo]] = defaultdict(list)
            for node in self.nodes.values():
                zones[node.labels.get(ZONE)].append(node)
            return [node for node in chain.from_iterable(zip_longest(*zones.values())) if node]

        return self.fact("in turn", interleave)

    def topology(self, label: str, scope: Hashable = None, admits: Callable[[NodeInfo], bool] = bool) -> Topology:
        """Over the nodes that `admits` lets in. Callers that give the same `scope` must admit the same nodes."""
        nodes = self.in_turn()
        return self.fact((label, scope), lambda: Topology(label, list(filter(admits, nodes)), nodes))

    def tally(self, *queries: Query) -> Tally:
        """Of the pods that match every query. It is kept up to date for the rest of the epoch."""
        anchor = self.anchor_of(*queries)
        if (tally := self._tallies[anchor].get(queries)) is None:
            tally = self._tallies[anchor][queries] = Tally()
            for placement in self._pods_at.get(anchor, {}).values():
                if self.matches(queries, placement.pod):
                    tally.add(placement.node, +1)
        return tally

    def terms_about(self, pod: Pod) -> tuple[Term, ...]:
        """The terms of placed pods that select this one."""
        if not self._holders:
            return ()
        nearby = (term for anchor in self.anchors(pod) for term in self._terms_at.get(anchor, ()))
        return tuple(term for term in nearby if term.query.matches(pod, self.namespaces))

    def holders(self, term: Term) -> Counts:
        self._terms_in_use.add(term)
        return self._holders[term].by(self.topology(term.topology_key))

    def matches(self, queries: Iterable[Query], pod: Pod) -> bool:
        return all(query.matches(pod, self.namespaces) for query in queries)

    def anchors(self, pod: Pod) -> list[Anchor]:
        found = _anchors(pod.metadata.namespace, pod)
        return found + _anchors(EVERY_NAMESPACE, pod) if self._spans_namespaces else found

    def anchor_of(self, *queries: Query) -> Anchor:
        """The least crowded one at which all the pods that match are found."""
        choices = [anchor for query in queries for anchor in query.anchors()]
        if not self._spans_namespaces and any(anchor[0] == EVERY_NAMESPACE for anchor in choices):
            self._spans_namespaces = True
            for uid, placement in self.placements.items():
                for anchor in _anchors(EVERY_NAMESPACE, placement.pod):
                    self._pods_at[anchor][uid] = placement
        return min(choices, key=lambda anchor: len(self._pods_at.get(anchor, ())))

    def _account(self, placement: Placement, sign: int) -> None:
        pod, name, demand = placement
        node = self.nodes.get(name) or self._awaited.setdefault(name, NodeInfo(name))
        node.count(placement, sign)
        if name not in self.nodes:
            if not node.pods:
                del self._awaited[name]
        elif not self._trials:
            self.moves += 1
            self.touch(name)
        shift(self.priorities, demand.priority, sign)
        for claim in demand.claims:
            shift(self.claim_users, Key(pod.metadata.namespace, claim), sign)
        self._index(placement, sign)
        for term in demand.terms:
            self._hold(term, name, sign)

    def _index(self, placement: Placement, sign: int) -> None:
        pod = placement.pod
        for anchor in self.anchors(pod):
            pods = self._pods_at[anchor]
            if sign > 0:
                pods[pod.metadata.uid] = placement
            elif pods.pop(pod.metadata.uid) and not pods:
                del self._pods_at[anchor]
            if tallies := self._tallies.get(anchor):
                for queries, tally in tallies.items():
                    if self.matches(queries, pod):
                        tally.add(placement.node, sign)

    def _hold(self, term: Term, node: str, sign: int) -> None:
        if (tally := self._holders.get(term)) is None:
            tally = self._holders[term] = Tally()
            self._terms_at[self.anchor_of(term.query)].append(term)
        tally.add(node, sign)
        if not tally.on_node:
            self._terms_in_use.add(term)

    def _tidy(self, term: Term) -> None:
        self._holders[term].forget_topologies()
        if not self._holders[term].on_node:
            del self._holders[term]
            for anchor in term.query.anchors():
                if others := [each for each in self._terms_at.pop(anchor, ()) if each != term]:
                    self._terms_at[anchor] = others


def _anchors(scope: str, pod: Pod) -> list[Anchor]:
    return [(scope,), *[(scope, key, value) for key, value in pod.metadata.labels.items()]]
