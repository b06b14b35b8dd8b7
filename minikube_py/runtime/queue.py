"""The work queue, as in client-go: a key is queued once however often it is added, and never runs twice at once."""

import asyncio
import heapq
from collections.abc import Callable, Hashable
from functools import partial
from itertools import count
from typing import Generic, TypeVar

from minikube_py.runtime.clock import Clock, Timer

K = TypeVar("K", bound=Hashable)

_MOST_OBJECTS_UNPACED = 100
_PAUSE_SECONDS_PER_OBJECT = 100e-6  # More than a pass and the API server spend on one object.


class WorkQueue(Generic[K]):
    """First in, first out, among keys of equal `priority`; a higher one goes first.

    While the queue has work it is a member of the set `busy`, by which the manager knows whether it is idle.
    """

    def __init__(
        self, clock: Clock, priority: Callable[[K], int] | None = None, busy: set[object] | None = None
    ) -> None:
        self._busy = set() if busy is None else busy
        self.clock = clock
        self._priority = priority
        self._size_of: Callable[[K], int] | None = None
        self._pause: Callable[[float, Callable[[], None]], None] = _in_real_time
        self._arrivals = count()
        # Invariant: a key is in `_heap` exactly when it is dirty and not running.
        self._heap: list[tuple[int, int, K]] = []
        self._dirty: set[K] = set()
        self._running: set[K] = set()
        self._timers: dict[K, tuple[float, Timer]] = {}
        self._not_empty = asyncio.Event()

    @property
    def busy_keys(self) -> set[K]:
        return self._dirty | self._running

    @property
    def is_idle(self) -> bool:
        return not self._dirty and not self._running

    def pace_by(self, size_of: Callable[[K], int]) -> None:
        """Makes a key pause after a pass, in proportion to `size_of(key)`: the number of objects that a pass reads.

        Otherwise a Service of a thousand pods, reconciled for every change to one, would take all the processor time.
        """
        self._size_of = size_of

    def add(self, key: K) -> None:
        if key not in self._dirty:
            self._dirty.add(key)
            self._busy.add(self)
            if key not in self._running:
                self._push(key)

    def add_after(self, key: K, delay: float) -> None:
        """Adds the key after a delay. A key has one timer: the earliest that was asked for."""
        deadline = self.clock.now() + delay
        if key in self._timers and self._timers[key][0] <= deadline:
            return
        self.cancel_timer(key)
        self._timers[key] = deadline, self.clock.call_later(delay, lambda: self._timer_fired(key))

    def cancel_timer(self, key: K) -> None:
        if waiting := self._timers.pop(key, None):
            waiting[1].cancel()

    def cancel_timers(self) -> None:
        for key in list(self._timers):
            self.cancel_timer(key)

    async def take(self) -> K:
        """Waits for the next key. The key is not handed out again until `done` is called."""
        while not self._heap:
            self._not_empty.clear()
            await self._not_empty.wait()
        key = heapq.heappop(self._heap)[-1]
        self._dirty.remove(key)
        self._running.add(key)
        return key

    def done(self, key: K) -> None:
        if self._size_of and (size := self._size_of(key)) > _MOST_OBJECTS_UNPACED:
            self._pause(size * _PAUSE_SECONDS_PER_OBJECT, partial(self._release, key))
        else:
            self._release(key)

    def _release(self, key: K) -> None:
        self._running.remove(key)
        if key in self._dirty:
            self._push(key)
        elif self.is_idle:
            self._busy.remove(self)

    def _push(self, key: K) -> None:
        heapq.heappush(self._heap, (-self._priority(key) if self._priority else 0, next(self._arrivals), key))
        self._not_empty.set()

    def _timer_fired(self, key: K) -> None:
        del self._timers[key]
        self.add(key)


def _in_real_time(seconds: float, callback: Callable[[], None]) -> None:
    """Not on the cluster's clock, since it is processor time that is being shared."""
    asyncio.get_running_loop().call_later(seconds, callback)
