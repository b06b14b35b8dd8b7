"""The parent process of one container, like containerd's shim: `shim POD_FOLDER FOLDER COMMANDS EVENTS HUB...`.

It starts the container's process, writes its log, signals its process group on command, and records its exit. COMMANDS
and EVENTS are descriptors of the folder's two named pipes, through which a restarted agent can reattach. The agent
therefore never signals a pid, which by then might have been reused.
"""

import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from selectors import EVENT_READ, DefaultSelector

from . import namespaces
from .stdio import Stdio

LAUNCH, STARTED, ENDED = "launch.json", "started.json", "ended.json"
TERMINATE, KILL, QUIT = b"T", b"K", b"Q"  # QUIT is TERMINATE, then KILL after QUIT_SECONDS.
END_INPUT, RESIZE = b"E", b"R"
QUIT_SECONDS = 1.5
ABANDONED_SECONDS = 30  # The shim quits after this long without an agent.
LOG_BYTES = 5 * 1024 * 1024  # The size of each of the two log files that are kept.
START_ERROR = 128

_READ_BYTES = 64 * 1024
_LINE_BYTES = 16 * 1024
_DRAIN_SECONDS = 0.5
_TICK_SECONDS = 1.0
_TYPING_SECONDS = 0.01  # Between tries to write to a terminal that is full.
_NEVER = float("inf")


class LogWriter:
    """Writes 0.log, 1.log and so on. A record is `TIME F TEXT`, or `TIME P TEXT` if no line ends there.

    For a stderr that is kept apart, the letters are in lower case.
    """

    def __init__(self) -> None:
        self._number = self._size = 0
        self._unfinished = b""

    def add(self, data: bytes) -> None:
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        stamp = b"%.6f" % time.time()
        self._append(b"".join([b"%s F %s\n" % (stamp, line) for line in lines]))
        if len(self._unfinished) >= _LINE_BYTES:
            self.flush()

    def add_at_once(self, data: bytes, *, is_stderr: bool) -> None:
        """Does not wait for the end of a line, so that an attached client sees a prompt."""
        *lines, rest = data.split(b"\n")
        stamp, (full, partial) = b"%.6f" % time.time(), b"fp" if is_stderr else b"FP"
        records = [b"%s %c %s\n" % (stamp, full, line) for line in lines]
        self._append(b"".join(records) + (b"%s %c %s\n" % (stamp, partial, rest) if rest else b""))

    def flush(self) -> None:
        if self._unfinished:
            self._append(b"%.6f P %s\n" % (time.time(), self._unfinished))
            self._unfinished = b""

    def _append(self, records: bytes) -> None:
        with suppress(OSError):  # A full disk loses output, but does not stop the container.
            if self._size and self._size + len(records) > LOG_BYTES:
                self._number, self._size = self._number + 1, 0
                if self._number >= 2:
                    os.unlink(f"{self._number - 2}.log")
            with open(f"{self._number}.log", "ab") as file:
                self._size += file.write(records)


class Shim:
    def __init__(self, process: "subprocess.Popen[bytes]", stdio: Stdio, commands: int, events: int) -> None:
        self.was_asked_to_stop = False
        self._process = process
        self._stdio = stdio
        self._outputs = [each for each in (stdio.stdout, stdio.stderr) if each is not None]
        self._commands = commands
        self._events = events
        self._log = LogWriter()
        self._kill_at = _NEVER
        self._last_heard = time.monotonic()

    def supervise(self, signals: int, container: ExitStack) -> int:
        """Runs until the process exits, kills what is left of the container, and returns the exit code."""
        stdio = self._stdio
        try:
            while self._process.poll() is None:
                keyboard = [] if stdio.keyboard is None or stdio.untyped else [stdio.keyboard]
                tick = _TYPING_SECONDS if stdio.untyped else _TICK_SECONDS
                timeout = max(min(tick, self._kill_at - time.monotonic()), 0)
                for source in readable([*self._outputs, *keyboard, self._commands, signals], timeout):
                    if source in self._outputs:
                        self._log_output(source)
                    elif source in keyboard:
                        stdio.untyped = os.read(source, _READ_BYTES)
                    else:
                        data = os.read(source, _READ_BYTES)
                        self._handle_commands(data if source == self._commands else QUIT * (signal.SIGTERM in data))
                stdio.type()
                self._check_agent()
        finally:
            self._signal(signal.SIGKILL)
            container.close()
        self._drain()
        return exit_code(self._process)

    def _log_output(self, source: int) -> None:
        try:
            data = os.read(source, _READ_BYTES)
        except BlockingIOError:
            return
        except OSError:  # This is how a terminal reports its end.
            data = b""
        if not data:
            self._outputs.remove(source)
        elif self._stdio.is_interactive:
            self._log.add_at_once(data, is_stderr=source == self._stdio.stderr)
        else:
            self._log.add(data)

    def _handle_commands(self, commands: bytes) -> None:
        if END_INPUT in commands:
            self._stdio.end_input()
        if RESIZE in commands:
            self._stdio.resize()
        if any(each in commands for each in (TERMINATE, KILL, QUIT)) and not self.was_asked_to_stop:
            self.was_asked_to_stop = True
            self._signal(signal.SIGTERM)
        if QUIT in commands:
            self._kill_at = min(self._kill_at, time.monotonic() + QUIT_SECONDS)
        if KILL in commands:
            self._signal(signal.SIGKILL)

    def _check_agent(self) -> None:
        now = time.monotonic()
        if notify_agent(self._events):
            self._last_heard = now
        elif now > self._last_heard + ABANDONED_SECONDS:
            self._handle_commands(QUIT)
        if now >= self._kill_at:
            self._kill_at = _NEVER
            self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)

    def _drain(self) -> None:
        """Logs the remaining output, for a limited time: an escaped process may hold the pipe open for ever."""
        give_up = time.monotonic() + _DRAIN_SECONDS
        while self._outputs and (ready := readable(self._outputs, max(give_up - time.monotonic(), 0))):
            for source in ready:
                self._log_output(source)
            if time.monotonic() > give_up:
                break
        self._log.flush()


def exit_code(process: "subprocess.Popen[bytes]") -> int:
    """Waits for the exit code, which is 128 + N after signal N."""
    return 128 - code if (code := process.wait()) < 0 else code


def readable(sources: list[int], seconds: float | None = None) -> list[int]:
    """The descriptors that are ready to read. `select` would refuse those above 1023, which a busy agent passes."""
    with DefaultSelector() as selector:
        for source in sources:
            selector.register(source, EVENT_READ)
        return [key.fd for key, _ in selector.select(seconds)]


def notify_agent(events: int) -> bool:
    """Tells the agent that the run's folder changed, and returns whether an agent is listening."""
    try:
        with suppress(BlockingIOError):
            os.write(events, b".")
    except BrokenPipeError:
        return False
    return True


def record(name: str, **facts: object) -> None:
    with open(f"{name}.draft", "w") as file:
        json.dump({"time": time.time(), **facts}, file)
    os.replace(f"{name}.draft", name)


def catch_signals() -> int:
    """Returns a pipe that receives each signal's number. Catching them also resets ignored ones for children."""
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)
    return signals


def main(pod_folder: str, folder: str, commands: str, events: str, *from_hub: str) -> None:
    signals, container = catch_signals(), ExitStack()
    with open(os.path.join(folder, LAUNCH), "rb") as file:
        launch = json.load(file)
    confinement, home = launch.get("confinement"), os.open(folder, os.O_RDONLY)
    try:
        try:
            if launch["has_namespaces"]:
                connection = namespaces.create_container(pod_folder, launch["id"], confinement, from_hub)
                container.callback(namespaces.end_container, connection)
        finally:
            os.chdir(home)  # Its path is not among a confined container's files.
        stdio = Stdio(stdin=launch["keeps_stdin"], tty=launch["tty"])

        def prepare() -> None:
            stdio.take_terminal()
            namespaces.drop_rights(confinement)

        process = subprocess.Popen(
            launch["command"],
            env=({"TERM": "xterm"} if launch["tty"] else {}) | launch["environment"],
            cwd=launch["directory"],
            stdin=stdio.theirs[0],
            stdout=stdio.theirs[1],
            stderr=stdio.theirs[2],
            start_new_session=launch["tty"],
            process_group=None if launch["tty"] else 0,
            preexec_fn=prepare,
        )
        stdio.close_theirs()
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        record(ENDED, code=START_ERROR, error=f"exec {launch['command'][0]}: {error}")
    else:
        with suppress(OSError):
            record(STARTED, group=process.pid, session=process.pid if launch["tty"] else os.getpid())
        notify_agent(int(events))
        shim = Shim(process, stdio, int(commands), int(events))
        record(ENDED, code=shim.supervise(signals, container), was_asked_to_stop=shim.was_asked_to_stop)
    notify_agent(int(events))
