"""The HTTP client for backends. It reaches a pod through the node agent, and any other address directly."""

import asyncio
import ssl
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from yarl import URL

from minikube_py.api.meta.errors import ApiError
from minikube_py.api.meta.resources import Key
from minikube_py.apiserver.registry.backends import Backend, BackendError
from minikube_py.apiserver.registry.pod_dialer import PodDialer

_CONNECT_SECONDS = 30
_POD_SUFFIX = ".pod.invalid"  # A pod's host name is only a key in the pool of connections. It is never resolved.


class _PodConnector(aiohttp.BaseConnector):
    def __init__(self, dialer: PodDialer, **options: Any) -> None:
        super().__init__(**options)
        self._dialer = dialer

    async def _create_connection(self, req: aiohttp.ClientRequest, traces: Any, timeout: Any) -> ResponseHandler:
        name, _, namespace = (req.url.raw_host or "").removesuffix(_POD_SUFFIX).rpartition(".")
        tls = req.ssl if isinstance(req.ssl, ssl.SSLContext) else None
        server_name = (req.server_hostname or "localhost") if tls else None
        try:
            near = await self._dialer.open_socket(Key(namespace, name), req.url.port or 0)
        except ApiError as error:
            raise BackendError(error.message) from None
        try:
            _, protocol = await asyncio.get_running_loop().create_connection(
                self._factory, sock=near, ssl=tls, server_hostname=server_name
            )
        except ssl.CertificateError as error:
            raise aiohttp.ClientConnectorCertificateError(req.connection_key, error) from None
        except OSError as error:
            raise aiohttp.ClientConnectorError(req.connection_key, error) from None
        return protocol


class BackendClient:
    def __init__(self, dialer: PodDialer) -> None:
        self._dialer = dialer
        self._sessions: dict[tuple[bool, bool], aiohttp.ClientSession] = {}

    @asynccontextmanager
    async def request(
        self,
        backend: Backend,
        method: str,
        target: str,
        headers: Iterable[tuple[str, str]] = (),
        body: bytes | AsyncIterable[bytes] | None = None,
        *,
        is_pooled: bool = False,
        silence: float | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Sends a request once, and gives the reply. Any failure of the connection raises `BackendError`.

        `target` is the path and the query, already quoted. A pooled connection may turn out to have been closed, so
        `is_pooled` is for a caller that may send its request again. `silence` is the longest wait for more data.
        """
        if isinstance(address := backend.address, str):
            host = address
        else:
            host = f"{address.pod.metadata.name}.{address.pod.metadata.namespace}{_POD_SUFFIX}:{address.port}"
        try:
            async with self._session(not isinstance(address, str), is_pooled).request(
                method,
                URL(f"{'https' if backend.tls else 'http'}://{host}{target}", encoded=True),
                headers=[*headers, *backend.headers],
                data=body or None,
                ssl=backend.tls or True,
                server_hostname=backend.server_name or None,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=silence),
            ) as reply:
                yield reply
        except (aiohttp.ClientError, ValueError) as error:
            raise _described(error) from None

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    def _session(self, is_pod: bool, is_pooled: bool) -> aiohttp.ClientSession:
        if (is_pod, is_pooled) not in self._sessions:
            # With a limit on connections, one backend that hangs would hold up the others.
            options: dict[str, Any] = {"limit": 0, "force_close": not is_pooled}
            self._sessions[is_pod, is_pooled] = aiohttp.ClientSession(
                connector=_PodConnector(self._dialer, **options) if is_pod else aiohttp.TCPConnector(**options),
                middlewares=[_never_resend],
                skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
                auto_decompress=False,
                cookie_jar=aiohttp.DummyCookieJar(),
                max_field_size=64 * 1024,
            )
        return self._sessions[is_pod, is_pooled]


async def _never_resend(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Keeps aiohttp from repeating a request, which may have acted already and whose body may be spent."""
    try:
        return await send(request)
    except aiohttp.ClientError as error:
        raise _described(error) from None


def _described(error: Exception) -> BackendError:
    match error:
        case aiohttp.ClientConnectorCertificateError(certificate_error=fault):
            return BackendError(f"tls: failed to verify certificate: {getattr(fault, 'verify_message', fault)}")
        case aiohttp.ClientConnectorError(os_error=ConnectionRefusedError()):
            return BackendError("connection refused")
        case aiohttp.ClientConnectorError(os_error=cause):
            return BackendError(f"cannot connect: {cause}")
    has_hung_up = isinstance(error, aiohttp.ServerDisconnectedError)
    return BackendError(str(error) or type(error).__name__, has_hung_up=has_hung_up)
