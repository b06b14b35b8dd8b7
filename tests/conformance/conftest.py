"""Every test here runs twice, through HTTPS alone: on `mkp up`, and on real Kubernetes.

Real Kubernetes is a scratch one from `scripts/reference.py`, or the cluster that MKP_CONFORMANCE_KUBECONFIG names.
Tests share the cluster. Each has a namespace of its own, and names cluster-scoped objects after it.
"""

import os
from pathlib import Path
from uuid import uuid4

import pytest

from minikube_py.client import connect
from minikube_py.client.kubeconfig import load
from scripts.reference import scratch_reference
from tests.support.blackbox import BlackBox
from tests.support.processes import process_cluster
from tests.support.programs import program
from tests.support.rawhttp import raw_http


@pytest.fixture(scope="session", params=["mkp", "kubernetes"])
def kubeconfig(request, tmp_path_factory):
    if request.param == "mkp":
        with process_cluster(tmp_path_factory.mktemp("conformance")) as cluster:
            yield cluster.kubeconfig
    elif given := os.environ.get("MKP_CONFORMANCE_KUBECONFIG"):
        yield Path(given)
    else:
        program("kube-apiserver")
        with scratch_reference() as reference:
            yield reference.kubeconfig


@pytest.fixture
async def kube(kubeconfig):
    async with (
        connect(kubeconfig, agent="conformance", transport="https") as client,
        BlackBox(client, kubeconfig, f"test-{uuid4().hex[:10]}") as box,
    ):
        yield box


@pytest.fixture
async def http(kubeconfig):
    async with raw_http(load(kubeconfig)) as raw:
        yield raw


@pytest.fixture
def maps(kube):
    """The path of the test's ConfigMaps."""
    return f"/api/v1/namespaces/{kube.namespace}/configmaps"
