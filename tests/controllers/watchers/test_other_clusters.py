"""Watchers in one cluster, and changes in another: a second mkp, and real Kubernetes."""

from uuid import uuid4

import pytest

from minikube_py.api import from_dict, replace
from minikube_py.api.addons.watchers_v1 import WatchedCluster
from minikube_py.api.types.core_v1 import ConfigMap, Secret
from minikube_py.client import connect, kubeconfig
from minikube_py.cluster.ports import free_port
from minikube_py.testing import Cluster
from tests.support.behaviors import behavior
from tests.support.samples import config_map, namespace
from tests.support.watching import JOB, runbook, watcher


@pytest.fixture
def edge():
    with Cluster() as other:
        yield other


def connect_to(mkp, name, text):
    secret = {"metadata": {"name": name, "namespace": "mkp-runbooks"}, "stringData": {"kubeconfig": text}}
    cluster = {"metadata": {"name": name}, "spec": {"kubeconfigSecret": {"name": name}}}
    mkp.apply(from_dict(Secret, secret))
    mkp.apply(from_dict(WatchedCluster, cluster))


def ready(obj):
    return obj["status"]["conditions"][0]


def caught(mkp, count):
    """The specs of the Interceptions, once that many have succeeded."""

    def done():
        found = mkp.list("interceptions", field_selector="status.phase=Succeeded")
        return len(found) >= count and sorted((each["spec"] for each in found), key=lambda spec: spec["action"])

    return mkp.wait_for(done)


def test_a_cluster_that_joins_later_is_watched_and_the_job_can_run_there(mkp, edge):
    mkp.apply([runbook(), watcher(runbook={"name": "book", "inSource": True})])
    edge.apply(config_map(data={"level": "1"}))
    connect_to(mkp, "edge", edge.kubeconfig.read_text())
    assert "mkp" in mkp.wait_for("watchedcluster/edge", "Ready")["status"]["version"]
    mkp.wait_for("watcher/guard", lambda guard: len(guard["status"]["places"]) == 2)

    edge.patch("cm", "settings", {"data": {"level": "2"}})

    [spec] = caught(mkp, 1)
    assert (spec["cluster"], spec["initialManifest"]["data"]) == ("edge", {"level": "1"})
    assert (len(edge.list("jobs")), mkp.list("jobs", namespace="")) == (1, [])


def test_the_job_of_a_change_elsewhere_gets_no_rights_here(mkp, edge):
    connect_to(mkp, "edge", edge.kubeconfig.read_text())
    mkp.apply([runbook(job=JOB, grant=["patch"]), watcher()])
    mkp.wait_for("watcher/guard", lambda guard: len(guard["status"].get("places", ())) == 2)

    edge.apply(config_map())

    caught(mkp, 1)
    [job] = mkp.list("jobs", namespace="mkp-runbooks")
    assert "serviceAccountName" not in job["spec"]["template"]["spec"]


def test_a_broken_connection_loses_and_repeats_nothing(mkp, edge):
    connect_to(mkp, "edge", edge.kubeconfig.read_text())
    mkp.apply([runbook(), watcher(clusters=["edge"])])
    mkp.wait_for("watcher/guard", "Ready")

    with edge.fail(verb="watch", drop=True):
        edge.apply(config_map())
        edge.delete("cm/settings")
        mkp.wait_for("watcher/guard", lambda guard: ready(guard)["reason"] == "CannotWatch")

    assert [spec["action"] for spec in caught(mkp, 2)] == ["Created", "Deleted"]
    assert mkp.wait_for("watcher/guard", "Ready")["status"]["intercepted"] == 2


def test_the_past_of_a_cluster_that_takes_anothers_place_sets_nothing_off(mkp, edge):
    connect_to(mkp, "edge", edge.kubeconfig.read_text())
    mkp.apply([runbook(), watcher(clusters=["edge"])])
    mkp.wait_for("watcher/guard", "Ready")
    with Cluster() as newer:
        for level in range(50):
            newer.apply(config_map(data={"level": str(level)}))

        connect_to(mkp, "newer", newer.kubeconfig.read_text())
        mkp.patch("watchedcluster", "edge", {"spec": {"kubeconfigSecret": {"name": "newer"}}})
        mkp.wait_for(
            "watcher/guard",
            lambda guard: (
                "missed" in guard["status"] and ready(guard)["status"] == "True" and "places" in guard["status"]
            ),
        )
        newer.delete("cm/settings")

        assert [spec["action"] for spec in caught(mkp, 1)] == ["Deleted"]


def test_a_cluster_that_is_deleted_is_watched_no_longer(mkp, edge):
    connect_to(mkp, "edge", edge.kubeconfig.read_text())
    mkp.apply([runbook(), watcher(clusters=["edge"])])
    mkp.wait_for("watcher/guard", "Ready")

    mkp.delete("watchedcluster/edge")

    mkp.wait_for("watcher/guard", lambda guard: 'WatchedCluster "edge" does not exist' in ready(guard)["message"])


def test_the_status_quotes_no_credential(mkp, edge):
    nobody = replace(kubeconfig.load(edge.kubeconfig), server=f"https://me:hunter2@127.0.0.1:{free_port()}")
    for name, text in (("url", kubeconfig.render(nobody, "url")), ("yaml", "users: [{user: {token: *hunter2}}]")):
        connect_to(mkp, name, text)

        assert "hunter2" not in str(mkp.wait_for(f"watchedcluster/{name}", lambda each: "conditions" in each["status"]))


def test_one_that_is_down_shows_so_and_holds_up_no_other(mkp, edge):
    nobody = replace(kubeconfig.load(edge.kubeconfig), server=f"https://127.0.0.1:{free_port()}")
    connect_to(mkp, "down", kubeconfig.render(nobody, "down"))
    mkp.apply([runbook(), watcher()])

    mkp.apply(config_map())

    assert [spec["cluster"] for spec in caught(mkp, 1)] == ["local"]
    mkp.wait_for("watchedcluster/down", lambda down: ready(down)["reason"] == "Unreachable")
    mkp.wait_for("watcher/guard", lambda guard: 'cannot watch ConfigMap in "down"' in ready(guard)["message"])


@pytest.mark.parametrize(
    "user", ["exec: {apiVersion: v1, command: touch, args: [%s]}", "tokenFile: %s", "client-key: %s"]
)
def test_a_kubeconfig_may_name_no_program_and_no_file(mkp, edge, tmp_path, user):
    text = edge.kubeconfig.read_text().replace("    token:", f"    {user % (tmp_path / 'ran')}\n    token:")

    connect_to(mkp, "edge", text)

    refused = mkp.wait_for("watchedcluster/edge", lambda cluster: ready(cluster)["reason"] == "BadKubeconfig")
    assert "no file and no exec plugin" in ready(refused)["message"] and not (tmp_path / "ran").exists()


async def test_a_change_on_real_kubernetes_is_caught(mkp, real_api_server):
    name = f"watched-{uuid4().hex[:8]}"
    connect_to(mkp, "real", kubeconfig.render(kubeconfig.load(real_api_server.kubeconfig), "real"))
    async with connect(real_api_server.kubeconfig) as real:
        await real.create(namespace(name))
        await real.create(config_map(data={"level": "1"}, namespace=name))
        mkp.apply([runbook(), watcher(clusters=["real"], namespaces={"include": [name]})])
        mkp.wait_for("watcher/guard", "Ready")

        await real.patch(ConfigMap, "settings", {"data": {"level": "2"}}, name)

    [spec] = caught(mkp, 1)
    assert [(spec[side]["kind"], spec[side]["data"]["level"]) for side in ("initialManifest", "finalManifest")] == [
        ("ConfigMap", "1"),
        ("ConfigMap", "2"),
    ]


def test_a_run_fails_if_its_cluster_is_given_up(mkp, edge):
    edge.apply(behavior(exit={"after": "never"}))
    connect_to(mkp, "edge", edge.kubeconfig.read_text())
    mkp.apply([runbook(), watcher(clusters=["edge"], runbook={"name": "book", "inSource": True})])
    mkp.wait_for("watcher/guard", "Ready")
    edge.apply(config_map())
    mkp.wait_for(lambda: mkp.list("interceptions")[0]["status"]["job"])

    mkp.delete("watchedcluster/edge")

    [run] = mkp.wait_for(lambda: mkp.list("interceptions", field_selector="status.phase=Failed"))
    assert run["status"]["message"] == 'the WatchedCluster "edge" was deleted while its Job ran'
