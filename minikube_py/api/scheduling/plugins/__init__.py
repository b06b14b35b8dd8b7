"""The plugins, in Kubernetes' order: the first filter that rejects a node gives the reason for it."""

from minikube_py.api.scheduling.framework import CycleState, Filter, FilterPlugin, Rejection, ScorePlugin, Unschedulable
from minikube_py.api.scheduling.node_info import NodeInfo
from minikube_py.api.scheduling.plugins import (
    disks,
    host_ports,
    node_affinity,
    pod_affinity,
    resources,
    spread,
    taints,
    volume_limits,
    volumes,
)

FILTERS: list[FilterPlugin] = [
    taints.not_cordoned,
    taints.tolerated,
    node_affinity.required,
    host_ports.free,
    resources.fit,
    disks.free,
    volumes.not_in_use,
    volume_limits.within_limits,
    volumes.reachable,
    volumes.in_zone,
    spread.within_skew,
    pod_affinity.required_affinity,
    pod_affinity.required_anti_affinity,
]

SCORERS: list[ScorePlugin] = [
    taints.fewest_untolerated,
    node_affinity.preferred,
    resources.least_allocated,
    resources.balanced,
    spread.least_skew,
    spread.default_spread,
    pod_affinity.preferred,
]


class PodFilters:
    """The filters of all plugins for one pod. Building them is kube-scheduler's PreFilter step."""

    def __init__(self, state: CycleState) -> None:
        self.state = state
        self.rules: list[Filter] = []
        self.node_names: set[str] | None = None  # The only nodes that can fit, if the pod names them.
        self.rejection: Rejection | None = None  # Set if a plugin rules out every node.
        try:
            self.node_names = node_affinity.named_nodes(state.pod.spec)
            self.rules = [rule for plugin in FILTERS for rule in plugin(state)]
        except Unschedulable as error:
            self.rejection = error.rejection

    def check(self, node: NodeInfo) -> Rejection | None:
        """The first rejection of a node, or None if the pod fits."""
        for rule in self.rules:
            if rejection := rule.check(node):
                return rejection
        return self.rejection
