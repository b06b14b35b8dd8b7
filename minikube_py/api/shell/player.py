"""Plays a command. The same command and surroundings give the same result, so output is recomputed, not stored."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import inf
from typing import NamedTuple

from minikube_py.api.kubelet import STDERR, STDOUT
from minikube_py.api.shell import tree
from minikube_py.api.shell.files import File
from minikube_py.api.shell.process import MOST_STEPS, Machine, Output, Paused, Process, Surroundings, TooManySteps
from minikube_py.api.shell.programs import PROGRAMS
from minikube_py.api.shell.shell import BUILT_IN, SHELLS, Invocation, Shell, checked, is_playable, program_name, unknown
from minikube_py.api.shell.tree import Unplayable

_STEPS_ON_THE_LOOP = 500  # A longer play goes to a thread.
_WITHOUT_FILES = {*BUILT_IN, *PROGRAMS} - {"cat", "ls", "test", "[", "exec"}


class Play(NamedTuple):
    status: int | None  # None while it has not ended.
    time: float  # When it ended or will next wake, in milliseconds.
    output: Sequence[Output]
    written: Mapping[str, File]
    wants_input: bool = False
    variables: Mapping[str, str] | None = None  # A shell's at its end, unless it left by `exit`.
    options: tuple[str, ...] = ()  # Its options then, by their names for `set -o`.


@lru_cache(maxsize=256)
def why_unplayable(command: tuple[str, ...]) -> str:
    """What the command's text alone shows that cannot be played, or ""."""
    try:
        _tree_of(command)
    except Unplayable as error:
        return str(error)
    return ""


def may_be_playable(command: Sequence[str]) -> bool:
    """A quick look at the first word, before any `$(NAME)` in it is expanded."""
    return bool(command) and (is_playable(command[0]) or "$(" in command[0])


def is_bare_shell(command: Sequence[str]) -> bool:
    return program_name(command[0]) in SHELLS and set(command[1:]) <= {"-i", "-l", "-il", "-li"}


def only_copies_input(command: Sequence[str]) -> bool:
    """Whether it is `cat` alone, perhaps in a shell. Unlike a play, that can answer before its input has ended."""
    if program_name(command[0]) in SHELLS and len(command) == 3 and command[1] == "-c":
        command = command[2].strip().removeprefix("exec ").split(" ")
    return [program_name(command[0]), *command[1:]] in (["cat"], ["cat", "-"])


def is_unfinished(script: str) -> bool:
    """Whether a shell would wait for more lines."""
    try:
        checked(script)
    except Unplayable as error:
        return isinstance(error, tree.Unfinished) or script.endswith("\\\n")
    return script.endswith("\\\n")


@lru_cache(maxsize=256)
def uses_files(command: tuple[str, ...]) -> bool:
    """Whether a command may use a file, so that the container's must be fetched. Raises `Unplayable`."""
    if (node := _tree_of(command)) is None:
        return program_name(command[0]) not in _WITHOUT_FILES
    for part in tree.walk(node):
        match part:
            case tree.Command(words=[name, *_]) if program_name(tree.literal(name) or "") not in _WITHOUT_FILES:
                return True
            case tree.Redirect(target=[_, *_] as target) if tree.literal(target) != "/dev/null":
                return True
            case tree.Text(text, False) if "*" in text or "?" in text:
                return True
    return False


async def play(
    command: Sequence[str], surroundings: Surroundings, *, until: float = inf, since: float = 0, tail: int | None = None
) -> Play:
    """Plays up to a time, or raises `Unplayable`. With no `until`, a loop that never ends is left after a few turns."""
    _tree_of(command)
    try:
        return _play(command, Machine(surroundings, until, since, tail, _STEPS_ON_THE_LOOP))
    except TooManySteps:
        # With `until`, the command has already passed the limit once. Printing its loops' last turns needs more steps.
        most_steps = MOST_STEPS if until == inf else 3 * MOST_STEPS
        return await asyncio.to_thread(_play, command, Machine(surroundings, until, since, tail, most_steps))


def _play(command: Sequence[str], machine: Machine) -> Play:
    process = Process(machine, dict(machine.surroundings.variables), {STDOUT: STDOUT, STDERR: STDERR})
    try:
        status = Shell(process).execute(command)
    except Paused as paused:
        return Play(None, paused.wakes_at, machine.output, machine.written_files(), paused.wants_input)
    ended = Play(status, machine.now, machine.output, machine.written_files())
    return ended._replace(variables=machine.last_variables, options=machine.last_options)


def _tree_of(command: Sequence[str]) -> tree.Node | None:
    if not is_playable(command[0]):
        raise unknown(command[0])
    script = Invocation.of(command).script if program_name(command[0]) in SHELLS else None
    return None if script is None else checked(script)
