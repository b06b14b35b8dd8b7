"""What a process pod can see in /proc, and what is left of it afterwards."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import aclosing, suppress
from pathlib import Path

import psutil
import pytest

from minikube_py.api.rules.pods import is_finished, is_ready
from minikube_py.api.types.core_v1 import Event, Pod
from tests.support.namespaces import UNPRIVILEGED, needs_namespaces, refusing, unshare
from tests.support.processes import MKP, PATIENCE, is_alive, process_cluster, wait_for
from tests.support.programs import program
from tests.support.real_pods import FOREVER, first_line, host_pid, log_of, python, real_pod, status_of, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has namespaces")

LOOK = """
import json, os
pids = sorted(int(each) for each in os.listdir('/proc') if each.isdecimal())
view = {'pids': pids, 'pid': os.getpid(), 'namespace': os.readlink('/proc/self/ns/pid')}
view |= {'ids': [os.getuid(), os.getgid()], 'status': open('/proc/self/status').read()}
view |= {'descriptors': sorted(os.listdir('/proc/self/fd'))}
print(json.dumps(view), flush=True)
"""
STAY = "import time; time.sleep(600)"
START_DAEMON = f"""
import subprocess, sys
daemon = subprocess.Popen([sys.executable, '-c', {FOREVER!r}], stdout=subprocess.PIPE, start_new_session=True)
print(daemon.stdout.readline().decode(), flush=True)
"""
DAEMON = START_DAEMON + STAY

REFUSING = refusing("pid")


@pytest.fixture(autouse=True)
def _needs_namespaces():
    needs_namespaces()


@pytest.fixture
def up(tmp_path):
    """Starts a cluster of real processes, under `unshare` if there are arguments for it."""
    with process_cluster(tmp_path / "cluster", start=False) as cluster:

        def start(*arguments):
            command = [*(unshare(*arguments) if arguments else ()), *MKP, "up", "--allow-processes"]
            subprocess.run(command, env=cluster.environment, check=True, timeout=2 * PATIENCE)
            return cluster

        yield start


def namespace_of(pid):
    return os.readlink(f"/proc/{pid}/ns/pid")


def pause_of(pid):
    """The process 1 of that process's namespace, which is not this machine's."""
    namespace = namespace_of(pid)
    assert namespace != namespace_of("self")
    for process in psutil.process_iter(["name"]):
        if process.info["name"] == "pause" and is_alive(process.pid):
            with suppress(OSError):
                if namespace_of(process.pid) == namespace:
                    return process.pid
    raise AssertionError("the pod has no process 1")


async def gone(*pids):
    await asyncio.to_thread(wait_for, lambda: not any(map(is_alive, pids)))


async def view_of(client, name="job", **options):
    return json.loads(await first_line(client, name, **options))


def execute(cluster, code, pod="job"):
    command = [program("kubectl"), f"--kubeconfig={cluster.kubeconfig}", f"--cache-dir={cluster.folder.path}/cache"]
    command += ["exec", pod, "--", *python(code)["command"]]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE).stdout


async def test_a_pod_sees_its_own_containers_and_nothing_else(real):
    await real.client.create(real_pod(python(LOOK + STAY), name="other"))
    other = await view_of(real.client, "other")
    sidecar = python(LOOK + "open('up', 'w'); " + STAY, "sidecar", restartPolicy="Always")
    main = python("import os, time\nwhile not os.path.exists('up'): time.sleep(0.01)" + LOOK + STAY)
    await real.client.create(real_pod(main, initContainers=[sidecar]))

    first, second = [await view_of(real.client, container=each) for each in ("sidecar", "main")]

    assert other["pids"] == [1, other["pid"]]
    assert second["pids"] == [1, first["pid"], second["pid"]]
    assert first["namespace"] == second["namespace"] not in (other["namespace"], namespace_of("self"))
    assert second["ids"] == [os.getuid(), os.getgid()]
    assert second["descriptors"] == ["0", "1", "2", "3"]  # The last is the listing's own.


async def test_containers_that_start_together_share_one_namespace(real):
    names = ["a", "b", "c"]
    await real.client.create(real_pod(*(python(LOOK + STAY, each) for each in names)))

    namespaces = {(await view_of(real.client, container=each))["namespace"] for each in names}
    assert len(namespaces) == 1 and namespace_of("self") not in namespaces


async def test_probes_and_hooks_run_in_the_pods_namespace(real, tmp_path):
    def looks(name):
        code = f"import sys; sys.stdout = open({str(tmp_path / name)!r}, 'w')" + LOOK
        return {"exec": {"command": python(code)["command"]}}

    hooks = {"postStart": looks("postStart"), "preStop": looks("preStop")}
    probe = looks("probe") | {"timeoutSeconds": PATIENCE}
    await real.client.create(real_pod(python(FOREVER, lifecycle=hooks, readinessProbe=probe)))
    await until(real.client, is_ready)
    namespace = namespace_of(pid := host_pid(await first_line(real.client)))
    await real.client.delete(Pod, "job")
    await gone(pid)

    for name in ("postStart", "probe", "preStop"):
        view = json.loads((tmp_path / name).read_text())
        assert (view["namespace"], view["pids"]) == (namespace, [1, 2, view["pid"]])


@pytest.mark.parametrize("victim", ["container", "shim"])
async def test_a_daemon_ends_with_its_container_and_the_other_container_goes_on(real, victim):
    await real.client.create(real_pod(python(DAEMON), python(FOREVER, "other")))
    daemon, other = [host_pid(await first_line(real.client, container=each)) for each in ("main", "other")]
    started = Path(psutil.Process(daemon).cwd()).parent / "runs/main/0/started.json"
    main = psutil.Process(json.loads(started.read_text())["group"])

    (main if victim == "container" else main.parent()).kill()

    await gone(daemon, main.pid)
    await until(real.client, lambda pod: status_of(pod).state.terminated)
    assert is_alive(other)


async def test_orphans_are_reaped(real):
    code = """
        import os, subprocess, time
        orphan = int(subprocess.check_output(['sh', '-c', 'true & echo $!']))
        while os.path.exists(f'/proc/{orphan}'): time.sleep(0.01)
    """
    await real.client.create(real_pod(python(code)))

    assert (await until(real.client, is_finished)).status.phase == "Succeeded"


async def test_a_pod_whose_process_1_is_killed_restarts_in_a_new_namespace(real):
    code = f"import os; os.path.exists('ran') or (open('ran', 'w'), exec({FOREVER!r})){LOOK}{STAY}"
    await real.client.create(real_pod(python(code), restartPolicy="Always"))

    os.kill(pause_of(host_pid(await first_line(real.client))), signal.SIGKILL)

    pod = await until(real.client, lambda pod: status_of(pod).restart_count and status_of(pod).state.running)
    assert status_of(pod).last_state.terminated.exit_code == 137
    assert (await view_of(real.client))["pids"] == [1, 2]


async def test_a_finished_pod_keeps_no_process(real):
    await real.client.create(real_pod(python(FOREVER)))
    pause = pause_of(pid := host_pid(await first_line(real.client)))

    os.kill(pid, signal.SIGTERM)

    assert status_of(await until(real.client, is_finished)).state.terminated.exit_code == 143
    await gone(pause)


async def test_without_privileges_exec_joins_the_pod_across_a_crash_and_down_leaves_nothing(up):
    cluster = up(*UNPRIVILEGED)
    async with cluster.client() as client:
        await client.create(real_pod(python(FOREVER)))
        pause = pause_of(pid := host_pid(await first_line(client)))
    cluster.kill_and_wait_for_restart("node-agent")
    wait_for(lambda: cluster.mkp("logs", "job", check=False).stdout, "the new agent's connection for logs and exec")

    view = json.loads(execute(cluster, LOOK))
    assert (view["namespace"], view["pids"]) == (namespace_of(pid), [1, 2, view["pid"]])
    assert view["ids"] == [1234, 5678] and "CapPrm:\t0000000000000000" in view["status"]
    assert view["descriptors"] == ["0", "1", "2", "3"]
    daemon = host_pid(execute(cluster, START_DAEMON))

    cluster.mkp("down")
    assert not is_alive(pid) and not is_alive(daemon)
    await gone(pause)


def test_there_is_a_warning_for_up_only_where_the_kernel_refuses():
    code = "from minikube_py.nodeagent.process.support import warning_at_start; print(warning_at_start(), end='')"
    allowed, refused = (
        subprocess.check_output(unshare(*each, sys.executable, "-c", code), text=True)
        for each in (UNPRIVILEGED, REFUSING)
    )

    assert allowed == ""
    assert "the kernel refuses" in refused and "can see and signal all of your processes" in refused


async def test_where_the_kernel_refuses_the_pod_runs_with_a_warning_and_its_daemons_still_end(up, capfd):
    cluster = up(*REFUSING)
    assert "can see and signal all of your processes" in capfd.readouterr().err
    async with cluster.client() as client:
        await client.create(real_pod(python(DAEMON)))
        daemon = host_pid(await first_line(client))
        await client.create(real_pod(python("print('done')"), name="brief"))
        await until(client, is_finished, "brief")
        assert await log_of(client, "brief") == "done\n"

        async with (
            asyncio.timeout(PATIENCE),
            aclosing(client.watch(Event, field_selector="reason=NoPIDNamespace,involvedObject.name=brief")) as events,
        ):
            warning = (await anext(events)).object
        assert warning.type == "Warning" and "can see and signal all of your processes" in warning.message

        await client.delete(Pod, "job")
        await gone(daemon)
