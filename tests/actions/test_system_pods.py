import subprocess

import pytest

from minikube_py.actions.nodes import drain_node
from minikube_py.actions.system_pods import add_system_pods, remove_and_wait
from minikube_py.api import ObjectMeta, from_dict
from minikube_py.api.rules.pods import is_ready
from minikube_py.api.types.apiregistration_v1 import APIService
from minikube_py.api.types.core_v1 import Pod, Service, ServicePort, ServiceSpec
from minikube_py.api.types.storage_v1 import StorageClass
from minikube_py.client.client import read_path
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.programs import MKP


@pytest.mark.mkp(system_pods=True)
def test_the_fixture_has_what_suites_look_for_in_kind(mkp):
    def ready(selector):
        pods = mkp.list("pods", namespace="kube-system", selector=selector)
        return sum(pod["status"]["containerStatuses"][0]["ready"] for pod in pods)

    mkp.advance("10m")

    wanted = {
        "k8s-app=kube-dns": 2,
        "k8s-app=kube-proxy": 3,
        "app=kindnet": 3,
        "tier=control-plane": 4,
        "component=etcd": 1,
    }
    assert {selector: ready(selector) for selector in wanted} == wanted
    assert mkp.get("svc/kube-dns", namespace="kube-system")["spec"]["clusterIP"] == "10.96.0.10"
    assert len(mkp.get("endpoints/kube-dns", namespace="kube-system")["subsets"][0]["addresses"]) == 2
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    [claim] = mkp.apply({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "a"}, "spec": spec})
    assert claim["spec"]["storageClassName"] == "standard"


async def test_discovery_lists_no_metrics_api_until_one_is_registered(cluster):
    async def listed():
        plain, aggregated = [await read_path(cluster.client, "/apis", view=view) for view in ("", "aggregated")]
        names = [each["name"] for each in plain["groups"]]
        assert "apps" in names and names == [each["metadata"]["name"] for each in aggregated["items"]]
        return "metrics.k8s.io" in names

    assert await listed()
    await add_system_pods(cluster.client)
    assert not await listed()

    spec = {"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100}
    await cluster.client.create(from_dict(APIService, {"metadata": {"name": "v1beta1.metrics.k8s.io"}, "spec": spec}))
    assert await listed()


async def test_a_drain_moves_only_coredns():
    async with in_process_cluster(nodes=2) as cluster:
        await add_system_pods(cluster.client)
        await cluster.settle()

        await drain_node(cluster.client, "node-1")
        await cluster.settle()

        pods = (await cluster.client.list(Pod, "kube-system")).items
        assert len(pods) == 10 and all(map(is_ready, pods))
        assert {pod.spec.node_name for pod in pods if pod.metadata.name.startswith("coredns")} == {"node-2"}


async def test_the_users_own_objects_are_neither_displaced_nor_removed():
    async with in_process_cluster(nodes=1) as cluster:
        client, default = cluster.client, {"storageclass.kubernetes.io/is-default-class": "true"}
        await client.create(StorageClass(metadata=ObjectMeta(name="mine", annotations=default), provisioner="a"))
        spec = ServiceSpec(cluster_ip="10.96.0.10", ports=(ServicePort(port=53),))
        await client.create(Service(metadata=ObjectMeta(name="mine", namespace="kube-system"), spec=spec))

        async def names(kind):
            return [each.metadata.name for each in (await client.list(kind, "kube-system")).items]

        for _ in range(2):
            await add_system_pods(client)
        await cluster.settle()
        assert (await names(StorageClass), await names(Service)) == (["mine"], ["kube-dns", "mine"])

        assert await remove_and_wait(client) == []
        assert (await names(StorageClass), await names(Service), await names(Pod)) == (["mine"], ["mine"], [])


def test_they_last_through_a_restart_and_a_snapshot_until_they_are_turned_off(tmp_path):
    def mkp(*args):
        ended = subprocess.run([MKP, *args, "--dir", tmp_path / "cluster"], capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    def running():
        return mkp("get", "pods", "-n", "kube-system", "--field-selector=status.phase=Running", "-o", "name").split()

    try:
        options = ["--foreground", "--single-process", "--nodes=1", "--system-pods", "--dir", tmp_path / "cluster"]
        with subprocess.Popen([MKP, "up", *options], stdout=subprocess.PIPE, text=True) as foreground:
            try:
                assert any(" is up, at " in line for line in foreground.stdout)
                pods = running()
            finally:
                foreground.terminate()
        assert len(pods) == 8 and "pod/kube-apiserver-node-1" in pods
        mkp("up", "--single-process")
        assert running() == pods
        mkp("snapshot", "save", tmp_path / "saved.yaml")
        mkp("up", "--no-system-pods")
        assert running() == []
        mkp("snapshot", "load", tmp_path / "saved.yaml")
        assert running() == pods
    finally:
        mkp("down")
