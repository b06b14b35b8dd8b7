"""Accepts connections up to a bound, and closes those that never get to the end of a request."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from aiohttp import web_server
from aiohttp.web_protocol import RequestHandler

from minikube_py.apiserver.flowcontrol.queues import ByteBudget
from minikube_py.apiserver.transports import flow_control

MOST_HEAD_BYTES = 1024 * 1024  # The request line and all headers.
_LONGEST_LINE = 64 * 1024  # Of the request line and of a header. Selectors and tokens can be long.
_BUFFER_BYTES = 64 * 1024
_ACCEPTS_A_ROUND = 32
_SECONDS_WITHOUT_FILES = 0.1


class Connection(RequestHandler):
    def __init__(self, service: web_server.Server, owner: "Connections") -> None:
        super().__init__(
            service,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            auto_decompress=False,
            keepalive_timeout=flow_control.IDLE_SECONDS,
            max_line_size=_LONGEST_LINE,
            max_field_size=_LONGEST_LINE,
            read_bufsize=_BUFFER_BYTES,
        )
        self.certificate = b""  # The client's certificate, as DER.
        self._owner = owner
        self._wire: Any = None
        self._taken_over: asyncio.StreamReader | None = None
        self._head_bytes = 0
        self._head_deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.certificate = transport.get_extra_info("ssl_object").getpeercert(binary_form=True) or b""
        self._wire = transport
        self._wire.set_write_buffer_limits(_BUFFER_BYTES)
        self._owner.established.add(self)
        self.mark_idle()
        self._await_head()

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self._owner.established.discard(self)
        self.mark_busy()

    def data_received(self, data: bytes) -> None:
        if self._taken_over:
            self._taken_over.feed_data(data)
            return
        super().data_received(data)
        if data and self._waiter is not None and not self._waiter.done():  # aiohttp still waits for a whole head.
            self._await_head()
            self._head_bytes += len(data)
            self._owner.bodies.held += len(data)
            if self._head_bytes > (flow_control.SMALL_BYTES if self._owner.bodies.is_spent else MOST_HEAD_BYTES):
                self.cut()

    def take_over(self) -> AsyncIterator[bytes]:
        """What the client sends from now on, for an upgrade that aiohttp does not handle. It is not parsed as HTTP."""
        reader = self._taken_over = asyncio.StreamReader(_BUFFER_BYTES)
        reader.set_transport(self._wire)

        async def received() -> AsyncIterator[bytes]:
            while True:
                yield await reader.read(_BUFFER_BYTES)

        return received()

    def mark_idle(self) -> None:
        """Marks the connection as waiting for its client, so that it may be closed to make room for another."""
        if self in self._owner.established:
            self._owner.idle[self] = self.cut

    def mark_busy(self) -> None:
        self._owner.idle.pop(self, None)
        if self._head_deadline is not None:
            self._head_deadline.cancel()
            self._owner.bodies.held -= self._head_bytes
            self._head_deadline, self._head_bytes = None, 0

    def cut(self) -> None:
        self._wire.abort()

    def _await_head(self) -> None:
        if self._head_deadline is None:
            self._head_deadline = asyncio.get_running_loop().call_later(flow_control.HEAD_SECONDS, self.cut)


class Connections:
    """The open connections. At the limit, a new one replaces the one that has been idle longest."""

    def __init__(self, service: web_server.Server, bodies: ByteBudget) -> None:
        self.bodies = bodies
        self.established: set[Connection] = set()
        self.idle: dict[object, Callable[[], None]] = {}  # How to close each, oldest first.
        self._service = service
        self._most = flow_control.most_connections()
        self._handshakes: dict[asyncio.Task[None], socket.socket] = {}

    async def accept_forever(self, listening: socket.socket, tls: ssl.SSLContext) -> None:
        loop, called = asyncio.get_running_loop(), asyncio.Event()
        listening.setblocking(False)
        try:
            while True:
                called.clear()
                loop.add_reader(listening.fileno(), called.set)
                try:
                    await called.wait()
                finally:
                    loop.remove_reader(listening.fileno())
                try:
                    for _ in range(_ACCEPTS_A_ROUND):
                        self._admit(listening.accept()[0], tls)
                except (BlockingIOError, ConnectionError):
                    continue
                except OSError:
                    self._make_room()
                    await asyncio.sleep(_SECONDS_WITHOUT_FILES)
        finally:
            for caller in self._handshakes.values():
                _hang_up(caller)
            await asyncio.gather(*self._handshakes, return_exceptions=True)

    def _admit(self, caller: socket.socket, tls: ssl.SSLContext) -> None:
        if len(self.established) + len(self._handshakes) >= self._most and not self._make_room():
            caller.close()
            return
        self.idle[caller] = lambda: _hang_up(caller)
        self._handshakes[task := asyncio.create_task(self._shake_hands(caller, tls))] = caller
        task.add_done_callback(self._handshakes.pop)

    def _make_room(self) -> bool:
        if not self.idle:
            return False
        self.idle.pop(next(iter(self.idle)))()
        return True

    async def _shake_hands(self, caller: socket.socket, tls: ssl.SSLContext) -> None:
        try:
            with suppress(OSError):
                caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError):  # The loop closes the socket.
                await asyncio.get_running_loop().connect_accepted_socket(
                    lambda: Connection(self._service, self),
                    caller,
                    ssl=tls,
                    ssl_handshake_timeout=flow_control.HANDSHAKE_SECONDS,
                )
        finally:
            self.idle.pop(caller, None)


def _hang_up(caller: socket.socket) -> None:
    with suppress(OSError):
        caller.shutdown(socket.SHUT_RDWR)
