"""The disk store on a full disk, and on a file that is damaged."""

import asyncio
import subprocess
import sys
from contextlib import suppress
from random import Random

import pytest

from minikube_py.store.contract import StoreError, StoreFull, Write
from minikube_py.store.disk import DiskStore
from minikube_py.store.records import Damaged
from tests.support.stores import files_limited_to

PAGE = 4096
# In each of LMDB's two root pages. Nothing follows the number.
FREE_LIST_DEPTH_AT, COMMIT_NUMBER_AT = 46, 144


async def contents(path):
    store = DiskStore(path)
    snapshot = await store.open(len)
    await store.close()
    return snapshot


@pytest.fixture
async def path(tmp_path):
    store = DiskStore(path := tmp_path / "store")
    await store.open(len)
    revisions = await asyncio.gather(*(store.commit(Write(f"k{n}", b"<%d>" % n * 9 * n, 0)) for n in range(150)))
    await asyncio.gather(*(store.commit(Write(f"k{n}", b"new", revisions[n])) for n in range(0, 150, 3)))
    await store.compact(170)
    await store.close()
    return path


DAMAGE = {
    "emptied": lambda data: b"",
    "cut within the first page": lambda data: data[:100],
    "cut after the first pages": lambda data: data[: 2 * PAGE],
    "cut in the middle": lambda data: data[: 30 * PAGE + 7],
    "zeroed": lambda data: bytes(len(data)),
    "zeroed in the middle": lambda data: data[: 10 * PAGE] + bytes(20 * PAGE) + data[30 * PAGE :],
    "overwritten in the middle": lambda data: data[: 10 * PAGE] + Random(1).randbytes(20 * PAGE) + data[30 * PAGE :],
    "one digit of a value": lambda data: data.replace(b"<100><100>", b"<100><101>", 1),
    "the compacted revision": lambda data: data.replace(b"compacted\xcc\xaa", b"compacted\xcc\xab"),
}


@pytest.mark.parametrize("how", DAMAGE)
async def test_a_damaged_file_is_refused_and_left_as_it_is(path, how):
    path.write_bytes(damaged := DAMAGE[how](path.read_bytes()))
    with pytest.raises(StoreError, match="it is damaged"):
        await contents(path)
    assert path.read_bytes() == damaged


async def test_damage_anywhere_past_the_two_root_pages_is_noticed_or_harmless(path):
    whole, data, random, noticed = await contents(path), path.read_bytes().rstrip(b"\0"), Random(7), 0
    for _ in range(150):
        at = random.randrange(2, len(data) // PAGE) * PAGE + random.choice(
            [random.randrange(40), random.randrange(4090)]
        )
        path.write_bytes(data[:at] + random.randbytes(4) + data[at + 4 :] + bytes(4 * PAGE))
        try:
            assert await contents(path) == whole
        except StoreError:
            noticed += 1
    assert noticed > 50


@pytest.mark.parametrize("more_commits", range(4))
async def test_no_damage_to_the_number_of_a_root_page_undoes_a_commit(path, more_commits):
    store = DiskStore(path)
    await store.open(len)
    for number in range(more_commits):
        await store.commit(Write(f"more{number}", b"", 0))
    await store.close()
    whole, data = await contents(path), path.read_bytes()
    for at in (COMMIT_NUMBER_AT, PAGE + COMMIT_NUMBER_AT):
        for number in {*range(16), 255} - {data[at]}:
            path.write_bytes(data[:at] + bytes([number]) + data[at + 1 :])
            with suppress(Damaged):
                assert await contents(path) == whole


async def test_a_commit_that_lmdb_took_back_after_a_failed_write_of_its_root_leaves_no_trace(path):
    whole, before = await contents(path), path.read_bytes()
    store = DiskStore(path)
    await store.open(len)
    await store.commit(Write("failed", bytes(1 << 20), 0))
    await store.close()
    data = bytearray(path.read_bytes())
    for at in (COMMIT_NUMBER_AT, PAGE + COMMIT_NUMBER_AT):
        data[at - 8 : at + 8] = before[at - 8 : at + 8]  # The last page in use, and the number.
    path.write_bytes(data)
    assert await contents(path) == whole


async def test_a_store_with_a_free_list_of_several_pages_opens(path):
    store = DiskStore(path)
    await store.open(len)
    large = await store.commit(Write("large", bytes(8 << 20), 0))
    await store.compact(await store.commit(Write("large", b"", large, deletes=True)))
    for number in range(150):
        last = await store.commit(Write(f"small{number}", b"", 0))
    await store.close()
    assert path.read_bytes()[FREE_LIST_DEPTH_AT] == 2
    assert (await contents(path)).changes[-1].revision == last


async def test_damage_to_any_byte_of_a_root_page_is_noticed_or_harmless(path):
    whole, data, random = await contents(path), path.read_bytes().rstrip(b"\0") + bytes(4 * PAGE), Random(7)
    for at in (page + offset for page in (0, PAGE) for offset in range(COMMIT_NUMBER_AT + 8)):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1 << random.randrange(8)]) + data[at + 1 :])
        with suppress(StoreError):
            assert await contents(path) == whole


async def test_a_full_disk_takes_deletions_and_compaction_and_that_makes_room(path):
    store = DiskStore(path)
    await store.open(len)
    revision = await store.commit(Write("churn", b"", 0))

    async def fill():
        nonlocal revision
        first = revision
        with suppress(StoreFull):
            while True:
                revision = await store.commit(Write("churn", bytes(3000), revision))
        return revision - first

    with files_limited_to(path.stat().st_size + 512 * 1024):
        for round in range(3):
            assert await fill() > 50
            await store.compact(await store.commit(Write(f"k{3 * round + 1}", b"", 3 * round + 2, deletes=True)))
        await fill()
    assert await store.commit(Write("after", bytes(1 << 20), 0)) == revision + 1
    await store.close()
    assert (await contents(path)).changes[-1].write.key == "after"


def test_the_store_opens_and_grows_under_a_limit_on_address_space(tmp_path):
    program = """
import asyncio, pathlib, resource, sys
from minikube_py.store.contract import Write
from minikube_py.store.disk import DiskStore

async def main():
    for round in range(2):
        store = DiskStore(pathlib.Path(sys.argv[1]))
        print(len((await store.open(len)).changes))
        for number in range(40):
            await store.commit(Write(f"{round}-{number}", bytes(1 << 20), 0))
        await store.close()

resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
asyncio.run(main())
"""
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path / "store"]).split() == [b"0", b"40"]
