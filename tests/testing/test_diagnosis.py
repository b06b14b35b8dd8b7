from minikube_py.actions.system_pods import add_system_pods
from minikube_py.api import replace
from minikube_py.api.types.rbac_v1 import Subject
from minikube_py.testing.diagnosis import stuck_and_warned
from tests.support.access import binding


async def test_nothing_that_a_cluster_starts_with_is_reported_as_stuck(cluster):
    assert await stuck_and_warned(cluster) == []
    await add_system_pods(cluster.client)
    await cluster.advance(60)
    assert await stuck_and_warned(cluster) == []

    missing = Subject(kind="ServiceAccount", name="nobody", namespace="default")
    await cluster.client.create(replace(binding("view", "nobody"), subjects=(missing,)))
    assert 'the ServiceAccount "nobody", which does not exist' in "\n".join(await stuck_and_warned(cluster))
