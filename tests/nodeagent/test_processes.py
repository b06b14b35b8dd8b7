import asyncio
import json
import os
import resource
import stat
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from minikube_py.nodeagent.environment import expand
from minikube_py.nodeagent.process.standalone import shim

from minikube_py.api import from_dict
from minikube_py.api.rules.pods import is_finished, is_ready
from minikube_py.api.types.core_v1 import ConfigMap, Pod, Secret
from minikube_py.cluster.ports import free_port
from tests.support.processes import is_alive, wait_for
from tests.support.real_pods import FOREVER, first_line, host_pid, log_of, python, real_pod, status_of, until
from tests.support.workloads import events_of

SETTINGS = from_dict(ConfigMap, {"metadata": {"name": "settings"}, "data": {"A": "from the map", "B": "$(A)"}})
KEYS = from_dict(Secret, {"metadata": {"name": "keys"}, "stringData": {"key": "hunter2"}})
SHOW = "import json, os, sys; print(json.dumps([dict(os.environ), sys.argv[1:], os.getcwd()]))"


async def run(cluster, *containers, **spec):
    await cluster.client.create(real_pod(*containers, **spec))
    return await until(cluster.client, is_finished)


async def gone(*pids):
    await asyncio.to_thread(wait_for, lambda: not any(map(is_alive, pids)))


def waits(pod):
    return pod.status.container_statuses and (waiting := status_of(pod).state.waiting) and waiting.message


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("$(A)-$(A)", "1-1"),
        ("$$(A)", "$(A)"),
        ("$$$(A)", "$1"),
        ("$$$$", "$$"),
        ("$(NONE) $() $A $", "$(NONE) $() $A $"),
        ("$(REF)", "$(A)"),
        ("$(EMPTY)x", "x"),
        ("$(A$(A))", "$(A$(A))"),
        ("$(NO$$NE)", "$(NO$$NE)"),
        ("$(A $$ $(", "$(A $ $("),
        ("é$é$(A)", "é$é1"),
    ],
)
def test_expansion(text, expanded):
    assert expand(text, {"A": "1", "REF": "$(A)", "EMPTY": ""}) == expanded


async def test_output_is_the_log_and_the_exit_code_the_status(real):
    code = r"import os; os.write(1, b'out\n'); os.write(2, b'\xff err\n'); os.write(1, b'no end'); os._exit(3)"
    pod = await run(real, python(code))

    ended = status_of(pod).state.terminated
    assert (pod.status.phase, ended.exit_code, ended.reason) == ("Failed", 3, "Error")
    assert await log_of(real.client) == "out\n\udcff err\nno end"
    assert await log_of(real.client, tailLines=1) == "no end"
    assert await log_of(real.client, tailLines=0) == ""
    assert (await log_of(real.client, timestamps=True)).count("2027-01-15T") == 3


async def test_the_environment(real, monkeypatch):
    monkeypatch.setenv("AGENT_SECRET", "x")
    await real.client.create(SETTINGS), await real.client.create(KEYS)
    env = [
        {"name": "WHERE", "value": "$(MKP_POD_DIR)/x $(LATER) $(PATH) $(P_B)"},
        {"name": "LATER", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "key"}}},
        {"name": "ABSENT", "valueFrom": {"configMapKeyRef": {"name": "none", "key": "k", "optional": True}}},
        {"name": "APP", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['app']"}}},
        {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.host"}}},
        {"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
        {"name": "MEMORY", "valueFrom": {"resourceFieldRef": {"resource": "requests.memory", "divisor": "1Mi"}}},
    ]
    container = python(SHOW, env=env, args=["$(LATER)", "$$(LATER)", "a b; *", ""])
    container["envFrom"] = [{"configMapRef": {"name": "settings"}, "prefix": "P_"}]
    pod = await run(real, container | {"resources": {"limits": {"cpu": "1200m", "memory": "1Gi"}}})

    seen, arguments, directory = json.loads(await log_of(real.client))
    assert arguments == ["hunter2", "$(LATER)", "a b; *", ""]
    assert seen["WHERE"] == f"{directory}/x $(LATER) $(PATH) $(A)"
    assert [seen[name] for name in ("APP", "IP", "CPU", "MEMORY")] == ["a", pod.status.pod_ip, "2", "1024"]
    assert seen["NODE"] == pod.spec.node_name
    assert not {"ABSENT", "AGENT_SECRET"} & seen.keys()
    assert stat.S_IMODE(os.stat(directory).st_mode) == 0o700


async def test_volumes_lie_within_the_pods_folder_and_follow_their_sources(real):
    await real.client.create(SETTINGS), await real.client.create(KEYS)
    labels = {"items": [{"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}}]}
    secret = {"name": "keys", "items": [{"key": "key", "path": "a/b", "mode": 0o400}]}
    volumes = [
        {"name": "settings", "configMap": {"name": "settings"}},
        {"name": "both", "projected": {"sources": [{"downwardAPI": labels}, {"secret": secret}]}},
        {"name": "scratch", "emptyDir": {}},
    ]
    mounts = [
        {"name": "settings", "mountPath": "/etc/settings"},
        {"name": "settings", "mountPath": "/etc/one", "subPath": "A"},
        {"name": "both", "mountPath": "/../../both"},
        {"name": "scratch", "mountPath": "/in"},
    ]
    out = {"workingDir": "/out", "volumeMounts": [{"name": "scratch", "mountPath": "/out"}]}
    setup, main = python("open('note', 'w').write('hello')", "setup", **out), python(SHOW, volumeMounts=mounts)
    main["command"][-1] += "; sys.stdout.flush(); import time; time.sleep(600)"
    await real.client.create(real_pod(main, initContainers=[setup], volumes=volumes))

    home = Path(json.loads(await first_line(real.client))[2])
    texts = [(home / each).read_text() for each in ("etc/settings/A", "etc/one", "both/labels", "both/a/b", "in/note")]
    assert texts == ["from the map", "from the map", 'app="a"', "hunter2", "hello"]
    assert stat.S_IMODE((home / "both/a/b").stat().st_mode) == 0o400

    await real.client.patch(ConfigMap, "settings", {"data": {"A": "new", "B": None}})
    await real.advance(60)
    assert [each.read_text() for each in (home / "etc/settings").iterdir()] == ["new"]
    assert (home / "etc/one").read_text() == "from the map"


async def test_a_volume_is_not_written_through_a_link_that_leads_out(real, tmp_path):
    await real.client.create(SETTINGS)
    setup = python(f"import os; os.symlink({str(tmp_path)!r}, 'etc')", "setup")
    main = python("", volumeMounts=[{"name": "v", "mountPath": "/etc/v"}])
    volumes = [{"name": "v", "configMap": {"name": "settings"}}]
    await real.client.create(real_pod(main, initContainers=[setup], volumes=volumes))

    assert "leads out of the pod's folder" in waits(await until(real.client, waits))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"command": ["no-such-program"]}, 'exec: "no-such-program": executable file not found in $PATH'),
        ({"command": ["./none"]}, "no such file or directory"),
        ({"command": [os.devnull]}, "permission denied"),
        ({"env": [{"name": "BIG", "value": "x" * 131072}]}, "argument list too long: the variable BIG"),
        ({"args": ["a\0b"]}, "argument 3 holds a NUL byte"),
        ({"workingDir": "/no/such/folder"}, "chdir to cwd"),
    ],
)
async def test_a_container_that_cannot_start_says_why(real, fields, message):
    pod = await run(real, python("") | fields)

    ended = status_of(pod).state.terminated
    assert (ended.reason, ended.exit_code) == ("StartError", 128) and message in ended.message
    await real.settle()
    assert "Started" not in [each.reason for each in await events_of(real, pod)]


async def test_a_container_without_a_command_waits(real):
    await real.client.create(real_pod({"name": "main", "image": "nginx"}))

    waiting = status_of(await until(real.client, waits)).state.waiting
    assert waiting.reason == "CreateContainerError" and "no command specified" in waiting.message


async def test_without_the_flag_nothing_runs_and_the_pod_says_why(cluster, tmp_path):
    await cluster.client.create(real_pod(python(f"open({str(tmp_path / 'ran')!r}, 'w')")))
    await cluster.settle()

    waiting = status_of(await cluster.client.get(Pod, "job")).state.waiting
    assert waiting.reason == "ProcessesNotAllowed" and "--allow-processes" in waiting.message
    assert not list(tmp_path.iterdir())


async def test_a_crash_restarts_it_and_the_previous_log_is_kept(real):
    code = "import os; open('runs', 'a').write('x'); print(os.path.getsize('runs')); exit(1)"
    await real.client.create(real_pod(python(code), restartPolicy="Always"))
    await until(real.client, waits)
    assert await log_of(real.client, previous=True) == "2\n"

    await real.advance(10)
    await until(real.client, lambda pod: waits(pod) and status_of(pod).restart_count == 2)
    assert await log_of(real.client) == "3\n"


async def test_an_agent_with_over_1024_descriptors_still_runs_a_container(real):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as held:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
        held.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        for _ in range(1024):
            held.callback(os.close, os.open(os.devnull, os.O_RDONLY))

        assert (await run(real, python("print('hello')"))).status.phase == "Succeeded"


async def test_a_log_is_bounded(real):
    await run(real, python("[print(number, 'x' * 1000) for number in range(13_000)]"))

    numbers = [int(line.split()[0]) for line in (await log_of(real.client)).splitlines()]
    assert numbers == list(range(numbers[0], 13_000))
    assert 4000 < len(numbers) < 2 * shim.LOG_BYTES / 1000


async def test_nothing_of_the_group_outlives_its_container(real):
    await real.client.create(real_pod(python(f"import os, time; os.fork() and time.sleep(600); {FOREVER}")))
    child = host_pid(await first_line(real.client))

    psutil.Process(child).parent().terminate()

    await gone(child)


async def test_deletion_asks_first_and_kills_when_the_grace_period_ends(real, tmp_path):
    code = f"""
        import os, signal, time
        signal.signal(signal.SIGTERM, lambda *_: open({str(tmp_path)!r} + f"/{{os.getpid()}}", "w"))
        if not os.fork():  # The child prints, as Python drops the signals that it gets before `fork` returns.
            print(os.environ["MKP_CONTAINER_ID"], os.getppid(), os.getpid(), os.getcwd(), flush=True)
        while True:  # Python would miss a signal that came just before one long sleep.
            time.sleep(0.05)
    """
    await real.client.create(real_pod(python(code)))
    container, *pids, home = (await first_line(real.client)).split()
    parent, child = (host_pid(f"{container}:{each}") for each in pids)

    await real.client.delete(Pod, "job")
    await asyncio.to_thread(wait_for, lambda: {each.name for each in tmp_path.iterdir()} == set(pids))
    await real.advance(29)
    assert is_alive(parent) and is_alive(child)
    await real.advance(1)
    await gone(parent, child)
    await asyncio.to_thread(wait_for, lambda: not os.path.exists(home))
    assert await real.client.find(Pod, "job") is None


async def test_a_forced_deletion_leaves_no_process(real):
    await real.client.create(real_pod(python(f"import signal; signal.signal(15, signal.SIG_IGN); {FOREVER}")))
    pid = host_pid(await first_line(real.client))

    await real.client.delete(Pod, "job", grace_seconds=0)

    await gone(pid)


async def test_hooks_run_after_the_start_and_before_the_stop(real, tmp_path):
    def hook(word):
        return {"exec": {"command": python(f"open({str(tmp_path / 'said')!r}, 'a').write('{word} ')")["command"]}}

    await real.client.create(real_pod(python(FOREVER, lifecycle={"postStart": hook("hi"), "preStop": hook("bye")})))
    await until(real.client, is_ready)
    pid = host_pid(await first_line(real.client))
    await real.client.delete(Pod, "job")

    await gone(pid)
    assert (tmp_path / "said").read_text() == "hi bye "


async def ticking(cluster, condition):
    """Lets cluster time pass, as probes need, until the pod meets the condition."""
    waiting = asyncio.create_task(until(cluster.client, condition))
    while not (await asyncio.wait([waiting], timeout=0.05))[0]:
        await cluster.advance(1)
    return waiting.result()


@pytest.mark.parametrize("kind", ["httpGet", "tcpSocket"])
async def test_a_probe_goes_to_loopback_whatever_its_host_says(real, kind):
    port = free_port()
    probe = {kind: {"port": "web", "host": "127.0.0.2"}, "periodSeconds": 1}
    command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", str(port)]
    main = python("", readinessProbe=probe, ports=[{"name": "web", "containerPort": port}]) | {"command": command}
    await real.client.create(real_pod(main))

    assert status_of(await ticking(real, is_ready)).ready


async def test_a_startup_probe_holds_the_others_and_a_liveness_probe_restarts(real, tmp_path):
    def exists(name, **timing):
        code = f"import os, sys; os.path.exists({str(tmp_path / name)!r}) or sys.exit('no {name}')"
        return {"exec": {"command": python(code)["command"]}, "periodSeconds": 1, "timeoutSeconds": 30, **timing}

    probes = {"startupProbe": exists("up", failureThreshold=9999), "livenessProbe": exists("well", failureThreshold=1)}
    await real.client.create(real_pod(python(FOREVER, **probes), restartPolicy="Always"))
    pod = await until(real.client, lambda pod: pod.status.phase == "Running")
    assert (status_of(pod).started, status_of(pod).ready) == (False, False)

    (tmp_path / "well").touch(), (tmp_path / "up").touch()
    assert status_of(await ticking(real, is_ready)).restart_count == 0
    (tmp_path / "well").unlink()
    await ticking(real, lambda pod: status_of(pod).restart_count > 0)

    await real.settle()
    assert "Liveness probe failed: no well\n" in [each.message for each in await events_of(real, pod)]


async def test_the_pod_reaches_the_cluster_as_its_service_account(real):
    command = {
        "command": ["mkp", "get", "secrets"],
        "env": [{"name": "PATH", "value": str(Path(sys.executable).parent)}],
    }
    await run(real, python("") | command)

    assert 'User "system:serviceaccount:default:default" cannot list' in await log_of(real.client)


async def test_the_token_is_renewed(real):
    await real.client.create(real_pod(python(f"import os; print(os.environ['KUBECONFIG'], flush=True); {FOREVER}")))
    token = Path(await first_line(real.client)).with_name("token")
    first = token.read_text()

    await real.advance(2800)
    assert token.read_text() == first
    await real.advance(200)
    assert token.read_text() != first


async def test_a_pod_that_asks_for_no_token_gets_no_kubeconfig(real):
    await run(real, python(SHOW), automountServiceAccountToken=False)

    assert "KUBECONFIG" not in json.loads(await log_of(real.client))[0]
