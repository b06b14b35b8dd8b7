"""The folder of `mkp envtest`, started as envtest starts it."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from minikube_py.cluster.envtest import etcd
from minikube_py.cluster.envtest.assets import write_assets
from minikube_py.store.contract import Write
from minikube_py.store.journaled import JournaledStore
from scripts.envtest import Environment
from tests.support.processes import is_alive, wait_for
from tests.support.programs import MKP

ROOT = Path(__file__).parents[3]
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
# A test binary that starts a control plane, prints its pids, and never stops it.
SUITE = """
import sys
from pathlib import Path
from scripts.envtest import Environment

environment = Environment(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:]).__enter__()
print(*(each.pid for each in environment.processes.values()), flush=True)
sys.stdin.read()
"""


def test_objects_last_as_long_as_etcd_and_are_in_no_file(assets, tmp_path):
    with Environment(assets, tmp_path / "a home") as environment:
        _, first = environment.ask("POST", CONFIG_MAPS, {"metadata": {"name": "first"}})
        assert environment.stop("kube-apiserver") == 0
        environment.start_api_server()
        _, second = environment.ask("POST", CONFIG_MAPS, {"metadata": {"name": "second"}})
        environment.processes["kube-apiserver"].kill()
        environment.stop("kube-apiserver")
        environment.start_api_server()

        kept = environment.ask("GET", CONFIG_MAPS)[1]["items"]
        assert [each["metadata"] for each in kept] == [first["metadata"], second["metadata"]]
        assert environment.ask("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/edit")[1]["rules"] is None
        assert not any(b'"second"' in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


async def test_a_journal_that_was_compacted_gives_back_the_same_store(assets, tmp_path):
    with Environment(assets, tmp_path) as environment:
        before = JournaledStore(etcd.open_journal(environment.etcd_url, "other"))
        await before.open(lambda _: None)
        replaced = await before.commit(Write("a", b"1", 0))
        await before.commit(Write("a", b"2", replaced))
        await before.compact(await before.commit(Write("b", b"", await before.commit(Write("b", b"3", 0)), True)))
        await before.commit(Write("c", b"4", 0))
        await before.close()

        after = JournaledStore(etcd.open_journal(environment.etcd_url, "other"))
        found = await after.open(lambda _: None)
        assert found == await before.open(lambda _: None)
        assert (found.compacted, [write.value for _, write in found.changes]) == (4, [b"2", b"4"])
        assert await after.commit(Write("a", b"5", 2)) == 6
        await after.close()


def test_controllers_and_nodes_run_when_asked_for(mkp_envtest, tmp_path):
    pods = "/api/v1/namespaces/shop/pods"
    with Environment(mkp_envtest("--controllers", "*", "--nodes", "2"), tmp_path) as environment:
        environment.ask("POST", "/api/v1/namespaces", {"metadata": {"name": "shop"}})
        pod = {"metadata": {"name": "web"}, "spec": {"containers": [{"name": "web", "image": "web"}]}}
        environment.ask("POST", pods, pod)
        environment.wait_for(f"{pods}/web", lambda _, found: found["status"]["phase"] == "Running")
        environment.wait_for("/api/v1/nodes", lambda _, nodes: len(nodes["items"]) == 2)

        environment.ask("DELETE", "/api/v1/namespaces/shop")
        environment.wait_for("/api/v1/namespaces/shop", lambda status, _: status == 404)


def test_nothing_outlives_a_test_binary_that_is_killed(assets, tmp_path):
    command = [sys.executable, "-c", SUITE, assets, tmp_path]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as suite:
        pids = [int(each) for each in suite.stdout.readline().split()]
        assert [is_alive(pid) for pid in pids] == [True, True]
        suite.kill()

    wait_for(lambda: not any(map(is_alive, pids)))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the refusal goes to the terminal")
def test_a_refusal_shows_in_the_output_of_the_test_binary(assets, tmp_path):
    command = [sys.executable, "-c", SUITE, assets, tmp_path, "--oidc-client-id=a", "--feature-gates=ImageVolume=true"]
    suite = subprocess.run(command, cwd=ROOT, input="", capture_output=True, text=True)

    assert suite.stderr.splitlines()[0] == (
        "mkp envtest: kube-apiserver cannot start: "
        "mkp does not support --oidc-client-id; --feature-gates: mkp does not support ImageVolume=true"
    )


def test_callers_at_once_get_one_whole_folder_and_mend_a_damaged_one(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / name)

    def write_and_read(_):
        folder = write_assets("", 0)
        return folder, (folder / "etcd").read_text(), os.access(folder / "kube-apiserver", os.X_OK)

    with ThreadPoolExecutor(8) as threads:
        [(folder, script, is_program)] = set(threads.map(write_and_read, range(8)))
    assert is_program
    assert sorted(each.name for each in folder.iterdir()) == ["etcd", "kube-apiserver", "kubectl"]
    assert write_assets("*", 0) != folder

    (folder / "etcd").write_text("")
    (folder / "kube-apiserver").unlink()
    assert write_and_read(None) == (folder, script, True)


def test_kubectl_is_the_one_on_the_path(mkp_envtest, tmp_path):
    def kubectl():
        return subprocess.run([mkp_envtest(PATH=str(tmp_path)) / "kubectl", "a b"], capture_output=True, text=True)

    assert "found no kubectl" in kubectl().stderr
    (tmp_path / "kubectl").write_text('#!/bin/sh\necho "got $1"\n')
    (tmp_path / "kubectl").chmod(0o700)
    assert kubectl().stdout == "got a b\n"


def test_an_unknown_controller_is_refused_by_the_command():
    refused = subprocess.run([MKP, "envtest", "--controllers", "gc"], capture_output=True, text=True)

    assert (refused.returncode, refused.stdout) == (2, "")
    assert "unknown controller gc" in refused.stderr
