"""The HTTPS handler: it turns HTTP into a `Request`, calls the server, and turns the answer back into HTTP."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable
from contextlib import aclosing, asynccontextmanager, suppress
from functools import lru_cache
from hashlib import sha256
from random import randint
from typing import cast
from urllib.parse import unquote

from aiohttp import web_request, web_response, web_server
from aiohttp.web_protocol import RequestHandler
from msgspec.structs import replace

from minikube_py.api.encoding.codec import parse
from minikube_py.api.messages import JSON, TEXT, WRITE_VERBS, YAML, Request, Response
from minikube_py.api.meta.errors import ApiError, BadRequest, NotFound, Timeout, Unavailable, Unreachable
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.handlers.options import flag
from minikube_py.apiserver.kinds.core.pods.port_forward import PortForwarding
from minikube_py.apiserver.registry.backends import Proxying
from minikube_py.apiserver.registry.lister import check_list_options, check_selectors
from minikube_py.apiserver.registry.presenter import PIECE_BYTES
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports import flow_control
from minikube_py.apiserver.transports.rest import (
    accept,
    media,
    port_forward,
    proxy,
    remote_command,
    requests,
    styles,
    websocket,
)
from minikube_py.apiserver.transports.rest.body import read_body
from minikube_py.apiserver.transports.rest.connections import Connection, Connections
from minikube_py.apiserver.transports.rest.event_lines import EventLines, slices

Http = web_request.BaseRequest
Reply = web_response.StreamResponse

_LONGEST_MANAGER = 128
_SECONDS_TO_FINISH = 2.0
_WATCH_SECONDS = (1800, 3600)  # For a watch that names no time-out. The spread keeps clients from returning together.
_READ_BY_PEOPLE = ("curl", "Wget", "Mozilla")
_CONNECTING = ("exec", "attach", "portforward", "proxy")


class HttpService(web_server.Server):
    """Serves HTTP requests. A write runs to its end even if its client leaves, and only streams are cancelled."""

    def __init__(self, server: ApiServer) -> None:
        super().__init__(self._serve)
        self._server = server
        self._flow = flow_control.FlowControl(server, connection_each=True, shares_events=True)
        self.callers = Connections(self, self._flow.bodies)
        self._event_lines = EventLines()
        self._streams: dict[RequestHandler, asyncio.Timeout] = {}

    def connection_lost(self, handler: RequestHandler, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        self._end_stream(handler)

    async def stop(self) -> None:
        for connection in list(self._streams):
            self._end_stream(connection)
        self.pre_shutdown()
        await self.shutdown(_SECONDS_TO_FINISH)

    async def _serve(self, http: Http) -> Reply:
        connection = cast(Connection, http.protocol)
        connection.mark_busy()
        try:
            return await self._answer(http, connection)
        finally:
            connection.mark_idle()

    async def _in_pieces(self, http: Http, response: Response, style: styles.Style | None) -> Reply:
        """Sends a large answer. It counts towards the memory limit meanwhile, and the client must keep reading."""
        reply = Reply(status=response.code, headers=_headers(response.content_type, response.warnings))
        if response.rest is None:
            reply.content_length = len(response.body)
        try:
            with self._flow.lists.holding(response.size):
                await reply.prepare(http)
                if http.method == "HEAD":
                    return reply
                async for piece in _pieces(response, style):
                    self._flow.background.note_foreground_work()
                    async with asyncio.timeout(flow_control.STALL_SECONDS):
                        await reply.write(piece)
                    await asyncio.sleep(0)
        except (ConnectionError, TimeoutError, ApiError):
            cast(Connection, http.protocol).cut()
        return reply

    async def _answer(self, http: Http, connection: Connection) -> Reply:
        # A later header must not hide an earlier Impersonate-Group, so the credentials read the list.
        pairs = [(name.decode("latin-1").lower(), value.decode(errors="replace")) for name, value in http.raw_headers]
        headers = dict(pairs)
        accepted, agent = headers.get("accept", ""), headers.get("user-agent", "")
        path, query = _target(http)
        pretty = flag(query["pretty"][0]) if "pretty" in query else agent.startswith(_READ_BY_PEOPLE)
        try:
            user = await self._server.identify(Credentials.from_headers(pairs, connection.certificate))
            prefix = found[0] if (found := proxy.PREFIX.match(http.raw_path)) else ""
            if prefix or (self._server.aggregator.servers and self._server.aggregator.server_at(path)):
                return await self._proxy(http, user, requests.proxied(http.method, path, query, prefix), prefix)
            fields = requests.address(http.method, path, query)
            verb, media_type = fields["verb"], JSON
            if not verb:
                self._server.lookup(Request(**fields))  # It raises the 404 or the 405.
            timeout = requests.timeout(query) if query and verb != "watch" else 0
            if "upgrade" in headers and "path" not in fields and fields["subresource"] not in _CONNECTING:
                media.refuse_upgrade(headers["upgrade"])
            form = _form_of_path(path, accepted) if "path" in fields else self._form(user, fields, query, accepted)
            if verb in WRITE_VERBS and "path" not in fields:
                fields["body"] = await read_body(http, headers, self._flow.bodies)
                if verb == "patch":
                    fields["patch_type"] = media.patch_type(headers.get("content-type", ""))
                    media_type = YAML if fields["patch_type"] == "apply" else JSON
                elif fields["body"]:
                    media_type = media.body_type(headers.get("content-type", ""))
            elif verb == "post":
                fields["body"] = await read_body(http, headers, self._flow.bodies)
            if query:
                try:
                    fields |= requests.options(fields, query)
                except ApiError as error:
                    raise self._after_routing(error, fields) from None
            if "path" in fields:
                fields["parameters"] = fields.get("parameters", {}) | {"serverAddress": _own_address(http)}
            if unmet := form and "path" not in fields and accept.unmet(form, verb, fields.get("include_object", "")):
                fields["include_object"] = ""
            request = Request(**fields, agent=_program(agent[:_LONGEST_MANAGER]), view=form.view if form else "")
            if verb == "watch":
                request = replace(request, timeout_seconds=request.timeout_seconds or randint(*_WATCH_SECONDS))
                batches = await self._flow.watch(user, request, over_http=True)
                if unmet:
                    return await _unmet_watch(batches, unmet, is_json=bool(form and form.media_type == JSON))
                return await self._stream(http, Response(b""), self._event_lines.of(batches, connection))
            answering = self._flow.handle(user, request, media_type)
            response = await (_within(timeout, answering) if timeout > 0 else answering)
            if unmet and (isinstance(unmet, BadRequest) or not _is_status(response)):
                unmet.warnings = response.warnings
                raise unmet
            if isinstance(response, Proxying):  # An extension server has just come up, or the path was oddly quoted.
                raise Unavailable("service unavailable")
            if response.stream and response.feed:
                return await self._upgrade(http, remote_command.negotiate(http, response.stream, response.feed))
            if isinstance(response, PortForwarding):
                return await self._upgrade(http, port_forward.negotiate(http, response))
            if response.stream:
                return await self._stream(http, response, response.stream)
            # Only now is it known whether a path gives an object, or text that any client may have.
            if response.content_type == JSON and (form is None or not _passes_route(request, accepted)):
                raise accept.not_acceptable()
            if request.view == "aggregated":
                return _tagged(response, headers.get("if-none-match", ""))
            style = _style(form, pretty) if response.content_type == JSON else None
            response = await _styled(response, style)
        except Unreachable:
            connection.force_close()
            return Reply()
        except ApiError as error:
            return await self._refusal(error, path, _style(accept.negotiate(accepted), pretty))
        return await self._in_pieces(http, response, style) if response.size > PIECE_BYTES else _reply(response)

    def _form(self, user: User, fields: requests.Fields, query: requests.Query, accepted: str) -> accept.Form | None:
        """The form of a resource's answer. A refusal comes after those of authorization and routing."""
        if fields["subresource"] in _CONNECTING:
            return accept.Form()
        conversions = accept.conversions_of(fields["api_version"], fields["resource"], fields["subresource"])
        form = accept.negotiate(accepted, conversions)
        if form and accept.names_a_served_type(accepted):
            return form
        self._server.authorizer.check(user, request := Request(**fields))
        strategy, _ = self._server.lookup(request)
        if strategy.has_builtin_schema and not accept.names_a_served_type(accepted):
            raise accept.not_acceptable()
        if form:
            return form
        try:
            if request.verb in ("list", "watch"):  # Their options are refused first.
                check_selectors(request := Request(**fields, **requests.options(fields, query)))
                check_list_options(request)
            raise accept.not_acceptable()
        except ApiError as error:
            raise self._after_routing(error, fields) from None

    def _after_routing(self, error: ApiError, fields: requests.Fields) -> ApiError:
        """An error in a request's options. A 404 or a 405 is raised first, and a deprecated kind adds its warning."""
        if "path" not in fields and (warning := self._server.lookup(Request(**fields))[0].deprecation):
            error.warnings = (warning,)
        return error

    async def _refusal(self, error: ApiError, path: str, style: styles.Style | None) -> Reply:
        if isinstance(error, NotFound) and error.details == {} and not self._server.paths.is_under_a_service(path):
            return _reply(Response(b"404 page not found\n", 404, content_type=TEXT))
        reply = _reply(await _styled(Response(error.to_json(), error.code, warnings=error.warnings), style))
        if seconds := (error.details or {}).get("retryAfterSeconds"):
            reply.headers["Retry-After"] = str(seconds)
        return reply

    async def _stream(self, http: Http, response: Response, chunks: AsyncGenerator[bytes, None]) -> Reply:
        reply = Reply(status=response.code, headers=_headers(response.content_type, response.warnings))
        async with aclosing(chunks), self._while_connected(http):
            # Clients take the headers to mean that a watch has begun, which its first chunk shows.
            first = await anext(chunks, b"")
            await reply.prepare(http)
            await reply.write(response.body + first)
            async for chunk in chunks:
                await reply.write(chunk)
        return reply

    async def _upgrade(self, http: Http, upgrade: websocket.Upgrade) -> Reply:
        reply, converse = upgrade
        async with self._while_connected(http):
            await reply.prepare(http)
            await converse()
            await reply.write_eof()
        return reply

    async def _proxy(self, http: Http, user: User, request: Request, prefix: str) -> Reply:
        response, reply = await self._flow.handle(user, request, JSON), Reply()
        if not isinstance(response, Proxying):  # The extension server has just gone.
            raise Unavailable("service unavailable")
        async with self._while_connected(http):
            await proxy.forward(http, reply, self._server.registry.resolver, response.backend, prefix)
            return reply
        raise Unreachable("the client has left, or the server is stopping")

    @asynccontextmanager
    async def _while_connected(self, http: Http) -> AsyncIterator[None]:
        """Ends the block quietly when the client leaves or the server stops."""
        with suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(None) as self._streams[http.protocol]:
                try:
                    yield
                finally:
                    self._streams.pop(http.protocol, None)

    def _end_stream(self, connection: RequestHandler) -> None:
        if deadline := self._streams.pop(connection, None):
            deadline.reschedule(0)


async def _within(seconds: float, answering: Awaitable[Response]) -> Response:
    """Waits for an answer until the client's `timeout`. As in Kubernetes, a write may still be made afterwards."""
    try:
        return await asyncio.wait_for(asyncio.shield(answering), seconds)
    except TimeoutError:
        raise Timeout("Timeout: request did not complete within the allotted timeout", {}) from None


def _is_status(response: Response) -> bool:
    return response.content_type == JSON and parse(response.body or b"{}").get("kind") == "Status"


async def _unmet_watch(batches: AsyncGenerator[object, None], why: ApiError, *, is_json: bool) -> Reply:
    """As in Kubernetes, a watch whose events cannot be shown as lists begins well, and ends without any."""
    async with aclosing(batches):
        await anext(batches, None)
    if isinstance(why, BadRequest) or not is_json:
        raise why
    return _reply(Response(b""))


def _target(http: Http) -> tuple[str, requests.Query]:
    target = http.raw_path.encode(errors="surrogateescape").decode(errors="replace")
    path, _, query = target.partition("?")
    return unquote(path), requests.parse_query(query) if query else {}


def _own_address(http: Http) -> str:
    host, port, *_ = http.get_extra_info("sockname", ("", 0))
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _form_of_path(path: str, accepted: str) -> accept.Form | None:
    match path.strip("/"):
        case "openapi/v2" if "proto-openapi.spec.v2" in accepted:
            return accept.Form(view="protobuf")
        case "api" | "apis":
            return accept.negotiate(accepted, "discovery")
    return accept.negotiate(accepted)


def _passes_route(request: Request, accepted: str) -> bool:
    """Whether the header passes the stricter check of `/version`, `/api` and the lists of a version's resources."""
    if not request.path or accept.names_a_served_type(accepted):
        return True
    first, *rest = request.path.strip("/").split("/")
    return first not in ("api", "version") and (first, len(rest)) != ("apis", 2)


def _tagged(response: Response, known_tag: str) -> Reply:
    """Aggregated discovery, or a 304 for a client that has it already."""
    tag, body = _tag_and_line(response.body)
    headers = {"Content-Type": response.content_type, "Cache-Control": "public", "ETag": tag, "Vary": "Accept"}
    if known_tag == tag:
        return web_response.Response(status=304, headers=headers)
    return web_response.Response(body=body, headers=headers)


@lru_cache(maxsize=2)  # For /api and /apis.
def _tag_and_line(document: bytes) -> tuple[str, bytes]:
    return f'"{sha256(document).hexdigest().upper()}"', document + b"\n"


@lru_cache(maxsize=64)
def _program(user_agent: str) -> str:
    """The program's name in a User-Agent, such as `kubectl`, which is the default field manager."""
    return "".join(filter(str.isprintable, user_agent.partition("/")[0]))


def _style(form: accept.Form | None, pretty: bool) -> styles.Style | None:
    return styles.Yaml() if form and form.media_type == YAML else styles.Indented() if pretty else None


async def _styled(response: Response, style: styles.Style | None) -> Response:
    """A list that comes in pieces is restyled as it is sent."""
    if style is None:
        is_whole_json = response.content_type == JSON and not response.rest
        return replace(response, body=response.body + b"\n") if is_whole_json else response
    body = b"" if response.rest else await styles.restyled(response.body, style)
    return replace(response, body=body, content_type=style.media_type)


async def _pieces(response: Response, style: styles.Style | None) -> AsyncIterator[bytes | memoryview]:
    for piece in slices(response.body, PIECE_BYTES):
        yield piece
    if response.rest and style:
        async for text in styles.restyled_list(response, style):
            yield text
    elif response.rest:
        for text in response.rest.pieces:
            yield text
        yield b"\n"


def _reply(response: Response) -> Reply:
    headers = _headers(response.content_type, response.warnings)
    return web_response.Response(body=response.body, status=response.code, headers=headers)


def _headers(content_type: str, warnings: tuple[str, ...]) -> list[tuple[str, str]]:
    headers = [("Content-Type", content_type), ("Cache-Control", "no-cache, private")]
    return [*headers, *media.warning_headers(warnings)] if warnings else headers
