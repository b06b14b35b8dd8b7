"""Watch. Each watch is a cursor into its resource's watch cache, so nothing is buffered for a slow reader.

A watch resumes by placing its cursor at the client's resourceVersion. If that has been compacted, it ends with a 410.
"""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from minikube_py.api.messages import RawEvent
from minikube_py.api.meta.errors import ApiError, BadRequest
from minikube_py.api.meta.model import Json
from minikube_py.apiserver.auth.bootstrap_policy import COMPONENTS
from minikube_py.apiserver.handlers.request_metrics import RequestMetrics
from minikube_py.apiserver.registry.catalog import Catalog
from minikube_py.apiserver.registry.lister import check_list_options, matching, parsed_revision, requested_revision
from minikube_py.apiserver.registry.presenter import Presenter
from minikube_py.apiserver.registry.selection import Selection
from minikube_py.apiserver.registry.strategy import RequestContext
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.apiserver.storage.watch_cache import Entry, WatchCacheEvent, restamp
from minikube_py.client.transport import EventStream
from minikube_py.runtime.clock import Clock

BATCH_EVENTS = 256
BATCH_BYTES = 128 * 1024
_COMPONENT_BATCH_BYTES = 1024 * 1024  # The components' watches are few and busy, so they get larger batches.


class Watch:
    """One watch. The constructor checks the request, and later failures, such as a 410, are raised from `batches`."""

    def __init__(
        self, ctx: RequestContext, catalog: Catalog, storage: Storage, clock: Clock, metrics: RequestMetrics
    ) -> None:
        check_list_options(ctx.request)
        try:
            parsed_revision(ctx.request)
        except BadRequest as error:
            raise ApiError(error.message) from None  # Kubernetes answers 500 here, though 400 for a list.
        self._request = ctx.request
        self._ctx = ctx
        self._catalog = catalog
        self._clock = clock
        self._storage = storage
        self._metrics = metrics
        self._watch_cache = storage.watch_cache(ctx.strategy.stored_as)
        self._selection = Selection(ctx)
        self._presenter = Presenter(ctx, clock)
        self._batch_bytes = _COMPONENT_BATCH_BYTES if ctx.user.name in COMPONENTS else BATCH_BYTES
        self._scope = self._selection.scope()
        self._waiter: asyncio.Future[int] | None = None
        self._is_open = self._ending = False
        self._cursor = 0

    def end(self) -> None:
        self._ending = True
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(self._watch_cache.revision)

    async def batches(self) -> EventStream:
        with self._listening():
            opening = self._start()
            yield []
            opening = await matching(self._selection, await self._ctx.strategy.converted(opening), 0, len(opening))
            for batch in self._initial_events(opening):
                yield batch
            del opening  # Otherwise the watch would keep those versions in memory for as long as it lasts.
            bookmark_round, bookmarked = self._storage.bookmark_round, self._cursor
            while not self._ending:
                # A custom resource gets a new strategy when its definition changes, which ends its watches.
                is_served = self._catalog.serving(self._ctx.strategy.resource) is self._ctx.strategy
                if changes := self._watch_cache.since(self._cursor, BATCH_EVENTS):
                    events = self._advance_shared(await self._converted(changes))
                    is_behind = len(changes) == BATCH_EVENTS
                    del changes  # Otherwise a reader that has stopped would keep them all in memory.
                    if events:
                        yield events
                    elif is_behind:
                        await asyncio.sleep(0)
                    continue
                if not is_served:
                    return
                self._cursor = max(self._cursor, self._storage.revision)
                if bookmark_round != self._storage.bookmark_round:
                    bookmark_round = self._storage.bookmark_round
                    if self._request.allow_watch_bookmarks and self._cursor > bookmarked:
                        bookmarked = self._cursor
                        yield [self._bookmark()]
                        continue
                await self._until_woken()
            if self._request.allow_watch_bookmarks and self._cursor <= self._storage.revision:
                caught_up = self._cursor >= self._watch_cache.revision
                self._cursor = self._storage.revision if caught_up else self._cursor
                yield [self._bookmark()]

    async def _until_woken(self) -> None:
        """Waits for a change that may match, and moves the cursor past those before it, which cannot."""
        self._waiter = waiter = asyncio.get_running_loop().create_future()
        self._watch_cache.idle_watches.add(self._scope, waiter, self._request.allow_watch_bookmarks)
        try:
            self._cursor = max(self._cursor, await waiter)
        finally:
            self._watch_cache.idle_watches.discard(self._scope, waiter)

    @contextmanager
    def _listening(self) -> Iterator[None]:
        timeout = self._request.timeout_seconds
        timer = asyncio.get_running_loop().call_later(timeout, self.end) if timeout > 0 else None
        self._is_open = True
        try:
            with self._metrics.watching(self._request):
                yield
        finally:
            self._is_open = False
            if timer:
                timer.cancel()

    async def _converted(self, changes: list[WatchCacheEvent]) -> list[WatchCacheEvent]:
        if self._ctx.strategy.has_builtin_schema:
            return changes
        entries = {each.revision: each for change in changes for each in (change.before, change.after) if each}
        with self._metrics.reading():
            ready = {each.revision: each for each in await self._ctx.strategy.converted(list(entries.values()))}
        return [
            replace(each, before=each.before and ready[each.before.revision], after=ready[each.revision])
            for each in changes
        ]

    def _start(self) -> list[Entry]:
        """Places the cursor where the watch starts or resumes, and returns the current objects if those are wanted."""
        wants_current = self._request.send_initial_events
        # Kubernetes waits for a version that it has not reached. Over gRPC a 504 tells the client to list again.
        waits = self._ctx.over_http and not wants_current
        revision = parsed_revision(self._request) if waits else requested_revision(self._request, self._storage)
        if wants_current is None:
            wants_current = not revision
        self._cursor = self._storage.revision if wants_current or not revision else revision
        return self._watch_cache.snapshot(self._selection.namespace, self._cursor) if wants_current else []

    def _initial_events(self, entries: Sequence[Entry]) -> Iterator[list[RawEvent]]:
        batch: list[RawEvent] = []
        size = 0
        for entry in entries:
            batch.append(("ADDED", self._presenter.of_entry(entry)))
            if (size := size + len(entry.body)) > self._batch_bytes:
                yield batch
                batch, size = [], 0
        if self._request.send_initial_events and self._request.allow_watch_bookmarks:
            batch.append(self._bookmark({"annotations": {"k8s.io/initial-events-end": "true"}}))
        if batch:
            yield batch

    def _advance_shared(self, changes: list[WatchCacheEvent]) -> list[RawEvent]:
        """Like `_advance`, but up-to-date watches with the same options share one batch."""
        ctx, request = self._ctx, self._request
        if request.view.startswith("table") or changes[-1].revision != self._watch_cache.revision:
            return self._advance(changes)
        about = (ctx.strategy, request.namespace, request.name, request.label_selector, request.field_selector)
        options = (*about, request.view, self._batch_bytes)
        began, cursor, events = self._watch_cache.shared_batches.get(options, (0, 0, []))
        if began == changes[0].revision:
            self._cursor = cursor
        else:
            events = self._advance(changes)
            self._watch_cache.shared_batches[options] = changes[0].revision, self._cursor, events
        return events

    def _advance(self, changes: list[WatchCacheEvent]) -> list[RawEvent]:
        events: list[RawEvent] = []
        size, matches = 0, self._selection.matches
        for change in changes:
            self._cursor = change.revision
            before = change.before if change.before and matches(change.before) else None
            if not change.deleted and matches(change.after):
                kind, shown = "MODIFIED" if before else "ADDED", change.after
            elif before:
                kind, shown = "DELETED", change.after
                if not change.deleted:  # An object that has only stopped matching is shown as it last matched.
                    shown = Entry(shown.key, shown.revision, restamp(before, shown.revision), shown.time)
            else:
                continue
            events.append((kind, self._presenter.of_entry(shown)))
            if (size := size + len(shown.body)) > self._batch_bytes:
                break
        return events

    def _bookmark(self, extra: Json | None = None) -> RawEvent:
        return "BOOKMARK", self._presenter.bookmark({"resourceVersion": str(self._cursor)} | (extra or {}))
