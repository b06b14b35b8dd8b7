"""What a door needs of the API server. A test can put something else in its place."""

from typing import Protocol

from minikube_py.api.messages import Request, Response
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.user import User
from minikube_py.client.transport import EventStream


class Cursor(Protocol):
    def batches(self) -> EventStream: ...

    def end(self) -> None: ...


class Served(Protocol):
    """To have the connection cut without an answer, it raises `Unreachable`."""

    def authenticate(self, credentials: Credentials) -> User: ...

    async def handle(self, user: User, request: Request, media_type: str = "") -> Response: ...

    def watch(self, user: User, request: Request) -> Cursor: ...
