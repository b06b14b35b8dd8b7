"""The controller loop, as in controller-runtime: changes become keys, and each key is reconciled from current state."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Generic

from minikube_py.api.meta.errors import AlreadyExists, ApiError, Conflict, NotFound
from minikube_py.api.meta.objects import Object, ObjectT, controller_of
from minikube_py.api.meta.resources import Key, group_of
from minikube_py.runtime.informer import Informer
from minikube_py.runtime.queue import K, WorkQueue
from minikube_py.runtime.time_slice import TimeSlice
from minikube_py.runtime.writes import OwnWrites, current_writes

log = logging.getLogger(__name__)

# A reconciler returns the seconds after which to run again even if nothing changes, or None. It raises to be retried.
Reconciler = Callable[[K], Awaitable[float | None]]

FIRST_RETRY_SECONDS = 0.005
LONGEST_RETRY_SECONDS = 300.0
_QUICK_RETRIES = 6


class Controller(Generic[K]):
    """Runs a reconciler for each queued key. A key runs again only once the caches show its last pass's writes."""

    def __init__(self, name: str, reconcile: Reconciler[K], queue: WorkQueue[K], workers: int) -> None:
        self.name = name
        self.queue = queue
        self.enqueue = self.queue.add
        self.errors: dict[K, Exception] = {}  # The error of each key whose last pass failed.
        self._reconcile = reconcile
        self._workers = asyncio.Semaphore(workers)
        self._slice = TimeSlice(queue.clock)
        self._failures: dict[K, int] = {}
        self._put_off: set[K] = set()

    @property
    def is_about_to_retry(self) -> bool:
        """Whether a key will run again in a moment: it has just failed, as after a conflict, or was put off."""
        return bool(self._put_off) or any(count <= _QUICK_RETRIES for count in self._failures.values())

    def put_off(self, key: K, seconds: float) -> None:
        """Requeues a key whose pass has left work for a moment later. Until then a test's cluster has not settled."""
        self._put_off.add(key)
        self.queue.add_after(key, seconds)

    def watch(self, informer: Informer[ObjectT], keys: Callable[[ObjectT], Iterable[K]] | None = None) -> None:
        """On each change, enqueues the object's own key, or the `keys` of its old and its new state."""
        enqueue: Callable[[Any], None] = self.enqueue

        def handle(old: ObjectT | None, new: ObjectT | None) -> None:
            if keys is None:
                if obj := old or new:
                    enqueue(obj.key)
                return
            for obj in (old, new):
                if obj is not None:
                    for key in keys(obj):
                        enqueue(key)

        informer.on_change(handle)

    def owns(self: "Controller[Key]", informer: Informer[Any], owner: type[Object]) -> None:
        """On each change, enqueues the object's controller (its managing owner) if that is of the kind `owner`."""
        kind, group, namespaced = owner.RESOURCE.kind, owner.RESOURCE.group, owner.RESOURCE.namespaced

        def handle(old: Object | None, new: Object | None) -> None:
            is_same = old and new and old.metadata.owner_references == new.metadata.owner_references
            for obj in (new,) if is_same else (old, new):
                if obj and (owner := controller_of(obj)) and (owner.kind, group_of(owner.api_version)) == (kind, group):
                    self.enqueue(Key(obj.metadata.namespace if namespaced else "", owner.name))

        informer.on_change(handle, owner_kind=kind)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as passes:
                while True:
                    await self._workers.acquire()
                    key = await self.queue.take()
                    while self._slice.waiting:  # Keeps this key from overtaking passes that wait for their turn.
                        await asyncio.sleep(0)
                    passes.create_task(self._process(key))
        finally:
            self.queue.cancel_timers()

    async def _process(self, key: K) -> None:
        await self._slice.wait()  # Hundreds of passes may have been started in one turn of the event loop.
        current_writes.set(writes := OwnWrites())
        self.queue.cancel_timer(key)
        self._put_off.discard(key)
        try:
            delay = await self._reconcile(key)
            if self._failures.pop(key, None):
                del self.errors[key]
        except Exception as error:
            delay = self._after_failure(key, error)
        if delay is not None:
            self.queue.add_after(key, delay)
        self._workers.release()
        await writes.until_cached()
        self.queue.done(key)

    def _after_failure(self, key: K, error: Exception) -> float:
        count = self._failures[key] = self._failures.get(key, 0) + 1
        self.errors[key] = error
        lost_a_race = isinstance(error, Conflict | NotFound | AlreadyExists) and count <= _QUICK_RETRIES
        level = logging.DEBUG if lost_a_race else logging.WARNING
        log.log(level, "%s: %s: %s", self.name, key, error, exc_info=not isinstance(error, ApiError))
        return min(FIRST_RETRY_SECONDS * 2.0 ** min(count - 1, 30), LONGEST_RETRY_SECONDS)
