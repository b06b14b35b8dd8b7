"""Moves long computations off the event loop, so that one request cannot hold up the others."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from minikube_py.api import cel

R = TypeVar("R")

LARGEST_INLINE = 32 * 1024

_left_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("left_loop", default=None)


async def offload_if_large(size: int, work: Callable[[], R]) -> R:
    """Runs `work` here if its input has few bytes and its CEL proves cheap, and otherwise on a thread.

    The work must touch nothing but its own request, and be safe to start twice.
    """
    if size <= LARGEST_INLINE:
        try:
            return cel.briefly(work)
        except cel.Interrupted:
            pass
    return await asyncio.to_thread(_away_from, asyncio.get_running_loop(), work)


def on_loop(read: Callable[[], R]) -> R:
    """Lets work that may be on a thread read what only the event loop may touch, such as an index of a watch cache."""

    async def run() -> R:
        return read()

    return asyncio.run_coroutine_threadsafe(run(), loop).result() if (loop := _left_loop.get()) else read()


def _away_from(loop: asyncio.AbstractEventLoop, work: Callable[[], R]) -> R:
    _left_loop.set(loop)
    return work()
