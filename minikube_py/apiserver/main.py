"""An API server as a process runs it: on the disk store, with its doors open."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from minikube_py.apiserver.rest import serve_https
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
    rpc_certificate_port: int = 0  # For gRPC callers with a client certificate.
    certificate: bytes
    key: bytes = field(repr=False)
    authority: bytes  # The PEM certificate that clients' certificates are verified against.


@asynccontextmanager
async def serving(
    store: Path, settings: Settings, doors: Doors, clock: Clock | None = None
) -> AsyncIterator[ApiServer]:
    """Serves for the length of the block. A store or a port that cannot be had is an `OSError`."""
    settings = replace(settings, https_port=doors.https_port or settings.https_port)
    async with AsyncExitStack() as stack:
        try:
            server = await stack.enter_async_context(ApiServer(DiskStore(store), settings, clock).running())
        except StoreError as error:
            raise OSError(str(error)) from error
        tls = {"certificate": doors.certificate, "key": doors.key, "authority": doors.authority}
        await stack.enter_async_context(
            serve_rpc(server, port=doors.rpc_port, certificate_port=doors.rpc_certificate_port, **tls)
        )
        await stack.enter_async_context(serve_https(server, port=doors.https_port, **tls))
        yield server
