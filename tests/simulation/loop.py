"""An event loop that never waits: whenever no task can run, it jumps the clock to the next timer.

`InProcessCluster.advance` would not do here. It waits for every request to end before time moves on, and a delayed
request ends only when time has.
"""

import asyncio
import selectors
from math import inf

_MOST_TURNS_AT_ONE_MOMENT = 50_000


class Spinning(Exception):
    """Something keeps running without ever waiting."""


class SimulatedLoop(asyncio.SelectorEventLoop):
    """Its own timers, such as those of `asyncio.timeout`, follow the clock too."""

    def __init__(self, clock):
        self._clock, self._began = clock, clock.now()
        super().__init__(_Jumper(clock))

    def time(self):
        return self._clock.now() - self._began

    def run_in_executor(self, executor, function, *arguments):
        raise RuntimeError(f"{function} asks for a thread, with which a seed would not replay")


class _Jumper(selectors.SelectSelector):
    def __init__(self, clock):
        super().__init__()
        self._clock = clock
        self._turns = 0

    def select(self, timeout=None):
        if timeout == 0:
            self._turns += 1
            if self._turns > _MOST_TURNS_AT_ONE_MOMENT:
                self._turns = 0
                raise Spinning("the cluster never rests, though time stands still")
            return []
        self._turns = 0
        # A millisecond late, so that rounding cannot leave the loop's timer just ahead for ever.
        own = inf if timeout is None else self._clock.now() + timeout + 0.001
        if (moment := min(own, self._clock.next_deadline() or inf)) == inf:
            raise RuntimeError("everything waits, and no timer is set")
        self._clock.jump_to(moment)
        return []
