"""The transport for clients in the server's own process."""

import asyncio
from contextlib import aclosing
from typing import Self

from minikube_py.api.messages import Request, Response
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.user import ADMIN, User
from minikube_py.apiserver.server import ApiServer
from minikube_py.client.transport import ByteStream, EventStream


class LocalTransport:
    def __init__(self, server: ApiServer, user: User = ADMIN) -> None:
        self._server = server
        self._user = user

    @classmethod
    def with_token(cls, server: ApiServer, token: str) -> Self:
        return cls(server, server.authenticate(Credentials(token=token)))

    async def send(self, request: Request) -> Response:
        # The memory store never waits, so a caller in a loop would otherwise starve every other task.
        await asyncio.sleep(0)
        return await (await self._server.handle(self._user, request)).gathered()

    def watch(self, request: Request) -> EventStream:
        return self._server.watch(self._user, request).batches()

    async def stream(self, request: Request) -> ByteStream:
        async with aclosing((await self.send(request)).pieces()) as pieces:
            async for piece in pieces:
                yield piece

    async def close(self) -> None:
        """There is no connection to close."""
