"""Ways to run work concurrently that leave no task behind."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any

_WRITES_PER_TURN = 128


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


async def together(writes: Iterable[Awaitable[object]]) -> None:
    """Issues writes concurrently, so that they share a message and an fsync. All end before a failure is raised.

    Other tasks run while very many are being issued, so `writes` must not be a live view of a cache.
    """
    started: list[asyncio.Future[object]] = []
    try:
        for write in writes:
            started.append(asyncio.ensure_future(write))
            if len(started) % _WRITES_PER_TURN == 0:
                await asyncio.sleep(0)
    except BaseException:
        for each in started:
            each.cancel()
        raise
    for outcome in await asyncio.gather(*started, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
