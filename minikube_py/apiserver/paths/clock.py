"""The path /clock: the cluster's time, and a way to move it."""

import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.times import parse_duration
from minikube_py.runtime.clock import Clock

LONGEST_ADVANCE_HOURS = 365 * 24

# Advances the clock by some seconds, yielding how many have passed. Raises `TimeoutError` if the cluster never idles.
Mover = Callable[[float], AsyncGenerator[float, None]]


class ClockPath:
    def __init__(self, clock: Clock) -> None:
        self.mover: Mover | None = None  # Set only when one process runs all the cluster's timers.
        self._clock = clock

    @property
    def offset(self) -> float:
        """The seconds by which the cluster's clock is ahead of real time."""
        return round(self._clock.now() - time.time(), 3) or 0.0  # Never -0.0.

    def read(self) -> Response:
        return Response(encode({"now": self._clock.now(), "offset": self.offset, "movable": self.mover is not None}))

    def advance(self, request: Request) -> Response:
        """Advances the clock as the response streams, since a request in flight would keep the cluster from idling."""
        try:
            seconds = parse_duration((request.parameters or {}).get("advance", ""))
        except ValueError as error:
            raise BadRequest(f"advance: {error}") from None
        if seconds > LONGEST_ADVANCE_HOURS * 3600:
            raise BadRequest(f"one advance is at most {LONGEST_ADVANCE_HOURS}h")
        if self.mover is None:
            raise BadRequest("only the clock of a cluster that was started with --single-process can be moved")
        return Response(b"", stream=self._progress(self.mover(seconds)))

    async def _progress(self, moving: AsyncGenerator[float, None]) -> AsyncGenerator[bytes, None]:
        async with aclosing(moving):
            try:
                async for passed in moving:
                    yield encode({"now": self._clock.now(), "passed": passed}) + b"\n"
            except TimeoutError:
                yield encode({"error": "the cluster does not become idle, so its clock cannot advance"}) + b"\n"
            except OSError as error:
                yield encode({"error": f"the cluster cannot save its time: {error}"}) + b"\n"
