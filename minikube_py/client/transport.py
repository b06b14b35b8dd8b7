"""The seam between a client and an API server."""

from collections.abc import AsyncGenerator, Sequence
from typing import Protocol

from minikube_py.api.messages import RawEvent, Request, Response

EventStream = AsyncGenerator[Sequence[RawEvent], None]


class Transport(Protocol):
    """Carries requests over gRPC, over HTTPS, or within the process.

    A refusal is raised as its `ApiError`, a watch's ERROR event included. A lost connection is `Unreachable`.
    """

    async def send(self, request: Request) -> Response: ...

    def watch(self, request: Request) -> EventStream:
        """Yields events in batches. The first batch, which may be empty, shows that the watch is open."""

    async def close(self) -> None: ...
