"""Queues in which work waits: for the event loop's time, for a pause in other work, or for memory."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from minikube_py.runtime.clock import Clock

ROUND_SECONDS = 0.01
PAUSE_SECONDS = 0.025
LONGEST_HOLD_SECONDS = 0.2
_WOKEN_A_ROUND = 128
MANY_WATCHES = 16
_PAUSE_SECONDS_PER_WATCH = 400e-6  # Several times what it costs to send one batch.
_LONGEST_WATCH_PAUSE_SECONDS = 0.05


class RequestQueue:
    """Lets requests start until one round of the event loop has lasted `ROUND_SECONDS`. The rest wait, in order.

    Otherwise a thousand requests that arrive together would run in one round, and a lease would wait for all of them.
    """

    def __init__(self) -> None:
        self._callers = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._passed_over: list[asyncio.Future[None]] = []
        self._round_ends = 0.0
        self._is_scheduled = False

    def is_free(self) -> bool:
        return not self._callers and self._has_time()

    async def wait(self) -> None:
        self._callers += 1
        try:
            self._waiting.append(turn := asyncio.Future[None]())
            self._schedule()
            await turn
            while not self._has_time():
                self._passed_over.append(turn := asyncio.Future[None]())
                await turn
        finally:
            self._callers -= 1

    def _has_time(self) -> bool:
        if self._round_ends:
            return perf_counter() < self._round_ends
        self._round_ends = perf_counter() + ROUND_SECONDS
        self._schedule()
        return True

    def _schedule(self) -> None:
        if not self._is_scheduled:
            self._is_scheduled = True
            asyncio.get_running_loop().call_soon(self._next_round)

    def _next_round(self) -> None:
        self._round_ends, self._is_scheduled = 0.0, False
        self._waiting.extendleft(reversed(self._passed_over))
        self._passed_over.clear()
        if self._waiting:
            for _ in range(min(len(self._waiting), _WOKEN_A_ROUND)):
                if not (turn := self._waiting.popleft()).done():
                    turn.set_result(None)
            self._schedule()


class BackgroundQueue:
    """Holds work that nobody waits for until the server has a pause, or for `LONGEST_HOLD_SECONDS` if it has none.

    This is the one place where Events are throttled. A recorder sends its next batch when the last is answered.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._quiet_at = 0.0
        self._holding: asyncio.Task[None] | None = None

    def note_foreground_work(self) -> None:
        self._quiet_at = self._clock.now() + PAUSE_SECONDS

    async def wait(self) -> None:
        if self._holding is None and self._clock.now() < self._quiet_at:
            self._holding = asyncio.create_task(self._hold())
        if self._holding is not None:
            await asyncio.shield(self._holding)

    async def _hold(self) -> None:
        deadline = self._clock.now() + LONGEST_HOLD_SECONDS
        while (left := min(self._quiet_at, deadline) - self._clock.now()) > 0:
            await self._clock.sleep(left)
        self._holding = None


class WatchPacer:
    """Has watches pause after a batch if many have just sent one, so that their next batches are fewer and larger.

    A batch costs about the same whether it holds one event or fifty. A change after a quiet spell is never held up.
    """

    def __init__(self) -> None:
        self._senders = 0
        self._resumed = asyncio.Event()

    async def wait(self) -> None:
        if not self._senders:
            asyncio.get_running_loop().call_soon(self._end_round)
        self._senders += 1
        await self._resumed.wait()

    def _end_round(self) -> None:
        if self._senders < MANY_WATCHES:
            self._resume()
        else:
            seconds = min(self._senders * _PAUSE_SECONDS_PER_WATCH, _LONGEST_WATCH_PAUSE_SECONDS)
            asyncio.get_running_loop().call_later(seconds, self._resume)

    def _resume(self) -> None:
        self._senders = 0
        self._resumed.set()
        self._resumed.clear()


class ByteBudget:
    """Counts the bytes that are held. Once the count reaches the limit, further callers wait or are refused."""

    def __init__(self, limit: int) -> None:
        self.held = 0
        self._limit = limit
        self._lock = asyncio.Lock()
        self._freed = asyncio.Event()

    @property
    def is_spent(self) -> bool:
        return self.held >= self._limit

    async def wait(self) -> None:
        async with self._lock:
            while self.is_spent:
                self._freed.clear()
                await self._freed.wait()

    def give_back(self, size: int) -> None:
        self.held -= size
        self._freed.set()

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        self.held += size
        try:
            yield
        finally:
            self.give_back(size)
