"""One transport over several API servers of one cluster. It stays with a server for as long as that one works."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from typing import TypeVar

from minikube_py.api.errors import ApiError, Forbidden, Unauthorized, Unavailable, Unreachable
from minikube_py.api.messages import Request, Response
from minikube_py.client.transport import ByteStream, EventStream, Transport

T = TypeVar("T")

_READY = Request(verb="get", path="/readyz")
_PROBE_SECONDS = 3.0
_TRUST_SECONDS = 1.0  # After a longer silence the server is probed, so that no write is sent to one long dead.


class FailoverTransport:
    """A read that fails is asked of the next server. A write is not, since it may have happened."""

    def __init__(self, servers: Sequence[Transport]) -> None:
        self.servers = servers
        self._current = servers[0]
        self._trusted_until = 0.0
        self._choosing: asyncio.Task[None] | None = None

    async def send(self, request: Request) -> Response:
        spare_tries = len(self.servers) - 1 if request.verb in ("get", "list") else 0
        while True:
            server = await self._chosen()
            try:
                response = await server.send(request)
            except Unavailable:
                self._trusted_until = 0.0
                if not spare_tries or await self._chosen() is server:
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
        if self._choosing is not None:
            self._choosing.cancel()
            await asyncio.wait([self._choosing])
        for server in self.servers:
            await server.close()

    async def _streamed(self, start: Callable[[Transport], AsyncGenerator[T, None]]) -> AsyncGenerator[T, None]:
        try:
            async with aclosing(start(await self._chosen())) as items:
                async for item in items:
                    yield item
        except Unavailable:
            self._trusted_until = 0.0
            raise

    async def _chosen(self) -> Transport:
        if time.monotonic() >= self._trusted_until:
            if self._choosing is None or self._choosing.done():
                self._choosing = asyncio.create_task(self._choose())
            await asyncio.shield(self._choosing)
        return self._current

    async def _choose(self) -> None:
        """The first that is ready, from the current one on. Failing that, one that can at least say what is wrong."""
        start, answering = self.servers.index(self._current), None
        for server in (*self.servers[start:], *self.servers[:start]):
            try:
                with suppress(Unauthorized, Forbidden):  # The request itself will be told so.
                    await asyncio.wait_for(server.send(_READY), _PROBE_SECONDS)
            except (Unreachable, TimeoutError):
                continue
            except ApiError:
                answering = answering or server
            else:
                self._current, self._trusted_until = server, time.monotonic() + _TRUST_SECONDS
                return
        self._current = answering or self._current
