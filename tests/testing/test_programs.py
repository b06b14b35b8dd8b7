"""`mkp.start_operator` with a command line."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from minikube_py.client import kubeconfig
from minikube_py.testing import Cluster, OperatorExited

COPIER = [sys.executable, Path(__file__).with_name("explored") / "copier.py"]
ORDER = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "order"}}
# It ignores SIGTERM, and starts a process that does too.
STUBBORN = ["sh", "-c", 'trap "" TERM; sleep 1000 & echo $$ $! > pids; exec "$@"', "sh", *map(str, COPIER)]

pytestmark = pytest.mark.mkp(nodes=0, timeout=120)


def processes_in(folder):
    return [psutil.Process(int(each)) for each in (folder / "pids").read_text().split()]


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_settle_waits_for_it_and_its_calls_are_told_from_the_tests(mkp):
    mkp.start_operator(shlex.join(map(str, COPIER)))
    mkp.apply(ORDER)
    mkp.settle()
    assert mkp.get("configmap/order")["data"] == {"done": "yes"}

    subprocess.run([sys.executable, "-m", "minikube_py", "get", "nodes"], check=True, capture_output=True)

    assert "nodes" in [each.resource for each in mkp.requests]
    assert [(*rule["resources"], *rule["verbs"]) for rule in mkp.least_privilege()["rules"]] == [
        ("configmaps", "update", "watch"),
        ("secrets", "create", "list"),
    ]
    assert "  watching for orders" in mkp.report()


def test_one_that_exits_at_once_is_an_error_with_its_output(mkp):
    with pytest.raises(OperatorExited, match="operator exited with code 3") as raised:
        mkp.start_operator(["sh", "-c", r"printf 'no \033[2Jluck' >&2; exit 3"])
    assert str(raised.value).endswith(r"  no \x1b[2Jluck")

    with pytest.raises(FileNotFoundError, match="no-such-operator"):
        mkp.start_operator("no-such-operator --flag")
    mkp.settle()


def test_one_that_exits_later_ends_the_wait_for_it(mkp):
    mkp.start_operator(COPIER)
    with mkp.fail(verb="create"), pytest.raises(OperatorExited, match="HTTP Error 500"):
        mkp.apply(ORDER)
        mkp.wait_for(lambda: mkp.list("secrets"))


def test_it_gets_only_this_cluster_even_outside_pytest(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    script = 'cp "$1" given; echo "$GREETING:$KUBERNETES_SERVICE_HOST" > seen; exit 1'
    with Cluster(nodes=0, timeout=120) as cluster:
        with pytest.raises(OperatorExited):
            cluster.start_operator(["sh", "-c", script, "sh", cluster.kubeconfig], env={"GREETING": "hi"}, cwd=tmp_path)
        with pytest.raises(ValueError, match="one of this cluster's"):
            cluster.start_operator(["true"], env={"KUBECONFIG": tmp_path / "given"})
        given, shared = (kubeconfig.load(each) for each in (tmp_path / "given", cluster.kubeconfig))

    assert (tmp_path / "seen").read_text() == "hi:\n"
    assert given.token == shared.token and given.server != shared.server


def test_its_process_group_ends_with_the_cluster(mkp, tmp_path):
    with Cluster(nodes=0, timeout=120) as cluster:
        cluster.start_operator(STUBBORN, cwd=tmp_path)
        leader, child = processes_in(tmp_path)
        assert os.getpgid(child.pid) == leader.pid

    mkp.wait_for(lambda: has_ended(leader) and has_ended(child))


def test_its_process_group_ends_if_the_test_process_is_killed(mkp, tmp_path):
    script = f"""
from minikube_py.testing import Cluster
with Cluster(nodes=0, timeout=120) as cluster:
    cluster.start_operator({STUBBORN})
    print("started", flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as test_process:
        assert test_process.stdout.readline() == b"started\n"
        started = processes_in(tmp_path)
        test_process.kill()

    mkp.wait_for(lambda: all(map(has_ended, started)))
