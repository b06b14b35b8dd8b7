"""The scheduler's cache: the nodes, and the pods that are bound to them or assumed to be."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, takewhile, zip_longest
from typing import Any, TypeVar

from minikube_py.api import Key
from minikube_py.api.rules.nodes import ZONE
from minikube_py.api.scheduling.affinity_terms import EVERY_NAMESPACE, AffinityTerm, IndexKey, PodQuery
from minikube_py.api.scheduling.node_info import NodeInfo, PodInfo
from minikube_py.api.scheduling.topology import DomainCounts, PodCounter, Topology, adjust
from minikube_py.api.types.core_v1 import Node, Pod

T = TypeVar("T")


class Cache:
    """Nodes and pods, with the indexes and counters that plugins read.

    Results derived from the cache stay valid until `epoch` changes, except for nodes whose `version` has changed.
    """

    def __init__(self) -> None:
        self.nodes: dict[str, NodeInfo] = {}
        self.pods: dict[str, PodInfo] = {}  # By UID.
        self.namespaces: dict[str, Mapping[str, str]] = {}
        self.priorities: dict[int, int] = {}  # How many pods have each priority.
        self.claim_users: dict[Key, int] = {}
        self.epoch = 0
        self.version = 0
        self.pod_changes = 0  # How often a pod has been placed or removed.
        self._recent: OrderedDict[str, NodeInfo] = OrderedDict()  # In the order of their last change.
        self._missing_nodes: dict[str, NodeInfo] = {}  # Nodes that have pods but do not exist.
        self._pod_index: defaultdict[IndexKey, dict[str, PodInfo]] = defaultdict(dict)
        self._spans_namespaces = False  # Whether pods are also indexed regardless of their namespace.
        self._counters: defaultdict[IndexKey, dict[tuple[PodQuery, ...], PodCounter]] = defaultdict(dict)
        self._term_counters: dict[AffinityTerm, PodCounter] = {}  # Where the pods are that have each term.
        self._term_index: defaultdict[IndexKey, list[AffinityTerm]] = defaultdict(list)
        self._terms_to_release: set[AffinityTerm] = set()  # Cleaned up when the epoch ends.
        self._memos: dict[Hashable, Any] = {}
        self._dry_runs = 0

    def invalidate(self) -> None:
        """Starts a new epoch, and drops everything that was derived in the last one."""
        self.epoch += 1
        self._counters.clear()
        self._memos.clear()
        while self._terms_to_release:
            self._release_term(self._terms_to_release.pop())

    def set_node(self, node: Node) -> None:
        name = node.metadata.name
        info = self.nodes[name] = self.nodes.get(name) or self._missing_nodes.pop(name, None) or NodeInfo(name)
        info.set_node(node)
        self.invalidate()

    def remove_node(self, name: str) -> None:
        self._recent.pop(name, None)
        if (info := self.nodes.pop(name)).pods:
            self._missing_nodes[name] = info
        self.invalidate()

    def set_namespace(self, name: str, labels: Mapping[str, str] | None) -> bool:
        """Records a namespace's labels, and returns whether they can matter to any pod."""
        if labels is None:
            self.namespaces.pop(name, None)
        else:
            self.namespaces[name] = labels
        if self._spans_namespaces:
            self.invalidate()
        return self._spans_namespaces

    def add_pod(self, info: PodInfo) -> None:
        uid = info.pod.metadata.uid
        self.remove_pod(uid)
        self.pods[uid] = info
        self._account(info, +1)

    def remove_pod(self, uid: str) -> PodInfo | None:
        if info := self.pods.pop(uid, None):
            self._account(info, -1)
        return info

    @contextmanager
    def dry_run(self, pods: Collection[PodInfo]) -> Iterator[None]:
        """Lets the block add and remove these pods, then restores them. No version changes."""
        before = {each.pod.metadata.uid: self.pods.get(each.pod.metadata.uid) for each in pods}
        self._dry_runs += 1
        try:
            yield
        finally:
            for uid, info in before.items():
                if info is None:
                    self.remove_pod(uid)
                elif self.pods.get(uid) is not info:
                    self.add_pod(info)
            self._dry_runs -= 1

    def touch(self, name: str) -> None:
        """Notes that the pods on a node, or those nominated for it, have changed."""
        if node := self.nodes.get(name):
            node.version = self.version = self.version + 1
            self._recent[name] = node
            self._recent.move_to_end(name)

    def changed_since(self, version: int) -> Iterable[NodeInfo]:
        return takewhile(lambda node: node.version > version, reversed(self._recent.values()))

    def memoized(self, name: Hashable, compute: Callable[[], T]) -> T:
        """Computes a value once per epoch. The value may depend on the nodes, but not on their pods."""
        if name not in self._memos:
            self._memos[name] = compute()
        found: T = self._memos[name]
        return found

    def nodes_across_zones(self) -> list[NodeInfo]:
        """The nodes with their zones interleaved, so that any run of them is a fair sample."""

        def interleave() -> list[NodeInfo]:
            zones: defaultdict[str | None, list[NodeInfo]] = defaultdict(list)
            for node in self.nodes.values():
                zones[node.labels.get(ZONE)].append(node)
            return [node for node in chain.from_iterable(zip_longest(*zones.values())) if node]

        return self.memoized("across zones", interleave)

    def topology(self, label: str, scope: Hashable = None, admits: Callable[[NodeInfo], bool] = bool) -> Topology:
        """A label's domains among the admitted nodes. Callers with the same `scope` must admit the same nodes."""
        nodes = self.nodes_across_zones()
        return self.memoized((label, scope), lambda: Topology(label, list(filter(admits, nodes)), nodes))

    def counter(self, *queries: PodQuery) -> PodCounter:
        """Counts the pods that match every query, and keeps the count current for the rest of the epoch."""
        key = self.index_key_for(*queries)
        if (counter := self._counters[key].get(queries)) is None:
            counter = self._counters[key][queries] = PodCounter()
            for info in self._pod_index.get(key, {}).values():
                if self.matches(queries, info.pod):
                    counter.add(info.node, +1)
        return counter

    def terms_selecting(self, pod: Pod) -> tuple[AffinityTerm, ...]:
        """The affinity terms of placed pods that select this pod."""
        if not self._term_counters:
            return ()
        nearby = (term for key in self.index_keys(pod) for term in self._term_index.get(key, ()))
        return tuple(term for term in nearby if term.query.matches(pod, self.namespaces))

    def pods_with_term(self, term: AffinityTerm) -> DomainCounts:
        self._terms_to_release.add(term)
        return self._term_counters[term].by(self.topology(term.topology_key))

    def matches(self, queries: Iterable[PodQuery], pod: Pod) -> bool:
        return all(query.matches(pod, self.namespaces) for query in queries)

    def index_keys(self, pod: Pod) -> list[IndexKey]:
        found = _index_keys(pod.metadata.namespace, pod)
        return found + _index_keys(EVERY_NAMESPACE, pod) if self._spans_namespaces else found

    def index_key_for(self, *queries: PodQuery) -> IndexKey:
        """The key of the smallest index bucket that holds every pod which matches the queries."""
        choices = [key for query in queries for key in query.index_keys()]
        if not self._spans_namespaces and any(key[0] == EVERY_NAMESPACE for key in choices):
            self._spans_namespaces = True
            for uid, info in self.pods.items():
                for key in _index_keys(EVERY_NAMESPACE, info.pod):
                    self._pod_index[key][uid] = info
        return min(choices, key=lambda key: len(self._pod_index.get(key, ())))

    def _account(self, info: PodInfo, sign: int) -> None:
        pod, name, requirements = info
        node = self.nodes.get(name) or self._missing_nodes.setdefault(name, NodeInfo(name))
        node.count(info, sign)
        if name not in self.nodes:
            if not node.pods:
                del self._missing_nodes[name]
        elif not self._dry_runs:
            self.pod_changes += 1
            self.touch(name)
        adjust(self.priorities, requirements.priority, sign)
        for claim in requirements.claims:
            adjust(self.claim_users, Key(pod.metadata.namespace, claim), sign)
        self._index(info, sign)
        for term in requirements.terms:
            self._count_term(term, name, sign)

    def _index(self, info: PodInfo, sign: int) -> None:
        pod = info.pod
        for key in self.index_keys(pod):
            pods = self._pod_index[key]
            if sign > 0:
                pods[pod.metadata.uid] = info
            elif pods.pop(pod.metadata.uid) and not pods:
                del self._pod_index[key]
            if counters := self._counters.get(key):
                for queries, counter in counters.items():
                    if self.matches(queries, pod):
                        counter.add(info.node, sign)

    def _count_term(self, term: AffinityTerm, node: str, sign: int) -> None:
        if (counter := self._term_counters.get(term)) is None:
            counter = self._term_counters[term] = PodCounter()
            self._term_index[self.index_key_for(term.query)].append(term)
        counter.add(node, sign)
        if not counter.on_node:
            self._terms_to_release.add(term)

    def _release_term(self, term: AffinityTerm) -> None:
        self._term_counters[term].forget_topologies()
        if not self._term_counters[term].on_node:
            del self._term_counters[term]
            for key in term.query.index_keys():
                if others := [each for each in self._term_index.pop(key, ()) if each != term]:
                    self._term_index[key] = others


def _index_keys(scope: str, pod: Pod) -> list[IndexKey]:
    return [(scope,), *[(scope, key, value) for key, value in pod.metadata.labels.items()]]
