"""Measures how soon envtest's control plane is ready: the programs of `mkp envtest` against the real ones."""

import argparse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import psutil

from minikube_py.cluster.envtest.assets import write_assets
from scripts.envtest import Environment
from scripts.reference import binaries


def one_start(assets: Path) -> tuple[float, float, float]:
    """Seconds until the `default` namespace is there, the CPU seconds that it took, and seconds to stop."""
    with TemporaryDirectory() as home:
        # The real server would otherwise need a default route.
        environment = Environment(assets, Path(home), "--advertise-address=127.0.0.1")
        began = perf_counter()
        with environment:
            ready = perf_counter()
            cpu = sum(sum(psutil.Process(each.pid).cpu_times()[:2]) for each in environment.processes.values())
        return ready - began, cpu, perf_counter() - ready


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.envtest", description=__doc__)
    parser.add_argument("--starts", type=int, default=7, metavar="N", help="starts of each (default: %(default)s)")
    count, sides = parser.parse_args().starts, (write_assets("", 0), binaries())
    ours, theirs = zip(*([one_start(side) for side in sides] for _ in range(count)), strict=True)
    print(f"{'Median of ' + str(count):<16}{'mkp':>8}{'real':>8}{'ahead':>8}")
    for column, name in enumerate(["Ready", "CPU until ready", "Stopped"]):
        mkp, real = (median(row[column] for row in side) for side in (ours, theirs))
        print(f"{name:<16}{mkp:>6.2f} s{real:>6.2f} s{real / mkp:>7.1f}x")


if __name__ == "__main__":
    main()
