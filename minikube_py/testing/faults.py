"""Fault injection: records each request of the code under test, and makes chosen ones fail."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from typing import Any, NamedTuple, cast

from minikube_py.api.encoding.codec import parse
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import ApiError, Conflict, Expired, Unreachable
from minikube_py.api.meta.resources import Resource, group_of
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.handlers.watch import Watch
from minikube_py.apiserver.loops.api_services import ExtensionWatch
from minikube_py.apiserver.server import ApiServer
from minikube_py.client.transport import EventStream
from minikube_py.testing.privileges import Privileges

VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")


class Recorded(NamedTuple):
    """One request. `code` is that of the answer, or 0 if none was sent."""

    verb: str
    resource: str  # The plural, or a path such as /version.
    namespace: str
    name: str
    subresource: str
    code: int
    user: str


@dataclass(kw_only=True, eq=False)
class Fault:
    """Which requests fail, and how. `hits` counts the requests that it has been applied to."""

    verb: str = ""
    resource: Resource | None = None
    subresource: str | None = None
    namespace: str = ""
    name: str = ""
    times: int | None = None
    nth: int | None = None
    code: int = 0
    delay: float = 0.0
    drop: bool = False
    lose_reply: bool = False
    hits: int = 0
    _seen: int = field(default=0, repr=False)

    def applies_to(self, request: Request, name: str) -> bool:
        """Whether the request must fail. Each call counts towards `nth` and `times`."""
        resource, named = self.resource, (group_of(request.api_version), request.resource)
        matches = (
            self.verb in ("", request.verb)
            and not request.path
            and (resource is None or (resource.group, resource.plural) == named)
            and self.subresource in (None, request.subresource)
            and self.namespace in ("", request.namespace)
            and self.name in ("", name)
        )
        self._seen += matches
        if not matches or self._seen < (self.nth or 0) or self.hits == (self.times or (self.nth and 1) or -1):
            return False
        self.hits += 1
        return True

    def error(self, request: Request, name: str) -> ApiError | None:
        if self.drop:
            return Unreachable("the test dropped the connection")
        if not self.code:
            return None
        if self.code == 409:
            why = "the object has been modified; please apply your changes to the latest version and try again"
            return Conflict.of(Resource(request.api_version, "", request.resource), name, why)
        if self.code == 410:
            return Expired("too old resource version: the test expired it")
        error = ApiError.from_status(
            {"code": self.code, "message": f"{HTTPStatus(self.code).phrase}: a fault set by the test"}
        )
        error.reason, error.details = type(error).reason, {"retryAfterSeconds": 1} if self.code == 429 else None
        return error


class ServerWrapper:
    """Stands for the API server before a transport. Its methods are called on the server's event loop."""

    def __init__(self, server: "ApiServer | ServerWrapper") -> None:
        self._server: Any = server

    def __getattr__(self, name: str) -> Any:
        return getattr(self._server, name)


class FaultInjector(ServerWrapper):
    def __init__(self, server: ApiServer) -> None:
        super().__init__(server)
        self.privileges = Privileges(server.storage)
        self.requests: list[Recorded] = []
        self.closing = asyncio.Event()  # Ends every delay.
        self._faults: list[Fault] = []
        self._watches: dict[_Watch, None] = {}

    async def arm(self, fault: Fault) -> None:
        self._faults.append(fault)
        # A fault for one call leaves open watches alone; one that names the verb is for them too.
        for watch in self._watches if fault.verb == "watch" and not fault.nth else ():
            if fault.applies_to(watch.request, watch.request.name) and (error := fault.error(watch.request, "")):
                watch.interrupt(error)

    async def disarm(self, fault: Fault) -> None:
        self._faults.remove(fault)

    async def pause(self, seconds: float) -> None:
        if seconds:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.closing.wait(), seconds)

    async def identify(self, credentials: Credentials) -> User:
        user: User = await self._server.identify(credentials)
        self.privileges.note_identity(user, credentials)
        return user

    async def handle(self, user: User, request: Request, media_type: str = "") -> Response:
        name, code, response = request.name or name_in_body(request.body), 0, None
        fault = self._fault_for(request, name)
        try:
            await self.pause(fault.delay)
            if error := fault.error(request, name):
                raise error
            response = await self._server.handle(user, request, media_type)
            if fault.lose_reply:
                raise Unreachable("the test lost the reply")
            code = response.code
            return cast(Response, response)
        except ApiError as error:
            code = 0 if isinstance(error, Unreachable) else error.code
            raise
        finally:
            self._record(user, request, name, code, response)

    def watch(self, user: User, request: Request, *, over_http: bool = False) -> "_Watch":
        fault = self._fault_for(request, request.name)
        error = fault.error(request, request.name)
        try:
            if error and not isinstance(error, Expired | Unreachable):  # Those two come within the stream.
                raise error
            inner = self._server.watch(user, request, over_http=over_http)
            watch = _Watch(request, inner, self._watches, partial(self.pause, fault.delay), error)
        except ApiError as refusal:
            self._record(user, request, request.name, refusal.code)
            raise
        self._record(user, request, request.name, 200)
        return watch

    def _fault_for(self, request: Request, name: str) -> Fault:
        return next((fault for fault in reversed(self._faults) if fault.applies_to(request, name)), _NO_FAULT)

    def _record(self, user: User, request: Request, name: str, code: int, response: Response | None = None) -> None:
        self.privileges.note(user, request, response)
        what = request.path or request.resource
        self.requests.append(
            Recorded(request.verb, what, request.namespace, name, request.subresource, code, user.name)
        )


_NO_FAULT = Fault()


@dataclass(eq=False)
class _Watch:
    request: Request
    inner: Watch | ExtensionWatch
    open_watches: dict["_Watch", None]
    pause: Callable[[], Awaitable[None]]
    error: ApiError | None

    def end(self) -> None:
        self.inner.end()

    def interrupt(self, error: ApiError) -> None:
        self.error = error
        self.inner.end()

    async def batches(self) -> EventStream:
        self.open_watches[self] = None
        try:
            await self.pause()
            async with aclosing(self.inner.batches()) as batches:
                async for batch in batches:
                    if self.error:
                        break
                    yield batch
            if self.error:
                raise self.error
        finally:
            del self.open_watches[self]


def name_in_body(body: bytes) -> str:
    """The name of an object that is being created, if it came as JSON."""
    try:
        sent: Any = parse(body)
        return str(sent["metadata"]["name"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
