"""Measures pods that run your own code: how soon one answers, and the cost of a Service and of port-forward."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from time import monotonic

from bench import traffic_program
from bench.traffic_program import Address, first_answer, measure
from minikube_py.cluster.ports import free_port
from minikube_py.testing import Cluster

PROGRAM = [sys.executable, traffic_program.__file__]
SERVER = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: server}
spec:
  selector: {matchLabels: {app: server}}
  template:
    metadata: {labels: {app: server}}
    spec:
      containers:
      - {name: main, image: bench, args: [serve, "80"], readinessProbe: {tcpSocket: {port: 80}}}
---
apiVersion: v1
kind: Service
metadata: {name: server}
spec: {selector: {app: server}, ports: [{port: 80}]}
"""


@contextmanager
def bare_server() -> Iterator[Address]:
    address = "127.0.0.1", free_port()
    with subprocess.Popen([*PROGRAM, "serve", str(address[1])]) as process:
        try:
            yield address
        finally:
            process.kill()


@contextmanager
def served_cluster() -> Iterator[Cluster]:
    with Cluster(allow_processes=True, timeout=120) as cluster:
        cluster.run_image("bench", PROGRAM)
        cluster.apply(SERVER)
        yield cluster


def forwarded(cluster: Cluster) -> Address:
    host, port = cluster.port_forward("svc/server", 80).split(":")
    return host, int(port)


def printed_by_client(cluster: Cluster, *arguments: object) -> str:
    spec = {
        "restartPolicy": "Never",
        "containers": [{"name": "main", "image": "bench", "args": [*map(str, arguments)]}],
    }
    cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "client"}, "spec": spec})
    cluster.wait_for("pod/client", lambda pod: pod["status"]["phase"] == "Succeeded")
    return cluster.logs("client")


def own_start() -> float:
    began = monotonic()
    with bare_server() as address:
        return first_answer(address) - began


def start_to_test() -> float:
    began = monotonic()
    with served_cluster() as cluster:
        return first_answer(forwarded(cluster)) - began


def start_to_pod() -> float:
    began = monotonic()
    with served_cluster() as cluster:
        return float(printed_by_client(cluster, "first")) - began


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.traffic", description=__doc__)
    parser.add_argument("--starts", type=int, default=9, metavar="N", help="fresh clusters (default: %(default)s)")
    parser.add_argument("--requests", type=int, default=1000, metavar="N", help="of each kind (default: %(default)s)")
    parser.add_argument("--megabytes", type=int, default=300, metavar="N", help="to download (default: %(default)s)")
    options = parser.parse_args()
    first = start_to_test()
    rounds = [(own_start(), start_to_test(), start_to_pod()) for _ in range(options.starts)]
    own, to_test, to_pod = map(median, zip(*rounds, strict=True))
    print(f"The program alone, to its first answer: {own:.3f} s. The bound, 1.5 times that plus 0.3 s: ", end="")
    print(f"{1.5 * own + 0.3:.3f} s")
    print(f"A fresh cluster, to the first answer through port_forward: {to_test:.3f} s (the first: {first:.2f} s)")
    print(f"The same through the ClusterIP, to a second pod that starts with it: {to_pod:.3f} s")

    sizes = options.requests, options.megabytes
    with bare_server() as address, served_cluster() as cluster:
        paths = {
            "Loopback": measure(address, *sizes),
            "Service": json.loads(printed_by_client(cluster, "measure", *sizes)),
            "port_forward": measure(forwarded(cluster), *sizes),
        }
    print(f"{'':14}{'A request, p50 and p99':>24}{'On a new connection':>24}{'Download':>14}")
    for path, (*times, rate) in paths.items():
        print(f"{path:14}{''.join(f'{each * 1000:9.2f} ms' for each in times)}{rate:9.0f} MB/s")


if __name__ == "__main__":
    main()
