"""Where every timestamp and timer comes from, so that tests can skip the waiting."""

import asyncio
import heapq
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

from minikube_py.api.meta.times import MicroTime, Time, time_of_second

_LEAST_STEP_SECONDS = 1.0  # Less may be only the time between reading the two clocks.


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock:
    """The wall clock. If the machine's clock is set back this one runs on, or every deadline would recede."""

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
        rang = asyncio.Event()
        timer = self.call_later(seconds, rang.set)
        try:
            await rang.wait()
        finally:
            timer.cancel()


class ShiftedClock(Clock):
    """Runs `offset` seconds ahead of the wall."""

    def __init__(self, offset: float = 0.0) -> None:
        self.offset = offset

    def now(self) -> float:
        return super().now() + self.offset


@dataclass(order=True, slots=True)
class _Alarm:
    deadline: float
    sequence: int
    callback: Callable[[], object] | None = field(compare=False)

    def cancel(self) -> None:
        self.callback = None


class JumpingClock(Clock):
    """A clock that can be moved forward. Between jumps it runs at wall speed, or stands at `frozen_at`."""

    def __init__(self, *, frozen_at: float | None = None) -> None:
        self._frozen = frozen_at is not None
        self._offset = frozen_at or 0.0
        self._alarms: list[_Alarm] = []
        self._sequence = count()
        self._wakeup: Timer | None = None

    def now(self) -> float:
        return self._offset if self._frozen else super().now() + self._offset

    def call_later(self, delay: float, callback: Callable[[], object]) -> Timer:
        alarm = _Alarm(self.now() + delay, next(self._sequence), callback)
        heapq.heappush(self._alarms, alarm)
        if self._alarms[0] is alarm:
            self._arm()
        return alarm

    def next_deadline(self) -> float | None:
        while self._alarms and self._alarms[0].callback is None:
            heapq.heappop(self._alarms)
        return self._alarms[0].deadline if self._alarms else None

    def jump_to(self, moment: float) -> None:
        """Moves forward, never back, and rings every timer that is then due."""
        if moment > self.now():
            self._offset = moment if self._frozen else moment - super().now()
        due = max(moment, self.now())
        while (deadline := self.next_deadline()) is not None and deadline <= due:
            if callback := heapq.heappop(self._alarms).callback:
                callback()
        self._arm()

    def _arm(self) -> None:
        if self._wakeup is not None:
            self._wakeup.cancel()
        if (deadline := self.next_deadline()) is not None and (not self._frozen or deadline <= self.now()):
            self._wakeup = super().call_later(deadline - self.now(), lambda: self.jump_to(self.now()))
