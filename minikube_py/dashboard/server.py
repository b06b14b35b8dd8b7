"""The dashboard's HTTP server and its static files."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from msgspec import Struct

from minikube_py.api.messages import MAX_REQUEST_BYTES
from minikube_py.api.meta.errors import NotFound
from minikube_py.client import Client
from minikube_py.dashboard import feed, objects, watchers
from minikube_py.dashboard.calls import CLIENT, body_of, refusals_as_status, reply
from minikube_py.dashboard.guard import Guard, add_headers

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_FILES = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*") if path.suffix in _TYPES}
_GUARD = web.AppKey("guard", Guard)


class _Opening(Struct):
    ticket: str


@asynccontextmanager
async def serving(client: Client, port: int = 0) -> AsyncIterator[Guard]:
    """Serves on loopback for as long as the block runs. The guard gives out the links."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        guard = Guard(listener.getsockname()[1])
        app = web.Application(middlewares=[refusals_as_status, guard.check], client_max_size=MAX_REQUEST_BYTES)
        app[CLIENT], app[_GUARD] = client, guard
        app.on_response_prepare.append(add_headers)
        app.add_routes([*feed.routes, *objects.routes, *watchers.routes])
        app.add_routes([web.post("/open", _open), web.get("/api/session", _session), web.get("/{file:.*}", _file)])
        # Feeds and logs never end by themselves, so they are cancelled when their reader or the server goes.
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield guard
        finally:
            await runner.cleanup()


async def _open(request: web.Request) -> web.Response:
    return reply({"key": request.app[_GUARD].redeem((await body_of(request, _Opening)).ticket)})


async def _session(request: web.Request) -> web.Response:
    """Lets the page test its key, since a browser does not say why a WebSocket was refused."""
    return reply({"namespace": request.app[CLIENT].namespace})


async def _file(request: web.Request) -> web.Response:
    if (path := _FILES.get(request.match_info["file"] or "index.html")) is None:
        raise NotFound.route()
    return web.Response(body=path.read_bytes(), content_type=_TYPES[path.suffix], charset="utf-8")
