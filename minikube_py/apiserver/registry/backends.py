"""The HTTP servers that the API server calls or proxies to: webhooks, extension API servers, and pods."""

from __future__ import annotations

import ssl
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import Unavailable
from minikube_py.apiserver.registry.pod_dialer import Endpoint
from minikube_py.client.credentials import load_pair

if TYPE_CHECKING:
    from aiohttp import ClientResponse

Headers = tuple[tuple[str, str], ...]


class Backend(NamedTuple):
    address: Endpoint | str  # A pod's port, or HOST:PORT to dial from this process.
    tls: ssl.SSLContext | None = None
    server_name: str = ""  # What the certificate must name, if not the address.
    headers: Headers = ()  # Added to each request.


class BackendError(Unavailable):
    """A backend gave no usable reply."""

    def __init__(self, why: str, *, has_hung_up: bool = False) -> None:
        super().__init__(f"error trying to reach service: {why}")
        self.why = why
        self.has_hung_up = has_hung_up


class Proxying(Response, frozen=True, kw_only=True):
    """The answer to an HTTP request that the transport is to pass on to a backend."""

    backend: Backend


async def read_up_to(reply: ClientResponse, limit: int) -> bytes:
    received = bytearray()
    async for piece in reply.content.iter_any():
        received += piece
        if len(received) > limit:
            raise BackendError(f"the reply is larger than the limit of {limit} bytes")
    return bytes(received)


@lru_cache(maxsize=64)
def tls_context(bundle: bytes | None, server_name: str = "", own: tuple[bytes, bytes] | None = None) -> ssl.SSLContext:
    """A TLS context that trusts the bundle, or the system's authorities if it is empty, or any server if it is None.

    There is one for each name, since connections are pooled by context and each was verified for one name.
    `own` is a client certificate and its key.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.hostname_checks_common_name = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Whatever is in the bundle is trusted, root or not.
    if own:
        load_pair(context, *own)
    if bundle is None:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif not bundle:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(cadata=bundle.decode("ascii", errors="ignore"))
        except (ssl.SSLError, ValueError):
            raise ValueError("unable to load root certificates: the caBundle holds no PEM certificate") from None
    return context
