import asyncio
import subprocess
import threading
from datetime import timedelta

import kubernetes
import psutil
import pytest

from minikube_py.actions.manifests.documents import BadManifests
from minikube_py.api import NotFound, from_dict, replace
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.client import connect
from minikube_py.testing import Cluster, ClusterTimeout
from tests.support.programs import MKP
from tests.support.samples import config_map, deployment_manifest

WEB = {"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=3)
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\n"


def names(objects):
    return [each["metadata"]["name"] for each in objects]


def test_pods_survive_a_node(mkp):
    mkp.apply(WEB)
    mkp.settle()
    mkp.stop_node("node-1")
    mkp.advance("7m")

    pods = [pod for pod in mkp.list("pods", selector="app=web") if "deletionTimestamp" not in pod["metadata"]]
    assert len(pods) == 3 and "node-1" not in [pod["spec"]["nodeName"] for pod in pods]
    mkp.start_node("node-1")
    mkp.settle()
    assert len(mkp.list("po")) == 3


def test_apply_takes_manifests_in_every_form(mkp, tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/a.yaml").write_text(SETTINGS % "a")
    (tmp_path / "b.txt").write_text(SETTINGS % "b")
    as_dict = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "d"}}

    applied = mkp.apply(
        [tmp_path, str(tmp_path / "b.txt"), SETTINGS % "c", as_dict, config_map("e")], namespace="kube-public"
    )

    assert names(applied) == list("abcde")
    assert mkp.get("cm/c", namespace="kube-public") == applied[2]


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("no/such.yaml", "no such file"),
        (SETTINGS % "a" + "dta: {}\n", '<text>:4: .*did you mean "data"'),
        ("\n", "no objects"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_place(mkp, source, complaint):
    with pytest.raises(BadManifests, match=complaint):
        mkp.apply(source)


def test_get_patch_logs_and_delete(mkp):
    mkp.apply(
        [
            WEB,
            {"apiVersion": "mkp.local/v1", "kind": "PodBehavior", "metadata": {"name": "a"}, "spec": {"logs": ["hi"]}},
        ]
    )
    mkp.patch("deploy", "web", {"spec": {"replicas": 1}})
    mkp.settle()
    assert [mkp.logs(name) for name in names(mkp.list("pods"))] == ["hi\n"]

    mkp.delete("deploy/web")
    mkp.settle()

    assert mkp.list("pods") == []
    with pytest.raises(NotFound):
        mkp.get("deployment", "web")


def test_time_moves_by_any_kind_of_duration(mkp):
    began = mkp.now
    for duration in ("1m", 60, timedelta(minutes=1)):
        mkp.advance(duration)

    assert mkp.now - began >= timedelta(minutes=3)
    with pytest.raises(ValueError, match="cannot go back"):
        mkp.advance(-1)


def test_the_official_client_and_subprocesses_reach_it_unasked(mkp):
    mkp.apply(SETTINGS % "ours")

    kubernetes.config.load_kube_config()

    with kubernetes.client.ApiClient() as api:
        assert kubernetes.client.CoreV1Api(api).read_namespaced_config_map("ours", "default").metadata.name == "ours"
    assert "configmap/ours" in subprocess.check_output([MKP, "get", "cm", "-o", "name"], text=True)


async def test_an_async_test_can_wait_for_its_own_tasks(mkp):
    async def operator():
        async with connect(mkp.kubeconfig) as client:
            await client.create(config_map("made"))

    task = asyncio.create_task(operator())

    assert (await mkp.aio.wait_for("configmap/made"))["kind"] == "ConfigMap"
    await task


def test_wait_for_takes_conditions_and_functions(mkp):
    mkp.apply(WEB)

    assert mkp.wait_for("deploy/web", "Available")["status"]["availableReplicas"] == 3
    assert mkp.wait_for("deploy/web", lambda web: web["status"]["readyReplicas"] == 3)["kind"] == "Deployment"
    mkp.delete("deploy/web")
    assert mkp.wait_for("deploy/web", "deleted")
    assert mkp.wait_for(lambda: not mkp.list("pods"))


def test_a_wait_that_runs_out_says_why(mkp):
    mkp.apply(
        [
            WEB,
            {
                "apiVersion": "mkp.local/v1",
                "kind": "PodBehavior",
                "metadata": {"name": "a"},
                "spec": {"pullError": True},
            },
        ]
    )
    mkp.settle()

    with pytest.raises(ClusterTimeout, match=r"gave up on deploy/web after 0\.01s") as failure:
        mkp.wait_for("deploy/web", "Available", timeout=0.01)

    assert "cannot pull the image" in str(failure.value) and "Warnings, latest first" in str(failure.value)
    assert "cannot pull the image" in mkp.why("deploy/web")


def test_a_cluster_that_never_settles_names_who_keeps_it_moving(mkp):
    def install(manager):
        maps, client = manager.informer(ConfigMap), manager.client("restless")

        async def reconcile(key):
            if key.name == "counter":
                await client.update(replace(maps.get(key), data={"seen": maps.get(key).metadata.resource_version}))

        manager.controller("restless", reconcile).watch(maps)

    mkp.start_operator(install)
    mkp.apply(SETTINGS % "counter")
    mkp.wait_for("cm/counter", lambda counter: int(counter["data"]["seen"]) > 500)

    with pytest.raises(ClusterTimeout, match="restless wrote configmaps default/counter"):
        mkp.settle(timeout=0.05)


def test_an_operator_in_the_cluster_is_waited_for_and_its_failures_are_reported(mkp):
    def install(manager):
        maps, client = manager.informer(ConfigMap), manager.client("copier")

        async def reconcile(key):
            if key.name == "broken":
                raise RuntimeError("no luck")
            if key.name == "source":
                await client.create(from_dict(ConfigMap, {"metadata": {"name": "copy"}}))

        manager.controller("copier", reconcile).watch(maps)

    mkp.start_operator(install)
    mkp.apply([SETTINGS % "source", SETTINGS % "broken"])
    mkp.settle()

    assert "copy" in names(mkp.list("cm"))
    assert "copier on default/broken: RuntimeError('no luck')" in mkp.report()


@pytest.mark.mkp(nodes=1, controllers="*,-scheduler")
def test_the_marker_sets_the_cluster_up(mkp):
    mkp.apply(WEB)
    mkp.settle()

    assert names(mkp.list("nodes")) == ["node-1"]
    assert [pod["status"]["phase"] for pod in mkp.list("pods")] == ["Pending"] * 3


def test_a_seed_gives_the_same_names_again():
    def pod_names():
        with Cluster(seed=7) as cluster:
            cluster.apply(WEB)
            cluster.settle()
            return names(cluster.list("pods"))

    assert pod_names() == pod_names()


def test_a_cluster_leaves_no_thread_socket_or_file():
    def use_one():
        with Cluster() as cluster:
            subprocess.run([MKP, "get", "nodes", "--kubeconfig", cluster.kubeconfig], check=True)
            return cluster.kubeconfig

    use_one()
    threads, descriptors = set(threading.enumerate()), psutil.Process().num_fds()

    assert not use_one().parent.exists()
    assert set(threading.enumerate()) <= threads and psutil.Process().num_fds() <= descriptors


def test_a_cluster_that_cannot_start_says_why():
    with pytest.raises(ValueError, match="unknown controller nothing"), Cluster(controllers="nothing"):
        pass


def test_a_kubeconfig_for_a_user_has_only_that_users_rights(mkp):
    def list_nodes(*identity):
        with kubernetes.config.new_client_from_config(str(mkp.kubeconfig_for(*identity))) as api:
            return kubernetes.client.CoreV1Api(api).list_node().items

    assert len(list_nodes("jo", "system:masters")) == 3
    with pytest.raises(kubernetes.client.ApiException, match=r"jo.* cannot list"):
        list_nodes("jo")


def test_a_null_in_a_custom_resource_is_left_out_as_kubectl_and_helm_leave_it(mkp):
    spec = {
        "type": "object",
        "properties": {"size": {"type": "integer"}, "tags": {"type": "array", "items": {"type": "string"}}},
    }
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    names = {"group": "example.com", "scope": "Namespaced", "names": {"plural": "boxes", "kind": "Box"}}
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    mkp.apply(head | {"metadata": {"name": "boxes.example.com"}, "spec": names | {"versions": versions}})

    mkp.apply("{apiVersion: example.com/v1, kind: Box, metadata: {name: a}, spec: {size: 1, tags: }}")
    assert mkp.get("box/a")["spec"] == {"size": 1}
