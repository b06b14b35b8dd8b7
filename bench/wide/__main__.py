"""Times many ordinary workloads on mkp and on real Kubernetes, each small and at ten times that.

The workloads of a group share a cluster, each in its own namespace, and run in a fixed order. So a workload that
is run alone finds an emptier cluster. Keep TMPDIR on a real disk, or durability is free.
"""

import argparse
import asyncio
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from time import perf_counter
from typing import NamedTuple

import uvloop
from rich.console import Console

from bench import sides
from bench.__main__ import positive
from bench.observe import NotDone
from bench.wide import controllers, extensions, interfaces, report, requests
from bench.wide.https import Api
from bench.wide.trial import CONNECTIONS, Measurement, Plan, Stage, Trial, Workload
from minikube_py.api import ApiError


class Group(NamedTuple):
    nodes: int  # At the small size. None of the workloads of a group with 0 runs a pod.
    workloads: list[Workload]


GROUPS = [
    Group(
        0,
        [
            requests.discovery,
            requests.config_maps,
            requests.secrets,
            requests.patches,
            requests.services,
            requests.bound_user,
            requests.watches_by_name,
            requests.watches_by_label,
            requests.watches_of_all,
            extensions.pods,
            extensions.quota,
            extensions.policies,
            extensions.webhook,
            extensions.custom_resources,
            extensions.cel_rules,
            requests.lists,
            extensions.definitions,
        ],
    ),
    Group(
        10,
        [
            controllers.daemon_set,
            controllers.stateful_set,
            controllers.deployments,
            controllers.jobs,
            controllers.evictions,
            controllers.namespaces,
            controllers.preemption,
            controllers.watchers,
        ],
    ),
    Group(
        5,
        [
            interfaces.pod_lists,
            interfaces.typed_client,
            interfaces.command_line,
            interfaces.logs_and_exec,
            interfaces.dashboard,
            interfaces.snapshots,
            interfaces.why,
            interfaces.check,
            interfaces.pytest_fixture,
        ],
    ),
]
# Kubernetes lacks these, or the reference does: its nodes run no containers.
ONLY_MKP = {"watchers", "logs_and_exec", "dashboard", "snapshots", "why", "check", "pytest_fixture"}
NAMES = [each.__name__ for group in GROUPS for each in group.workloads]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.wide", description=__doc__)
    add = parser.add_argument
    add("--workloads", nargs="+", choices=NAMES, default=NAMES, metavar="NAME", help=f"of: {', '.join(NAMES)}")
    add("--side", choices=["mkp", "reference"], help="run only this one")
    add("--scale", type=int, choices=[report.SMALL, report.LARGE], help="run only the small size, or the large")
    add("--seed", type=int, default=1, help="decides sizes, within a fifth, and contents (default: %(default)s)")
    add("--size", type=float, default=1, metavar="FACTOR", help="multiplies all sizes (default: %(default)s)")
    add("--repeats", type=positive, default=1, metavar="N", help="show the median of N runs (default: %(default)s)")
    add("--timeout", type=positive, default=300, metavar="S", help="seconds for one workload (default: %(default)s)")
    return parser.parse_args()


async def run(workload: Workload, stage: Stage, timeout: int) -> list[Measurement]:
    api = Api(stage.cluster.connection)
    try:
        async with asyncio.timeout(timeout), stage.cluster.client() as client:
            await api.open(CONNECTIONS)
            trial = Trial(workload.__name__, stage, api, client)
            await trial.add_namespaces(trial.namespace)
            await workload(trial)
            return trial.measurements
    finally:
        api.close()


@contextmanager
def staged(group: Group, side: str, plan: Plan) -> Iterator[Stage]:
    nodes = plan.count(group.nodes, "nodes") if group.nodes else 1
    with sides.mkp(nodes, "https", logs_stalls=True) if side == "mkp" else sides.reference(nodes) as cluster:
        yield Stage(cluster, plan, side == "mkp", nodes, sides.Usage(list(cluster.processes())))


def main(runner: asyncio.Runner) -> None:
    arguments = parse_arguments()
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 10_000), most_files))  # A watch is a connection.
    scales = [arguments.scale] if arguments.scale else [report.SMALL, report.LARGE]
    names = [arguments.side] if arguments.side else ["mkp", "reference"]

    rows: dict[tuple[str, int], report.Row] = {}
    failures = []
    for _, group, scale, side in product(range(arguments.repeats), GROUPS, scales, names):
        wanted = set(arguments.workloads) - (set() if side == "mkp" else ONLY_MKP)
        if not (workloads := [each for each in group.workloads if each.__name__ in wanted]):
            continue
        with staged(group, side, Plan(arguments.seed, arguments.size, scale)) as stage:
            for workload in workloads:
                name, began = workload.__name__, perf_counter()
                try:
                    measurements = runner.run(run(workload, stage, arguments.timeout))
                except (NotDone, ApiError, TimeoutError) as error:
                    failures.append(f"{name} failed on {side} at {scale}x: {str(error) or 'it ran out of time'}")
                    print(failures[-1], file=sys.stderr)
                    continue
                for place, each in enumerate(measurements):
                    rows.setdefault((name, place), report.Row(name)).runs.setdefault((side, scale), []).append(each)
                times = ", ".join(f"{each.seconds:.3f} s ({each.cpu:.3f} CPU)" for each in measurements)
                print(f"{name} on {side} at {scale}x: {times}; {perf_counter() - began:.1f} s in all", file=sys.stderr)
    Console(width=200).print(report.table(list(rows.values())))
    print("", report.LEGEND, "", *report.summary(list(rows.values())), sep="\n")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as shared_runner:
        main(shared_runner)
