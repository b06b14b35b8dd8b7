from tests.support.blackbox import condition
from tests.support.samples import deployment_manifest


def deployment(name="web", **spec):
    return {"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(name, **spec)


async def test_a_deployment_ends_in_ready_pods(kube):
    await kube.create(deployment(replicas=2))

    web = await kube.until("deployments", "web", lambda web: web["status"]["availableReplicas"] == 2)

    assert condition(web, "Available")["reason"] == "MinimumReplicasAvailable"
    assert [condition(pod, "Ready")["status"] for pod in await kube.list("pods")] == ["True", "True"]
