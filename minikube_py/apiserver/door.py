"""What a door needs of the API server. A test can put something else in its place."""

from typing import Protocol

from minikube_py.api.errors import Unauthorized
from minikube_py.api.messages import Request, Response
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.turns import RightOfWay
from minikube_py.client.transport import EventStream


class Cursor(Protocol):
    def batches(self) -> EventStream: ...

    def end(self) -> None: ...


class Served(Protocol):
    """To have the connection cut without an answer, it raises `Unreachable`."""

    right_of_way: RightOfWay  # One for all doors, since they share the event loop.

    async def catch_up(self) -> None:
        """With the other servers on its store. `handle` does so itself, and a door does before it calls `watch`."""

    def authenticate(self, credentials: Credentials) -> User: ...

    async def handle(self, user: User, request: Request, media_type: str = "") -> Response: ...

    def watch(self, user: User, request: Request) -> Cursor: ...


async def identified(server: Served, credentials: Credentials) -> User:
    try:
        return server.authenticate(credentials)
    except Unauthorized:
        await server.catch_up()  # The token may be of an account that another server has only just made.
        return server.authenticate(credentials)
