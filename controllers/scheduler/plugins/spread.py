"""Spreading a workload over nodes, zones and other domains."""

import math
from collections.abc import Iterator, Sequence

from minikube_py.api import Selector, encode
from minikube_py.api.rules.nodes import ZONE
from minikube_py.api.types.core_v1 import Pod, TopologySpreadConstraint

from ..framework import MAX_SCORE, Filter, Refusal, Scorer, Subject
from ..nodes import NodeInfo
from ..tallies import Counts, Mark, Topology
from ..terms import Query
from .node_affinity import required_terms, wanted_nodes
from .taints import keeps_off

_TOO_SKEWED = "node(s) didn't match pod topology spread constraints"
_UNLABELLED = Refusal((f"{_TOO_SKEWED} (missing required label)",))
_WEIGHT = 2
# Kubernetes' default constraints. A larger skew waters a count's effect down.
_NODE_SKEW = 3
_BY_ZONE = TopologySpreadConstraint(topology_key=ZONE, max_skew=5)


def within_skew(subject: Subject) -> Iterator[Filter]:
    constraints = _constraints(subject.pod, "DoNotSchedule")
    for constraint in constraints:
        yield _skew_filter(subject, constraint, constraints)


def least_skew(subject: Subject) -> Iterator[Scorer]:
    if not (constraints := _constraints(subject.pod, "ScheduleAnyway")):
        return
    counts = [_counts(subject, each, constraints) for each in constraints]
    slack = sum(each.max_skew - 1 for each in constraints)

    def rank(looks: Sequence[tuple[Mark, ...]], sizes: Sequence[int]) -> list[int]:
        # A node that lacks one of the labels scores nothing.
        labelled = [(marks, size) for marks, size in zip(looks, sizes, strict=True) if None not in marks]
        weights = [
            _weight(
                sum(size for _, size in labelled)
                if each.topology.is_one_node_each
                else len({marks[position] for marks, _ in labelled})
            )
            for position, each in enumerate(counts)
        ]
        crowding = [round(sum(map(float.__mul__, weights, map(Counts.read, counts, m))) + slack) for m, _ in labelled]
        scores = iter(_scores(crowding))
        return [0 if None in marks else next(scores) for marks in looks]

    yield Scorer(_WEIGHT, lambda node: tuple([each.mark(node) for each in counts]), rank)


def away_from_peers(subject: Subject) -> Iterator[Scorer]:
    """For a pod that has no constraints of its own."""
    pod = subject.pod
    if subject.peers is None or pod.spec.topology_spread_constraints:
        return
    tally = subject.cluster.tally(Query(subject.peers, (pod.metadata.namespace,), counts_terminating=False))
    on_node, in_zone = tally.on_node, tally.by(_topology(subject, _BY_ZONE, ())).in_domain

    def rank(looks: Sequence[tuple[int, str | None]], sizes: Sequence[int]) -> list[int]:
        zones = {zone for _, zone in looks}
        node_weight, zone_weight = _weight(sum(sizes)), _weight(len(zones))
        base = {zone: in_zone.get(zone, 0) * zone_weight + _BY_ZONE.max_skew - 1 if zone else 0 for zone in zones}
        return _scores([round(here * node_weight + _NODE_SKEW - 1 + base[zone]) for here, zone in looks])

    yield Scorer(_WEIGHT, lambda node: (on_node.get(node.name, 0), node.labels.get(ZONE)), rank)


def _skew_filter(
    subject: Subject, constraint: TopologySpreadConstraint, alongside: Sequence[TopologySpreadConstraint]
) -> Filter:
    counts, query = _counts(subject, constraint, alongside), _query(subject.pod, constraint)
    itself = int(Selector.of(constraint.label_selector).matches(subject.pod.metadata.labels))
    has_enough_domains = counts.topology.size >= (constraint.min_domains or 1)
    refusal = Refusal((_TOO_SKEWED,), curable=True, awaits=(subject.cluster.anchor_of(query),))

    def judge(mark: Mark) -> Refusal | None:
        if mark is None:
            return _UNLABELLED
        skew = counts.read(mark) + itself - (counts.least if has_enough_domains else 0)
        return refusal if skew > constraint.max_skew else None

    return Filter(counts.mark, judge)


def _constraints(pod: Pod, when_unsatisfiable: str) -> list[TopologySpreadConstraint]:
    return [each for each in pod.spec.topology_spread_constraints if each.when_unsatisfiable == when_unsatisfiable]


def _query(pod: Pod, constraint: TopologySpreadConstraint) -> Query:
    """The API server has put `matchLabelKeys` into the selector. An empty selector counts no pod."""
    selector = Selector.of(constraint.label_selector) or Selector.of(None)
    return Query(selector, (pod.metadata.namespace,), counts_terminating=False)


def _counts(
    subject: Subject, constraint: TopologySpreadConstraint, alongside: Sequence[TopologySpreadConstraint]
) -> Counts:
    topology = _topology(subject, constraint, tuple(each.topology_key for each in alongside))
    return subject.cluster.tally(_query(subject.pod, constraint)).by(topology)


def _topology(subject: Subject, constraint: TopologySpreadConstraint, labels: tuple[str, ...]) -> Topology:
    """Over the nodes that have all those labels, and that the constraint's policies let in."""
    spec = subject.pod.spec
    suits = wanted_nodes(spec) if constraint.node_affinity_policy != "Ignore" else None
    minds_taints = constraint.node_taints_policy == "Honor"

    def admits(node: NodeInfo) -> bool:
        is_labelled = all(label in node.labels for label in labels)
        return is_labelled and (suits is None or suits(node)) and not (minds_taints and keeps_off(node, spec))

    scope = (labels, suits and (spec.node_selector, required_terms(spec)), minds_taints and spec.tolerations)
    return subject.cluster.topology(constraint.topology_key, encode(scope), admits)


def _weight(domains: int) -> float:
    """A pod in one of many domains weighs more than a pod in one of few."""
    return math.log(domains + 2)


def _scores(crowding: Sequence[int]) -> list[int]:
    least, most = min(crowding, default=0), max(crowding, default=0)
    return [MAX_SCORE * (most + least - each) // most if most else MAX_SCORE for each in crowding]
