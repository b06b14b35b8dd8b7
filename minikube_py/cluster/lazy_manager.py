"""The manager of an in-process cluster's controllers, which starts each part when it first has work.

A test uses few of the kinds and controllers. Starting and stopping all the others would take longer than the test.
"""

import asyncio
from collections.abc import Callable, Coroutine
from random import Random
from typing import Any

from minikube_py.apiserver.server import ApiServer
from minikube_py.client import Client, Transport
from minikube_py.client.discovery import Discovery
from minikube_py.cluster.discoveries import discovery_of
from minikube_py.runtime import Clock, Informer, Manager
from minikube_py.runtime.queue import WorkQueue

Work = Callable[[], Coroutine[Any, Any, None]]

_SECONDS_A_TURN = 0.001  # About what a turn of a busy cluster's event loop takes.


class _BusyParts(set[object]):
    """The queues and recorders that have work. One that has not run yet is started as it joins."""

    def __init__(self, start: Callable[[Work], object]) -> None:
        self.unstarted: dict[object, Work] = {}
        self._start = start

    def add(self, part: object) -> None:
        set.add(self, part)
        if part in self.unstarted:
            self._start(self.unstarted.pop(part))


class LazyManager(Manager):
    def __init__(self, server: ApiServer, transport: Transport, *, clock: Clock, random: Random) -> None:
        super().__init__(transport, clock=clock, random=random)
        self._server = server
        self._busy: _BusyParts = _BusyParts(self._start)
        self._keeper: asyncio.Task[Any] | None = None
        self.run_beside(self._until_stopped)

    async def _discover(self, client: Client, groups: set[str] | None) -> Discovery:
        return await (discovery_of(self._server, client) if groups is None else super()._discover(client, groups))

    def _start_worker(self, part: object, work: Work) -> None:
        if isinstance(part, WorkQueue):
            part._pause = _in_turns
        if part in self._busy:
            self._start(work)
        else:
            self._busy.unstarted[part] = work

    def _start_informer(self, informer: Informer[Any]) -> None:
        """The informer of a built-in kind that has no objects starts to watch when the first is written."""
        storage, strategy = self._server.storage, self._server.catalog.serving(informer.resource)
        if not (strategy and strategy.has_builtin_schema) or storage.watch_cache(strategy.stored_as).count():
            super()._start_informer(informer)
            return
        informer._begin_empty(storage.revision)
        first_change = self._informer_tasks[informer.resource.full_name] = asyncio.Future()
        first_change.add_done_callback(lambda woken: None if woken.cancelled() else self._start(informer.run))
        storage.watch_cache(strategy.stored_as).idle_watches.add((_any_object, None), first_change, False)

    def _start(self, work: Work) -> None:
        if not (self._keeper and self._keeper.cancelling()):  # Passes run on for a turn after the manager is stopped.
            self.spawn(work())

    async def _until_stopped(self) -> None:
        """Keeps the manager running while none of its parts is."""
        self._keeper = asyncio.current_task()
        try:
            await asyncio.Event().wait()
        finally:
            for controller in self.controllers:
                controller.queue.cancel_timers()


def _in_turns(seconds: float, callback: Callable[[], None]) -> None:
    """Pauses for turns of the event loop. In real time, the machine's speed would decide what a seed leads to."""
    if seconds > 0:
        asyncio.get_running_loop().call_soon(_in_turns, seconds - _SECONDS_A_TURN, callback)
    else:
        callback()


def _any_object(_: object) -> tuple[None]:
    return (None,)
