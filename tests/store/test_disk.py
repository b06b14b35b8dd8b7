"""What only the durable store has: a file, batches, and commits that can fail."""

import asyncio
import signal
import stat
import subprocess
import sys

import lmdb
import msgspec
import pytest

from minikube_py.store.contract import FORMAT_VERSION, CompareFailed, StoreError, StoreFull, Write
from minikube_py.store.disk import DiskStore
from tests.support.stores import files_limited_to


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def batches():
    return []


@pytest.fixture
async def store(path, batches):
    store = DiskStore(path)
    await store.open(batches.append)
    yield store
    await store.close()


async def keys_in(path):
    store = DiskStore(path)
    snapshot = await store.open(print)
    await store.close()
    return [(revision, write.key) for revision, write in snapshot.changes]


async def test_writes_that_are_pending_together_share_a_commit(store, batches):
    first = [store.commit(Write(f"first-{n}", b"v", 0)) for n in range(50)]
    await asyncio.sleep(0)  # The first batch sets off.
    second = [store.commit(Write(f"second-{n}", b"v", 0)) for n in range(30)]
    await asyncio.gather(*first, *second)
    assert [len(batch) for batch in batches] == [50, 30]


async def test_a_write_is_compared_with_those_that_are_pending(store, batches):
    writes = [Write("a", b"1", 0), Write("a", b"2", 1), Write("a", b"", 2, deletes=True), Write("a", b"3", 0)]
    assert await asyncio.gather(*map(store.commit, writes)) == [1, 2, 3, 4]
    assert len(batches) == 1


async def test_a_conflict_is_not_answered_before_its_cause_is_durable(store, batches):
    store.commit(Write("a", b"winner", 0))
    refusal = store.commit(Write("a", b"loser", 0))
    assert batches == []
    with pytest.raises(CompareFailed):
        await refusal
    assert batches[0][0].write.value == b"winner"


async def test_a_key_is_busy_until_its_write_is_fed(store, batches):
    store.commit(Write("a", b"v", 0))
    assert store.busy("b") is None
    await store.busy("a")
    assert len(batches) == 1
    assert store.busy("a") is None


async def test_a_write_lands_though_its_caller_has_left_and_closing_waits_for_it(store, path):
    store.commit(Write("a", b"v", 0)).cancel()
    await store.close()
    assert await keys_in(path) == [(1, "a")]


async def test_a_failed_commit_fails_those_behind_it_and_leaves_no_trace(store, batches, path):
    await store.commit(Write("kept", b"v", 0))
    megabyte = 1 << 20
    with files_limited_to(8 * megabyte):
        doomed = [store.commit(Write("big", bytes(9 * megabyte), 0)), store.commit(Write("kept", b"", 1, deletes=True))]
        await asyncio.sleep(0)
        behind, conflicting = store.commit(Write("behind", b"v", 0)), store.commit(Write("big", b"v", 0))
        outcomes = await asyncio.gather(*doomed, behind, conflicting, return_exceptions=True)
    assert [type(each) for each in outcomes] == [StoreFull] * 4
    assert "is the disk full?" in str(outcomes[0])
    assert len(batches) == 1

    assert await store.commit(Write("big", b"v", 0)) == 2
    assert await store.commit(Write("kept", b"v", 1)) == 3
    await store.close()
    assert await keys_in(path) == [(1, "kept"), (2, "big"), (3, "kept")]


KILLED_WRITER = """
import asyncio, os, signal, sys
from pathlib import Path
from minikube_py.store.contract import Write
from minikube_py.store.disk import DiskStore

async def main():
    store = DiskStore(Path(sys.argv[1]))
    await store.open(len)
    await store.commit(Write("acknowledged", b"v", 0))
    os.kill(os.getpid(), signal.SIGKILL)

asyncio.run(main())
"""


async def test_an_acknowledged_write_outlives_its_process_and_the_lock_does_not(path):
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, path]).returncode == -signal.SIGKILL
    assert await keys_in(path) == [(1, "acknowledged")]


async def test_a_file_in_use_is_refused_and_its_user_carries_on(store, path):
    with pytest.raises(StoreError, match="in use by another API server"):
        await keys_in(path)
    assert await store.commit(Write("a", b"v", 0)) == 1


async def test_only_its_owner_can_read_the_file(store, path):
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


async def test_the_format_version_is_recorded_at_once_and_another_is_refused(path):
    await keys_in(path)
    with lmdb.open(str(path), subdir=False, lock=False) as env, env.begin(write=True) as transaction:
        assert msgspec.msgpack.decode(transaction.get(bytes(8)))["format"] == FORMAT_VERSION
        transaction.put(bytes(8), msgspec.msgpack.encode({"format": FORMAT_VERSION + 1}))
    with pytest.raises(StoreError, match=f"has format {FORMAT_VERSION + 1}.*upgrade mkp"):
        await keys_in(path)


async def test_a_file_that_is_no_store_is_refused_and_left_alone(path):
    path.write_text(text := "someone's notes\n" * 1000)
    with pytest.raises(StoreError, match="cannot open the store"):
        await keys_in(path)
    assert path.read_text() == text


async def test_a_missing_folder_is_named(path):
    with pytest.raises(StoreError, match="No such file or directory"):
        await keys_in(path / "deeper")
