"""Kubernetes' InterPodAffinity plugin: a pod's own terms about other pods, and the terms of placed pods about it."""

import functools
from collections.abc import Iterator, Sequence

from minikube_py.api.scheduling.affinity_terms import AffinityTerm
from minikube_py.api.scheduling.cache import Cache
from minikube_py.api.scheduling.framework import MAX_SCORE, CycleState, Explanation, Filter, Rejection, Scorer
from minikube_py.api.scheduling.node_info import NodeInfo
from minikube_py.api.scheduling.topology import DomainCounts, DomainRef

_OWN_ANTI_AFFINITY = Rejection(("node(s) didn't match pod anti-affinity rules",), resolvable=True)
_EXISTING_ANTI_AFFINITY = Rejection(("node(s) didn't satisfy existing pods anti-affinity rules",), resolvable=True)
_WEIGHT_OF_REQUIRED = 1  # What a placed pod's required affinity adds to the score of its domain.


def required_affinity(state: CycleState) -> Iterator[Filter]:
    """A placed pod counts only if it matches all of the terms. The first pod of a group may match them itself."""
    if not (terms := [term for term in state.requirements.terms if term.attracts and not term.weight]):
        return
    cache, queries = state.cache, [term.query for term in terms]
    counts = [cache.counter(*queries).by(cache.topology(term.topology_key)) for term in terms]
    may_be_first = cache.matches(queries, state.pod)
    rejection = Rejection(("node(s) didn't match pod affinity rules",), retry_on=(cache.index_key_for(*queries),))

    def decide(refs: tuple[DomainRef, ...]) -> Rejection | None:
        if None in refs:
            return rejection
        is_first = may_be_first and not any(each.in_domain for each in counts)
        return None if is_first or all(map(DomainCounts.read, counts, refs)) else rejection

    def explain(node: NodeInfo) -> Explanation:
        unmet = [(term, each) for term, each in zip(terms, counts, strict=True) if not each.read(each.ref(node))]
        term, _ = min(unmet, key=lambda pair: pair[1].ref(node) is not None)  # A missing label comes first.
        wanted, key = term.query.selector, term.topology_key
        reason = f"the pod's affinity asks for a pod with {wanted} in the same {key}, and there is none"
        return reason, f"run a pod with {wanted}"

    yield Filter(lambda node: tuple([each.ref(node) for each in counts]), explain, decide)


def required_anti_affinity(state: CycleState) -> Iterator[Filter]:
    for terms, is_own in ((state.requirements.terms, True), (state.incoming_terms, False)):
        yield from (_anti_affinity(state, term, is_own=is_own) for term in terms if not (term.attracts or term.weight))


def preferred(state: CycleState) -> Iterator[Scorer]:
    cache = state.cache
    preferences = [(term, _selected(cache, term)) for term in state.requirements.terms if term.weight]
    preferences += [(term, cache.pods_with_term(term)) for term in state.incoming_terms if term.weight or term.attracts]
    if not preferences:
        return
    weights = [(term.weight or _WEIGHT_OF_REQUIRED) * (1 if term.attracts else -1) for term, _ in preferences]
    counts = [each for _, each in preferences]

    def normalize(observations: Sequence[tuple[DomainRef, ...]], _: Sequence[int]) -> list[int]:
        sums = [sum(map(int.__mul__, weights, map(DomainCounts.read, counts, refs))) for refs in observations]
        least, most = min(sums), max(sums)
        return [MAX_SCORE * (total - least) // (most - least or 1) for total in sums]

    yield Scorer(
        2, lambda node: tuple([each.ref(node) for each in counts]), normalize, needs_all_nodes=max(weights) > 0
    )


def _selected(cache: Cache, term: AffinityTerm) -> DomainCounts:
    return cache.counter(term.query).by(cache.topology(term.topology_key))


def _anti_affinity(state: CycleState, term: AffinityTerm, *, is_own: bool) -> Filter:
    """The filter for one term, which is the pod's own or belongs to placed pods."""
    cache = state.cache
    counts = _selected(cache, term) if is_own else cache.pods_with_term(term)
    rejection = _OWN_ANTI_AFFINITY if is_own else _EXISTING_ANTI_AFFINITY

    @functools.cache
    def first_conflict_by_domain() -> dict[str | None, str]:
        return {
            counts.topology.domain_of.get(node): state.name_of(pod)
            for pod, node, requirements in reversed(cache.pods.values())
            if (term.query.matches(pod, cache.namespaces) if is_own else term in requirements.terms)
        }

    def explain(node: NodeInfo) -> Explanation:
        other = first_conflict_by_domain()[node.labels[term.topology_key]]
        own, existing = (
            f"the pod's anti-affinity keeps it from {other}",
            f"the anti-affinity of {other} keeps the pod away",
        )
        return own if is_own else existing, "make the anti-affinity a preference"

    return Filter(counts.ref, explain, lambda ref: rejection if counts.read(ref) else None)
