"""The transport over Kubernetes' own HTTP API, for any cluster."""

import asyncio
import re
import socket
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import cached_property
from ssl import SSLContext

import aiohttp
import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace
from yarl import URL

from minikube_py.api.messages import RawEvent, Request, Response
from minikube_py.api.meta.errors import ApiError, BadRequest, InternalError, Unauthorized, Unreachable
from minikube_py.client.credentials import Credential, Credentials, tls_context
from minikube_py.client.errors import certificate_error, error_from_reply, send_with_retries
from minikube_py.client.http_form import http_form
from minikube_py.client.kubeconfig import Connection, KubeconfigError
from minikube_py.client.proxies import proxy_for
from minikube_py.client.transport import ByteStream, EventStream

# Each request in flight takes a connection. Watches do not count, or they could starve the rest.
MOST_IN_FLIGHT = 64
WATCH_SECONDS = 30
GRACE_SECONDS = 15  # For the server to end a watch whose time is up.

_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPALIVE": 15, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}  # Linux's and macOS's.
_CALL_TIMEOUT = aiohttp.ClientTimeout(connect=30, sock_read=90)  # Kubernetes gives up on a request after 60 s.
_STREAM_TIMEOUT = aiohttp.ClientTimeout(connect=30)
_LEADING_VERSION = re.compile(rb'\{"kind":"\w+","apiVersion":"[^"]+","metadata":\{"resourceVersion":"(\d{1,19})"')
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*+)"')


class _Event(Struct, gc=False):
    type: str
    object: Raw


class _Version(Struct, rename="camel"):
    resource_version: int = 0


class _Versioned(Struct):
    metadata: _Version


_decode_events = msgspec.json.Decoder(_Event).decode_lines
_decode_version = msgspec.json.Decoder(_Versioned, strict=False).decode  # Lax, to read the digits as a number.


class HttpsTransport:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._server = _server_url(connection.server)
        self._proxy = proxy_for(connection)
        self._credentials = Credentials(connection)
        self._accepted: SSLContext | None = None  # The last TLS context that the server accepted.
        self._slots = asyncio.Semaphore(MOST_IN_FLIGHT)
        self._impersonation = [("Impersonate-User", connection.as_user)] if connection.as_user else []
        self._impersonation += [("Impersonate-Group", group) for group in connection.as_groups]

    async def send(self, request: Request) -> Response:
        return await send_with_retries(self._send_once, request)

    async def _send_once(self, request: Request) -> Response:
        if request.verb == "watch":
            raise BadRequest("a watch needs a stream of its own")
        async with self._slots, self._open(request, _CALL_TIMEOUT) as reply:
            body = await reply.read()
        return Response(b"" if request.view == "none" else body, reply.status, _revision(body), _warnings(reply))

    def watch(self, request: Request) -> EventStream:
        can_resume = request.resource_version not in ("", "0") and not request.send_initial_events
        return self._renewed(request) if can_resume and not request.timeout_seconds else self._watch(request)

    async def _renewed(self, request: Request) -> EventStream:
        """One watch made of short ones. A connection that died silently shows only when a watch fails to end."""
        short = replace(request, timeout_seconds=WATCH_SECONDS, allow_watch_bookmarks=True)
        while True:
            timeout_at = time.monotonic() + 0.9 * WATCH_SECONDS
            async with aclosing(self._watch(short)) as batches:
                async for batch in batches:
                    if batch and (revision := _revision(batch[-1][1])):
                        short = replace(short, resource_version=str(revision))
                    wanted = [each for each in batch if request.allow_watch_bookmarks or each[0] != "BOOKMARK"]
                    if wanted or not batch:
                        yield wanted
            if time.monotonic() < timeout_at:
                return  # The server ended it for another reason, as when its resource is no longer served.

    async def _watch(self, request: Request) -> EventStream:
        if request.verb != "watch":
            raise BadRequest(f'the verb of a watch is "watch", not "{request.verb}"')
        silence = request.timeout_seconds + GRACE_SECONDS if request.timeout_seconds > 0 else None
        async with self._open(request, aiohttp.ClientTimeout(connect=30, sock_read=silence)) as reply:
            yield []
            unfinished = bytearray()
            async for chunk in reply.content.iter_any():
                lines, newline, rest = chunk.rpartition(b"\n")
                if newline:
                    events, failure = _events(unfinished + lines)
                    unfinished.clear()
                    if events:
                        yield events
                    if failure:
                        raise failure
                unfinished += rest
            if unfinished:
                raise self._unreachable("the watch ended in the middle of an event")

    async def stream(self, request: Request) -> ByteStream:
        async with self._open(request, _STREAM_TIMEOUT) as reply:
            yield b""
            async for piece in reply.content.iter_any():
                yield piece

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        """The HTTP session. It is made at first use, since it needs a running event loop."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=_keepalive_socket),
            middlewares=[_never_resend_writes],
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._proxy or None,
            skip_auto_headers=["Accept-Encoding"],  # To a cluster nearby, gzip costs more than it saves.
            read_bufsize=1024 * 1024,
            max_headers=1024,  # Each warning is one.
            max_field_size=256 * 1024,
        )

    @asynccontextmanager
    async def _open(self, request: Request, timeout: aiohttp.ClientTimeout) -> AsyncIterator[aiohttp.ClientResponse]:
        """Sends the request and gives a successful reply. A connection lost within the block raises `Unreachable`."""
        form, credential = http_form(request), await self._credentials.current()
        headers = [*form.headers.items(), *self._impersonation]
        if credential.token and self._server.startswith("https:"):  # As with kubectl, never in the clear.
            headers.append(("Authorization", f"Bearer {credential.token}"))
        for name, value in headers:
            if not value.isprintable():
                raise BadRequest(f"the {name} header may hold only printable characters")
        try:
            async with self._session.request(
                form.method,
                URL(self._server + form.target, encoded=True),
                headers=headers,
                data=form.body or None,
                ssl=credential.tls,
                server_hostname=self._connection.tls_server_name or None,
                allow_redirects=False,
                timeout=timeout,
            ) as reply:
                self._accepted = credential.tls
                if reply.status == 401:
                    self._credentials.reject(credential)
                if reply.status >= 300:
                    raise error_from_reply(reply.status, await reply.read(), reply.headers.get("Retry-After", ""))
                yield reply
        except aiohttp.ClientConnectorCertificateError as error:
            raise certificate_error(
                self._server, str(error.certificate_error), has_authority=bool(self._connection.ca)
            ) from None
        except aiohttp.ClientHttpProxyError as error:  # Its own text may hold the proxy's password.
            raise self._unreachable(f"the proxy answered {error.status}") from None
        except (aiohttp.ClientError, OSError, _WriteInterrupted) as error:
            if not isinstance(error, aiohttp.ClientConnectorError | TimeoutError) and await self._refuses(credential):
                self._credentials.reject(credential)
                why = "it is of another authority, or has expired"
                raise Unauthorized(f"the API server at {self._server} refuses the client certificate: {why}") from None
            raise self._unreachable(str(error) or type(error).__name__) from None

    async def _refuses(self, credential: Credential) -> bool:
        """Whether the server hangs up on this certificate, while it answers a caller who has none."""
        if not credential.has_certificate or credential.tls is self._accepted:
            return False
        return await self._answers(tls_context(self._connection, b"", b"")) and not await self._answers(credential.tls)

    async def _answers(self, tls: SSLContext) -> bool:
        name, timeout = self._connection.tls_server_name or None, aiohttp.ClientTimeout(total=5)
        try:
            async with self._session.get(
                f"{self._server}/version", ssl=tls, server_hostname=name, allow_redirects=False, timeout=timeout
            ):
                return True
        except (aiohttp.ClientError, OSError):
            return False

    def _unreachable(self, why: str) -> Unreachable:
        route = f" through the proxy {URL(self._proxy).origin()}" if self._proxy else ""  # Without its password.
        return Unreachable(f"cannot reach the API server at {self._server}{route}: {why}")


class _WriteInterrupted(Exception):
    """The connection of a write was lost."""


async def _never_resend_writes(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Keeps aiohttp from repeating a PUT or a DELETE, which could then hit another object of the same name."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        if request.method == "GET" or isinstance(error, aiohttp.ClientConnectorError):
            raise
        raise _WriteInterrupted(str(error)) from None


def _keepalive_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A socket with TCP keepalive, so that a stream that cannot be renewed notices a vanished peer."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        if hasattr(socket, name):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return made


def _server_url(server: str) -> str:
    try:
        url = URL(server if "://" in server else f"https://{server}")
    except ValueError as error:
        raise KubeconfigError(f"the server {server!r} is not a URL: {error}") from None
    if url.scheme not in ("https", "http") or not url.host:
        raise KubeconfigError(f"the server {server!r} is not an https:// URL")
    return str(url.origin()) + url.raw_path.rstrip("/")


def _events(lines: bytearray) -> tuple[list[RawEvent], ApiError | None]:
    """The events up to the first ERROR, and that error."""
    try:
        decoded = _decode_events(lines)
    except ValueError as error:
        return [], InternalError(f"the server sent something other than watch events: {error}")
    events: list[RawEvent] = []
    for event in decoded:
        if event.type == "ERROR":
            return events, error_from_reply(500, bytes(event.object))
        events.append((event.type, bytes(event.object)))
    return events, None


def _revision(body: bytes) -> int:
    if opening := _LEADING_VERSION.match(body):  # This spares a long list the parser.
        return int(opening[1])
    try:
        return _decode_version(body).metadata.resource_version
    except ValueError:
        return 0


def _warnings(reply: aiohttp.ClientResponse) -> tuple[str, ...]:
    quoted = (text for header in reply.headers.getall("Warning", ()) for text in _WARNING.findall(header))
    return tuple(re.sub(r"\\(.)", r"\1", text) for text in quoted)
