"""Runs the same work on mkp and on real Kubernetes, one after the other, and prints both figures and the ratio.

Every run starts a new cluster in a temporary folder. Keep that on a real disk (TMPDIR), or durability is free.
"""

import argparse
import asyncio
import importlib
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import fields
from functools import partial
from statistics import median
from subprocess import CalledProcessError

import uvloop
from rich.console import Console
from rich.table import Column, Table

from bench import sides
from bench.observe import NotDone
from bench.workloads import WORKLOADS, Figure, Sizes, Workload, fleet, shown
from minikube_py.api import ApiError
from scripts.reference import binaries

Side = Callable[[int], AbstractContextManager[sides.Cluster]]
# By work and unit, then by side: the figure of each repeat.
Results = dict[tuple[str, str], dict[str, list[float]]]

USUAL_NODES = 3


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="(default: all)")
    add("--side", choices=["mkp", "reference"], help="run only this one")
    add("--transport", choices=["rpc", "https"], default="https", help="how mkp is reached (default: %(default)s)")
    add("--repeats", type=positive, default=1, metavar="N", help="show the median of N runs (default: %(default)s)")
    add("--timeout", type=positive, default=900, metavar="S", help="seconds for one run (default: %(default)s)")
    for size in fields(Sizes):
        flag, meaning = f"--{size.name.replace('_', '-')}", f"{size.metadata['help']} (default: %(default)s)"
        add(flag, type=positive, default=size.default, metavar="N", help=meaning)
    return parser.parse_args()


def run(runner: asyncio.Runner, workload: Workload, side: Side, sizes: Sizes, timeout: int) -> list[Figure]:
    async def collect(cluster: sides.Cluster) -> list[Figure]:
        async with asyncio.timeout(timeout):
            return [figure async for figure in workload(cluster, sizes)]

    with side(sizes.nodes if workload is fleet else USUAL_NODES) as cluster:
        return runner.run(collect(cluster))


def table(results: Results, names: list[str]) -> Table:
    compared = len(names) == 2
    headings = [*names, "mkp is ahead by"] if compared else names
    rows = Table("Work", *(Column(heading, justify="right") for heading in headings), box=None)
    for (work, unit), by_side in results.items():
        medians = {name: median(by_side[name]) for name in names}
        ratio = [f"{medians['reference'] / medians['mkp']:.1f}x"] if compared else []
        rows.add_row(work, *(shown(value, unit) for value in medians.values()), *ratio)
    return rows


def main(runner: asyncio.Runner) -> None:
    arguments = parse_arguments()
    sizes = Sizes(**{size.name: getattr(arguments, size.name) for size in fields(Sizes)})
    starters: dict[str, Side] = {"mkp": partial(sides.mkp, transport=arguments.transport), "reference": sides.reference}
    names = [arguments.side] if arguments.side else list(starters)

    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Or gRPC remarks on each server that goes down.
    # Neither a download nor our own imports may count towards a start time.
    if "reference" in names:
        binaries()
    for module in ("minikube_py.client.https", "minikube_py.client.rpc", "minikube_py.api.encoding.yaml"):
        importlib.import_module(module)

    results: Results = defaultdict(lambda: defaultdict(list))
    for workload in arguments.workloads:
        for name in names * arguments.repeats:
            try:
                figures = run(runner, WORKLOADS[workload], starters[name], sizes, arguments.timeout)
            except (NotDone, ApiError, TimeoutError, CalledProcessError) as error:
                sys.exit(f"{workload} failed on {name}: {str(error) or 'it ran out of time'}")
            for work, value, unit in figures:
                results[work, unit][name].append(value)
            print(f"{workload} on {name}:", ", ".join(shown(*each[1:]) for each in figures), file=sys.stderr)
    Console(width=120).print(table(results, names))


if __name__ == "__main__":
    # One loop serves every run: gRPC goes on posting to a loop that it has used, even a closed one.
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as shared_runner:
        main(shared_runner)
