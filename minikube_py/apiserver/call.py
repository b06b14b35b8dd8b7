"""One request on its way through the server."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from minikube_py.api.messages import Request
from minikube_py.api.resources import Key
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.offload import offload_if_large

if TYPE_CHECKING:
    from minikube_py.apiserver.strategy import Strategy

R = TypeVar("R")


@dataclass(slots=True)
class Call:
    user: User
    request: Request
    strategy: Strategy[Any]
    warnings: list[str] = field(default_factory=list)
    over_http: bool = False
    skips_admission: bool = False
    stored_bytes: int = 0  # Of the object that it changes, once that has been read.

    @property
    def size(self) -> int:
        return len(self.request.body) + self.stored_bytes

    def compute(self, work: Callable[[], R]) -> Awaitable[R]:
        """Runs work that grows with the body or with the stored object, on a thread if they are large."""
        return offload_if_large(self.size, work)

    @property
    def key(self) -> Key:
        return Key(self.request.namespace, self.request.name)

    @property
    def field_manager(self) -> str:
        return self.request.field_manager or self.request.agent or "unknown"

    @property
    def writer(self) -> str:
        """Whom the log names."""
        return self.request.agent or self.request.field_manager or self.user.name
