"""A client's attachment to a container's own process. It reads the run's log, and writes to a named pipe."""

import asyncio
import os
from collections.abc import AsyncGenerator
from contextlib import suppress

from minikube_py.api import Unavailable

from ..frames import log_frames
from .commands import write_pipe
from .logs import LogReader
from .runfolder import Launch, RunFolder
from .standalone import shim, stdio


class Attachment:
    def __init__(self, run: RunFolder, launch: Launch, *, stdin: bool) -> None:
        self._run = run
        self._launch = launch
        self._log = LogReader(run.path, 0)
        self._changed = asyncio.Event()
        self._is_finished = False
        self._input: int | None = None
        with suppress(OSError):  # The container takes no input, or no more.
            self._input = os.open(run.path / stdio.INPUT, os.O_WRONLY | os.O_NONBLOCK) if stdin else None

    def wake(self) -> None:
        self._changed.set()

    def finish(self) -> None:
        """Ends the output, after what has been logged by now."""
        self._is_finished = True
        self.wake()

    async def skip_earlier_output(self) -> None:
        await self._log()
        self._log.has_gap = False

    async def write(self, data: bytes) -> None:
        if self._input is not None:
            await write_pipe(self._input, data)

    async def end_input(self) -> None:
        """As with containerd, `stdinOnce` passes the end on to the container. Otherwise the client is detached."""
        if self._input is None:
            return
        os.close(self._input)
        self._input = None
        if self._launch.stdin_once and not self._launch.tty:
            self._run.send_command(shim.END_INPUT)
        else:
            self.finish()

    def resize(self, rows: int, columns: int) -> None:
        if self._launch.tty:
            with suppress(OSError):
                (self._run.path / stdio.SIZE).write_text(f"{rows} {columns}")
            self._run.send_command(shim.RESIZE)

    async def output(self) -> AsyncGenerator[tuple[int, bytes], None]:
        while True:
            self._changed.clear()
            was_finished, lines = self._is_finished, await self._log()
            if self._log.has_gap:
                raise Unavailable("the container printed faster than this client read, and output was lost")
            for frame in log_frames(lines):
                yield frame
            if was_finished:
                return
            await self._changed.wait()

    async def wait(self) -> int:
        return 0  # As in Kubernetes, the exit code is only in the pod's status.
