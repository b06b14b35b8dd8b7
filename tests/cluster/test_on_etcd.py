"""`--store`, `--address` and `--join`, with real processes."""

import json
import shutil
import signal
import subprocess
import sys

import pytest

from minikube_py.client import kubeconfig
from minikube_py.cluster.ports import free_port
from minikube_py.store.etcd.address import Address
from tests.support.processes import PATIENCE, process_cluster
from tests.support.programs import program
from tests.support.samples import deployment_manifest

NOWHERE = f"etcd://127.0.0.1:{free_port()}"
WEB = json.dumps({"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=3))


def uids(cluster):
    found = json.loads(cluster.mkp("get", "deploy,rs,pods", "-o", "json").stdout)["items"]
    return sorted(each["metadata"]["uid"] for each in found)


def keys(etcd, url):
    return etcd.ctl("get", "--prefix", "--keys-only", f"{Address.parse(url).prefix}/@").stdout.split()


def test_a_store_is_for_one_cluster_and_goes_with_its_last_folder(shared_etcd, tmp_path):
    url = shared_etcd.fresh_url()
    with process_cluster(tmp_path / "a", start=False) as a, process_cluster(tmp_path / "b", start=False) as b:
        a.spawn("apiserver", "--store", url, until="is ready")
        a.mkp("apply", "-f", "-", input=WEB)
        refused = b.mkp("up", "--single-process", "--store", url, check=False).stderr
        assert "holds another cluster" in refused and "Traceback" not in refused

        b.spawn("apiserver", "--join", a.folder.path, until="is ready")
        assert f"still in {url}" in a.mkp("down", "--purge").stderr
        assert "web" in b.mkp("get", "deploy").stdout
        b.mkp("down", "--purge")
        assert keys(shared_etcd, url) == []

        a.spawn("apiserver", "--store", url, until="is ready")
        assert "web" not in a.mkp("get", "deploy").stdout


def test_a_copied_folder_neither_shares_nor_purges_the_store_and_a_lost_one_can_be_replaced(shared_etcd, tmp_path):
    url = shared_etcd.fresh_url()
    with process_cluster(tmp_path / "a", start=False) as a, process_cluster(tmp_path / "b", start=False) as b:
        a.spawn("apiserver", "--store", url, until="is ready")
        a.mkp("apply", "-f", "-", input=WEB)
        shutil.copytree(a.folder.path, b.folder.path)
        assert "is a copy of" in b.mkp("up", "--single-process", check=False).stderr
        assert f"still in {url}" in b.mkp("down", "--purge").stderr
        a.mkp("down")
        shutil.rmtree(a.folder.path)
        b.spawn("apiserver", "--store", url, "--adopt-store", until="is ready")
        assert "web" in b.mkp("get", "deploy").stdout
        b.mkp("down", "--purge")
        assert keys(shared_etcd, url) == []


def test_a_folder_whose_keys_were_purged_does_not_start_empty(shared_etcd, tmp_path):
    url = shared_etcd.fresh_url()
    with process_cluster(tmp_path / "a", start=False) as a, process_cluster(tmp_path / "b", start=False) as b:
        a.spawn("apiserver", "--store", url, until="is ready")
        shutil.copytree(a.folder.path, b.folder.path)
        assert "`mv`" in b.mkp("up", "--single-process", check=False).stderr
        assert f"Deleted its keys in {url}" in a.mkp("down", "--purge").stdout
        assert f"{url} is empty" in b.mkp("up", "--single-process", check=False).stderr
        assert keys(shared_etcd, url) == []

        b.spawn("apiserver", "--adopt-store", until="is ready")
        b.mkp("down")
        shared_etcd.ctl("del", "--prefix", f"{Address.parse(url).prefix}/@")
        purge = b.mkp("down", "--purge")
        assert url not in purge.stdout + purge.stderr


def test_a_store_without_an_owner_opens_for_the_folders_that_used_it_and_no_other(shared_etcd, tmp_path):
    url = shared_etcd.fresh_url()
    with (
        process_cluster(tmp_path / "a", start=False) as a,
        process_cluster(tmp_path / "b", start=False) as b,
        process_cluster(tmp_path / "c", start=False) as stranger,
    ):
        a.spawn("apiserver", "--store", url, until="is ready")
        b.spawn("apiserver", "--join", a.folder.path, until="is ready")
        a.mkp("apply", "-f", "-", input=WEB)
        for each in (a, b):
            each.mkp("down")
        for added_since in ("owner", "folders/"):
            shared_etcd.ctl("del", "--prefix", f"{Address.parse(url).prefix}/@{added_since}")

        assert "holds another cluster" in stranger.mkp("up", "--single-process", "--store", url, check=False).stderr
        for each in (b, a):
            each.spawn("apiserver", until="is ready")
            assert "web" in each.mkp("get", "deploy").stdout
            assert f"still in {url}" in each.mkp("down", "--purge").stderr  # Nobody knows who else has joined.


def test_a_snapshot_moves_a_cluster_to_etcd_and_back_where_a_plain_switch_is_refused(shared_etcd, tmp_path):
    url, file = shared_etcd.fresh_url(), tmp_path / "snapshot.yaml"
    with process_cluster(tmp_path / "disk", "--single-process") as disk:
        disk.mkp("apply", "-f", "-", "--wait", input=WEB)
        before = uids(disk)
        disk.mkp("snapshot", "save", file)
        disk.mkp("down")
        assert "mkp snapshot save" in disk.mkp("up", "--store", url, check=False).stderr

    with process_cluster(tmp_path / "etcd", "--single-process", "--store", url) as on_etcd:
        on_etcd.mkp("snapshot", "load", file)
        on_etcd.mkp("down")
        for other in ("local", shared_etcd.fresh_url()):
            assert f"keeps its data in {url}" in on_etcd.mkp("up", "--store", other, check=False).stderr
        on_etcd.mkp("up", "--single-process")
        assert uids(on_etcd) == before and not on_etcd.folder.store.exists()
        on_etcd.mkp("snapshot", "save", file)
        assert on_etcd.mkp("down", "--purge").stderr == "" and not keys(shared_etcd, url)
        assert not on_etcd.folder.path.exists()

    with process_cluster(tmp_path / "back", "--single-process") as back:
        back.mkp("snapshot", "load", file)
        assert uids(back) == before


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_the_cluster_goes_on_at_a_second_server(shared_etcd, tmp_path, blow):
    with process_cluster(tmp_path / "a", start=False) as a, process_cluster(tmp_path / "b", start=False) as b:
        first = a.spawn("apiserver", "--store", shared_etcd.fresh_url(), until="is ready")
        b.spawn("apiserver", "--join", a.folder.path, "--address", "127.0.0.2", until="is ready")
        a.spawn("controller-manager", until="is ready")
        a.spawn("node-agent", until="is ready")
        a.mkp("apply", "-f", "-", "--wait", input=WEB)
        assert kubeconfig.load(b.kubeconfig).server.startswith("https://127.0.0.2:")

        def kubectl(cluster, *arguments):
            command = [program("kubectl"), f"--kubeconfig={cluster.kubeconfig}", f"--cache-dir={tmp_path}", *arguments]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout

        assert kubectl(b, "logs", "deploy/web") == kubectl(a, "logs", "deploy/web")
        token = kubectl(a, "create", "token", "default").strip()
        assert "system:serviceaccount:default:default" in kubectl(b, "auth", "whoami", f"--token={token}")

        first.send_signal(blow)
        a.mkp("scale", "deploy/web", "--replicas=5")
        a.mkp("rollout", "status", "deploy/web")
        assert kubectl(b, "get", "deploy/web", "-o=jsonpath={.status.readyReplicas}") == "5"
        first.kill()


def test_a_server_that_has_lost_its_place_exits_and_says_why(shared_etcd, tmp_path):
    url = shared_etcd.fresh_url()
    with process_cluster(tmp_path, start=False) as cluster:
        server = cluster.spawn("apiserver", "--store", url, until="is ready")
        shared_etcd.ctl("del", "--prefix", f"{Address.parse(url).prefix}/@")
        assert server.wait(PATIENCE) == 1
        said = server.stdout.read()
        assert "lost its place in etcd" in said and "Traceback" not in said


def test_a_store_that_never_answered_can_be_put_right_and_the_certificate_follows_the_address(tmp_path):
    with process_cluster(tmp_path, start=False) as cluster:
        failed = cluster.mkp("up", "--single-process", "--store", f"etcd://127.0.0.1:{free_port()}", check=False)
        assert "etcd cannot be reached" in failed.stderr and "Traceback" not in failed.stderr
        assert "https://127.0.0.3:" in cluster.mkp("up", "--store", "local", "--address", "127.0.0.3").stdout
        assert "node-1" in cluster.mkp("get", "nodes").stdout
        refused = cluster.mkp("apiserver", "--dir", tmp_path / "second", "--join", tmp_path, check=False)
        assert "is not on etcd" in refused.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--store", "postgres://db"], "etcd://HOST:PORT"),
        (["--address", "localhost"], "--address"),
        (["--store-ca", __file__], "need --store etcd://"),
        (["--store", NOWHERE, "--store-ca", __file__], "is not a PEM file"),
        (["--store", NOWHERE, "--store-key", __file__], "go together"),
    ],
)
def test_bad_options_are_explained(tmp_path, options, message):
    with process_cluster(tmp_path, start=False) as cluster:
        assert message in cluster.mkp("up", *options, check=False).stderr


def test_without_the_extra_it_says_how_to_get_it(tmp_path):
    script = "import sys; sys.modules['aetcd'] = None; from minikube_py.cli import main; main()"
    command = [sys.executable, "-c", script, "up", "--dir", tmp_path, "--store", NOWHERE]
    assert "pip install 'minikube-py[etcd]'" in subprocess.run(command, capture_output=True, text=True).stderr
