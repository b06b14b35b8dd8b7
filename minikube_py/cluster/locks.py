"""File locks that tell which of a cluster's processes are running.

Each of a cluster's processes holds a lock for as long as it lives, and the kernel names a lock's holder.
There is no pid file, so none can go stale and name an unrelated process.
"""

import fcntl
import os
import struct
import sys
from pathlib import Path

from minikube_py.cluster.folder import ClusterError

# C's `struct flock`, whose fields each system puts in an order of its own.
_LAYOUT, _FIELDS = (
    ("qqihh", ("start", "length", "pid", "type", "whence"))
    if sys.platform == "darwin"
    else ("hhqqi0q", ("type", "whence", "start", "length", "pid"))
)


def hold(lock: Path) -> int:
    """Takes the lock until this process ends, and returns its descriptor."""
    descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        os.close(descriptor)
        raise ClusterError(f"{lock} is held by the process {holder(lock)}: run `mkp down` first") from None
    return descriptor


def is_held(lock: Path) -> bool:
    try:
        return holder(lock) is not None
    except ClusterError:  # The holder is in another container or on another machine.
        return True


def holder(lock: Path) -> int | None:
    """The pid of the lock's holder. The holder must not call this: closing any descriptor of the file unlocks it."""
    question = struct.pack(_LAYOUT, *(fcntl.F_WRLCK if field == "type" else 0 for field in _FIELDS))
    try:
        with lock.open("rb") as file:
            reply = fcntl.fcntl(file, fcntl.F_GETLK, question)
    except (FileNotFoundError, NotADirectoryError):
        return None
    answer: dict[str, int] = dict(zip(_FIELDS, struct.unpack(_LAYOUT, reply), strict=True))
    if answer["type"] == fcntl.F_UNLCK:
        return None
    if answer["pid"] <= 0:
        raise ClusterError(f"{lock} is held from another container or machine: run mkp there")
    return answer["pid"]
