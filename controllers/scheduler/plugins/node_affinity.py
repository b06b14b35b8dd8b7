"""The nodes that a pod asks for by their labels or names."""

from collections.abc import Callable, Iterator

from minikube_py.api import Selector
from minikube_py.api.types.core_v1 import NodeAffinity, NodeSelector, PodSpec

from ..framework import Filter, Refusal, Scorer, Subject, Unplaceable, shares_of_most
from ..node_selectors import NAME_FIELD, node_test, term_test
from ..nodes import NodeInfo

NOT_NAMED = Refusal(("node(s) didn't satisfy plugin(s) [NodeAffinity]",))
_MISMATCH = Refusal(("node(s) didn't match Pod's node affinity/selector",))


def required(subject: Subject) -> Iterator[Filter]:
    if suits := wanted_nodes(subject.pod.spec):
        yield Filter(lambda node: None if suits(node) else _MISMATCH)


def preferred(subject: Subject) -> Iterator[Scorer]:
    wishes = _affinity(subject.pod.spec).preferred_during_scheduling_ignored_during_execution
    tests = [(wish.weight, term_test(wish.preference)) for wish in wishes]

    def granted(node: NodeInfo) -> int:
        return sum(weight for weight, holds in tests if holds(node))

    if tests:
        yield Scorer(2, granted, lambda sums, _: shares_of_most(sums), seeks=True)


def wanted_nodes(spec: PodSpec) -> Callable[[NodeInfo], bool] | None:
    """None if any node will do."""
    selector, terms = Selector.of(spec.node_selector), required_terms(spec)
    if not selector and terms is None:
        return None
    in_terms = node_test(terms)
    return lambda node: selector.matches(node.labels) and in_terms(node)


def named_nodes(spec: PodSpec) -> set[str] | None:
    """The only nodes worth a look, if every term names its node, as that of a DaemonSet's pod does."""
    if (terms := required_terms(spec)) is None or not terms.node_selector_terms:
        return None
    names: set[str] = set()
    for term in terms.node_selector_terms:
        lists = [set(each.values) for each in term.match_fields if (each.key, each.operator) == (NAME_FIELD, "In")]
        if not lists:
            return None
        names |= set.intersection(*lists)
    if not names:
        raise Unplaceable("pod affinity terms conflict")
    return names


def required_terms(spec: PodSpec) -> NodeSelector | None:
    return _affinity(spec).required_during_scheduling_ignored_during_execution


def _affinity(spec: PodSpec) -> NodeAffinity:
    return (spec.affinity and spec.affinity.node_affinity) or NodeAffinity()
