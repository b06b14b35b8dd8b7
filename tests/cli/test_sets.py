"""rollout and describe, for the workloads other than Deployments."""

import pytest

from tests.support.sets import CLAIM, daemon_set, pod_images, stateful_set, with_image
from tests.support.workloads import template


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.mark.parametrize("manifest", [stateful_set(replicas=3), daemon_set()], ids=lambda each: each["kind"])
def test_undo_and_restart(mkp, manifest):
    kind = f"{manifest['kind'].lower()}s"

    def history():
        mkp("rollout", "status", f"{kind}/web")
        return [line.split()[0] for line in mkp("rollout", "history", f"{kind}/web").strip().splitlines()[2:]]

    mkp.send("create", "apps/v1", kind, manifest)
    assert history() == ["1"]
    mkp.send("patch", "apps/v1", kind, {"spec": with_image("v2")}, name="web", patch_type="merge")
    assert history() == ["1", "2"]
    assert "Image: v2" in lines(mkp("rollout", "history", f"{kind}/web", "--revision=2"))
    assert "skipped rollback" in mkp("rollout", "undo", f"{kind}/web", "--to-revision=2")

    mkp("rollout", "undo", f"{kind}/web")
    assert history() == ["2", "3"]
    before = mkp.json("pods")["items"]
    assert set(pod_images(before)) == {"nginx:1.27"}

    mkp("rollout", "restart", f"{kind}/web")
    assert history() == ["2", "3", "4"]
    assert {each["metadata"]["uid"] for each in before}.isdisjoint(
        each["metadata"]["uid"] for each in mkp.json("pods")["items"]
    )


def test_describing_a_stateful_set(mkp):
    mkp.send("create", "apps/v1", "statefulsets", stateful_set(volumeClaimTemplates=[CLAIM]))
    mkp("rollout", "status", "sts/web")
    assert set(lines(mkp("describe", "sts/web"))) >= {
        "Replicas: 1 desired | 1 total",
        "Partition: 0",
        "Pods Status: 1 Running / 0 Waiting / 0 Succeeded / 0 Failed",
        "Capacity: 1Gi",
        "Access Modes: [ReadWriteOnce]",
    }


def test_describing_a_daemon_set(mkp):
    on_one = template(nodeSelector={"kubernetes.io/hostname": "node-1"})
    mkp.send("create", "apps/v1", "daemonsets", daemon_set(template=on_one))
    mkp("rollout", "status", "ds/web")
    assert set(lines(mkp("describe", "ds/web"))) >= {
        "Node-Selector: kubernetes.io/hostname=node-1",
        "Number of Nodes Scheduled with Available Pods: 1",
    }


def test_describing_a_replication_controller(mkp):
    mkp.send("create", "v1", "replicationcontrollers", {"metadata": {"name": "web"}, "spec": {"template": template()}})
    mkp("wait", "rc/web", "--for", "jsonpath={.status.readyReplicas}=1")
    assert set(lines(mkp("describe", "rc/web"))) >= {"Selector: app=web", "Replicas: 1 current / 1 desired"}
