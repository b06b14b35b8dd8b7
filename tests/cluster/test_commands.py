"""`mkp up`, `down`, `status` and `env` on real processes."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
import yaml
from msgspec.structs import replace

from minikube_py.api import Unauthorized
from minikube_py.api.types.core_v1 import Node, Service
from minikube_py.client import connect, kubeconfig
from minikube_py.cluster.config import read_config
from tests.support.processes import is_alive, process_cluster, wait_for

NAMES = ["apiserver", "controller-manager", "node-agent"]


async def nodes_of(cluster):
    async with cluster.client() as client:
        return (await client.list(Node)).items


def listeners(pid):
    sockets = psutil.Process(pid).net_connections()
    return {(each.laddr.ip.removeprefix("::ffff:"), each.laddr.port) for each in sockets if each.status == "LISTEN"}


def survivors(pids):
    return [name for name, pid in pids.items() if is_alive(pid)]


async def test_up_gives_three_processes_and_three_ready_nodes_and_down_ends_them(started):
    nodes = await nodes_of(started)
    assert [(node.metadata.name, node.metadata.labels["topology.kubernetes.io/zone"]) for node in nodes] == [
        ("node-1", "zone-a"),
        ("node-2", "zone-b"),
        ("node-3", "zone-c"),
    ]
    for node in nodes:
        assert [str(node.status.allocatable[name]) for name in ("cpu", "memory", "pods")] == ["32", "128Gi", "110"]
        assert {"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch"} <= set(node.metadata.labels)
        assert ("Ready", "True") in [(each.type, each.status) for each in node.status.conditions]
    pids = started.pids()
    assert list(pids) == ["supervisor", *NAMES] and len(set(pids.values())) == 4
    assert [line.split()[:3] for line in started.mkp("status").stdout.splitlines()[-3:]] == [
        [name, str(pids[name]), "Ready"] for name in NAMES
    ]

    again = started.mkp("up", "--nodes", 7)
    assert "up already" in again.stdout and "keeps the settings" in again.stderr
    assert started.pids() == pids

    started.mkp("down")
    assert survivors(pids) == []
    assert started.mkp("status", check=False).returncode == 1
    assert started.status()["components"] == []
    assert "down already" in started.mkp("down").stdout


async def test_only_the_api_server_listens_and_on_loopback_and_for_a_credential(started):
    document = yaml.safe_load(started.kubeconfig.read_text())
    assert [len(document[section]) for section in ("clusters", "users", "contexts")] == [1, 1, 1]
    connection = kubeconfig.load(started.kubeconfig)
    doors = {("127.0.0.1", urlsplit(url).port) for url in (connection.server, f"//{connection.rpc_address}")}
    doors.add(("127.0.0.1", read_config(started.folder).rpc_certificate_port))
    assert {name: found for name, pid in started.pids().items() if (found := listeners(pid))} == {"apiserver": doors}
    async with connect(replace(connection, token="wrong")) as stranger:
        with pytest.raises(Unauthorized):
            await stranger.list(Node)

    restarted = started.kill_and_wait_for_restart("apiserver")
    assert listeners(restarted["pid"]) == doors
    assert restarted["restarts"] == 1


async def test_two_clusters_are_up_at_once_and_remember_their_settings(started, tmp_path):
    with process_cluster(tmp_path / "other", "--nodes", 5) as other:
        server = other.status()["server"]
        other.mkp("down")
        other.mkp("up")
        assert other.status()["server"] == server != started.status()["server"]
        assert [len(await nodes_of(each)) for each in (started, other)] == [3, 5]
        other.mkp("down")
        assert "node-5 and up stay" in other.mkp("up", "--nodes", 4).stderr


def test_of_several_ups_at_once_one_starts_the_cluster(stopped):
    ups = [stopped.spawn("up") for _ in range(3)]
    outputs = [each.communicate()[0] for each in ups]
    assert [each.returncode for each in ups] == [0, 0, 0], outputs
    assert sorted("up already" in output for output in outputs) == [False, True, True]


async def test_the_kubernetes_service_follows_the_https_port(stopped):
    for _ in range(2):
        stopped.mkp("up", "--port", 0)
        async with stopped.client() as client:
            service = await client.get(Service, "kubernetes", "default")
        assert service.spec.ports[0].target_port == urlsplit(stopped.status()["server"]).port
        stopped.mkp("down")


def test_a_port_in_use_is_refused_and_a_free_one_is_used(stopped):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = stopped.mkp("up", "--port", port, check=False)
    assert refused.returncode == 1
    assert (
        refused.stderr == f"error: cannot listen on port {port}: address already in use. Choose another with --port\n"
    )
    stopped.mkp("up", "--port", port)
    assert kubeconfig.load(stopped.kubeconfig).server == f"https://127.0.0.1:{port}"


def test_a_component_that_cannot_start_says_why_and_nothing_is_left_running(stopped):
    with stopped.folder.claimed():
        stopped.folder.store.write_bytes(b"not a database" * 1000)
    failed = stopped.mkp("up", check=False)
    assert failed.returncode == 1
    assert "apiserver could not start" in failed.stderr and "cannot open the store" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert "down already" in stopped.mkp("down").stdout


def test_the_components_end_with_a_killed_supervisor(started):
    pids = started.pids()
    os.kill(pids["supervisor"], signal.SIGKILL)
    wait_for(lambda: not survivors(pids))
    assert not started.status()["up"]


@pytest.mark.parametrize("command", ["down", "up"])
def test_a_frozen_orphan_is_ended(started, command):
    pids = started.pids()
    os.kill(pids["apiserver"], signal.SIGSTOP)
    os.kill(pids["supervisor"], signal.SIGKILL)
    wait_for(lambda: survivors(pids) == ["apiserver"])
    started.mkp(command)
    assert survivors(pids) == []
    assert started.status()["ready"] == (command == "up")


def test_a_recorded_pid_that_is_now_a_strangers_is_not_signalled(started):
    started.mkp("down")
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        components = [{"name": name, "pid": stranger.pid, "ready": True} for name in NAMES]
        started.folder.status.write_text(json.dumps({"pid": stranger.pid, "components": components}))
        assert not started.status()["up"]
        started.mkp("down")
        assert "up already" not in started.mkp("up").stdout
        stranger.communicate(b"\n")
    assert stranger.returncode == 0


def test_purge_removes_what_mkp_made_and_nothing_else(stopped):
    path = stopped.folder.path
    theirs = [path / name for name in ("ca.crt", "config.json", "apiserver.log", "store.lmdb", "logs/notes.txt")]
    for file in theirs:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    (path / "yaml.py").write_text("raise SystemExit('the working directory was imported')")
    stopped.mkp("up", cwd=path)
    (path / "yaml.py").unlink()
    theirs.append(stopped.folder.own / "backup.lmdb")
    theirs[-1].write_text("mine")

    stopped.mkp("down", "--purge")
    left = {file: file.read_text() for file in path.rglob("*") if file.is_file() and file.name != ".made-by-mkp"}
    assert left == dict.fromkeys(theirs, "mine")


def test_a_cluster_whose_folder_is_deleted_stops(started):
    pids = started.pids()
    shutil.rmtree(started.folder.path)
    wait_for(lambda: not survivors(pids))


def test_env_survives_a_shell_and_steers_the_other_commands(tmp_path):
    with process_cluster(tmp_path / "it's a $HOME; `folder` é") as cluster:
        line = cluster.mkp("env").stdout
        shell = subprocess.run(["sh", "-c", f'{line}printf %s "$KUBECONFIG"'], capture_output=True, text=True)
        assert shell.stdout == str(cluster.kubeconfig)

        exported = cluster.environment | {"KUBECONFIG": shell.stdout, "HOME": str(tmp_path)}
        del exported["MKP_DIR"]
        assert str(cluster.folder.path) in cluster.mkp("status", env=exported).stdout

        cluster.mkp("down", "--purge")
        assert not cluster.folder.path.exists()
        assert "there is no cluster" in cluster.mkp("env", check=False).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_cluster_in_the_foreground_ends_cleanly_on_a_signal(stopped, stop):
    foreground = stopped.spawn("up", "--foreground", until="export KUBECONFIG")
    pids = stopped.pids()
    assert pids["supervisor"] == foreground.pid
    assert "up already" in stopped.mkp("up").stdout
    foreground.send_signal(stop)
    assert "Traceback" not in foreground.communicate()[0]
    assert foreground.returncode == 0
    assert survivors(pids) == []
