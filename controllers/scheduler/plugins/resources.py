"""Room on a node: whether there is enough, and how much would be left."""

from collections.abc import Iterator

from ..framework import MAX_SCORE, Filter, Refusal, Scorer, Subject
from ..nodes import NodeInfo


def fit(subject: Subject) -> Iterator[Filter]:
    wanted = subject.demand.requests.items()

    def objection(node: NodeInfo) -> Refusal | None:
        short = [name for name, need in wanted if node.requested[name] + need > node.allocatable[name]]
        if not short and not node.is_full:
            return None
        reasons = ("Too many pods",) * node.is_full + tuple(f"Insufficient {name}" for name in short)
        return Refusal(reasons, curable=all(need <= node.allocatable[name] for name, need in wanted))

    yield Filter(objection, by_load=True)


def least_allocated(subject: Subject) -> Iterator[Scorer]:
    wanted = subject.demand.nominal

    def free(node: NodeInfo, name: str) -> int:
        size = node.allocatable[name]
        return max(size - node.nominal[name] - wanted[name], 0) * MAX_SCORE // size if size else 0

    yield Scorer(1, lambda node: (free(node, "cpu") + free(node, "memory")) // 2, by_load=True)


def balanced(subject: Subject) -> Iterator[Scorer]:
    """Prefers a node whose CPU and memory would be used in equal shares."""
    wanted = subject.demand.requests

    def used(node: NodeInfo, name: str) -> float:
        return min((node.requested[name] + wanted[name]) / (node.allocatable[name] or 1), 1)

    def balance(node: NodeInfo) -> int:
        return int((1 - abs(used(node, "cpu") - used(node, "memory")) / 2) * MAX_SCORE)

    if wanted["cpu"] or wanted["memory"]:
        yield Scorer(1, balance, by_load=True)
