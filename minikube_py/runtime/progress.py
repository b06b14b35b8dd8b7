"""Lets tasks wait for an informer's cache to catch up."""

import asyncio
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count


class Progress:
    def __init__(self) -> None:
        self._has_ended = False
        self._changed = asyncio.Event()
        # Thousands may wait for a revision each, so they are in a heap and a change wakes only those that are due.
        self._waiters: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = count()

    async def until(self, holds: Callable[[], bool]) -> None:
        while not (holds() or self._has_ended):
            await self._changed.wait()

    async def until_announced(self, revision: int) -> None:
        if not self._has_ended:
            reached = asyncio.get_running_loop().create_future()
            heappush(self._waiters, (revision, next(self._arrivals), reached))
            await reached

    def announce(self, revision: int) -> None:
        self._changed.set()
        self._changed.clear()
        while self._waiters and (self._has_ended or self._waiters[0][0] <= revision):
            if not (reached := heappop(self._waiters)[-1]).done():
                reached.set_result(None)

    def end(self) -> None:
        """Ends every wait, present and future."""
        self._has_ended = True
        self.announce(0)
