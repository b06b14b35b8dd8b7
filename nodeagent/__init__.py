"""The node agent: one process that is the kubelet of every simulated node."""

from collections.abc import AsyncGenerator, Callable, Sequence
from functools import partial
from pathlib import Path

from minikube_py.api import encode, replace
from minikube_py.api.kubelet import AttachRequest, DialRequest, ExecRequest, KubeletRequest, LogRequest, MetricsRequest
from minikube_py.client import Connection, Transport, connect
from minikube_py.runtime import Manager

from .behaviors import Behaviors
from .cri import ProcessOptions
from .nodes import AGENT, NodeManager, default_nodes
from .pod.workers import PodWorkers
from .server.connection import Handler, KubeletServer
from .server.dial import DialHandler
from .server.exec import ExecHandler
from .server.logs import LogHandler
from .server.metrics import MetricsReading

DEFAULT_NODE_COUNT = 3


def install(
    manager: Manager,
    nodes: int = DEFAULT_NODE_COUNT,
    *,
    name: str = "",
    allow_processes: bool = False,
    pods_folder: Path | None = None,
    connection: Connection | None = None,
    private_paths: Sequence[Path] = (),
    transport_as: Callable[[str], Transport] | None = None,
) -> None:
    """Registers node-1 to node-N if they are missing, and serves every node that is marked as simulated.

    With a `name`, its nodes are NAME-1 to NAME-N, and it serves only those that are marked with that name.
    Pods that run processes keep their files in `pods_folder`, and are told where the server of `connection` is.
    Simulated containers call that server, or the one that `transport_as` connects to with a token.
    """
    cluster = connection and Connection(
        server=connection.server,
        is_mkp=connection.is_mkp,
        rpc_address=connection.rpc_address,
        ca=connection.ca,
        insecure_skip_tls_verify=connection.insecure_skip_tls_verify,
        tls_server_name=connection.tls_server_name,
    )
    if cluster and not transport_as:
        transport_as = partial(_connect_with_token, cluster)
    node_manager = NodeManager(manager, default_nodes(nodes, name), name, runs_processes=allow_processes)
    behaviors = Behaviors(manager)
    workers = PodWorkers(
        manager,
        node_manager,
        behaviors,
        ProcessOptions(allow_processes, pods_folder, cluster, transport_as, private_paths),
    )

    async def measure(request: MetricsRequest) -> AsyncGenerator[bytes, None]:
        yield encode(MetricsReading(workers, node_manager, behaviors, manager.clock).read(request))

    handlers: dict[type[KubeletRequest], Handler] = {
        LogRequest: LogHandler(workers).read,
        MetricsRequest: measure,
        ExecRequest: ExecHandler(workers).run,
        AttachRequest: ExecHandler(workers).run,
        DialRequest: DialHandler(workers, manager.clock).run,
    }
    for client in manager.client_of_each_server(AGENT):
        KubeletServer(manager, client, handlers, name)


def _connect_with_token(cluster: Connection, token: str) -> Transport:
    return connect(replace(cluster, token=token)).transport
