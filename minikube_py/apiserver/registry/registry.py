"""The registry: what every handler and admission plugin shares, and the last step of each write.

It mirrors Kubernetes' generic registry. `guaranteed_update` retries a write that loses a race, and `commit` stores it.
"""

import logging
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any, TypeVar

from minikube_py.api.messages import ListBody, Response
from minikube_py.api.meta.errors import Conflict, InternalError, TooLarge
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object, with_metadata
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.apiserver.auth.authorizer import Authorizer
from minikube_py.apiserver.auth.tokens import Tokens
from minikube_py.apiserver.encoding.request_body import MAX_VALUES, check_shape
from minikube_py.apiserver.registry import admission
from minikube_py.apiserver.registry.catalog import Catalog
from minikube_py.apiserver.registry.kubelet_connections import KubeletConnections
from minikube_py.apiserver.registry.lister import Lister
from minikube_py.apiserver.registry.pod_dialer import PodDialer
from minikube_py.apiserver.registry.presenter import PIECE_BYTES, Presenter
from minikube_py.apiserver.registry.service_resolver import ServiceResolver
from minikube_py.apiserver.registry.strategy import RequestContext, StoredSubresource, Strategy, Subresource
from minikube_py.apiserver.registry.webhook_client import WebhookClient
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.apiserver.storage.watch_cache import Entry, WatchCache, stamp
from minikube_py.runtime.clock import Clock
from minikube_py.store.contract import CompareFailed, Guard

log = logging.getLogger(__name__)

R = TypeVar("R")

MAX_OBJECT_BYTES = 1536 * 1024


class Registry:
    def __init__(self, catalog: Catalog, storage: Storage, clock: Clock, random: Random, settings: Settings) -> None:
        self.catalog = catalog
        self.storage = storage
        self.clock = clock
        self.random = random
        self.settings = settings
        self.admission = admission.Chain(storage)
        self.lister = Lister(storage)
        self.tokens = Tokens(storage, clock, settings.tokens, settings.signer, settings.issuers, settings.audiences)
        self.authorizer = Authorizer(storage, settings.authorization_modes, settings.allows_anonymous)
        self.kubelets = KubeletConnections()
        self.dialer = PodDialer(storage, self.kubelets, random)
        self.resolver = ServiceResolver(self.dialer, settings.webhook_services)
        self.webhooks = WebhookClient(
            self.resolver, skips_simulated=settings.skip_simulated_webhooks, is_enabled=settings.calls_webhooks
        )

    def watch_cache(self, strategy: Strategy[Any]) -> WatchCache:
        return self.storage.watch_cache(strategy.stored_as)

    async def guaranteed_update(self, ctx: RequestContext, try_write: Callable[[Entry | None], Awaitable[R]]) -> R:
        """Calls `try_write` with the stored object, and again with the new one each time that another write wins."""
        watch_cache, key = self.storage.watch_cache(ctx.strategy.stored_as), ctx.key
        while True:
            try:
                if entry := await self.storage.latest(watch_cache, key):
                    [entry] = await ctx.strategy.converted([entry])
                    ctx.size = ctx.strategy.weight(ctx.request.body) + ctx.strategy.weight(entry.body)
                return await try_write(entry)
            except CompareFailed:
                continue

    async def commit(
        self,
        ctx: RequestContext,
        obj: Object,
        previous: int,
        *,
        deletes: bool = False,
        checks: Sequence[Callable[[], Guard]] = (),
    ) -> tuple[bytes, int]:
        """Stores the object durably, unless this is a dry run, and returns its JSON and its new revision.

        It raises `CompareFailed` unless the stored object is at the revision `previous`, or absent if that is 0.
        The `checks` are about other objects. If one of those changes before the commit, they are made again.
        """
        keeps_version = ctx.request.dry_run and not previous  # As in Kubernetes, it repeats the one that it was sent.
        value = await ctx.strategy.stored_form(ctx, obj if keeps_version else with_metadata(obj, resource_version=""))
        if not deletes:
            _check_size(ctx, value)
        if ctx.request.fence:
            checks = (*checks, partial(self._check_lease, ctx))
        cache, key = self.storage.watch_cache(ctx.strategy.stored_as), obj.key
        store = _dry_run if ctx.request.dry_run else self.storage.delete if deletes else self.storage.commit
        guards = [check() for check in checks] if checks else []
        while True:
            try:
                revision = await store(cache, key, value, previous=previous, writer=ctx.writer, guards=guards)
                break
            except CompareFailed:
                checked, guards = guards, [check() for check in checks]
                if guards == checked:
                    raise
        if ctx.request.view == "none":
            return b"", revision
        written = Entry(key, revision, stamp(value, revision) if revision else value, self.clock.now())
        return (await ctx.strategy.converted([written]))[0].body, revision

    def respond(
        self,
        ctx: RequestContext,
        stored: bytes,
        revision: int,
        code: int = 200,
        subresource: StoredSubresource | None = None,
    ) -> Response:
        if ctx.request.view == "none":
            body = b""
        elif subresource is not None and subresource.type is not None:
            body = Presenter(ctx, self.clock).part(subresource.read(ctx.strategy.load(stored)), subresource.columns)
        else:
            body = Presenter(ctx, self.clock).one(stored, revision)
        return Response(body, code, revision, tuple(dict.fromkeys(ctx.warnings)) if ctx.warnings else ())

    def respond_with_list(
        self, ctx: RequestContext, stored: Sequence[Entry], metadata: Json, revision: int
    ) -> Response:
        pieces = _with_internal_errors(Presenter(ctx, self.clock).in_pieces(stored, metadata))
        rest = ListBody(pieces, sum([len(entry.body) for entry in stored]))
        response = Response(b"", 200, revision, tuple(dict.fromkeys(ctx.warnings)), rest=rest)
        return response if rest.size > PIECE_BYTES else response.whole()

    def _check_lease(self, ctx: RequestContext) -> Guard:
        """Refuses a write from a leader whose lease has passed to another. The request's `fence` names the lease."""
        namespace, name, holder = (*ctx.request.fence.split("/", 2), "", "")[:3]
        if (lease := self.storage.find(Lease, name, namespace)) is None or lease.spec.holder_identity != holder:
            why = f"the writer does not hold the lease {namespace}/{name}"
            raise Conflict.of(ctx.strategy.resource, ctx.request.name, why)
        return self.storage.guard(Lease.RESOURCE.full_name, Key(namespace, name))


class SubresourceHandler(Subresource):
    """A subresource that serves its requests itself, as `pods/binding` and `pods/log` do."""

    @abstractmethod
    async def serve(self, registry: Registry, ctx: RequestContext) -> Response: ...


async def _dry_run(cache: WatchCache, key: Key, value: bytes, /, *, previous: int, **_: object) -> int:
    if not previous and cache.get(key):
        raise CompareFailed(key)
    return previous


def _check_size(ctx: RequestContext, value: bytes) -> None:
    if len(value) > MAX_OBJECT_BYTES:
        raise TooLarge(f"the object is too large: {len(value)} bytes, and the limit is {MAX_OBJECT_BYTES}")
    # A series of patches can build what no one request could hold, and a custom object's managedFields are deeper.
    if len(value) > MAX_VALUES or ctx.request.verb == "patch" or not ctx.strategy.has_builtin_schema:
        check_shape(value, "the object")


def _with_internal_errors(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Turns a bug into a 500. A list's pieces are made too late for `ApiServer.handle` to do that."""
    try:
        yield from pieces
    except Exception as error:
        log.exception("failed to make a list")
        raise InternalError(f"Internal error occurred: {error!r}") from error
