"""Logs each time that the event loop is held up, if `MKP_LOG_STALLS` is set."""

import asyncio
import logging
import os
from time import perf_counter, thread_time

log = logging.getLogger(__name__)

_BEAT_SECONDS = 0.005
_SHORTEST_SECONDS = 0.02


def log_stalls() -> None:
    """Starts the check. It is off by default, since its timer keeps an idle process awake."""
    loop = asyncio.get_running_loop()

    def beat(due: float, cpu_before: float) -> None:
        now, cpu = perf_counter(), thread_time()
        if now - due > _SHORTEST_SECONDS:
            log.info("stalled for %.0f ms, with %.0f ms of CPU", 1000 * (now - due), 1000 * (cpu - cpu_before))
        loop.call_later(_BEAT_SECONDS, beat, now + _BEAT_SECONDS, cpu)

    if os.environ.get("MKP_LOG_STALLS"):
        beat(perf_counter(), thread_time())
