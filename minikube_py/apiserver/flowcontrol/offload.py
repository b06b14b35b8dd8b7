"""Moves long computations off the event loop, so that one request cannot hold up the others."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from minikube_py.api import cel

R = TypeVar("R")

LARGEST_INLINE = 32 * 1024


async def offload_if_large(size: int, work: Callable[[], R]) -> R:
    """Runs `work` here if its input has few bytes and its CEL proves cheap, and otherwise on a thread.

    The work must touch nothing but its own request, and be safe to start twice.
    """
    if size <= LARGEST_INLINE:
        try:
            return cel.briefly(work)
        except cel.Interrupted:
            pass
    return await asyncio.to_thread(work)
