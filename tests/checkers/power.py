"""Traces a real cluster under load, then starts it from what a power loss would have left at many moments."""

import argparse
import asyncio
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from random import Random

import uvloop

from minikube_py.client import connect
from minikube_py.cluster.config import Start
from minikube_py.cluster.folder import ClusterError
from minikube_py.cluster.prepare import prepare
from minikube_py.cluster.processes import components
from minikube_py.store.contract import StoreError
from minikube_py.store.disk import DiskStore
from tests.checkers import violations
from tests.checkers.disk import STRACE_OPTIONS, Disk, calls_within, is_log
from tests.checkers.faults import small_history_cluster
from tests.checkers.history import Page, Selector
from tests.checkers.load import Load
from tests.checkers.recorder import Recorder
from tests.support.processes import MKP
from tests.support.programs import program


class Recording:
    """One life of a cluster, from a folder that does not exist. A command's end acknowledges the files it wrote."""

    def __init__(self, scratch):
        self.root, self._trace = scratch.resolve() / "disk", scratch / "trace"
        self._cluster = small_history_cluster(self.root / "new" / "cluster")
        self._readings = count()
        self.folder = self._cluster.folder
        self.acknowledged = [(0, {})]  # The moment at which each command ended, and the files by then.

    async def make(self, writes, random):
        self.root.mkdir()
        with self._traced_shell():
            self._mkp("up")
            async with Load([self.folder.kubeconfig], random, self._now).running() as load:
                await load.progress(writes // 2)
                await asyncio.to_thread(self._mkp, "down")
                await asyncio.to_thread(self._mkp, "up", "--single-process", "--nodes=4")
                load.change_keys()
                await load.progress(writes // 2)
            self._mkp("clock", "advance", "2m")
        self.history, self.calls = load.history, list(calls_within(self.root, self._trace))
        modelled = Disk(self.root, self.calls).after_power_loss(math.inf, keeps=lambda: True)
        differing = {path for path, _ in modelled.items() ^ self._files().items()}
        assert not differing, f"the model misses a call that changed {differing}"
        return self

    @contextmanager
    def _traced_shell(self):
        command = [program("strace", "your system has a package of it"), *STRACE_OPTIONS, "-o", self._trace, "sh"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=self._cluster.environment, text=True, **pipes) as self._shell:
            try:
                yield
            finally:
                self._mkp("down")

    def _mkp(self, *arguments):
        print(shlex.join([*MKP, *arguments]), "</dev/null >/dev/null; echo $?", file=self._shell.stdin, flush=True)
        assert self._shell.stdout.readline() == "0\n", f"mkp {arguments} failed"
        self.acknowledged.append((self._now(), self._files(self._is_setting)))

    def _now(self):
        """The trace's size, and a fraction that keeps two readings from being equal."""
        return self._trace.stat().st_size + next(self._readings) / 1e6

    def _files(self, wanted=lambda path: not is_log(path)):
        return {path: None if path.is_dir() else path.read_bytes() for path in filter(wanted, self.root.rglob("*"))}

    def _is_setting(self, path):
        """Keys, tokens, kubeconfigs and the like: all but the store, and what counts only while a process runs."""
        is_passing = is_log(path) or path.suffix in (".lock", ".draft") or path == self.folder.status
        return not is_passing and path != self.folder.store


def choose_moments(disk, store, number, random):
    """Half of them in the store, whose calls far outnumber the others, and then the very end."""
    in_store = sorted(set(disk.moments[store]))
    elsewhere = sorted({each for moments in disk.moments.values() for each in moments} - set(in_store))
    chosen = random.sample(elsewhere, min(len(elsewhere), number // 2))
    return [*sorted(chosen + random.sample(in_store, min(len(in_store), number - len(chosen) - 1))), math.inf]


async def check_power_losses(recording, disk, moments, random, shares=(0, 0, 0.5, 0.9)):
    """What is wrong after a loss at each moment. Each keeps one of those shares of what was not synced."""
    found, listings = [], []
    for moment in moments:
        share = random.choice(shares)
        files = disk.after_power_loss(moment, keeps=lambda share=share: random.random() < share)
        found += (f"at {moment}, {each}" for each in _lost_files(recording, files, moment))
        _put_back(recording.root, files)
        try:
            listings.append((await _start_and_list(recording.folder))._replace(began=moment))
        except (ClusterError, StoreError, OSError, ValueError) as error:
            found.append(f"at {moment}, the cluster does not start: {error}")
    return found + violations(replace(recording.history, listings=listings))


def _lost_files(recording, files, moment):
    """Each is as the last command left it, or as the one under way will. The clock may be anywhere later."""
    before = [each for ended, each in recording.acknowledged if ended < moment][-1]
    after = next((each for ended, each in recording.acknowledged if ended >= moment), before)
    for path, data in before.items():
        if path not in files:
            yield f"{path.name} is lost"
        elif path == recording.folder.clock and files[path]:
            if json.loads(files[path])["offset"] < json.loads(data)["offset"]:
                yield "the clock has gone back"
        elif files[path] not in (data, after[path]):
            yield f"{path.name} is not as it was written"


def _put_back(root, files):
    shutil.rmtree(root)
    root.mkdir()
    for path, data in files.items():
        if data is None:
            path.mkdir(0o700)
        else:
            path.touch(0o600)
            path.write_bytes(data)


async def _start_and_list(folder):
    """As `mkp up --single-process` starts. The list gets the revision that the store had before it did."""
    revision = await _last_revision(folder.store) if folder.store.exists() else 0
    with folder.claimed():
        prepare(folder, Start())
    async with components.single_process(folder), connect(folder.kubeconfig) as client:
        listing = await Recorder().list(client, Selector())
    return listing._replace(pages=[Page(revision, listing.items)])


async def _last_revision(path):
    snapshot = await (store := DiskStore(path)).open(len)
    await store.close()
    return max([snapshot.compacted, *(change.revision for change in snapshot.changes)])


async def _run(scratch, number):
    recording = await Recording(scratch).make(2000, random := Random())
    print(f"Traced {len(recording.calls):,} calls on the folder: {recording.history.summary()}.", flush=True)
    disk = Disk(recording.root, recording.calls)
    moments = choose_moments(disk, recording.folder.store, number, random)
    return len(moments), await check_power_losses(recording, disk, moments, random)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.checkers.power", description=__doc__)
    parser.add_argument("--losses", type=int, default=500, help="(default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.losses < 1:
        parser.error("--losses is at least 1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    scratch, began = Path(tempfile.mkdtemp(prefix="mkp-power-")), time.monotonic()
    print(f"If this fails, the trace stays in {scratch}.", flush=True)
    losses, found = uvloop.run(_run(scratch, arguments.losses))
    if found:
        sys.exit("\n".join([*found[:50], f"{len(found):,} violations."]))
    shutil.rmtree(scratch)
    print(f"{losses} power losses in {time.monotonic() - began:.0f} s: each time the cluster started with every write.")


if __name__ == "__main__":
    main()
