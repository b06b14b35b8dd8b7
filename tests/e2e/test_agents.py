"""Several node agents in one cluster."""

import asyncio
import signal
from importlib import import_module
from itertools import combinations

import pytest

from minikube_py.api.addons.metrics_v1beta1 import NodeMetrics
from minikube_py.api.rules.addresses import AGENT_SLOTS, NODE_RANGE, POD_RANGE, share_of
from minikube_py.api.rules.nodes import agent_of
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from tests.e2e.workload import is_ready, until
from tests.support.processes import process_cluster
from tests.support.samples import pod

NODES = {"node-1": "", "edge-1": "edge", "edge-2": "edge", "far-1": "far", "gpu": "far"}


async def test_each_agent_serves_its_own_nodes_from_its_own_addresses(tmp_path):
    with process_cluster(tmp_path, "--nodes", 1) as cluster:
        edge = cluster.spawn("node-agent", "--name", "edge", "--nodes", 2, until="is ready")
        far = cluster.spawn("node-agent", "--name", "far", until="is ready")
        assert "running already" in cluster.mkp("node-agent", "--name", "edge", check=False).stderr
        assert "give this one a --name" in cluster.mkp("node-agent", check=False).stderr
        assert "lower-case" in cluster.mkp("node-agent", "--name", "../x", check=False).stderr
        cluster.mkp("node", "add", "gpu", "--agent", "far")

        async with cluster.client() as client:

            async def ready(count):
                await until(client, Pod, lambda pods: sum(map(is_ready, pods)) == count)
                return {each.metadata.name: each for each in (await client.list(Pod)).items}

            for node in NODES:
                await client.create(pod(f"first-{node}", nodeName=node))
            before = await ready(5)
            nodes = (await client.list(Node)).items
            assert {each.metadata.name: agent_of(each) for each in nodes} == NODES
            assert len({each.status.addresses[0].address for each in nodes}) == 5
            assert {each.metadata.name for each in (await client.list(NodeMetrics)).items} == set(NODES)

            edge.kill()
            edge.wait()
            for node in NODES:
                await client.create(pod(f"second-{node}", nodeName=node))
            assert not (await ready(8))["second-edge-1"].status.pod_ip
            cluster.spawn("node-agent", "--name", "edge", "--nodes", 2, until="is ready")
            after = await ready(10)
            assert {name: after[name] for name in before} == before
            assert len({each.status.pod_ip for each in after.values()}) == 10

        cluster.mkp("logs", "first-gpu")
        far.send_signal(signal.SIGSTOP)
        try:
            cluster.mkp("logs", "first-edge-1")
        finally:
            far.send_signal(signal.SIGCONT)


async def test_agents_that_start_together_get_a_slot_each_until_none_is_left(server):
    claim_slot = import_module("minikube_py.nodeagent.addresses").claim_slot
    client = Client(LocalTransport(server))
    slots = await asyncio.gather(*(claim_slot(client, f"agent-{number}") for number in range(AGENT_SLOTS)))
    assert sorted(slots) == list(range(AGENT_SLOTS))
    assert await claim_slot(client, "agent-5") == slots[5]
    with pytest.raises(OSError, match="room for 16"):
        await claim_slot(client, "one-more")


@pytest.mark.parametrize("network", [POD_RANGE, NODE_RANGE])
def test_no_two_shares_overlap(network):
    shares = [share_of(network, slot) for slot in (None, *range(AGENT_SLOTS))]
    assert all(any(map(each.subnet_of, network)) for each in shares)
    assert not any(a.overlaps(b) for a, b in combinations(shares, 2))
