"""Works out a container's file system, for bubblewrap: the machine's files to read, with its own on top."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

_ROOT, _TMP = Path("/"), Path("/tmp")
# These are the container's own. /run holds the sockets of the machine's services, such as Docker's.
_FRESH = {Path("/proc"): "--proc", Path("/dev"): "--dev", Path("/run"): "--tmpfs"}


class Bind(NamedTuple):
    source: Path
    target: str
    is_read_only: bool = False


def bubblewrap_arguments(
    binds: Sequence[Bind], directory: str, named: Iterable[str], private: Iterable[Path], *, read_only_root: bool
) -> list[str]:
    """`named` are paths that the container is given, and `private` those of the machine that it must not see."""
    # Later layers win. Each says whether the machine's files show there, and how it is mounted.
    layers: dict[Path, tuple[bool, list[str]]] = {_ROOT: (True, [])}
    layers |= {path: (False, [option, str(path)]) for path, option in _FRESH.items()}
    own = {_real(each.target): each for each in binds}
    layers |= {path: (False, ["--bind", str(each.source), str(path)]) for path, each in own.items()}

    def shows(path: Path) -> bool:
        return layers[max(filter(path.is_relative_to, layers), key=lambda each: len(each.parts))][0]

    hidden = {_real(each) for each in (*private, *_kubeconfigs()) if os.path.exists(each)}
    for path in sorted(set(_under_tmp([directory, sys.prefix, sys.base_prefix, *named]))):
        if not shows(path) and path not in own and not any(map(path.is_relative_to, hidden)):
            layers[path] = True, ["--ro-bind", str(path), str(path)]
    for path in filter(shows, sorted(filter(os.path.isdir, hidden))):
        layers[path] = False, ["--tmpfs", str(path)]
    # A folder of the machine is rebuilt from its entries if it lacks a mount point, or has a file to hide.
    # A mount on top of that file would fall off when the file is replaced.
    points = {path: each.source.is_dir() for path, each in own.items()} | {_real(directory): True}
    missing = [path for path, is_dir in points.items() if not (os.path.isdir if is_dir else os.path.isfile)(path)]
    left_out = {*missing, *filter(shows, hidden)}
    rebuilt = {next(filter(os.path.isdir, path.parents)) for path in left_out if shows(path.parent)}
    rebuilt = set(filter(shows, rebuilt)) - {_ROOT}
    for folder in (_ROOT, *rebuilt):
        layers[folder] = True, [*_rebuilt(folder, without={*layers, *left_out})]
    if (start := _real(directory)) in missing and shows(start):
        layers[start] = False, ["--tmpfs", str(start)]  # As if the image had it.
    read_only = [*sorted(rebuilt), *(path for path, each in own.items() if each.is_read_only)]
    read_only += [_ROOT] * read_only_root
    return [
        *(word for path in sorted(layers) for word in layers[path][1]),
        *["--dir", str(start)] * (not shows(start)),
        *(word for path in read_only for word in ("--remount-ro", str(path))),
    ]


def _rebuilt(folder: Path, without: set[Path]) -> Iterator[str]:
    yield from ("--tmpfs", str(folder)) if folder != _ROOT else ()
    with suppress(PermissionError):
        for entry in folder.iterdir():
            if os.path.islink(entry):
                yield from ("--symlink", os.readlink(entry), str(entry))
            elif entry not in without:
                yield from ("--ro-bind-try", str(entry), str(entry))


def _under_tmp(paths: Iterable[str]) -> Iterator[Path]:
    """What a container needs of the machine's /tmp: a script's folder, or an interpreter's whole environment."""
    for text in filter(os.path.exists, filter(os.path.isabs, paths)):
        for path in {Path(os.path.normpath(text)), _real(text)}:
            if path.is_relative_to(_TMP):
                folder = path if path.is_dir() else path.parent.parent if path.parent.name == "bin" else path.parent
                yield from {_real(each) for each in (path if folder == _TMP else folder, path)} - {_TMP}


def _kubeconfigs() -> Iterator[Path]:
    """The user's credentials. A test's fixture changes KUBECONFIG, so its value at the process's start counts too."""
    at_start = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    values = [each.removeprefix("KUBECONFIG=") for each in at_start if each.startswith("KUBECONFIG=")]
    named = os.pathsep.join([*values, os.environ.get("KUBECONFIG", "")]).split(os.pathsep)
    yield from (Path(each) for each in named if os.path.isfile(each))
    yield from (Path.home() / ".kube", Path.home() / ".kube/config", platformdirs.user_data_path("mkp"))


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
