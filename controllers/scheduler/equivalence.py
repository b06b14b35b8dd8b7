"""The equivalence cache, which keeps the plugins' observations from one pod to the next pod like it.

It only saves time. Nodes with equal observations form a group, which is filtered and scored once, and for the next pod
of the class only the nodes that have changed are observed again.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from random import Random
from typing import Any, NamedTuple

from minikube_py.api import Selector, controller_of, encode
from minikube_py.api.rules.volumes import claim_names
from minikube_py.api.scheduling.cache import Cache
from minikube_py.api.scheduling.framework import CycleState, Filter, Rejection, Scorer
from minikube_py.api.scheduling.node_info import NodeInfo, requirements_of
from minikube_py.api.scheduling.plugins import SCORERS, PodFilters
from minikube_py.api.scheduling.plugins.node_affinity import NOT_NAMED
from minikube_py.api.scheduling.volume_cache import VolumeCache
from minikube_py.api.types.core_v1 import Pod

# How many nodes are sampled for the first pod of a class, and how many more each time that none of them fits.
SAMPLE = 100
_MAX_CLASSES = 1024
_MAX_FINGERPRINTS = 2048
_GOLDEN_RATIO = 0.6180339887  # Steps of this share of the nodes lay the samples most evenly over them.


class Observations(NamedTuple):
    """Everything that the plugins read from a node."""

    to_decide: tuple[Hashable, ...]  # From the filters that have a `decide`, up to the first rejection.
    rejection: Rejection | None = None  # From the other filters.
    plain_score: int = 0  # The weighted sum of the scorers that have no `normalize`.
    to_normalize: tuple[Hashable, ...] = ()  # From the other scorers.


@dataclass(slots=True, eq=False)
class NodeGroup:
    """Nodes that no plugin can tell apart."""

    observed: Observations
    nodes: dict[NodeInfo, None] = field(default_factory=dict)


class EquivalenceClass:
    """A sample of the nodes, grouped for the pods that no plugin can tell apart."""

    def __init__(self, state: CycleState, random: Random) -> None:
        self.filters = PodFilters(state)
        self.groups: dict[NodeGroup, None] = {}  # Those that have nodes.
        scorers = [rule for plugin in SCORERS for rule in plugin(state)]
        self.normalizers = [(rule.weight, rule.observe, rule.normalize) for rule in scorers if rule.normalize]
        self._plain_scorers = [rule for rule in scorers if rule.normalize is None]
        self._deciders = [rule.decide for rule in self.filters.rules if rule.decide]
        # Whether the filters' result for a node depends on no pods but the node's own.
        self.is_local = not self._deciders and not any(claim_names(state.pod))
        rules: list[Filter | Scorer] = [*self.filters.rules, *scorers]
        self._observers = [rule.observe for rule in rules if not rule.by_load]
        self._by_observations: dict[Observations, NodeGroup] = {}
        self._by_fingerprint: dict[Hashable, NodeGroup] = {}
        self._group_of: dict[NodeInfo, NodeGroup] = {}
        self._set_aside: dict[NodeInfo, None] = {}
        self._pods_served = 1
        self._cache = state.cache
        self._version, self._pod_changes = self._cache.version, self._cache.pod_changes
        self._unsampled = self._sampling_order(random)
        self.sample_more(len(self._cache.nodes) if any(rule.needs_all_nodes for rule in scorers) else SAMPLE)

    def refresh(self) -> None:
        """Observes the changed nodes again. The sample grows with the pods, so a large workload reaches every node."""
        if self._cache.version - self._version < len(self._group_of):
            stale = [node for node in self._cache.changed_since(self._version) if node in self._group_of]
        else:
            stale = [node for node in self._group_of if node.version > self._version]
        if not self.is_local and self._pod_changes != self._cache.pod_changes:
            stale += self._set_aside
            self._set_aside.clear()
        self._regroup(stale)
        self._version, self._pod_changes = self._cache.version, self._cache.pod_changes
        self._pods_served += 1
        if self._pods_served > len(self._group_of):
            self.sample_more(1)

    def sample_more(self, size: int = SAMPLE) -> bool:
        """Adds nodes to the sample, and returns whether any were left to add."""
        self._regroup(more := list(islice(self._unsampled, size)))
        return bool(more)

    def rejection_of(self, group: NodeGroup) -> Rejection | None:
        """The result of the filters for every node of the group."""
        for decide, observation in zip(self._deciders, group.observed.to_decide, strict=False):
            if rejection := decide(observation):
                return rejection
        return group.observed.rejection

    def set_aside(self, node: NodeInfo, rejection: Rejection) -> None:
        """Rejects a node until `refresh` finds a change that could matter to it."""
        self._set_aside[node] = None
        self._move(node, self._group_for(Observations((), rejection)))

    def rejections(self) -> Iterator[tuple[Rejection, int, Iterable[NodeInfo]]]:
        """For a pod that fits nowhere: each rejection, how many nodes it holds for, and the sampled ones among them."""
        for group in self.groups:
            if rejection := self.rejection_of(group):
                yield rejection, len(group.nodes), group.nodes
        if others := len(self._cache.nodes) - len(self._group_of):
            yield self.filters.rejection or NOT_NAMED, others, ()

    def _sampling_order(self, random: Random) -> Iterator[NodeInfo]:
        if self.filters.rejection:
            return iter(())
        if self.filters.node_names is not None:
            return filter(None, map(self._cache.nodes.get, sorted(self.filters.node_names)))
        nodes = self._cache.nodes_across_zones()
        offset = next(self._cache.memoized("sample offsets", lambda: count(random.random(), _GOLDEN_RATIO)))
        start = int(offset % 1 * len(nodes))
        return (nodes[index - start] for index in range(len(nodes)))

    def _regroup(self, nodes: Iterable[NodeInfo]) -> None:
        if len(self._by_fingerprint) > _MAX_FINGERPRINTS:
            self._by_fingerprint.clear()
            self._by_observations = {group.observed: group for group in self.groups}
        for node in nodes:
            # The load stands in for the costly observations, which are then made only once for each fingerprint.
            fingerprint: list[Hashable] = [node.load]
            for observe in self._observers:
                fingerprint.append(observe(node))
            if (group := self._by_fingerprint.get(key := tuple(fingerprint))) is None:
                group = self._by_fingerprint[key] = self._group_for(self._observe(node))
            if node not in group.nodes:
                self._move(node, group)

    def _group_for(self, observed: Observations) -> NodeGroup:
        return self._by_observations.get(observed) or self._by_observations.setdefault(observed, NodeGroup(observed))

    def _move(self, node: NodeInfo, group: NodeGroup) -> None:
        if former := self._group_of.get(node):
            del former.nodes[node]
            if not former.nodes:
                del self.groups[former]
        self._group_of[node] = group
        group.nodes[node] = self.groups[group] = None

    def _observe(self, node: NodeInfo) -> Observations:
        to_decide = []
        for rule in self.filters.rules:
            observation: Any = rule.observe(node)
            if rule.decide:
                to_decide.append(observation)
            elif observation:
                return Observations(tuple(to_decide), observation)
        plain_score = 0
        for scorer in self._plain_scorers:
            observation = scorer.observe(node)
            plain_score += scorer.weight * observation
        to_normalize = tuple([observe(node) for _, observe, _ in self.normalizers])
        return Observations(tuple(to_decide), None, plain_score, to_normalize)


def likeness_of(pod: Pod) -> bytes:
    """Everything that the plugins read from the pod that is being scheduled."""
    meta = pod.metadata
    return encode((meta.namespace, meta.labels, controller_of(pod), pod.spec, list(claim_names(pod))))


class EquivalenceCache:
    def __init__(self, cache: Cache, volumes: VolumeCache, random: Random) -> None:
        self._cache = cache
        self._volumes = volumes
        self._random = random
        self._classes: dict[Hashable, EquivalenceClass] = {}
        self._epoch = 0

    def class_of(self, pod: Pod, default_selector: Selector | None) -> EquivalenceClass:
        """The pod's class, brought up to date. A new one is made for the first pod of its kind."""
        cache = self._cache
        if len(self._classes) >= _MAX_CLASSES:
            cache.invalidate()
        if self._epoch != cache.epoch:
            self._epoch = cache.epoch
            self._classes.clear()
        terms = cache.terms_selecting(pod)
        claims = self._volumes.version if any(claim_names(pod)) else None
        key = likeness_of(pod), default_selector, terms, claims
        if (found := self._classes.get(key)) is None:
            state = CycleState(pod, requirements_of(pod), default_selector, terms, cache, self._volumes)
            found = self._classes[key] = EquivalenceClass(state, self._random)
        else:
            found.refresh()
        return found
