"""What becomes of pods' processes when the node agent, or the whole cluster, stops or is killed."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from minikube_py.nodeagent.process.runfolder import Launch, RunFolder

from minikube_py.api import from_dict
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.core_v1 import Pod, Secret
from tests.support.processes import is_alive, process_cluster, wait_for
from tests.support.real_pods import FOREVER, WHO, first_line, host_pid, log_of, python, real_pod, status_of, until


@pytest.fixture
def live(tmp_path):
    with process_cluster(tmp_path / "cluster", "--allow-processes") as cluster:
        yield cluster


async def started(client, code=FOREVER, name="job", **spec):
    await client.create(real_pod(python(code), name=name, **spec))
    return host_pid(await first_line(client, name))


async def test_a_killed_agent_loses_nothing_and_repeats_nothing(live, tmp_path):
    once = f"import os; open({str(tmp_path / 'runs')!r}, 'a').write('x'); print({WHO}, flush=True)"
    once = f"import signal, time; signal.signal(signal.SIGUSR1, lambda *_: exit(0)); {once}; time.sleep(600)"
    async with live.client() as client:
        lasting, doomed = await started(client, name="lasting"), await started(client, name="doomed")
        finishing = await started(client, once, restartPolicy="OnFailure")
        agent = live.pids()["node-agent"]

        os.kill(agent, signal.SIGSTOP)  # So that it reports none of what follows.
        os.kill(finishing, signal.SIGUSR1)
        await client.delete(Pod, "doomed", grace_seconds=0)
        wait_for(lambda: not is_alive(finishing))
        os.kill(agent, signal.SIGKILL)

        assert (await until(client, is_finished)).status.phase == "Succeeded"
        assert (tmp_path / "runs").read_text() == "x"
        wait_for(lambda: not is_alive(doomed))
        live.wait_for_restart("node-agent", agent)
        assert is_alive(lasting) and host_pid(await log_of(client, "lasting")) == lasting
        await client.delete(Pod, "lasting")
        wait_for(lambda: not is_alive(lasting))


async def test_a_key_that_left_a_secret_leaves_the_volume_across_a_restart(live):
    main = python(FOREVER, volumeMounts=[{"name": "keys", "mountPath": "/keys"}])
    async with live.client() as client:
        await client.create(from_dict(Secret, {"metadata": {"name": "keys"}, "stringData": {"old": "1"}}))
        await client.create(real_pod(main, volumes=[{"name": "keys", "secret": {"secretName": "keys"}}]))
        volume = Path(psutil.Process(host_pid(await first_line(client))).cwd(), "keys")

        await client.patch(Secret, "keys", {"data": {"old": None}, "stringData": {"new": "2"}})
    live.kill_and_wait_for_restart("node-agent")

    wait_for((volume / "new").exists)
    assert not (volume / "old").exists()


async def test_down_ends_every_process_and_the_next_up_does_not_allow_them(live):
    async with live.client() as client:
        stubborn = f"import signal; signal.signal(15, signal.SIG_IGN); {FOREVER}"
        pid = await started(client, stubborn, restartPolicy="Always")
    shim = psutil.Process(pid).ppid()

    live.mkp("down")
    assert not is_alive(pid) and not is_alive(shim)

    live.mkp("up")
    async with live.client() as client:
        status = status_of(await until(client, lambda pod: status_of(pod).state.waiting))
    assert (status.state.waiting.reason, status.last_state.terminated.exit_code) == ("ProcessesNotAllowed", 137)
    assert "--allow-processes" in live.mkp("why", "pod/job", check=False).stdout

    live.mkp("down", "--purge")
    assert not live.folder.path.exists()


async def test_down_ends_what_a_killed_cluster_has_left(live):
    async with live.client() as client:
        pid = await started(client)
    pids = live.pids().values()
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for each in pids:
            os.kill(each, number)

    live.mkp("down")

    assert not is_alive(pid)


async def test_a_killed_shim_leaves_no_orphan(real):
    pid = await started(real.client)

    psutil.Process(pid).parent().kill()

    ended = status_of(await until(real.client, is_finished)).state.terminated
    assert (ended.exit_code, ended.reason) == (137, "ContainerStatusUnknown")
    wait_for(lambda: not is_alive(pid))


def test_a_stranger_with_a_containers_pid_is_left_alone(tmp_path):
    folder = RunFolder(tmp_path / "run")
    folder.create(Launch(id="1", image="", command=("true",), environment={}, directory="/"))
    echo = [sys.executable, "-c", "print(input())"]
    with subprocess.Popen(echo, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as stranger:
        before = {"time": time.time() - 3600, "group": stranger.pid, "session": stranger.pid}
        (folder.path / "started.json").write_text(json.dumps(before))

        assert folder.conclude().is_lost
        assert stranger.communicate(b"alive\n")[0] == b"alive\n"
