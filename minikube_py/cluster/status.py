"""The status file of a running cluster, which is valid only while the process that wrote it is alive."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from minikube_py.cluster import locks
from minikube_py.cluster.folder import Folder


class Component(NamedTuple):
    name: str
    pid: int | None  # None between a failure and the next try.
    ready: bool
    restarts: int = 0
    log: str | None = None


class Status(NamedTuple):
    pid: int  # Of the supervisor, or of an API server that runs alone.
    components: list[Component]

    @property
    def ready(self) -> bool:
        return bool(self.components) and all(each.ready for each in self.components)


def publish(folder: Folder, pid: int, components: Iterable[Component]) -> None:
    data = json.dumps({"pid": pid, "components": [c._asdict() for c in components]}).encode()
    try:
        folder.write(folder.status, data)
    except OSError:  # A full disk has no room for a draft, but the old file has its block.
        with folder.status.open("r+b", buffering=0) as file:
            file.write(data.ljust(folder.status.stat().st_size))


def read_status(folder: Folder) -> Status | None:
    """The cluster's status, or None if it is down."""
    if (pid := locks.holder(folder.lock("supervisor"))) is None:
        return None
    try:
        written = json.loads(folder.status.read_bytes())
    except (FileNotFoundError, ValueError):
        return Status(pid, [])
    return Status(pid, [Component(**each) for each in written["components"]] if written["pid"] == pid else [])
