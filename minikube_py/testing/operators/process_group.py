"""A program and all that it starts, which never outlive this process."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from time import monotonic

import psutil

# Its input is a pipe from this process, which closes however this process ends.
_GUARD = 'read line; kill -s KILL -- "-$0"'
_SECONDS_TO_EXIT = 2.0


class ProcessGroup:
    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], cwd: str | PathLike[str] | None, output: Path
    ) -> None:
        with output.open("ab") as log:
            self._leader = subprocess.Popen(
                command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD, str(self._leader.pid)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._members = [psutil.Process(self._leader.pid)]

    @property
    def has_exited(self) -> bool:
        """Whether the program has ended. It is not reaped yet, so that no other process gets the group's number."""
        return self._leader.returncode is not None or self._members[0].status() == psutil.STATUS_ZOMBIE

    def is_asleep(self, *, rescan: bool = False) -> bool:
        """Whether no thread is running or waiting for a processor, which a busy machine cannot feign.

        `rescan` first looks for new processes, which is slow.
        """
        if rescan:
            self._scan()
        return not any(map(_is_awake, self._members))

    async def terminate(self) -> None:
        """Asks it to exit, and gives it a moment to."""
        self._signal(signal.SIGTERM)
        deadline = monotonic() + _SECONDS_TO_EXIT
        while not self.has_exited and monotonic() < deadline:
            await asyncio.sleep(0.01)

    def kill(self) -> int:
        """Ends every process, and returns the program's exit code."""
        if self._leader.returncode is None:
            self._signal(signal.SIGKILL)
            self._guard.kill()
            self._guard.communicate()
        return self._leader.wait()

    def _scan(self) -> None:
        with suppress(psutil.Error):
            known = filter(psutil.Process.is_running, self._members[1:])
            self._members[1:] = {*known, *self._members[0].children(recursive=True)}

    def _signal(self, number: int) -> None:
        self._scan()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._leader.pid, number)
        for each in self._members[1:]:
            with suppress(psutil.Error, ProcessLookupError):
                if os.getpgid(each.pid) != self._leader.pid:
                    each.send_signal(number)


def _is_awake(process: psutil.Process) -> bool:
    awake = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    try:
        # On Linux a process's status is only that of its first thread.
        threads = [psutil.Process(each.id) for each in process.threads()] if sys.platform == "linux" else [process]
        return any(each.status() in awake for each in threads)
    except psutil.Error:
        return False
