"""Listens for HTTPS. The port is open at once, and callers wait in its backlog until aiohttp has been imported."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from importlib import import_module

from minikube_py.apiserver.server import ApiServer
from minikube_py.client.credentials import load_pair

_BACKLOG = 4096
# The import takes as long as the rest of a start, so it waits this long for the cluster to settle, or for a caller.
_HEAD_START_SECONDS = 1.0


@asynccontextmanager
async def serve_https(
    server: ApiServer,
    *,
    port: int,
    certificate: bytes,
    key: bytes,
    authority: bytes,
    host: str = "127.0.0.1",
    expects_callers: bool = False,
) -> AsyncIterator[int]:
    """Serves until the block ends, and yields the port. Port 0 lets the system choose.

    With `expects_callers` the import begins at once, and fills the pauses while other processes start.
    """
    tls = _tls_context(certificate, key, authority)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listening = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise OSError(f"cannot listen on {host}:{port}: the port is in use") from error
    with listening:
        serving = asyncio.create_task(_serve(server, listening, tls, 0 if expects_callers else _HEAD_START_SECONDS))
        try:
            yield listening.getsockname()[1]
        finally:
            serving.cancel()
            await asyncio.wait([serving])
            if not serving.cancelled():
                serving.result()


@lru_cache(maxsize=1)
def _tls_context(certificate: bytes, key: bytes, authority: bytes) -> ssl.SSLContext:
    """The clusters of a test run have the same certificates, which are slow to load."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    load_pair(tls, certificate, key)
    if authority:
        tls.load_verify_locations(cadata=authority.decode())
        tls.verify_mode = ssl.CERT_OPTIONAL
    tls.set_alpn_protocols(["http/1.1"])
    return tls


async def _serve(server: ApiServer, listening: socket.socket, tls: ssl.SSLContext, head_start: float) -> None:
    loop, called = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listening.fileno(), called.set)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(head_start):
                await called.wait()
    finally:
        loop.remove_reader(listening.fileno())
    service = await asyncio.to_thread(import_module, "minikube_py.apiserver.transports.rest.service")
    https = service.HttpService(server)
    try:
        await https.callers.accept_forever(listening, tls)
    finally:
        listening.close()
        await https.stop()
