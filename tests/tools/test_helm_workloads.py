"""Helm, with a chart that has a StatefulSet, a DaemonSet, a hook Job, a claim and a test pod."""

from pathlib import Path

from tests.support.processes import wait_for

CHART = str(Path(__file__).with_name("charts") / "store")
WAIT = ("--wait", "--timeout=50s")


def test_the_life_of_a_release(helm, kubectl):
    def ready_images():
        pods = kubectl.json("get", "pods", "-l", "app")["items"]
        ready = (pod for pod in pods if any(each["ready"] for each in pod["status"].get("containerStatuses", ())))
        return [pod["spec"]["containers"][0]["image"] for pod in ready]

    def migrated_to():
        job = kubectl.json("get", "job/migrate")
        assert job["status"]["succeeded"] == 1
        return job["spec"]["template"]["spec"]["containers"][0]["image"]

    def claims():
        return {each["metadata"]["name"]: each["status"]["phase"] for each in kubectl.json("get", "pvc")["items"]}

    helm("install", "store", CHART, *WAIT)
    assert ready_images() == ["agent:1"] * 3 + ["db:1"] * 2
    assert migrated_to() == "migrate:1"
    assert claims() == dict.fromkeys(["backups", "data-db-0", "data-db-1"], "Bound")

    helm("upgrade", "store", CHART, "--set=tag=2,replicas=3", *WAIT)
    assert ready_images() == ["agent:2"] * 3 + ["db:2"] * 3
    assert migrated_to() == "migrate:2"

    assert "Succeeded" in helm("test", "store")

    helm("rollback", "store", "1", *WAIT)
    assert ready_images() == ["agent:1"] * 3 + ["db:1"] * 2
    assert migrated_to() == "migrate:1"

    helm("uninstall", "store", *WAIT)
    assert helm.json("list") == []
    assert kubectl("get", "statefulsets,daemonsets,services", "-o", "name") == ""
    wait_for(lambda: not ready_images(), "the pods to be collected")
    assert list(claims()) == ["data-db-0", "data-db-1", "data-db-2"]  # A StatefulSet leaves its data behind.
