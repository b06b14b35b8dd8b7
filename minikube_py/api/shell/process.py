"""What a played program can do: print, sleep, and use variables and files. Everything is counted against a limit."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from minikube_py.api.kubelet import STDERR, STDOUT
from minikube_py.api.shell.files import File, FileSystem, absolute, names_in
from minikube_py.api.shell.tree import Unplayable

MOST_STEPS = 25_000  # A step is a command, or a hundred characters that are expanded or printed.
_CHARACTERS_A_STEP = 100
LEAST_CHARGE = 5  # In characters, for a word or statement however short. Nothing that takes time may be free.


class Surroundings(NamedTuple):
    """All that a command can see. Times within a play are in milliseconds since `started`."""

    variables: Mapping[str, str] = {}
    history: Sequence[tuple[int, FileSystem]] = ((0, FileSystem()),)  # The files, from each time on.
    directory: str = "/"
    hostname: str = ""
    started: float = 0.0
    stdin: str | None = ""  # None if it is open, and nothing has come.


class Output(NamedTuple):
    time: int
    channel: int
    text: str


class Paused(Exception):
    """The play has reached the end of the time that was asked for, or waits for ever."""

    def __init__(self, wakes_at: float = inf, *, wants_input: bool = False) -> None:
        self.wakes_at = wakes_at
        self.wants_input = wants_input


class TooManySteps(Unplayable):
    def __init__(self) -> None:
        super().__init__(f"it takes more than {MOST_STEPS:,} steps")


# Where a stream goes: to one of the container's channels, a file's path, or the list of a $(...).
Sink = int | str | list[str]


@dataclass
class Machine:
    """The state that all the processes of a play share."""

    surroundings: Surroundings
    until: float = inf
    # The output that is wanted. Regular loops jump over the rest.
    since: float = 0
    tail: int | None = None
    most_steps: int = MOST_STEPS
    now: int = 0
    steps: float = 0
    output: list[Output] = field(default_factory=list)
    written: dict[str, list[str]] = field(default_factory=dict)  # Each file's text, in pieces.
    has_read_stdin: bool = False
    last_variables: Mapping[str, str] | None = None  # The outermost shell's, once it has run its last line.
    last_options: tuple[str, ...] = ()  # Its options then, by their names for `set -o`.
    # These counts tell a `LoopWatch` whether the next turn of a loop may differ from the last.
    decisions: int = 0  # Tests, and arithmetic other than sums.
    changes: int = 0  # Files written and clock readings.

    def charge(self, characters: int = _CHARACTERS_A_STEP) -> None:
        self.steps += characters / _CHARACTERS_A_STEP
        if self.steps > self.most_steps:
            raise TooManySteps

    def sleep(self, milliseconds: float) -> None:
        if (wakes_at := self.now + milliseconds) > self.until or wakes_at == inf:
            raise Paused(wakes_at)
        self.now = round(wakes_at)

    @contextmanager
    def reading(self, text: str) -> Iterator[None]:
        """Within the block, stdin is that text."""
        outer = self.surroundings, self.has_read_stdin
        self.surroundings, self.has_read_stdin = self.surroundings._replace(stdin=text), False
        try:
            yield
        finally:
            self.surroundings, self.has_read_stdin = outer

    @contextmanager
    def writing_to_a_pipe(self) -> Iterator[None]:
        """A pipeline is played from left to right, which is right only if no writer waits."""
        began = self.now
        try:
            yield
        except Paused as paused:
            if paused.wants_input:
                raise
        else:
            if self.now == began:
                return
        raise Unplayable("mkp does not play a pipe from a command that takes time")

    @property
    def era(self) -> int:
        """Which version of the files is current: an index into the history."""
        return bisect_right(self.surroundings.history, self.now, lo=1, key=lambda each: each[0]) - 1

    @property
    def next_era_at(self) -> float:
        return next((time for time, _ in self.surroundings.history[self.era + 1 :]), inf)

    @property
    def file_system(self) -> FileSystem:
        return self.surroundings.history[self.era][1]

    def written_files(self) -> dict[str, File]:
        return {path: File(as_bytes("".join(pieces))) for path, pieces in self.written.items()}


@dataclass
class Process:
    machine: Machine
    variables: dict[str, str]  # Its environment.
    sinks: Mapping[int, Sink]

    def print(self, text: str, channel: int = STDOUT) -> None:
        machine = self.machine
        machine.charge(LEAST_CHARGE + len(text))
        match self.sinks[channel]:
            case list() as captured:
                captured.append(text)
            case int() as channel if text:
                machine.output.append(Output(machine.now, channel, text))
            case str() as path if path != "/dev/null":
                machine.written[path].append(text)
                machine.changes += 1

    def fail(self, message: str, status: int = 1) -> int:
        self.print(f"{message}\n", STDERR)
        return status

    def read_stdin(self) -> str:
        if (text := self.machine.surroundings.stdin) is None:
            raise Paused(wants_input=True)
        is_used, self.machine.has_read_stdin = self.machine.has_read_stdin, True
        return "" if is_used else text

    def path(self, name: str) -> str:
        return absolute(self.machine.surroundings.directory, name)

    def file(self, name: str) -> File | None:
        if (pieces := self.machine.written.get(path := self.path(name))) is not None:
            data = as_bytes("".join(pieces))
            self.machine.charge(len(pieces) + len(data) // 100)  # Joining is far cheaper than printing.
            return File(data)
        return self.machine.file_system.files.get(path)

    def folder(self, name: str) -> list[str] | None:
        """The names in a folder, or None if there is no such folder."""
        system, path = self.machine.file_system, self.path(name)
        paths = [*system.files, *system.mounts, *self.machine.written, "/tmp", self.path("")]
        self.machine.charge(len(paths))
        if not name or self.file(name):
            return None
        if path not in system.mounts:
            system.require_known(path)
        return names if (names := names_in(path, paths)) or path in paths else None


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
