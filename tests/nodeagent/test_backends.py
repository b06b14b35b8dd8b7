"""Webhooks and extension API servers that run in real pods, behind a Service."""

import json
from base64 import b64encode

import pytest

from minikube_py.actions.manifests.documents import BadManifests
from minikube_py.apiserver.auth import front_proxy
from minikube_py.apiserver.auth.signer import Signer
from minikube_py.cluster.certificates import make_authority, make_server_certificate, make_signing_key
from minikube_py.testing import Cluster
from tests.support.blackbox import condition
from tests.support.traffic import expose, https_session, kubectl, simulated_pod, start_http_server
from tests.support.webhooks import config_map, configuration, rule

AUTHORITY = make_authority()
PAIR = make_server_certificate(AUTHORITY, "hooks.default.svc")
BUNDLE = b64encode(AUTHORITY.certificate).decode()
TOYS = "apiservice/v1.toys.example.com"


@pytest.fixture
def cluster():
    with Cluster(allow_processes=True, skip_simulated_webhooks=True) as running:
        yield running


def client_config(service="hooks", bundle=BUNDLE):
    return {"service": {"namespace": "default", "name": service, "path": "/review"}, "caBundle": bundle}


def install_webhook(cluster, *where):
    webhook = {"name": "a.example.com", "clientConfig": client_config(*where), "rules": [rule()], "sideEffects": "None"}
    cluster.apply(configuration("Mutating", "a", webhook | {"admissionReviewVersions": ["v1"]}))


def labels_of_new(cluster, name):
    return cluster.apply(config_map(name))[0]["metadata"].get("labels")


def test_a_webhook_is_called_on_the_pod_behind_its_service_at_the_time(cluster):
    cluster.apply(simulated_pod("simulated"))
    expose(cluster, "hooks", "simulated", 443, 443)
    install_webhook(cluster)
    assert labels_of_new(cluster, "skipped") is None

    for pod in ("first", "second"):
        expose(cluster, "hooks", pod, start_http_server(cluster, pod, PAIR), 443)
        assert labels_of_new(cluster, pod) == labels_of_new(cluster, f"{pod}-again") == {"by": pod}


def test_a_webhook_that_is_not_trusted_or_not_ready_fails_the_write(cluster):
    port = start_http_server(cluster, "pod", PAIR)
    for service in ("hooks", "other"):
        expose(cluster, service, "pod", port, 443)
    stranger = b64encode(make_authority().certificate).decode()

    for where in [("other", BUNDLE), ("hooks", stranger)]:
        install_webhook(cluster, *where)
        with pytest.raises(BadManifests, match=rf'Post "https://{where[0]}.default.svc:443/review.*failed to verify'):
            labels_of_new(cluster, "it")

    unready = simulated_pod("unready")
    unready["spec"] |= {"runtimeClassName": "process", "readinessGates": [{"conditionType": "example.com/never"}]}
    unready["spec"]["containers"][0]["command"] = ["sleep", "600"]
    cluster.apply(unready)
    cluster.wait_for("pod/unready", "ContainersReady")
    expose(cluster, "hooks", "unready", port, 443)
    with pytest.raises(BadManifests, match='no endpoints available for service "hooks"'):
        labels_of_new(cluster, "it")


def test_conversion(cluster):
    expose(cluster, "hooks", "pod", start_http_server(cluster, "pod", PAIR), 443)
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": each, "served": True, "storage": each == "v1", "schema": schema} for each in ("v1", "v2")]
    webhook = {"clientConfig": client_config(), "conversionReviewVersions": ["v1"]}
    spec = {"group": "a.io", "scope": "Cluster", "names": {"plural": "cars", "kind": "Car"}, "versions": versions}
    spec["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    header = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    cluster.apply(header | {"metadata": {"name": "cars.a.io"}, "spec": spec})
    cluster.settle()
    cluster.apply({"apiVersion": "a.io/v1", "kind": "Car", "metadata": {"name": "it"}})

    assert cluster.get("cars.v2.a.io", "it")["seen"]


def register_toys(cluster, bundle=BUNDLE):
    spec = {"group": "toys.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1}
    spec |= {"service": {"namespace": "default", "name": "hooks"}, "caBundle": bundle}
    header = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
    cluster.apply(header | {"metadata": {"name": "v1.toys.example.com"}, "spec": spec})


def until_reason(cluster, reason):
    found = cluster.wait_for(TOYS, lambda it: (condition(it, "Available") or {})["reason"] == reason)
    return condition(found, "Available")["message"]


@pytest.fixture
def extended(cluster):
    """With an extension server that accepts only the client certificate which the cluster publishes."""
    register_toys(cluster)
    published = "configmap/extension-apiserver-authentication"
    key = "requestheader-client-ca-file"
    authority = cluster.wait_for(published, lambda it: it["data"][key], namespace="kube-system")["data"][key]
    port = start_http_server(cluster, "pod", PAIR, {"name": "CLIENT_CA", "value": authority})
    expose(cluster, "hooks", "pod", port, 443)
    until_reason(cluster, "Passed")
    return cluster


async def test_an_extension_server_is_told_who_calls_and_gets_no_credential(extended):
    path, forged = "/apis/toys.example.com/v1/namespaces/a/games/b/c/d?x=y", {"X-Remote-Group": "forged"}
    acting = {"Impersonate-User": "ann", "Impersonate-Extra-a.io%2fb": "c"}
    async with https_session(extended) as http:
        assert (await http.get(path, headers=acting)).status == 403
        assert (await http.get("/apis/toys.example.com/v1/a/b/..%2F..%2Fc")).status == 400
        seen = await (await http.get(path, headers=acting | forged | {"Impersonate-Group": "system:masters"})).json()

    assert seen["path"] == path
    assert [each for each in seen["headers"] if each[0].startswith(("X-Remote", "Auth", "Imp"))] == [
        ["X-Remote-User", "ann"],
        ["X-Remote-Group", "system:masters"],
        ["X-Remote-Group", "system:authenticated"],
        ["X-Remote-Extra-a.io%2Fb", "c"],
    ]


def test_discovery_and_availability_follow_the_extension_server(extended):
    listed = json.loads(kubectl(extended, "get", "toys", "-A", "-o", "json", check=True).stdout)
    assert (
        listed["items"][0]["metadata"]["name"] == extended.list("toys", namespace="")[0]["metadata"]["name"] == "ball"
    )

    register_toys(extended, b64encode(make_authority().certificate).decode())
    assert "tls: failed to verify certificate" in until_reason(extended, "FailedDiscoveryCheck")
    extended.delete("pod", "pod")
    until_reason(extended, "MissingEndpoints")
    assert b"toys" not in kubectl(extended, "get", "--raw", "/apis", check=True).stdout


def test_controllers_delete_its_objects_and_are_not_held_up_by_it(extended):
    extended.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "playroom"}})
    [owner] = extended.apply(config_map("owner"))
    owned = config_map("owned")
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}
    owned["metadata"]["ownerReferences"] = [reference]
    extended.apply(owned)

    extended.delete("configmap", "owner", cascade="foreground")
    extended.wait_for("configmap/owner", "deleted")
    extended.delete("namespace", "playroom")
    extended.wait_for("namespace/playroom", "deleted")
    extended.wait_for(lambda: "deleted ball" in extended.logs("pod"))
    extended.settle()


def test_a_list_without_a_resource_version_does_not_stop_the_controllers(cluster):
    port = start_http_server(cluster, "pod", PAIR, {"name": "LIST_VERSION", "value": ""})
    expose(cluster, "hooks", "pod", port, 443)
    register_toys(cluster)
    until_reason(cluster, "Passed")
    cluster.settle()
    cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "new"}})

    assert cluster.wait_for("serviceaccount/default", namespace="new")
    assert len(cluster.list("toys", namespace="")) == 1


def test_every_server_of_a_cluster_has_the_same_front_proxy_certificate():
    key = make_signing_key()
    first, second, other = (front_proxy.published(Signer(each)) for each in (key, key, make_signing_key()))

    assert first == second != other
