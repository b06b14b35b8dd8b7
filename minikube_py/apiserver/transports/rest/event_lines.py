"""Writes a watch's events as lines of JSON, which is how HTTP carries them."""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing

from minikube_py.api.messages import RawEvent
from minikube_py.api.meta.errors import ApiError, Unreachable
from minikube_py.apiserver.transports import flow_control
from minikube_py.apiserver.transports.rest.connections import Connection
from minikube_py.client.transport import EventStream

_WRITE_BYTES = 64 * 1024


class EventLines:
    """Watches with the same options get the same batch one after another, so the last one's text is kept."""

    def __init__(self) -> None:
        self._last_batch: Sequence[RawEvent] | None = None
        self._last_text = b""

    async def of(self, batches: EventStream, connection: Connection) -> AsyncGenerator[bytes, None]:
        try:
            async with aclosing(batches):
                async for batch in batches:
                    if batch is self._last_batch:
                        yield self._last_text
                        continue
                    lines: list[bytes] = []
                    room, is_split = _WRITE_BYTES, False
                    for kind, body in batch:
                        if len(body) > flow_control.LARGE_EVENT_BYTES:
                            yield b"".join([*lines, b'{"type":"%s","object":' % kind.encode()])
                            async with aclosing(_within_stall_limit(body, connection)) as pieces:
                                async for piece in pieces:
                                    yield piece
                            lines, is_split = [b"}\n"], True
                        else:
                            lines.append(b'{"type":"%s","object":%s}\n' % (kind.encode(), body))
                            if (room := room - len(body)) < 0:
                                yield b"".join(lines)
                                lines, room, is_split = [], _WRITE_BYTES, True
                    if is_split:
                        yield b"".join(lines)
                    else:
                        self._last_batch, self._last_text = batch, b"".join(lines)
                        yield self._last_text
        except Unreachable:
            raise
        except ApiError as error:
            yield b'{"type":"ERROR","object":%s}\n' % error.to_json()


async def _within_stall_limit(body: bytes, connection: Connection) -> AsyncGenerator[bytes, None]:
    """A large event in slices. A watcher that stops reading then holds no copy, and soon loses its connection."""
    for piece in slices(body, _WRITE_BYTES):
        deadline = asyncio.get_running_loop().call_later(flow_control.STALL_SECONDS, connection.cut)
        try:
            yield bytes(piece)
        finally:
            deadline.cancel()


def slices(data: bytes, size: int) -> Iterator[memoryview]:
    view = memoryview(data)
    return (view[start : start + size] for start in range(0, len(view), size))
