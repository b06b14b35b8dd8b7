"""Sends the same generated requests to mkp and to real Kubernetes, and prints each difference as a small case."""

import argparse
import gc
import logging
import secrets
import sys
from contextlib import ExitStack
from random import Random

import uvloop

from scripts.reference import scratch_reference
from tests.differ.generators import GENERATORS
from tests.differ.runner import Runner
from tests.differ.sides import both_sides


async def compare(arguments, reference_kubeconfig):
    shares = {name: GENERATORS[name].SHARE for name in arguments.generators}
    async with both_sides(reference_kubeconfig) as (ours, theirs, _):
        runner = Runner(ours, theirs)
        for name, share in shares.items():
            before = runner.requests, runner.accepted
            async with GENERATORS[name].generating(Random(f"{arguments.seed}/{name}"), arguments.only) as cases:
                await runner.run(cases, arguments.requests * share // sum(shares.values()))
                for finding in await runner.report(arguments.show):
                    print(finding, end="\n\n", flush=True)
            sent, accepted = runner.requests - before[0], runner.accepted - before[1]
            print(f"{name}: {sent:,} requests, {accepted:,} accepted, {len(runner.findings)} differences", flush=True)
            arguments.differences += len(runner.findings)
            runner.findings.clear()
    for says, times in runner.known.most_common():
        print(f"known, {times} x: {says}")
    print(f"seed {arguments.seed}: {runner.requests:,} requests, {arguments.differences} differences")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.differ", description=__doc__)
    add = parser.add_argument
    add("--seed", default=secrets.token_hex(4), help="(default: a new one)")
    add("--requests", type=int, default=20_000, help="shared among the generators (default: %(default)s)")
    add("--generators", nargs="+", choices=GENERATORS, default=list(GENERATORS), help="(default: all)")
    add("--only", default="", metavar="PATTERN", help="keep to the kinds, fields or routes that match")
    add("--show", type=int, default=30, metavar="N", help="differences for each generator (default: %(default)s)")
    add("--kubeconfig", help="of a scratch Kubernetes with no controllers (default: start one)")
    parsed = parser.parse_args(namespace=argparse.Namespace(differences=0))
    logging.basicConfig(level=logging.ERROR)
    gc.set_threshold(50_000, 20, 100)  # The stored objects and the generators' tables are costly to scan.
    with ExitStack() as stack:
        path = parsed.kubeconfig or stack.enter_context(scratch_reference(api_only=True)).kubeconfig
        uvloop.run(compare(parsed, path))
    sys.exit(bool(parsed.differences))
