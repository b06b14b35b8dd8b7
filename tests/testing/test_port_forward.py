"""`mkp.port_forward`."""

import os

import pytest

from minikube_py.api import NotFound
from minikube_py.testing import Cluster, ClusterTimeout
from tests.support.traffic import closed_port, dial, exchange, expose, simulated_pod, start_server


@pytest.fixture(scope="module")
def home():
    with Cluster(allow_processes=True) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def port(home):
    return start_server(home, "old")


def test_a_pod_gets_a_large_body_and_answers_after_a_half_close(home, port):
    body = os.urandom(8_000_000)

    assert exchange(home.port_forward("pod/old", port), body) == b"old\n" + body + b"bye"


def test_each_connection_goes_to_the_endpoints_of_that_moment(home, port):
    expose(home, "api", "old", port)
    address = home.port_forward("svc/api", "main")
    assert exchange(address) == b"old\nbye"

    expose(home, "api", "new", start_server(home, "new"))
    assert exchange(address) == b"new\nbye"

    home.delete("pod", "new")
    with pytest.raises(ConnectionResetError), dial(address) as peer:
        peer.recv(1)


def test_a_workload_and_a_named_port(home, port):
    pod = home.get("pod/old")
    container = pod["spec"]["containers"][0] | {"ports": [{"name": "echo", "containerPort": port}], "volumeMounts": []}
    labels = {"app": "named"}
    # Process pods share the machine's ports, so this one's named port leads to the first pod's server.
    template = {"metadata": {"labels": labels}, "spec": {"runtimeClassName": "process", "containers": [container]}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    home.apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "named"}, "spec": spec})

    assert exchange(home.port_forward("deploy/named", "echo")) == b"old\nbye"
    with pytest.raises(ValueError, match="has no port named 'http'"):
        home.port_forward("deploy/named", "http")


def test_a_client_that_does_not_read_holds_the_pod_back_but_not_the_cluster(home, port):
    with dial(home.port_forward("pod/old", port)) as peer:
        peer.settimeout(1)
        with pytest.raises(TimeoutError):
            for _ in range(256):
                peer.sendall(bytes(1024 * 1024))

        home.settle()


def test_what_cannot_be_forwarded_says_why(home, port):
    home.apply(simulated_pod("web"))
    expose(home, "web", "web", 80)

    with pytest.raises(ValueError, match="the pod web is simulated"):
        home.port_forward("svc/web", 80)
    with pytest.raises(ValueError, match="has no TCP port 81"):
        home.port_forward("svc/web", 81)
    with pytest.raises(ValueError, match="not a port"):
        home.port_forward("pod/old", 70_000)
    with pytest.raises(NotFound):
        home.port_forward("svc/absent", 80)
    with closed_port() as closed, pytest.raises(ClusterTimeout, match="connection refused"):
        home.port_forward("pod/old", closed, timeout=0)


def test_teardown_ends_open_connections():
    with Cluster(allow_processes=True) as cluster:
        peer = dial(cluster.port_forward("pod/echo", start_server(cluster, "echo")))
        replies = peer.makefile("rb")
        assert replies.readline() == b"echo\n"

    with peer, replies:
        assert replies.read() == b""
