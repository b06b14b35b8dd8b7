"""The protocols of exec and attach: numbered channels on a WebSocket, or a SPDY stream for each channel."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial

from aiohttp.web_request import BaseRequest
from aiohttp.web_ws import WebSocketResponse

from minikube_py.api.kubelet import CLOSE, PROTOCOLS, RESIZE, STATUS, STDERR, STDIN, STDOUT
from minikube_py.api.meta.errors import ApiError
from minikube_py.apiserver.handlers.options import flag
from minikube_py.apiserver.transports.rest import spdy, websocket

Frames = AsyncGenerator[bytes, None]
Feed = Callable[[bytes], Awaitable[None]]

STREAM_SECONDS = 30  # For a SPDY client to open its streams, and to leave once they have ended.

_CHANNELS = {"stdin": STDIN, "stdout": STDOUT, "stderr": STDERR, "error": STATUS, "resize": RESIZE}


def negotiate(http: BaseRequest, frames: Frames, feed: Feed) -> websocket.Upgrade:
    """The upgrade that the client offers. It lasts until the output ends or the client leaves."""
    if spdy.is_offered(http):
        reply, received = spdy.take_over(http, "v4.channel.k8s.io")  # A stream ends by itself, so there is no v5.
        return reply, partial(_SpdySession(http, feed).run, frames, received)
    socket = websocket.offered_by(http, PROTOCOLS)
    return socket, partial(_run_channels, socket, frames, feed)


async def _pass_output(frames: Frames, send: Callable[[int, bytes], Awaitable[None]]) -> None:
    try:
        async with aclosing(frames):
            async for frame in frames:
                if frame:
                    await send(frame[0], frame[1:])
    except ApiError as error:
        await send(STATUS, error.to_json())


async def _run_channels(socket: WebSocketResponse, frames: Frames, feed: Feed) -> None:
    async def pass_input() -> None:
        async for message in websocket.messages(socket):
            await feed(message)

    await socket.send_bytes(bytes([STDOUT]))  # Clients take an empty frame to mean that the streams are open.
    await websocket.until_either_ends(_pass_output(frames, partial(websocket.send_on_channel, socket)), pass_input())


class _SpdySession:
    """The command starts once the client has opened a stream for each channel that its query asks for."""

    def __init__(self, http: BaseRequest, feed: Feed) -> None:
        self._write, self._feed, self._framer = http.writer.write, feed, spdy.Framer()
        stdin, stdout, stderr, tty = (
            flag(http.query.get(name, "false")) for name in ("stdin", "stdout", "stderr", "tty")
        )
        asked = {STATUS: True, STDIN: stdin, STDOUT: stdout, STDERR: stderr and not tty, RESIZE: tty}
        self._awaited = {channel for channel in asked if asked[channel]}
        self._streams: dict[int, int] = {}  # By channel.
        self._all_open = asyncio.Event()

    async def run(self, frames: Frames, received: AsyncIterator[bytes]) -> None:
        with suppress(spdy.ProtocolError):
            await websocket.until_either_ends(self._answer(frames), self._listen(received))

    async def _answer(self, frames: Frames) -> None:
        await asyncio.wait_for(self._all_open.wait(), STREAM_SECONDS)
        await _pass_output(frames, self._send)
        for stream in self._streams.values():
            await self._write(spdy.data(stream, b"", is_last=True))
        await asyncio.sleep(STREAM_SECONDS)  # If this end hung up first, the client could lose the last output.

    async def _send(self, channel: int, data: bytes) -> None:
        if data and channel in self._streams:
            await self._write(spdy.data(self._streams[channel], data))

    async def _listen(self, received: AsyncIterator[bytes]) -> None:
        async for chunk in received:
            for event in self._framer.receive(chunk):
                await self._handle(event)

    async def _handle(self, event: spdy.Event) -> None:
        match event:
            case spdy.Opened(stream, headers):
                await self._open(stream, _CHANNELS.get(headers.get("streamtype", "")))
            case spdy.Data(stream, data, _) if stream == self._streams.get(RESIZE):
                await self._feed(bytes([RESIZE]) + data)
            case spdy.Data(stream, data, is_last) if stream == self._streams.get(STDIN):
                if data:
                    await self._feed(bytes([STDIN]) + data)
                if is_last:
                    await self._feed(bytes([CLOSE, STDIN]))
            case spdy.Ping(frame):
                await self._write(frame)

    async def _open(self, stream: int, channel: int | None) -> None:
        if channel is None or channel in self._streams:
            await self._write(spdy.refusal(stream))
            return
        self._streams[channel] = stream
        await self._write(self._framer.accept(stream))
        if self._awaited <= self._streams.keys():
            self._all_open.set()
