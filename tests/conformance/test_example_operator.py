"""The operator in examples/, as a program with only the rights of its role."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from minikube_py.api import replace
from minikube_py.client.kubeconfig import load, render

EXAMPLE = Path(__file__).parents[2] / "examples/operator"


def manifest(file):
    return yaml.safe_load((EXAMPLE / file).read_text())


def holds(obj, kind):
    return any((each["type"], each["status"]) == (kind, "True") for each in obj["status"]["conditions"] or ())


@pytest.fixture
async def operator(kube, tmp_path):
    name = {"name": kube.namespace}
    definition = await kube.create(manifest("crd.yaml"))
    await kube.until("crd", definition["metadata"]["name"], lambda crd: holds(crd, "Established"))
    await kube.create(role := manifest("role.yaml") | {"metadata": name})
    binding = {"roleRef": {"kind": "ClusterRole"} | name, "subjects": [{"kind": "User"} | name]}
    await kube.create({"apiVersion": role["apiVersion"], "kind": "ClusterRoleBinding", "metadata": name} | binding)
    await kube.rediscover()
    (kubeconfig := tmp_path / "kubeconfig").write_text(
        render(replace(load(kube.kubeconfig), as_user=kube.namespace), "operator")
    )
    environment = os.environ | {"KUBECONFIG": str(kubeconfig)}
    with subprocess.Popen([sys.executable, EXAMPLE / "website.py"], env=environment) as process:
        yield
        process.terminate()
    assert process.returncode == 0


async def test_the_life_of_a_site(kube, operator):
    async def directory():
        return (await kube.get("configmaps", "websites", namespace="kube-public")).get("data", {})

    await kube.create(manifest("blog.yaml"))
    site = await kube.until("websites", "blog", lambda site: holds(site, "Ready"))
    assert site["status"]["url"] == f"http://blog.{kube.namespace}.svc"
    assert len(await kube.list("pods")) == 2
    assert (await directory())[f"blog.{kube.namespace}"] == "nginx:1.27"

    await kube.patch("deployments", "blog", {"spec": {"replicas": 0}})
    await kube.until("deployments", "blog", lambda web: web["spec"]["replicas"] == 2)

    await kube.delete("websites", "blog")
    await kube.until_all("websites", lambda sites: not sites)
    assert f"blog.{kube.namespace}" not in await directory()
    await kube.until_all("deployments", lambda found: not found)
