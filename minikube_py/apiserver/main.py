"""Runs an API server on a durable store, listening for HTTPS and gRPC."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from minikube_py.api.meta.errors import Timeout, Unavailable
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.storage.backends import OnEtcd, make_store
from minikube_py.apiserver.transports.flow_control import raise_file_limit
from minikube_py.apiserver.transports.rest.listener import serve_https
from minikube_py.apiserver.transports.rpc.listener import serve_rpc
from minikube_py.runtime.clock import Clock
from minikube_py.store.contract import StoreError


@dataclass(frozen=True, kw_only=True)
class Listeners:
    """Where to listen, and the PEM certificate and key that both transports present."""

    host: str = "127.0.0.1"
    https_port: int
    rpc_port: int
    rpc_certificate_port: int = 0  # For gRPC callers with a client certificate.
    certificate: bytes
    key: bytes = field(repr=False)
    authority: bytes  # The PEM certificate that clients' certificates are verified against.


@asynccontextmanager
async def serving(
    store: Path | OnEtcd, settings: Settings, listeners: Listeners, clock: Clock | None = None
) -> AsyncIterator[ApiServer]:
    """Serves until the block ends. A store or a port that cannot be opened, or a lost store, is an `OSError`."""
    settings = replace(
        settings, https_port=listeners.https_port or settings.https_port, client_ca=listeners.authority.decode()
    )
    raise_file_limit()
    async with AsyncExitStack() as stack:
        opened = make_store(store, await stack.enter_async_context(_abortable()))
        try:
            server = await stack.enter_async_context(ApiServer(opened, settings, clock).running())
        except (StoreError, Unavailable, Timeout) as error:
            raise OSError(str(error)) from error
        common: dict[str, Any] = {
            "host": listeners.host,
            "certificate": listeners.certificate,
            "key": listeners.key,
            "authority": listeners.authority,
        }
        await stack.enter_async_context(
            serve_rpc(server, port=listeners.rpc_port, certificate_port=listeners.rpc_certificate_port, **common)
        )
        await stack.enter_async_context(serve_https(server, port=listeners.https_port, expects_callers=True, **common))
        yield server


@asynccontextmanager
async def _abortable() -> AsyncIterator[Callable[[Exception], None]]:
    """Yields a function that ends the block with an `OSError`."""
    causes: list[Exception] = []

    def abort(cause: Exception) -> None:
        causes.append(cause)
        scope.reschedule(0)

    try:
        async with asyncio.timeout(None) as scope:
            yield abort
    except TimeoutError:
        if causes:
            raise OSError(str(causes[0])) from None
        raise
