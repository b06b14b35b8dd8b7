"""The node agent: one process that is the kubelet of every simulated node."""

from collections.abc import AsyncGenerator

from minikube_py.api import encode
from minikube_py.api.questions import LogQuestion, UsageQuestion
from minikube_py.runtime import Manager

from .logs import Logs
from .nodes import NodeKeeper, default_nodes
from .pods import PodRunner
from .relay import Responder
from .scripts import Scripts
from .simulated import SimulatedRuntime
from .usage import Usage

DEFAULT_NODE_COUNT = 3


def install(manager: Manager, nodes: int = DEFAULT_NODE_COUNT) -> None:
    """Registers node-1 to node-N if they are missing, and serves every node that is marked as simulated."""
    keeper = NodeKeeper(manager, default_nodes(nodes))
    scripts = Scripts(manager)
    runner = PodRunner(manager, keeper, SimulatedRuntime(manager.clock, scripts), scripts)

    async def measure(question: UsageQuestion) -> AsyncGenerator[bytes, None]:
        yield encode(Usage(runner, keeper, scripts, manager.clock).answer(question))

    Responder(manager, {LogQuestion: Logs(runner, keeper).read, UsageQuestion: measure})
