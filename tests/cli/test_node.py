"""`mkp node`, on a cluster of its own, since nodes are shared by all namespaces."""

import json
import signal
import subprocess

import pytest

from tests.cli.conftest import Mkp
from tests.support.processes import process_cluster
from tests.support.programs import program
from tests.support.samples import deployment_manifest, pod_spec


@pytest.fixture
def processes(tmp_path):
    with process_cluster(tmp_path, "--single-process") as cluster:
        yield cluster
        assert "Traceback" not in cluster.logs()


@pytest.fixture
def mkp(processes):
    return Mkp(processes.folder.kubeconfig.parent, "default")


def guarded_deployment(mkp, **budget):
    web = {"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=3)
    mkp("apply", "-f", "-", input=json.dumps(web))
    mkp("rollout", "status", "deploy/web")
    spec = {"selector": {"matchLabels": {"app": "web"}}} | budget
    mkp.send("create", "policy/v1", "poddisruptionbudgets", {"metadata": {"name": "web"}, "spec": spec})
    mkp("wait", "pdb/web", "--for", "jsonpath={.status.currentHealthy}=3")


def nodes_in_use(mkp):
    return {pod["spec"].get("nodeName") for pod in mkp.json("pods")["items"]}


def test_add_gives_a_ready_node_of_that_shape(mkp):
    said = mkp("node", "add", "small", "--cpu", "2", "--memory", "4Gi", "--pods", "9", "--zone", "z", "-l", "disk=ssd")

    node = mkp.json("node", "small")
    assert said == "node/small added\n"
    assert node["status"]["allocatable"].items() >= {"cpu": "2", "memory": "4Gi", "pods": "9"}.items()
    assert node["metadata"]["labels"].items() >= {"disk": "ssd", "topology.kubernetes.io/zone": "z"}.items()
    assert " Ready " in mkp("get", "node", "small")


def test_bad_input_changes_nothing(mkp):
    before = mkp.json("nodes")["items"]

    assert "already exists" in mkp.fails("node", "add", "node-1")
    assert "--cpu" in mkp.fails("node", "add", "new", "--cpu", "many")
    assert "KEY=VALUE" in mkp.fails("node", "add", "new", "-l", "ssd")
    assert "is invalid" in mkp.fails("node", "add", "New Node")
    for verb in ("stop", "remove", "cordon"):
        assert '"node-9" not found' in mkp.fails("node", verb, "node-1", "node-9")
    assert "invalid taint" in mkp.fails("node", "taint", "node-1", "a=b:NoSchedule", "c:Never")
    assert "not found" in mkp.fails("node", "taint", "node-1", "a-")

    assert mkp.json("nodes")["items"] == before


def test_cordon_and_taint(mkp):
    assert mkp("node", "cordon", "node-1", "node-1") == "node/node-1 cordoned\nnode/node-1 already cordoned\n"
    assert "SchedulingDisabled" in mkp("get", "node", "node-1")
    assert mkp("node", "uncordon", "node-1") == "node/node-1 uncordoned\n"

    assert mkp("node", "taint", "node-2", "team=a:NoSchedule", "old:NoExecute") == "node/node-2 tainted\n"
    assert "--overwrite" in mkp.fails("node", "taint", "node-2", "team=b:NoSchedule")
    mkp("node", "taint", "node-2", "team=b:NoSchedule", "old-", "--overwrite")
    assert mkp.json("node", "node-2")["spec"]["taints"] == [{"key": "team", "value": "b", "effect": "NoSchedule"}]


def test_a_node_may_be_named_as_it_is_printed(mkp):
    assert mkp("node", "add", "node/new") == "node/new added\n"
    for verb, *rest in map(str.split, ["cordon", "uncordon", "taint a:NoSchedule", "drain", "stop", "start", "remove"]):
        assert mkp("node", verb, "node/new", *rest).startswith("node/new ")
    assert "not found" in mkp.fails("node", "stop", "pod/node-1")


def test_stop_and_remove_survive_a_restart(mkp, processes):
    mkp("node", "stop", "node-1")
    mkp("node", "remove", "node-2")

    processes.mkp("down")
    processes.mkp("up", "--single-process")

    assert mkp("get", "nodes", "-o", "name").split() == ["node/node-1", "node/node-3"]
    assert mkp("node", "start", "node-1") == "node/node-1 started\n"


def test_drain_stops_at_a_bare_pod_and_at_a_budget(mkp):
    guarded_deployment(mkp, minAvailable=3)
    mkp.send("create", "v1", "pods", {"metadata": {"name": "bare"}, "spec": pod_spec(nodeName="node-1")})

    assert "no controller would replace bare" in mkp.fails("node", "drain", "node-1")
    assert "SchedulingDisabled" not in mkp("get", "node", "node-1")
    assert "timed out" in mkp.fails("node", "drain", "node-1", "--force", "--timeout", "200ms")
    assert "node-1" in nodes_in_use(mkp)

    drain = mkp.spawn("node", "drain", "node-1", "--force")  # The time-out may have come before any eviction.
    assert any("must wait" in line for line in drain.stdout)
    drain.send_signal(signal.SIGINT)
    assert (drain.wait(), "`mkp node uncordon node-1`" in drain.stderr.read()) == (130, True)

    mkp("delete", "pdb", "web")
    assert mkp("node", "drain", "node-1", "--force").endswith("evicted\nnode/node-1 drained\n")
    assert "node-1" not in nodes_in_use(mkp)


def test_kubectl_drain(mkp, processes):
    guarded_deployment(mkp, maxUnavailable=1)
    command = [program("kubectl"), "--kubeconfig", processes.kubeconfig, "drain", "node-1", "--timeout=60s"]

    result = subprocess.run(command, capture_output=True, text=True, check=False)

    assert result.returncode == 0, result.stderr
    assert " evicted\n" in result.stdout
    assert "node-1" not in nodes_in_use(mkp)
