"""The node agent: one process that is the kubelet of every simulated node."""

from minikube_py.runtime import Manager

from .nodes import NodeKeeper, default_nodes
from .pods import PodRunner
from .simulated import SimulatedRuntime

DEFAULT_NODE_COUNT = 3


def install(manager: Manager, nodes: int = DEFAULT_NODE_COUNT) -> None:
    """Registers node-1 to node-N if they are missing, and serves every node that is marked as simulated."""
    keeper = NodeKeeper(manager, default_nodes(nodes))
    PodRunner(manager, keeper, SimulatedRuntime(manager.clock))
