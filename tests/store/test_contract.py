"""What every store promises, checked on each."""

import asyncio
from functools import partial
from random import Random

import pytest

from minikube_py.store.contract import CommittedWrite, CompareFailed, Guard, StoreError, Write
from minikube_py.store.disk import DiskStore
from minikube_py.store.etcd.address import Address
from minikube_py.store.etcd.store import EtcdStore
from minikube_py.store.memory import MemoryStore
from tests.support.stores import Opened


@pytest.fixture(params=["memory", "disk", "etcd"])
def make(request, tmp_path):
    if request.param == "etcd":
        return partial(EtcdStore, Address.parse(request.getfixturevalue("shared_etcd").fresh_url()))
    memory = MemoryStore()
    return partial(DiskStore, tmp_path / "store") if request.param == "disk" else lambda: memory


@pytest.fixture
async def opened(make):
    opened = Opened(make)
    assert await opened.reopen() == (0, [])
    yield opened
    await opened.store.close()


async def test_each_write_takes_the_next_revision(opened):
    a, b = await opened.put("a"), await opened.put("b")
    assert [b, await opened.put("a", previous=a), await opened.delete("b", b)] == [a + 1, a + 2, a + 3]


@pytest.mark.parametrize("make", ["memory", "disk"], indirect=True)
async def test_a_local_store_counts_from_1_in_the_order_of_the_calls(opened):
    assert await asyncio.gather(*(opened.put(f"key-{n}") for n in range(200))) == list(range(1, 201))


@pytest.mark.parametrize("last_word", [b"", b"farewell"])
async def test_a_deletion_keeps_its_writer_time_and_last_word(opened, last_word):
    write = Write("a", last_word, await opened.put("a"), deletes=True, writer="collector", time=7.5)
    change = CommittedWrite(await opened.store.commit(write), write)
    assert opened.fed[-1] == change
    assert (await opened.reopen()).changes[-1] == change


async def test_the_feed_has_a_change_before_its_writer_hears_of_it(opened):
    write = Write("a", b"\x00\xff", 0, writer="scheduler", time=12.5)
    revision = await opened.store.commit(write)
    assert opened.fed == [CommittedWrite(revision, write)]
    assert (await opened.reopen()).changes == [CommittedWrite(revision, write)]


@pytest.mark.parametrize(("key", "previous"), [("a", 0), ("a", 1), ("a", 3), ("missing", 2)])
@pytest.mark.parametrize("deletes", [False, True])
async def test_a_write_that_expects_another_revision_is_refused_and_takes_none(opened, key, previous, deletes):
    first = await opened.put("a")
    await opened.put("a", previous=first)
    with pytest.raises(CompareFailed):
        await opened.store.commit(Write(key, b"x", previous and previous + first - 1, deletes))
    assert await opened.put("b") == first + 2
    assert [change.write.key for change in opened.fed] == ["a", "a", "b"]


async def test_a_deleted_key_is_absent(opened):
    gone = await opened.delete("a", await opened.put("a"))
    with pytest.raises(CompareFailed):
        await opened.put("a", previous=gone)
    assert await opened.put("a") == gone + 1


async def test_what_is_absent_cannot_be_deleted(opened):
    first = await opened.put("a")
    with pytest.raises(CompareFailed):
        await opened.delete("missing", 0)
    assert await opened.put("b") == first + 1


async def test_concurrent_writes_are_fed_once_each_in_order(opened):
    revisions = await asyncio.gather(*(opened.put(f"key-{n}") for n in range(200)))
    first = min(revisions)
    assert sorted(revisions) == [change.revision for change in opened.fed] == list(range(first, first + 200))
    assert [opened.fed[revision - first].write.key for revision in revisions] == [f"key-{n}" for n in range(200)]


async def test_one_of_many_racers_wins_and_the_losers_can_see_why(opened):
    async def race(value):
        try:
            return await opened.put("a", value)
        except CompareFailed:
            return f"lost to {opened.fed[0].write.value}"

    outcomes = await asyncio.gather(*(race(b"%d" % n) for n in range(10)))
    [(revision, winner)] = opened.fed
    assert outcomes == [revision if winner.value == b"%d" % n else f"lost to {winner.value}" for n in range(10)]


async def test_compaction_forgets_only_what_was_replaced_or_deleted_by_then(opened):
    quiet = await opened.put("quiet")
    busy = await opened.put("busy", previous=await opened.put("busy"))
    gone = await opened.delete("gone", await opened.put("gone"))
    later = await opened.put("busy", previous=busy)
    await opened.store.compact(gone)
    snapshot = await opened.reopen()
    assert (snapshot.compacted, [change.revision for change in snapshot.changes]) == (gone, [quiet, busy, later])


async def test_revisions_go_on_after_every_record_is_compacted_away(opened):
    gone = await opened.delete("a", await opened.put("a"))
    await opened.store.compact(gone + 1000)
    await opened.store.compact(1)
    assert await opened.reopen() == (gone, [])
    assert await opened.put("a") > gone


async def test_a_closed_store_takes_nothing(opened):
    await opened.store.close()
    with pytest.raises(StoreError, match="closed"):
        await opened.put("a")
    with pytest.raises(StoreError, match="closed"):
        await opened.store.compact(1)


@pytest.mark.parametrize("seed", range(3))
async def test_random_writes_compactions_and_restarts_agree_with_a_plain_log(opened, seed):
    random, log, current, compacted = Random(seed), [], {}, 0
    for _ in range(120):
        key, roll = random.choice("abcd"), random.random()
        if roll < 0.1:
            compacted = max(compacted, count := random.randint(0, len(log)))
            await opened.store.compact(log[count - 1].revision if count else 0)
        elif roll < 0.2:
            then = {change.write.key: change for change in log[:compacted]}
            kept = sorted(change for change in then.values() if not change.write.deletes)
            assert await opened.reopen() == (log[compacted - 1].revision if compacted else 0, kept + log[compacted:])
        else:
            write = Write(key, random.randbytes(4), current.pop(key, 0))
            if write.previous and roll > 0.7:
                write = Write(key, b"", write.previous, deletes=True)
            log.append(CommittedWrite(await opened.store.commit(write), write))
            assert all(earlier.revision < log[-1].revision for earlier in log[:-1])
            current |= {} if write.deletes else {key: log[-1].revision}


async def test_a_write_is_made_only_while_its_guards_hold(opened):
    first = await opened.put("lease")
    await opened.store.commit(Write("a", b"v", 0), [Guard("lease", first), Guard("absent", 0)])
    await opened.put("lease", previous=first)
    with pytest.raises(CompareFailed):
        await opened.store.commit(Write("b", b"v", 0), [Guard("lease", first)])
    assert [change.write.key for change in opened.fed] == ["lease", "a", "lease"]
