"""Kills a real cluster's processes, round after round, under a recorded load, and checks the whole history."""

import argparse
import asyncio
import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from random import Random

import uvloop

from minikube_py.api.rules.pods import is_ready
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import connect
from tests.checkers import violations
from tests.checkers.faults import OnDisk, OnEtcd
from tests.checkers.load import Load
from tests.checkers.recorder import FAILURES, PATIENCE

STORES = {"lmdb": OnDisk, "etcd": OnEtcd}
REPLICAS = 4


async def run_rounds(target, rounds, random):
    """Each fault also meets a rollout, so that the controllers and the node agent have work to lose."""
    async with Load(target.kubeconfigs, random).running() as load:
        for number, fault in zip(range(1, rounds + 1), cycle(target.faults())):
            load.change_keys()
            await load.progress(random.randint(20, 60))
            await _roll_out(target.kubeconfigs[0], image := f"nginx:1.{number}")
            began = time.monotonic()
            await asyncio.to_thread(fault)
            await load.progress(40)
            print(f"{number}: {fault.__name__.replace('_', ' ')}, {time.monotonic() - began:.1f} s", flush=True)
        await _until_only(target.kubeconfigs[0], image)
    return load.history


async def _roll_out(kubeconfig, image):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": image}]}}
    spec = {"replicas": REPLICAS, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    await _until(kubeconfig, lambda client: client.apply(Deployment, {"metadata": {"name": "web"}, "spec": spec}))


async def _until_only(kubeconfig, image):
    async def has_converged(client):
        pods = (await client.list(Pod)).items
        return [(pod.spec.containers[0].image, is_ready(pod)) for pod in pods] == [(image, True)] * REPLICAS

    await _until(kubeconfig, has_converged)


async def _until(kubeconfig, attempt):
    async with asyncio.timeout(90), connect(kubeconfig) as client:
        while True:
            with suppress(*FAILURES):
                if await asyncio.wait_for(attempt(client), PATIENCE):
                    return
            await asyncio.sleep(0.2)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.checkers.kills", description=__doc__)
    parser.add_argument("--rounds", type=int, default=100, help="(default: %(default)s)")
    parser.add_argument("--store", choices=STORES, default="lmdb", help="(default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds is at least 1")
    run_and_check(STORES[arguments.store], arguments.rounds)


def run_and_check(make_target, rounds):
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    folder, random, began = Path(tempfile.mkdtemp(prefix="mkp-kills-")), Random(), time.monotonic()
    print(f"If this fails, the data and the logs stay in {folder}.", flush=True)
    with make_target(folder, random).running() as target:
        history = uvloop.run(run_rounds(target, rounds, random))
    print(f"{rounds} rounds in {time.monotonic() - began:.0f} s: {history.summary()}.")
    if found := violations(history):
        sys.exit("\n".join([*found[:50], f"{len(found):,} violations."]))
    shutil.rmtree(folder)
    print("Every checker passed, and the last rollout finished.")


if __name__ == "__main__":
    main()
