"""One Deployment, `web`, as seen from outside the cluster."""

import asyncio
from contextlib import aclosing

from minikube_py.api import Unreachable
from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet
from minikube_py.api.types.core_v1 import Pod
from tests.support.processes import PATIENCE


async def deploy(client, image, replicas, *, surge="25%", unavailable="25%", **spec):
    labels = {"app": "web"}
    spec |= {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "strategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": image}]}},
    }
    return await client.apply(Deployment, {"metadata": {"name": "web"}, "spec": spec})


def image_of(pod):
    return pod.spec.containers[0].image


def is_live(pod):
    return pod.metadata.deletion_timestamp is None


def is_ready(pod):
    return is_live(pod) and any(each.type == "Ready" and each.status == "True" for each in pod.status.conditions)


def uids(objects):
    return {each.metadata.name: each.metadata.uid for each in objects}


async def listed(client, kind):
    """A listing, as soon as the API server answers."""
    async with asyncio.timeout(PATIENCE):
        while True:
            try:
                return await client.list(kind)
            except Unreachable:
                await asyncio.sleep(0.02)


async def states(client, kind, start):
    """Every state that the objects of a listing have passed through since, one for each watch event."""
    objects = {each.metadata.name: each for each in start.items}
    yield list(objects.values())
    async with aclosing(client.watch(kind, resource_version=start.resource_version)) as events:
        async for change, obj in events:
            if change == "DELETED":
                del objects[obj.metadata.name]
            elif change != "BOOKMARK":
                objects[obj.metadata.name] = obj
            yield list(objects.values())


async def until(client, kind, condition, start=None):
    """The states up to the first that meets the condition."""
    seen = []
    async with asyncio.timeout(PATIENCE), aclosing(states(client, kind, start or await listed(client, kind))) as stream:
        async for state in stream:
            seen.append(state)
            if condition(state):
                return seen
    raise AssertionError("the watch ended")


async def rolled_out(client, image, replicas):
    """Waits for the Deployment to call itself complete, checks that its pods are just the wanted, and gives them."""

    def complete(deployments):
        (web,) = deployments
        status = web.status
        counts = (status.replicas, status.updated_replicas, status.available_replicas)
        return status.observed_generation == web.metadata.generation and all((n or 0) == replicas for n in counts)

    await until(client, Deployment, complete)
    pods = (await until(client, Pod, lambda pods: all(map(is_live, pods))))[-1]
    assert [(image_of(pod), is_ready(pod)) for pod in pods] == [(image, True)] * replicas
    assert len({pod.status.pod_ip for pod in pods}) == replicas
    return pods


class Recording:
    """Marks a moment, from which the server's log later gives every state of the pods and the ReplicaSets."""

    def __init__(self, client, starts):
        self._client = client
        self._starts = starts

    @classmethod
    async def start(cls, client):
        return cls(client, {kind: await listed(client, kind) for kind in (Pod, ReplicaSet)})

    async def until(self, kind, condition):
        return await until(self._client, kind, condition, self._starts[kind])

    async def replay(self, kind):
        def versions(objects):
            return {(each.metadata.name, each.metadata.resource_version) for each in objects}

        now = versions((await listed(self._client, kind)).items)
        return await self.until(kind, lambda state: versions(state) == now)

    async def check_rollout(self, *, replicas, surge, unavailable):
        """The bounds held at every event, the surge was used, and no pod was made in vain."""
        pods, replica_sets = await self.replay(Pod), await self.replay(ReplicaSet)
        assert max(sum(each.spec.replicas for each in state) for state in replica_sets) == replicas + surge
        assert max(sum(map(is_live, state)) for state in pods) <= replicas + surge
        assert min(sum(map(is_ready, state)) for state in pods) >= replicas - unavailable
        assert len({pod.metadata.uid for state in pods for pod in state}) == 2 * replicas
