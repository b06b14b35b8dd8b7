"""One transport over several API servers of one cluster. It stays with a server for as long as that one works."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from typing import TypeVar

from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import ApiError, Unavailable, Unreachable
from minikube_py.client.transport import ByteStream, EventStream, Transport

T = TypeVar("T")

_READY = Request(verb="get", path="/readyz")
_FAILED_OVER = "the API server is not ready, so this client has moved to another"
_PROBE_SECONDS = 3.0
_TRUST_SECONDS = 1.0  # After a longer silence the server is probed, so that no write is sent to one long dead.


class FailoverTransport:
    """Repeats a failed read on the next server. A write is not repeated, since it may have happened."""

    def __init__(self, servers: Sequence[Transport]) -> None:
        self.servers = servers
        self._current = servers[0]
        self._trusted_until = 0.0
        self._choosing: asyncio.Task[None] | None = None
        self._probing: asyncio.Task[None] | None = None
        self._waits: set[asyncio.Timeout] = set()  # One for each call that waits for the current server.

    async def send(self, request: Request) -> Response:
        spare_tries = len(self.servers) - 1 if request.verb in ("get", "list") else 0
        while True:
            server = await self._ready_server()
            try:
                response = await self._unless_failed_over(server.send(request))
            except Unavailable:
                self._trusted_until = 0.0
                if not spare_tries or await self._ready_server() is server:
                    raise
                spare_tries -= 1
            else:
                if server is self._current:
                    self._trusted_until = time.monotonic() + _TRUST_SECONDS
                return response

    def watch(self, request: Request) -> EventStream:
        return self._streamed(lambda server: server.watch(request))

    def stream(self, request: Request) -> ByteStream:
        return self._streamed(lambda server: server.stream(request))

    async def close(self) -> None:
        for task in filter(None, (self._probing, self._choosing)):
            task.cancel()
            await asyncio.wait([task])
        for server in self.servers:
            await server.close()

    async def _streamed(self, start: Callable[[Transport], AsyncGenerator[T, None]]) -> AsyncGenerator[T, None]:
        server = await self._ready_server()
        try:
            async with aclosing(start(server)) as items:
                while server is self._current:
                    yield await self._unless_failed_over(anext(items))
        except StopAsyncIteration:
            return
        except Unavailable:
            self._trusted_until = 0.0
            raise
        raise Unreachable(_FAILED_OVER)

    async def _unless_failed_over(self, answer: Awaitable[T]) -> T:
        """Awaits the answer, or raises once the client has moved on: a frozen server would never answer."""
        if self._probing is None or self._probing.done():
            self._probing = asyncio.create_task(self._keep_probing())
        try:
            async with asyncio.timeout(None) as wait:
                self._waits.add(wait)
                try:
                    return await answer
                finally:
                    self._waits.discard(wait)
        except TimeoutError:
            raise Unreachable(_FAILED_OVER) from None

    async def _keep_probing(self) -> None:
        while True:
            await asyncio.sleep(_TRUST_SECONDS)
            if not self._waits:
                return
            await self._ready_server()

    def _move_to(self, server: Transport) -> None:
        if server is not self._current:
            self._current = server
            while self._waits:
                self._waits.pop().reschedule(0)

    async def _ready_server(self) -> Transport:
        if time.monotonic() >= self._trusted_until:
            if self._choosing is None or self._choosing.done():
                self._choosing = asyncio.create_task(self._choose())
            await asyncio.shield(self._choosing)
        return self._current

    async def _choose(self) -> None:
        """Moves to the first ready server, from the current one on, or else to one that answers with an error."""
        start, answering = self.servers.index(self._current), None
        for server in (*self.servers[start:], *self.servers[:start]):
            if is_ready := await _is_ready(server):
                self._move_to(server)
                self._trusted_until = time.monotonic() + _TRUST_SECONDS
                return
            if is_ready is not None:
                answering = answering or server
        self._move_to(answering or self._current)


async def _is_ready(server: Transport) -> bool | None:
    """Whether the server is ready, or None if it does not answer."""
    try:
        return (await asyncio.wait_for(server.send(_READY), _PROBE_SECONDS)).code == 200
    except (Unreachable, TimeoutError):
        return None
    except ApiError as error:
        return error.code < 500  # If it is the caller that is refused, the request itself will be told so.
