"""What a process takes from this machine: variables, and the program to run."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

LONGEST_STRING = 128 * 1024 - 1  # Linux's limit on one argument, and on one NAME=VALUE.

_INHERITED = ("PATH", "LANG", "LANGUAGE", "TZ", "TMPDIR", "USER", "LOGNAME")


def inherited() -> dict[str, str]:
    """The agent's variables that stand in for an image's ENV. As with ENV, `$(NAME)` does not see them."""
    kept = {name: value for name, value in os.environ.items() if name in _INHERITED or name.startswith("LC_")}
    path, beside_mkp = kept.get("PATH", os.defpath).split(os.pathsep), str(Path(sys.executable).parent)
    return kept | {"PATH": os.pathsep.join(dict.fromkeys([*path, beside_mkp]))}


def why_it_cannot_run(command: Sequence[str], environment: Mapping[str, str], directory: str) -> str:
    """The error that starting the command would give, or "" if none is foreseen."""
    strings = {f"the variable {name}": f"{name}={value}" for name, value in environment.items()}
    strings |= {f"argument {index}": argument for index, argument in enumerate(command)}
    program = command[0]
    for what, text in strings.items():
        if "\0" in text:
            return f"exec {program}: invalid argument: {what} holds a NUL byte"
        if len(text.encode()) > LONGEST_STRING:
            return f"exec {program}: argument list too long: {what} is over {LONGEST_STRING} bytes"
    if not os.path.isdir(directory):
        return f'chdir to cwd ("{directory}") failed: no such directory'
    if "/" not in program:
        path = os.pathsep.join(os.path.join(directory, each) for each in environment["PATH"].split(os.pathsep))
        return "" if shutil.which(program, path=path) else f'exec: "{program}": executable file not found in $PATH'
    if not os.path.exists(file := os.path.join(directory, program)):
        return f'exec: "{program}": stat {program}: no such file or directory'
    return "" if shutil.which(file) else f'exec: "{program}": permission denied'
