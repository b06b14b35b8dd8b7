import pytest

from minikube_py import controllers
from minikube_py.api import from_dict, replace, with_metadata
from minikube_py.api.meta.errors import Unavailable
from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet
from minikube_py.api.types.core_v1 import ConfigMap, Pod, Secret
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.runtime import Manager
from tests.support.samples import config_map, deployment, namespace
from tests.support.wire import Wire, component, let_others_run, until
from tests.support.workloads import Recording, change, create, current, delete, events_of, every, reference_to

HOLD = ("example.com/hold",)


def owned(name, *owners, blocks=True, **metadata):
    references = tuple(reference_to(each, block_owner_deletion=blocks) for each in owners)
    return with_metadata(config_map(name), owner_references=references, **metadata)


def secret(name):
    return from_dict(Secret, {"metadata": {"name": name}})


@pytest.fixture
async def bare(clock):
    async with in_process_cluster(nodes=0, controllers="", clock=clock) as running:
        yield running


def collector(manager):
    controllers.install(manager, "garbage-collector")


@pytest.mark.parametrize(
    ("propagation", "order"),
    [
        ("Background", ["Deployment", "ReplicaSet", "Pod", "Pod"]),
        ("Foreground", ["Pod", "Pod", "ReplicaSet", "Deployment"]),
    ],
)
async def test_a_deployment_takes_all_that_it_owns_with_it(cluster, propagation, order):
    web, recording = await create(cluster, deployment(replicas=2)), Recording(cluster)
    await delete(cluster, web, propagation=propagation)
    changes = await recording.changes(Deployment, ReplicaSet, Pod)
    assert [each.object.kind for each in changes if each.type == "DELETED"] == order


async def test_orphans_keep_running(cluster):
    web = await create(cluster, deployment(replicas=2))
    pods = await every(cluster, Pod)
    await delete(cluster, web, propagation="Orphan")
    (rs,) = await every(cluster, ReplicaSet)
    assert (await current(cluster, web), rs.metadata.owner_references, await every(cluster, Pod)) == (None, (), pods)


@pytest.mark.parametrize("propagation", ["Background", "Foreground"])
async def test_a_dependent_stays_until_its_last_owner_goes(cluster, propagation):
    one, other = await create(cluster, secret("one")), await create(cluster, secret("other"))
    shared = await create(cluster, owned("shared", one, other))
    await delete(cluster, one, propagation=propagation)
    assert await current(cluster, one) is None
    assert [each.name for each in (await current(cluster, shared)).metadata.owner_references] == ["other"]
    await delete(cluster, other, propagation=propagation)
    assert await current(cluster, shared) is None


async def test_a_foreground_deletion_waits_only_for_dependents_that_block_it(cluster):
    owner = await create(cluster, secret("owner"))
    blocker = await create(cluster, owned("blocker", owner, finalizers=HOLD))
    bystander = await create(cluster, owned("bystander", owner, blocks=False, finalizers=HOLD))
    await delete(cluster, owner, propagation="Foreground")
    assert (await current(cluster, owner)).metadata.finalizers == ("foregroundDeletion",)
    await change(cluster, blocker, metadata={"finalizers": None})
    assert await current(cluster, owner) is None
    assert (await current(cluster, bystander)).is_deleting


@pytest.mark.parametrize("propagation", ["Background", "Foreground"])
@pytest.mark.parametrize("length", [1, 2, 4])
async def test_a_cycle_stays_until_one_of_it_is_deleted(cluster, propagation, length):
    ring = [await create(cluster, owned("link-0"))]
    for number in range(1, length):
        ring.append(await create(cluster, owned(f"link-{number}", ring[-1])))
    await change(cluster, ring[0], metadata={"ownerReferences": owned("", ring[-1]).metadata.owner_references})
    assert all([await current(cluster, each) for each in ring])
    await delete(cluster, ring[0], propagation=propagation)
    assert not any([await current(cluster, each) for each in ring])


async def test_an_owner_that_is_missing_or_was_made_again_keeps_nothing(cluster):
    former = await create(cluster, secret("owner"))
    await delete(cluster, former)
    assert await create(cluster, owned("of-missing", former)) is None
    await create(cluster, secret("owner"))
    assert await create(cluster, owned("of-namesake", former)) is None


async def test_an_owner_in_another_namespace_counts_as_missing(cluster):
    owner = await create(cluster, secret("owner"))
    await create(cluster, namespace("other"))
    rightful = await create(cluster, owned("rightful", owner))
    stray = await cluster.client.create(owned("stray", owner, namespace="other"))
    await cluster.settle()
    assert await current(cluster, stray) is None
    assert await current(cluster, rightful)
    assert [each.reason for each in await events_of(cluster, stray)] == ["OwnerRefInvalidNamespace"]


async def test_a_cluster_wide_object_is_never_collected_for_a_namespaced_owner(cluster):
    owner = await create(cluster, secret("owner"))
    wide = await create(cluster, with_metadata(namespace("wide"), owner_references=(reference_to(owner),)))
    await delete(cluster, owner)
    assert not (await current(cluster, wide)).is_deleting


async def test_a_cluster_wide_owner_takes_its_namespaced_dependents(cluster):
    owner = await create(cluster, namespace("owner"))
    dependent = await create(cluster, owned("dependent", owner))
    await delete(cluster, owner)
    assert await current(cluster, dependent) is None


async def test_an_owner_of_an_unknown_kind_is_not_taken_for_missing(cluster):
    owner = replace(await create(cluster, secret("owner")), kind="Widget", api_version="example.com/v1")
    assert await create(cluster, owned("dependent", owner))


async def test_what_lost_its_owner_while_the_collector_was_down_is_collected(bare):
    owner = await create(bare, secret("owner"))
    dependent = await create(bare, owned("dependent", owner))
    await delete(bare, owner)
    async with component(bare, collector):
        assert await current(bare, dependent) is None


async def test_an_owner_that_the_cache_has_yet_to_show_keeps_its_dependents(bare):
    async with component(bare, collector) as wire:
        with wire.holding("secrets"):
            assert await create(bare, owned("dependent", await create(bare, secret("owner"))))


async def test_an_owner_that_the_cache_never_shows_is_still_missed_when_it_goes(bare):
    async with component(bare, collector) as wire:
        with wire.holding("secrets"):
            owner = await create(bare, secret("owner"))
            dependent = await create(bare, owned("dependent", owner))
            await delete(bare, owner)
            await bare.advance(60)
            assert await current(bare, dependent) is None


async def test_a_dependent_that_the_cache_has_yet_to_show_is_orphaned_too(bare):
    owner = await create(bare, secret("owner"))
    async with component(bare, collector) as wire:
        with wire.holding("configmaps"):
            dependent = await create(bare, owned("dependent", owner))
            await bare.client.delete(Secret, "owner", propagation="Orphan")
            await let_others_run()
        await bare.settle()
        assert await current(bare, owner) is None
        assert (await current(bare, dependent)).metadata.owner_references == ()


@pytest.mark.parametrize("generations", [1, 2])
async def test_a_descendant_that_the_cache_has_yet_to_show_holds_a_foreground_deletion(bare, generations):
    owner = parent = await create(bare, secret("owner"))
    if generations == 2:
        references = (reference_to(owner, block_owner_deletion=True),)
        parent = await create(bare, with_metadata(secret("parent"), owner_references=references))
    async with component(bare, collector) as wire:
        with wire.holding("configmaps"):
            await create(bare, owned("dependent", parent, finalizers=HOLD))
            await bare.client.delete(Secret, "owner", propagation="Foreground")
            await let_others_run()
        await bare.settle()
        assert await current(bare, owner)
        assert (await bare.client.get(ConfigMap, "dependent")).is_deleting


async def test_a_dependent_that_gains_an_owner_behind_the_caches_back_is_kept(bare):
    first, second = await create(bare, secret("first")), await create(bare, secret("second"))
    dependent = await create(bare, owned("dependent", first))
    async with component(bare, collector) as wire:
        with wire.holding("configmaps"):
            await change(bare, dependent, metadata={"ownerReferences": [reference_to(second)]})
            await delete(bare, first)
        await bare.advance(60)
        assert await current(bare, dependent)


async def test_a_foreground_deletion_reads_the_namespace_once_however_many_dependents_there_are(bare):
    owner = await create(bare, secret("owner"))
    for number in range(20):
        await bare.client.create(owned(f"dependent-{number}", owner))
    async with component(bare, collector) as wire:
        wire.answered.clear()
        await delete(bare, owner, propagation="Foreground")
        assert (await current(bare, owner), wire.answered["list", "configmaps"]) == (None, 1)


async def test_a_resource_that_cannot_be_listed_does_not_stop_the_collector(bare):
    owner = await create(bare, secret("owner"))
    await create(bare, owned("dependent", owner))
    manager = Manager(wire := Wire(bare.server), clock=bare.clock)
    wire.error_for = lambda request: request.resource == "services" and Unavailable("its server is down")
    collector(manager)
    secrets = manager.informer(Secret)
    async with manager.running():
        await bare.client.delete(Secret, "owner", propagation="Foreground")
        await until(lambda: secrets.get(owner.key) is None)
    assert await every(bare, ConfigMap) == []
