"""Kubernetes' PodTopologySpread plugin: spreads a workload over nodes, zones and other domains."""

import math
from collections.abc import Iterator, Sequence

from minikube_py.api import Selector, encode
from minikube_py.api.rules.node_affinity import pod_matcher, required_nodes
from minikube_py.api.rules.nodes import ZONE
from minikube_py.api.scheduling.affinity_terms import PodQuery
from minikube_py.api.scheduling.framework import MAX_SCORE, CycleState, Explanation, Filter, Rejection, Scorer
from minikube_py.api.scheduling.node_info import NodeInfo
from minikube_py.api.scheduling.plugins.taints import untolerated_taint
from minikube_py.api.scheduling.topology import DomainCounts, DomainRef, Topology
from minikube_py.api.types.core_v1 import Pod, TopologySpreadConstraint

_TOO_SKEWED = "node(s) didn't match pod topology spread constraints"
_UNLABELLED = Rejection((f"{_TOO_SKEWED} (missing required label)",))
_WEIGHT = 2
# Kubernetes' default constraints. A larger skew weakens the effect of a count.
_NODE_SKEW = 3
_BY_ZONE = TopologySpreadConstraint(topology_key=ZONE, max_skew=5)


def within_skew(state: CycleState) -> Iterator[Filter]:
    constraints = _constraints(state.pod, "DoNotSchedule")
    for constraint in constraints:
        yield _skew_filter(state, constraint, constraints)


def least_skew(state: CycleState) -> Iterator[Scorer]:
    if not (constraints := _constraints(state.pod, "ScheduleAnyway")):
        return
    counts = [_counts(state, each, constraints) for each in constraints]
    slack = sum(each.max_skew - 1 for each in constraints)

    def normalize(observations: Sequence[tuple[DomainRef, ...]], sizes: Sequence[int]) -> list[int]:
        # A node that lacks one of the labels scores nothing.
        labelled = [(refs, size) for refs, size in zip(observations, sizes, strict=True) if None not in refs]
        weights = [
            _weight(
                sum(size for _, size in labelled)
                if each.topology.is_per_node
                else len({refs[position] for refs, _ in labelled})
            )
            for position, each in enumerate(counts)
        ]
        crowding = [
            round(sum(map(float.__mul__, weights, map(DomainCounts.read, counts, m))) + slack) for m, _ in labelled
        ]
        scores = iter(_scores(crowding))
        return [0 if None in refs else next(scores) for refs in observations]

    yield Scorer(_WEIGHT, lambda node: tuple([each.ref(node) for each in counts]), normalize)


def default_spread(state: CycleState) -> Iterator[Scorer]:
    """Spreads a pod without constraints away from the other pods of its owner and its Services."""
    pod = state.pod
    if state.default_selector is None or pod.spec.topology_spread_constraints:
        return
    counter = state.cache.counter(PodQuery(state.default_selector, (pod.metadata.namespace,), counts_terminating=False))
    on_node, in_zone = counter.on_node, counter.by(_topology(state, _BY_ZONE, ())).in_domain

    def normalize(observations: Sequence[tuple[int, str | None]], sizes: Sequence[int]) -> list[int]:
        zones = {zone for _, zone in observations}
        node_weight, zone_weight = _weight(sum(sizes)), _weight(len(zones))
        base = {zone: in_zone.get(zone, 0) * zone_weight + _BY_ZONE.max_skew - 1 if zone else 0 for zone in zones}
        return _scores([round(here * node_weight + _NODE_SKEW - 1 + base[zone]) for here, zone in observations])

    yield Scorer(_WEIGHT, lambda node: (on_node.get(node.name, 0), node.labels.get(ZONE)), normalize)


def _skew_filter(
    state: CycleState, constraint: TopologySpreadConstraint, alongside: Sequence[TopologySpreadConstraint]
) -> Filter:
    counts, query = _counts(state, constraint, alongside), _query(state.pod, constraint)
    itself = int(Selector.of(constraint.label_selector).matches(state.pod.metadata.labels))
    has_enough_domains = counts.topology.size >= (constraint.min_domains or 1)
    rejection = Rejection((_TOO_SKEWED,), resolvable=True, retry_on=(state.cache.index_key_for(query),))

    def skew(ref: DomainRef) -> int:
        return counts.read(ref) + itself - (counts.least if has_enough_domains else 0)

    def decide(ref: DomainRef) -> Rejection | None:
        if ref is None:
            return _UNLABELLED
        return rejection if skew(ref) > constraint.max_skew else None

    def explain(node: NodeInfo) -> Explanation:
        key, limit = constraint.topology_key, constraint.max_skew
        if (ref := counts.ref(node)) is None:
            return f"it lacks the label {key}, by which the pods are spread", f"label the nodes with {key}"
        return f"the skew by {key} would be {skew(ref)}, and maxSkew is {limit}", "loosen the spread constraint"

    return Filter(counts.ref, explain, decide)


def _constraints(pod: Pod, when_unsatisfiable: str) -> list[TopologySpreadConstraint]:
    return [each for each in pod.spec.topology_spread_constraints if each.when_unsatisfiable == when_unsatisfiable]


def _query(pod: Pod, constraint: TopologySpreadConstraint) -> PodQuery:
    """The API server has put `matchLabelKeys` into the selector. An empty selector counts no pod."""
    selector = Selector.of(constraint.label_selector) or Selector.of(None)
    return PodQuery(selector, (pod.metadata.namespace,), counts_terminating=False)


def _counts(
    state: CycleState, constraint: TopologySpreadConstraint, alongside: Sequence[TopologySpreadConstraint]
) -> DomainCounts:
    topology = _topology(state, constraint, tuple(each.topology_key for each in alongside))
    return state.cache.counter(_query(state.pod, constraint)).by(topology)


def _topology(state: CycleState, constraint: TopologySpreadConstraint, labels: tuple[str, ...]) -> Topology:
    """The constraint's domains, among the nodes that have all of `labels` and that pass its node policies."""
    spec = state.pod.spec
    matches = pod_matcher(spec) if constraint.node_affinity_policy != "Ignore" else None
    honors_taints = constraint.node_taints_policy == "Honor"

    def admits(node: NodeInfo) -> bool:
        is_labelled = all(label in node.labels for label in labels)
        return (
            is_labelled
            and (matches is None or matches(node.node))
            and not (honors_taints and untolerated_taint(node, spec))
        )

    scope = (labels, matches and (spec.node_selector, required_nodes(spec)), honors_taints and spec.tolerations)
    return state.cache.topology(constraint.topology_key, encode(scope), admits)


def _weight(domains: int) -> float:
    """A pod in one of many domains weighs more than a pod in one of few."""
    return math.log(domains + 2)


def _scores(crowding: Sequence[int]) -> list[int]:
    least, most = min(crowding, default=0), max(crowding, default=0)
    return [MAX_SCORE * (most + least - each) // most if most else MAX_SCORE for each in crowding]
