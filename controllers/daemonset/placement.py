"""Pure functions that decide which nodes suit a DaemonSet, and tie a pod to a node."""

from enum import Enum, auto

from minikube_py.api import replace
from minikube_py.api.rules.node_affinity import admits, required_nodes
from minikube_py.api.rules.pods import is_tolerated
from minikube_py.api.types.core_v1 import (
    Affinity,
    Node,
    NodeAffinity,
    NodeSelector,
    NodeSelectorRequirement,
    NodeSelectorTerm,
    Pod,
    PodSpec,
    Toleration,
)


class Fit(Enum):
    WANTED = auto()  # The node should have a pod.
    ALLOWED = auto()  # The node gets no new pod, but an existing pod may stay.
    BARRED = auto()  # The node must not have a pod.


def _tolerating(trouble: str, effect: str) -> Toleration:
    return Toleration(key=f"node.kubernetes.io/{trouble}", operator="Exists", effect=effect)


_TOLERATIONS = (
    *(_tolerating(each, "NoExecute") for each in ("not-ready", "unreachable")),
    *(
        _tolerating(each, "NoSchedule")
        for each in ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
    ),
)
_ON_HOST_NETWORK = _tolerating("network-unavailable", "NoSchedule")


def with_tolerations(spec: PodSpec) -> PodSpec:
    """Adds the tolerations that keep a daemon on a troubled node, replacing any that have a time limit."""
    added = (*_TOLERATIONS, _ON_HOST_NETWORK) if spec.host_network else _TOLERATIONS
    own = (each for each in spec.tolerations if replace(each, toleration_seconds=None) not in added)
    return replace(spec, tolerations=(*own, *added))


def fit(spec: PodSpec, node: Node) -> Fit:
    if spec.node_name not in ("", node.metadata.name) or not admits(spec, node):
        return Fit.BARRED
    effects = {taint.effect for taint in node.spec.taints if not is_tolerated(taint, spec.tolerations)}
    return Fit.BARRED if "NoExecute" in effects else Fit.ALLOWED if "NoSchedule" in effects else Fit.WANTED


def tied_to(spec: PodSpec, node: str) -> PodSpec:
    """Adds an affinity for one node. The scheduler still binds the pod, so resources, ports and priority count."""
    by_name = NodeSelectorRequirement(key="metadata.name", operator="In", values=(node,))
    only = NodeSelector(node_selector_terms=(NodeSelectorTerm(match_fields=(by_name,)),))
    affinity = spec.affinity or Affinity()
    of_nodes = replace(
        affinity.node_affinity or NodeAffinity(), required_during_scheduling_ignored_during_execution=only
    )
    return replace(spec, affinity=replace(affinity, node_affinity=of_nodes))


def node_of(pod: Pod) -> str:
    """The node that the pod is bound or tied to, or "" for an adopted pod that names no node."""
    if pod.spec.node_name:
        return pod.spec.node_name
    required = required_nodes(pod.spec)
    for term in required.node_selector_terms if required else ():
        for field in term.match_fields:
            if (field.key, field.operator, len(field.values)) == ("metadata.name", "In", 1):
                return field.values[0]
    return ""
