"""Measures the whole process of `mkp check` against starting real Kubernetes and rolling the same manifests out."""

import argparse
import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from bench import manifests, sides
from minikube_py.api import encode
from scripts.reference import binaries

_SERVICES = 12  # As many as online-boutique has.


def checked(source: Path) -> float:
    began = perf_counter()
    subprocess.run([sides.MKP, "check", "-f", source], check=True, capture_output=True)
    return perf_counter() - began


def rolled_out(source: Path) -> float:
    with sides.reference(3) as cluster:
        home = cluster.kubeconfig.parent
        kubectl = [str(binaries() / "kubectl"), f"--kubeconfig={cluster.kubeconfig}", f"--cache-dir={home}"]
        subprocess.run([*kubectl, "apply", "-f", source], check=True, capture_output=True)
        # `kubectl wait` would add a pause for each Deployment, which is not the cluster's doing.
        counts = "jsonpath={range .items[*]}{.spec.replicas}/{.status.availableReplicas} {end}"
        while True:
            rows = subprocess.check_output([*kubectl, "get", "deployments", "-A", "-o", counts], text=True).split()
            if all(wanted == (available or "0") for wanted, available in (row.split("/") for row in rows)):
                return perf_counter() - cluster.began


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.check", description=__doc__)
    parser.add_argument(
        "source", nargs="?", type=Path, help=f"manifests (default: {_SERVICES} Deployments with Services)"
    )
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="runs of each (default: %(default)s)")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        if (source := arguments.source) is None:
            names, source = manifests.numbered(_SERVICES), Path(folder, "shop.json")
            objects = [*(manifests.deployment(each, 1) for each in names), *map(manifests.service, names)]
            source.write_bytes(b"\n".join(map(encode, objects)))
        times = [(checked(source), rolled_out(source)) for _ in range(arguments.repeats)]
    mkp, real = map(median, zip(*times, strict=True))
    print(f"{'Median of ' + str(arguments.repeats):<16}{'mkp':>8}{'real':>8}{'ahead':>8}")
    print(f"{'A verdict':<16}{mkp:>6.2f} s{real:>6.2f} s{real / mkp:>7.1f}x")


if __name__ == "__main__":
    main()
