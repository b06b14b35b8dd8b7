"""An HTTPS client that does next to nothing, since it shares the cores with the server that it times.

Requests are bytes that were built beforehand, and answers stay bytes. aiohttp would take more CPU for a small
request than either server does.
"""

import asyncio
import re
import ssl
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from bench.observe import NotDone
from minikube_py.client import Connection

JSON = "application/json"
_VERSION = re.compile(rb'"resourceVersion":"(\d+)"')
_LENGTH = re.compile(rb"(?i)\ncontent-length: (\d+)")


class Answer(NamedTuple):
    code: int
    body: bytes

    def json(self) -> Any:
        return msgspec.json.decode(self.body)


class Link(asyncio.Protocol):
    """One HTTP/1.1 connection, with one request in flight."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self._unread = bytearray()
        self._code = 0  # Until the headers have come.
        self._length: int | None = None  # A chunked body has none.
        self._chunks: list[bytearray] = []
        self._is_whole = False
        self._progress: asyncio.Future[None] | None = None

    async def send(self, request: bytes) -> Answer:
        await self.begin(request)
        while not self._is_whole:
            await self._wait()
        return Answer(self._code, b"".join(self._chunks))

    async def begin(self, request: bytes) -> int:
        """Returns the status code, without waiting for the body."""
        self._code, self._chunks, self._is_whole = 0, [], False
        self.transport.write(request)
        while not self._code:
            await self._wait()
        return self._code

    async def lines(self, wanted: int) -> bytes:
        """The body so far, once it has that many lines or has ended."""
        seen = counted = 0
        while (seen := seen + sum(chunk.count(b"\n") for chunk in self._chunks[counted:])) < wanted:
            if self._is_whole:
                break
            counted = len(self._chunks)
            await self._wait()
        return b"".join(self._chunks)

    def data_received(self, data: bytes) -> None:
        self._unread += data
        if self._code or self._read_headers():
            self._read_body()
            self._wake()

    def connection_lost(self, error: Exception | None) -> None:
        self._wake()

    def _read_headers(self) -> bool:
        if (end := self._unread.find(b"\r\n\r\n")) < 0:
            return False
        length = _LENGTH.search(self._unread, 0, end)
        self._code, self._length = int(self._unread[9:12]), int(length[1]) if length else None
        del self._unread[: end + 4]
        return True

    def _read_body(self) -> None:
        unread = self._unread
        if self._length is not None:
            if len(unread) >= self._length:
                self._chunks, self._unread, self._is_whole = [unread], bytearray(), True
            return
        while (line := unread.find(b"\r\n")) >= 0 and len(unread) >= (end := line + 2 + int(unread[:line], 16)) + 2:
            self._chunks.append(unread[line + 2 : end])
            self._is_whole = end == line + 2
            del unread[: end + 2]

    async def _wait(self) -> None:
        if self.transport.is_closing():
            raise NotDone("the server closed a connection")
        self._progress = asyncio.get_running_loop().create_future()
        await self._progress

    def _wake(self) -> None:
        if self._progress and not self._progress.done():
            self._progress.set_result(None)


class Api:
    """Builds requests for one cluster, and sends them over several connections."""

    def __init__(self, connection: Connection) -> None:
        self.tls = ssl.create_default_context(cadata=connection.ca.decode())
        self._address, self._token = urlsplit(connection.server), connection.token
        self._links: list[Link] = []
        self._senders: list[Link] = []

    async def open(self, connections: int) -> None:
        self._senders = await asyncio.gather(*(self._connect() for _ in range(connections)))
        # A server soon closes a connection that has yet to carry a request.
        await asyncio.gather(*(link.send(self.request("GET", "/version")) for link in self._senders))

    def close(self) -> None:
        for link in self._links:
            link.transport.abort()

    def request(
        self, method: str, path: str, body: Any = None, content_type: str = JSON, *, accept: str = JSON, token: str = ""
    ) -> bytes:
        data = b"" if body is None else msgspec.json.encode(body)
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: {self._address.netloc}\r\nUser-Agent: bench\r\nAccept: {accept}\r\n"
            f"Authorization: Bearer {token or self._token}\r\n"
            f"Content-Type: {content_type}\r\nContent-Length: {len(data)}\r\n\r\n"
        )
        return head.encode() + data

    async def send(self, requests: Sequence[bytes], connections: int | None = None) -> list[Answer]:
        """The answers, in the order of the requests. Each must be a success."""
        answers = [Answer(0, b"")] * len(requests)

        async def take_turns(link: Link, waiting: Iterator[tuple[int, bytes]]) -> None:
            for place, request in waiting:
                answers[place] = answer = await link.send(request)
                if answer.code >= 300:
                    raise NotDone(f"{request.partition(b' HTTP')[0].decode()}: {answer.code} {answer.body[:500]!r}")

        waiting = enumerate(requests)
        await asyncio.gather(*(take_turns(link, waiting) for link in self._senders[:connections]))
        return answers

    async def call(self, method: str, path: str, body: Any = None, content_type: str = JSON) -> Any:
        [answer] = await self.send([self.request(method, path, body, content_type)], 1)
        return answer.json()

    def creates(self, path: str, manifests: Sequence[Any]) -> list[bytes]:
        return [self.request("POST", path, each) for each in manifests]

    async def create(self, path: str, *manifests: Any) -> None:
        await self.send(self.creates(path, manifests))

    async def count(self, path: str) -> int:
        metadata_only = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
        [answer] = await self.send([self.request("GET", path, accept=metadata_only)], 1)
        return len(answer.json()["items"] or ())

    async def until(self, code: int, request: bytes) -> None:
        """Repeats a request until it gets that code. Kubernetes takes a moment to act on new configuration."""
        while (await self._senders[0].send(request)).code != code:
            await asyncio.sleep(0.02)

    async def watch(self, path: str, version: str) -> "Watch":
        watch = Watch(await self._connect(), lambda since: self.request("GET", f"{path}&resourceVersion={since}"))
        await watch.begin(version)
        return watch

    async def _connect(self) -> Link:
        assert self._address.hostname and self._address.port
        loop = asyncio.get_running_loop()
        transport, link = await loop.create_connection(Link, self._address.hostname, self._address.port, ssl=self.tls)
        link.transport = transport
        self._links.append(link)
        return link


class Watch:
    def __init__(self, link: Link, request: Callable[[str], bytes]) -> None:
        self._link, self._request = link, request
        self._version = ""

    async def begin(self, version: str) -> None:
        self._version = version
        if (code := await self._link.begin(self._request(version))) != 200:
            raise NotDone(f"a watch was refused with {code}")

    async def events(self, wanted: int) -> bytes:
        """The first events, one a line. Kubernetes ends a watch that falls behind, so it may have to be resumed."""
        body = await self._link.lines(wanted)
        while (seen := body.count(b"\n")) < wanted:
            last = _VERSION.findall(body)[-1].decode() if seen else self._version
            await self.begin(last)
            body += await self._link.lines(wanted - seen)
        return body
