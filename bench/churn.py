"""Steady work that leaves nothing behind, so whatever grows under it is the control plane's own."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from itertools import count

from bench.sides import Cluster
from minikube_py.api import Json, ObjectMeta, from_dict
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import ConfigMap, Namespace, Pod, Service
from minikube_py.client import Client

DEPLOYMENTS, REPLICAS, CONFIG_MAPS = 10, 5, 50


class Churn:
    """Each method is one step of one kind of work. A step checks that an earlier one was seen through."""

    def __init__(self, cluster: Cluster, client: Client) -> None:
        self.done: Counter[str] = Counter()
        self._cluster, self._client = cluster, client
        self._watched_to = ""

    async def run(self) -> None:
        seconds_apart = {self.rollouts: 2, self.jobs: 2, self.writes: 0.05, self.namespaces: 3, self.watches: 2}
        async with asyncio.TaskGroup() as tasks:
            for step, seconds in seconds_apart.items():
                tasks.create_task(self._repeat(step, seconds))

    async def rollouts(self, number: int) -> None:
        name = f"web-{number % DEPLOYMENTS}"
        while (last := await self._client.find(Deployment, name)) and not _is_rolled_out(last):
            await asyncio.sleep(0.5)
        await self._client.apply(Deployment, _deployment(name, REPLICAS, f"nginx:1.{number}"))
        await self._client.apply(Service, _service(name))

    async def jobs(self, number: int) -> None:
        pod = {"restartPolicy": "Never", "containers": [{"name": "work", "image": "busybox", "command": ["true"]}]}
        spec = {"completions": 2, "ttlSecondsAfterFinished": 5, "template": {"spec": pod}}
        await self._client.create(from_dict(Job, {"metadata": {"name": f"job-{number}"}, "spec": spec}))
        while await self._client.find(Job, f"job-{number - 20}"):
            await asyncio.sleep(0.5)

    async def writes(self, number: int) -> None:
        data = {"text": f"{number:08}" * 512}
        await self._client.apply(ConfigMap, {"metadata": {"name": f"settings-{number % CONFIG_MAPS}"}, "data": data})

    async def namespaces(self, number: int) -> None:
        name = f"team-{number}"
        await self._client.create(Namespace(metadata=ObjectMeta(name=name)))
        for kind, manifest in (Deployment, _deployment(name, 2, f"redis:7.{number}")), (Service, _service(name)):
            await self._client.apply(kind, manifest | {"metadata": {"name": name, "namespace": name}})
        await self._client.delete(Namespace, f"team-{number - 3}", missing_ok=True)
        while await self._client.find(Namespace, f"team-{number - 20}"):
            await asyncio.sleep(0.5)

    async def watches(self, number: int) -> None:
        """A new connection each time, over each transport in turn, that carries on from the last."""
        async with self._cluster.client(transport="https" if number % 2 else "rpc") as client:
            self._watched_to = self._watched_to or (await client.list(Pod, "")).resource_version
            events = client.watch(Pod, "", resource_version=self._watched_to, timeout_seconds=1)
            async with aclosing(events):
                async for event in events:
                    self._watched_to = event.object.metadata.resource_version

    async def _repeat(self, step: Callable[[int], Awaitable[None]], seconds: float) -> None:
        for number in count():
            async with asyncio.timeout(120):
                await asyncio.gather(step(number), asyncio.sleep(seconds))
            self.done[step.__name__] += 1


def _is_rolled_out(deployment: Deployment) -> bool:
    status = deployment.status
    is_current = status.observed_generation == deployment.metadata.generation
    return is_current and status.replicas == status.updated_replicas == status.available_replicas == REPLICAS


def _deployment(name: str, replicas: int, image: str) -> Json:
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "web", "image": image}]}}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"metadata": {"name": name}, "spec": spec}


def _service(name: str) -> Json:
    return {"metadata": {"name": name}, "spec": {"selector": {"app": name}, "ports": [{"port": 80}]}}
