"""The interface between a client and an API server."""

from collections.abc import AsyncGenerator, Sequence
from typing import Protocol

from minikube_py.api.messages import RawEvent, Request, Response

EventStream = AsyncGenerator[Sequence[RawEvent], None]
ByteStream = AsyncGenerator[bytes, None]


class Transport(Protocol):
    """Carries requests over gRPC, over HTTPS, or within the process.

    A refusal is raised as its `ApiError`, a watch's ERROR event included. A lost connection is `Unreachable`.
    """

    async def send(self, request: Request) -> Response: ...

    def watch(self, request: Request) -> EventStream:
        """Yields events in batches. The first batch, which may be empty, shows that the watch is open."""

    def stream(self, request: Request) -> ByteStream:
        """Yields an answer's body as it comes, such as a log that is followed. The first piece may be empty."""

    async def close(self) -> None: ...


class TransportWrapper:
    """The base of a transport that has a `send` of its own, and passes the rest on to another."""

    def __init__(self, inner: Transport) -> None:
        self._inner = inner

    def watch(self, request: Request) -> EventStream:
        return self._inner.watch(request)

    def stream(self, request: Request) -> ByteStream:
        return self._inner.stream(request)

    async def close(self) -> None:
        await self._inner.close()
