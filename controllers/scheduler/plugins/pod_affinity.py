"""Pods that want to be near other pods or away from them, and the same wishes of the pods already placed."""

from collections.abc import Iterator, Sequence

from ..cluster import Cluster
from ..framework import MAX_SCORE, Filter, Refusal, Scorer, Subject
from ..tallies import Counts, Mark
from ..terms import Term

_SHUNS = Refusal(("node(s) didn't match pod anti-affinity rules",), curable=True)
_IS_SHUNNED = Refusal(("node(s) didn't satisfy existing pods anti-affinity rules",), curable=True)
_WEIGHT_OF_REQUIRED = 1  # What a placed pod's required affinity adds to the score of its domain.


def beside(subject: Subject) -> Iterator[Filter]:
    """Only a pod that matches all of the terms counts for any of them."""
    if not (terms := [term for term in subject.demand.terms if term.attracts and not term.weight]):
        return
    cluster, queries = subject.cluster, [term.query for term in terms]
    counts = [cluster.tally(*queries).by(cluster.topology(term.topology_key)) for term in terms]
    may_be_first = cluster.matches(queries, subject.pod)
    refusal = Refusal(("node(s) didn't match pod affinity rules",), awaits=(cluster.anchor_of(*queries),))

    def judge(marks: tuple[Mark, ...]) -> Refusal | None:
        if None in marks:
            return refusal
        is_first = may_be_first and not any(each.in_domain for each in counts)
        return None if is_first or all(map(Counts.read, counts, marks)) else refusal

    yield Filter(lambda node: tuple([each.mark(node) for each in counts]), judge)


def apart(subject: Subject) -> Iterator[Filter]:
    for term in subject.demand.terms:
        if not term.attracts and not term.weight:
            yield _none_of(_selected(subject.cluster, term), _SHUNS)
    for term in subject.selected_by:
        if not term.attracts and not term.weight:
            yield _none_of(subject.cluster.holders(term), _IS_SHUNNED)


def preferred(subject: Subject) -> Iterator[Scorer]:
    cluster = subject.cluster
    wishes = [(term, _selected(cluster, term)) for term in subject.demand.terms if term.weight]
    wishes += [(term, cluster.holders(term)) for term in subject.selected_by if term.weight or term.attracts]
    if not wishes:
        return
    weights = [(term.weight or _WEIGHT_OF_REQUIRED) * (1 if term.attracts else -1) for term, _ in wishes]
    counts = [each for _, each in wishes]

    def rank(looks: Sequence[tuple[Mark, ...]], _: Sequence[int]) -> list[int]:
        pulls = [sum(map(int.__mul__, weights, map(Counts.read, counts, marks))) for marks in looks]
        least, most = min(pulls), max(pulls)
        return [MAX_SCORE * (pull - least) // (most - least or 1) for pull in pulls]

    yield Scorer(2, lambda node: tuple([each.mark(node) for each in counts]), rank, seeks=max(weights) > 0)


def _selected(cluster: Cluster, term: Term) -> Counts:
    return cluster.tally(term.query).by(cluster.topology(term.topology_key))


def _none_of(counts: Counts, refusal: Refusal) -> Filter:
    return Filter(counts.mark, lambda mark: refusal if counts.read(mark) else None)
