"""The two clusters that are compared, each started from nothing and gone afterwards."""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from minikube_py.client import Client, Connection, connect, kubeconfig
from minikube_py.client.connect import TransportName
from scripts.reference import scratch_reference

MKP = Path(sys.executable).with_name("mkp")
COMPONENTS = ("apiserver", "controller-manager", "node-agent")
QUIET_SHARE = 0.2  # Of one core. Heartbeats take less on either side.


class Stall(NamedTuple):
    milliseconds: int = 0
    cpu_milliseconds: int = 0  # The rest went to other threads and processes, or to the disk.

    def __str__(self) -> str:
        return f"{self.milliseconds} ms ({self.cpu_milliseconds})" if self.milliseconds else "under 20 ms"


@dataclass
class Stalls:
    """Reads the stalls that a cluster's components have logged."""

    logs: Path
    _seen: dict[str, int] = field(default_factory=dict)

    def longest(self, *components: str) -> Stall:
        """Since they were last asked about."""
        found = []
        for name in components or COMPONENTS:
            logged = re.findall(r"stalled for (\d+) ms, with (\d+)", (self.logs / f"{name}.log").read_text())
            found += [Stall(*map(int, each)) for each in logged[self._seen.get(name, 0) :]]
            self._seen[name] = len(logged)
        return max(found, default=Stall())


@dataclass(frozen=True)
class Usage:
    """The CPU time of a cluster's processes."""

    processes: list[psutil.Process]

    def seconds(self) -> float:
        if sys.platform == "linux":  # psutil counts in hundredths. This is the id that clock_getcpuclockid(3) gives.
            return sum(time.clock_gettime(~each.pid << 3 | 2) for each in self.processes)
        return sum(sum(each.cpu_times()[:2]) for each in self.processes)

    async def quiet(self, window: float = 0.05) -> float:
        """Waits for a window in which they are all but idle, and returns when it began."""
        while True:
            began, used = time.perf_counter(), self.seconds()
            await asyncio.sleep(window)
            if self.seconds() - used < QUIET_SHARE * window and all(
                each.status() != psutil.STATUS_RUNNING for each in self.processes
            ):
                return began


@dataclass(frozen=True)
class Cluster:
    connection: Connection
    transport: TransportName
    kubeconfig: Path
    began: float  # By `time.perf_counter`, the moment before it was started.
    processes: Callable[[], Iterable[psutil.Process]]
    stalls: Stalls | None = None

    def client(self, transport: TransportName | None = None) -> Client:
        """Each has a connection of its own."""
        return connect(self.connection, agent="bench", transport=transport or self.transport)

    def megabytes(self) -> float:
        """PSS, which counts a shared page once. Only Linux has it; elsewhere this is USS."""
        usages = [process.memory_full_info() for process in self.processes()]
        return sum(getattr(usage, "pss", usage.uss) for usage in usages) / 1e6


@contextmanager
def reference(nodes: int) -> Iterator[Cluster]:
    began = time.perf_counter()
    with scratch_reference(nodes=nodes, fast=True) as cluster:
        yield Cluster(kubeconfig.load(cluster.kubeconfig), "https", cluster.kubeconfig, began, cluster.processes)


@contextmanager
def mkp(nodes: int, transport: TransportName, *, logs_stalls: bool = False) -> Iterator[Cluster]:
    with TemporaryDirectory() as folder, mkp_in(folder, nodes, transport, logs_stalls=logs_stalls) as cluster:
        yield cluster


@contextmanager
def mkp_in(folder: str, nodes: int, transport: TransportName, *, logs_stalls: bool = False) -> Iterator[Cluster]:
    began = time.perf_counter()
    try:
        run_mkp("up", "--dir", folder, "--nodes", str(nodes), MKP_LOG_STALLS="1" if logs_stalls else "")
        path = Path(folder, "kubeconfig")
        yield Cluster(
            kubeconfig.load(path),
            transport,
            path,
            began,
            lambda: _mkp_processes(folder),
            Stalls(Path(folder, "mkp-cluster")) if logs_stalls else None,
        )
    finally:
        run_mkp("down", "--dir", folder)


def mkp_pids(folder: str) -> dict[str, int]:
    status = json.loads(run_mkp("status", "--dir", folder, "-o", "json"))
    return {"supervisor": status["pid"]} | {each["name"]: each["pid"] for each in status["components"]}


def _mkp_processes(folder: str) -> set[psutil.Process]:
    """The components, the supervisor that started them, and whatever else it has started."""
    components = json.loads(run_mkp("status", "--dir", folder, "-o", "json"))["components"]
    supervisors = {psutil.Process(psutil.Process(each["pid"]).ppid()) for each in components}
    return supervisors.union(*(each.children(recursive=True) for each in supervisors))


def run_mkp(*arguments: str, **variables: str) -> bytes:
    return subprocess.run([MKP, *arguments], check=True, stdout=subprocess.PIPE, env=os.environ | variables).stdout
