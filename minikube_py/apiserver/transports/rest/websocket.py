"""Accepts WebSockets, and runs the two directions of an upgraded connection."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

from aiohttp import WSMsgType
from aiohttp.web_request import BaseRequest
from aiohttp.web_response import StreamResponse
from aiohttp.web_ws import WebSocketResponse

from minikube_py.api.meta.errors import BadRequest

Upgrade = tuple[StreamResponse, Callable[[], Awaitable[None]]]  # A 101, and what to run once it has been sent.

_LARGEST_FRAME = 32 * 1024 * 1024
_SENT_BYTES = 32 * 1024  # As Kubernetes sends. kr8s hangs up on a message of more than 64 KiB.


def offered_by(http: BaseRequest, protocols: Sequence[str], *, may_offer_none: bool = False) -> WebSocketResponse:
    socket = WebSocketResponse(protocols=protocols, compress=False, max_msg_size=_LARGEST_FRAME)
    ready = socket.can_prepare(http)
    if not (ready.protocol or (ready.ok and may_offer_none and "sec-websocket-protocol" not in http.headers)):
        raise BadRequest(f"Upgrade request required: this needs a WebSocket that speaks {' or '.join(protocols)}")
    return socket


async def messages(socket: WebSocketResponse) -> AsyncIterator[bytes]:
    async for message in socket:
        if message.type is WSMsgType.BINARY:
            yield message.data
        elif message.type is WSMsgType.TEXT:
            yield message.data.encode()


async def send_on_channel(socket: WebSocketResponse, channel: int, data: bytes) -> None:
    for start in range(0, len(data), _SENT_BYTES):
        await socket.send_bytes(bytes([channel]) + data[start : start + _SENT_BYTES])


async def until_either_ends(*work: Awaitable[Any]) -> None:
    sides = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(sides, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel(sides)
    for side in done:
        side.result()


async def cancel(tasks: Sequence[asyncio.Future[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
