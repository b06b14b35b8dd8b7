"""Runs the plugins for one pod, and keeps what it learned for the next pod like it."""

from collections import Counter
from collections.abc import Hashable, Iterable
from random import Random
from typing import Any, NamedTuple

from .cluster import NodeInfo
from .framework import Refusal, Subject
from .plugins import FILTERS, SCORERS


class _Look(NamedTuple):
    """All that the rules can tell of a node."""

    to_judge: tuple[Hashable, ...]  # Observations of the filters that have a judge, up to the first refusal.
    refusal: Refusal | None = None
    fixed_score: int = 0
    to_rank: tuple[Hashable, ...] = ()


class Ranking:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._cluster = subject.cluster
        self._filters = [rule for plugin in FILTERS if (rule := plugin(subject))]
        self._judges = [rule.judge for rule in self._filters if rule.judge]
        scorers = [rule for plugin in SCORERS if (rule := plugin(subject))]
        self._fixed = [rule for rule in scorers if rule.rank is None]
        self._ranked = [rule for rule in scorers if rule.rank is not None]
        self._look_of: dict[str, _Look] = {}
        self._alike: dict[_Look, dict[str, None]] = {}
        self._seen = len(self._cluster.touched)
        self._observe(self._cluster.nodes)

    def best_node(self, random: Random) -> str | None:
        self._catch_up()
        if not (fitting := [look for look in self._alike if self._verdict(look) is None]):
            return None
        totals = [look.fixed_score for look in fitting]
        node_count = sum(len(self._alike[look]) for look in fitting)
        for position, rule in enumerate(self._ranked):
            assert rule.rank is not None
            scores = rule.rank([look.to_rank[position] for look in fitting], node_count)
            totals = [total + rule.weight * score for total, score in zip(totals, scores, strict=True)]
        best = max(totals)
        winners = [look for look, total in zip(fitting, totals, strict=True) if total == best]
        return next(iter(self._alike[random.choice(winners)]))

    def why_none_fits(self) -> str:
        """Kubernetes' message, such as `0/3 nodes are available: 3 Insufficient cpu. ...`."""
        if not self._cluster.nodes:
            return "no nodes available to schedule pods"
        reasons: Counter[str] = Counter()
        prospects: Counter[str] = Counter()
        for look, nodes in self._alike.items():
            if refusal := self._verdict(look):
                reasons.update(dict.fromkeys(refusal.reasons, len(nodes)))
                hopeless = "Preemption is not helpful for scheduling"
                prospects["No preemption victims found for incoming pod" if refusal.curable else hopeless] += len(nodes)
        return f"{self._summary(reasons)} no new claims to deallocate, preemption: {self._summary(prospects)}"

    def _summary(self, reasons: Counter[str]) -> str:
        counted = sorted(f"{count} {reason}" for reason, count in reasons.items())
        return f"0/{len(self._cluster.nodes)} nodes are available: {', '.join(counted)}."

    def _verdict(self, look: _Look) -> Refusal | None:
        for judge, observation in zip(self._judges, look.to_judge, strict=False):
            if refusal := judge(observation):
                return refusal
        return look.refusal

    def _catch_up(self) -> None:
        self._observe(dict.fromkeys(self._cluster.touched[self._seen :]))
        self._seen = len(self._cluster.touched)

    def _observe(self, names: Iterable[str]) -> None:
        for name in names:
            if (node := self._cluster.nodes.get(name)) is None:
                continue
            if (former := self._look_of.get(name)) is not None:
                del self._alike[former][name]
                if not self._alike[former]:
                    del self._alike[former]
            look = self._look_of[name] = self._look(node)
            self._alike.setdefault(look, {})[name] = None

    def _look(self, node: NodeInfo) -> _Look:
        to_judge = []
        for observe, judge in self._filters:
            observation: Any = observe(node)
            if judge:
                to_judge.append(observation)
            elif observation:
                return _Look(tuple(to_judge), observation)
        fixed_score = 0
        for rule in self._fixed:
            observation = rule.observe(node)
            fixed_score += rule.weight * observation
        return _Look(tuple(to_judge), None, fixed_score, tuple([rule.observe(node) for rule in self._ranked]))
