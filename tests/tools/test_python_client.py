"""The official `kubernetes` package. Its typed models refuse a whole answer that lacks one required field."""

import socket
import ssl
from urllib.parse import urlsplit

import pytest
from kubernetes import client, config, dynamic, watch

from minikube_py import KUBERNETES_VERSION
from tests.support.processes import wait_for


@pytest.fixture
def api(tools_cluster):
    with config.new_client_from_config(str(tools_cluster.kubeconfig)) as connected:
        yield connected


@pytest.fixture
def core(api):
    return client.CoreV1Api(api)


def config_map(name, **data):
    return client.V1ConfigMap(metadata=client.V1ObjectMeta(name=name, labels={"set": "a"}), data=data)


def test_version_and_discovery(api, core):
    assert KUBERNETES_VERSION in client.VersionApi(api).get_code().git_version
    assert client.CoreApi(api).get_api_versions().versions == ["v1"]
    assert "apps" in {group.name for group in client.ApisApi(api).get_api_versions().groups}
    assert "pods/status" in {resource.name for resource in core.get_api_resources().resources}


def test_what_controllers_write_fits_the_models(api, core, namespace, kubectl, web):
    assert core.read_node("node-1").status.node_info.operating_system == "linux"
    pods = core.list_namespaced_pod(namespace).items
    assert [pod.status.container_statuses[0].ready for pod in pods] == [True, True]
    assert client.AppsV1Api(api).list_namespaced_replica_set(namespace).items[0].status.replicas == 2
    assert wait_for(lambda: core.list_namespaced_event(namespace).items)[0].type == "Normal"

    kubectl("autoscale", "deployment/web", "--max=5")
    autoscaler = client.AutoscalingV2Api(api).read_namespaced_horizontal_pod_autoscaler("web", namespace)
    assert autoscaler.spec.max_replicas == 5
    kubectl("create", "pdb", "web", "--selector=app=web", "--min-available=1")
    kubectl("wait", "pdb/web", "--for=condition=DisruptionAllowed")
    assert client.PolicyV1Api(api).read_namespaced_pod_disruption_budget("web", namespace).status.current_healthy == 2


def test_a_quantity_comes_back_in_its_usual_form(core, namespace):
    quota = {"metadata": {"name": "q"}, "spec": {"hard": {"cpu": "0.5"}}}
    assert core.create_namespaced_resource_quota(namespace, quota).spec.hard == {"cpu": "500m"}


def test_pages_and_deletes(api, core, namespace):
    for name in "abc":
        core.create_namespaced_config_map(namespace, config_map(name))
    first = core.list_namespaced_config_map(namespace, label_selector="set=a", limit=2)
    rest = core.list_namespaced_config_map(namespace, label_selector="set=a", _continue=first.metadata._continue)
    assert [[each.metadata.name for each in page.items] for page in (first, rest)] == [["a", "b"], ["c"]]

    assert api.sanitize_for_serialization(core.delete_namespaced_config_map("a", namespace))["status"] == "Success"
    core.delete_collection_namespaced_config_map(namespace, label_selector="set=a")
    assert core.list_namespaced_config_map(namespace, label_selector="set=a").items == []

    core.create_namespaced_service(namespace, {"metadata": {"name": "s"}, "spec": {"ports": [{"port": 80}]}})
    assert api.sanitize_for_serialization(core.delete_namespaced_service("s", namespace))["kind"] == "Service"


@pytest.mark.parametrize(
    ("patch_type", "patch"),
    [
        ("json-patch+json", [{"op": "add", "path": "/data/new", "value": "2"}]),
        ("merge-patch+json", {"data": {"new": "2"}}),
        ("strategic-merge-patch+json", {"data": {"new": "2"}}),
        (
            "apply-patch+yaml",
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"new": "2"}},
        ),
    ],
)
def test_patches(core, namespace, patch_type, patch):
    core.create_namespaced_config_map(namespace, config_map("c", old="1"))
    options = {"field_manager": "test", "_content_type": f"application/{patch_type}"}
    assert core.patch_namespaced_config_map("c", namespace, patch, **options).data == {"old": "1", "new": "2"}


def test_failures_have_the_codes_that_callers_act_on(core, namespace):
    stale = core.create_namespaced_config_map(namespace, config_map("c"))
    core.patch_namespaced_config_map("c", namespace, {"data": {"a": "b"}})
    guard = [{"op": "test", "path": "/metadata/resourceVersion", "value": stale.metadata.resource_version}]
    for status, call in [
        (404, lambda: core.read_namespaced_config_map("missing", namespace)),
        (409, lambda: core.replace_namespaced_config_map("c", namespace, stale)),
        (422, lambda: core.patch_namespaced_config_map("c", namespace, guard)),
    ]:
        with pytest.raises(client.ApiException) as failure:
            call()
        assert failure.value.status == status


def test_a_watch_starts_with_what_exists_and_ends_at_its_timeout(core, namespace):
    core.create_namespaced_config_map(namespace, config_map("c"))
    options = {"namespace": namespace, "label_selector": "set=a"}
    watcher = watch.Watch()
    events = watcher.stream(core.list_namespaced_config_map, **options)
    assert next(events)["type"] == "ADDED"
    core.patch_namespaced_config_map("c", namespace, {"data": {"a": "b"}})
    assert next(events)["object"].data == {"a": "b"}
    events.close()

    core.delete_namespaced_config_map("c", namespace)
    options |= {"resource_version": watcher.resource_version, "timeout_seconds": 1}
    assert [event["type"] for event in watch.Watch().stream(core.list_namespaced_config_map, **options)] == ["DELETED"]


def test_the_dynamic_client(api, namespace, deployment, tmp_path):
    cluster = dynamic.DynamicClient(api, cache_file=str(tmp_path / "discovery.json"))
    deployments = cluster.resources.get(api_version="apps/v1", kind="Deployment")
    deployments.create(deployment(), namespace=namespace)
    deployments.server_side_apply(deployment(replicas=3), namespace=namespace, field_manager="t", force_conflicts=True)
    assert any(event["object"].status.readyReplicas == 3 for event in deployments.watch(namespace=namespace))
    assert deployments.subresources["scale"].get(name="web", namespace=namespace).spec.replicas == 3
    deployments.delete(name="web", namespace=namespace)
    assert deployments.get(namespace=namespace).items == []


def test_the_certificates_pass_the_strict_checks_of_newer_pythons(api):
    context = ssl.create_default_context(cafile=api.configuration.ssl_ca_cert)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    server = urlsplit(api.configuration.host)
    with context.wrap_socket(socket.socket(), server_hostname=server.hostname) as connection:
        connection.connect((server.hostname, server.port))
        assert ("IP Address", "127.0.0.1") in connection.getpeercert()["subjectAltName"]
