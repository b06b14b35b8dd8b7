"""Holds requests at every API server while a snapshot is being loaded, and undoes a load whose server has died."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from time import monotonic
from weakref import WeakKeyDictionary

from minikube_py.api.messages import WRITE_VERBS, Request
from minikube_py.api.meta.errors import TooManyRequests
from minikube_py.apiserver.auth.bootstrap_policy import COMPONENTS
from minikube_py.apiserver.auth.user import API_SERVER, User
from minikube_py.apiserver.handlers.watch import Watch
from minikube_py.apiserver.paths.restoring.journal import MARKER, MARKERS, Journal, TakenOver
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.store.contract import StoreError

log = logging.getLogger(__name__)

# These are all real time, since what they wait for is in other processes.
LAPSE_SECONDS = 10.0  # A server that has not renewed its marker for this long is taken for dead.
_PAUSE_SECONDS, _PAUSE_SECONDS_EACH, _LONGEST_PAUSE_SECONDS = 0.05, 0.0005, 2.0  # For watchers to process events.
_STALLED_SECONDS, _LONGEST_WAIT_SECONDS = 3.0, 60.0  # For a watcher that has stopped reading, and for one that is slow.
_POLL_SECONDS = 0.01
_RETRY_SECONDS = 1.0


class TrackedWatch(Watch):
    @property
    def request_if_open(self) -> Request | None:
        return self._request if self._is_open else None

    @property
    def cursor_if_behind(self) -> int | None:
        is_idle = self._waiter is not None and not self._waiter.done()
        return self._cursor if self._is_open and not is_idle and self._cursor < self._watch_cache.revision else None


class Gate:
    """Closes when a load's marker is written, and opens when the marker is deleted and the watches have caught up."""

    def __init__(self, storage: Storage) -> None:
        self.watches: WeakKeyDictionary[TrackedWatch, int | None] = WeakKeyDictionary()  # With where each has stalled.
        self._storage = storage
        self._changed = asyncio.Event()
        self._opened = asyncio.Event()
        self._loading = asyncio.Lock()
        self._is_after_crash = False

    async def start(self) -> asyncio.Task[None]:
        """Undoes or waits out any unfinished load, and starts the task that follows later ones."""
        self._markers = self._storage.watch_cache(MARKERS)
        self._markers.watchers[self._changed] = None
        self._open_at = self._markers.revision
        while self._markers.get(MARKER):
            self._is_after_crash = True
            await self._follow_marker()
        self._undone_at = self._markers.revision
        return asyncio.create_task(self._run())

    @property
    def is_closed(self) -> bool:
        return self._markers.revision != self._open_at

    async def until_open(self) -> None:
        while self.is_closed:
            self._opened.clear()
            await self._opened.wait()

    async def hold(self, user: User, request: Request) -> None:
        """Waits until the gate opens, and then refuses a write, since it may be based on a half-loaded cluster.

        The refusal is not a conflict, which a controller may take to mean that someone else has done its work.
        """
        if (
            user is API_SERVER or request.resource == "leases"
        ):  # Otherwise the leases of nodes and leaders would expire.
            return
        if self._is_after_crash and self._markers.revision == self._undone_at and user.name not in COMPONENTS:
            return  # Only the components that outlived the server must still wait, since they resend old writes.
        await self.until_open()
        if request.verb in WRITE_VERBS and request.resource != "events":
            raise TooManyRequests("a snapshot was being loaded: try again")

    @asynccontextmanager
    async def loading(self) -> AsyncIterator[None]:
        """Marks this server's own load as running. If the load leaves its marker behind, it is then undone."""
        try:
            async with self._loading:
                yield
        finally:
            self._changed.set()

    async def until_watchers_caught_up(self) -> None:
        began = moved = monotonic()
        last: dict[TrackedWatch, int] = {}
        while behind := {
            watch: cursor
            for watch, stalled_at in self.watches.items()
            if (cursor := watch.cursor_if_behind) is not None and cursor != stalled_at
        }:
            if behind != last:
                last, moved = behind, monotonic()
            if monotonic() > min(moved + _STALLED_SECONDS, began + _LONGEST_WAIT_SECONDS):
                self.watches.update(behind)
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def _run(self) -> None:
        while True:
            self._changed.clear()
            if not self.is_closed:
                await self._changed.wait()
                continue
            began = self._storage.revision
            while self._markers.get(MARKER):
                try:
                    await self._follow_marker()
                except StoreError as error:
                    log.warning("cannot undo the unfinished load of a snapshot: %s", error)
                    await asyncio.sleep(_RETRY_SECONDS)
            ended, pause = (
                self._markers.revision,
                _PAUSE_SECONDS + _PAUSE_SECONDS_EACH * (self._storage.revision - began),
            )
            await self.until_watchers_caught_up()
            await asyncio.sleep(_LONGEST_PAUSE_SECONDS if self._is_after_crash else min(pause, _LONGEST_PAUSE_SECONDS))
            self._open_at, self._is_after_crash = ended, False
            self._opened.set()

    async def _follow_marker(self) -> None:
        """Waits for the marker to change, or undoes the load if no server is renewing the marker."""
        self._changed.clear()
        if self._loading.locked():
            await self._changed.wait()
            return
        if self._storage.shared:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), LAPSE_SECONDS)
        if not self._changed.is_set() and (marker := self._markers.get(MARKER)):
            log.warning("undoing the unfinished load of a snapshot")
            journal = Journal(self._storage, marker)
            with suppress(TakenOver):
                if self._storage.shared:
                    await journal.renew()
                async with journal.renewing():
                    await journal.undo()
