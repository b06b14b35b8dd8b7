"""Commands that run in a container, for exec, probes and hooks. Each runs under an `exec_shim`."""

import asyncio
import os
import subprocess
import termios
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress

from minikube_py.api.kubelet import STDERR, STDOUT

from .runfolder import RunFolder
from .standalone import launcher

_POLL_SECONDS = 0.001
_LINGER_SECONDS = 0.5
_READ_BYTES = 64 * 1024
_END_OF_FILE = b"\x04"


class ExecCommand:
    def __init__(self, run: RunFolder, command: Sequence[str], *, tty: bool) -> None:
        self._tty = tty
        self._open: set[int] = set()  # This side's descriptors.
        try:
            with ExitStack() as theirs:
                lifeline, self._lifeline = self._pair(os.pipe(), 1, theirs)
                if tty:
                    terminal, self._input = self._pair(os.openpty(), 0, theirs)
                    streams, self._outputs = [terminal] * 3, {STDOUT: os.dup(self._input)}
                    self._open.add(self._outputs[STDOUT])
                else:
                    stdin, self._input = self._pair(os.pipe(), 1, theirs)
                    (stdout, out), (stderr, err) = (self._pair(os.pipe(), 0, theirs) for _ in range(2))
                    streams, self._outputs = [stdin, stdout, stderr], {STDOUT: out, STDERR: err}
                self._process = subprocess.Popen(
                    launcher.command("exec_shim", run.pod_folder, run.launch_file, lifeline, *command),
                    env={},
                    stdin=streams[0],
                    stdout=streams[1],
                    stderr=streams[2],
                    pass_fds=[lifeline],
                    start_new_session=True,
                )
        except BaseException:
            self._close(*self._open)
            raise

    async def write(self, data: bytes) -> None:
        if self._input in self._open:
            await write_pipe(self._input, data)

    async def end_input(self) -> None:
        if self._tty:
            await self.write(_END_OF_FILE)
        else:
            self._close(self._input)

    def resize(self, rows: int, columns: int) -> None:
        if self._tty:
            termios.tcsetwinsize(self._input, (rows, columns))

    async def output(self) -> AsyncGenerator[tuple[int, bytes], None]:
        reads = {asyncio.create_task(read_pipe(source)): channel for channel, source in self._outputs.items()}
        try:
            while reads:
                was_over = self._process.poll() is not None
                done, _ = await asyncio.wait(reads, timeout=_LINGER_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                if was_over and not done:
                    return  # A process that has left the group holds the stream open.
                for task in done:
                    channel = reads.pop(task)
                    if data := task.result():
                        yield channel, data
                        reads[asyncio.create_task(read_pipe(self._outputs[channel]))] = channel
        finally:
            for task in reads:
                task.cancel()
            await asyncio.gather(*reads, return_exceptions=True)

    async def wait(self) -> int:
        return await exit_of(self._process)

    def kill(self) -> None:
        self._close(self._lifeline)

    async def close(self) -> None:
        self._close(*self._open)
        await self.wait()

    def _pair(self, ends: tuple[int, int], ours: int, theirs: ExitStack) -> tuple[int, int]:
        """Returns the command's end of a pipe or terminal, and then the agent's."""
        os.set_blocking(ends[ours], False)
        self._open.add(ends[ours])
        theirs.callback(os.close, ends[1 - ours])
        return ends[1 - ours], ends[ours]

    def _close(self, *descriptors: int) -> None:
        for descriptor in self._open.intersection(descriptors):
            self._open.remove(descriptor)
            with suppress(OSError):
                os.close(descriptor)


@asynccontextmanager
async def running_command(
    run: RunFolder, command: Sequence[str], peers: set[ExecCommand], *, tty: bool
) -> AsyncIterator[ExecCommand]:
    """Starts a command, keeps it in `peers` while it runs, and kills it when the block ends."""
    peers.add(started := ExecCommand(run, command, tty=tty))
    try:
        yield started
    finally:
        peers.remove(started)
        await started.close()


async def exit_of(process: subprocess.Popen[bytes]) -> int:
    """Polls for the exit code of a process that has closed its output, and so should be about to exit."""
    delay = _POLL_SECONDS
    while (code := process.poll()) is None:
        await asyncio.sleep(delay := min(2 * delay, _LINGER_SECONDS))
    return code


async def read_pipe(descriptor: int) -> bytes:
    """Reads a non-blocking pipe or terminal. Returns b"" at its end, which a terminal reports as an error."""
    loop = asyncio.get_running_loop()
    while True:
        try:
            return os.read(descriptor, _READ_BYTES)
        except BlockingIOError:
            await until_ready(descriptor, loop.add_reader, loop.remove_reader)
        except OSError:
            return b""


async def write_pipe(descriptor: int, data: bytes) -> None:
    """Writes to a non-blocking pipe or terminal. The data is dropped if the reader has gone."""
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data:
            try:
                data = data[os.write(descriptor, data) :]
            except BlockingIOError:
                await until_ready(descriptor, loop.add_writer, loop.remove_writer)


async def until_ready(descriptor: int, add: Callable[..., object], remove: Callable[[int], object]) -> None:
    add(descriptor, (ready := asyncio.Event()).set)
    try:
        await ready.wait()
    finally:
        remove(descriptor)
