"""A watch is a cursor into a collection's log. A slow reader falls behind alone, and nothing is buffered for it."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from minikube_py.api.messages import RawEvent, Request
from minikube_py.api.meta import validation
from minikube_py.api.meta.model import Json
from minikube_py.apiserver.auth.bootstrap_policy import COMPONENTS
from minikube_py.apiserver.handlers.request_metrics import RequestMetrics
from minikube_py.apiserver.registry.catalog import Catalog
from minikube_py.apiserver.registry.lister import matching, parsed_revision, refuse_options, requested_revision
from minikube_py.apiserver.registry.presenter import Presenter
from minikube_py.apiserver.registry.selection import Selection
from minikube_py.apiserver.registry.strategy import RequestContext
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.apiserver.storage.watch_cache import Entry, WatchCacheEvent, restamp
from minikube_py.client.transport import EventStream
from minikube_py.runtime.clock import Clock

BATCH_EVENTS = 256
BATCH_BYTES = 128 * 1024
_COMPONENT_BATCH_BYTES = 1024 * 1024  # They are few, and for them the cost of each message matters.


class Watch:
    """Making one checks the request. What goes wrong after that, such as a 410, is raised from `batches`."""

    def __init__(
        self, ctx: RequestContext, catalog: Catalog, storage: Storage, clock: Clock, metrics: RequestMetrics
    ) -> None:
        refuse_options(_option_errors(ctx.request))
        parsed_revision(ctx.request)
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
        self._wake = asyncio.Event()
        self._ending = False
        self._cursor = 0

    def end(self) -> None:
        self._ending = True
        self._wake.set()

    async def batches(self) -> EventStream:
        with self._listening():
            opening = self._opening()
            yield []
            opening = await matching(self._selection, await self._ctx.strategy.converted(opening), 0, len(opening))
            for batch in self._current(opening):
                yield batch
            del opening  # Or the watch would keep those versions alive for as long as it lasts.
            bookmark_round, told = self._storage.bookmark_round, self._cursor
            while not self._ending:
                self._wake.clear()
                is_served = self._follow_catalog()
                if changes := self._watch_cache.since(self._cursor, BATCH_EVENTS):
                    events = self._advance_with_others(await self._converted(changes))
                    is_behind = len(changes) == BATCH_EVENTS
                    del changes  # Or a reader that has stopped would keep them all alive.
                    if events:
                        yield events
                    elif is_behind:
                        await asyncio.sleep(0)
                    continue
                if not is_served:
                    return
                self._cursor = self._storage.revision
                if bookmark_round != self._storage.bookmark_round:
                    bookmark_round = self._storage.bookmark_round
                    if self._request.allow_watch_bookmarks and self._cursor > told:
                        told = self._cursor
                        yield [self._bookmark()]
                await self._wake.wait()
            if self._request.allow_watch_bookmarks:
                caught_up = self._cursor >= self._watch_cache.revision
                self._cursor = self._storage.revision if caught_up else self._cursor
                yield [self._bookmark()]

    @contextmanager
    def _listening(self) -> Iterator[None]:
        timeout = self._request.timeout_seconds
        timer = asyncio.get_running_loop().call_later(timeout, self.end) if timeout > 0 else None
        self._watch_cache.watchers[self._wake] = None
        try:
            with self._metrics.watching(self._request):
                yield
        finally:
            del self._watch_cache.watchers[self._wake]
            if timer:
                timer.cancel()

    def _follow_catalog(self) -> bool:
        """Whether the resource is still served. A custom one gets a new strategy when its definition changes."""
        strategy = self._catalog.serving(self._ctx.strategy.resource)
        if strategy is not None and strategy is not self._ctx.strategy:
            self._ctx.strategy = strategy
            self._selection, self._presenter = Selection(self._ctx), Presenter(self._ctx, self._clock)
        return strategy is not None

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

    def _opening(self) -> list[Entry]:
        """Places the cursor, and gives the objects that are there already, if they are wanted."""
        revision = requested_revision(self._request, self._storage)
        wants_current = self._request.send_initial_events
        if wants_current is None:
            wants_current = not revision
        self._cursor = self._storage.revision if wants_current or not revision else revision
        return self._watch_cache.snapshot(self._selection.namespace, self._cursor) if wants_current else []

    def _current(self, entries: Sequence[Entry]) -> Iterator[list[RawEvent]]:
        batch: list[RawEvent] = []
        size = 0
        for entry in entries:
            batch.append(("ADDED", self._presenter.one(entry.body, entry.revision)))
            if (size := size + len(entry.body)) > self._batch_bytes:
                yield batch
                batch, size = [], 0
        if self._request.send_initial_events and self._request.allow_watch_bookmarks:
            batch.append(self._bookmark({"annotations": {"k8s.io/initial-events-end": "true"}}))
        if batch:
            yield batch

    def _advance_with_others(self, changes: list[WatchCacheEvent]) -> list[RawEvent]:
        """Watches that keep up and ask for the same get one and the same batch."""
        ctx, request = self._ctx, self._request
        if request.view == "table" or changes[-1].revision != self._watch_cache.revision:
            return self._advance(changes)
        about = (ctx.strategy, request.namespace, request.name, request.label_selector, request.field_selector)
        likeness = (*about, request.view, self._batch_bytes)
        began, cursor, events = self._watch_cache.shown.get(likeness, (0, 0, []))
        if began == changes[0].revision:
            self._cursor = cursor
        else:
            events = self._advance(changes)
            self._watch_cache.shown[likeness] = changes[0].revision, self._cursor, events
        return events

    def _advance(self, changes: list[WatchCacheEvent]) -> list[RawEvent]:
        events: list[RawEvent] = []
        size, matches = 0, self._selection.matches
        for change in changes:
            self._cursor = change.revision
            before = change.before if change.before and matches(change.before) else None
            if not change.deleted and matches(change.after):
                kind, body = "MODIFIED" if before else "ADDED", change.after.body
            elif before:
                # One that only left the selection is shown as it was when it last matched.
                kind, body = "DELETED", change.after.body if change.deleted else restamp(before, change.revision)
            else:
                continue
            events.append((kind, self._presenter.one(body, change.revision)))
            if (size := size + len(body)) > self._batch_bytes:
                break
        return events

    def _bookmark(self, extra: Json | None = None) -> RawEvent:
        return "BOOKMARK", self._presenter.bookmark({"resourceVersion": str(self._cursor)} | (extra or {}))


def _option_errors(request: Request) -> validation.Errors:
    path, match = "resourceVersionMatch", request.resource_version_match
    if request.send_initial_events is not None and match != "NotOlderThan":
        yield validation.forbidden(path, f"sendInitialEvents requires setting {path} to NotOlderThan")
    if match and request.send_initial_events is None:
        yield validation.forbidden(path, f"{path} is forbidden for watch unless sendInitialEvents is provided")
    yield from validation.one_of(path, match or None, ("NotOlderThan",))
    # One that starts with the current objects has `NotOlderThan` without asking.
    if request.continue_token and (match or request.resource_version in ("", "0")):
        yield validation.forbidden(path, f"{path} is forbidden when continue is provided")
