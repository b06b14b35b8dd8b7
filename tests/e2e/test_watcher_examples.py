"""The stories of examples/watchers, run from their README on real processes."""

import json
import os
import re
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from minikube_py.testing import Cluster
from tests.support.processes import process_cluster, wait_for
from tests.support.programs import MKP, program
from tests.support.samples import config_map
from tests.support.watching import receiver, runbook, watcher

EXAMPLES = Path(__file__).parents[2] / "examples/watchers"
SURGE, POD_HEALTH = re.findall(r"```sh\n(.*?)```", (EXAMPLES / "README.md").read_text(), re.DOTALL)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    folders = [Path(MKP).parent, Path(program("kubectl")).parent, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    with process_cluster(tmp_path, "--allow-processes") as running:
        yield running


def tell(story, cluster, **variables):
    variables |= {"KUBECONFIG": str(cluster.kubeconfig), "KUBECACHEDIR": str(cluster.kubeconfig.parent / "cache")}
    subprocess.run(["sh", "-ec", story], cwd=EXAMPLES, env=cluster.environment | variables, check=True)


def finished(cluster):
    def listed():
        found = json.loads(cluster.mkp("get", "interceptions", "-o", "json").stdout)["items"]
        return all(each["status"]["phase"] != "InProgress" for each in found) and found

    return wait_for(listed, "the runs to end")


def test_a_surge_raises_the_autoscalers_ceiling(cluster):
    tell(SURGE, cluster)

    [run] = finished(cluster)
    assert (run["status"]["phase"], run["spec"]["finalManifest"]["spec"]["maxReplicas"]) == ("Succeeded", 3)
    assert (
        "horizontalpodautoscaler.autoscaling/shop patched"
        in cluster.mkp("watcher", "logs", run["metadata"]["name"]).stdout
    )
    assert json.loads(cluster.mkp("get", "hpa/shop", "-n", "live", "-o", "json").stdout)["spec"]["maxReplicas"] == 8


def test_a_pod_that_stops_running_raises_an_alert(cluster):
    with receiver() as server:
        tell(POD_HEALTH, cluster, ALERT_URL=server.url)
        assert [run["status"]["phase"] for run in finished(cluster)] == ["Succeeded"]

    [alert] = [call.json() for call in server.calls]
    assert alert["text"] == "default/worker has stopped running"
    assert alert["pod"]["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 3


READ_IT = """
import hashlib, json, os
files = os.environ.get("DEVTRON_FINAL_MANIFEST_FILE")
text = b"".join(open(each, "rb").read() for each in files.split(":")) if files else os.environ["DEVTRON_FINAL_MANIFEST"]
print(bool(files), hashlib.sha256(json.loads(text)["data"]["text"].encode()).hexdigest())
"""


@pytest.mark.parametrize(("repeats", "as_file"), [(1, False), (5_650, False), (5_700, True), (50_000, True)])
def test_a_process_gets_the_manifest_byte_for_byte(repeats, as_file):
    text = '$(MKP_NAME) $$ "é"\n' * repeats
    container = {"name": "read", "image": "python", "command": [sys.executable, "-c", READ_IT]}
    job = {"backoffLimit": 0, "template": {"spec": {"runtimeClassName": "process", "containers": [container]}}}
    with Cluster(allow_processes=True) as mkp:
        mkp.apply([runbook(job=job), watcher()])
        mkp.apply(config_map(data={"text": text}))

        [pod] = mkp.wait_for(
            lambda: mkp.list("pods", namespace="mkp-runbooks", field_selector="status.phase=Succeeded")
        )

        printed = mkp.logs(pod["metadata"]["name"], namespace="mkp-runbooks")
    assert printed == f"{as_file} {sha256(text.encode()).hexdigest()}\n"
