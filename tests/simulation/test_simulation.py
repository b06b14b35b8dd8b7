import os
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from minikube_py.controllers.deployment import sizing
from minikube_py.controllers.garbage_collector.graph import OwnerGraph, OwnerState
from minikube_py.controllers.garbage_collector.owners import OwnerLookup
from minikube_py.controllers.replicaset import ReplicaSetController

from minikube_py.api import ApiError
from minikube_py.store.contract import Write
from minikube_py.store.memory import MemoryStore
from tests.simulation.runner import simulate

SEEDS = range(24)
# Each must happen in the quick set, or it would pass for nothing.
COVERED = (
    *("delayed request", "lost request", "delayed reply", "lost reply", "conflict", "late watch event"),
    *("broken watch", "slow commit", "failed commit", "stale_cache", "expired_watches", "dropped_watches"),
    *("killed API server", "killed controller-manager", "killed node agent"),
    *("toggle_power", "toggle_drain", "toggle_node", "toggle_namespace", "Background", "Foreground", "Orphan"),
    *("binding", "preemption", "collection", "address", "charge", "runbook"),
    *("Deployment rollout", "StatefulSet rollout", "DaemonSet rollout"),
)

pytestmark = pytest.mark.timeout(600)  # A test runs many seeds.

outcome_of = cache(simulate)


def first_failure():
    return next(filter(None, (simulate(seed).failure for seed in range(200))))


def test_the_quick_seeds_pass_and_meet_every_fault_and_invariant():
    outcomes = list(map(outcome_of, SEEDS))

    assert "\n".join(each.report for each in outcomes if each.failure) == ""
    tally = sum((each.tally for each in outcomes), Counter())
    assert [name for name in COVERED if not tally[name]] == []


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_a_seed_replays_exactly_in_another_process_whatever_ran_before(hash_seed):
    seeds = [7, 6, 5, 4, 3, 2]
    script = f"from tests.simulation.runner import simulate; print(*(simulate(seed).digest for seed in {seeds}))"

    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": hash_seed}, cwd=Path(__file__).parents[2]
    )

    digests = [outcome_of(seed).digest for seed in seeds]
    assert printed.decode().split() == digests
    assert len(set(digests)) == len(seeds)


def test_a_collector_that_takes_a_live_owner_for_gone_is_caught(monkeypatch):
    async def gone(*arguments):
        return OwnerState.GONE

    monkeypatch.setattr(OwnerGraph, "owner_state", lambda *arguments: OwnerState.GONE)
    monkeypatch.setattr(OwnerLookup, "_live_state", gone)

    assert "is collected, though its owner lives" in first_failure()


def test_a_rollout_that_takes_one_pod_too_many_is_caught(monkeypatch):
    step = sizing.rolling_step

    def hasty(bounds, new, old):
        return step(replace(bounds, least_available=bounds.least_available - 1), new, old)

    monkeypatch.setattr(sizing, "rolling_step", hasty)

    assert "is down to" in first_failure()


def test_a_controller_that_does_not_try_again_is_caught(monkeypatch):
    reconcile = ReplicaSetController.reconcile

    async def careless(self, key):
        with suppress(ApiError):
            return await reconcile(self, key)

    monkeypatch.setattr(ReplicaSetController, "reconcile", careless)

    assert "does not have the pods that it asks for" in first_failure()


def test_a_store_that_does_not_compare_is_caught(monkeypatch):
    fits = Write.fits
    monkeypatch.setattr(
        Write, "fits", lambda write, revision: bool(revision and write.previous) or fits(write, revision)
    )

    assert "has replaced" in first_failure()


def test_a_store_that_loses_its_last_write_in_a_crash_is_caught(monkeypatch):
    open_store = MemoryStore.open

    async def forgetful(self, feed):
        snapshot = await open_store(self, feed)
        return snapshot._replace(changes=snapshot.changes[:-1])

    monkeypatch.setattr(MemoryStore, "open", forgetful)

    assert "is lost in a restart" in first_failure()


def test_a_trace_tells_who_changed_what():
    trace = "\n".join(simulate(1, traced=True).trace)

    assert "default-scheduler changes pods/" in trace
    assert "spec.nodeName=node-" in trace
    assert "the faults stop" in trace
