"""Runs the plugins for one pod, and keeps what it learned for the next pod like it."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from random import Random
from typing import Any, NamedTuple

from minikube_py.api.rules.volumes import claim_names

from .framework import Filter, Refusal, Scorer, Subject, Unplaceable
from .nodes import NodeInfo
from .plugins import FILTERS, SCORERS
from .plugins.node_affinity import NOT_NAMED, named_nodes

# How many nodes the first pod of a template looks at, and how many more each time that none of them fits.
SAMPLE = 100
_MOST_SIGHTS = 2048
_GOLDEN_RATIO = 0.6180339887  # Steps of this share of the nodes lay the samples most evenly over them.


class _Look(NamedTuple):
    """All that the rules can tell of a node."""

    to_judge: tuple[Hashable, ...]  # Observations of the filters that have a judge, up to the first refusal.
    refusal: Refusal | None = None
    fixed_score: int = 0
    to_rank: tuple[Hashable, ...] = ()


@dataclass(slots=True, eq=False)
class _Group:
    look: _Look
    nodes: dict[NodeInfo, None] = field(default_factory=dict)


class Ranking:
    def __init__(self, subject: Subject, random: Random) -> None:
        self.subject = subject
        self.obstacle: Refusal | None = None  # One that holds for every node.
        self._cluster = subject.cluster
        self._random = random
        self._filters: list[Filter] = []
        self._named: set[str] | None = None
        try:
            self._named = named_nodes(subject.pod.spec)
            self._filters = [rule for plugin in FILTERS for rule in plugin(subject)]
        except Unplaceable as error:
            self.obstacle = error.refusal
        scorers = [rule for plugin in SCORERS for rule in plugin(subject)]
        rules: list[Filter | Scorer] = [*self._filters, *scorers]
        self._judges = [rule.judge for rule in self._filters if rule.judge]
        # Whether the verdict on a node depends on no pods but its own.
        self.is_local = not self._judges and not any(claim_names(subject.pod))
        self._fixed = [rule for rule in scorers if rule.rank is None]
        self._ranked = [(rule.weight, rule.observe, rule.rank) for rule in scorers if rule.rank]
        self._observers = [rule.observe for rule in rules if not rule.by_load]
        self._groups: dict[_Look, _Group] = {}
        self._by_sight: dict[Hashable, _Group] = {}
        self._occupied: dict[_Group, None] = {}
        self._group_of: dict[NodeInfo, _Group] = {}
        self._pods_served = 1
        self._set_aside: dict[NodeInfo, None] = {}
        self._version, self._moves = self._cluster.version, self._cluster.moves
        self._unseen = self._candidates()
        self._widen(len(self._cluster.nodes) if any(rule.seeks for rule in scorers) else SAMPLE)

    def refresh(self) -> None:
        """Readies it for the next pod. The sample keeps up with the pods, so a large workload reaches every node."""
        if self._cluster.version - self._version < len(self._group_of):
            stale = [node for node in self._cluster.changed_since(self._version) if node in self._group_of]
        else:
            stale = [node for node in self._group_of if node.version > self._version]
        if not self.is_local and self._moves != self._cluster.moves:
            stale += self._set_aside
            self._set_aside.clear()
        self._observe(stale)
        self._version, self._moves = self._cluster.version, self._cluster.moves
        self._pods_served += 1
        if self._pods_served > len(self._group_of):
            self._widen(1)

    def best_node(self) -> NodeInfo | None:
        while not (fitting := [group for group in self._occupied if self._verdict(group.look) is None]):
            if not self._widen(SAMPLE):
                return None
        totals = [group.look.fixed_score for group in fitting]
        sizes = [len(group.nodes) for group in fitting]
        for position, (weight, _, rank) in enumerate(self._ranked):
            scores = rank([group.look.to_rank[position] for group in fitting], sizes)
            totals = [total + weight * score for total, score in zip(totals, scores, strict=True)]
        best = max(totals)
        winners = [group for group, total in zip(fitting, totals, strict=True) if total == best]
        return next(iter(self._random.choice(winners).nodes))

    def check(self, node: NodeInfo) -> Refusal | None:
        """Judges one node afresh."""
        if self.obstacle:
            return self.obstacle
        for observe, judge, _ in self._filters:
            observation: Any = observe(node)
            if refusal := judge(observation) if judge else observation:
                return refusal
        return None

    def set_aside(self, node: NodeInfo, refusal: Refusal) -> None:
        """Refuses a node until `refresh` finds a change that could matter to it."""
        self._set_aside[node] = None
        self._move(node, self._group(_Look((), refusal)))

    def refusals(self) -> Iterator[tuple[Refusal, int, Iterable[NodeInfo]]]:
        """Once no node was best: each refusal, how many nodes gave it, and those of them that were looked at."""
        for group in self._occupied:
            if refusal := self._verdict(group.look):
                yield refusal, len(group.nodes), group.nodes
        if others := len(self._cluster.nodes) - len(self._group_of):
            yield self.obstacle or NOT_NAMED, others, ()

    def _candidates(self) -> Iterator[NodeInfo]:
        if self.obstacle:
            return iter(())
        if self._named is not None:
            return filter(None, map(self._cluster.nodes.get, sorted(self._named)))
        nodes = self._cluster.in_turn()
        turn = next(self._cluster.fact("samples", lambda: count(self._random.random(), _GOLDEN_RATIO)))
        start = int(turn % 1 * len(nodes))
        return (nodes[index - start] for index in range(len(nodes)))

    def _widen(self, by: int) -> bool:
        self._observe(more := list(islice(self._unseen, by)))
        return bool(more)

    def _verdict(self, look: _Look) -> Refusal | None:
        for judge, observation in zip(self._judges, look.to_judge, strict=False):
            if refusal := judge(observation):
                return refusal
        return look.refusal

    def _observe(self, nodes: Iterable[NodeInfo]) -> None:
        if len(self._by_sight) > _MOST_SIGHTS:
            self._by_sight.clear()
            self._groups = {group.look: group for group in self._occupied}
        for node in nodes:
            # The load stands in for the costly observations, which are made once for each load.
            sight: list[Hashable] = [node.load]
            for observe in self._observers:
                sight.append(observe(node))
            if (group := self._by_sight.get(key := tuple(sight))) is None:
                group = self._by_sight[key] = self._group(self._look(node))
            if node not in group.nodes:
                self._move(node, group)

    def _group(self, look: _Look) -> _Group:
        return self._groups.get(look) or self._groups.setdefault(look, _Group(look))

    def _move(self, node: NodeInfo, group: _Group) -> None:
        if former := self._group_of.get(node):
            del former.nodes[node]
            if not former.nodes:
                del self._occupied[former]
        self._group_of[node] = group
        group.nodes[node] = self._occupied[group] = None

    def _look(self, node: NodeInfo) -> _Look:
        to_judge = []
        for observe, judge, _ in self._filters:
            observation: Any = observe(node)
            if judge:
                to_judge.append(observation)
            elif observation:
                return _Look(tuple(to_judge), observation)
        fixed_score = 0
        for rule in self._fixed:
            observation = rule.observe(node)
            fixed_score += rule.weight * observation
        return _Look(tuple(to_judge), None, fixed_score, tuple([observe(node) for _, observe, _ in self._ranked]))
