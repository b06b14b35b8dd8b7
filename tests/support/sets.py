"""StatefulSets and DaemonSets: their manifests, and what the two have in common when seen from outside."""

import asyncio
import subprocess

from tests.support.programs import program
from tests.support.samples import deployment_manifest

HASH = "controller-revision-hash"
CLAIM = {
    "metadata": {"name": "data"},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
}


def stateful_set(name="web", **spec):
    return {"apiVersion": "apps/v1", "kind": "StatefulSet"} | deployment_manifest(name, serviceName="peers", **spec)


def daemon_set(name="web", **spec):
    return {"apiVersion": "apps/v1", "kind": "DaemonSet"} | deployment_manifest(name, **spec)


def with_image(image):
    """A patch of the spec."""
    return {"template": {"spec": {"containers": [{"name": "web", "image": image}]}}}


def rolling_update(**bounds):
    return {"type": "RollingUpdate", "rollingUpdate": bounds}


def pod_images(pods):
    """In the order of the pods' names."""
    return [each["spec"]["containers"][0]["image"] for each in sorted(pods, key=lambda pod: pod["metadata"]["name"])]


async def messages(kube, kind, count):
    """The reasons and messages of the Normal events about that kind, oldest first, once there are `count`.

    Kubernetes adds a Warning whenever a stale cache makes it repeat a step.
    """
    selector = f"involvedObject.kind={kind},type=Normal"
    events = await kube.until_all("events", lambda found: len(found) >= count, field_selector=selector)
    return [(each["reason"], each["message"]) for each in sorted(events, key=lambda each: each["metadata"]["name"])]


async def kubectl(kube, *arguments):
    command = [program("kubectl"), "--kubeconfig", kube.kubeconfig, "--cache-dir=", "-n", kube.namespace]
    return await asyncio.to_thread(subprocess.check_output, [*command, *arguments], text=True)


async def check_history(kube, kind, settled):
    """Updates the workload `web`, and has kubectl roll it back."""
    await settled(kube)
    cause = {"annotations": {"kubernetes.io/change-cause": "second"}}
    await kube.patch(kind, "web", {"metadata": cause, "spec": with_image("v2")})
    await settled(kube)
    assert "skipped rollback" in await kubectl(kube, "rollout", "undo", f"{kind}/web", "--to-revision=2")
    assert "rolled back" in await kubectl(kube, "rollout", "undo", f"{kind}/web")
    await settled(kube)
    assert pod_images(await kube.list("pods")) == ["nginx:1.27"]
    history = await kubectl(kube, "rollout", "history", f"{kind}/web")
    assert history.split()[-6:] == ["REVISION", "CHANGE-CAUSE", "2", "second", "3", "<none>"]
