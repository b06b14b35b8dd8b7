"""Servers to run in real pods, and the Services in front of them."""

import json
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import aiohttp

from minikube_py.api import encode
from minikube_py.client import kubeconfig
from tests.support.processes import PATIENCE
from tests.support.programs import program
from tests.support.real_pods import python, real_pod

# Process pods share the machine's ports, so a server takes a free one and prints it.
ECHO = """
    import os, socket, threading
    def serve(peer):
        with peer:
            peer.sendall(os.environ["HOSTNAME"].encode() + b"\\n")
            while data := peer.recv(65536):
                peer.sendall(data)
            peer.sendall(b"bye")
    server = socket.create_server(("127.0.0.1", 0), backlog=256)
    print(server.getsockname()[1], flush=True)
    while True:
        threading.Thread(target=serve, args=[server.accept()[0]], daemon=True).start()
"""


def start_server(cluster, name, code=ECHO, **container):
    """Runs a pod, and returns the port that it prints."""
    cluster.apply(json.loads(encode(real_pod(python(code, **container), name=name))))
    cluster.wait_for(f"pod/{name}", "Ready", timeout=PATIENCE)
    return int(cluster.wait_for(lambda: cluster.logs(name), timeout=PATIENCE).split()[0])


def start_http_server(cluster, name, pair=None, *variables):
    """Runs `pod_server`, with TLS if it is given a certificate and a key."""
    env = [*variables, {"name": "PAIR", "value": b"".join(pair).decode()}] if pair else []
    return start_server(cluster, name, Path(__file__).with_name("pod_server.py").read_text(), env=env)


def expose(cluster, service, pod, target_port, port=80):
    """Points a Service at one pod, and waits for its endpoints to show that."""
    cluster.patch("pod", pod, {"metadata": {"labels": {"name": pod}}})
    spec = {"selector": {"name": pod}, "ports": [{"name": "main", "port": port, "targetPort": target_port}]}
    cluster.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": service}, "spec": spec})
    cluster.settle()


def simulated_pod(name):
    spec = {"containers": [{"name": "main", "image": "nginx"}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


@contextmanager
def closed_port():
    """A port that refuses connections, and that no other program can take meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def dial(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), PATIENCE)


def exchange(address, data=b""):
    """Sends the data, ends its own side, and returns the whole reply."""
    with dial(address) as peer, peer.makefile("rb") as replies, ThreadPoolExecutor(1) as pool:
        reply = pool.submit(replies.read)
        peer.sendall(data)
        peer.shutdown(socket.SHUT_WR)
        return reply.result()


def kubectl_command(cluster, *arguments):
    cache = cluster.kubeconfig.parent / "cache"
    return [program("kubectl"), f"--kubeconfig={cluster.kubeconfig}", f"--cache-dir={cache}", *arguments]


def kubectl(cluster, *arguments, **options):
    return subprocess.run(kubectl_command(cluster, *arguments), capture_output=True, timeout=PATIENCE, **options)


def https_session(cluster):
    connection = kubeconfig.load(cluster.kubeconfig)
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=connection.ca.decode()))
    return aiohttp.ClientSession(
        connection.server, connector=connector, headers={"Authorization": f"Bearer {connection.token}"}
    )
