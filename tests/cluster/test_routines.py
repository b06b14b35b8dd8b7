"""A jumping clock leaves out the rounds of periodic work that nobody can observe, and nothing else changes."""

import asyncio
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from random import Random

import pytest

from minikube_py.actions.nodes import start_node, stop_node
from minikube_py.api import from_dict
from minikube_py.api.meta.times import MicroTime
from minikube_py.api.rules.nodes import LEASE_NAMESPACE, readiness
from minikube_py.api.types.admissionregistration_v1 import ValidatingWebhookConfiguration
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import Node
from minikube_py.apiserver.settings import Settings
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.runtime import JumpingClock
from minikube_py.runtime.tasks import beside
from minikube_py.testing import sources

START = 1_800_000_000.0
AUTOSCALING = Path(__file__).parents[2] / "examples/autoscaling"


class CountingClock(JumpingClock):
    def __init__(self):
        super().__init__(frozen_at=START)
        self.timers = 0

    def call_later(self, delay, callback):
        self.timers += 1
        return super().call_later(delay, callback)


def new_cluster(**settings):
    return in_process_cluster(seed=0, clock=CountingClock(), settings=Settings(**settings))


async def apply(cluster, name):
    await sources.apply(cluster, sources.read(AUTOSCALING / name), "default")


@asynccontextmanager
async def watching_leases(cluster, namespace=LEASE_NAMESPACE):
    seen = []

    async def follow():
        async for _, lease in cluster.client.watch(Lease, namespace):
            seen.append(lease)

    async with beside(follow()):
        await cluster.settle()
        yield seen


async def renewals(cluster):
    return [each.spec.renew_time for each in (await cluster.client.list(Lease, LEASE_NAMESPACE)).items]


async def test_a_month_of_rest_costs_no_more_than_a_day():
    async with new_cluster() as cluster, watching_leases(cluster, "default"):
        await apply(cluster, "web.yaml")
        await cluster.advance(24 * 3600)
        day, cluster.clock.timers = cluster.clock.timers, 0
        await cluster.advance(30 * 24 * 3600)
        assert cluster.clock.timers <= day < 300
        assert await renewals(cluster) == [MicroTime.at(cluster.clock.now())] * 3


async def test_leases_are_fresh_whenever_another_timer_fires():
    async with new_cluster() as cluster:
        reads = []
        cluster.clock.call_later(5003, lambda: reads.append(asyncio.create_task(renewals(cluster))))
        await cluster.advance(9000)
        assert await reads[0] == [MicroTime.at(START + 5000)] * 3


async def test_a_watch_of_leases_gets_every_heartbeat():
    async with new_cluster() as cluster, watching_leases(cluster) as seen:
        await cluster.advance(600)
        times = [each.spec.renew_time for each in seen if each.metadata.name == "node-1"]
        assert times == [MicroTime.at(START + second) for second in range(0, 601, 10)]


@pytest.mark.parametrize(("resource", "is_called"), [("*/*", True), ("leases", True), ("pods", False)])
async def test_every_heartbeat_is_written_if_a_webhook_asks_for_it(resource, is_called):
    webhook = {
        "name": "audit.example.com",
        "clientConfig": {"url": "https://127.0.0.1:1"},
        "rules": [{"operations": ["UPDATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]}],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    async with new_cluster(calls_webhooks=False) as cluster:
        manifest = {"metadata": {"name": "audit"}, "webhooks": [webhook]}
        await cluster.client.create(from_dict(ValidatingWebhookConfiguration, manifest))
        before = cluster.server.storage.revision
        await cluster.advance(600)
        assert (cluster.server.storage.revision - before == 3 * 60) == is_called


async def test_a_heartbeat_from_outside_does_not_keep_a_stopped_node_ready():
    async with new_cluster() as cluster:
        await stop_node(cluster.client, "node-1")
        await cluster.advance(30)
        patch = {"spec": {"renewTime": cluster.clock.micro_timestamp()}}
        await cluster.client.patch(Lease, "node-1", patch, LEASE_NAMESPACE)
        await cluster.advance(49)
        assert readiness(await cluster.client.get(Node, "node-1")) == "True"
        await cluster.advance(1)
        assert readiness(await cluster.client.get(Node, "node-1")) == "Unknown"


async def story(seed, *, is_watched):
    """When each kind was written, while nodes fail, a load comes and goes, and Events expire."""
    random, steps = Random(seed), []
    async with (
        new_cluster(event_seconds=900, event_count=20) as cluster,
        watching_leases(cluster) if is_watched else nullcontext(),
    ):
        await apply(cluster, "web.yaml")
        for action, argument in [
            (apply, "busy.yaml"),
            (stop_node, "node-1"),
            (apply, "quiet.yaml"),
            (start_node, "node-1"),
        ]:
            await cluster.advance(random.uniform(400, 900))
            steps.append(await renewals(cluster))
            await action(cluster if action is apply else cluster.client, argument)
        await cluster.advance(1100)
        history = cluster.server.storage.history
        writes = {(each.after.time, each.resource, each.type) for each in history if "leases" not in each.resource}
        return steps, sorted(writes), cluster.clock.timers


@pytest.mark.parametrize("seed", range(3))
async def test_all_else_happens_at_the_same_times_as_when_no_round_is_left_out(seed):
    *skipping, few = await story(seed, is_watched=False)
    *whole, many = await story(seed, is_watched=True)
    assert skipping == whole
    assert few < many / 2
