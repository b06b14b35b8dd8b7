"""The folder of one run of a container, through which the agent and the run's shim communicate."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from ..cri import MAX_MESSAGE_BYTES
from .standalone import launcher, shim

T = TypeVar("T")

ID_VARIABLE = "MKP_CONTAINER_ID"

_POLL_SECONDS = 0.01
_STOP_TIMEOUT_SECONDS = shim.QUIT_SECONDS + 3


class Confinement(Struct, frozen=True):
    hostname: str
    bubblewrap: tuple[str, ...]  # The command line that makes the container's file system.
    user: int
    group: int


class Launch(Struct, frozen=True, kw_only=True):
    id: str
    image: str
    command: tuple[str, ...]
    environment: dict[str, str]
    directory: str
    keeps_stdin: bool = False
    stdin_once: bool = False
    tty: bool = False
    has_namespaces: bool = False
    termination_file: str = ""
    confinement: Confinement | None = None


class Started(Struct, frozen=True):
    time: float
    group: int
    session: int


class Ended(Struct, frozen=True):
    time: float
    code: int
    error: str = ""  # Why it could not start.
    was_asked_to_stop: bool = False
    is_lost: bool = False  # Its shim was killed, so the code is not known.


class RunFolder:
    """The folder ROOT/POD-UID/runs/CONTAINER/NUMBER: launch and exit records, logs, and two named pipes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.pod_folder = path.parent.parent.parent
        self.launch_file = path / shim.LAUNCH
        self._commands = path / "orders"
        self._events = path / "news"

    def launch(self) -> Launch | None:
        return self._read(shim.LAUNCH, Launch)

    def started(self) -> Started | None:
        return self._read(shim.STARTED, Started)

    def ended(self) -> Ended | None:
        return self._read(shim.ENDED, Ended)

    def create(self, launch: Launch) -> None:
        remove_tree(self.path)
        self.path.mkdir(0o700, parents=True)
        self.launch_file.touch(0o600)
        self.launch_file.write_bytes(msgspec.json.encode(launch))
        os.mkfifo(self._commands, 0o600)
        os.mkfifo(self._events, 0o600)

    def listen(self) -> int:
        """Opens the event pipe. It has a byte to read after each change, and is at its end when there is no shim."""
        return os.open(self._events, os.O_RDONLY | os.O_NONBLOCK)

    def spawn(self, namespaces: list[int]) -> subprocess.Popen[bytes]:
        """Starts the shim; call `listen` first. The shim inherits the pipes, so it is detectable from the start."""
        ends = namespaces.copy()
        try:
            ends.insert(0, os.open(self._commands, os.O_RDWR))
            ends.insert(1, os.open(self._events, os.O_WRONLY | os.O_NONBLOCK))
            return subprocess.Popen(
                launcher.command("shim", self.pod_folder, self.path, *ends),
                env={},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=ends,
                start_new_session=True,
            )
        finally:
            for end in ends:
                os.close(end)

    def send_command(self, command: bytes) -> bool:
        """Sends a command to the shim, and returns whether there is a shim to receive it."""
        try:
            pipe = os.open(self._commands, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return False
        with suppress(OSError):
            os.write(pipe, command)
        os.close(pipe)
        return True

    def has_shim(self) -> bool:
        return self.send_command(b"")

    def conclude(self) -> Ended:
        """Returns how a run ended, once its shim has gone. If the shim was killed, kills what it left behind."""
        if (ended := self.ended()) is None:
            if (started := self.started()) and (launch := self.launch()) and not launch.has_namespaces:
                _kill_group(started, launch.id)
            ended = self.record(Ended(time.time(), 128 + signal.SIGKILL, is_lost=True))
        return ended

    def termination_message(self) -> str:
        """The end of the run's termination file. The first call moves it here, so that no later run reports it."""
        kept = self.path / "termination-log"
        try:
            if not kept.exists():
                kept.touch()
                if (launch := self.launch()) and os.path.isfile(launch.termination_file):
                    os.replace(launch.termination_file, kept)
            with kept.open("rb") as file:
                file.seek(max(kept.stat().st_size - MAX_MESSAGE_BYTES, 0))
                return file.read(MAX_MESSAGE_BYTES).decode(errors="surrogateescape")
        except OSError:
            return ""

    def record(self, ended: Ended) -> Ended:
        with suppress(OSError):
            (self.path / shim.ENDED).write_bytes(msgspec.json.encode(ended))
        return ended

    def _read(self, name: str, shape: type[T]) -> T | None:
        try:
            return msgspec.json.decode((self.path / name).read_bytes(), type=shape)
        except (OSError, msgspec.DecodeError):
            return None


def runs_in(pod_folder: Path) -> Iterator[RunFolder]:
    return (RunFolder(path) for path in pod_folder.glob("runs/*/*") if path.name.isdecimal())


def stop_all(*pod_folders: Path) -> None:
    """Ends every container of those pods, and blocks until they have gone."""
    runs = [run for folder in pod_folders for run in runs_in(folder) if not run.ended()]
    left = [run for run in runs if run.send_command(shim.QUIT)]
    give_up = time.monotonic() + _STOP_TIMEOUT_SECONDS
    while (left := [run for run in left if run.has_shim()]) and time.monotonic() < give_up:
        time.sleep(_POLL_SECONDS)
    for run in runs:
        if run.started():
            run.conclude()
    kill_daemons(*(run for folder in pod_folders for run in runs_in(folder)))


def kill_daemons(*runs: RunFolder) -> None:
    """Kills processes that left the process group of a run without namespaces, found by `ID_VARIABLE`."""
    ids = {launch.id for run in runs if (launch := run.launch()) and not launch.has_namespaces}
    if not ids:
        return
    import psutil

    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).environ().get(ID_VARIABLE) in ids:
                process.kill()


def remove_tree(path: Path) -> None:
    """Removes a folder, even where a process has made it read-only. Links are not followed."""
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                with suppress(OSError):
                    folder.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)


def _kill_group(started: Started, container_id: str) -> None:
    """Kills a run's process group, once a member proves to be the container's: pids can be reused."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if (os.getpgid(process.pid), os.getsid(process.pid)) != (started.group, started.session):
                continue
            is_leader = process.pid == started.group and abs(process.create_time() - started.time) < 2
            if is_leader or process.environ().get(ID_VARIABLE) == container_id:
                os.killpg(started.group, signal.SIGKILL)
                return
