"""Attach to a container whose command is played: a client watches its log, or gives it the input that it waits for."""

from collections.abc import AsyncGenerator, Callable
from functools import partial

from minikube_py.api.shell.process import as_text
from minikube_py.runtime import Clock

from ..cri import LogSource, RuntimeListener
from ..frames import log_frames
from .containers import SimulatedContainer
from .exec import SimulatedCommand
from .plays import log_lines

_MOST_LOGGED, _COST_OF_A_LINE = 1024 * 1024, 100  # In bytes of memory.


class _Attachment:
    def __init__(self, container: SimulatedContainer, *, stdin: bool) -> None:
        spec = container.spec
        self._container = container
        # As with containerd, `stdinOnce` passes the end of the input on. Otherwise that end detaches the client.
        self.ends_input = stdin and spec.stdin_once and not spec.tty
        self._may_detach = stdin and spec.stdin and not self.ends_input
        self._is_detached = False

    async def end_input(self) -> None:
        self._is_detached = self._may_detach

    def resize(self, rows: int, columns: int) -> None:
        """Nothing that is played depends on the terminal's size."""

    async def wait(self) -> int:
        return 0  # As in Kubernetes, the exit code is only in the pod's status.


class Watching(_Attachment):
    """Follows the log of a container in the pod with this UID."""

    def __init__(
        self, container: SimulatedContainer, log: LogSource, listener: RuntimeListener, uid: str, *, stdin: bool
    ) -> None:
        super().__init__(container, stdin=stdin)
        self._log = log
        self._next_change, self._wake = partial(listener.next_change, uid), partial(listener.notify_followers, uid)

    async def write(self, data: bytes) -> None:
        """The command reads nothing."""

    async def end_input(self) -> None:
        await super().end_input()
        self._wake()

    async def output(self) -> AsyncGenerator[tuple[int, bytes], None]:
        while True:
            # Taken before the read, so that nothing printed meanwhile is missed.
            change = None if self._container.ended.is_set() or self._is_detached else self._next_change()
            for frame in log_frames(await self._log()):
                yield frame
            if change is None:
                return
            await change.wait()


class Conversation(_Attachment):
    """Plays the container's command as an exec would. What it prints is logged, and its end is the container's."""

    def __init__(
        self, container: SimulatedContainer, command: SimulatedCommand, clock: Clock, printed: Callable[[], None]
    ) -> None:
        super().__init__(container, stdin=True)
        self.write = command.write
        self._command = command
        self._clock = clock
        self._printed = printed

    async def end_input(self) -> None:
        await super().end_input()
        await self._command.end_input()

    async def output(self) -> AsyncGenerator[tuple[int, bytes], None]:
        container = self._container
        logged = sum(len(line.text) + _COST_OF_A_LINE for line in container.scripted_log)
        async for channel, data in self._command.output():
            if logged < _MOST_LOGGED:
                lines = log_lines(self._clock.now(), channel, as_text(data))
                container.scripted_log += tuple(lines)
                logged += len(data) + _COST_OF_A_LINE * len(lines)
                self._printed()
            yield channel, data
        if not (self._is_detached and self._command.has_read_all_input):
            container.exit_code = await self._command.wait()
