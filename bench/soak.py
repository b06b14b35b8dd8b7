"""Keeps a real cluster under steady churn, and says whether its memory and its data folder levelled off.

The log, the Events and the caches take 13 minutes to reach their bounds, so a shorter run ends while they still grow.
"""

import argparse
import asyncio
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import uvloop

from bench import sides
from bench.churn import Churn
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.runtime.tasks import beside

SAMPLES = 240
ROWS = 20
# What the last quarter's peak may add to the third's. Peaks, since the log fills and is cut back in turn.
ALLOWED_SHARE, ALLOWED_MEGABYTES = 0.02, 1.0


def peaks(series: Sequence[float]) -> list[float]:
    """The highest value in each quarter."""
    return [max(series[len(series) * each // 4 : len(series) * (each + 1) // 4]) for each in range(4)]


def is_level(series: Sequence[float]) -> bool:
    *_, third, last = peaks(series)
    return last - third <= max(third * ALLOWED_SHARE, ALLOWED_MEGABYTES)


async def soak(cluster: sides.Cluster, folder: Path, minutes: float) -> dict[str, list[float]]:
    """Megabytes over time. A process that ends, and so would hide its growth, ends the run."""
    processes = {name: psutil.Process(pid) for name, pid in sides.mkp_pids(str(folder)).items()}
    series: dict[str, list[float]] = {name: [] for name in (*processes, "data folder")}
    print("minute", *(f"{name:>18}" for name in series), f"{'revision':>10}")
    async with cluster.client() as client, beside((churn := Churn(cluster, client)).run()):
        began = time.monotonic()
        for sample in range(1, SAMPLES + 1):
            await asyncio.sleep(began + minutes * 60 * sample / SAMPLES - time.monotonic())
            for name, process in processes.items():
                series[name].append(process.memory_info().rss / 1e6)
            series["data folder"].append(sum(each.stat().st_size for each in folder.rglob("*")) / 1e6)
            if sample % (SAMPLES // ROWS) == 0:
                revision = int((await client.list(ConfigMap, limit=1)).resource_version)
                figures = (f"{each[-1]:15.1f} MB" for each in series.values())
                print(f"{minutes * sample / SAMPLES:6.1f}", *figures, f"{revision:10,}", flush=True)
    print("\nDone:", ", ".join(f"{count:,} {work}" for work, count in sorted(churn.done.items())))
    return series


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="(default: %(default)s)")
    minutes = parser.parse_args().minutes
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    with TemporaryDirectory() as folder, sides.mkp_in(folder, nodes=5, transport="rpc") as cluster:
        series = uvloop.run(soak(cluster, Path(folder), minutes))
    print("Peak of each quarter, in MB:")
    for name, values in series.items():
        print(f"{name:>20}", *(f"{peak:7.1f}" for peak in peaks(values)), " level" if is_level(values) else " GROWS")
    if growing := [name for name, values in series.items() if not is_level(values)]:
        sys.exit(f"Still growing: {', '.join(growing)}")
    print("Everything levelled off.")


if __name__ == "__main__":
    main()
