"""The files that a played command sees: the container's volumes, and a few that every container has."""

import posixpath
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from minikube_py.api.shell.tree import Unplayable


class File(NamedTuple):
    data: bytes
    mode: int = 0o644


class FileSystem(NamedTuple):
    """A container's files at one moment. Every path is absolute."""

    files: Mapping[str, File] = {}
    mounts: Mapping[str, bool] = {}  # Whether each is read-only. The root is among them.
    unknown: frozenset[str] = frozenset()  # The mounts that something else may have written to.
    image_paths: tuple[str, ...] = ()  # Where the image probably has files, which mkp cannot see.

    def mount_of(self, path: str) -> str:
        return max((each for each in self.mounts if is_within(path, each)), key=len, default="/")

    def is_read_only(self, path: str) -> bool:
        return self.mounts.get(self.mount_of(path), False)

    def require_known(self, path: str) -> None:
        if (mount := self.mount_of(path)) in self.unknown:
            raise Unplayable(f"mkp does not know what else has written to {mount}")
        if mount == "/" and any(is_within(path, each) for each in self.image_paths):
            raise Unplayable(f"mkp does not know what the image has at {path}")


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def absolute(folder: str, path: str) -> str:
    return "/" + posixpath.normpath(posixpath.join("/", folder, path)).lstrip("/")


def names_in(folder: str, paths: Iterable[str]) -> list[str]:
    prefix = f"{folder.rstrip('/')}/"
    return sorted({each[len(prefix) :].partition("/")[0] for each in paths if each.startswith(prefix)} - {""})
