"""The unverified credentials that a transport takes from a request."""

from collections.abc import Iterable
from typing import Self

from msgspec import Struct


class Credentials(Struct, frozen=True):
    token: str = ""
    certificate: bytes = b""  # The peer's, as DER. TLS has already verified it against the cluster's authority.
    impersonation: tuple[tuple[str, str], ...] = ()  # The Impersonate-* headers, their names in lower case.

    @classmethod
    def from_headers(cls, headers: Iterable[tuple[str, str]], certificate: bytes = b"") -> Self:
        """Reads the credentials from HTTP headers or gRPC metadata, whose names must be in lower case."""
        token, impersonation = "", []
        for name, value in headers:
            if name == "authorization":
                token = bearer_token(value)
            elif name.startswith("impersonate-"):
                impersonation.append((name, value))
        return cls(token, certificate, tuple(impersonation))


def bearer_token(authorization: str) -> str:
    """As in Kubernetes, it is what stands between the first space and the second, if there is one."""
    scheme, _, rest = authorization.strip().partition(" ")
    return rest.partition(" ")[0] if scheme.lower() == "bearer" else ""
