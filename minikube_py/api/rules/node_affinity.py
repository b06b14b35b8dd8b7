"""Matches nodes against the node selectors of pods and volumes. A matcher is built once and applied to many nodes."""

from collections.abc import Callable, Iterable

from minikube_py.api.meta.selectors import Requirement, Selector
from minikube_py.api.types.core_v1 import Node, NodeSelector, NodeSelectorRequirement, NodeSelectorTerm, PodSpec

NAME_FIELD = "metadata.name"
NodeMatcher = Callable[[Node], bool]


def term_matcher(term: NodeSelectorTerm) -> NodeMatcher:
    """A term that requires nothing matches no node."""
    labels, fields = _selector(term.match_expressions), _selector(term.match_fields)
    if not labels and not fields:
        return lambda _: False
    return lambda node: labels.matches(node.metadata.labels) and fields.matches({NAME_FIELD: node.metadata.name})


def selector_matcher(selector: NodeSelector | None) -> NodeMatcher:
    """A node must match one of the terms. With no selector at all, every node matches."""
    if selector is None:
        return lambda _: True
    terms = [term_matcher(term) for term in selector.node_selector_terms or ()]
    return lambda node: any(matches(node) for matches in terms)


def pod_matcher(spec: PodSpec) -> NodeMatcher | None:
    """A node must match the pod's `nodeSelector` and its required node affinity. None if the pod has neither."""
    labels, required = Selector.of(spec.node_selector), required_nodes(spec)
    if not labels and required is None:
        return None
    matches = selector_matcher(required)
    return lambda node: labels.matches(node.metadata.labels) and matches(node)


def admits(spec: PodSpec, node: Node) -> bool:
    """Applies `pod_matcher` to a single node."""
    return (matches := pod_matcher(spec)) is None or matches(node)


def required_nodes(spec: PodSpec) -> NodeSelector | None:
    affinity = spec.affinity.node_affinity if spec.affinity else None
    return affinity.required_during_scheduling_ignored_during_execution if affinity else None


def _selector(requirements: Iterable[NodeSelectorRequirement]) -> Selector:
    return Selector(Requirement(each.key, each.operator, each.values) for each in requirements)
