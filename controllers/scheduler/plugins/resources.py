"""Room on a node: whether there is enough, and how much would be left."""

from ..cluster import NodeInfo
from ..framework import MAX_SCORE, Filter, Refusal, Scorer, Subject


def fit(subject: Subject) -> Filter:
    wanted = subject.demand.requests.items()

    def objection(node: NodeInfo) -> Refusal | None:
        short = [name for name, need in wanted if node.requested[name] + need > node.allocatable[name]]
        is_full = (len(node.pods) + 1) * 1000 > node.allocatable["pods"]
        if not short and not is_full:
            return None
        reasons = ("Too many pods",) * is_full + tuple(f"Insufficient {name}" for name in short)
        return Refusal(reasons, curable=all(need <= node.allocatable[name] for name, need in wanted))

    return Filter(objection)


def least_allocated(subject: Subject) -> Scorer:
    wanted = subject.demand.nominal

    def free(node: NodeInfo, name: str) -> int:
        size = node.allocatable[name]
        return max(size - node.nominal[name] - wanted[name], 0) * MAX_SCORE // size if size else 0

    return Scorer(1, lambda node: (free(node, "cpu") + free(node, "memory")) // 2)


def balanced(subject: Subject) -> Scorer | None:
    """Prefers a node whose CPU and memory would be used in equal shares."""
    wanted = subject.demand.requests
    if not wanted["cpu"] and not wanted["memory"]:
        return None

    def used(node: NodeInfo, name: str) -> float:
        return min((node.requested[name] + wanted[name]) / (node.allocatable[name] or 1), 1)

    return Scorer(1, lambda node: int((1 - abs(used(node, "cpu") - used(node, "memory")) / 2) * MAX_SCORE))
