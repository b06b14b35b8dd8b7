"""Limits on what one transport takes on, in place of Kubernetes' API Priority and Fairness.

A request past a limit waits or gets a 429, so that leases and health checks still get through.
"""

import asyncio
import resource
from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing, suppress
from operator import itemgetter

from minikube_py.api.messages import RawEvent, Request, Response
from minikube_py.api.meta.errors import TooManyRequests
from minikube_py.apiserver.auth.bootstrap_policy import COMPONENTS
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.flowcontrol.queues import MANY_WATCHES, ByteBudget, RequestQueue, WatchPacer
from minikube_py.apiserver.handlers.watch import BATCH_EVENTS
from minikube_py.apiserver.server import ApiServer
from minikube_py.client.transport import EventStream

MOST_CONNECTIONS = 10_000
MOST_REQUESTS = 4096  # Waiting or under way. Leases and probes have as many places again.
MOST_WATCHES = 4096
MOST_BODY_BYTES = 64 * 1024 * 1024  # Request bodies that are arriving or in use.
MOST_LIST_BYTES = 128 * 1024 * 1024  # Answers that clients have yet to read.
MOST_EVENT_BYTES = 256 * 1024 * 1024  # Watch events that clients have yet to read.
SMALL_BYTES = 16 * 1024  # A body of this size is bounded well enough by the number of requests.
LARGE_EVENT_BYTES = 64 * 1024  # HTTPS sends a larger one in slices, and copies smaller ones.
LIST_GUESS_BYTES = 2 * 1024 * 1024  # What a list counts for until it has been made.

HANDSHAKE_SECONDS = 30.0  # A thousand callers who return together on a busy machine need more than 10.
HEAD_SECONDS = 30.0
BODY_SECONDS = 30.0
IDLE_SECONDS = 120.0  # Between requests. Go's clients let go after 90, so they never meet a closing connection.
STALL_SECONDS = 15.0  # For a caller to take the next piece of a large answer.
LIST_WAIT_SECONDS = 30.0
RETRY_AFTER_SECONDS = 1

_SPARE_FILES = 256  # For the store, webhooks and connections that are closing.
_MANY_EVENTS = 16
_PROBES = ("/healthz", "/livez", "/readyz")


def raise_file_limit() -> None:
    """Many systems start a process with 256 or 1,024 files, and let it ask for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * MOST_CONNECTIONS + _SPARE_FILES
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), hard)
            )


def most_connections() -> int:
    """The most connections for one transport, which may use half of the process's open files."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if files == resource.RLIM_INFINITY:
        return MOST_CONNECTIONS
    return min(MOST_CONNECTIONS, max(files - _SPARE_FILES, files // 2) // 2)


def overloaded(what: str) -> TooManyRequests:
    message = f"Too many requests, please try again later: the server has too many {what}"
    return TooManyRequests(message, {"retryAfterSeconds": RETRY_AFTER_SECONDS})


class FlowControl:
    """The limits of one transport. The controller-manager and the node agent are exempt, except for their Events."""

    def __init__(self, server: ApiServer, *, connection_each: bool = False, shares_events: bool = False) -> None:
        """With `connection_each`, each request and watch takes a connection, so fewer of them are allowed.

        With `shares_events`, an event is sent from the server's one copy, and so counts once for all its watchers.
        """
        share = most_connections() * 2 // 5 if connection_each else MOST_CONNECTIONS
        self.bodies = ByteBudget(MOST_BODY_BYTES)
        self.lists = ByteBudget(MOST_LIST_BYTES)  # The transport adds each answer for as long as it holds it.
        self.background = server.background  # A transport notes each piece of a large answer as foreground work.
        self._server = server
        self._events = ByteBudget(MOST_EVENT_BYTES)
        self._shares_events = shares_events
        self._holders = Counter[int]()  # How many watches hold each part of `_events`.
        self._most_requests, self._most_watches = min(MOST_REQUESTS, share), min(MOST_WATCHES, share)
        self._requests = self._watches = 0
        # Separate queues, so that a flood of one sort does not hold up the others.
        self._request_queue, self._list_queue, self._watch_queue = RequestQueue(), RequestQueue(), RequestQueue()
        self._pacer = WatchPacer()

    async def handle(self, user: User, request: Request, media_type: str = "") -> Response:
        """Passes a request to the server when its turn comes, or refuses it with a 429 if too many are under way."""
        is_component = user.name in COMPONENTS
        if is_component and request.resource == "events" and request.verb in ("create", "patch"):
            await self.background.wait()
        elif request.resource != "leases":  # A thousand nodes' heartbeats would leave no pause.
            self.background.note_foreground_work()
        if is_component:
            return await self._server.handle(user, request, media_type)
        size = len(request.body) if len(request.body) > SMALL_BYTES else 0
        is_exempt = not size and _is_exempt(request)
        if self._requests >= self._most_requests * (2 if is_exempt else 1):
            raise overloaded("requests under way")
        if size and self.bodies.is_spent:
            raise overloaded("large requests under way")
        self._requests += 1
        self.bodies.held += size
        try:
            if request.verb == "list":
                return await self._list(user, request, media_type)
            if not (is_exempt or self._request_queue.is_free()):
                await self._request_queue.wait()
            return await self._server.handle(user, request, media_type)
        finally:
            self._requests -= 1
            self.bodies.held -= size

    async def watch(self, user: User, request: Request, *, over_http: bool = False) -> EventStream:
        """Checks a watch request, and returns its stream of batches."""
        await self._server.catch_up()
        if user.name in COMPONENTS:
            return self._server.watch(user, request, over_http=over_http).batches()
        if self._watches >= self._most_watches:
            raise overloaded("watches")
        return self._paced(self._server.watch(user, request, over_http=over_http).batches())

    async def _list(self, user: User, request: Request, media_type: str) -> Response:
        try:
            async with asyncio.timeout(LIST_WAIT_SECONDS):
                if not self._list_queue.is_free():
                    await self._list_queue.wait()
                await self.lists.wait()
        except TimeoutError:
            raise overloaded("lists to send") from None
        with self.lists.holding(LIST_GUESS_BYTES):
            return await self._server.handle(user, request, media_type)

    async def _paced(self, batches: EventStream) -> EventStream:
        """Queues a watch while it opens or catches up. One that is up to date waits only if many are busy."""
        self._watches += 1
        try:
            async with aclosing(batches):
                if not self._watch_queue.is_free():
                    await self._watch_queue.wait()
                async for batch in batches:
                    size = sum(map(len, map(itemgetter(1), batch)))
                    if is_small := 0 < len(batch) < _MANY_EVENTS and size < SMALL_BYTES:
                        yield batch
                    else:
                        self._hold(unread := self._unread_bytes(batch, size, batches))
                        try:
                            yield batch
                        finally:
                            self._release(unread)
                    is_up_to_date = 0 < len(batch) < BATCH_EVENTS and size <= LARGE_EVENT_BYTES
                    if is_up_to_date and self._watches >= MANY_WATCHES:
                        await self._pacer.wait()
                    if not (is_small or self._watch_queue.is_free()):
                        await self._watch_queue.wait()
        finally:
            self._watches -= 1

    def _unread_bytes(self, batch: Sequence[RawEvent], size: int, watch: EventStream) -> dict[int, int]:
        """The memory that a batch keeps in use until it has been read, by the `id` of what owns it."""
        if not self._shares_events:
            return {id(watch): size} if size > SMALL_BYTES else {}
        if size <= LARGE_EVENT_BYTES:
            return {}
        return {id(body): len(body) for _, body in batch if len(body) > LARGE_EVENT_BYTES}

    def _hold(self, unread: dict[int, int]) -> None:
        if self._events.is_spent and not unread.keys() <= self._holders.keys():
            raise overloaded("watch events to send")
        for owner, size in unread.items():
            self._events.held += 0 if owner in self._holders else size
            self._holders[owner] += 1

    def _release(self, unread: dict[int, int]) -> None:
        for owner, size in unread.items():
            self._holders[owner] -= 1
            if not self._holders[owner]:
                del self._holders[owner]
                self._events.held -= size


def _is_exempt(request: Request) -> bool:
    if request.path:
        return request.path.startswith(_PROBES)
    return request.resource == "leases" and request.verb in ("get", "create", "update", "patch")
