"""What can differ between two API servers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from minikube_py.apiserver.auth.signer import Signer
from minikube_py.apiserver.auth.user import User


@dataclass(frozen=True, kw_only=True)
class Settings:
    tokens: Mapping[str, User] = field(default_factory=dict)  # Bearer tokens, and whom each stands for.
    signer: Signer = field(default_factory=Signer)  # Of ServiceAccount tokens.
    history_bytes: int = 48 * 1024 * 1024
    history_seconds: float = 24 * 3600
    event_seconds: float = 3600  # How long an Event outlives its last write.
