"""Attach, to both kinds of real pod and to played commands."""

import json
import os
import sys
from contextlib import asynccontextmanager

import pytest

from minikube_py.api import encode
from minikube_py.testing import Cluster
from tests.support.confined import needs_confinement
from tests.support.processes import PATIENCE
from tests.support.real_pods import python, real_pod
from tests.support.traffic import https_session, kubectl, simulated_pod


@pytest.fixture(scope="module", params=["process", "confined"])
def home(request):
    if request.param == "confined":
        needs_confinement()
    with Cluster(allow_processes=True, timeout=PATIENCE) as cluster:
        cluster.runtime_class = "process" if request.param == "process" else None
        cluster.run_image("python")
        yield cluster


def start(cluster, name, code, **container):
    pod = real_pod(python(code, **container), name=name, runtimeClassName=cluster.runtime_class)
    cluster.apply(json.loads(encode(pod)))
    cluster.wait_for(f"pod/{name}", "Ready")


@asynccontextmanager
async def attached(cluster, pod, *streams):
    path, query = f"/api/v1/namespaces/default/pods/{pod}/attach", dict.fromkeys(("stdout", *streams), "true")
    async with (
        https_session(cluster) as http,
        http.ws_connect(path, params=query, protocols=["v5.channel.k8s.io"]) as socket,
    ):
        yield socket


async def read_until(socket, end):
    said = b""
    while not said.endswith(end):
        said += (await socket.receive_bytes())[1:]
    return said


def test_kubectl_run_carries_input_both_outputs_and_the_exit_code(home):
    code = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read()); print('oh', file=sys.stderr); exit(7)"
    data, spec = os.urandom(2_000_000), json.dumps({"spec": {"runtimeClassName": home.runtime_class}})
    options = ["-i", "--quiet", "--restart=Never", "--image=python", f"--overrides={spec}", "--command"]
    result = kubectl(home, "run", "once", *options, "--", sys.executable, "-c", code, input=data)

    assert (result.returncode, result.stdout == data) == (7, True), result.stderr
    assert b"oh\n" in result.stderr


async def test_clients_come_and_go_and_see_a_prompt(home):
    start(home, "loop", "while True: print(input().upper(), end='> ', flush=True)", stdin=True)
    for word in (b"one", b"two"):
        async with attached(home, "loop", "stdin") as socket:
            await socket.send_bytes(b"\x00" + word + b"\n")
            assert await read_until(socket, b"> ") == word.upper() + b"> "
            await socket.send_bytes(b"\xff\x00")
            assert [json.loads(each.data[1:])["status"] async for each in socket] == ["Success"]

    assert home.logs("loop") == "ONE> TWO> "


async def test_a_terminal_is_resized_and_interrupted(home):
    code = """
        import os, time
        input()
        while os.get_terminal_size().columns != 120:
            time.sleep(0.01)
        print(*os.get_terminal_size(), os.environ["TERM"], flush=True)
        while True:  # Python would miss a signal that came just before one long sleep.
            time.sleep(0.05)
    """
    start(home, "terminal", code, stdin=True, tty=True)
    async with attached(home, "terminal", "stdin", "tty") as socket:
        await socket.send_bytes(b'\x04{"Width":120,"Height":40}')
        await socket.send_bytes(b"\x00hello\r")
        assert await read_until(socket, b"xterm\r\n") == b"hello\r\n120 40 xterm\r\n"
        await socket.send_bytes(b"\x00\x03")

        assert b"KeyboardInterrupt" in b"".join([each.data[1:] async for each in socket])


async def test_a_container_without_stdin_can_be_watched(home):
    start(home, "ticking", "import time\nwhile True: print('tick', flush=True); time.sleep(0.05)")
    async with attached(home, "ticking", "stdin") as socket:
        await socket.send_bytes(b"\x00ignored")
        assert set((await read_until(socket, b"\n")).split()) == {b"tick"}

    home.delete("pod", "ticking")


async def test_a_client_that_falls_too_far_behind_is_told(home):
    start(home, "flood", "import os; input(); [os.write(1, bytes(2**20)) for _ in range(64)]", stdin=True)
    async with attached(home, "flood", "stdin") as socket:
        await socket.send_bytes(b"\x00\n")
        home.wait_for("pod/flood", lambda pod: pod["status"]["phase"] == "Succeeded")
        frames = [each.data async for each in socket]

    assert b"output was lost" in frames[-1]


def test_a_container_that_is_not_played_says_so(mkp):
    mkp.apply(simulated_pod("web"))
    mkp.settle()

    assert b"the pod web is simulated" in kubectl(mkp, "attach", "web").stderr


def start_played(cluster, *command, **container):
    pod = simulated_pod("box")
    pod["spec"]["containers"][0] |= {"command": command, **container}
    pod["spec"]["restartPolicy"] = "Never"
    cluster.apply(pod)
    cluster.settle()


def state_of(cluster):
    cluster.settle()
    return cluster.get("pod/box")["status"]["containerStatuses"][0]["state"]


@pytest.mark.parametrize(
    ("command", "sent", "answer", "code"),
    [
        (["sh"], b"x=1\necho $x\n", b"1\n", 0),
        (["sh"], b"echo a\nexit 7\necho b\n", b"a\n", 7),
        (["sh"], b"", b"", 0),
        (["cat"], bytes(range(256)) * 9000, bytes(range(256)) * 9000, 0),
        (["sh", "-c", "cat > /tmp/x; cat /tmp/x /tmp/x; false"], b"ab", b"abab", 1),
    ],
    ids=["shell", "exit", "no input", "cat", "script"],
)
def test_kubectl_run_gives_a_played_command_its_input(mkp, command, sent, answer, code):
    options = ["-i", "--quiet", "--restart=Never", "--image=busybox", "--command"]
    result = kubectl(mkp, "run", "box", *options, "--", *command, input=sent)

    assert (result.returncode, result.stdout == answer) == (code, True), result.stderr
    assert state_of(mkp)["terminated"]["exitCode"] == code


@pytest.mark.parametrize("script", ["sleep 3600", "echo up; tail -f /dev/null", "while true; do sleep 5; done"])
def test_a_played_command_with_nothing_more_to_print_says_so(mkp, script):
    start_played(mkp, "sh", "-c", script)
    result = kubectl(mkp, "attach", "box")

    assert (result.returncode, b"the pod box is simulated" in result.stderr) == (1, True), result.stderr


async def test_an_endless_loop_is_watched_however_old(mkp):
    start_played(mkp, "sh", "-c", "while true; do echo tick; sleep 600; done")
    mkp.advance("48h5m")
    async with attached(mkp, "box") as socket:
        await socket.receive_bytes()
        mkp.advance("10m")
        assert await socket.receive_bytes() == b"\x01tick\n"


async def test_a_played_command_is_watched_from_now_to_its_end(mkp):
    start_played(mkp, "sh", "-c", "echo early; sleep 600; echo late; sleep 600; echo oh >&2")
    async with attached(mkp, "box", "stderr") as socket:
        await socket.receive_bytes()  # The empty frame that says that it is open.
        mkp.advance("11m")
        assert await socket.receive_bytes() == b"\x01late\n"
        mkp.advance("11m")
        error, status = [each.data async for each in socket]

    assert (error, json.loads(status[1:])["status"]) == (b"\x02oh\n", "Success")


async def test_a_played_shell_outlasts_its_clients_until_it_exits(mkp):
    start_played(mkp, "sh", stdin=True)
    for line, answer in [(b"echo one > /tmp/x; echo done", b"done\n"), (b"cat /tmp/x", b"one\n")]:
        async with attached(mkp, "box", "stdin") as socket:
            await socket.send_bytes(b"\x00" + line + b"\n")
            assert await read_until(socket, b"\n") == answer
            await socket.send_bytes(b"\xff\x00")
            assert [json.loads(each.data[1:])["status"] async for each in socket] == ["Success"]
        assert "running" in state_of(mkp)

    assert kubectl(mkp, "attach", "-i", "box", input=b"exit 3\n").returncode == 0
    assert (state_of(mkp)["terminated"]["exitCode"], mkp.logs("box")) == (3, "done\none\n")


async def test_a_second_client_watches_the_first_until_the_pod_goes(mkp):
    start_played(mkp, "sh", stdin=True, tty=True)
    async with attached(mkp, "box", "stdin", "tty") as first:
        await read_until(first, b"/ # ")
        async with attached(mkp, "box", "stdin", "tty") as second:
            await second.receive_bytes()
            await first.send_bytes(b"\x00echo hi\r")
            for socket in (first, second):
                assert await read_until(socket, b"/ # ") == b"echo hi\r\nhi\r\n/ # "
            mkp.delete("pod", "box")
            for socket in (first, second):
                assert [json.loads(each.data[1:])["status"] async for each in socket] == ["Success"]


async def test_with_stdin_once_a_client_that_goes_away_ends_the_shell(mkp):
    start_played(mkp, "sh", stdin=True, stdinOnce=True)
    async with attached(mkp, "box", "stdin") as socket:
        await socket.send_bytes(b"\x00echo here\n")
        await read_until(socket, b"here\n")

    mkp.wait_for("pod/box", lambda pod: pod["status"]["phase"] == "Succeeded")
