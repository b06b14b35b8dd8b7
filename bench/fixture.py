"""Measures the cluster that the pytest fixture gives each test: its cost, its clock, and what it leaves behind."""

import argparse
import gc
import threading
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median
from time import perf_counter

import psutil

from bench.observe import expect
from minikube_py.testing import Cluster
from minikube_py.testing.isolation import Isolation

DEPLOYMENT = Path(__file__).parents[1] / "examples/deployment.yaml"
HOURLY = """
apiVersion: batch/v1
kind: CronJob
metadata: {name: hourly}
spec:
  schedule: "0 * * * *"
  successfulJobsHistoryLimit: 24
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: work, image: work}]}}}}
"""
WARM_UP = 20


def one_test() -> float:
    began = perf_counter()
    with Cluster() as cluster, closing(Isolation(cluster.kubeconfig, cluster._address)):
        [applied] = cluster.apply(DEPLOYMENT)
        cluster.settle()
        running = cluster.list("pods", field_selector="status.phase=Running")
        expect("running pods", len(running), applied["spec"]["replicas"])
    return perf_counter() - began


def idle_day() -> float:
    with Cluster() as cluster:
        cluster.apply(DEPLOYMENT)
        cluster.settle()
        began = perf_counter()
        cluster.advance("24h")
        took = perf_counter() - began
        leases = cluster.list("leases", namespace="kube-node-lease")
        ages = [cluster.now - datetime.fromisoformat(each["spec"]["renewTime"]) for each in leases]
        expect("fresh Leases", sum(age < timedelta(seconds=40) for age in ages), 3)
    return took


def one_day() -> float:
    with Cluster() as cluster:
        cluster.apply(HOURLY)
        began = perf_counter()
        cluster.advance("24h")
        took = perf_counter() - began
        expect("Jobs that succeeded", sum(job["status"]["succeeded"] for job in cluster.list("jobs")), 24)
    return took


def held() -> tuple[int, int, float]:
    gc.collect()
    process = psutil.Process()
    return threading.active_count(), process.num_fds(), process.memory_info().rss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.fixture", description=__doc__)
    parser.add_argument("--tests", type=int, default=500, metavar="N", help="tests in a row (default: %(default)s)")
    count = parser.parse_args().tests
    first = one_test()
    for _ in range(WARM_UP):
        one_test()
    before = held()
    times = [one_test() for _ in range(count)]
    threads, descriptors, megabytes = (now - then for now, then in zip(held(), before, strict=True))
    print(f"A fresh cluster and one Deployment, settled: {median(times) * 1000:.0f} ms (the first: {first:.2f} s)")
    print(f"Left by {count} tests: {threads} threads, {descriptors} open files and sockets, {megabytes:+.1f} MB")
    print(f"24 idle hours: {idle_day() * 1000:.0f} ms")
    print(f"24 hours with an hourly CronJob: {one_day():.1f} s")


if __name__ == "__main__":
    main()
