"""The definition of a simulated node, and the well-known labels, annotations and taints of nodes."""

from collections.abc import Mapping

from minikube_py.api.meta.objects import find_condition
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.core_v1 import Node, NodeStatus, Taint
from minikube_py.api.types.meta_v1 import ObjectMeta

# The node agent serves the nodes that carry this annotation, and leaves all others alone.
SIMULATED = "mkp.local/simulated"
# Marks a simulated node as switched off: it sends no heartbeat, and its pods are not synced.
STOPPED = "mkp.local/stopped"
# Names the agent that serves the node. Without it, the unnamed agent does.
AGENT_NAME = "mkp.local/agent"
# The keys of this ConfigMap name the nodes that were removed for good, which the agent does not register again.
REMOVED_NODES = Key("kube-system", "mkp-removed-nodes")
LEASE_NAMESPACE = "kube-node-lease"
# On a node's Lease while its agent runs pods as processes. Each start decides that, so the Node does not keep it.
RUNS_PROCESSES = "mkp.local/runs-processes"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
# The deprecated labels of a region and a zone, each with its successor.
BETA_TOPOLOGY = {
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone": ZONE,
}
NOT_READY = "node.kubernetes.io/not-ready"
UNREACHABLE = "node.kubernetes.io/unreachable"
CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")


def simulated_node(
    name: str,
    *,
    zone: str = "zone-a",
    cpu: str = "32",
    memory: str = "128Gi",
    pods: int = 110,
    labels: Mapping[str, str] | None = None,
    agent: str = "",
) -> Node:
    """A new simulated Node. It is the same on every machine, so that manifests schedule alike wherever mkp runs."""
    platform = {"os": "linux", "arch": "amd64"}
    usual = {f"{prefix}kubernetes.io/{key}": value for key, value in platform.items() for prefix in ("", "beta.")}
    size = {
        "cpu": Quantity(cpu),
        "memory": Quantity(memory),
        "pods": Quantity(pods),
        "ephemeral-storage": Quantity("1Ti"),
    }
    return Node(
        metadata=ObjectMeta(
            name=name,
            labels={**usual, HOSTNAME: name, ZONE: zone, **(labels or {})},
            annotations={SIMULATED: "true"} | ({AGENT_NAME: agent} if agent else {}),
        ),
        status=NodeStatus(capacity=size, allocatable=size),
    )


def is_simulated(node: Node) -> bool:
    return node.metadata.annotations.get(SIMULATED) == "true"


def agent_of(node: Node | None) -> str:
    return node.metadata.annotations.get(AGENT_NAME, "") if node else ""


def is_served(node: Node) -> bool:
    """Whether a node agent acts as this node's kubelet."""
    return is_simulated(node) and node.metadata.annotations.get(STOPPED) != "true"


def readiness(node: Node | None) -> str:
    """The status of the Ready condition: True, False, Unknown, or "" if there is none yet."""
    ready = find_condition(node.status.conditions, "Ready") if node else None
    return ready.status if ready else ""
