from collections import Counter

import pytest

from minikube_py.actions.nodes import add_node, cordon_node, remove_node, stop_node, taint_node
from minikube_py.api import from_dict
from minikube_py.api.rules.pods import is_active, is_ready
from minikube_py.api.types.apps_v1 import ControllerRevision, DaemonSet
from minikube_py.api.types.core_v1 import Node, Pod
from tests.support.behaviors import script
from tests.support.sets import daemon_set, rolling_update, with_image
from tests.support.workloads import (
    Recording,
    change,
    container,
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
NODES = ["node-1", "node-2", "node-3"]


async def start(cluster, **spec):
    return await create(cluster, from_dict(DaemonSet, daemon_set(**spec)))


async def nodes(cluster):
    await cluster.settle()
    return sorted(each.spec.node_name for each in await every(cluster, Pod))


async def images(cluster):
    return Counter(map(image_of, await every(cluster, Pod)))


async def label(cluster, node, **labels):
    await change(cluster, await cluster.client.get(Node, node), metadata={"labels": labels})


async def pod_on(cluster, node):
    return next(iter(await every(cluster, Pod, field_selector=f"spec.nodeName={node}")), None)


def serving(pods):
    return sum(is_active(each) and is_ready(each) for each in pods)


async def test_pods_follow_the_nodes_that_come_and_go(cluster):
    web = await start(cluster)
    await add_node(cluster.client, "node-4")
    assert await nodes(cluster) == [*NODES, "node-4"]

    await remove_node(cluster.client, "node-1")
    await cluster.advance(90)
    assert await nodes(cluster) == ["node-2", "node-3", "node-4"]
    status = (await current(cluster, web)).status
    assert (status.desired_number_scheduled, status.number_available) == (3, 3)


ON_SSD = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}]}


@pytest.mark.parametrize(
    "wish",
    [
        {"nodeSelector": {"disk": "ssd"}},
        {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ON_SSD}}},
    ],
)
async def test_pods_follow_the_labels_of_nodes(cluster, wish):
    await start(cluster, template=template(**wish))
    assert await nodes(cluster) == []
    await label(cluster, "node-2", disk="ssd")
    assert await nodes(cluster) == ["node-2"]
    await label(cluster, "node-2", disk=None)
    assert await nodes(cluster) == []


async def test_a_template_may_name_its_one_node(cluster):
    await start(cluster, template=template(nodeName="node-3"))
    assert await nodes(cluster) == ["node-3"]


async def test_a_no_schedule_taint_leaves_the_pod_misscheduled_and_a_toleration_brings_it_back(cluster):
    web = await start(cluster)
    await taint_node(cluster.client, "node-1", ["gpu=yes:NoSchedule"])
    await taint_node(cluster.client, "node-2", ["gpu=yes:NoExecute"])
    assert await nodes(cluster) == ["node-1", "node-3"]
    status = (await current(cluster, web)).status
    assert (status.desired_number_scheduled, status.current_number_scheduled, status.number_misscheduled) == (1, 1, 1)

    await delete(cluster, await pod_on(cluster, "node-1"))
    assert await nodes(cluster) == ["node-3"]
    await change(cluster, web, spec={"template": {"spec": {"tolerations": [{"key": "gpu", "operator": "Exists"}]}}})
    assert await nodes(cluster) == NODES


async def test_pods_go_to_cordoned_nodes_and_stay_on_silent_ones(cluster):
    await cordon_node(cluster.client, "node-1")
    brief = {
        "key": "node.kubernetes.io/unreachable",
        "operator": "Exists",
        "effect": "NoExecute",
        "tolerationSeconds": 5,
    }
    web = await start(cluster, template=template(tolerations=[brief]))
    await stop_node(cluster.client, "node-2")
    await cluster.advance(600)
    assert await nodes(cluster) == NODES
    assert all(map(is_active, await every(cluster, Pod)))
    assert (await current(cluster, web)).status.number_misscheduled == 1  # For the NoSchedule taint of a silent node.


async def test_a_pod_that_finds_no_room_waits_and_goes_with_its_node(cluster):
    await add_node(cluster.client, "small", cpu="1")
    web = await start(cluster, template=template(containers=[container(cpu="2")]))
    assert await nodes(cluster) == ["", *NODES]
    assert (web.status.current_number_scheduled, web.status.number_ready) == (4, 3)
    await remove_node(cluster.client, "small")
    assert await nodes(cluster) == NODES


async def test_a_second_pod_on_a_node_is_deleted(cluster):
    await start(cluster)
    first = await pod_on(cluster, "node-1")
    await cluster.advance(2)
    assert await create(cluster, labelled_pod("extra", first.metadata.labels, nodeName="node-1")) is None
    assert await current(cluster, first) == first


@pytest.mark.parametrize(("bound", "most"), [(1, 1), ("50%", 2), (3, 3)])
async def test_an_update_keeps_within_max_unavailable(cluster, bound, most):
    web = await start(cluster, updateStrategy=rolling_update(maxUnavailable=bound))
    await script(cluster, match={"image": "v2"}, readyAfter="5s")
    await script(cluster, "slow", stopTime="5s")
    before, recording = await every(cluster, Pod), Recording(cluster)
    await change(cluster, web, spec=with_image("v2"))
    await cluster.advance(40)

    states = [pods for _, pods in await recording.states(Pod, before)]
    assert (min(map(serving, states)), max(map(len, states))) == (3 - most, 3)
    assert await images(cluster) == {"v2": 3}


@pytest.mark.parametrize(("bound", "most"), [(1, 1), ("50%", 2)])
async def test_a_surge_loses_no_pod_before_its_successor_is_available(cluster, bound, most):
    web = await start(cluster, updateStrategy=rolling_update(maxUnavailable=0, maxSurge=bound), minReadySeconds=10)
    await cluster.advance(11)
    before, recording = await every(cluster, Pod), Recording(cluster)
    await change(cluster, web, spec=with_image("v2"))
    await cluster.advance(8)
    assert await images(cluster) == {FIRST: 3, "v2": most}
    await cluster.advance(30)

    states = [pods for _, pods in await recording.states(Pod, before)]
    assert min(map(serving, states)) == 3
    assert max(sum(map(is_active, pods)) for pods in states) == 3 + most
    assert await images(cluster) == {"v2": 3}


@pytest.mark.parametrize(("surge", "left"), [(0, 2), (1, 3)])
async def test_a_bad_release_stops_at_one_node_and_can_be_rolled_back(cluster, surge, left):
    await script(cluster, match={"image": "bad"}, readyAfter="never")
    web = await start(cluster, updateStrategy=rolling_update(maxUnavailable=1 - surge, maxSurge=surge))
    await change(cluster, web, spec=with_image("bad"))
    assert await images(cluster) == {FIRST: left, "bad": 1}
    await change(cluster, web, spec=with_image(FIRST))
    assert await images(cluster) == {FIRST: 3}


async def test_a_second_release_amid_a_surge_replaces_the_first(cluster):
    await script(cluster, match={"image": "bad"}, readyAfter="never")
    web = await start(cluster, updateStrategy=rolling_update(maxUnavailable=0, maxSurge=1))
    before, recording = await every(cluster, Pod), Recording(cluster)
    await change(cluster, web, spec=with_image("bad"))
    await change(cluster, web, spec=with_image("v3"))
    assert await images(cluster) == {"v3": 3}
    states = [pods for _, pods in await recording.states(Pod, before)]
    assert min(map(serving, states)) == 3
    assert max(sum(map(is_active, pods)) for pods in states) == 4


async def test_failed_pods_are_replaced_ever_more_slowly(cluster):
    web = await start(cluster)
    await change(cluster, await pod_on(cluster, "node-1"), status={"phase": "Failed"})
    for pause in (1, 2, 4):
        failed = await change(cluster, await pod_on(cluster, "node-1"), status={"phase": "Failed"})
        await cluster.advance(pause / 2)
        assert await current(cluster, failed)
        await cluster.advance(pause / 2 + 0.01)
        assert is_ready(await pod_on(cluster, "node-1"))
    assert len(await events_of(cluster, web, "FailedDaemonPod")) == 4


async def test_history_keeps_what_pods_still_run(cluster):
    web = await start(cluster, updateStrategy={"type": "OnDelete"}, revisionHistoryLimit=0)
    for image in ("v2", "v3"):
        await change(cluster, web, spec=with_image(image))
    assert sorted(each.revision for each in await every(cluster, ControllerRevision)) == [1, 3]
