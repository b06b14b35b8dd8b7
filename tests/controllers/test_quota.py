import pytest
from minikube_py.controllers.quota import UNEXPLAINED_SECONDS

from minikube_py.api import Forbidden, from_dict
from minikube_py.api.types.core_v1 import LimitRange, Pod, ResourceQuota
from tests.support.custom import define, definitions, widget, widgets
from tests.support.samples import pod, pod_spec
from tests.support.workloads import change, container, create, current, delete, every, replica_set, verdict


def quota(**hard):
    return from_dict(ResourceQuota, {"metadata": {"name": "q"}, "spec": {"hard": hard}})


async def held_for_long(cluster, replicas):
    """By then the ReplicaSet waits minutes between tries."""
    rs = await create(cluster, replica_set(replicas=replicas))
    await cluster.advance(400)
    assert verdict(await current(cluster, rs), "ReplicaFailure") == ("True", "FailedCreate")
    return rs


@pytest.mark.parametrize("relief", ["raised", "deleted", "freed"])
async def test_a_held_replica_set_goes_on_as_soon_as_there_is_room(cluster, relief):
    other = await create(cluster, pod("other"))
    limit = await create(cluster, quota(pods=3))
    rs = await held_for_long(cluster, 3)

    if relief == "raised":
        await change(cluster, limit, spec={"hard": {"pods": 4}})
    else:
        await delete(cluster, limit if relief == "deleted" else other)

    rs = await current(cluster, rs)
    assert (rs.status.ready_replicas, verdict(rs, "ReplicaFailure")) == (3, None)


async def test_a_limit_range_releases_pods_that_specify_nothing(cluster):
    limit = await create(cluster, quota(cpu=1))
    await held_for_long(cluster, 2)

    defaults = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "100m"}}]}
    await create(cluster, from_dict(LimitRange, {"metadata": {"name": "defaults"}, "spec": defaults}))

    assert (await current(cluster, limit)).status.used == {"cpu": "200m"}


async def test_a_big_replica_set_fills_its_quota_and_no_more(cluster):
    limit = await create(cluster, quota(pods=25))

    await create(cluster, replica_set(replicas=60))

    assert len(await every(cluster, Pod)) == 25
    assert (await current(cluster, limit)).status.used == {"pods": "25"}


async def test_a_charge_that_no_object_follows_is_taken_back(cluster):
    limit = await create(cluster, quota(pods=3))
    await change(cluster, limit, status={"used": {"pods": 2}})

    await cluster.advance(UNEXPLAINED_SECONDS - 1)
    assert (await current(cluster, limit)).status.used == {"pods": "2"}
    await cluster.advance(1)
    assert (await current(cluster, limit)).status.used == {"pods": "0"}


async def test_a_pod_that_is_made_smaller_gives_back(cluster):
    limit = await create(cluster, quota(cpu=1))
    await create(cluster, pod(containers=[container(cpu="800m")]))

    smaller = {"spec": {"containers": [container(cpu="100m")]}}
    await cluster.client.patch(Pod, "web", smaller, subresource="resize", patch_type="strategic")
    await cluster.settle()

    assert (await current(cluster, limit)).status.used == {"cpu": "100m"}


async def test_an_undercount_is_mended_at_once(cluster):
    await create(cluster, pod())
    limit = await create(cluster, quota(pods=3))

    assert (await change(cluster, limit, status={"used": {"pods": 0}})).status.used == {"pods": "1"}


async def test_a_pod_stuck_in_deletion_is_charged_for_twice_its_grace(cluster):
    limit = await create(cluster, quota(pods=3))
    await cluster.client.create(from_dict(Pod, {"metadata": {"name": "lost"}, "spec": pod_spec(nodeName="nowhere")}))
    await cluster.client.delete(Pod, "lost", grace_seconds=5)

    await cluster.advance(9)
    assert (await current(cluster, limit)).status.used == {"pods": "1"}
    await cluster.advance(1)
    assert (await current(cluster, limit)).status.used == {"pods": "0"}
    assert len(await every(cluster, Pod)) == 1


async def test_a_custom_kind_is_counted_for_as_long_as_it_is_served(cluster):
    name = "count/widgets.example.com"
    limit = await create(cluster, quota(**{name: 1}))
    assert limit.status.used == {}

    await define(cluster.client)
    await cluster.settle()
    await widgets(cluster.client).create(widget())
    with pytest.raises(Forbidden, match="exceeded quota"):
        await widgets(cluster.client).create(widget(name="b"))

    await widgets(cluster.client)("delete", "a")
    await cluster.settle()
    assert (await current(cluster, limit)).status.used == {name: "0"}

    await definitions(cluster.client)("delete", "widgets.example.com")
    await cluster.settle()
    assert (await current(cluster, limit)).status.used == {}
