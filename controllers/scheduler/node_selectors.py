"""The node selectors of pods and volumes, made into tests of a node."""

from collections.abc import Callable, Iterable

from minikube_py.api.meta.selectors import Requirement, Selector
from minikube_py.api.types.core_v1 import NodeSelector, NodeSelectorRequirement, NodeSelectorTerm

from .nodes import NodeInfo

NAME_FIELD = "metadata.name"


def node_test(selector: NodeSelector | None) -> Callable[[NodeInfo], bool]:
    """One term must hold. With no selector at all, every node passes."""
    if selector is None:
        return lambda _: True
    tests = [term_test(term) for term in selector.node_selector_terms]
    return lambda node: any(holds(node) for holds in tests)


def term_test(term: NodeSelectorTerm) -> Callable[[NodeInfo], bool]:
    """An empty term holds for no node."""
    labels, fields = _selector(term.match_expressions), _selector(term.match_fields)
    return lambda node: (
        bool(labels or fields) and labels.matches(node.labels) and fields.matches({NAME_FIELD: node.name})
    )


def _selector(requirements: Iterable[NodeSelectorRequirement]) -> Selector:
    return Selector(Requirement(each.key, each.operator, each.values) for each in requirements)
