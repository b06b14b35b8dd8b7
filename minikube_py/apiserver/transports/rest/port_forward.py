"""The protocols of port-forward: SPDY, bare or inside a WebSocket, and numbered channels on a WebSocket."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from aiohttp.web_request import BaseRequest
from aiohttp.web_ws import WebSocketResponse

from minikube_py.api.meta.errors import ApiError, BadRequest
from minikube_py.apiserver.kinds.core.connect import parse_port
from minikube_py.apiserver.kinds.core.pods.port_forward import PortForwarding
from minikube_py.apiserver.registry.pod_dialer import PodConnection
from minikube_py.apiserver.transports.rest import spdy, websocket

MOST_CONNECTIONS = 1024  # At once, in one SPDY session.

_PORT_FORWARD = "portforward.k8s.io"
_TUNNEL = f"{spdy.NAME}+{_PORT_FORWARD}"
_CHANNELS = "v4.channel.k8s.io"
_MOST_PORTS = 128  # Each takes two channels, and a channel's number is one byte.

Send = Callable[[bytes], Awaitable[None]]


def negotiate(http: BaseRequest, forwarding: PortForwarding) -> websocket.Upgrade:
    """Chooses the protocol that the client offers, or raises `BadRequest`."""
    if spdy.is_offered(http):
        reply, received = spdy.take_over(http, _PORT_FORWARD)
        return reply, partial(_SpdySession(forwarding, http.writer.write).run, received)
    # kr8s offers no protocol, which means channels.
    socket = websocket.offered_by(http, (_TUNNEL, _CHANNELS), may_offer_none=True)
    if socket.can_prepare(http).protocol == _TUNNEL:
        return socket, partial(_SpdySession(forwarding, socket.send_bytes).run, websocket.messages(socket))
    if not 0 < len(forwarding.ports) <= _MOST_PORTS:
        raise BadRequest(f'the query parameter "ports" is required, with up to {_MOST_PORTS} ports')
    return socket, partial(_run_channels, socket, forwarding)


async def _run_channels(socket: WebSocketResponse, forwarding: PortForwarding) -> None:
    """Makes one connection to each port. The nth has its data on channel 2n, and its error on channel 2n + 1."""
    ports = {2 * index: port for index, port in enumerate(forwarding.ports)}
    connections: dict[int, PodConnection] = {}

    async def download(channel: int) -> None:
        try:
            connections[channel] = forwarding.connection_to(ports[channel])
            async with connections[channel] as connection:
                while data := await connection.read():
                    await websocket.send_on_channel(socket, channel, data)
        except ApiError as error:
            await socket.send_bytes(bytes([channel + 1]) + _failure(forwarding, ports[channel], error))

    async def upload() -> None:
        async for message in websocket.messages(socket):
            if message and message[0] in connections:
                await connections[message[0]].write(message[1:])

    for channel, port in ports.items():
        for each in (channel, channel + 1):
            await socket.send_bytes(bytes([each]) + port.to_bytes(2, "little"))
    downloads = [asyncio.create_task(download(channel)) for channel in ports]
    try:
        await websocket.until_either_ends(asyncio.wait(downloads), upload())
    finally:
        await websocket.cancel(downloads)


@dataclass
class _Forward:
    """A forwarded connection, while it lasts."""

    connection: PodConnection
    task: asyncio.Task[None]


class _SpdySession:
    """Forwards any number of connections. The client opens two streams for each: one for an error, and one for data."""

    def __init__(self, forwarding: PortForwarding, send: Send) -> None:
        self._forwarding = forwarding
        self._send = send
        self._framer = spdy.Framer()
        self._unpaired: dict[str, dict[str, int]] = {}  # By request id, the stream of each type.
        self._forwards: dict[int, _Forward] = {}  # By data stream.
        self._error_streams: dict[int, int] = {}  # Those that are still open, by data stream.
        self._last_stream = 0

    async def run(self, received: AsyncIterator[bytes]) -> None:
        try:
            with suppress(spdy.ProtocolError):
                async for chunk in received:
                    for event in self._framer.receive(chunk):
                        await self._handle(event)
        finally:
            await websocket.cancel([each.task for each in self._forwards.values()])

    async def _handle(self, event: spdy.Event) -> None:
        match event:
            case spdy.Opened(stream, headers):
                await self._open(stream, headers)
            case spdy.Data(stream, data, is_last) if forward := self._forwards.get(stream):
                await forward.connection.write(data)
                if is_last:
                    await forward.connection.write_eof()
            case spdy.Reset(stream) if forward := self._forwards.get(stream):
                await websocket.cancel([forward.task])
                await self._report(stream, b"")
            case spdy.Ping(frame):
                await self._send(frame)

    async def _open(self, stream: int, headers: dict[str, str]) -> None:
        if stream <= self._last_stream:
            raise spdy.ProtocolError("the ids of streams must rise")
        self._last_stream, kind, request = stream, headers.get("streamtype"), headers.get("requestid", "")
        try:
            port = parse_port(headers.get("port", ""))
        except BadRequest:
            port = 0
        is_full = request not in self._unpaired and len(self._forwards) + len(self._unpaired) >= MOST_CONNECTIONS
        if is_full or not port or kind not in ("data", "error"):
            await self._send(spdy.refusal(stream))
            return
        await self._send(self._framer.accept(stream))
        (pair := self._unpaired.setdefault(request, {}))[kind] = stream
        if len(pair) == 2:
            del self._unpaired[request]
            self._error_streams[pair["data"]] = pair["error"]
            await self._start(pair["data"], port)

    async def _start(self, stream: int, port: int) -> None:
        try:
            connection = self._forwarding.connection_to(port)
        except ApiError as error:
            await self._end(stream, _failure(self._forwarding, port, error))
            return
        task = asyncio.create_task(self._download(stream, port, connection))
        self._forwards[stream] = _Forward(connection, task)
        task.add_done_callback(lambda _: self._forwards.pop(stream))

    async def _download(self, stream: int, port: int, connection: PodConnection) -> None:
        with suppress(ConnectionError):  # The client has gone, which ends the session.
            try:
                async with connection:
                    while data := await connection.read():
                        await self._send(spdy.data(stream, data))
                    await self._end(stream, b"")
                    await connection.wait_closed()
            except ApiError as error:
                await self._end(stream, _failure(self._forwarding, port, error))

    async def _end(self, stream: int, failure: bytes) -> None:
        if stream in self._error_streams:
            await self._send(spdy.data(stream, b"", is_last=True))
            await self._report(stream, failure)

    async def _report(self, stream: int, failure: bytes) -> None:
        """Ends a connection's error stream, which the client waits for before it lets go of the connection."""
        if error_stream := self._error_streams.pop(stream, None):
            await self._send(spdy.data(error_stream, failure, is_last=True))


def _failure(forwarding: PortForwarding, port: int, error: ApiError) -> bytes:
    pod = forwarding.pod.metadata
    return f"error forwarding port {port} to pod {pod.name}, uid {pod.uid}: {error.message}".encode()
