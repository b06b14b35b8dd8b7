"""Exec in a simulated container: a PodBehavior's answer, or else the command is played."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Mapping, Sequence
from math import inf
from typing import TypeVar

from minikube_py.api.addons.mkp_v1 import ExecAnswer
from minikube_py.api.kubelet import STDERR, STDOUT
from minikube_py.api.shell.files import File
from minikube_py.api.shell.player import Play, is_bare_shell, is_unfinished, only_copies_input, play
from minikube_py.api.shell.process import Surroundings, as_text
from minikube_py.api.shell.tree import Unplayable
from minikube_py.runtime import Clock

from ..cri import CreateContainerError
from ..frames import text_frames
from .terminal import Keystroke, Terminal

_T = TypeVar("_T")

_CANNOT_START, _NOT_FOUND, _INTERRUPTED, _KILLED = 126, 127, 130, 137
_LONGEST_INPUT = 2 * 1024 * 1024
_LEAST_WAKE_SECONDS = 0.05


class SimulatedCommand:
    """An exec in a simulated container. `look` reads its surroundings, and `keep` stores the files that it writes."""

    def __init__(
        self,
        clock: Clock,
        look: Callable[[], Awaitable[Surroundings]],
        keep: Callable[[Surroundings, Mapping[str, File]], None],
        *,
        tty: bool,
    ) -> None:
        self._clock = clock
        self._look, self._keep = look, keep
        self._terminal = Terminal() if tty else None
        self._input = asyncio.Queue[bytes](maxsize=64)  # An empty chunk ends it.
        self._output = asyncio.Queue[tuple[int, bytes] | None](maxsize=4)
        self._playing: asyncio.Task[object] | None = None  # What Ctrl-C cancels.
        self._status = 0

    @property
    def has_read_all_input(self) -> bool:
        return self._input.empty()

    async def write(self, data: bytes) -> None:
        for echo, entered, interrupts in (
            self._terminal.type(data) if self._terminal else [Keystroke(b"", data or None)]
        ):
            if echo:
                await self._output.put((STDOUT, echo))
            if interrupts and self._playing:
                self._playing.cancel()
            if entered is not None:
                await self._input.put(entered)

    async def end_input(self) -> None:
        await self._input.put(b"")

    def resize(self, rows: int, columns: int) -> None:
        """Nothing that is played depends on the terminal's size."""

    async def output(self) -> AsyncGenerator[tuple[int, bytes], None]:
        while chunk := await self._output.get():
            yield chunk

    async def wait(self) -> int:
        return self._status

    async def run(self, command: Sequence[str], answer: ExecAnswer | None, container_end: asyncio.Event) -> None:
        async with asyncio.TaskGroup() as tasks:
            work, end = tasks.create_task(self._work(command, answer)), tasks.create_task(container_end.wait())
            await asyncio.wait([work, end], return_when=asyncio.FIRST_COMPLETED)
            end.cancel()
            if work.cancel():
                self._status = _KILLED
        await self._output.put(None)

    async def _work(self, command: Sequence[str], answer: ExecAnswer | None) -> None:
        try:
            await self._dispatch(command, answer)
        except CreateContainerError as error:  # Its variables or files cannot be built.
            await self._print(STDERR, f"{command[0]}: {error}\n")
            self._status = _CANNOT_START

    async def _dispatch(self, command: Sequence[str], answer: ExecAnswer | None) -> None:
        if answer:
            await self._print(STDOUT, answer.stdout)
            await self._print(STDERR, answer.stderr)
            self._status = answer.code
        elif is_bare_shell(command):
            await self._converse(command[0])
        elif only_copies_input(command):
            self._status = 0 if await self._interruptibly(self._copy_input()) else _INTERRUPTED
        else:
            await self._perform(command, await self._look())

    async def _interruptibly(self, work: Coroutine[object, object, _T]) -> _T | None:
        """The result of the work, or None if Ctrl-C ends it."""
        self._playing = task = asyncio.create_task(work)
        try:
            await asyncio.wait([task])
            return None if task.cancelled() else task.result()
        finally:
            task.cancel()

    async def _copy_input(self) -> bool:
        while data := await self._input.get():
            await self._print(STDOUT, as_text(data))
        return True

    async def _converse(self, shell: str) -> None:
        """Plays each statement of the input as it comes. Variables, options and the last status carry over."""
        variables: Mapping[str, str] | None = (await self._look()).variables
        pending = script = ""
        options: Sequence[str] = ()
        is_open = True
        while variables is not None and (is_open or pending or script):
            if "\n" not in pending and is_open and len(pending) < _LONGEST_INPUT:
                await self._print(STDOUT, ("> " if script else "/ # ") if self._terminal else "")
                is_open = bool(data := await self._input.get())
                pending += as_text(data)
                continue
            await asyncio.sleep(0)  # Each line of a long statement parses it anew.
            line, _, pending = pending.partition("\n")
            script += f"{line}\n"
            if not ((is_open or pending) and is_unfinished(script)):
                surroundings = (await self._look())._replace(variables=variables)
                prelude = f"(exit {self._status}) && :\n"  # Sets $? without tripping `set -e`.
                flags = [word for each in options for word in ("-o", each)]
                if played := await self._perform([shell, *flags, "-c", prelude + script], surroundings, ""):
                    variables, options = played.variables, played.options
                elif "errexit" in options:
                    return
                script = ""

    async def _perform(self, command: Sequence[str], around: Surroundings, stdin: str | None = None) -> Play | None:
        """Plays a command to its end. Returns None if it cannot be played, or is interrupted."""
        around = around._replace(stdin=stdin, started=self._clock.now())
        try:
            played = await self._interruptibly(self._in_time(command, around))
        except Unplayable as error:
            # An answer stands for a whole exec, and not for a line that is typed into its shell.
            hint = " A PodBehavior's `exec` can script the answer." if stdin is None else ""
            await self._print(STDERR, f"{command[0]}: this pod is simulated, and {error}.{hint}\n")
            self._status = _NOT_FOUND
            return None
        self._status = played.status or 0 if played else _INTERRUPTED
        if played:
            self._keep(around, played.written)
        return played

    async def _in_time(self, command: Sequence[str], around: Surroundings) -> Play:
        """Prints the command's output as the clock reaches it. A trial comes first, so none is played in part."""
        if (await play(command, around)).wants_input:
            around = around._replace(stdin=await self._whole_input(), started=self._clock.now())
            await play(command, around)
        seen = -1
        while True:
            now = max(round((self._clock.now() - around.started) * 1000), seen + 1)
            played = await play(command, around, until=now, since=max(seen, 0))
            for each in played.output:
                if each.time > seen:
                    await self._print(each.channel, each.text)
            if played.status is not None:
                return played
            if played.time == inf:
                await asyncio.Event().wait()
            seen = now
            await self._clock.sleep(max(around.started + played.time / 1000 - self._clock.now(), _LEAST_WAKE_SECONDS))

    async def _whole_input(self) -> str:
        data = bytearray()
        while chunk := await self._input.get():
            data += chunk
            if len(data) > _LONGEST_INPUT:
                raise Unplayable(f"its input is larger than {_LONGEST_INPUT >> 20} MiB")
        return as_text(bytes(data))

    async def _print(self, channel: int, text: str) -> None:
        if self._terminal:
            channel, text = STDOUT, text.replace("\n", "\r\n")
        for frame in text_frames(channel, text):
            await self._output.put(frame)
