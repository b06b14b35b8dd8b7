"""Nothing is lost or done twice when a process dies, or the whole cluster stops."""

import os
import signal

import pytest

from minikube_py.api.types.core_v1 import Pod
from tests.e2e.workload import Recording, deploy, image_of, listed, rolled_out, uids
from tests.support.processes import is_alive, process_cluster, wait_for

REPLICAS = 40
# Each of its two waves must stay ready for a while, so a kill in the first is sure to land before the end.
SLOW_ROLLOUT = {"surge": 20, "unavailable": 0, "minReadySeconds": 1}


@pytest.mark.parametrize("victim", ["apiserver", "controller-manager", "node-agent", "supervisor"])
async def test_a_kill_in_mid_rollout_still_ends_in_exactly_the_wanted_pods(processes, client, victim):
    await deploy(client, "web:1", REPLICAS, **SLOW_ROLLOUT)
    await rolled_out(client, "web:1", REPLICAS)
    pids = processes.pids()
    recording = await Recording.start(client)

    await deploy(client, "web:2", REPLICAS, **SLOW_ROLLOUT)
    await recording.until(Pod, lambda pods: "web:2" in map(image_of, pods))
    os.kill(pids[victim], signal.SIGKILL)
    if victim == "supervisor":
        wait_for(lambda: not is_alive(pids[victim]))
        processes.mkp("up")
    else:
        restarted = processes.wait_for_restart(victim, pids[victim])
        assert processes.pids() == pids | {victim: restarted["pid"]}

    await rolled_out(client, "web:2", REPLICAS)
    await recording.check_rollout(replicas=REPLICAS, surge=20, unavailable=0)


async def test_down_then_up_keeps_every_pod_as_it_was(processes, client):
    await deploy(client, "web:1", 10)
    before = await rolled_out(client, "web:1", 10)
    processes.mkp("down")
    processes.mkp("up")
    assert uids((await listed(client, Pod)).items) == uids(before)

    # A pod that gets to run shows that the loops have been over the old ones.
    await deploy(client, "web:1", 11)
    after = {pod.metadata.uid: pod for pod in await rolled_out(client, "web:1", 11)}
    assert [after.get(pod.metadata.uid) for pod in before] == before


async def test_a_single_process_is_restarted_and_its_data_serves_three(tmp_path):
    with process_cluster(tmp_path, "--single-process") as cluster:
        assert len({each["pid"] for each in cluster.status()["components"]}) == 1
        cluster.kill_and_wait_for_restart("node-agent")
        async with cluster.client() as client:
            await deploy(client, "web:1", 5)
            before = uids(await rolled_out(client, "web:1", 5))
            cluster.mkp("down")
            cluster.mkp("up")
            assert uids(await rolled_out(client, "web:1", 5)) == before
