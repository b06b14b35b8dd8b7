"""The API server, as kube-apiserver is: it authenticates and authorizes each request, and routes it to its handler.

Every transport calls `handle`, or `watch` for a watch.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from random import Random
from typing import Any, Self

from minikube_py.api.messages import MAX_REQUEST_BYTES, Request, Response
from minikube_py.api.meta.errors import (
    ApiError,
    BadRequest,
    InternalError,
    MethodNotAllowed,
    NotFound,
    Timeout,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from minikube_py.apiserver import handlers
from minikube_py.apiserver.admission.allocators import repair_allocations
from minikube_py.apiserver.admission.builtin import builtin_plugins
from minikube_py.apiserver.admission.escalation import CreateOnUpdate, EscalationCheck
from minikube_py.apiserver.admission.service_addresses import ServiceAllocator
from minikube_py.apiserver.auth.authentication import authenticate, impersonate
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.bootstrap import Bootstrap
from minikube_py.apiserver.bootstrap.prepared import PreparedObjects
from minikube_py.apiserver.custom.crd_handler import CRDHandler
from minikube_py.apiserver.encoding import request_body
from minikube_py.apiserver.flowcontrol.queues import BackgroundQueue
from minikube_py.apiserver.handlers.options import SENDING_VERBS, check_write_options
from minikube_py.apiserver.handlers.request_metrics import RequestMetrics
from minikube_py.apiserver.handlers.watch import Watch
from minikube_py.apiserver.kinds import builtin_strategies
from minikube_py.apiserver.loops.api_services import Aggregator, ExtensionWatch
from minikube_py.apiserver.loops.token_tracking import TokenTracker
from minikube_py.apiserver.paths import Paths
from minikube_py.apiserver.paths.restoring.gate import Gate, TrackedWatch
from minikube_py.apiserver.paths.restoring.handler import RestorePath
from minikube_py.apiserver.paths.stored import StoredPath
from minikube_py.apiserver.registry.catalog import Catalog
from minikube_py.apiserver.registry.presenter import check_view
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy, Subresource
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.storage.event_ttl import expire_events
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.runtime.clock import Clock
from minikube_py.store.contract import OutcomeUnknown, Store, StoreError, StoreFull, WriteTooLarge
from minikube_py.store.journaled import Journal, JournaledStore
from minikube_py.store.memory import MemoryStore

log = logging.getLogger(__name__)

_NEEDS_NAME = frozenset({"get", "update", "patch", "delete"})
_ABOUT_THIS_SERVER = ("/healthz", "/livez", "/readyz", "/metrics", "/version")  # Answered even if etcd is down.
_SPANS_NAMESPACES = frozenset({"list", "watch"})


class ApiServer:
    def __init__(
        self, store: Store, settings: Settings | None = None, clock: Clock | None = None, random: Random | None = None
    ) -> None:
        self.settings = settings or Settings()
        self._is_prepared = False
        self.clock = clock or Clock()
        self.storage = Storage(store, self.clock, self.settings.history_bytes, self.settings.history_seconds)
        self.catalog = Catalog(builtin_strategies(self.settings))
        self.registry = Registry(self.catalog, self.storage, self.clock, random or Random(), self.settings)
        self.authorizer = self.registry.authorizer
        self.registry.admission.add(CreateOnUpdate(self.authorizer), EscalationCheck(self.registry, self.authorizer))
        self.registry.admission.add(*builtin_plugins(self.registry))
        self._definitions = CRDHandler(self.registry, self.handle)
        self.registry.admission.add(self._definitions)
        self.aggregator = Aggregator(self.registry, self.handle)
        self.metrics = RequestMetrics(self.catalog)
        self.background = BackgroundQueue(self.clock)
        self.paths = Paths(
            self.catalog,
            self.storage,
            self.metrics,
            self.authorizer,
            self.clock,
            self.settings,
            self.aggregator.servers,
        )
        self._gate = Gate(self.storage)
        self._restore = RestorePath(self.registry, self._gate, ServiceAllocator(self.registry), self._definitions)
        self.paths.handlers["stored"] = StoredPath(self.registry, self.authorizer, self._gate).serve
        self.paths.actions["restore"] = self._restore.serve

    @classmethod
    def in_memory(
        cls, settings: Settings | None = None, clock: Clock | None = None, random: Random | None = None
    ) -> Self:
        return cls(MemoryStore(), settings, clock, random)

    @classmethod
    def with_journal(cls, journal: Journal, settings: Settings) -> Self:
        """A server in memory that starts with what the journal has, and adds each change to it."""
        return cls(JournaledStore(journal), settings)

    @classmethod
    def from_prepared(cls, objects: PreparedObjects, settings: Settings, clock: Clock, random: Random) -> Self:
        """A server in memory that starts with copies of those objects, in place of the bootstrap."""
        server = cls(MemoryStore(objects.copies(clock, random)), settings, clock, random)
        server._is_prepared = True
        return server

    @property
    def requests_in_flight(self) -> int:
        return sum(self.metrics.in_flight)

    @property
    def open_watches(self) -> list[Request]:
        return [request for watch in self._gate.watches if (request := watch.request_if_open)]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        await self.storage.open()
        tasks: list[asyncio.Task[None]] = []
        try:
            tasks.append(await self._gate.start())
            tasks += self._definitions.start()
            if not self._is_prepared:
                await Bootstrap(self.registry, self.handle).run()
            tasks.append(asyncio.create_task(self.storage.compact_periodically()))
            tasks.append(
                asyncio.create_task(
                    expire_events(self.storage, self.clock, self.settings.event_seconds, self.settings.event_count)
                )
            )
            tasks.append(asyncio.create_task(repair_allocations(self.registry)))
            tasks += (self.aggregator.start(), TokenTracker(self.registry, self.handle).start())
            yield self
        finally:
            await self._restore.close()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self.registry.resolver.close()
            await self.storage.close()

    async def catch_up(self) -> None:
        try:
            await self.storage.catch_up()
        except StoreError as error:
            raise Unavailable(str(error)) from error

    async def identify(self, credentials: Credentials) -> User:
        """Authenticates a caller. Before it refuses one, it looks for an account that another server has just made."""
        try:
            return self.authenticate(credentials)
        except Unauthorized:
            await self.catch_up()
            return self.authenticate(credentials)

    def authenticate(self, credentials: Credentials) -> User:
        user = authenticate(self.registry.tokens, credentials)
        return impersonate(self.authorizer, user, credentials.impersonation) if credentials.impersonation else user

    async def handle(self, user: User, request: Request, media_type: str = "") -> Response:
        """Answers any request except a watch. Every failure is raised as an `ApiError`.

        `media_type` is the body's, if the request came over HTTP.
        """
        began, code = self.metrics.begin(request), 0
        try:
            response = await self._answer(user, request, media_type)
            code = response.code
            return response
        except ApiError as error:
            code = error.code
            raise
        finally:
            self.metrics.end(request, began, code)

    async def _answer(self, user: User, request: Request, media_type: str) -> Response:
        warnings: Sequence[str] = ()
        try:
            if self.storage.shared and not request.path.startswith(_ABOUT_THIS_SERVER):
                await self.catch_up()
            self.authorizer.check(user, request)
            if extension := self.aggregator.server_for(request):
                return await self.aggregator.forward(extension, user, request, over_http=bool(media_type))
            if request.path:
                self.aggregator.refuse_if_remote(request)
                return await self.paths.serve(user, request)
            if request.verb == "watch":
                raise BadRequest("a watch needs a stream of its own")
            if self._gate.is_closed:
                await self._gate.hold(user, request)
            ctx, subresource = self._route(user, request)
            ctx.over_http = bool(media_type)
            warnings = ctx.warnings
            if media_type and request.body:
                await request_body.convert_to_json(ctx, media_type)
            else:
                request_body.check_shape(request.body)
            return await handlers.serve(self.registry, ctx, subresource)
        except ApiError as error:
            error.warnings = tuple(dict.fromkeys(warnings))
            raise
        except OutcomeUnknown as error:
            raise Timeout(f"Timeout: {error}") from error
        except WriteTooLarge as error:
            raise TooLarge(str(error)) from error
        except StoreError as error:
            self.paths.health.note_store_failure(error)
            if isinstance(error, StoreFull):
                self.storage.make_room()
            raise Unavailable(str(error)) from error
        except RecursionError:
            raise BadRequest("the request body is nested too deeply") from None
        except Exception as error:
            log.exception("failed to %s %s", request.verb, request.path or request.resource)
            raise InternalError(f"Internal error occurred: {error!r}") from error

    def watch(self, user: User, request: Request, *, over_http: bool = False) -> Watch | ExtensionWatch:
        if request.verb != "watch":
            raise BadRequest(f'the verb of a watch is "watch", not "{request.verb}"')
        if request.path:
            raise BadRequest("only a resource can be watched, not a path")
        self.authorizer.check(user, request)
        if extension := self.aggregator.server_for(request):
            return self.aggregator.watch(extension, user, request)
        ctx, _ = self._route(user, request)
        ctx.over_http = over_http
        watch = TrackedWatch(ctx, self.catalog, self.storage, self.clock, self.metrics)
        self._gate.watches[watch] = None
        return watch

    def lookup(self, request: Request) -> tuple[Strategy[Any], Subresource]:
        """What serves a request's address and verb. It raises a 404 or a 405 if nothing does."""
        try:
            strategy = self.catalog.lookup(request.api_version, request.resource)
        except NotFound:
            self.aggregator.refuse_if_remote(request)
            raise
        subresource = strategy.routes.get(request.subresource)
        if subresource is None and not strategy.has_builtin_schema:
            raise NotFound.of(strategy.resource, request.name)
        if subresource is None or (request.namespace and not strategy.resource.namespaced) or "/" in request.namespace:
            raise NotFound.route()
        if strategy.resource.namespaced and not request.namespace and request.verb not in _SPANS_NAMESPACES:
            raise NotFound.route() if request.name else MethodNotAllowed.route()
        if request.verb not in subresource.verbs:
            raise MethodNotAllowed.route()
        return strategy, subresource

    def _route(self, user: User, request: Request) -> tuple[RequestContext, Subresource]:
        strategy, subresource = self.lookup(request)
        if not request.name and (request.subresource or request.verb in _NEEDS_NAME):
            raise BadRequest("name must be provided")
        if len(request.body) > MAX_REQUEST_BYTES:
            raise TooLarge.request()
        if request.verb in SENDING_VERBS:
            check_write_options(request)
        check_view(request)
        return RequestContext(
            user, request, strategy, [strategy.deprecation] if strategy.deprecation else []
        ), subresource
