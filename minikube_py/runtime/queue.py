"""The work queue: keys wait once however often they are added, and never run twice at once."""

import asyncio
import heapq
from collections.abc import Callable, Hashable
from itertools import count
from typing import Generic, TypeVar

from minikube_py.runtime.clock import Clock, Timer

K = TypeVar("K", bound=Hashable)


class WorkQueue(Generic[K]):
    """First in, first out, among keys of equal `priority`; a higher one goes first.

    While it has work, it is in the set `busy`, which many may share.
    """

    def __init__(
        self, clock: Clock, priority: Callable[[K], int] | None = None, busy: set[object] | None = None
    ) -> None:
        self._busy = set() if busy is None else busy
        self.clock = clock
        self._priority = priority
        self._arrivals = count()
        # A key is in `_line` exactly when it is dirty and not running.
        self._line: list[tuple[int, int, K]] = []
        self._dirty: set[K] = set()
        self._running: set[K] = set()
        self._timers: dict[K, tuple[float, Timer]] = {}
        self._filled = asyncio.Event()

    @property
    def busy_keys(self) -> set[K]:
        return self._dirty | self._running

    @property
    def is_idle(self) -> bool:
        return not self._dirty and not self._running

    def add(self, key: K) -> None:
        if key not in self._dirty:
            self._dirty.add(key)
            self._busy.add(self)
            if key not in self._running:
                self._join_line(key)

    def add_after(self, key: K, delay: float) -> None:
        """A key has one timer: the earliest that was asked for."""
        deadline = self.clock.now() + delay
        if key in self._timers and self._timers[key][0] <= deadline:
            return
        self.cancel_timer(key)
        self._timers[key] = deadline, self.clock.call_later(delay, lambda: self._ring(key))

    def cancel_timer(self, key: K) -> None:
        if waiting := self._timers.pop(key, None):
            waiting[1].cancel()

    def cancel_timers(self) -> None:
        for key in list(self._timers):
            self.cancel_timer(key)

    async def take(self) -> K:
        """The next key, which is the caller's until it calls `done`."""
        while not self._line:
            self._filled.clear()
            await self._filled.wait()
        key = heapq.heappop(self._line)[-1]
        self._dirty.remove(key)
        self._running.add(key)
        return key

    def done(self, key: K) -> None:
        self._running.remove(key)
        if key in self._dirty:
            self._join_line(key)
        elif self.is_idle:
            self._busy.remove(self)

    def _join_line(self, key: K) -> None:
        heapq.heappush(self._line, (-self._priority(key) if self._priority else 0, next(self._arrivals), key))
        self._filled.set()

    def _ring(self, key: K) -> None:
        del self._timers[key]
        self.add(key)
