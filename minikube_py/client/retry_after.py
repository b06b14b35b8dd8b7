"""Waits as long as an overloaded server asks, and tries again. It has done nothing with a request that it refused."""

import asyncio
from collections.abc import Awaitable, Callable
from random import uniform

from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import ApiError, TooManyRequests

MOST_RETRIES = 10
_LONGEST_SECONDS = 30


def retry_after(error: ApiError) -> float:
    """The seconds that an overloaded server asks for, or 0. A 429 with a cause, such as an eviction's, is an answer."""
    seconds = (error.details or {}).get("retryAfterSeconds")
    is_overload = isinstance(error, TooManyRequests) and not error.causes
    return min(seconds, _LONGEST_SECONDS) if is_overload and isinstance(seconds, int) and seconds > 0 else 0


async def patiently(send: Callable[[Request], Awaitable[Response]], request: Request) -> Response:
    for _ in range(MOST_RETRIES):
        try:
            return await send(request)
        except TooManyRequests as error:
            if not (seconds := retry_after(error)):
                raise
        await asyncio.sleep(seconds * uniform(1, 1.5))  # So that those refused together do not return together.
    return await send(request)
