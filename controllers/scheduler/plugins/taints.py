"""Nodes that keep pods away."""

from collections.abc import Iterator, Sequence

from minikube_py.api.rules.nodes import CORDON
from minikube_py.api.rules.pods import is_tolerated
from minikube_py.api.types.core_v1 import PodSpec

from ..cluster import Cluster
from ..framework import MAX_SCORE, Filter, Refusal, Scorer, Subject, shares_of_most
from ..nodes import NodeInfo

CORDONED = Refusal(("node(s) were unschedulable",))
_TAINTED = Refusal(("node(s) had untolerated taint(s)",))
_SOFT = "PreferNoSchedule"


def not_cordoned(subject: Subject) -> Iterator[Filter]:
    nodes = subject.cluster.nodes.values()
    has_cordons = subject.cluster.fact("cordons", lambda: any(each.node.spec.unschedulable for each in nodes))
    if has_cordons and not is_tolerated(CORDON, subject.pod.spec.tolerations):
        yield Filter(lambda node: CORDONED if node.node.spec.unschedulable else None)


def tolerated(subject: Subject) -> Iterator[Filter]:
    if _effects(subject.cluster) - {_SOFT}:
        yield Filter(lambda node: _TAINTED if keeps_off(node, subject.pod.spec) else None)


def fewest_untolerated(subject: Subject) -> Iterator[Scorer]:
    tolerations = subject.pod.spec.tolerations

    def untolerated(node: NodeInfo) -> int:
        return sum(each.effect == _SOFT and not is_tolerated(each, tolerations) for each in node.node.spec.taints)

    def rank(counts: Sequence[int], _: Sequence[int]) -> list[int]:
        return [MAX_SCORE - share for share in shares_of_most(counts)]

    if _SOFT in _effects(subject.cluster):
        yield Scorer(3, untolerated, rank)


def keeps_off(node: NodeInfo, spec: PodSpec) -> bool:
    taints = node.node.spec.taints
    return bool(taints) and any(each.effect != _SOFT and not is_tolerated(each, spec.tolerations) for each in taints)


def _effects(cluster: Cluster) -> set[str]:
    nodes = cluster.nodes.values()
    return cluster.fact("taint effects", lambda: {taint.effect for each in nodes for taint in each.node.spec.taints})
