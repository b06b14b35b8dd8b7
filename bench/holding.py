"""Measures mkp while it holds a cluster: a small one at rest, and a large one under steady change."""

import argparse
import asyncio
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from random import Random
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter

import psutil
import uvloop
from rich.console import Console
from rich.table import Column, Table

from bench import manifests, scale, sides
from bench.observe import Changes, NotDone, expect
from bench.workloads import Figure, Figures, shown
from minikube_py.api import encode
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import Event, Pod
from minikube_py.client import Client
from minikube_py.runtime.tasks import beside

CHANGES_A_SECOND = 200
READS_A_SECOND = 50
COMMANDS = 11


async def at_rest(folder: str, seconds: int) -> Figures:
    with sides.mkp_in(folder, 3, "https") as cluster:
        await _run_one_more(cluster, "web", 3)
        processes = list(cluster.processes())
        await asyncio.sleep(2)
        before = _cpu_seconds(processes)
        await asyncio.sleep(seconds)
        yield Figure("3 nodes at rest: share of a core", 100 * (_cpu_seconds(processes) - before) / seconds, "%")
        yield Figure("  mkp get pods", median(_time_get_pods(folder) for _ in range(COMMANDS)))


async def under_change(folder: str, nodes: int, seconds: int) -> Figures:
    pods = nodes * scale.PODS_A_NODE
    with sides.mkp_in(folder, nodes, "https", logs_stalls=True) as cluster:
        took = await scale.bring_up(cluster, scale.SHAPES["fleet"], pods)
        yield Figure(f"{pods:,} pods on {nodes:,} nodes: all available", took)
        async with cluster.client() as client:
            yield Figure("  and all their Events written", took + await _until_events_stop(client))
            yield Figure("  memory", cluster.megabytes(), "MB")
            names = [pod.metadata.name for pod in (await client.list(Pod)).items]
            for figure in await _latencies(cluster, client, names, seconds, ""):
                yield figure
            with _listing(cluster):
                for figure in await _latencies(cluster, client, names, seconds, ", during lists of all pods"):
                    yield figure
        assert cluster.stalls is not None
        yield Figure("  the longest stall of any component", cluster.stalls.longest().milliseconds, "ms")
        for count in (1, 12):
            megabytes = float(subprocess.check_output(_bystander(cluster, "control", str(count))))
            yield Figure(f"  a process with {count} controller{'s' * (count > 1)} on Pods", megabytes, "MB")
    with sides.mkp_in(folder, nodes, "https") as cluster:
        await _run_one_more(cluster, "one-more", 1)
        yield Figure("  restart, from mkp up to a new ready pod", perf_counter() - cluster.began)


async def _latencies(
    cluster: sides.Cluster, client: Client, names: Sequence[str], seconds: int, during: str
) -> list[Figure]:
    """Each is counted from when the request was due, so a stall shows in every request that it held up."""
    random, calls = Random(0), list[float]()
    due_at: dict[int, float] = {}
    seen_at: dict[int, float] = {}

    async def change(due: float) -> None:
        body = encode({"metadata": {"annotations": {"changed": str(due)}}})
        request = client.request("patch", Pod, name=random.choice(names), patch_type="merge", body=body)
        due_at[(await client.send(request)).revision] = due
        calls.append(perf_counter() - due)

    async def read(due: float) -> None:
        await client.send(client.request("get", Pod, name=random.choice(names)))
        calls.append(perf_counter() - due)

    async def follow() -> None:
        while True:
            seen_at.update(dict.fromkeys(await changes.revisions(), perf_counter()))

    async with cluster.client() as watcher, Changes(watcher, Pod) as changes, beside(follow()):
        await asyncio.gather(_steadily(change, CHANGES_A_SECOND, seconds), _steadily(read, READS_A_SECOND, seconds))
        while not due_at.keys() <= seen_at.keys():
            await asyncio.sleep(0.1)
    expect("changes", len(due_at), CHANGES_A_SECOND * seconds)
    delays = [seen_at[revision] - due for revision, due in due_at.items()]
    return [
        Figure(f"  p99 of {what}{during}", 1000 * quantiles(times, n=100)[-1], "ms")
        for what, times in (("a call", calls), ("a change reaching a watcher", delays))
    ]


async def _steadily(call: Callable[[float], Coroutine[None, None, None]], rate: int, seconds: int) -> None:
    began = perf_counter()
    async with asyncio.TaskGroup() as calls:
        for number in range(rate * seconds):
            await asyncio.sleep((due := began + number / rate) - perf_counter())
            calls.create_task(call(min(due, perf_counter())))


@contextmanager
def _listing(cluster: sides.Cluster) -> Iterator[None]:
    with subprocess.Popen(_bystander(cluster, "list"), stdout=subprocess.PIPE) as lister:
        assert lister.stdout is not None
        try:
            lister.stdout.readline()
            yield
            if lister.poll() is not None:
                raise NotDone("the lists ended early")
        finally:
            lister.kill()


def _bystander(cluster: sides.Cluster, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "bench.bystanders", str(cluster.kubeconfig), *arguments]


async def _until_events_stop(client: Client) -> float:
    """The seconds to the last Event that a quiet second follows."""
    began = last = perf_counter()
    async with Changes(client, Event) as events:
        try:
            while True:
                await asyncio.wait_for(events.revisions(), 1)
                last = perf_counter()
        except TimeoutError:
            return last - began


async def _run_one_more(cluster: sides.Cluster, name: str, replicas: int) -> None:
    async with cluster.client() as client, Changes(client, Deployment) as changes:
        await client.write("create", manifests.deployment(name, replicas))
        await changes.rolled_out([name], replicas, generation=1)


def _cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def _time_get_pods(folder: str) -> float:
    began = perf_counter()
    expect("running pods", sides.run_mkp("get", "pods", "--dir", folder).count(b"Running"), 3)
    return perf_counter() - began


async def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.holding", description=__doc__)
    add = parser.add_argument
    add("--nodes", type=int, default=1000, help=f"for {scale.PODS_A_NODE} pods a node (default: %(default)s)")
    add("--seconds", type=int, default=30, help="of each steady stretch (default: %(default)s)")
    add("--repeats", type=int, default=1, metavar="N", help="show the median of N runs (default: %(default)s)")
    arguments = parser.parse_args()
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")

    results: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(arguments.repeats):
        with TemporaryDirectory() as small, TemporaryDirectory() as large:
            for figures in (at_rest(small, arguments.seconds), under_change(large, arguments.nodes, arguments.seconds)):
                async for work, value, unit in figures:
                    results[work, unit].append(value)
                    print(f"{work}: {shown(value, unit)}", file=sys.stderr)
    table = Table("Work", Column("mkp", justify="right"), box=None)
    for (work, unit), values in results.items():
        table.add_row(work, shown(median(values), unit))
    Console(width=120).print(table)


if __name__ == "__main__":
    uvloop.run(main())
