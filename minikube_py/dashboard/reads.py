"""Keeps an answer current, by recording what was read to make it and watching all of that."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress

from msgspec.structs import replace

from minikube_py.actions.targets import field_term
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import ApiError, Forbidden, MethodNotAllowed, NotFound
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from minikube_py.api.types.apiregistration_v1 import APIService
from minikube_py.client import Client
from minikube_py.client.transport import Transport, TransportWrapper

REFUSAL_SECONDS = 5.0  # Between two tries of a request that was refused. Rights have no watch.
OLDEST_SECONDS = 30.0  # No answer stands for longer, since it can also depend on the clock.

_PAUSE_SECONDS = 0.3  # The least time between two answers.
_HISTORY_SECONDS = 0.5
_DISCOVERY_LAG_SECONDS = 2.0

_Outcome = Response | str  # The reply, or else the reason for the refusal.


async def repeat_on_change(client: Client, work: Callable[[Client], Awaitable[None]]) -> None:
    """Calls `work`, and again whenever something that it read through its client has changed."""
    changes = _Changes(client.transport)
    try:
        while True:
            changes.happened.clear()
            recorder, began = _Recorder(client.transport), time.monotonic()
            await work(Client(recorder, namespace=client.namespace, agent=client.agent))
            changes.follow(recorder.reads)
            await asyncio.sleep(max(_PAUSE_SECONDS, time.monotonic() - began))  # At most half the time goes on it.
            with suppress(TimeoutError):
                async with asyncio.timeout(OLDEST_SECONDS):
                    await changes.happened.wait()
    finally:
        changes.follow({})


class _Recorder(TransportWrapper):
    def __init__(self, inner: Transport) -> None:
        super().__init__(inner)
        self.reads: dict[str, tuple[Request, _Outcome]] = {}  # The first read of each thing.

    async def send(self, request: Request) -> Response:
        try:
            response = await self._inner.send(request)
        except (Forbidden, NotFound) as error:
            self._record(request, error.reason)
            raise
        self._record(request, response)
        return response

    def _record(self, request: Request, outcome: _Outcome) -> None:
        can_change = request.path in ("/apis", "/history") if request.path else not request.resource_version
        if can_change:
            self.reads.setdefault(repr(replace(request, view="", resource_version="")), (request, outcome))


class _Changes:
    """Sets `happened` when a read would have another outcome. A watch lasts from one answer to the next."""

    def __init__(self, transport: Transport) -> None:
        self.happened = asyncio.Event()
        self._transport = transport
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def follow(self, reads: dict[str, tuple[Request, _Outcome]]) -> None:
        for key in self._tasks.keys() - reads.keys():
            self._tasks.pop(key).cancel()
        for key, read in reads.items():
            if key not in self._tasks or self._tasks[key].done():
                self._tasks[key] = asyncio.create_task(self._follow(*read))

    async def _follow(self, request: Request, outcome: _Outcome) -> None:
        try:
            await self._watch_or_poll(request, outcome)
        except MethodNotAllowed:
            return  # A kind without a watch, such as a pod's metrics.
        except ApiError:
            await asyncio.sleep(REFUSAL_SECONDS)
        self.happened.set()

    async def _watch_or_poll(self, request: Request, outcome: _Outcome) -> None:
        with suppress(Forbidden, NotFound):
            if request.path == "/apis":
                await self._watch_kinds()
                return
            if not request.path:
                await self._watch(_watch_for(request, outcome))
                return
            if isinstance(outcome, Response):
                await self._follow_history(request, outcome.revision)
        await self._poll(request, outcome)

    async def _poll(self, request: Request, outcome: _Outcome) -> None:
        """Repeats a read that cannot be watched, until its outcome differs."""
        now = before = outcome.body if isinstance(outcome, Response) else outcome
        while now == before:
            await asyncio.sleep(REFUSAL_SECONDS)
            try:
                now = (await self._transport.send(request)).body
            except (Forbidden, NotFound) as error:
                now = error.reason

    async def _watch_kinds(self) -> None:
        """Watches what discovery is made from. Returns, or raises, when the first of the watches does."""
        requests = [kind.RESOURCE.request("watch", agent="mkp") for kind in (CustomResourceDefinition, APIService)]
        tasks = [asyncio.create_task(self._watch(each, _DISCOVERY_LAG_SECONDS)) for each in requests]
        try:
            await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _watch(self, request: Request, lag: float = 0) -> None:
        """`lag` is how long after an event its effect may come."""
        has_gap = not request.resource_version  # What was deleted since the read has no event.
        async with aclosing(self._transport.watch(replace(request, view="metadata"))) as batches:
            async for batch in batches:
                if batch or has_gap:
                    has_gap = False
                    self.happened.set()
                if lag and any(change != "ADDED" for change, _ in batch):
                    asyncio.get_running_loop().call_later(lag, self.happened.set)

    async def _follow_history(self, request: Request, revision: int) -> None:
        """The history has no watch, but is cheap to ask for what is new."""
        only_times = replace(request, limit=1, parameters=(request.parameters or {}) | {"objects": "false"})
        while True:
            await asyncio.sleep(_HISTORY_SECONDS)
            page = (await self._transport.send(replace(only_times, resource_version=str(revision)))).json()
            revision = page["revision"]
            if page["changes"]:
                self.happened.set()


def _watch_for(read: Request, outcome: _Outcome) -> Request:
    if read.verb == "get":  # An object's own version may be too old to watch from.
        return replace(read, verb="watch", name="", field_selector=field_term("metadata.name", read.name))
    version = str(outcome.revision) if isinstance(outcome, Response) and outcome.revision else ""
    return replace(read, verb="watch", limit=0, resource_version=version)
