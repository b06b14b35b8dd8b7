"""An API server as a process runs it: on the disk store, with its doors open."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from minikube_py.apiserver.rpc import serve_rpc
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.runtime.clock import Clock
from minikube_py.store import StoreError
from minikube_py.store.disk import DiskStore


@dataclass(frozen=True, kw_only=True)
class Doors:
    """The loopback ports to listen on, and the PEM certificate and key that both doors show."""

    https_port: int
    rpc_port: int
    certificate: bytes
    key: bytes = field(repr=False)


@asynccontextmanager
async def serving(
    store: Path, settings: Settings, doors: Doors, clock: Clock | None = None
) -> AsyncIterator[ApiServer]:
    """Serves for the length of the block. A store or a port that cannot be had is an `OSError`."""
    async with AsyncExitStack() as stack:
        try:
            server = await stack.enter_async_context(ApiServer(DiskStore(store), settings, clock).running())
        except StoreError as error:
            raise OSError(str(error)) from error
        await stack.enter_async_context(
            serve_rpc(server, port=doors.rpc_port, certificate=doors.certificate, key=doors.key)
        )
        await stack.enter_async_context(await _hold_port(doors.https_port))
        yield server


async def _hold_port(port: int) -> asyncio.Server:
    """Keeps the kubeconfig's address from other programs, and hangs up on whoever calls it."""
    return await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", port)
