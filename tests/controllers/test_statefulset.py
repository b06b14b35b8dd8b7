import pytest

from minikube_py.actions.nodes import remove_node, stop_node
from minikube_py.api import from_dict, replace, with_metadata
from minikube_py.api.rules.pods import is_active, is_ready
from minikube_py.api.types.apps_v1 import ControllerRevision, StatefulSet
from minikube_py.api.types.core_v1 import PersistentVolumeClaim, Pod
from tests.support.behaviors import script
from tests.support.sets import CLAIM, rolling_update, stateful_set, with_image
from tests.support.workloads import (
    Recording,
    change,
    create,
    current,
    delete,
    events_of,
    every,
    image_of,
    labelled_pod,
    template,
)

FIRST = "nginx:1.27"


async def start(cluster, **spec):
    return await create(cluster, from_dict(StatefulSet, stateful_set(**spec)))


async def names(cluster, kind=Pod):
    return [each.metadata.name for each in await every(cluster, kind)]


async def images(cluster):
    return [image_of(each) for each in await every(cluster, Pod)]


async def uids(cluster, kind=Pod):
    return [each.metadata.uid for each in await every(cluster, kind)]


async def comings_and_goings(recording):
    signs = {"ADDED": "+", "DELETED": "-"}
    return [signs[each.type] + each.object.metadata.name for each in await recording.changes(Pod) if each.type in signs]


async def test_each_pod_waits_until_the_one_before_is_available(cluster):
    await script(cluster, readyAfter="10s")
    web = await start(cluster, replicas=2, minReadySeconds=20)

    await cluster.advance(28)
    status = (await current(cluster, web)).status
    assert (await names(cluster), status.ready_replicas, status.available_replicas) == (["web-0"], 1, 0)
    await cluster.advance(3)
    assert await names(cluster) == ["web-0", "web-1"]
    await cluster.advance(31)
    assert (await current(cluster, web)).status.available_replicas == 2


@pytest.mark.parametrize(("policy", "stopping"), [("OrderedReady", ["web-2"]), ("Parallel", ["web-1", "web-2"])])
async def test_scaling_down(cluster, policy, stopping):
    await script(cluster, stopTime="10s")
    web = await start(cluster, replicas=3, podManagementPolicy=policy)
    await change(cluster, web, spec={"replicas": 1})
    assert [each.metadata.name for each in await every(cluster, Pod) if each.is_deleting] == stopping
    await cluster.advance(21)
    assert await names(cluster) == ["web-0"]


async def test_parallel_pods_wait_for_none(cluster):
    await script(cluster, readyAfter="never")
    await start(cluster, replicas=3, podManagementPolicy="Parallel", ordinals={"start": 5})
    assert await names(cluster) == ["web-5", "web-6", "web-7"]


async def test_moving_the_first_ordinal_adds_before_it_removes(cluster):
    web = await start(cluster, replicas=2)
    recording = Recording(cluster)
    await change(cluster, web, spec={"ordinals": {"start": 1}})
    assert await comings_and_goings(recording) == ["+web-2", "-web-0"]


@pytest.mark.parametrize("policy", ["OrderedReady", "Parallel"])
async def test_an_update_takes_one_pod_at_a_time_from_the_top(cluster, policy):
    web = await start(cluster, replicas=3, podManagementPolicy=policy)
    await script(cluster, match={"image": "v2"}, readyAfter="5s")
    await script(cluster, "slow", stopTime="5s")
    before, recording = await every(cluster, Pod), Recording(cluster)
    await change(cluster, web, spec=with_image("v2"))
    await cluster.advance(40)

    assert await comings_and_goings(recording) == ["-web-2", "+web-2", "-web-1", "+web-1", "-web-0", "+web-0"]
    for _, pods in await recording.states(Pod, before):
        assert sum(is_active(each) and is_ready(each) for each in pods) >= 2
    status = (await current(cluster, web)).status
    assert status.current_revision == status.update_revision != web.status.update_revision
    assert (status.current_replicas, status.updated_replicas) == (3, 3)


async def test_a_bad_release_stops_at_its_first_pod_which_a_rollback_needs_deleted(cluster):
    await script(cluster, match={"image": "bad"}, readyAfter="never")
    web = await start(cluster, replicas=2)
    await change(cluster, web, spec=with_image("bad"))
    await change(cluster, web, spec=with_image(FIRST))
    assert await images(cluster) == [FIRST, "bad"]

    await delete(cluster, await cluster.client.get(Pod, "web-1"))
    assert await images(cluster) == [FIRST, FIRST]


async def test_a_partition_counts_from_the_first_ordinal_and_holds_for_remade_pods(cluster):
    web = await start(cluster, replicas=3, ordinals={"start": 3}, updateStrategy=rolling_update(partition=2))
    await change(cluster, web, spec=with_image("v2") | {"revisionHistoryLimit": 0})
    await delete(cluster, await cluster.client.get(Pod, "web-3"))
    assert await images(cluster) == [FIRST, FIRST, "v2"]

    await change(cluster, web, spec={"updateStrategy": rolling_update(partition=0)})
    assert await images(cluster) == ["v2"] * 3
    assert len(await every(cluster, ControllerRevision)) == 1


@pytest.mark.parametrize("policy", ["OrderedReady", "Parallel"])
@pytest.mark.parametrize("phase", ["Failed", "Succeeded"])
async def test_a_finished_pod_is_replaced(cluster, policy, phase):
    await start(cluster, podManagementPolicy=policy)
    (first,) = await every(cluster, Pod)
    second = await change(cluster, first, status={"phase": phase})
    assert (second.metadata.uid != first.metadata.uid, is_ready(second)) == (True, True)


async def test_a_pod_on_a_silent_node_is_not_replaced_until_it_is_known_to_be_gone(cluster):
    await start(cluster)
    (first,) = await every(cluster, Pod)
    await stop_node(cluster.client, first.spec.node_name)
    await cluster.advance(600)
    assert [(each.metadata.uid, each.is_deleting) for each in await every(cluster, Pod)] == [(first.metadata.uid, True)]

    await remove_node(cluster.client, first.spec.node_name)
    await cluster.advance(90)
    (second,) = await every(cluster, Pod)
    assert is_ready(second)
    assert second.spec.node_name != first.spec.node_name


async def test_it_adopts_only_pods_with_its_names_and_waits_for_a_name_that_is_taken(cluster):
    for name, app in [("web-0", "web"), ("web-01", "web"), ("web-1", "other")]:
        await create(cluster, labelled_pod(name, {"app": app}))
    web = await start(cluster, replicas=2, updateStrategy={"type": "OnDelete"})
    adopted, stranger, squatter = await every(cluster, Pod)
    assert [len(each.metadata.owner_references) for each in (adopted, stranger, squatter)] == [1, 0, 0]
    assert adopted.metadata.labels["statefulset.kubernetes.io/pod-name"] == "web-0"

    await cluster.advance(100)
    await delete(cluster, squatter)
    assert (await current(cluster, web)).status.ready_replicas == 2


async def test_a_set_that_is_made_again_takes_back_its_orphans_without_a_restart(cluster):
    web = await start(cluster, replicas=2)
    before = await uids(cluster), await uids(cluster, ControllerRevision)
    await delete(cluster, web, propagation="Orphan")
    again = await start(cluster, replicas=2)
    assert (await uids(cluster), await uids(cluster, ControllerRevision)) == before
    assert again.status.updated_replicas == 2


@pytest.mark.parametrize("when_scaled", ["Retain", "Delete"])
@pytest.mark.parametrize("when_deleted", ["Retain", "Delete"])
async def test_claims_go_as_the_retention_policy_says(cluster, when_scaled, when_deleted):
    web = await start(cluster, replicas=2, volumeClaimTemplates=[CLAIM])
    policy = {"whenScaled": when_scaled, "whenDeleted": when_deleted}
    await change(cluster, web, spec={"persistentVolumeClaimRetentionPolicy": policy})
    claims = await uids(cluster, PersistentVolumeClaim)
    await delete(cluster, await cluster.client.get(Pod, "web-1"))
    assert await uids(cluster, PersistentVolumeClaim) == claims

    await change(cluster, web, spec={"replicas": 1})
    kept = claims if when_scaled == "Retain" else claims[:1]
    assert await uids(cluster, PersistentVolumeClaim) == kept
    await delete(cluster, web)
    assert await uids(cluster, PersistentVolumeClaim) == (kept if when_deleted == "Retain" else [])


async def test_scaling_back_up_in_time_saves_the_claim(cluster):
    await script(cluster, stopTime="10s")
    web = await start(
        cluster, volumeClaimTemplates=[CLAIM], persistentVolumeClaimRetentionPolicy={"whenScaled": "Delete"}
    )
    claims = await uids(cluster, PersistentVolumeClaim)
    await change(cluster, web, spec={"replicas": 0})
    await change(cluster, web, spec={"replicas": 1})
    await cluster.advance(11)
    assert await uids(cluster, PersistentVolumeClaim) == claims
    assert (await current(cluster, web)).status.ready_replicas == 1


async def test_a_pod_waits_for_a_deleted_claim_to_go_and_gets_a_fresh_one(cluster):
    web = await start(cluster, volumeClaimTemplates=[CLAIM])
    (claim,) = await every(cluster, PersistentVolumeClaim)
    await change(cluster, claim, metadata={"finalizers": ["example.com/hold"]})
    await delete(cluster, claim)
    await delete(cluster, await cluster.client.get(Pod, "web-0"))
    assert await names(cluster) == []
    assert "pvc data-web-0 is being deleted" in (await events_of(cluster, web, "FailedCreate"))[0].message

    fresh = await change(cluster, claim, metadata={"finalizers": None})
    assert fresh.metadata.uid != claim.metadata.uid
    assert (await current(cluster, web)).status.ready_replicas == 1


async def test_a_refused_pod_is_reported(cluster):
    web = await start(cluster, template=template(serviceAccountName="missing"))
    (event,) = await events_of(cluster, web, "FailedCreate")
    assert event.message.startswith("create Pod web-0 in StatefulSet web failed error: ")
    assert web.status.observed_generation == 1


@pytest.mark.parametrize(("limit", "numbers"), [(1, [3, 4]), (-1, [1, 2, 3, 4])])
async def test_the_history_limit(cluster, limit, numbers):
    web = await start(cluster, revisionHistoryLimit=limit)
    for image in ("v2", "v3", "v4"):
        await change(cluster, web, spec=with_image(image))
    assert sorted(each.revision for each in await every(cluster, ControllerRevision)) == numbers


@pytest.mark.parametrize("data", [{}, {"spec": 1}, {"spec": {"template": {"spec": {"containers": 7}}}}])
async def test_a_taken_revision_name_changes_the_hash(cluster, data):
    web = await start(cluster)
    (revision,) = await every(cluster, ControllerRevision)
    await delete(cluster, web)
    await create(cluster, with_metadata(replace(revision, data=data), owner_references=(), resource_version="", uid=""))

    status = (await start(cluster)).status
    assert (status.collision_count, status.ready_replicas) == (1, 1)
    assert status.update_revision != revision.metadata.name
