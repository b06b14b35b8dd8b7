"""Pod affinity terms and pod selectors, in a form that can be hashed, indexed and counted."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from minikube_py.api import Selector
from minikube_py.api.types.core_v1 import Affinity, Pod, PodAffinityTerm

# A namespace with one label and its value, or a namespace alone. Pods are indexed by these.
IndexKey = tuple[str, ...]
EVERY_NAMESPACE = ""

# Labels, by the namespace's name.
Namespaces = Mapping[str, Mapping[str, str]]


class PodQuery(NamedTuple):
    """Selects pods by their labels and their namespace."""

    selector: Selector
    namespaces: tuple[str, ...]
    namespace_selector: Selector | None = None
    counts_terminating: bool = True

    def matches(self, pod: Pod, namespaces: Namespaces) -> bool:
        meta = pod.metadata
        is_in_scope = meta.namespace in self.namespaces or (
            self.namespace_selector is not None and self.namespace_selector.matches(namespaces.get(meta.namespace, {}))
        )
        return is_in_scope and (self.counts_terminating or not pod.is_deleting) and self.selector.matches(meta.labels)

    def index_keys(self) -> list[IndexKey]:
        """The index buckets that each hold every matching pod."""
        is_local = len(self.namespaces) == 1 and self.namespace_selector is None
        scope = self.namespaces[0] if is_local else EVERY_NAMESPACE
        pinned: list[IndexKey] = [
            (scope, key, values[0]) for key, operator, values in self.selector if (operator, len(values)) == ("In", 1)
        ]
        return pinned or [(scope,)]


class AffinityTerm(NamedTuple):
    """A term of pod affinity if `attracts` is true, and otherwise of anti-affinity."""

    query: PodQuery
    topology_key: str
    attracts: bool
    weight: int  # 0 for a required term.


def terms_of(affinity: Affinity | None, namespace: str) -> Iterator[AffinityTerm]:
    if affinity is None:
        return
    for rules, attracts in ((affinity.pod_affinity, True), (affinity.pod_anti_affinity, False)):
        if rules is not None:
            for term in rules.required_during_scheduling_ignored_during_execution:
                yield _term(term, namespace, attracts, 0)
            for preference in rules.preferred_during_scheduling_ignored_during_execution:
                yield _term(preference.pod_affinity_term, namespace, attracts, preference.weight)


def _term(term: PodAffinityTerm, namespace: str, attracts: bool, weight: int) -> AffinityTerm:
    selector = Selector.of(term.label_selector)
    if term.namespace_selector is None:
        query = PodQuery(selector, term.namespaces or (namespace,))
    else:
        query = PodQuery(selector, term.namespaces, Selector.of(term.namespace_selector))
    return AffinityTerm(query, term.topology_key, attracts, weight)
