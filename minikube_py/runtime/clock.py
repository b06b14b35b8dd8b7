"""The source of every timestamp and timer, which tests replace so that they need not wait."""

import asyncio
import heapq
import math
import time
from collections.abc import Callable, Hashable
from itertools import count
from typing import Protocol, Self

from msgspec import Struct

from minikube_py.api.meta.times import MicroTime, Time, time_of_second

_LEAST_STEP_SECONDS = 1.0  # A smaller step back may be only the time between reading the two clocks.


class Timer(Protocol):
    def cancel(self) -> None: ...


class Routine(float):
    """The period of work, such as a heartbeat, whose rounds are all alike for as long as nothing else changes.

    It is used like any other delay. A clock that jumps may leave out all rounds but the last before something else
    happens, or before the time `until`, from which a round may find something new.
    """

    name: Hashable
    until: float

    def __new__(cls, seconds: float, *, name: Hashable = None, until: float = math.inf) -> Self:
        delay = super().__new__(cls, seconds)
        delay.name, delay.until = name, until
        return delay


class Watchdog(float):
    """The delay of a check that the `Routine` of that name still runs. It is put off when rounds are left out."""

    routine: Hashable

    def __new__(cls, seconds: float, *, routine: Hashable) -> Self:
        delay = super().__new__(cls, seconds)
        delay.routine = routine
        return delay


class Clock:
    """The wall clock. It keeps running if the machine's clock is set back, so that no deadline is delayed."""

    _last_unique = 0
    _lead = -math.inf  # The most by which the wall has been ahead of the monotonic clock.

    def now(self) -> float:
        """Seconds since the epoch."""
        wall, ticks = time.time(), time.monotonic()
        if (lead := wall - ticks) > self._lead:
            self._lead = lead
        return wall if lead > self._lead - _LEAST_STEP_SECONDS else ticks + self._lead

    def timestamp(self) -> Time:
        return time_of_second(int(self.now()))

    def micro_timestamp(self) -> MicroTime:
        return MicroTime.at(self.now())

    def unique_nanoseconds(self) -> int:
        """The time, never the same twice, even on a clock that stands still."""
        self._last_unique = max(self._last_unique + 1, int(self.now() * 1e9))
        return self._last_unique

    def call_later(self, delay: float, callback: Callable[[], object]) -> Timer:
        return asyncio.get_running_loop().call_later(delay, callback)

    async def sleep(self, seconds: float) -> None:
        fired = asyncio.Event()
        timer = self.call_later(seconds, fired.set)
        try:
            await fired.wait()
        finally:
            timer.cancel()


class ShiftedClock(Clock):
    """Runs `offset` seconds ahead of the wall."""

    def __init__(self, offset: float = 0.0) -> None:
        self.offset = offset

    def now(self) -> float:
        return super().now() + self.offset


class _Timer(Struct, order=True):
    deadline: float
    sequence: int  # Unique, so callbacks are never compared.
    callback: Callable[[], object] | None
    delay: float

    def cancel(self) -> None:
        self.callback = None


class JumpingClock(Clock):
    """A clock that can be moved forward. Between jumps it runs at wall speed, or stands at `frozen_at`."""

    def __init__(self, *, frozen_at: float | None = None) -> None:
        self._frozen = frozen_at is not None
        self._offset = frozen_at or 0.0
        self._timers: list[_Timer] = []
        self._sequence = count()
        self._wakeup: Timer | None = None
        self._last_change = 0  # Timers with a higher sequence number were set since then.
        self._skipped_to = -math.inf

    def now(self) -> float:
        return self._offset if self._frozen else super().now() + self._offset

    def call_later(self, delay: float, callback: Callable[[], object]) -> Timer:
        timer = _Timer(self.now() + delay, next(self._sequence), callback, delay)
        heapq.heappush(self._timers, timer)
        if self._timers[0] is timer:
            self._schedule_wakeup()
        return timer

    def next_deadline(self) -> float | None:
        while self._timers and self._timers[0].callback is None:
            heapq.heappop(self._timers)
        return self._timers[0].deadline if self._timers else None

    def jump_to(self, moment: float) -> None:
        """Moves forward, never back, and fires every timer that is then due."""
        if moment > self.now():
            self._offset = moment if self._frozen else moment - super().now()
        due = max(moment, self.now())
        while (deadline := self.next_deadline()) is not None and deadline <= due:
            if callback := heapq.heappop(self._timers).callback:
                callback()
        self._schedule_wakeup()

    def note_change(self) -> None:
        """Says that something other than a `Routine` has happened, so that the next round of each is not left out."""
        self._last_change = next(self._sequence)

    def skip_routines(self, end: float) -> None:
        """Puts off each `Routine` to its last round before any other timer, or before `end`."""
        if self.now() < self._skipped_to:
            return
        routines: list[_Timer] = []
        named: dict[Hashable, _Timer] = {}
        watchdogs: list[tuple[_Timer, _Timer]] = []
        while (deadline := self.next_deadline()) is not None and deadline <= end:
            timer = self._timers[0]
            if isinstance(timer.delay, Routine) and timer.sequence > self._last_change:
                routines.append(timer)
                named[timer.delay.name] = timer
                end = min(end, timer.delay.until)
            elif isinstance(timer.delay, Watchdog) and timer.delay.routine in named:
                watchdogs.append((timer, named[timer.delay.routine]))
            else:
                end = deadline
                break
            heapq.heappop(self._timers)
        for timer in routines:
            timer.deadline += max(0, (end - timer.deadline) // timer.delay) * timer.delay
            heapq.heappush(self._timers, timer)
        for timer, routine in watchdogs:
            timer.deadline = max(timer.deadline, routine.deadline + routine.delay / 2)
            heapq.heappush(self._timers, timer)
        self._skipped_to = end

    def _forget(self) -> None:
        self._timers.clear()

    def _schedule_wakeup(self) -> None:
        if self._wakeup is not None:
            self._wakeup.cancel()
        if (deadline := self.next_deadline()) is not None and (not self._frozen or deadline <= self.now()):
            self._wakeup = super().call_later(deadline - self.now(), lambda: self.jump_to(self.now()))
