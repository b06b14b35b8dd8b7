"""Which nodes a pod or a volume asks for."""

from minikube_py.api.meta.selectors import Requirement, Selector
from minikube_py.api.types.core_v1 import Node, NodeSelector, NodeSelectorTerm, PodSpec


def term_matches(term: NodeSelectorTerm, node: Node) -> bool:
    """A term that requires nothing matches no node."""
    pairs = (term.match_expressions, node.metadata.labels), (term.match_fields, {"metadata.name": node.metadata.name})
    return bool(term.match_expressions or term.match_fields) and all(
        Requirement(each.key, each.operator, each.values).matches(values) for rules, values in pairs for each in rules
    )


def selects(selector: NodeSelector | None, node: Node) -> bool:
    return selector is None or any(term_matches(term, node) for term in selector.node_selector_terms or ())


def required_nodes(spec: PodSpec) -> NodeSelector | None:
    affinity = spec.affinity.node_affinity if spec.affinity else None
    return affinity.required_during_scheduling_ignored_during_execution if affinity else None


def admits(spec: PodSpec, node: Node) -> bool:
    """Whether the node meets the pod's `nodeSelector` and its required node affinity."""
    return Selector.of(spec.node_selector).matches(node.metadata.labels) and selects(required_nodes(spec), node)
