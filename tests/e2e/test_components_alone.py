"""Each component runs by itself, in the foreground."""

import json
import signal

import pytest

from minikube_py.api.types.core_v1 import Node, Pod
from tests.e2e.workload import deploy, rolled_out, until
from tests.support.processes import process_cluster


async def test_a_cluster_put_together_by_hand(tmp_path):
    with process_cluster(tmp_path, start=False) as cluster:
        server = cluster.spawn("apiserver", until="is ready")
        assert cluster.pids()["apiserver"] == server.pid
        assert "runs alone" in cluster.mkp("up", check=False).stderr
        assert "up already" in cluster.mkp("apiserver", check=False).stderr
        unknown = cluster.mkp("controller-manager", "--controllers", "*,-sheduler", check=False)
        assert unknown.returncode == 2
        assert "sheduler" in unknown.stderr and "Traceback" not in unknown.stderr

        agent = cluster.spawn("node-agent", "--kubeconfig", cluster.kubeconfig, "--nodes", 2, until="is ready")
        loops = cluster.spawn("controller-manager", "--controllers", "*,-scheduler", until="is ready")
        async with cluster.client() as client:
            assert len((await client.list(Node)).items) == 2
            await deploy(client, "web:1", 2)
            await until(client, Pod, lambda pods: len(pods) == 2)
            # A new process takes long enough to start for a scheduler to have acted, were there one.
            pods = json.loads(cluster.mkp("get", "pods", "-o", "json").stdout)["items"]
            assert [pod["spec"].get("nodeName") for pod in pods] == [None, None]

            scheduler = cluster.spawn("controller-manager", "--controllers", "scheduler", until="is ready")
            await rolled_out(client, "web:1", 2)

        for process in (agent, loops, scheduler, server):
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate()[0]
            assert process.returncode == 0


@pytest.mark.parametrize(
    ("options", "selection", "is_warned"),
    [([], "*,-scheduler", True), (["--single-process"], "*", True), ([], "*", False)],
)
def test_loops_that_would_run_beside_those_of_up_are_warned_of(tmp_path, options, selection, is_warned):
    with process_cluster(tmp_path, "--nodes", 0, *options) as cluster:
        first_line = cluster.spawn("controller-manager", "--controllers", selection).stdout.readline()
        assert ("will run twice" if is_warned else "waiting for the API server") in first_line
