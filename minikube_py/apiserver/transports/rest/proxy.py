"""Passes an HTTP request on to a backend and streams the reply back, for proxy subresources and extension servers."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from typing import Any, cast
from urllib.parse import urlsplit

from aiohttp import ClientResponse, HttpVersion11
from aiohttp.http import StreamWriter
from aiohttp.web_request import BaseRequest
from aiohttp.web_response import StreamResponse
from multidict import MultiMapping

from minikube_py.apiserver.registry.backends import Backend, BackendError
from minikube_py.apiserver.registry.service_resolver import ServiceResolver
from minikube_py.apiserver.transports.rest import websocket
from minikube_py.apiserver.transports.rest.connections import Connection

# The start of a proxy subresource's URL, which the pod does not see.
PREFIX = re.compile(r"/api/v1/namespaces/[^/?]+/(?:pods|services)/[^/?]+/proxy(?![^/?])")

_HOP_BY_HOP = frozenset(
    {"connection", "expect", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade"}
)
_CREDENTIALS = ("authorization", "proxy-authorization", "impersonate-", "x-remote-")
_TOKEN_PROTOCOL = "base64url.bearer.authorization.k8s.io."  # How a browser's WebSocket sends a token.
_READ_BYTES = 64 * 1024


async def forward(
    http: BaseRequest, reply: StreamResponse, resolver: ServiceResolver, backend: Backend, prefix: str
) -> None:
    """Fills in and sends `reply`. It raises a `BackendError` only while nothing has been sent."""
    target = http.raw_path.removeprefix(prefix)
    if not target.startswith("/"):
        if http.method in ("GET", "HEAD") and "upgrade" not in http.headers:  # So that a page's relative links work.
            reply.set_status(301)
            reply.headers["Location"] = f"{prefix}/{target}"
            return
        target = f"/{target}"
    if http.headers.get("expect", "").lower() == "100-continue" and http.version == HttpVersion11:
        await http.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = http.content.iter_any() if http.body_exists else None
    try:
        async with resolver.client.request(backend, http.method, target, _request_headers(http), body) as answer:
            reply.set_status(answer.status)
            reply.headers.extend(_end_to_end(answer.headers))
            if prefix and "location" in reply.headers:
                reply.headers["Location"] = _relocated(reply.headers["location"], http.host, prefix)
            if answer.status == 101:
                await _tunnel(http, reply, answer)
                return
            await reply.prepare(http)
            async for piece in answer.content.iter_any():
                await reply.write(piece)
    except BackendError:
        if not reply.prepared:
            raise
        cast(Connection, http.protocol).cut()  # The client must not take a part for the whole.


def _request_headers(http: BaseRequest) -> Iterator[tuple[str, str]]:
    """The client's headers without its credentials, which would let the pod act as that client."""
    for name, value in _end_to_end(http.headers):
        if name.lower() == "sec-websocket-protocol":
            value = ",".join(each for each in value.split(",") if not each.strip().startswith(_TOKEN_PROTOCOL))
        # Some servers read an underscore in a name as a dash.
        if not name.lower().replace("_", "-").startswith((*_CREDENTIALS, "x-forwarded-")):
            yield name, value
    if "upgrade" in http.headers:
        yield from (("Connection", "Upgrade"), ("Upgrade", http.headers["upgrade"]))
    yield "X-Forwarded-For", http.remote or ""
    yield "X-Forwarded-Host", http.host
    yield "X-Forwarded-Proto", "https"
    yield "X-Forwarded-Uri", http.raw_path.partition("?")[0]


def _end_to_end(headers: MultiMapping[str]) -> list[tuple[str, str]]:
    named = {each.strip().lower() for each in headers.get("connection", "").split(",")} - {"content-length"}
    return [(name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP | named]


def _relocated(location: str, host: str, prefix: str) -> str:
    """A redirect to another path of the same pod, as the client must ask for it."""
    url = urlsplit(location)
    if url.netloc not in ("", host) or not url.path.startswith("/") or url.path.startswith(prefix):
        return location
    return url._replace(scheme="", netloc="", path=prefix + url.path).geturl()


class _Unparsed(asyncio.StreamReader):
    """Takes the place of aiohttp's parser on an upgraded connection."""

    def feed_data(self, data: Any) -> Any:
        super().feed_data(data)
        return False, b""


async def _tunnel(http: BaseRequest, reply: StreamResponse, answer: ClientResponse) -> None:
    """Copies bytes both ways, once the backend has agreed to a WebSocket or another protocol."""
    protocol = answer.connection.protocol if answer.connection else None
    if "upgrade" not in http.headers or protocol is None or protocol.transport is None:
        raise BackendError("the server switched protocols unasked, or hung up")
    from_backend: Any = _Unparsed(_READ_BYTES)
    from_backend.set_transport(protocol.transport)
    protocol.set_parser(from_backend, from_backend)
    to_backend = StreamWriter(protocol, asyncio.get_running_loop())

    async def upload(received: AsyncIterator[bytes]) -> None:
        async for data in received:
            await to_backend.write(data)

    async def download() -> None:
        while data := await from_backend.read(_READ_BYTES):
            await http.writer.write(data)

    reply.headers.update({"Connection": "Upgrade", "Upgrade": answer.headers.get("upgrade", "")})
    reply.content_length = None
    reply.force_close()
    received = cast(Connection, http.protocol).take_over()
    await reply.prepare(http)
    await websocket.until_either_ends(upload(received), download())
