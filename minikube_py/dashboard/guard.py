"""Who may use the dashboard: a page of its own origin that was opened by one of its links.

A link is traded once for a key, which the page keeps and sends in a header. A cookie would not do, since a browser
hands it to every other port of the same host.
"""

from hashlib import sha256
from secrets import token_urlsafe

from aiohttp import web
from aiohttp.typedefs import Handler

from minikube_py.api.meta.errors import Forbidden, Unauthorized

SOCKET_PROTOCOL = "mkp"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Locked(Unauthorized):
    """The dashboard's own 401. Its reason lets the page tell it from the cluster's."""

    reason = "Locked"


class Guard:
    def __init__(self, port: int) -> None:
        self.address = f"http://127.0.0.1:{port}"
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        # Digests, so that the time a comparison takes says nothing about a secret.
        self._tickets: set[bytes] = set()
        self._keys: set[bytes] = set()

    def new_link(self) -> str:
        return f"{self.address}/#/open?ticket={_issue(self._tickets)}"

    def redeem(self, ticket: str) -> str:
        if _digest(ticket) not in self._tickets:
            raise Locked("this link has been used already, or is not from this dashboard")
        self._tickets.remove(_digest(ticket))
        return _issue(self._keys)

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any site can point a name of its own at loopback, and would then count as the same origin.
        if (host := request.headers.get("Host")) not in self._hosts:
            raise Forbidden(f"the dashboard answers only at {self.address}")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise Forbidden("the dashboard answers only its own page")
        if request.path.startswith("/api/") and _digest(_key_of(request)) not in self._keys:
            raise Locked("open the link that `mkp dashboard` printed")
        return await handler(request)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _key_of(request: web.Request) -> str:
    # A browser lets a WebSocket set no header but this one.
    if protocols := request.headers.get("Sec-WebSocket-Protocol"):
        return protocols.rpartition(",")[2].strip()
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def _issue(into: set[bytes]) -> str:
    into.add(_digest(secret := token_urlsafe(24)))
    return secret


def _digest(secret: str) -> bytes:
    return sha256(secret.encode(errors="replace")).digest()
