"""The built-in admission plugins, and the addresses of Services."""

from contextlib import suppress

import pytest

from minikube_py.api.meta.errors import Forbidden, Invalid, NotFound
from tests.support.blackbox import eventually
from tests.support.samples import pod_spec


def manifest(api_version, kind, name, annotations=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "annotations": annotations}} | fields


def pod(**spec):
    return manifest("v1", "Pod", "web", spec=pod_spec(**spec))


def service(name, node_port=None, **spec):
    return manifest(
        "v1", "Service", name, spec={"type": "NodePort", "ports": [{"port": 80, "nodePort": node_port}]} | spec
    )


async def admitted(kube, sent, holds=bool):
    """Kubernetes admits from caches, which may not yet show a class that was only just made."""

    async def attempt():
        with suppress(Forbidden):
            return spec if holds(spec := (await kube.create(sent, dry_run=True))["spec"]) else None

    return await eventually(attempt)


async def test_nothing_is_made_in_a_namespace_that_is_missing(kube):
    with pytest.raises(NotFound, match='namespaces "nowhere" not found'):
        await kube.create(manifest("v1", "ConfigMap", "late"), namespace="nowhere")


async def test_nothing_is_made_in_a_namespace_that_is_terminating(kube):
    await kube.patch("namespaces", kube.namespace, {"metadata": {"finalizers": ["example.com/hold"]}})
    await kube.delete("namespaces", kube.namespace)

    async def create():
        await kube.create(manifest("v1", "ConfigMap", "late"), dry_run=True)

    with pytest.raises(Forbidden, match="because it is being terminated") as refused:
        await eventually(create)

    assert [cause.reason for cause in refused.value.causes] == ["NamespaceTerminating"]
    await kube.patch("namespaces", kube.namespace, {"metadata": {"finalizers": None}})


@pytest.mark.parametrize("name", ["default", "kube-system", "kube-public"])
async def test_a_system_namespace_stays(kube, name):
    with pytest.raises(Forbidden, match="this namespace may not be deleted"):
        await kube.delete("namespaces", name, dryRun=["All"])


async def test_a_pod_gets_an_account_its_token_and_the_root_certificate(kube):
    spec = await admitted(kube, pod())

    [volume], [mount] = spec["volumes"], spec["containers"][0]["volumeMounts"]
    token, certificate, namespace = volume["projected"]["sources"]
    assert spec["serviceAccountName"] == "default"
    assert mount == {
        "name": volume["name"],
        "readOnly": True,
        "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount",
    }
    assert token == {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}
    assert namespace["downwardAPI"]["items"][0]["path"] == "namespace"
    published = await kube.until("configmaps", certificate["configMap"]["name"])
    assert published["data"]["ca.crt"].startswith("-----BEGIN CERTIFICATE-----")


async def test_an_account_lends_its_pull_secrets_and_may_decline_the_token(kube):
    fields = {"automountServiceAccountToken": False, "imagePullSecrets": [{"name": "pull"}]}
    await kube.create(manifest("v1", "ServiceAccount", "quiet", **fields))

    spec = await admitted(kube, pod(serviceAccountName="quiet"))

    assert spec["imagePullSecrets"] == [{"name": "pull"}]
    assert "volumes" not in spec


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("serviceAccountName", 'serviceaccount "absent" not found'),
        ("priorityClassName", "no PriorityClass with name absent was found"),
        ("runtimeClassName", 'RuntimeClass "absent" not found'),
    ],
)
async def test_a_pod_that_names_what_is_missing_is_refused(kube, field, message):
    with pytest.raises(Forbidden, match=message):
        await kube.create(pod(**{field: "absent"}))


async def test_a_pod_tolerates_a_lost_node_for_five_minutes_unless_it_says_otherwise(kube):
    own = {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}

    spec = await admitted(kube, pod(tolerations=[own]))

    assert spec["tolerations"] == [own, own | {"key": "node.kubernetes.io/unreachable", "tolerationSeconds": 300}]


async def test_a_priority_comes_from_the_class_alone(kube):
    await kube.create(
        manifest("scheduling.k8s.io/v1", "PriorityClass", kube.namespace, value=7, preemptionPolicy="Never")
    )

    spec = await admitted(kube, pod(priorityClassName=kube.namespace))

    assert (spec["priority"], spec["preemptionPolicy"]) == (7, "Never")
    with pytest.raises(Forbidden, match="must not be provided in pod spec"):
        await kube.create(pod(priorityClassName=kube.namespace, priority=8))


async def test_a_runtime_class_adds_its_overhead_and_placement(kube):
    toleration = {"key": "sandbox", "operator": "Exists"}
    scheduling = {"nodeSelector": {"sandbox": "yes"}, "tolerations": [toleration]}
    fields = {"handler": "sandbox", "overhead": {"podFixed": {"cpu": "250m"}}, "scheduling": scheduling}
    await kube.create(manifest("node.k8s.io/v1", "RuntimeClass", kube.namespace, **fields))

    spec = await admitted(kube, pod(runtimeClassName=kube.namespace))

    assert (spec["overhead"], spec["nodeSelector"]) == ({"cpu": "250m"}, {"sandbox": "yes"})
    assert toleration in spec["tolerations"]


async def test_empty_pod_level_resources_make_a_pod_best_effort(kube):
    container = {"name": "web", "image": "nginx", "resources": {"limits": {"cpu": "1", "memory": "1Gi"}}}

    made = await kube.create(pod(containers=[container], resources={}), dry_run=True)

    assert made["status"]["qosClass"] == "BestEffort"


async def test_a_claim_gets_the_default_storage_class_unless_it_asks_for_none(kube):
    mark = {"storageclass.kubernetes.io/is-default-class": "true"}
    await kube.create(manifest("storage.k8s.io/v1", "StorageClass", kube.namespace, mark, provisioner="example.com/a"))
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = manifest("v1", "PersistentVolumeClaim", "data", spec=spec)

    unsaid = await admitted(kube, claim, lambda spec: spec.get("storageClassName") == kube.namespace)
    declined = await admitted(kube, claim | {"spec": spec | {"storageClassName": ""}})

    assert (unsaid["storageClassName"], declined["storageClassName"]) == (kube.namespace, "")


async def test_an_ingress_gets_the_default_class(kube):
    mark, version = {"ingressclass.kubernetes.io/is-default-class": "true"}, "networking.k8s.io/v1"
    await kube.create(manifest(version, "IngressClass", kube.namespace, mark, spec={"controller": "example.com/a"}))
    ingress = manifest(version, "Ingress", "web", spec={"rules": [{"host": "example.com"}]})

    spec = await admitted(kube, ingress, lambda spec: spec.get("ingressClassName") == kube.namespace)

    assert spec["ingressClassName"] == kube.namespace


async def test_a_cluster_ip_has_one_holder_until_it_is_given_back(kube):
    address = (await kube.create(service("first")))["spec"]["clusterIP"]
    claim = await kube.until("ipaddresses", address)
    assert claim["spec"]["parentRef"].items() >= {"namespace": kube.namespace, "name": "first"}.items()
    with pytest.raises(Invalid, match="provided IP is already allocated"):
        await kube.create(service("second", clusterIP=address))

    await kube.delete("services", "first")
    await kube.until_gone("ipaddresses", address)

    assert (await kube.create(service("second", clusterIP=address)))["spec"]["clusterIPs"] == [address]


@pytest.mark.parametrize("how", ["delete", "change of type"])
async def test_a_node_port_has_one_holder_until_it_is_given_back(kube, how):
    port = (await kube.create(service("first")))["spec"]["ports"][0]["nodePort"]
    assert 30000 <= port <= 32767
    with pytest.raises(Invalid, match="provided port is already allocated"):
        await kube.create(service("second", port))

    if how == "delete":
        await kube.delete("services", "first")
    else:
        await kube.patch("services", "first", {"spec": {"type": "ClusterIP"}})

    assert (await kube.create(service("second", port)))["spec"]["ports"][0]["nodePort"] == port


async def test_a_dry_run_is_refused_if_its_health_check_would_get_no_port(kube):
    balancer = service("it", 65535, type="LoadBalancer", externalTrafficPolicy="Local")
    with pytest.raises(Invalid, match="healthCheckNodePort: Invalid value: 65536"):
        await kube.create(balancer, dry_run=True)
