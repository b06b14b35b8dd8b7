"""Nodes that keep pods away."""

from minikube_py.api.pods import is_tolerated
from minikube_py.api.types.core_v1 import Taint

from ..cluster import NodeInfo
from ..framework import Filter, Refusal, Subject

_CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")


def not_cordoned(subject: Subject) -> Filter | None:
    if is_tolerated(_CORDON, subject.pod.spec.tolerations):
        return None
    return Filter(lambda node: Refusal(("node(s) were unschedulable",)) if node.node.spec.unschedulable else None)


def tolerated(subject: Subject) -> Filter:
    def objection(node: NodeInfo) -> Refusal | None:
        for taint in node.node.spec.taints:
            if taint.effect != "PreferNoSchedule" and not is_tolerated(taint, subject.pod.spec.tolerations):
                return Refusal(("node(s) had untolerated taint(s)",))
        return None

    return Filter(objection)
