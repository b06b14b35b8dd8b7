"""Confined pods in a cluster of real processes, without privileges: what a crash leaves, and who dials what."""

import asyncio
import json
import subprocess
import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest
from cryptography import x509

from minikube_py.api import ApiError
from minikube_py.api.rules.pods import is_ready
from minikube_py.api.types.core_v1 import Pod
from minikube_py.cluster import certificates
from minikube_py.testing import Cluster
from tests.support.confined import SERVER, needs_confinement, output_of, pod_of, python_container, service
from tests.support.namespaces import UNPRIVILEGED, refusing, unshare
from tests.support.own_machine import on_its_own_machine, other_processes, wait_until_nothing_is_left
from tests.support.processes import MKP, PATIENCE, is_alive, process_cluster, wait_for
from tests.support.programs import program
from tests.support.real_pods import log_of
from tests.support.traffic import kubectl

# It is ready only if it can reach itself through its Service, and the API server with the cluster's authority.
CHECKING_SERVER = """
    import glob, http.server, os, ssl, urllib.request
    os.mkdir(f"/data/start-{len(os.listdir('/data')) + 1}")
    print(os.getuid(), sorted(filter(os.path.isfile, glob.glob("**", recursive=True, include_hidden=True))))
    print(len(os.listdir("/data")))
    trust = ssl.create_default_context(cafile="/var/run/secrets/kubernetes.io/serviceaccount/ca.crt")
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/ready":
                urllib.request.urlopen("http://web:8000/")
                urllib.request.urlopen(f"https://{os.environ['KUBERNETES_SERVICE_HOST']}/healthz", context=trust)
            self.send_response(200)
            self.end_headers()
    http.server.ThreadingHTTPServer(("", 80), Handler).serve_forever()
"""
VICTIMS = {
    "three": ["supervisor", "apiserver", "controller-manager", "node-agent", "hub", "pause", "shim"],
    "single": ["supervisor", "node-agent"],  # That is the one process.
}


@pytest.fixture(autouse=True)
def _needs_confinement():
    needs_confinement()


def rule(**run):
    spec = {"match": {"image": "python"}, "run": {"command": [sys.executable, "-c"]} | run}
    return {"apiVersion": "mkp.local/v1", "kind": "PodBehavior", "metadata": {"name": "python"}, "spec": spec}


def application():
    probe = {"httpGet": {"port": 80, "path": "/ready"}, "periodSeconds": 1, "timeoutSeconds": PATIENCE}
    ports, mounts = [{"name": "http", "containerPort": 80}], [{"name": "data", "mountPath": "/data"}]
    container = python_container(CHECKING_SERVER, ports=ports, readinessProbe=probe, volumeMounts=mounts)
    pod = {"containers": [container], "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    labels = {"app": "web"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return [
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim},
        service("web", labels, publishNotReadyAddresses=True),
        {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "web"}, "spec": spec},
    ]


def apply(cluster, *objects):
    cluster.mkp("apply", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


def pod_processes():
    """The hub, and the one pod's shim, pause and program. None unless there is exactly one of each."""
    roles = {"hub": [], "shim": [], "pause": [], "-c": []}
    for each in other_processes():
        with suppress(psutil.Error):
            for role in roles.keys() & (["pause"] if each.name() == "pause" else each.cmdline()):
                roles[role].append(each.pid)
    return {role: pid for role, [pid] in roles.items()} if {*map(len, roles.values())} == {1} else None


def use_a_certificate_of_the_release(folder):
    """It named only this machine."""
    authority = certificates.Pair(folder.ca_certificate.read_bytes(), folder.ca_key.read_bytes())
    names = x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1"))])
    purpose = x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH])
    pair = certificates._issue(authority, certificates._name("mkp-apiserver"), purpose, names)
    folder.server_certificate.write_bytes(pair.certificate)
    folder.server_key.write_bytes(pair.key)


class Story:
    """One pod that counts its starts on a claim, in a cluster that an unprivileged user runs."""

    def __init__(self, cluster, options):
        self.cluster, self.options, self.starts = cluster, options, 0

    def up(self):
        command = [*unshare(*UNPRIVILEGED), *MKP, "up", "--allow-processes", *self.options]
        subprocess.run(command, env=self.cluster.environment, check=True)

    def call(self, work):
        async def run():
            async with self.cluster.client() as client, asyncio.timeout(PATIENCE):
                return await work(client)

        return asyncio.run(run())

    def wait_for_start(self, restarts):
        async def log_when_ready(client):
            while True:
                pod = await client.find(Pod, "web-0")
                status = pod and not pod.is_deleting and is_ready(pod) and pod.status.container_statuses[0]
                if status and status.restart_count == restarts:
                    return await log_of(client, "web-0")
                await asyncio.sleep(0.05)

        self.starts += 1
        assert self.call(log_when_ready).splitlines()[:2] == ["1234 ['readable']", str(self.starts)]

    def replace_pod(self):
        """A new pod has no back-off."""
        self.call(lambda client: client.delete(Pod, "web-0"))
        self.wait_for_start(restarts=0)

    def kill(self, victim):
        before = wait_for(pod_processes)
        psutil.Process(pid := before.get(victim) or self.cluster.pids()[victim]).kill()
        if victim == "supervisor":
            wait_until_nothing_is_left()
            self.up()
        elif victim == "apiserver" or self.options:  # Calls would fail until it is back.
            self.cluster.wait_for_restart(victim, pid)
        if victim in ("apiserver", "controller-manager"):
            assert pod_processes() == before
        else:
            self.wait_for_start(restarts=1)
            ended = [pid for role, pid in before.items() if role != "hub" or victim not in ("pause", "shim")]
            wait_for(lambda: not any(map(is_alive, ended)))
        self.replace_pod()


def crash_each_process(tree, mode):
    for name in ("readable", "home/.kube/config"):
        (path := Path(tree, name)).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    with process_cluster(Path(tree, "cluster"), start=False) as cluster:
        cluster.environment |= {"HOME": f"{tree}/home"}
        story = Story(cluster, ["--single-process"] * (mode == "single"))
        story.up()
        apply(cluster, rule(workingDir=tree), *application())
        story.wait_for_start(restarts=0)
        for victim in VICTIMS[mode]:
            story.kill(victim)

        cluster.mkp("down")
        wait_until_nothing_is_left()
        use_a_certificate_of_the_release(cluster.folder)
        story.up()
        story.wait_for_start(restarts=1)

        assert list(Path(tree).rglob("start-1"))
        cluster.mkp("down", "--purge")
        assert not list(Path(tree).rglob("start-1"))


@pytest.mark.timeout(600)
@pytest.mark.parametrize("mode", VICTIMS)
def test_a_pod_and_its_data_outlast_each_crash_and_nothing_else_does(tmp_path, mode):
    on_its_own_machine(crash_each_process, tmp_path, mode)


def webhook_behind(name):
    hook = {"name": "a.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
    hook["rules"] = [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["services"], "operations": ["UPDATE"]}]
    hook["clientConfig"] = {"service": {"namespace": "default", "name": name, "port": 8000}}
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    return kind | {"metadata": {"name": "hook"}, "webhooks": [hook]}


def reach_pods_in_every_way():
    with Cluster(allow_processes=True, timeout=PATIENCE) as mkp:
        mkp.run_image("python", [sys.executable, "-c"])
        ports, elsewhere = [{"name": "http", "containerPort": 80}], {"port": 80, "host": "10.244.0.99"}
        probes = {"startupProbe": {"tcpSocket": elsewhere, "failureThreshold": 999, "timeoutSeconds": PATIENCE}}
        probes["readinessProbe"] = {"httpGet": elsewhere, "periodSeconds": 1, "timeoutSeconds": PATIENCE}
        containers = {"real": python_container(SERVER, **probes), "idle": {"name": "main", "image": "nginx"}}
        for name, container in containers.items():
            mkp.apply(
                [pod_of(container | {"ports": ports}, name=name, labels={"app": name}), service(name, {"app": name})]
            )
        addresses = [mkp.wait_for(f"pod/{name}", "Ready")["status"]["podIP"] for name in containers]

        assert urlopen(f"http://{mkp.port_forward('svc/real', 8000)}").read() == b"real"
        code = f"""
            import socket
            for where in [("real", 8000), ("idle", 8000), *((each, 80) for each in {addresses}), ("192.0.2.1", 80)]:
                with socket.socket() as peer: print(peer.connect_ex(where) == 0)
            try: socket.gethostbyname("outside.example")
            except socket.gaierror: print("unknown")
        """
        assert output_of(mkp, python_container(code)) == ["True", "False", "True", "False", "False", "unknown"]

        for kind, port in (("pods", 80), ("services", 8000)):
            paths = (f"/api/v1/namespaces/default/{kind}/{name}:{port}/proxy/" for name in containers)
            assert [kubectl(mkp, "get", "--raw", path).stdout for path in paths] == [b"real", b""]
        for name in containers:  # Neither speaks TLS.
            mkp.apply(webhook_behind(name))
            with pytest.raises(ApiError, match="failed calling webhook"):
                mkp.patch("service", "real", {"metadata": {"labels": {"a": "b"}}})


def test_no_address_of_a_pod_or_a_service_is_dialled_from_the_machines_network():
    program("kubectl")
    on_its_own_machine(reach_pods_in_every_way)


def wait_where_the_kernel_refuses(tree):
    with Cluster(allow_processes=True, timeout=PATIENCE) as mkp:
        mkp.run_image("python", [sys.executable, "-c"])
        mkp.apply(pod_of(python_container(f"open({tree!r} + '/ran', 'w')")))
        mkp.advance("25s")
        [status] = mkp.get("pod/job")["status"]["containerStatuses"]

        assert status["state"]["waiting"]["reason"] == "CannotConfine" and "containerID" not in status
        assert "Allow unprivileged user namespaces" in mkp.why("pod/job")
        assert psutil.Process().children() == []


@pytest.mark.parametrize("kind", ["user", "pid"])
def test_where_the_kernel_refuses_the_pod_waits_and_never_runs(tmp_path, kind, pytestconfig):
    call = f"from tests.nodeagent.test_confined_processes import *; wait_where_the_kernel_refuses({str(tmp_path)!r})"
    subprocess.run(unshare(*refusing(kind), sys.executable, "-c", call), cwd=pytestconfig.rootpath, check=True)

    assert not (tmp_path / "ran").exists()
