from random import Random

import pytest

from minikube_py.api import controller_of, with_metadata
from minikube_py.api.rules.pods import is_active, is_ready, ready_since
from minikube_py.api.types.apps_v1 import ReplicaSet
from minikube_py.api.types.core_v1 import Pod
from tests.support.behaviors import script
from tests.support.samples import deployment
from tests.support.workloads import (
    REVISION,
    Recording,
    change,
    create,
    current,
    delete,
    events_of,
    every,
    image_of,
    replica_set,
    roll_out,
    rolling,
    sizes,
    template,
    verdict,
)

FIRST = "nginx:1.27"
COMPLETE = ("True", "NewReplicaSetAvailable")
MOVING = ("True", "ReplicaSetUpdated")
TIMED_OUT = ("False", "ProgressDeadlineExceeded")


async def test_a_deployment_becomes_available_and_then_writes_nothing(cluster):
    web = await create(cluster, deployment(replicas=3))
    status = web.status
    assert (status.replicas, status.updated_replicas, status.ready_replicas, status.available_replicas) == (3, 3, 3, 3)
    assert (status.observed_generation, web.metadata.generation, web.metadata.annotations[REVISION]) == (1, 1, "1")
    assert verdict(web, "Available") == ("True", "MinimumReplicasAvailable")
    assert verdict(web, "Progressing") == COMPLETE
    recording = Recording(cluster)
    await cluster.advance(700)
    assert await recording.changes(type(web), ReplicaSet, Pod) == []


async def test_pods_that_are_ready_at_once_cost_their_owners_one_status_each(cluster):
    recording = Recording(cluster)
    web = await create(cluster, deployment(replicas=3))
    for kind in (type(web), ReplicaSet):
        assert [each.object.status.ready_replicas for each in await recording.changes(kind)] == [0, 3]


async def test_pods_that_are_slow_are_reported_after_a_twentieth_of_a_second(cluster):
    await script(cluster, readyAfter="10s")
    began, recording = cluster.clock.now(), Recording(cluster)
    web = await create(cluster, deployment(replicas=3))
    assert (web.status.replicas, web.status.ready_replicas) == (3, 0)
    assert verdict(web, "Available") == ("False", "MinimumReplicasUnavailable")
    assert (await recording.changes(type(web)))[-1].time - began == pytest.approx(0.05, abs=0.002)


async def test_a_rollout_records_the_events_that_kubernetes_does(cluster):
    await create(cluster, deployment(replicas=2))
    web = await roll_out(cluster, "v2")
    name = {image_of(rs): rs.metadata.name for rs in await every(cluster, ReplicaSet)}
    assert [each.message for each in await events_of(cluster, web, "ScalingReplicaSet")] == [
        f"Scaled up replica set {name[FIRST]} from 0 to 2",
        f"Scaled up replica set {name['v2']} from 0 to 1",
        f"Scaled down replica set {name[FIRST]} from 2 to 1",
        f"Scaled up replica set {name['v2']} from 1 to 2",
        f"Scaled down replica set {name[FIRST]} from 1 to 0",
    ]


@pytest.mark.parametrize("seed", range(20))
async def test_any_rollout_keeps_its_bounds_at_every_change_and_finishes(cluster, seed):
    random = Random(seed)
    wanted, min_ready = random.randint(1, 12), random.choice([0, 0, 3])
    surge, unavailable = random.choice([(s, u) for s in (0, 1, 3, 10, 50) for u in (0, 1, 2, 10, 50) if s or u])
    # From 10 up, the number is a percentage.
    most = wanted + (surge if surge < 10 else -(-wanted * surge // 100))
    least = wanted - (unavailable if unavailable < 10 else wanted * unavailable // 100)
    least -= most == least
    strategy = rolling(*(each if each < 10 else f"{each}%" for each in (surge, unavailable)))
    web = await create(cluster, deployment(replicas=wanted, strategy=strategy, minReadySeconds=min_ready))
    await cluster.advance(min_ready)

    before, recording = await every(cluster, Pod), Recording(cluster)
    for image in random.sample([FIRST, "v2", "v3", "stuck"], 3):
        spec = template(containers=[{"name": "web", "image": image}])["spec"]
        spec["nodeSelector"] = {"no": "node"} if image == "stuck" else None
        await cluster.client.patch(type(web), "web", {"spec": {"template": {"spec": spec}}})
        for _ in range(random.randrange(30)):  # The next change comes at any point of this rollout.
            await current(cluster, web)
    await roll_out(cluster, "last")
    await cluster.advance(min_ready * (wanted + 1))

    for step, pods in await recording.states(Pod, before):
        active = list(filter(is_active, pods))
        assert len(active) <= most
        assert sum(is_ready(each) and ready_since(each) + min_ready <= step.time for each in active) >= least
    assert [image_of(each) for each in await every(cluster, Pod)] == ["last"] * wanted
    assert verdict(await current(cluster, web), "Progressing") == COMPLETE


async def test_recreate_starts_no_pod_until_the_last_old_one_has_gone(cluster):
    await create(cluster, deployment(replicas=3, strategy={"type": "Recreate"}))
    before, recording = await every(cluster, Pod), Recording(cluster)
    assert verdict(await roll_out(cluster, "v2"), "Progressing") == COMPLETE
    assert all(len(set(map(image_of, pods))) <= 1 for _, pods in await recording.states(Pod, before))
    assert await sizes(cluster) == {FIRST: 0, "v2": 3}


async def test_recreate_waits_for_a_pod_that_is_slow_to_terminate(cluster):
    await create(cluster, deployment(strategy={"type": "Recreate"}, template=template(nodeName="unserved")))
    (slow,) = await every(cluster, Pod)
    await roll_out(cluster, "v2")
    assert await sizes(cluster) == {FIRST: 0}
    await delete(cluster, slow, grace_seconds=0)
    assert await sizes(cluster) == {FIRST: 0, "v2": 1}


async def test_scaling_in_mid_rollout_is_shared_in_proportion(cluster):
    web = await create(cluster, deployment(replicas=10, strategy=rolling(3, 2)))
    await roll_out(cluster, "v2", stuck=True)
    assert await sizes(cluster) == {FIRST: 8, "v2": 5}
    await change(cluster, web, spec={"replicas": 15})
    assert await sizes(cluster) == {FIRST: 11, "v2": 7}
    await change(cluster, web, spec={"replicas": 0})
    assert await sizes(cluster) == {FIRST: 0, "v2": 0}


async def test_a_paused_deployment_scales_but_does_not_roll(cluster):
    web = await create(cluster, deployment(replicas=2))
    await change(cluster, web, spec={"paused": True})
    await roll_out(cluster, "v2")
    web = await change(cluster, web, spec={"replicas": 4})
    assert (await sizes(cluster), verdict(web, "Progressing")) == ({FIRST: 4}, ("Unknown", "DeploymentPaused"))
    web = await change(cluster, web, spec={"paused": False})
    assert (await sizes(cluster), verdict(web, "Progressing")) == ({FIRST: 0, "v2": 4}, COMPLETE)


async def test_a_pod_is_available_only_after_min_ready_seconds(cluster):
    web = await create(cluster, deployment(replicas=2, minReadySeconds=30))
    await cluster.advance(29)
    web = await current(cluster, web)
    assert (web.status.ready_replicas, web.status.available_replicas) == (2, 0)
    assert verdict(web, "Available") == ("False", "MinimumReplicasUnavailable")
    await cluster.advance(1)
    assert (await current(cluster, web)).status.available_replicas == 2


async def test_a_stuck_rollout_times_out_at_its_deadline_and_a_good_one_clears_that(cluster):
    await create(cluster, deployment(replicas=2))
    web = await roll_out(cluster, "v2", stuck=True)
    await cluster.advance(600)
    assert verdict(await current(cluster, web), "Progressing") == MOVING
    await cluster.advance(1)
    web = await current(cluster, web)
    assert (verdict(web, "Progressing"), verdict(web, "Available")[0]) == (TIMED_OUT, "True")
    assert verdict(await roll_out(cluster, "v3"), "Progressing") == COMPLETE


async def test_progress_moves_the_deadline(cluster):
    await create(cluster, deployment(replicas=4, strategy=rolling(1, 0), minReadySeconds=8, progressDeadlineSeconds=10))
    await cluster.advance(8)
    recording, web = Recording(cluster), await roll_out(cluster, "v2")
    await cluster.advance(32)
    verdicts = [verdict(each.object, "Progressing") for each in await recording.changes(type(web))]
    assert TIMED_OUT not in verdicts
    assert verdicts[-1] == COMPLETE


async def test_the_deadline_starts_again_after_a_pause(cluster):
    await create(cluster, deployment(progressDeadlineSeconds=60))
    web = await roll_out(cluster, "v2", stuck=True)
    await change(cluster, web, spec={"paused": True})
    await cluster.advance(100)
    await change(cluster, web, spec={"paused": False})
    await cluster.advance(60)
    assert verdict(await current(cluster, web), "Progressing") != TIMED_OUT
    await cluster.advance(1)
    assert verdict(await current(cluster, web), "Progressing") == TIMED_OUT


async def test_a_rollback_reuses_the_old_replica_set_under_a_new_revision(cluster):
    await create(cluster, with_metadata(deployment(), annotations={"kubernetes.io/change-cause": "first"}))
    (first,) = await every(cluster, ReplicaSet)
    await roll_out(cluster, "v2")
    web = await roll_out(cluster, FIRST)
    notes = (await current(cluster, first)).metadata.annotations
    assert (web.metadata.annotations[REVISION], notes[REVISION], notes[f"{REVISION}-history"]) == ("3", "3", "1")
    assert notes["kubernetes.io/change-cause"] == "first"
    assert await sizes(cluster) == {FIRST: 1, "v2": 0}


async def test_the_lowest_revisions_beyond_the_history_limit_are_deleted(cluster):
    await create(cluster, deployment(revisionHistoryLimit=2))
    for image in ("v2", "v3", FIRST, "v4"):
        await roll_out(cluster, image)
    assert await sizes(cluster) == {"v3": 0, FIRST: 0, "v4": 1}


async def test_a_name_that_is_taken_changes_the_hash(cluster):
    web = await create(cluster, deployment())
    (rs,) = await every(cluster, ReplicaSet)
    await delete(cluster, web)
    squatter = await create(cluster, replica_set(rs.metadata.name, replicas=0))
    web = await create(cluster, deployment())
    assert (web.status.collision_count, web.status.available_replicas) == (1, 1)
    assert await current(cluster, squatter) == squatter


async def test_a_deployment_made_again_adopts_its_orphans(cluster):
    web = await create(cluster, deployment(replicas=2))
    pods = await every(cluster, Pod)
    await delete(cluster, web, propagation="Orphan")
    web = await create(cluster, deployment(replicas=2))
    (rs,) = await every(cluster, ReplicaSet)
    assert (controller_of(rs).uid, await every(cluster, Pod)) == (web.metadata.uid, pods)
    assert verdict(web, "Progressing") == COMPLETE


async def test_a_replica_set_that_is_deleted_or_scaled_by_hand_is_put_back(cluster):
    await create(cluster, deployment(replicas=2))
    (rs,) = await every(cluster, ReplicaSet)
    assert (await change(cluster, rs, spec={"replicas": 5})).spec.replicas == 2
    await delete(cluster, rs)
    assert (await current(cluster, rs)).status.available_replicas == 2


async def test_pods_that_are_refused_show_on_the_deployment(cluster):
    web = await create(cluster, deployment(template=template(serviceAccountName="missing")))
    assert verdict(web, "ReplicaFailure") == ("True", "FailedCreate")
    assert verdict(await change(cluster, web, spec={"replicas": 0}), "ReplicaFailure") is None
