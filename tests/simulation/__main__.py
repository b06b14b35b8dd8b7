"""Runs many seeds, or replays one: `python -m tests.simulation --help`."""

import argparse
import gc
import os
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

from tests.simulation.runner import simulate


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    parser.add_argument("--seeds", type=int, default=1000, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the first of them")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many processes run them")
    parser.add_argument("--trace", type=int, metavar="SEED", help="replay one seed, and print all that happens")
    options = parser.parse_args()
    if options.trace is not None:
        outcome = simulate(options.trace, traced=True)
        print(*outcome.trace, f"seed {outcome.seed}, log {outcome.digest}: {outcome.failure or 'passed'}", sep="\n")
        return bool(outcome.failure)

    began, failures, tally = time.monotonic(), 0, Counter()
    with ExitStack() as stack:
        each = stack.enter_context(ProcessPoolExecutor(options.jobs)).map if options.jobs > 1 else map
        for outcome in each(_simulate_quickly, range(options.first, options.first + options.seeds)):
            tally += outcome.tally
            if outcome.failure:
                failures += 1
                print(outcome.report, flush=True)
    print(", ".join(f"{name}: {count}" for name, count in sorted(tally.items())))
    print(f"{options.seeds - failures} of {options.seeds} seeds passed in {time.monotonic() - began:.0f}s")
    return bool(failures)


def _simulate_quickly(seed):
    """A run's garbage is collected once, at its end."""
    gc.disable()
    try:
        return simulate(seed)
    finally:
        gc.collect(0)


if __name__ == "__main__":
    raise SystemExit(main())
