"""One run of one workload: its sizes and contents, its namespace, and its measurements."""

import asyncio
import os
import resource
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from random import Random
from string import ascii_lowercase
from time import perf_counter, process_time
from typing import NamedTuple

from bench.observe import Changes, NotDone
from bench.sides import Cluster, Stall, Usage
from bench.wide.https import Answer, Api
from minikube_py.api import Json, Object
from minikube_py.client import Client

CONNECTIONS = 16
_GROUPS = {
    "deployments": "apps/v1",
    "daemonsets": "apps/v1",
    "statefulsets": "apps/v1",
    "jobs": "batch/v1",
    "poddisruptionbudgets": "policy/v1",
    "roles": "rbac.authorization.k8s.io/v1",
    "rolebindings": "rbac.authorization.k8s.io/v1",
}


class Measurement(NamedTuple):
    title: str
    seconds: float
    cpu: float  # Of the cluster until it is quiet again, and of the tool if one is timed.
    client_cpu: float
    stall: Stall


@dataclass(frozen=True)
class Plan:
    """What decides the work. Both sides get the same."""

    seed: int
    size: float  # Of the small run, where 1 is the usual.
    scale: int  # 1 or 10.

    def count(self, usual: int, purpose: str) -> int:
        """Within a fifth of `usual`, times the scale."""
        return max(2, round(usual * self.size * Random(f"{self.seed} {purpose}").uniform(0.8, 1.2))) * self.scale


@dataclass
class Stage:
    """A running cluster, which the workloads of one group use in turn."""

    cluster: Cluster
    plan: Plan
    is_mkp: bool
    nodes: int
    usage: Usage
    shared_pods: list[str] = field(default_factory=list)


class Trial:
    def __init__(self, name: str, stage: Stage, api: Api, client: Client) -> None:
        self.stage, self.api, self.client = stage, api, client
        self.namespace = client.namespace = name.replace("_", "-")
        self.random = Random(f"{stage.plan.seed} {name}")
        self.measurements: list[Measurement] = []

    def count(self, usual: int) -> int:
        return self.stage.plan.count(usual, f"{self.namespace} {usual}")

    def word(self, length: int = 8) -> str:
        return "".join(self.random.choices(ascii_lowercase, k=length))

    def names(self, count: int) -> list[str]:
        return [f"{self.word(5)}-{number}" for number in range(count)]

    def path(self, plural: str, group_version: str = "", namespace: str = "") -> str:
        group_version = group_version or _GROUPS.get(plural, "")
        prefix = f"/apis/{group_version}" if group_version else "/api/v1"
        return f"{prefix}/namespaces/{namespace or self.namespace}/{plural}"

    def changes(self, kind: type[Object]) -> Changes:
        return Changes(self.client, kind)

    async def add_namespaces(self, *names: str) -> None:
        """Returns once they can take pods."""
        await self.api.create("/api/v1/namespaces", *({"metadata": {"name": name}} for name in names))
        for name in names:
            await self.api.until(200, self.api.request("GET", self.path("serviceaccounts/default", namespace=name)))

    @asynccontextmanager
    async def timed(self, title: str, *, in_this_process: bool = False) -> AsyncIterator[None]:
        """Measures the block. The programs that it runs count as the cluster does."""
        usage, stalls = self.stage.usage, self.stage.cluster.stalls
        await usage.quiet()
        if stalls:
            stalls.longest()
        cpu, client_cpu, began = usage.seconds() + _cpu_of_children(), process_time(), perf_counter()
        yield
        seconds, client_cpu = perf_counter() - began, process_time() - client_cpu
        await usage.quiet()
        cpu = usage.seconds() + _cpu_of_children() - cpu
        if in_this_process:
            cpu, client_cpu = client_cpu, 0
        self.measurements.append(Measurement(title, seconds, cpu, client_cpu, stalls.longest() if stalls else Stall()))

    async def time(self, title: str, requests: Sequence[bytes], connections: int = CONNECTIONS) -> list[Answer]:
        async with self.timed(title):
            return await self.api.send(requests, connections)

    async def run(self, *command: str | os.PathLike[str]) -> str:
        """What a program prints."""
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=pipe)
        output, errors = await process.communicate()
        if process.returncode:
            raise NotDone(f"{' '.join(map(str, command))} exited with {process.returncode}: {errors.decode()[-500:]}")
        return output.decode()

    def config_map(self, name: str, **labels: str) -> Json:
        data = {self.word(): self.word(self.random.randint(10, 80)) for _ in range(self.random.randint(2, 6))}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels}, "data": data}

    def pod_spec(self, cpu: str = "10m", **fields: object) -> Json:
        container = {
            "name": "web",
            "image": f"registry.example/{self.word()}:1",
            "ports": [{"containerPort": self.random.randint(1024, 9999)}],
            "env": [{"name": self.word().upper(), "value": self.word(20)} for _ in range(3)],
            "resources": {"requests": {"cpu": cpu, "memory": f"{self.random.randint(16, 64)}Mi"}},
        }
        return {"containers": [container], **fields}

    def workload(self, kind: str, name: str, pod_spec: Json | None = None, **spec: object) -> Json:
        """A Deployment, StatefulSet or DaemonSet."""
        template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec or self.pod_spec()}
        spec |= {"selector": {"matchLabels": {"app": name}}, "template": template}
        return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}

    def service(self, name: str) -> Json:
        spec = {"selector": {"app": name}, "ports": [{"port": self.random.randint(1, 9999)}]}
        return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


Workload = Callable[[Trial], Awaitable[None]]


def _cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
