"""No command reaches a cluster other than the one that was named."""

import os
import shlex
import shutil
import subprocess

import psutil
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from minikube_py import runtime
from minikube_py.api.meta.errors import Unauthorized
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.cli import main
from minikube_py.client import KubeconfigError, connect, kubeconfig
from minikube_py.cluster.config import Start, read_config
from minikube_py.cluster.folder import Folder
from minikube_py.cluster.prepare import prepare
from tests.support.manifests import config_map
from tests.support.processes import MKP, is_alive, process_cluster, wait_for

COMMANDS = ["down", "down --purge", "status", "env", "kubeconfig --user a", "get pods", "delete ns shop"]


def run(*args):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


def prepared(path, port=None):
    with (folder := Folder(path)).claimed():
        prepare(folder, Start(port=port))
    return folder


def copy_of(folder, path):
    subprocess.run(["cp", "-a", folder.path, path], check=True)
    return Folder(path)


@pytest.fixture(autouse=True)
def default(tmp_path, monkeypatch):
    for name in ("MKP_DIR", "KUBECONFIG", "XDG_DATA_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    return prepared(Folder.resolve().path)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("KUBECONFIG", "{0}/gone/kubeconfig"),
        ("KUBECONFIG", "{0}/typo.yaml"),
        ("KUBECONFIG", "{0}/empty"),
        ("KUBECONFIG", "{0}/damaged/kubeconfig.yaml"),
        ("KUBECONFIG", ":{0}/gone/kubeconfig:{0}/other"),
        ("KUBECONFIG", "{0}/other:{0}/gone/kubeconfig"),
        ("KUBECONFIG", "{0}/other:{0}/damaged/kubeconfig"),
        ("MKP_DIR", "{0}/gone"),
        ("MKP_DIR", ""),
    ],
)
def test_a_named_target_never_falls_back_to_the_default(default, tmp_path, monkeypatch, variable, value, command):
    (tmp_path / "empty").touch()
    (tmp_path / "other").write_text(kubeconfig.render(kubeconfig.Connection(server="https://127.0.0.1:1"), "other"))
    damaged = prepared(tmp_path / "damaged").kubeconfig
    damaged.with_suffix(".yaml").write_text(damaged.read_text() + "{")
    monkeypatch.setenv(variable, value.format(tmp_path))
    result = run(*command.split())
    assert result.exit_code == 1 and default.has_cluster()
    assert str(default.path) not in result.output and "does not answer" not in result.output


def in_shell(script):
    mkp = f'mkp() {{ {shlex.join(MKP)} "$@"; }}; '
    return subprocess.run(["sh", "-c", mkp + script], capture_output=True, text=True, cwd=os.environ["HOME"])


def test_purging_twice_or_after_a_failed_env_spares_the_default(default, tmp_path):
    scratch = prepared(tmp_path / "scratch")
    assert in_shell('eval "$(mkp env --dir scratch)"; mkp down --purge; mkp down --purge').returncode == 1
    assert in_shell('eval "$(mkp env --dir typo)" || echo failed; mkp down --purge').stdout == "failed\n"
    assert default.has_cluster() and not scratch.has_cluster()


@pytest.mark.parametrize(
    "failing",
    [
        'mkp env --dir ""',
        'mkp --dir "" env',
        "mkp --dir $UNSET env",
        "mkp --dri prod env",
        "mkp env --dir prod/kubeconfig",
        "mkp env prod",
        "MKP_DIR= mkp env",
        "MKP_DIR= KUBECONFIG=other:prod/kubeconfig mkp env",
        "unset MKP_DIR; KUBECONFIG=other:prod/kubeconfig mkp env",
    ],
)
def test_every_failure_of_env_leaves_the_shell_without_a_cluster(default, tmp_path, failing):
    prod = prepared(tmp_path / "prod")
    (tmp_path / "other").write_text(kubeconfig.render(kubeconfig.Connection(server="https://127.0.0.1:1"), "other"))
    script = f'export KUBECONFIG=prod/kubeconfig MKP_DIR=prod; eval "$({failing})" || echo failed; '
    assert in_shell(script + 'test -e "$KUBECONFIG" || echo nowhere; mkp down --purge').stdout == "failed\nnowhere\n"
    assert prod.has_cluster() and default.has_cluster()


@pytest.mark.parametrize("command", ["-n env get pods", "get env", "set env deploy/web"])
def test_the_word_env_in_another_command_prints_no_export(command):
    assert run(*command.split()).stdout == ""


def test_up_starts_the_cluster_that_down_would_stop(default, tmp_path):
    scratch = prepared(tmp_path / "scratch")
    in_shell('eval "$(mkp env --dir scratch)"; mkp up --single-process --nodes 1; mkp down; unset KUBECONFIG; mkp down')
    assert scratch.has_data() and not default.has_data()


def test_env_outranks_an_earlier_mkp_dir(tmp_path):
    earlier, scratch = prepared(tmp_path / "earlier"), prepared(tmp_path / "scratch")
    in_shell('export MKP_DIR=earlier; eval "$(mkp env --dir scratch)"; mkp down --purge')
    assert earlier.has_cluster() and not scratch.has_cluster()


def test_an_empty_join_starts_no_cluster_of_its_own(tmp_path):
    assert "is empty" in run("apiserver", "--join=", "--dir", tmp_path / "b", "--store-key", __file__).stderr


def test_a_path_that_is_not_utf8_is_refused_before_anything_is_made(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9")
    result = subprocess.run([*MKP, "up", "--dir", path], capture_output=True, text=True)
    assert result.stderr.count("\n") == 1 and "is not UTF-8" in result.stderr and not path.exists()


def test_a_copy_gets_ports_and_tokens_of_its_own_and_a_moved_or_restored_folder_keeps_them(tmp_path):
    real = prepared(tmp_path / "real")
    prepared(real.path, port=read_config(real).port)
    before = kubeconfig.load(real.kubeconfig)
    backup = copy_of(real, tmp_path / "backup")
    copy = kubeconfig.load(prepared(copy_of(real, tmp_path / "copy").path).kubeconfig)
    assert copy.token != before.token and copy.server != before.server
    shutil.rmtree(real.path)
    assert kubeconfig.load(prepared(copy_of(backup, real.path).path).kubeconfig) == before
    assert kubeconfig.load(prepared(real.path.rename(tmp_path / "moved")).kubeconfig) == before


def test_the_library_refuses_the_kubeconfigs_of_a_copy_until_it_is_started(tmp_path, monkeypatch):
    real = prepared(tmp_path / "real")
    copy = copy_of(real, tmp_path / "copy")
    (link := tmp_path / "link").symlink_to(copy.kubeconfig)
    for file in (copy.kubeconfig, link, copy.kubeconfig_of("node-agent")):
        with pytest.raises(KubeconfigError, match="is a copy of"):
            connect(file)
    monkeypatch.setenv("KUBECONFIG", str(copy.kubeconfig))
    for named in (copy.kubeconfig, None):
        with pytest.raises(SystemExit, match="is a copy of"):
            runtime.run(lambda manager: pytest.fail("it connected"), kubeconfig=named)
    for folder in (real, prepared(copy.path)):
        connect(folder.kubeconfig, transport="https")


def test_no_command_on_a_copy_reaches_the_original(tmp_path):
    with process_cluster(tmp_path / "real", "--single-process") as real:
        real.mkp("apply", "-f", "-", input=config_map("kept"))
        copy = copy_of(real.folder, tmp_path / "copy")
        for command in ("delete cm kept", "env", "kubeconfig --user a", "dashboard --no-browser", "node-agent"):
            assert "is a copy of" in real.mkp(*command.split(), "--dir", copy.path, check=False, timeout=20).stderr
        assert "is a copy of" in run("delete", "cm/kept", "--kubeconfig", copy.kubeconfig).stderr
        copy.place.unlink()  # As in a folder that is older than that file.
        assert "is a copy of" in run("delete", "cm/kept", "--dir", copy.path).stderr
        copy.status.unlink()
        assert "is down" in run("delete", "cm/kept", "--dir", copy.path).stderr
        real.mkp("down", "--purge", "--dir", copy.path)

        with process_cluster(copy_of(real.folder, copy.path).path, "--single-process") as started:
            started.mkp("delete", "cm/kept")
            real.mkp("get", "cm/kept")


async def test_the_originals_credentials_do_not_open_a_copy(tmp_path):
    real = prepared(tmp_path / "real")
    with process_cluster(copy_of(real, tmp_path / "copy").path, "--single-process") as copy:
        stray = replace(kubeconfig.load(copy.kubeconfig), token=kubeconfig.load(real.kubeconfig).token)
        async with connect(stray) as client:
            with pytest.raises(Unauthorized):
                await client.list(ConfigMap)


def test_a_copy_leaves_the_originals_processes_running(tmp_path):
    pod = """{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {runtimeClassName: process,
      containers: [{name: c, image: none, command: [sh, -c, 'exec sleep 600']}]}}"""
    with process_cluster(tmp_path / "real", "--single-process", "--allow-processes") as real:
        real.mkp("apply", "-f", "-", "--wait", input=pod)
        sleepers = wait_for(lambda: [each for each in working_in(real.folder.pods) if each.name() == "sleep"])
        real.mkp("down", "--dir", copy_of(real.folder, tmp_path / "stopped").path)
        with process_cluster(copy_of(real.folder, tmp_path / "started").path, "--single-process", "--allow-processes"):
            pass
        assert all(is_alive(each.pid) for each in sleepers)


def working_in(folder):
    return [each for each in psutil.process_iter(["cwd"]) if (each.info["cwd"] or "").startswith(str(folder))]


def test_a_cluster_whose_folder_is_moved_stops(tmp_path):
    with process_cluster(tmp_path / "here", "--single-process") as cluster:
        supervisor = cluster.pids()["supervisor"]
        moved = cluster.folder.path.rename(tmp_path / "there")
        try:
            wait_for(lambda: not is_alive(supervisor))
        finally:
            cluster.mkp("down", "--dir", moved)
