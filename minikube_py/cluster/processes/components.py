"""Each component as an async context manager, and the main loop of a process that runs one.

Each imports only what it needs, since three of them start side by side.
"""

import asyncio
import gc
import logging
import os
import socket
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from time import perf_counter, thread_time
from typing import TYPE_CHECKING
from zlib import crc32

import uvloop

from minikube_py.client import Connection, KubeconfigError, Transport, kubeconfig
from minikube_py.client.client import clock_offset
from minikube_py.cluster.config import LOCAL_STORE, Identity, read, read_config
from minikube_py.cluster.folder import ClusterError, Folder
from minikube_py.cluster.processes.clock import PersistentClock, saved_offset
from minikube_py.cluster.processes.foreign import component_transport
from minikube_py.cluster.processes.protocol import ready_line, stop_signals
from minikube_py.runtime import Clock, Manager
from minikube_py.runtime.clock import ShiftedClock
from minikube_py.runtime.tasks import beside

if TYPE_CHECKING:
    from minikube_py.apiserver.server import ApiServer

log = logging.getLogger(__name__)

Running = AbstractAsyncContextManager[object]

_SERVER_START_SECONDS = 2

_LEAST_HISTORY_BYTES = 100_000  # With less, a watch's revision could be compacted before the watch starts.
# Cached objects are many, long-lived and free of cycles, so frequent collections would only walk them in vain.
_GC_THRESHOLDS = (50_000, 20, 100)
_LARGE_MESSAGE_BYTES = 4 * 1024 * 1024
# The event loop waits this long for a busy thread after each system call. Python's own 5 ms add up to a stall.
_SWITCH_SECONDS = 0.001
_BEAT_SECONDS = 0.005
_STALL_SECONDS = 0.02


@asynccontextmanager
async def apiserver(folder: Folder, clock: Clock | None = None) -> AsyncIterator["ApiServer"]:
    from minikube_py.apiserver.auth.signer import Signer
    from minikube_py.apiserver.auth.user import User
    from minikube_py.apiserver.main import Listeners, serving
    from minikube_py.apiserver.settings import Settings

    config, clock = read_config(folder), clock or ShiftedClock(saved_offset(folder))
    tokens = {each.token: User(each.user, each.groups) for each in read(folder.tokens, dict[str, Identity]).values()}
    listeners = Listeners(
        host=config.address,
        https_port=config.port,
        rpc_port=config.rpc_port,
        rpc_certificate_port=config.rpc_certificate_port,
        certificate=folder.server_certificate.read_bytes(),
        key=folder.server_key.read_bytes(),
        authority=folder.ca_certificate.read_bytes(),
    )
    settings = Settings(
        tokens=tokens,
        signer=Signer(folder.signing_key.read_bytes()),
        history_bytes=_history_bytes() or Settings.history_bytes,
        webhook_services=config.webhook_services,
        skip_simulated_webhooks=config.skip_simulated_webhooks,
    )
    etcd = None
    if config.store != LOCAL_STORE:
        from minikube_py.cluster.etcd import claimed_store

        etcd = await claimed_store(folder, config)
    async with serving(etcd or folder.store, settings, listeners, clock) as server:
        yield server


@asynccontextmanager
async def controller_manager(
    connection: Connection, selection: str = "*", seat: str = "", *, root_key: bytes = b"", allows_foreign: bool = False
) -> AsyncIterator[None]:
    """Runs the controllers, like kube-controller-manager. Ready once they run, or another instance is the leader."""
    from minikube_py.runtime.election import Election

    lease = import_module("minikube_py.controllers").lease_of(selection)
    await _wait_for_server_port(connection)
    async with component_transport(connection, allows_foreign) as direct:
        is_ready = asyncio.Event()

        async def serve_term(transport: Transport) -> None:
            authority = {"root_ca": connection.ca.decode(), "root_key": root_key}
            async with _running_manager(transport, "controllers", selection=selection, **authority):
                is_ready.set()
                await asyncio.Event().wait()

        async with beside(Election(direct, lease, seat=seat).run(serve_term, on_standby=is_ready.set)):
            await is_ready.wait()
            yield


@asynccontextmanager
async def node_agent(
    connection: Connection,
    nodes: int,
    pods_folder: Path | None = None,
    allow_processes: bool = False,
    name: str = "",
    *,
    allows_foreign: bool = False,
    private_paths: Sequence[Path] = (),
) -> AsyncIterator[None]:
    options = {
        "private_paths": private_paths,
        "pods_folder": pods_folder,
        "allow_processes": allow_processes,
        "connection": connection,
    }
    import_module("minikube_py.nodeagent")  # While the server is still starting.
    await _wait_for_server_port(connection)
    async with (
        component_transport(connection, allows_foreign) as transport,
        _running_manager(transport, "nodeagent", nodes=nodes, name=name, **options),
    ):
        yield


@asynccontextmanager
async def single_process(folder: Folder) -> AsyncIterator[None]:
    from minikube_py.apiserver.transports.local import LocalTransport
    from minikube_py.cluster.inprocess import InProcessCluster

    clock = PersistentClock(folder)
    async with apiserver(folder, clock) as server:
        manager = Manager(LocalTransport(server), clock=clock)
        _install("controllers", manager, root_ca=folder.ca_certificate.read_text(), root_key=folder.ca_key.read_bytes())
        config = read_config(folder)
        _install(
            "nodeagent",
            manager,
            nodes=config.nodes,
            pods_folder=folder.pods,
            private_paths=folder.private_paths(),
            allow_processes=config.allows_processes,
            transport_as=partial(LocalTransport.with_token, server),
            connection=_connection_of("node-agent", folder) if config.allows_processes else None,
        )
        async with manager.running():
            server.paths.clock.mover = partial(clock.advance_cluster, InProcessCluster(server, clock, manager))
            yield


def of_cluster(name: str, folder: Folder) -> Running:
    """The component that the supervisor's child of this name runs."""
    match name:
        case "apiserver":
            return apiserver(folder)
        case "controller-manager":
            seat = f"{socket.gethostname()}-{crc32(bytes(folder.kubeconfig)):08x}"  # A lock keeps it to one process.
            return controller_manager(_connection_of(name, folder), seat=seat, root_key=folder.ca_key.read_bytes())
        case "node-agent":
            config = read_config(folder)
            return node_agent(
                _connection_of(name, folder),
                config.nodes,
                folder.pods,
                config.allows_processes,
                private_paths=folder.private_paths(),
            )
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
                _log_stalls()
                if on_ready:
                    on_ready()
                print(ready_line(name), flush=True)
                await asyncio.Event().wait()

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    _tune_interpreter()
    uvloop.run(main())


async def _wait_for_server_port(connection: Connection) -> None:
    """Waits briefly for an API server that is starting too. A client that found it down would back off for longer."""
    log.info("waiting for the API server at %s", connection.server)
    if not connection.rpc_address:
        return
    import_module("minikube_py.client.rpc")
    host, _, port = connection.rpc_address.rpartition(":")
    with suppress(TimeoutError, ValueError):
        async with asyncio.timeout(_SERVER_START_SECONDS):
            while True:
                with suppress(OSError):
                    (await asyncio.open_connection(host, int(port)))[1].close()
                    return
                await asyncio.sleep(0.005)


@asynccontextmanager
async def _running_manager(transport: Transport, package: str, /, **options: object) -> AsyncIterator[None]:
    manager = Manager(transport, clock=(clock := ShiftedClock()))
    _install(package, manager, **options)
    clock.offset = await clock_offset(manager.client(package))
    async with manager.running():
        yield


def _install(package: str, manager: Manager, **options: object) -> None:
    # By name, since type checkers do not see where the two top-level folders are installed.
    import_module(f"minikube_py.{package}").install(manager, **options)


def _history_bytes() -> int | None:
    if not (text := os.environ.get("MKP_HISTORY_BYTES")):
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) >= _LEAST_HISTORY_BYTES):
        raise ClusterError(f"MKP_HISTORY_BYTES is {text!r}: give a number of bytes, {_LEAST_HISTORY_BYTES} or more")
    return int(text)


def _connection_of(component: str, folder: Folder) -> Connection:
    try:
        return kubeconfig.load(folder.kubeconfig_of(component))
    except KubeconfigError as error:
        raise ClusterError(str(error)) from error


def _tune_interpreter() -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(*_GC_THRESHOLDS)
    gc.enable()
    # glibc gives a freed buffer back to the system, so that the next one pays for every page, unless it has seen a
    # larger one freed (mallopt(3), M_MMAP_THRESHOLD). This one is never touched, so it costs nothing.
    bytes(_LARGE_MESSAGE_BYTES)


def _log_stalls() -> None:
    """Logs each stall of the event loop. Only with `MKP_LOG_STALLS`, since its timer keeps an idle process awake."""
    loop = asyncio.get_running_loop()

    def beat(due: float, cpu_before: float) -> None:
        now, cpu = perf_counter(), thread_time()
        if now - due > _STALL_SECONDS:
            log.info("stalled for %.0f ms, with %.0f ms of CPU", 1000 * (now - due), 1000 * (cpu - cpu_before))
        loop.call_later(_BEAT_SECONDS, beat, now + _BEAT_SECONDS, cpu)

    if os.environ.get("MKP_LOG_STALLS"):
        beat(perf_counter(), thread_time())
