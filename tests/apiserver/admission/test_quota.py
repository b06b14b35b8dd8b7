"""Charging, with no controller to put things right. The rules themselves are in the conformance suite."""

import asyncio

import pytest

from minikube_py.api import AlreadyExists, Forbidden, from_dict
from minikube_py.api.types.core_v1 import ConfigMap, ResourceQuota
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.store.disk import DiskStore
from minikube_py.store.memory import MemoryStore
from tests.support.samples import config_map


@pytest.fixture(params=["memory", "disk"])
def store(request, tmp_path):
    return DiskStore(tmp_path / "store") if request.param == "disk" else MemoryStore()


async def allow(api, count, name="q", used=0):
    hard = {"configmaps": count}
    await api.create(from_dict(ResourceQuota, {"metadata": {"name": name}, "spec": {"hard": hard}}))
    await report(api, name, hard=hard, used={"configmaps": used})


async def report(api, name="q", **status):
    await api.patch(ResourceQuota, name, {"status": status}, subresource="status")


async def used(api, name="q"):
    return (await api.get(ResourceQuota, name)).status.used["configmaps"]


async def burst(api, names):
    outcomes = await asyncio.gather(*(api.create(config_map(name)) for name in names), return_exceptions=True)
    return [type(each) for each in outcomes]


async def test_a_burst_fills_the_tightest_quota_exactly(api):
    await allow(api, 20, "loose")
    await allow(api, 7, "tight")

    outcomes = await burst(api, (f"map-{n}" for n in range(30)))

    assert (outcomes.count(ConfigMap), outcomes.count(Forbidden)) == (7, 23)
    assert (await used(api, "loose"), await used(api, "tight")) == ("7", "7")


async def test_writes_that_wait_together_share_an_update_of_the_quota(api, api_server, store):
    await allow(api, 100)
    before = api_server.storage.revision

    assert set(await burst(api, (f"map-{n}" for n in range(60)))) == {ConfigMap}

    assert await used(api) == "60"
    updates = api_server.storage.watch_cache("resourcequotas").since(before)
    assert len(updates) < 60 or isinstance(store, MemoryStore)  # In memory, no write ever waits.


@pytest.mark.parametrize("store", ["disk"], indirect=True)
async def test_writes_that_are_charged_together_share_a_flush(api_server, store, monkeypatch):
    api = Client(LocalTransport(api_server), agent="test")  # Over a socket, they would not arrive in one turn.
    await allow(api, 100)
    sizes, publish = [], store._publish
    monkeypatch.setattr(store, "_publish", lambda batch: (sizes.append(len(batch.changes)), publish(batch)))

    await burst(api, (f"map-{n}" for n in range(20)))

    assert sizes == [1, 20]


async def test_a_controller_that_is_behind_opens_no_room(api):
    await allow(api, 7)

    async def undercount():
        for _ in range(20):
            await report(api, used={"configmaps": 0})

    outcomes, _ = await asyncio.gather(burst(api, (f"map-{n}" for n in range(30))), undercount())

    assert outcomes.count(ConfigMap) == 7
    with pytest.raises(Forbidden, match="used: configmaps=7, limited: configmaps=7"):
        await api.create(config_map("late"))


async def test_creates_that_fail_give_back(api):
    await allow(api, 20)

    outcomes = await burst(api, ["same"] * 10)

    assert (outcomes.count(ConfigMap), outcomes.count(AlreadyExists)) == (1, 9)
    assert await used(api) == "1"


async def test_a_dry_run_and_a_refusal_write_nothing(api, api_server):
    await allow(api, 5, "loose")
    await allow(api, 1, "tight")
    before = api_server.storage.revision

    await api.create(config_map(), dry_run=True)
    await report(api, "tight", used={"configmaps": 1})
    with pytest.raises(Forbidden, match="exceeded quota: tight"):
        await api.create(config_map())

    assert api_server.storage.revision == before + 1


async def test_a_quota_that_has_not_been_counted_refuses(api):
    await allow(api, 5)
    await report(api, used=None)

    with pytest.raises(Forbidden, match=r"status unknown for quota: q, resources: configmaps$"):
        await api.create(config_map())
