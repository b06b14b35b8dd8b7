"""Port-forward, with real clients."""

import asyncio
import os
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import aiohttp
import kr8s.asyncio
import kubernetes
import pytest
from kubernetes.stream import portforward

from minikube_py.api import encode
from minikube_py.apiserver.transports.rest import spdy
from minikube_py.cluster.ports import free_port
from minikube_py.testing import Cluster
from tests.support.processes import PATIENCE, process_cluster, wait_for
from tests.support.real_pods import python, real_pod
from tests.support.traffic import (
    ECHO,
    closed_port,
    dial,
    exchange,
    https_session,
    kubectl,
    kubectl_command,
    simulated_pod,
    start_server,
)


@pytest.fixture(scope="module")
def home():
    with Cluster(allow_processes=True) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def port(home):
    return start_server(home, "echo")


@contextmanager
def forwarding(cluster, pod, port, *, websockets=True):
    """Runs `kubectl port-forward`, and gives the process and its local address."""
    command = kubectl_command(cluster, "port-forward", "--address=127.0.0.1", pod, f":{port}")
    environment = os.environ | {"KUBECTL_PORT_FORWARD_WEBSOCKETS": str(websockets).lower()}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            line = process.stdout.readline().decode()
            assert line.startswith("Forwarding from"), process.stderr.read()
            yield process, line.split()[2]
        finally:
            process.kill()


@pytest.mark.parametrize("websockets", [True, False], ids=["tunnelled", "bare"])
def test_kubectl_carries_many_connections_at_once_and_half_closes(home, port, websockets):
    bodies = [os.urandom(size) for size in (6_000_000, 0, *range(1, 60_000, 2_000))]
    home.requests.clear()
    with forwarding(home, "echo", port, websockets=websockets) as (_, address), ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(lambda body: exchange(address, body), bodies))

    assert [reply == b"echo\n" + body + b"bye" for reply, body in zip(replies, bodies, strict=True)] == [True] * 32
    assert [each.code for each in home.requests if each.subresource == "portforward"] == [101]  # No second try.


def test_a_connection_that_is_dropped_harms_no_other(home, port):
    with forwarding(home, "echo", port) as (_, address):
        with dial(address) as dropped:
            dropped.sendall(b"unread")
            dropped.recv(1)

        assert exchange(address, b"next") == b"echo\nnextbye"


def test_kubectl_is_told_of_a_refused_port(home, port):
    with closed_port() as closed, forwarding(home, "echo", closed) as (process, address), dial(address):
        said = process.communicate(timeout=PATIENCE)[1].decode()

    assert f"error forwarding port {closed} to pod echo" in said and "connect: connection refused" in said


def test_a_container_that_has_just_started_is_given_time_to_listen(home, tmp_path, monkeypatch):
    monkeypatch.setattr("minikube_py.nodeagent.server.dial.START_SECONDS", 2 * PATIENCE)
    code = f"""
        import os, socket, time
        (server := socket.socket()).bind(("127.0.0.1", 0))
        print(server.getsockname()[1], flush=True)
        while not os.path.exists({str(tmp_path / "listen")!r}):
            time.sleep(0.01)
        server.listen()
        server.accept()[0].sendall(b"late")
    """
    with forwarding(home, "late", start_server(home, "late", code)) as (process, address), dial(address) as peer:
        assert process.stdout.readline().startswith(b"Handling connection")
        (tmp_path / "listen").touch()

        assert peer.recv(4) == b"late"


def test_a_pod_that_goes_ends_its_connections_and_then_kubectl(home):
    with forwarding(home, "brief", start_server(home, "brief")) as (process, address):
        with dial(address) as peer, peer.makefile("rb") as replies:
            assert replies.readline() == b"brief\n"
            home.delete("pod", "brief")
            assert replies.read() == b""
        home.wait_for("pod/brief", "deleted")

        with dial(address):
            assert b"lost connection to pod" in process.communicate(timeout=PATIENCE)[1]


def test_a_simulated_pod_says_so(home):
    home.apply(simulated_pod("web"))
    home.settle()

    assert b"the pod web is simulated" in kubectl(home, "port-forward", "web", ":80").stderr


def test_the_right_to_get_is_not_enough(home, port):
    kubectl(home, "create", "role", "get", "--verb=get", "--resource=pods,pods/portforward", check=True)
    kubectl(home, "create", "rolebinding", "get", "--role=get", "--user=ann", check=True)

    said = kubectl(home, "--as=ann", "port-forward", "echo", f":{port}").stderr
    assert b'cannot create resource "pods/portforward"' in said


def test_the_official_client_forwards_each_port_on_its_own(home, port):
    with kubernetes.config.new_client_from_config(str(home.kubeconfig)) as client, closed_port() as closed:
        connect = kubernetes.client.CoreV1Api(client).connect_get_namespaced_pod_portforward
        forward = portforward(connect, "echo", "default", ports=f"{closed},{port}")
        assert forward.socket(closed).recv(1) == b""
        assert "connection refused" in forward.error(closed)

        forward.socket(port).sendall(b"hello\n")
        with forward.socket(port).makefile("rb") as replies:
            assert (replies.readline(), replies.readline()) == (b"echo\n", b"hello\n")
        forward.close()


@pytest.mark.parametrize("ports", ["", "0", "65536", "http", "80,", ",".join(map(str, range(1, 130)))])
async def test_bad_ports_are_refused(home, port, ports):
    async with https_session(home) as session:
        with pytest.raises(aiohttp.WSServerHandshakeError, match="400"):
            await session.ws_connect("/api/v1/namespaces/default/pods/echo/portforward", params={"ports": ports})


async def test_kr8s_takes_large_replies(home, port):
    api = await kr8s.asyncio.api(kubeconfig=str(home.kubeconfig))
    pod = await kr8s.asyncio.objects.Pod.get("echo", namespace="default", api=api)
    async with pod.portforward(port, local_port=free_port()) as local:  # Its own choice may be in use.
        reader, writer = await asyncio.open_connection("127.0.0.1", local)
        writer.write(body := os.urandom(2_000_000))
        assert await reader.readexactly(5 + len(body)) == b"echo\n" + body
        writer.close()

    assert len((await pod.exec(python("print('x' * 500_000)")["command"])).stdout) == 500_001


def test_a_cluster_of_separate_processes(tmp_path):
    with process_cluster(tmp_path / "cluster", "--allow-processes") as cluster:
        cluster.mkp("apply", "-f", "-", input=encode(real_pod(python(ECHO), name="echo")).decode())
        port = wait_for(lambda: cluster.mkp("logs", "echo", check=False).stdout).strip()
        body = os.urandom(5_000_000)
        with forwarding(cluster, "echo", port) as (_, address):
            assert exchange(address, body) == b"echo\n" + body + b"bye"


def test_the_dictionary_has_the_checksum_that_clients_send():
    assert zlib.adler32(spdy.DICTIONARY) == 0xE3C6A7C2


@pytest.mark.parametrize(
    "headers",
    [b"not zlib", zlib.compress(bytes(10_000_000)), zlib.compress(b"\xff" * 4)[:-5]],
    ids=["raw", "large", "cut"],
)
def test_headers_that_are_broken_or_too_large_end_the_session(headers):
    body = (1).to_bytes(4) + bytes(6) + headers
    with pytest.raises(spdy.ProtocolError):
        list(spdy.Framer().receive(b"\x80\x03\x00\x01" + len(body).to_bytes(4) + body))
