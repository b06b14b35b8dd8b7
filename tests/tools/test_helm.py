"""Helm, with the chart that `helm create` writes."""

import pytest
import yaml

from minikube_py.api.addons.mkp_v1 import PodBehavior

WAIT = ("--wait", "--timeout=50s")


@pytest.fixture(autouse=True)
def chart(helm):
    helm("create", "shop")


def ready_images(kubectl):
    deployment = kubectl.json("get", "deployment/shop")
    return [deployment["spec"]["template"]["spec"]["containers"][0]["image"]] * deployment["status"]["readyReplicas"]


@pytest.mark.parametrize("mode", ["--server-side=true", "--server-side=false"])
def test_the_life_of_a_release(helm, kubectl, mode):
    helm("install", "shop", "./shop", "--set=image.tag=1", mode, *WAIT)
    assert ready_images(kubectl) == ["nginx:1"]

    helm("upgrade", "shop", "./shop", "--set=image.tag=2,replicaCount=3,ingress.enabled=true", mode, *WAIT)
    assert ready_images(kubectl) == ["nginx:2"] * 3
    assert kubectl("get", "ingresses", "-o", "name") == "ingress.networking.k8s.io/shop\n"

    helm("rollback", "shop", "1", *WAIT)
    assert ready_images(kubectl) == ["nginx:1"]
    assert kubectl("get", "ingresses", "-o", "name") == ""
    assert [each["status"] for each in helm.json("history", "shop")] == ["superseded", "superseded", "deployed"]

    helm("uninstall", "shop", *WAIT)
    assert helm.json("list") == []
    assert kubectl("get", "deployments,services,secrets", "-o", "name") == ""


def test_a_release_that_never_gets_ready_fails(helm):
    complaint = helm.fails("install", "shop", "./shop", "--set=nodeSelector.disk=none", "--wait", "--timeout=2s")
    assert "not ready" in complaint
    assert helm.json("status", "shop")["info"]["status"] == "failed"


def test_an_invalid_value_is_named(helm):
    assert "spec.ports[0].port: Invalid value: 70000" in helm.fails(
        "install", "shop", "./shop", "--set=service.port=70000"
    )


def test_hooks_and_tests_end_as_their_pods_do(helm, kubectl, namespace, tmp_path):
    def script(**spec):
        rule = {"apiVersion": PodBehavior.RESOURCE.api_version, "kind": "PodBehavior", "metadata": {"name": namespace}}
        spec["match"] = {"namespace": namespace, "image": "busybox"}
        kubectl("apply", "-f", "-", input=rule | {"spec": spec})

    hook = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "migrate", "annotations": {"helm.sh/hook": "pre-install"}},
        "spec": {"restartPolicy": "Never", "containers": [{"name": "migrate", "image": "busybox"}]},
    }
    (tmp_path / "shop/templates/hook.yaml").write_text(yaml.safe_dump(hook))
    script(exit={"code": 0}, logs=["all is well"])
    helm("install", "shop", "./shop", *WAIT)
    assert kubectl.json("get", "pod/migrate")["status"]["phase"] == "Succeeded"
    assert "all is well" in helm("test", "shop", "--logs")
    script(exit={"code": 1})
    assert "shop-test-connection" in helm.fails("test", "shop")
