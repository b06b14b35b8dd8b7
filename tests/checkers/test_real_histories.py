"""The checkers, on what real processes did."""

import asyncio
from random import Random

import pytest

from tests.checkers import violations
from tests.checkers.faults import OnDisk, OnEtcd
from tests.checkers.history import CONFLICT, EXISTS, MISSING
from tests.checkers.kills import run_rounds
from tests.checkers.load import Load
from tests.support.processes import process_cluster


def has_seen_everything(history):
    outcomes = {each.outcome for each in history.operations}
    changes = {event.type for watch in history.watches for event in watch.events}
    return (
        outcomes >= {CONFLICT, EXISTS, MISSING}
        and changes == {"ADDED", "MODIFIED", "DELETED", "BOOKMARK"}
        and any(len(each.pages) > 1 for each in history.listings)
        and any(each.connections > 1 for each in history.watches)
        and any(each.start.exactly_at and each.events for each in history.watches)
        and any(each.expired for each in history.watches)
    )


async def test_a_history_across_many_compactions(tmp_path):
    with OnDisk(tmp_path, random := Random(1)).running() as target:
        async with asyncio.timeout(120), Load(target.kubeconfigs, random).running() as load:
            while not has_seen_everything(load.history):
                await load.progress(500)
    assert violations(load.history) == []


async def test_a_watch_always_resumes_after_a_kill_if_the_history_has_room(tmp_path):
    target = OnDisk(tmp_path, random := Random(1))
    del target.cluster.environment["MKP_HISTORY_BYTES"]
    with target.running():
        history = await run_rounds(target, 2, random)
    assert violations(history) == []
    assert not any(each.expired for each in history.watches)


@pytest.mark.parametrize(("store", "rounds"), [(OnDisk, 4), (OnEtcd, 3)])
async def test_a_history_across_kills(tmp_path, store, rounds):
    with store(tmp_path, random := Random(1)).running() as target:
        history = await run_rounds(target, rounds, random)
    assert violations(history) == []


async def test_a_store_that_loses_its_last_writes_is_caught(tmp_path):
    with OnDisk(tmp_path, random := Random(1)).running() as target:
        cluster = target.cluster
        cluster.mkp("down")
        empty = cluster.folder.store.read_bytes()
        cluster.mkp("up")
        async with Load(target.kubeconfigs, random).running() as load:
            await load.progress(100)
        cluster.mkp("down")
        cluster.folder.store.write_bytes(empty)
        cluster.mkp("up")
        await load.list_everything()
    assert any(each.startswith("check_nothing_lost") for each in violations(load.history))


@pytest.mark.parametrize("size", ["a lot", "-1", "99999"])
def test_a_history_size_that_is_not_one_is_refused(tmp_path, size):
    with process_cluster(tmp_path, start=False) as cluster:
        cluster.environment["MKP_HISTORY_BYTES"] = size
        result = cluster.mkp("up", check=False)
    assert result.returncode == 1
    assert f"MKP_HISTORY_BYTES is {size!r}: give a number of bytes" in result.stderr
