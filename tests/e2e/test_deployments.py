"""A Deployment's life on the three real processes."""

from pathlib import Path

import pytest

from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet
from minikube_py.api.types.core_v1 import Pod
from tests.e2e.workload import Recording, deploy, is_ready, rolled_out, uids, until

EXAMPLE = Path(__file__).parents[2] / "examples" / "deployment.yaml"


async def test_the_example_ends_in_running_pods_on_every_node(processes, client):
    assert "web created" in processes.mkp("apply", "-f", EXAMPLE, "--wait", "-n", client.namespace).stdout
    pods = (await client.list(Pod)).items
    assert sorted((pod.spec.node_name, pod.status.phase) for pod in pods) == [
        ("node-1", "Running"),
        ("node-2", "Running"),
        ("node-3", "Running"),
    ]
    assert "web unchanged" in processes.mkp("apply", "-f", EXAMPLE, "-n", client.namespace).stdout


async def test_scaling_keeps_the_pods_that_it_can(processes, client):
    await deploy(client, "web:1", 3)
    first = uids(await rolled_out(client, "web:1", 3))
    processes.mkp("scale", "deployment/web", "--replicas", 12, "-n", client.namespace)
    grown = uids(await rolled_out(client, "web:1", 12))
    processes.mkp("scale", "deployment/web", "--replicas", 2, "-n", client.namespace)
    shrunk = uids(await rolled_out(client, "web:1", 2))
    assert first.items() < grown.items() > shrunk.items()


@pytest.mark.parametrize(
    ("strategy", "surge", "unavailable"),
    [({}, 3, 2), ({"surge": 1, "unavailable": 0}, 1, 0), ({"surge": 0, "unavailable": 1}, 0, 1)],
    ids=["default", "surge-only", "no-surge"],
)
async def test_a_rolling_update_keeps_its_bounds_at_every_event(client, strategy, surge, unavailable):
    await deploy(client, "web:1", 10, **strategy)
    await rolled_out(client, "web:1", 10)
    recording = await Recording.start(client)
    await deploy(client, "web:2", 10, **strategy)
    await rolled_out(client, "web:2", 10)
    await recording.check_rollout(replicas=10, surge=surge, unavailable=unavailable)


async def test_a_rollback_brings_the_old_replica_set_back(processes, client):
    await deploy(client, "web:1", 4)
    (original,) = {pod.metadata.owner_references[0].uid for pod in await rolled_out(client, "web:1", 4)}
    await deploy(client, "web:2", 4)
    await rolled_out(client, "web:2", 4)

    recording = await Recording.start(client)
    processes.mkp("rollout", "undo", "deployment/web", "-n", client.namespace)
    assert {pod.metadata.owner_references[0].uid for pod in await rolled_out(client, "web:1", 4)} == {original}
    await recording.check_rollout(replicas=4, surge=1, unavailable=1)
    assert (await client.get(Deployment, "web")).metadata.annotations["deployment.kubernetes.io/revision"] == "3"


async def test_a_deleted_pod_is_replaced(client):
    await deploy(client, "web:1", 3)
    victim, *others = await rolled_out(client, "web:1", 3)
    await client.delete(Pod, victim.metadata.name)
    await until(client, Pod, lambda pods: victim.metadata.name not in uids(pods) and sum(map(is_ready, pods)) == 3)
    now = uids(await rolled_out(client, "web:1", 3))
    assert uids(others).items() < now.items()


@pytest.mark.parametrize("propagation", ["Background", "Foreground"])
async def test_deleting_a_deployment_deletes_all_that_it_owns(client, propagation):
    for image in ("web:1", "web:2"):
        await deploy(client, image, 5)
        await rolled_out(client, image, 5)
    await client.delete(Deployment, "web", propagation=propagation)
    await until(client, Deployment, lambda left: not left)
    if propagation == "Foreground":
        assert (await client.list(Pod)).items == []
    for kind in (ReplicaSet, Pod):
        await until(client, kind, lambda left: not left)
