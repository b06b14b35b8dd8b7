"""Kubernetes' NodeUnschedulable and TaintToleration plugins."""

from collections.abc import Iterator, Sequence

from minikube_py.api.rules.nodes import CORDON, is_served, is_simulated
from minikube_py.api.rules.pods import is_tolerated
from minikube_py.api.scheduling.cache import Cache
from minikube_py.api.scheduling.framework import (
    MAX_SCORE,
    CycleState,
    Explanation,
    Filter,
    Rejection,
    Scorer,
    scale_to_max,
)
from minikube_py.api.scheduling.node_info import NodeInfo
from minikube_py.api.types.core_v1 import PodSpec, Taint

_CORDONED = Rejection(("node(s) were unschedulable",))
_TAINTED = Rejection(("node(s) had untolerated taint(s)",))
_SOFT = "PreferNoSchedule"


def not_cordoned(state: CycleState) -> Iterator[Filter]:
    nodes = state.cache.nodes.values()
    has_cordons = state.cache.memoized("cordons", lambda: any(each.node.spec.unschedulable for each in nodes))
    if has_cordons and not is_tolerated(CORDON, state.pod.spec.tolerations):
        yield Filter(
            lambda node: _CORDONED if node.node.spec.unschedulable else None,
            lambda node: ("it is cordoned", f"`mkp node uncordon {node.name}`"),
        )


def tolerated(state: CycleState) -> Iterator[Filter]:
    def explain(node: NodeInfo) -> Explanation:
        if is_simulated(node.node) and not is_served(node.node):
            return "it is stopped", f"`mkp node start {node.name}`"
        taint = untolerated_taint(node, state.pod.spec)
        assert taint is not None
        pair = f"{taint.key}={taint.value}" if taint.value else taint.key
        return f"it has the taint {pair}:{taint.effect}", f"tolerate or remove the taint {taint.key}"

    if _effects(state.cache) - {_SOFT}:
        yield Filter(lambda node: _TAINTED if untolerated_taint(node, state.pod.spec) else None, explain)


def fewest_untolerated(state: CycleState) -> Iterator[Scorer]:
    tolerations = state.pod.spec.tolerations

    def untolerated(node: NodeInfo) -> int:
        return sum(each.effect == _SOFT and not is_tolerated(each, tolerations) for each in node.node.spec.taints)

    def normalize(counts: Sequence[int], _: Sequence[int]) -> list[int]:
        return [MAX_SCORE - share for share in scale_to_max(counts)]

    if _SOFT in _effects(state.cache):
        yield Scorer(3, untolerated, normalize)


def untolerated_taint(node: NodeInfo, spec: PodSpec) -> Taint | None:
    """The first taint that keeps the pod off the node."""
    for taint in node.node.spec.taints:
        if taint.effect != _SOFT and not is_tolerated(taint, spec.tolerations):
            return taint
    return None


def _effects(cache: Cache) -> set[str]:
    nodes = cache.nodes.values()
    return cache.memoized("taint effects", lambda: {taint.effect for each in nodes for taint in each.node.spec.taints})
