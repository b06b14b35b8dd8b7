"""Batching of messages, for both ends of the Exchange stream."""

import asyncio
from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")

BATCH_BYTES = 512 * 1024


class Outbox(Generic[T]):
    """A queue that batches the items added while the previous message is being sent. It never waits on a timer."""

    def __init__(self) -> None:
        self._items: deque[tuple[T, int]] = deque()
        self._filled = asyncio.Event()

    def put(self, item: T, size: int) -> None:
        self._items.append((item, size))
        self._filled.set()

    async def take(self) -> list[T]:
        if not self._items:
            await self._filled.wait()
        batch, room = [], BATCH_BYTES
        while self._items and room > 0:
            item, size = self._items.popleft()
            batch.append(item)
            room -= size
        if not self._items:
            self._filled.clear()
        return batch
