"""`mkp clock`, on clusters of its own, since time is shared by all namespaces."""

import json
import re
import signal
import time

import pytest

from minikube_py.api import Request, Time
from minikube_py.cli.arguments.target import with_client
from tests.cli.conftest import Mkp
from tests.support.processes import process_cluster
from tests.support.samples import deployment_manifest

WEB = json.dumps({"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=3))


@pytest.fixture
def processes(tmp_path):
    with process_cluster(tmp_path, "--single-process") as cluster:
        yield cluster
        assert "Traceback" not in cluster.logs()


@pytest.fixture
def mkp(processes):
    return Mkp(processes.folder.path, "default")


def now(mkp):
    request = Request(verb="get", path="/clock")
    return with_client(lambda client: client.send(request), None, str(mkp.folder), None).json()["now"]


def test_timers_ring_and_ages_follow(mkp, processes):
    assert "the same as real time" in mkp("clock")
    mkp("apply", "-f", "-", input=WEB)
    mkp("rollout", "status", "deploy/web")
    mkp("node", "stop", "node-1")

    assert "20m ahead of real time" in processes.mkp("clock", "advance", "20m").stdout

    pods = mkp.json("pods")["items"]
    live = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
    assert [(pod["status"]["phase"], pod["spec"]["nodeName"] != "node-1") for pod in live] == [("Running", True)] * 3
    for command in (["get", "deploy"], ["tree", "deploy/web"], ["describe", "deploy/web"], ["events"]):
        assert re.search(r"\b2[01]m\b", mkp(*command)), command
    assert "invalid duration" in mkp.fails("clock", "advance", "soon")
    assert "at most 8760h" in mkp.fails("clock", "advance", "9000h")


def test_time_never_goes_back(mkp, processes):
    advancing = processes.spawn("clock", "advance", "8000h", until=" of 8000h")
    advancing.send_signal(signal.SIGINT)
    assert "Stopped after" in advancing.stdout.read()
    assert advancing.wait() == 130
    mkp("clock", "advance", "10m")  # It would wait for an advance that had gone on.

    advancing = processes.spawn("clock", "advance", "8000h", until=" of 8000h")
    before = now(mkp)
    processes.kill_and_wait_for_restart("apiserver")
    assert advancing.wait() == 1
    assert now(mkp) > before > time.time() + 500

    before = now(mkp)
    processes.mkp("down")
    processes.mkp("up")
    assert re.search(r"mkp up --dir \S+ --single-process", mkp.fails("clock", "advance", "1m"))
    mkp("apply", "-f", "-", input=WEB)
    mkp("rollout", "status", "deploy/web")
    pod, deployment = mkp.json("pods")["items"][0], mkp.json("deploy/web")
    by_each_component = [
        pod["metadata"]["creationTimestamp"],
        deployment["status"]["conditions"][0]["lastUpdateTime"],
        pod["status"]["startTime"],
    ]
    assert all(Time(each).epoch >= int(before) for each in by_each_component)

    processes.mkp("down", "--purge")
    assert not processes.folder.own.exists()
