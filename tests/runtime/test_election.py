import asyncio
from contextlib import asynccontextmanager

import pytest

from minikube_py.api import Conflict, Key
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.client import Client
from minikube_py.runtime.election import Election
from minikube_py.runtime.tasks import beside
from tests.support.samples import config_map, names
from tests.support.wire import Wire

LEASE = Key("kube-system", "work")


class Candidate:
    def __init__(self, server, **options):
        self.wire = Wire(server)
        self.election = Election(self.wire, LEASE, **{"seconds": 1} | options)
        self.terms = asyncio.Queue()  # A client for each.
        self.stands_by = asyncio.Event()
        self.is_leading = False

    async def work(self, transport):
        self.is_leading = True
        self.terms.put_nowait(Client(transport))
        try:
            await asyncio.Event().wait()
        finally:
            self.is_leading = False


@asynccontextmanager
async def candidate(server, **options):
    made = Candidate(server, **options)
    async with beside(made.election.run(made.work, made.stands_by.set)):
        yield made


async def holder(client):
    return (await client.get(Lease, LEASE.name, LEASE.namespace)).spec.holder_identity


async def test_one_leads_and_the_other_takes_over_when_it_resigns(server, client):
    async with candidate(server, seconds=3600) as first:
        await first.terms.get()
        async with candidate(server) as second:
            await second.stands_by.wait()
            assert (await holder(client), second.is_leading) == (first.election.identity, False)

    assert await holder(client) == ""
    async with candidate(server) as third:
        await (await third.terms.get()).create(config_map())


async def test_a_leader_that_was_cut_off_is_replaced_and_writes_no_more(server, client):
    async with candidate(server) as first:
        old = await first.terms.get()
        first.wire.cut()
        async with candidate(server) as second:
            await second.terms.get()
            late = asyncio.create_task(old.create(config_map("late")))

            first.wire.connect(server)
            await first.stands_by.wait()

            assert (first.is_leading, late.done(), await holder(client)) == (False, False, second.election.identity)
            late.cancel()
        await (await first.terms.get()).create(config_map("next-term"))
    assert names(await client.list(ConfigMap)) == ["next-term"]


async def test_the_server_refuses_a_write_that_was_already_on_its_way(server, client):
    async with candidate(server, seconds=3600) as first:
        old = await first.terms.get()
        await client.patch(Lease, LEASE.name, {"spec": {"holderIdentity": "another"}}, LEASE.namespace)

        with pytest.raises(Conflict, match="does not hold the lease kube-system/work"):
            await old.create(config_map())


async def test_a_term_outlasts_a_server_that_was_away(server):
    async with candidate(server) as only:
        writer = await only.terms.get()
        only.wire.cut()
        while only.wire.refused < 10:
            await asyncio.sleep(0)

        only.wire.connect(server)

        await writer.create(config_map())
        assert only.terms.empty()


async def test_the_next_in_the_same_seat_takes_over_at_once(server):
    async with candidate(server, seat="here", seconds=3600) as crashed:
        await crashed.terms.get()
        crashed.wire.cut()

    async with candidate(server, seat="elsewhere") as stranger:
        await stranger.stands_by.wait()
    async with candidate(server, seat="here") as heir:
        await heir.terms.get()
        assert not heir.stands_by.is_set()
