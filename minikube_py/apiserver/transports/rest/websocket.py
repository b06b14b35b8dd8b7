"""Carries an exec's input and output over a WebSocket."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from aiohttp import WSMsgType, web_request
from aiohttp.web_ws import WebSocketResponse

from minikube_py.api.kubelet import PROTOCOLS, STATUS, STDOUT
from minikube_py.api.meta.errors import ApiError, BadRequest

Feed = Callable[[bytes], Awaitable[None]]

_LARGEST_FRAME = 32 * 1024 * 1024


def offered_by(http: web_request.BaseRequest) -> WebSocketResponse:
    socket = WebSocketResponse(protocols=PROTOCOLS, compress=False, max_msg_size=_LARGEST_FRAME)
    if not socket.can_prepare(http).protocol:
        raise BadRequest(f"Upgrade request required: exec needs a WebSocket that speaks {' or '.join(PROTOCOLS)}")
    return socket


async def converse(socket: WebSocketResponse, frames: AsyncGenerator[bytes, None], feed: Feed) -> None:
    """Relays frames both ways, until the output ends or the client leaves."""
    sides = [asyncio.create_task(_send(socket, frames)), asyncio.create_task(_receive(socket, feed))]
    try:
        done, _ = await asyncio.wait(sides, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for side in sides:
            side.cancel()
        await asyncio.gather(*sides, return_exceptions=True)
    for side in done:
        side.result()
    await socket.close()


async def _send(socket: WebSocketResponse, frames: AsyncGenerator[bytes, None]) -> None:
    await socket.send_bytes(bytes([STDOUT]))  # Clients take an empty frame to mean that the streams are open.
    try:
        async with aclosing(frames):
            async for frame in frames:
                await socket.send_bytes(frame)
    except ApiError as error:
        await socket.send_bytes(bytes([STATUS]) + error.to_json())


async def _receive(socket: WebSocketResponse, feed: Feed) -> None:
    async for message in socket:
        if message.type is WSMsgType.BINARY:
            await feed(message.data)
        elif message.type is WSMsgType.TEXT:
            await feed(message.data.encode())
