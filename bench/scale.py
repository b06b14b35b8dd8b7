"""Brings up the same kind of work on a small and a large mkp cluster, and says how much longer the large took."""

import argparse
import asyncio
import os
import sys
from collections.abc import Callable, Iterator
from statistics import median
from time import perf_counter
from typing import NamedTuple

import uvloop
from rich.console import Console
from rich.table import Column, Table

from bench import manifests, sides
from bench.observe import Changes, expect
from bench.workloads import shown
from minikube_py.api import Json, decode
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.discovery_v1 import EndpointSlice
from minikube_py.client import Client
from minikube_py.client.client import RawList

PODS_A_NODE = 30
WRITERS = 32


class Shape(NamedTuple):
    title: str
    replicas: int | None = 100  # None puts all the pods in one Deployment.
    has_services: bool = False
    placement: Callable[[str], Json] = lambda _: {}


SHAPES = {
    "fleet": Shape("Deployments of 100"),
    "large": Shape("One Deployment", None),
    "small": Shape("Deployments of 3", 3),
    "fleet-services": Shape("Deployments of 100, a Service over each", has_services=True),
    "large-service": Shape("One Deployment, and a Service over it", None, has_services=True),
    "small-services": Shape("Deployments of 3, a Service over each", 3, has_services=True),
    "anti-affinity": Shape("Deployments of 100, one pod a node", placement=manifests.one_a_node),
    "spread": Shape("Deployments of 100, spread over zones and nodes", placement=manifests.evenly_spread),
}


async def bring_up(cluster: sides.Cluster, shape: Shape, pods: int) -> float:
    """The seconds until every pod is available, and is a ready endpoint if there are Services."""
    room = pods // PODS_A_NODE if shape.placement is manifests.one_a_node else pods
    replicas = min(shape.replicas or pods, room)
    names = manifests.numbered(pods // replicas)

    async def create(client: Client, waiting: Iterator[str]) -> None:
        for name in waiting:
            if shape.has_services:
                await client.write("create", manifests.service(name))
            await client.write("create", manifests.deployment(name, replicas, shape.placement(name)))

    async with (
        cluster.client() as client,
        Changes(client, Deployment) as deployments,
        Changes(client, EndpointSlice) as slices,
    ):
        began, waiting = perf_counter(), iter(names)
        await asyncio.gather(
            *(create(client, waiting) for _ in range(WRITERS)),
            deployments.rolled_out(names, replicas, generation=1),
            slices.ready_endpoints(len(names) * replicas * shape.has_services),
        )
        seconds = perf_counter() - began
        running = client.request("list", Pod, field_selector="status.phase=Running", view="metadata")
        expect(
            "running pods", len(decode(RawList, (await client.send(running)).body).items or ()), len(names) * replicas
        )
    return seconds


def main(runner: asyncio.Runner) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__)
    add = parser.add_argument
    add("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES), help="(default: all)")
    add("--nodes", type=int, nargs="+", default=[100, 1000], help=f"of each cluster, for {PODS_A_NODE} pods a node")
    add("--repeats", type=int, default=1, metavar="N", help="show the median of N runs (default: %(default)s)")
    arguments = parser.parse_args()
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")

    stalls: dict[Shape, sides.Stall] = {}

    def run(shape: Shape, nodes: int) -> float:
        with sides.mkp(nodes, "https", logs_stalls=True) as cluster:
            assert cluster.stalls is not None
            seconds = runner.run(bring_up(cluster, shape, nodes * PODS_A_NODE))
            stalls[shape] = max(stalls.get(shape, sides.Stall()), cluster.stalls.longest())
            print(f"{shape.title}, {nodes} nodes: {seconds:.1f} s, {cluster.megabytes():,.0f} MB", file=sys.stderr)
        return seconds

    sizes = [f"{nodes * PODS_A_NODE:,} pods" for nodes in arguments.nodes]
    table = Table(
        "Work", *(Column(each, justify="right") for each in (*sizes, "Longest stall (CPU)", "Last to first")), box=None
    )
    for shape in map(SHAPES.__getitem__, arguments.shapes):
        rounds = [[run(shape, nodes) for nodes in arguments.nodes] for _ in range(arguments.repeats)]
        times = [median(each) for each in zip(*rounds, strict=True)]
        table.add_row(
            shape.title, *(shown(each, "s") for each in times), str(stalls[shape]), f"{times[-1] / times[0]:.1f}x"
        )
    Console(width=120).print(table)


if __name__ == "__main__":
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as shared_runner:
        main(shared_runner)
