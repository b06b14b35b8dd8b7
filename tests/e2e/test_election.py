import os
import signal
from contextlib import aclosing

from minikube_py.api import Request
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import Pod
from tests.support.processes import process_cluster, wait_for
from tests.support.samples import deployment


async def until_available(client, count):
    async with aclosing(client.watch(Deployment)) as states:
        while (await anext(states)).object.status.available_replicas != count:
            pass


async def test_a_second_controller_manager_takes_over_from_one_that_is_paused(tmp_path):
    with process_cluster(tmp_path) as cluster:
        async with cluster.client() as client:
            cluster.spawn("controller-manager", until="ready")
            leader = cluster.pids()["controller-manager"]
            first = (await client.get(Lease, "kube-controller-manager", "kube-system")).spec

            os.kill(leader, signal.SIGSTOP)
            try:
                await client.create(deployment(replicas=20))
                await until_available(client, 20)
            finally:
                os.kill(leader, signal.SIGCONT)
            wait_for(lambda: "lost the lease" in cluster.logs(), "the old leader to notice")

            second = (await client.get(Lease, "kube-controller-manager", "kube-system")).spec
            assert second.holder_identity != first.holder_identity and second.lease_transitions == 1
            log = (await client.send(Request(verb="get", path="/history", parameters={"resource": "pods"}))).json()
            assert (
                sum(change["type"] == "ADDED" for change in log["changes"]) == len((await client.list(Pod)).items) == 20
            )
