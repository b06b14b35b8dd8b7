"""A background task that lasts as long as an `async with` block."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any


@asynccontextmanager
async def beside(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Runs `work` until the block ends. A crash of `work` ends the block, and is raised without an ExceptionGroup."""
    host, task = asyncio.current_task(), asyncio.create_task(work)

    def interrupt_host(ended: asyncio.Task[None]) -> None:
        if host and not ended.cancelled() and ended.exception():
            host.cancel()

    task.add_done_callback(interrupt_host)
    try:
        yield
    finally:
        task.remove_done_callback(interrupt_host)
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
