"""Kubernetes' NodeResourcesFit and NodeResourcesBalancedAllocation plugins."""

from collections.abc import Iterator

from minikube_py.api import Quantity
from minikube_py.api.scheduling.framework import MAX_SCORE, CycleState, Explanation, Filter, Rejection, Scorer
from minikube_py.api.scheduling.node_info import NodeInfo


def fit(state: CycleState) -> Iterator[Filter]:
    wanted = state.requirements.requests.items()

    def insufficient(node: NodeInfo) -> list[str]:
        return [name for name, need in wanted if node.requested[name] + need > node.allocatable[name]]

    def check(node: NodeInfo) -> Rejection | None:
        short = insufficient(node)
        if not short and not node.is_full:
            return None
        reasons = ("Too many pods",) * node.is_full + tuple(f"Insufficient {name}" for name in short)
        return Rejection(reasons, resolvable=all(need <= node.allocatable[name] for name, need in wanted))

    def shortfall(node: NodeInfo, name: str) -> str:
        amounts = max(node.allocatable[name] - node.requested[name], 0), state.requirements.requests[name]
        free, needed = (Quantity.from_milli(each, binary=name != "cpu") for each in amounts)
        return f"{free} {name} free of the {needed} needed"

    def explain(node: NodeInfo) -> Explanation:
        if node.is_full:
            return f"it is full, at {node.allocatable['pods'] // 1000} pods", "run fewer pods"
        short = insufficient(node)
        return "it has " + ", and ".join(shortfall(node, name) for name in short), f"ask for less {' and '.join(short)}"

    yield Filter(check, explain, by_load=True)


def least_allocated(state: CycleState) -> Iterator[Scorer]:
    wanted = state.requirements.non_zero

    def free(node: NodeInfo, name: str) -> int:
        size = node.allocatable[name]
        return max(size - node.non_zero[name] - wanted[name], 0) * MAX_SCORE // size if size else 0

    yield Scorer(1, lambda node: (free(node, "cpu") + free(node, "memory")) // 2, by_load=True)


def balanced(state: CycleState) -> Iterator[Scorer]:
    """Prefers a node whose CPU and memory would be used in equal shares."""
    wanted = state.requirements.requests

    def used(node: NodeInfo, name: str) -> float:
        return min((node.requested[name] + wanted[name]) / (node.allocatable[name] or 1), 1)

    def balance(node: NodeInfo) -> int:
        return int((1 - abs(used(node, "cpu") - used(node, "memory")) / 2) * MAX_SCORE)

    if wanted["cpu"] or wanted["memory"]:
        yield Scorer(1, balance, by_load=True)
