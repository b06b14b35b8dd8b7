"""One request on its way through the server."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from minikube_py.api.messages import Request
from minikube_py.api.resources import Key
from minikube_py.apiserver.auth.user import User

if TYPE_CHECKING:
    from minikube_py.apiserver.strategy import Strategy


@dataclass(slots=True)
class Call:
    user: User
    request: Request
    strategy: Strategy[Any]
    warnings: list[str] = field(default_factory=list)
    over_http: bool = False
    skips_admission: bool = False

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
