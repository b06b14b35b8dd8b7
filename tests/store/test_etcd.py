"""What only the store on etcd has to bear: other writers, other users, compaction, and members that fail."""

import asyncio
from contextlib import AsyncExitStack, suppress
from functools import partial

import pytest

from minikube_py.cluster.certificates import make_authority, make_client_certificate, make_server_certificate
from minikube_py.store.contract import CompareFailed, OutcomeUnknown, StoreError, Write, WriteTooLarge
from minikube_py.store.etcd.address import Address, Tls
from minikube_py.store.etcd.store import EtcdStore
from tests.support.etcd import Wire, running_etcd, until_answered
from tests.support.stores import Opened


@pytest.fixture
def etcd(tmp_path):
    with running_etcd(tmp_path) as etcd:
        yield etcd


@pytest.fixture
def three(tmp_path):
    with running_etcd(tmp_path, 3) as etcd:
        yield etcd


@pytest.fixture
async def open_at():
    async with AsyncExitStack() as stack:

        async def open_at(url, tls=None):
            opened = Opened(partial(EtcdStore, Address.parse(url), tls))
            stack.push_async_callback(lambda: opened.store.close())
            await opened.reopen()
            return opened

        yield open_at


@pytest.mark.parametrize("url", ["", "etcd://", "etcd://a", "http://a:1", "etcd://a:0", "etcd://a:1,", "etcd://a:1/@"])
def test_a_malformed_address_is_refused(url):
    with pytest.raises(ValueError, match="etcd://HOST:PORT"):
        Address.parse(url)


def test_an_address_has_members_and_a_prefix():
    assert Address.parse("etcd://a:1,[::1]:2/x/y/") == Address(("a:1", "[::1]:2"), "/x/y")
    assert str(Address.parse("etcd://a:1")) == "etcd://a:1/mkp"


async def test_two_servers_have_one_feed_and_a_cluster_under_their_prefix_has_its_own(shared_etcd, open_at):
    url = shared_etcd.fresh_url()
    first, second, nested = await asyncio.gather(open_at(url), open_at(url), open_at(f"{url}/data"))
    for n in range(30):
        await nested.put(f"{n}")
        await first.put(f"{n}")
        await second.store.catch_up()
        assert second.fed == first.fed
    assert len(first.fed) == len((await nested.reopen()).changes) == 30


async def test_a_newer_format_is_refused(shared_etcd, open_at):
    url = shared_etcd.fresh_url()
    shared_etcd.ctl("put", f"{Address.parse(url).prefix}/@format", 2)
    with pytest.raises(StoreError, match=r"format 2.*upgrade mkp"):
        await open_at(url)


async def test_a_value_too_large_is_refused_and_a_last_word_too_large_is_left_out(shared_etcd, open_at):
    opened = await open_at(shared_etcd.fresh_url())
    for size in (1536 * 1024, 3 * 1024 * 1024):
        with pytest.raises(WriteTooLarge):
            await opened.put("a", bytes(size))
    await opened.store.commit(Write("a", bytes(1536 * 1024), await opened.put("a"), deletes=True))
    assert [(write.value, write.deletes) for _, write in opened.fed] == [(b"v", False), (b"", True)]


async def test_more_values_than_a_page_are_all_loaded(shared_etcd, open_at):
    opened = await open_at(shared_etcd.fresh_url())
    last = max(await asyncio.gather(*(opened.put(f"{n}") for n in range(1100))))
    await opened.store.compact(last)
    fed = opened.fed
    assert await opened.reopen() == (last, fed)


@pytest.mark.parametrize("stranger", ["", "/a", "/mkp/other", "/z"])
async def test_etcd_is_compacted_only_if_it_holds_nobody_elses_keys(etcd, open_at, stranger, caplog):
    if stranger:
        etcd.ctl("put", stranger, "theirs")
    opened = await open_at(etcd.url())
    first = await opened.put("a")
    await opened.store.compact(await opened.put("a", previous=first))
    has_the_past = etcd.ctl("get", "a", f"--rev={first}", check=False).returncode == 0
    assert has_the_past == bool(stranger) == ("--auto-compaction-retention" in caplog.text)


async def test_history_starts_where_somebody_else_compacted(etcd, open_at):
    opened = await open_at(etcd.url())
    kept = await opened.put("a", previous=await opened.put("a"))
    etcd.ctl("put", "theirs", "1")
    later = await opened.put("a", previous=kept)
    etcd.ctl("compact", kept + 1)
    snapshot = await opened.reopen()
    assert (snapshot.compacted, [change.revision for change in snapshot.changes]) == (kept, [kept, later])


async def test_a_quiet_server_outlives_the_compaction_of_other_peoples_changes(etcd, open_at):
    opened = await open_at(etcd.url())
    first = await opened.put("a")
    for n in range(3):
        etcd.ctl("put", "theirs", n)
    etcd.ctl("compact", first + 3)
    etcd.kill()
    etcd.start()
    await until_answered(opened.store.catch_up)
    assert [first, await opened.put("b")] == [change.revision for change in opened.fed]


@pytest.mark.parametrize("compacts", [False, True])
async def test_a_server_that_was_cut_off_misses_nothing_or_says_that_it_is_lost(etcd, open_at, compacts):
    async with Wire(etcd.members[0]) as wire:
        direct, behind = await open_at(etcd.url()), await open_at(f"etcd://{wire.address}")
        behind.store.on_lost = (lost := asyncio.get_running_loop().create_future()).set_result
        first = await behind.put("a")
        wire.cut()
        gone = await direct.delete("a", first)
        if compacts:
            await direct.store.compact(gone)
        wire.mend()
        if compacts:
            assert "compacted" in str(await lost)
            with pytest.raises(StoreError, match="lost its place"):
                await behind.store.catch_up()
        else:
            await until_answered(behind.store.catch_up)
        assert behind.fed == direct.fed[: 1 if compacts else 2]


async def test_a_key_deleted_by_hand_ends_the_feed_and_the_next_start_does_without_it(etcd, open_at):
    opened = await open_at(etcd.url())
    opened.store.on_lost = (lost := asyncio.get_running_loop().create_future()).set_result
    await opened.put("a")
    await opened.put("b")
    etcd.ctl("del", "/mkp/@data/a")
    assert "not written by mkp" in str(await lost)
    assert [change.write.key for change in (await opened.reopen()).changes] == ["b"]
    await opened.put("a")
    assert [change.write.key for change in (await opened.reopen()).changes] == ["b", "a"]


@pytest.mark.parametrize("comes_back", [False, True])
async def test_a_write_whose_answer_is_lost_is_a_success_only_if_the_feed_shows_it(shared_etcd, open_at, comes_back):
    url = shared_etcd.fresh_url()
    async with Wire(shared_etcd.members[0]) as wire:
        direct, behind = await open_at(url), await open_at(url.replace(shared_etcd.members[0], wire.address))
        wire.loses_answers = True
        writing = asyncio.create_task(behind.put("a"))
        while not direct.fed:
            await direct.store.catch_up()
        wire.cut()
        if comes_back:
            wire.mend()
            assert await writing == direct.fed[0].revision
        else:
            with pytest.raises(OutcomeUnknown):
                await writing
            wire.mend()
            await until_answered(behind.store.catch_up)
        assert behind.fed == direct.fed


async def test_a_full_etcd_refuses_writes_and_tells_the_truth_about_each(tmp_path, open_at):
    with running_etcd(tmp_path, options=["--quota-backend-bytes=2000000"]) as etcd:
        opened, acknowledged = await open_at(etcd.url()), []
        with pytest.raises(StoreError, match=r"refused.*space exceeded"):
            for n in range(1000):
                acknowledged.append(await opened.put(f"{n}", bytes(100_000)))
        assert [change.revision for change in (await opened.reopen()).changes] == acknowledged


async def test_members_die_in_turn_under_load_and_nothing_is_lost_or_repeated(three, open_at):
    opened, acknowledged, refused = await open_at(three.url()), {}, set()

    async def write(writer):
        for n in range(10**9):
            key = f"{writer}-{n}"
            try:
                acknowledged[key] = await opened.put(key)
            except OutcomeUnknown:
                pass
            except StoreError:
                refused.add(key)

    async def progress():
        wanted = len(acknowledged) + 20
        while len(acknowledged) < wanted:
            with suppress(StoreError):
                await opened.store.catch_up()

    writers = [asyncio.create_task(write(n)) for n in range(4)]
    for index in range(3):
        await progress()
        three.kill(index)
        await progress()
        await asyncio.to_thread(three.start, index)
    for writer in writers:
        writer.cancel()
    fed, stored = opened.fed, (await opened.reopen()).changes
    revisions = {write.key: revision for revision, write in stored}
    assert fed == stored[: len(fed)]
    assert acknowledged.items() <= revisions.items() and not refused & revisions.keys()


async def test_a_member_that_falls_silent_is_left(three, open_at):
    opened = await open_at(three.url())
    other = await open_at(f"etcd://{three.members[1]}")
    three.pause(0)
    await until_answered(other.store.catch_up)
    with suppress(CompareFailed):  # An earlier try had gone through.
        await until_answered(lambda: other.put("a"))
    await until_answered(opened.store.catch_up)
    assert [change.write.key for change in opened.fed] == ["a"]


async def test_tls_with_a_client_certificate(tmp_path, open_at):
    authority = make_authority()
    client = make_client_certificate(authority, "mkp")
    for name, pair in {"ca": authority, "server": make_server_certificate(authority), "client": client}.items():
        (tmp_path / f"{name}.crt").write_bytes(pair.certificate)
        (tmp_path / f"{name}.key").write_bytes(pair.key)
    with running_etcd(tmp_path, tls=tmp_path) as etcd:
        assert await (await open_at(etcd.url(), Tls(authority.certificate, *client))).put("a")
        unfit = [None, Tls(authority.certificate), Tls(make_authority().certificate, *client)]
        for outcome in await asyncio.gather(*(open_at(etcd.url(), tls) for tls in unfit), return_exceptions=True):
            assert "cannot open the store" in str(outcome)
