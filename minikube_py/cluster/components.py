"""The components as things that run for the length of a block, and the main loop of a process that hosts one.

Each imports only what it needs, since three of them start side by side.
"""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING

import uvloop

from minikube_py.client import Connection, KubeconfigError, Transport, connect, kubeconfig
from minikube_py.cluster.config import Identity, read, read_config
from minikube_py.cluster.errors import ClusterError
from minikube_py.cluster.folder import Folder
from minikube_py.cluster.protocol import ready_line, stop_signals
from minikube_py.runtime.clock import Clock, JumpingClock

if TYPE_CHECKING:
    from minikube_py.apiserver.server import ApiServer
    from minikube_py.runtime import Manager

Running = AbstractAsyncContextManager[object]

# Cached objects are many, long-lived and free of cycles, so frequent collections would only walk them in vain.
_GC_THRESHOLDS = (50_000, 20, 100)


def apiserver(folder: Folder, clock: Clock | None = None) -> AbstractAsyncContextManager["ApiServer"]:
    from minikube_py.apiserver.auth.user import User
    from minikube_py.apiserver.main import Doors, serving
    from minikube_py.apiserver.settings import Settings

    config = read_config(folder)
    tokens = {each.token: User(each.user, each.groups) for each in read(folder.tokens, dict[str, Identity]).values()}
    doors = Doors(
        https_port=config.port,
        rpc_port=config.rpc_port,
        certificate=folder.server_certificate.read_bytes(),
        key=folder.server_key.read_bytes(),
    )
    return serving(folder.store, Settings(tokens=tokens), doors, clock)


@asynccontextmanager
async def controller_manager(connection: Connection, selection: str = "*") -> AsyncIterator[None]:
    async with connect(connection) as client, _manager(client.transport, controllers=selection).running():
        yield


@asynccontextmanager
async def node_agent(connection: Connection, nodes: int) -> AsyncIterator[None]:
    async with connect(connection) as client, _manager(client.transport, nodes=nodes).running():
        yield


@asynccontextmanager
async def single_process(folder: Folder) -> AsyncIterator[None]:
    from minikube_py.apiserver.local import LocalTransport

    clock = JumpingClock()
    nodes = read_config(folder).nodes
    async with (
        apiserver(folder, clock) as server,
        _manager(LocalTransport(server), clock, controllers="*", nodes=nodes).running(),
    ):
        yield


def of_cluster(name: str, folder: Folder) -> Running:
    """What the supervisor's process of that name runs."""
    match name:
        case "apiserver":
            return apiserver(folder)
        case "controller-manager":
            return controller_manager(_connection_of(name, folder))
        case "node-agent":
            return node_agent(_connection_of(name, folder), read_config(folder).nodes)
        case _:
            return single_process(folder)


def run(name: str, component: Running, on_ready: Callable[[], None] | None = None) -> None:
    """Runs the component as this process's one job, until a signal stops it."""

    async def main() -> None:
        task = asyncio.current_task()
        assert task is not None
        for number in stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            async with component:
                gc.freeze()
                if on_ready:
                    on_ready()
                print(ready_line(name), flush=True)
                await asyncio.Event().wait()

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    gc.set_threshold(*_GC_THRESHOLDS)
    gc.enable()
    uvloop.run(main())


def _manager(
    transport: Transport, clock: Clock | None = None, *, controllers: str | None = None, nodes: int | None = None
) -> "Manager":
    from minikube_py.runtime import Manager

    manager = Manager(transport, clock=clock or Clock())
    # By name, since these two packages have it only once they are installed.
    try:
        if controllers is not None:
            import_module("minikube_py.controllers").install(manager, selection=controllers)
        if nodes is not None:
            import_module("minikube_py.nodeagent").install(manager, nodes=nodes)
    except ValueError as error:
        raise ClusterError(str(error)) from error
    return manager


def _connection_of(component: str, folder: Folder) -> Connection:
    try:
        return kubeconfig.load(folder.kubeconfig_of(component))
    except KubeconfigError as error:
        raise ClusterError(str(error)) from error
