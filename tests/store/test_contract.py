"""What every store promises, checked on each."""

import asyncio
from random import Random

import pytest

from minikube_py.store import Change, CompareFailed, StoreError, Write
from minikube_py.store.disk import DiskStore
from minikube_py.store.memory import MemoryStore


class Opened:
    """A store, and all that its feed has said since it was last opened."""

    def __init__(self, make):
        self._make = make
        self.store = None

    async def reopen(self):
        if self.store is not None:
            await self.store.close()
        self.store, self.fed = self._make(), []
        return await self.store.open(self.fed.extend)

    async def put(self, key, value=b"v", previous=0):
        return await self.store.commit(Write(key, value, previous))

    async def delete(self, key, previous):
        return await self.store.commit(Write(key, b"", previous, deletes=True))


@pytest.fixture(params=["memory", "disk"])
async def opened(request, tmp_path):
    memory = MemoryStore()
    opened = Opened(lambda: memory if request.param == "memory" else DiskStore(tmp_path / "store"))
    assert await opened.reopen() == (0, [])
    yield opened
    await opened.store.close()


async def test_each_write_takes_the_next_revision(opened):
    revisions = [await opened.put("a"), await opened.put("b"), await opened.put("a", previous=1)]
    assert [*revisions, await opened.delete("b", 2)] == [1, 2, 3, 4]


async def test_the_feed_has_a_change_before_its_writer_hears_of_it(opened):
    write = Write("a", b"\x00\xff", 0, writer="scheduler", time=12.5)
    revision = await opened.store.commit(write)
    assert opened.fed == [Change(revision, write)]
    assert (await opened.reopen()).changes == [Change(revision, write)]


@pytest.mark.parametrize(("key", "previous"), [("a", 0), ("a", 1), ("a", 3), ("missing", 2)])
@pytest.mark.parametrize("deletes", [False, True])
async def test_a_write_that_expects_another_revision_is_refused_and_takes_none(opened, key, previous, deletes):
    await opened.put("a", previous=await opened.put("a"))
    with pytest.raises(CompareFailed):
        await opened.store.commit(Write(key, b"x", previous, deletes))
    assert await opened.put("b") == 3
    assert [change.write.key for change in opened.fed] == ["a", "a", "b"]


async def test_a_deleted_key_is_absent(opened):
    gone = await opened.delete("a", await opened.put("a"))
    with pytest.raises(CompareFailed):
        await opened.put("a", previous=gone)
    assert await opened.put("a") == gone + 1


async def test_what_is_absent_cannot_be_deleted(opened):
    with pytest.raises(CompareFailed):
        await opened.delete("missing", 0)
    assert await opened.put("a") == 1


async def test_concurrent_writes_are_fed_once_each_in_order(opened):
    revisions = await asyncio.gather(*(opened.put(f"key-{n}") for n in range(200)))
    assert sorted(revisions) == [change.revision for change in opened.fed] == list(range(1, 201))
    assert [opened.fed[revision - 1].write.key for revision in revisions] == [f"key-{n}" for n in range(200)]


async def test_one_of_many_racers_wins_and_the_losers_can_see_why(opened):
    async def race(value):
        try:
            return await opened.put("a", value)
        except CompareFailed:
            return f"lost to {opened.fed[0].write.value}"

    outcomes = await asyncio.gather(*(race(b"%d" % n) for n in range(10)))
    assert outcomes == [1] + ["lost to b'0'"] * 9


async def test_compaction_forgets_only_what_was_replaced_or_deleted_by_then(opened):
    await opened.put("quiet")  # 1
    await opened.put("busy", previous=await opened.put("busy"))  # 2, 3
    await opened.delete("gone", await opened.put("gone"))  # 4, 5
    await opened.put("busy", previous=3)  # 6
    await opened.store.compact(5)
    snapshot = await opened.reopen()
    assert (snapshot.compacted, [change.revision for change in snapshot.changes]) == (5, [1, 3, 6])


async def test_revisions_go_on_after_every_record_is_compacted_away(opened):
    await opened.delete("a", await opened.put("a"))
    await opened.store.compact(1000)
    await opened.store.compact(1)
    assert await opened.reopen() == (2, [])
    assert await opened.put("a") == 3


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
            compacted = max(compacted, revision := random.randint(0, len(log)))
            await opened.store.compact(revision)
        elif roll < 0.2:
            then = {change.write.key: change for change in log[:compacted]}
            kept = sorted(change for change in then.values() if not change.write.deletes)
            assert await opened.reopen() == (compacted, kept + log[compacted:])
        else:
            write = Write(key, random.randbytes(4), current.pop(key, 0))
            if write.previous and roll > 0.7:
                write = Write(key, b"", write.previous, deletes=True)
            log.append(Change(await opened.store.commit(write), write))
            assert log[-1].revision == len(log)
            current |= {} if write.deletes else {key: len(log)}
