"""The agent's handle on one run of a container, which it controls through the run's shim."""

import asyncio
import os
import subprocess
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from math import inf

from minikube_py.api import BadRequest
from minikube_py.runtime import Clock

from ..cri import LOST_MESSAGE, Command, ContainerRun, CreateContainerError, Termination
from .attach import Attachment
from .commands import ExecCommand, exit_of, read_pipe, running_command
from .host import why_it_cannot_run
from .probes import Execute, Prober
from .runfolder import Ended, Launch, RunFolder, kill_daemons
from .standalone import shim

_POLL_SECONDS = 2  # Not every system reports that a named pipe's writer has gone.


class Container:
    def __init__(
        self,
        run: ContainerRun,
        folder: RunFolder,
        launch: Launch,
        clock: Clock,
        changed: Callable[[], None],
        printed: Callable[[], None],
        prober: Callable[[Execute], Prober],
    ) -> None:
        self.run = run
        self.folder = folder
        self.has_begun = asyncio.Event()  # Also set if it fails to start.
        self.stop_wanted = asyncio.Event()
        self._launch = launch
        self._clock = clock
        self._changed = changed
        self._printed = printed
        self._ended: Ended | None = None
        self._commands: set[ExecCommand] = set()
        self._attachments: set[Attachment] = set()
        self._prober = prober(self.execute)

    async def supervise(self, namespaces: Callable[[], Awaitable[list[int]]] | None) -> None:
        """Starts the shim, or with None reattaches to a running one, and follows it until the container exits."""
        try:
            if namespaces and (why := self._why_it_cannot_run(self._launch.command)):
                self._ended = self.folder.record(Ended(time.time(), shim.START_ERROR, why))
            else:
                await self._follow(await namespaces() if namespaces else None)
        except (OSError, ValueError, CreateContainerError) as error:
            self.folder.send_command(shim.KILL)
            self._ended = self.folder.record(Ended(time.time(), shim.START_ERROR, str(error)))
        finally:
            for command in self._commands:
                command.kill()
            for attachment in self._attachments:
                attachment.finish()
            self.has_begun.set()
            self._changed()

    def observe(self) -> float:
        now = self._clock.now()
        if self._ended:
            conclude(self.run, self._ended, now, self.folder.termination_message())
        elif now < self.run.killed_at:
            return self.run.killed_at
        else:
            self.folder.send_command(shim.KILL)
        return inf

    def execute(self, command: Sequence[str], *, tty: bool = False) -> AbstractAsyncContextManager[Command]:
        if self._ended:
            raise BadRequest("the container is not running")
        if why := self._why_it_cannot_run(command):
            raise BadRequest(why)
        return running_command(self.folder, command, self._commands, tty=tty)

    @asynccontextmanager
    async def attach(self, *, stdin: bool) -> AsyncIterator[Command]:
        if self._ended:
            raise BadRequest("the container is not running")
        self._attachments.add(attachment := Attachment(self.folder, self._launch, stdin=stdin))
        try:
            await attachment.skip_earlier_output()
            yield attachment
        finally:
            self._attachments.remove(attachment)
            await attachment.end_input()

    def _why_it_cannot_run(self, command: Sequence[str]) -> str:
        launch = self._launch  # A confined container has other files, so only its shim can tell.
        return "" if launch.confinement else why_it_cannot_run(command, launch.environment, launch.directory)

    async def _follow(self, namespaces: list[int] | None) -> None:
        events = self.folder.listen()
        process: subprocess.Popen[bytes] | None = None
        try:
            process = None if namespaces is None else self.folder.spawn(namespaces)
            while not self.folder.started() and await self._wait_for_event(events):
                pass
            if self.folder.started():
                self.has_begun.set()
                async with asyncio.TaskGroup() as group:
                    started = [group.create_task(each) for each in (self._prober.watch(), self._stop_when_wanted())]
                    while await self._wait_for_event(events):
                        self._printed()
                        for attachment in self._attachments:
                            attachment.wake()
                    for task in started:
                        task.cancel()
            if not self._launch.has_namespaces:
                await asyncio.to_thread(kill_daemons, self.folder)
            self._ended = self.folder.conclude()
        finally:
            os.close(events)
            if process:
                self.folder.send_command(shim.QUIT)
                await exit_of(process)

    async def _wait_for_event(self, events: int) -> bool:
        """Waits for the shim to report a change. Returns False once the shim has exited."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                return bool(await read_pipe(events))
        return self.folder.has_shim()

    async def _stop_when_wanted(self) -> None:
        await self.stop_wanted.wait()
        await self._prober.before_stop()
        self.folder.send_command(shim.TERMINATE)


def conclude(run: ContainerRun, ended: Ended, moment: float, message: str = "") -> None:
    if ended.was_asked_to_stop and run.asked_to_stop is None:
        run.asked_to_stop = moment
    if ended.is_lost:
        run.termination = Termination(ended.code, "ContainerStatusUnknown", moment, LOST_MESSAGE)
    elif ended.error:
        run.termination = Termination(ended.code, "StartError", moment, ended.error)
    else:
        run.termination = Termination(ended.code, "Error" if ended.code else "Completed", moment, message)
