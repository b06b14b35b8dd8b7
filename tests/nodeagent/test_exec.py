"""Exec through the HTTPS door, with real clients."""

import json
import os
import ssl
import subprocess
import sys
import termios
from contextlib import asynccontextmanager

import aiohttp
import kubernetes
import pytest
from kubernetes.stream import stream

from minikube_py.api import encode
from minikube_py.client import kubeconfig
from minikube_py.testing import Cluster
from tests.support.processes import PATIENCE, is_alive, wait_for
from tests.support.programs import program
from tests.support.real_pods import FOREVER, host_pid, python, real_pod

V4, V5 = "v4.channel.k8s.io", "v5.channel.k8s.io"
WAITER = python(FOREVER, env=[{"name": "GREETING", "value": "hello"}])


def start(cluster, name):
    cluster.apply(json.loads(encode(real_pod(WAITER, name=name))))
    cluster.settle()


@pytest.fixture(scope="module")
def home():
    with Cluster(allow_processes=True) as cluster:
        start(cluster, "job")
        yield cluster


@pytest.fixture(params=["true", "false"], ids=["websocket", "spdy"])
def kubectl(home, tmp_path, request, monkeypatch):
    monkeypatch.setenv("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", request.param)

    def run(*arguments, **options):
        command = [program("kubectl"), f"--kubeconfig={home.kubeconfig}", f"--cache-dir={tmp_path}", *arguments]
        return subprocess.run(command, capture_output=True, timeout=PATIENCE, **options)

    return run


@asynccontextmanager
async def opened(cluster, code, protocol=V5, pod="job", **flags):
    connection = kubeconfig.load(cluster.kubeconfig)
    query = [*(("command", each) for each in python(code)["command"]), ("stdout", "true")]
    async with (
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {connection.token}"}) as session,
        session.ws_connect(
            f"{connection.server}/api/v1/namespaces/default/pods/{pod}/exec",
            params=[*query, *((name, "true") for name in flags)],
            protocols=[protocol],
            ssl=ssl.create_default_context(cadata=connection.ca.decode()),
        ) as socket,
    ):
        assert socket.protocol == protocol
        yield socket


async def line_of(socket):
    said = b""
    while not said.endswith(b"\n"):
        said += (await socket.receive_bytes())[1:]
    return said.decode().strip()


def test_kubectl_gets_both_streams_and_the_exit_code(kubectl):
    code = "import os, sys; print(os.environ['GREETING'], sys.argv[1:]); print('oh', file=sys.stderr); exit(7)"
    result = kubectl("exec", "job", "--", sys.executable, "-c", code, "", "a b")

    assert (result.returncode, result.stdout) == (7, b"hello ['', 'a b']\n")
    assert result.stderr.startswith(b"oh\n")


def test_much_input_comes_back_whole(kubectl):
    data = os.urandom(3_000_000)
    result = kubectl("exec", "-i", "job", "--", "cat", input=data)

    assert (result.returncode, result.stdout == data) == (0, True), result.stderr


def test_a_program_that_does_not_exist(kubectl):
    result = kubectl("exec", "job", "--", "no-such-program")

    assert result.returncode == 1 and b"executable file not found in $PATH" in result.stderr


def test_kubectl_has_a_terminal_of_the_size_of_its_own(home, kubectl):
    ours, its = os.openpty()
    termios.tcsetwinsize(its, (40, 120))
    code = "import os, time\nwhile os.get_terminal_size() != (120, 40): time.sleep(0.01)\nexit(3)"
    command = [program("kubectl"), f"--kubeconfig={home.kubeconfig}", "--cache-dir=", "exec", "-it", "job", "--"]
    with open(ours, "rb"), open(its, "r+b", buffering=0) as terminal:
        ran = subprocess.run([*command, *python(code)["command"]], stdin=terminal, stdout=terminal, timeout=PATIENCE)

    assert ran.returncode == 3


def test_the_right_to_get_is_not_enough(kubectl):
    name = "ann-" + os.environ["KUBECTL_REMOTE_COMMAND_WEBSOCKETS"]  # The cluster outlives the test.
    user = f"--as={name}"

    def allow(verb):
        kubectl("create", "role", f"{name}-{verb}", f"--verb={verb}", "--resource=pods,pods/exec", check=True)
        kubectl("create", "rolebinding", f"{name}-{verb}", f"--role={name}-{verb}", f"--user={name}", check=True)

    allow("get")
    assert b'cannot create resource "pods/exec"' in kubectl(user, "exec", "job", "--", "true").stderr
    allow("create")
    assert kubectl(user, "exec", "job", "--", "true").returncode == 0


def test_the_official_client(home):
    with kubernetes.config.new_client_from_config(str(home.kubeconfig)) as client:
        connect = kubernetes.client.CoreV1Api(client).connect_get_namespaced_pod_exec
        command = python("print(input().upper()); exit(2)")["command"]
        session = stream(connect, "job", "default", command=command, stdin=True, stdout=True, _preload_content=False)
        session.write_stdin("é\n")
        session.run_forever(PATIENCE)

        assert (session.read_stdout(), session.returncode) == ("É\n", 2)


@pytest.mark.parametrize("protocol", [V4, V5])
async def test_a_terminal_is_resized_and_interrupted(home, protocol):
    # It sleeps in short steps, as Python would miss a signal that came just before one long sleep.
    code = "import os, time; input(); print(*os.get_terminal_size())\nwhile True: time.sleep(0.05)"
    async with opened(home, code, protocol, stdin=True, tty=True) as socket:
        await socket.send_bytes(b"\x04not JSON")
        await socket.send_bytes(b'\x04{"Width":120,"Height":40}')
        await socket.send_bytes(b"\x00\r")
        while not (line := await line_of(socket)):
            pass
        assert line == "120 40"
        await socket.send_bytes(b"\x00\x03")
        frames = [message.data async for message in socket]

    assert json.loads(frames[-1][1:])["details"]["causes"] == [{"reason": "ExitCode", "message": "130"}]


async def test_a_command_ends_when_its_client_leaves(home):
    async with opened(home, FOREVER) as socket:
        pid = host_pid(await line_of(socket))

    wait_for(lambda: not is_alive(pid))


async def test_a_command_ends_with_its_container(home):
    start(home, "brief")
    async with opened(home, FOREVER, pod="brief") as socket:
        pid = host_pid(await line_of(socket))
        home.delete("pod", "brief")
        frames = [message.data async for message in socket]

    assert b'"137"' in frames[-1] and not is_alive(pid)


async def test_an_older_protocol_is_refused(home):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="400"):
        async with opened(home, "", "channel.k8s.io"):
            pass
