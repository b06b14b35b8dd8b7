"""Shares the event loop between long work and everything else, such as the renewal of a lease."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import TypeVar

from minikube_py.runtime.clock import Clock

T = TypeVar("T")

SLICE_SECONDS = 0.01


class TimeSlice:
    """Limits how long some work runs in one turn of the event loop.

    Time is read from the cluster's clock. If that is frozen nothing waits, so a seeded simulation repeats exactly.
    """

    def __init__(self, clock: Clock) -> None:
        self.waiting = 0  # How many tasks are in `wait`.
        self._clock = clock
        self._began: float | None = None

    async def wait(self) -> None:
        """Returns at once if this turn has time left, and otherwise in a later turn that has."""
        self.waiting += 1
        try:
            while self._began is not None and self._clock.now() - self._began > SLICE_SECONDS:
                await asyncio.sleep(0)
        finally:
            self.waiting -= 1
        if self._began is None:
            self._began = self._clock.now()
            asyncio.get_running_loop().call_soon(self._end)

    async def chunks(self, items: Sequence[T], size: int) -> AsyncIterator[Sequence[T]]:
        """Yields the items a few at a time, and waits whenever this turn's time is used up."""
        for start in range(0, len(items), size):
            await self.wait()
            yield items[start : start + size]

    def _end(self) -> None:
        self._began = None
