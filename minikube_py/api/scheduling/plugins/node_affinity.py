"""Kubernetes' NodeAffinity plugin: a pod's `nodeSelector`, and its required and preferred node affinity."""

from collections.abc import Iterator

from minikube_py.api.rules.node_affinity import NAME_FIELD, pod_matcher, required_nodes, term_matcher
from minikube_py.api.scheduling.framework import (
    CycleState,
    Explanation,
    Filter,
    Rejection,
    Scorer,
    Unschedulable,
    scale_to_max,
)
from minikube_py.api.scheduling.node_info import NodeInfo
from minikube_py.api.types.core_v1 import PodSpec

NOT_NAMED = Rejection(("node(s) didn't satisfy plugin(s) [NodeAffinity]",))
_MISMATCH = Rejection(("node(s) didn't match Pod's node affinity/selector",))


def required(state: CycleState) -> Iterator[Filter]:
    def explain(node: NodeInfo) -> Explanation:
        wanted = state.pod.spec.node_selector.items()
        missing = ", ".join(f"{key}={value}" for key, value in wanted if node.labels.get(key) != value)
        reason = f"it lacks the label {missing}" if missing else "it does not match the pod's node affinity"
        return reason, "label a node to match, or change what the pod selects"

    if matches := pod_matcher(state.pod.spec):
        yield Filter(lambda node: None if matches(node.node) else _MISMATCH, explain)


def preferred(state: CycleState) -> Iterator[Scorer]:
    affinity = state.pod.spec.affinity and state.pod.spec.affinity.node_affinity
    preferences = affinity.preferred_during_scheduling_ignored_during_execution if affinity else ()
    terms = [(each.weight, term_matcher(each.preference)) for each in preferences]

    def matched_weight(node: NodeInfo) -> int:
        return sum(weight for weight, matches in terms if matches(node.node))

    if terms:
        yield Scorer(2, matched_weight, lambda sums, _: scale_to_max(sums), needs_all_nodes=True)


def named_nodes(spec: PodSpec) -> set[str] | None:
    """The only nodes that can match, if every term names its nodes, as the term of a DaemonSet's pod does."""
    if (terms := required_nodes(spec)) is None or not terms.node_selector_terms:
        return None
    names: set[str] = set()
    for term in terms.node_selector_terms:
        lists = [set(each.values) for each in term.match_fields if (each.key, each.operator) == (NAME_FIELD, "In")]
        if not lists:
            return None
        names |= set.intersection(*lists)
    if not names:
        raise Unschedulable("pod affinity terms conflict")
    return names
