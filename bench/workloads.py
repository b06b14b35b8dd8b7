"""The work. Each workload gets a new cluster, yields its figures, and checks that the work was really done."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

from bench.manifests import IMAGE, NEXT_IMAGE, deployment, numbered, pod_spec
from bench.observe import Changes, expect, expect_ready_pods
from bench.sides import Cluster, Usage
from minikube_py.api import ObjectMeta, decode, encode, from_dict
from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet
from minikube_py.api.types.core_v1 import ConfigMap, Event, Pod
from minikube_py.client import Client
from minikube_py.client.client import RawList

LISTS = 5
EVENT_PAUSE_SECONDS = 1


def _size(default: int, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class Sizes:
    idle_seconds: int = _size(5, "start: the rest before memory is read")
    samples: int = _size(30, "single: Deployments, one after another")
    nodes: int = _size(100, "fleet: nodes")
    deployments: int = _size(30, "fleet: Deployments")
    replicas: int = _size(100, "fleet: pods in each Deployment")
    creates: int = _size(5000, "creates: ConfigMaps")
    connections: int = _size(32, "creates and watchers: connections that write")
    changes: int = _size(1000, "watchers: changes")
    watchers: int = _size(100, "watchers: connections that watch")


class Figure(NamedTuple):
    work: str
    value: float  # Less is better.
    unit: str = "s"


def shown(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


Figures = AsyncIterator[Figure]
Workload = Callable[[Cluster, Sizes], Figures]


async def start(cluster: Cluster, sizes: Sizes) -> Figures:
    async with cluster.client() as client:
        async with Changes(client, Pod) as pods:
            await client.write("create", from_dict(Pod, {"metadata": {"name": "first"}, "spec": pod_spec()}))
            await pods.running()
        yield Figure("Start, from nothing to a ready pod", perf_counter() - cluster.began)
        await expect_ready_pods(client, 1, IMAGE)
    await asyncio.sleep(sizes.idle_seconds)
    yield Figure("Memory when idle", cluster.megabytes(), "MB")


async def single(cluster: Cluster, sizes: Sizes) -> Figures:
    times = []
    async with cluster.client() as client, Changes(client, Deployment) as changes:
        for name in numbered(sizes.samples):
            wanted, began = deployment(name, 1), perf_counter()
            await client.write("create", wanted)
            await changes.rolled_out([name], 1, generation=1)
            times.append(perf_counter() - began)
        await expect_ready_pods(client, sizes.samples, IMAGE)
    yield Figure("One Deployment, from create to available", median(times) * 1000, "ms")


async def fleet(cluster: Cluster, sizes: Sizes) -> Figures:
    names, total = numbered(sizes.deployments), sizes.deployments * sizes.replicas
    title = f"{sizes.nodes:,} nodes, {sizes.deployments:,} Deployments of {sizes.replicas:,} pods"
    usage = Usage(list(cluster.processes()))
    async with cluster.client() as client:
        async with Changes(client, Deployment) as changes:
            began = perf_counter()
            await asyncio.gather(*(client.write("create", deployment(name, sizes.replicas)) for name in names))
            await changes.rolled_out(names, sizes.replicas, generation=1)
            yield Figure(f"{title}: all available", perf_counter() - began)
        until_quiet = await _quiet_since(client, usage) - began
        yield Figure("  memory", cluster.megabytes(), "MB")
        await expect_ready_pods(client, total, IMAGE)

        yield Figure(f"  list the {total:,} pods", median([await _time_list(client, total) for _ in range(LISTS)]))

        new_image = [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": NEXT_IMAGE}]
        async with Changes(client, Deployment) as changes:
            began = perf_counter()
            await asyncio.gather(*(client.patch(Deployment, name, new_image, patch_type="json") for name in names))
            await changes.rolled_out(names, sizes.replicas, generation=2)
            yield Figure("  a rolling update of all", perf_counter() - began)
        until_quiet += await _quiet_since(client, usage) - began
        await expect_ready_pods(client, total, NEXT_IMAGE)

        async with Changes(client, Pod) as pods, Changes(client, ReplicaSet) as replica_sets:
            began = perf_counter()
            await asyncio.gather(*(client.delete(Deployment, name, propagation="Background") for name in names))
            await asyncio.gather(pods.count("DELETED", total), replica_sets.count("DELETED", 2 * len(names)))
            yield Figure("  a cascading delete", perf_counter() - began)
        until_quiet += await _quiet_since(client, usage) - began
        yield Figure("  all three, each until quiet, Events included", until_quiet)
        expect("pods left", len((await client.list(Pod)).items), 0)


async def creates(cluster: Cluster, sizes: Sizes) -> Figures:
    async with AsyncExitStack() as stack:
        writers = await _connected(stack, cluster, sizes.connections)
        began = perf_counter()
        await _create_config_maps(writers, sizes.creates)
        yield Figure(f"{sizes.creates:,} ConfigMap creates from {len(writers):,} connections", perf_counter() - began)
        expect("ConfigMaps", len((await writers[0].list(ConfigMap, label_selector="bench")).items), sizes.creates)


async def watchers(cluster: Cluster, sizes: Sizes) -> Figures:
    async with AsyncExitStack() as stack:
        writers = await _connected(stack, cluster, sizes.connections)
        readers = await _connected(stack, cluster, sizes.watchers)
        watches = [await stack.enter_async_context(Changes(reader, ConfigMap, "bench")) for reader in readers]
        began = perf_counter()
        delivered = (watch.count("ADDED", sizes.changes) for watch in watches)
        await asyncio.gather(_create_config_maps(writers, sizes.changes), *delivered)
        yield Figure(f"{sizes.changes:,} changes to each of {len(watches):,} watchers", perf_counter() - began)


WORKLOADS: dict[str, Workload] = {each.__name__: each for each in (start, single, fleet, creates, watchers)}


async def _quiet_since(client: Client, usage: Usage) -> float:
    """When the cluster fell idle, having written its last Event."""

    async def events() -> int:
        page = decode(RawList, (await client.send(client.request("list", Event, limit=1))).body)
        return len(page.items or ()) + (page.metadata.remaining_item_count or 0)

    while True:
        since, written = await usage.quiet(), await events()
        await asyncio.sleep(EVENT_PAUSE_SECONDS)
        if await events() == written:
            return since


async def _time_list(client: Client, wanted: int) -> float:
    began = perf_counter()
    response = await client.send(client.request("list", Pod, resource_version="0"))
    seconds = perf_counter() - began
    expect("pods listed", len(decode(RawList, response.body).items or ()), wanted)
    return seconds


async def _connected(stack: AsyncExitStack, cluster: Cluster, count: int) -> list[Client]:
    """Clients whose handshakes are behind them."""
    clients = [await stack.enter_async_context(cluster.client()) for _ in range(count)]
    await asyncio.gather(*(client.list(ConfigMap, limit=1) for client in clients))
    return clients


async def _create_config_maps(writers: list[Client], count: int) -> None:
    """Each connection has one request in flight, and gets the whole object back."""

    async def write(client: Client, names: Iterator[str]) -> None:
        for name in names:
            config_map = ConfigMap(metadata=ObjectMeta(name=name, labels={"bench": "yes"}), data={"key": name})
            await client.send(client.request("create", ConfigMap, body=encode(config_map)))

    names = iter(numbered(count))
    await asyncio.gather(*(write(client, names) for client in writers))
