"""Short series of writes in which Kubernetes 1.34 does something that one would not expect."""

from pathlib import Path

import pytest
import yaml

from minikube_py.api import ApiError, encode

SEEDS = yaml.safe_load((Path(__file__).parents[1] / "mutation_seeds.yaml").read_text())
ZERO, PAST = "0001-01-01T00:00:00Z", "2020-01-02T03:04:05Z"
LOCAL = {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}
FAILED = {"type": "Failed", "status": "True"}
NEGATIVE_MINIMUM = {"type": "Pod", "min": {"cpu": "-1"}, "max": {"cpu": "1"}, "maxLimitRequestRatio": {"cpu": "2"}}
RESIZE_POLICY = {"resourceName": "cpu", "restartPolicy": "RestartContainer"}
RESTARTING = SEEDS["Pod"]["spec"]["containers"][0] | {"resizePolicy": [RESIZE_POLICY]}
MIRROR = {"metadata": {"annotations": {"kubernetes.io/config.mirror": "a"}}}
EVENT_AS_OWNER = {"apiVersion": "/v1", "kind": "Event", "name": "a", "uid": "a"}
NESTED_FILES = [{"key": "a", "path": path} for path in ("a", "a/b", "a/b/c")]


def pod_spec(**spec):
    return {"template": {"spec": spec}}


def merged(base, over):
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: merged(base.get(key), each) for key, each in over.items()}


@pytest.fixture
def kind(server, client):
    def named(name):
        resource = next(each.resource for each in server.catalog if each.resource.kind == name)
        return Kind(client, resource)

    return named


class Kind:
    """Requests about one valid object, which is named `a`."""

    def __init__(self, client, resource):
        self._client, self._resource = client, resource
        self._valid = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": "a"}}
        self._valid |= SEEDS.get(resource.kind, {})

    def send(self, verb, body=None, name="a", **options):
        where, data = "default" if self._resource.namespaced else "", b"" if body is None else encode(body)
        return self._client.send(self._resource.request(verb, namespace=where, name=name, body=data, **options))

    def create(self, changes=None, **options):
        return self.send("create", merged(self._valid, changes or {}), name="", **options)

    def patch(self, body, patch_type="merge", **options):
        return self.send("patch", body, patch_type=patch_type, **options)

    def apply(self, manager, changes=None, **options):
        return self.patch(merged(self._valid, changes or {}), "apply", field_manager=manager, **options)


def owned(answer):
    return {each["manager"]: each["fieldsV1"] for each in answer.json()["metadata"].get("managedFields", ())}


@pytest.mark.parametrize(
    ("name", "sent", "says"),
    [
        ("Role", {"metadata": {"generateName": ".."}}, "may not be '..'"),
        ("Service", {"spec": LOCAL | {"healthCheckNodePort": 65536}}, "between 1 and 65535"),
        ("Service", {"spec": {"clusterIP": "a", "clusterIPs": ["a"] * 3}}, "may only hold up to 2 values"),
        ("Binding", {"metadata": {"name": "a/b"}}, "Name parameter invalid"),
        ("LimitRange", {"spec": {"limits": [NEGATIVE_MINIMUM]}}, "greater than max/min = -1.000000"),
        ("Deployment", {"metadata": {"annotations": {"deprecated.deployment.rollback.to": "-1"}}}, "rollback.version"),
        ("DaemonSet", {"metadata": {"annotations": {"deprecated.daemonset.template.generation": "x"}}}, "an integer"),
        ("ConfigMap", {"metadata": {"labels": {"a": "é" * 40}}}, "no more than 63"),
        ("Secret", {"data": {"a": "YWJj="}}, "illegal base64"),
        ("Pod", MIRROR | {"spec": {"resourceClaims": [{"name": "a"}]}}, "static pods do not support resource claims"),
        ("ConfigMap", {"metadata": {"ownerReferences": [EVENT_AS_OWNER]}}, "disallowed from being an owner"),
        ("Pod", MIRROR | {"spec": {"imagePullSecrets": [{"name": "a"}]}}, "mirror pod may not reference secrets"),
        ("Pod", MIRROR | {"spec": {"serviceAccountName": "a"}}, "mirror pod may not reference service accounts"),
        ("Pod", {"spec": {"runtimeClassName": ""}}, "resource name may not be empty"),
    ],
)
async def test_a_create_is_refused(kind, name, sent, says):
    with pytest.raises(ApiError, match=says):
        await kind(name).create(sent, dry_run=True)


@pytest.mark.parametrize(
    ("name", "subresource", "patch", "says"),
    [
        ("Role", "", {"metadata": {"generateName": ".."}}, "may not be '..'"),
        ("Job", "", {"metadata": {"uid": "a"}}, "`selector` not auto-generated"),
        ("Job", "status", {"status": {"completionTime": ZERO}}, "null: cannot set completionTime"),
        (
            "Job",
            "status",
            {"status": {"conditions": [FAILED | {"status": "False"}, FAILED]}},
            "without the FailureTarget",
        ),
        ("Pod", "resize", {"spec": {"containers": [RESTARTING]}}, "only cpu and memory resources are mutable"),
        ("Deployment", "scale", {"metadata": {"resourceVersion": "x", "uid": "a"}}, "Precondition failed: UID"),
        ("Deployment", "", {"spec": {"replicas": 2.0}}, "expected integer"),
    ],
)
async def test_a_patch_is_refused(kind, name, subresource, patch, says):
    await kind(name).create()
    with pytest.raises(ApiError, match=says):
        await kind(name).patch(patch, subresource=subresource)


@pytest.mark.parametrize(
    ("name", "sent", "warnings"),
    [
        ("VolumeAttributesClass", {"parameters": {"a": ""}}, 0),
        ("ConfigMap", {"metadata": {"generateName": "A-"}}, 0),
        ("ConfigMap", {"metadata": {"labels": {"a": None}, "managedFields": [{"fieldsV1": []}]}}, 0),
        ("Job", {"spec": {"completionMode": "Indexed", "completions": 100_001, "parallelism": 10_001}}, 1),
        ("PodTemplate", pod_spec(containers=[{"name": "a", "image": "a", "ports": [{"containerPort": 80}] * 3}]), 3),
        ("PodTemplate", pod_spec(volumes=[{"name": "a", "configMap": {"name": "a", "items": NESTED_FILES}}]), 3),
        ("PodTemplate", pod_spec(hostIPC=True, securityContext={"sysctls": [{"name": "kernel.msg_next_id"}]}), 0),
    ],
)
async def test_a_create_is_accepted(kind, name, sent, warnings):
    assert len((await kind(name).create(sent)).warnings) == warnings


@pytest.mark.parametrize(
    ("name", "metadata"),
    [
        ("PodDisruptionBudget", {"generateName": ".."}),
        ("CSIDriver", {"generation": 5}),
        ("ConfigMap", {"resourceVersion": "7"}),
    ],
)
async def test_a_dry_run_repeats_this_metadata(kind, name, metadata):
    answer = await kind(name).create({"metadata": metadata}, dry_run=True)
    assert metadata.items() <= answer.json()["metadata"].items()


async def test_an_apply_conflicts_with_an_equal_quantity_in_another_spelling(kind):
    quota = kind("ResourceQuota")
    await quota.apply("one", {"spec": {"hard": {"pods": "1"}}})
    await quota.apply("two", {"spec": {"hard": {"pods": "1"}}})
    with pytest.raises(ApiError, match=r'conflict with "one": \.spec\.hard\.pods'):
        await quota.apply("two", {"spec": {"hard": {"pods": "1000m"}}})


async def test_an_apply_and_a_strategic_patch_take_a_whole_float_for_an_integer(kind):
    applied = await kind("Deployment").apply("one", {"spec": {"replicas": 2.0}})
    patched = await kind("Deployment").patch({"spec": {"replicas": 3.0}}, "strategic")
    assert b'"replicas":2,' in applied.body and b'"replicas":3,' in patched.body


async def test_before_first_apply_owns_the_deletion(kind):
    config = kind("ConfigMap")
    await config.create({"metadata": {"finalizers": ["a.io/b"]}})
    assert owned(await config.patch({"metadata": {"managedFields": []}})) == {}
    await config.send("delete")
    assert "f:deletionTimestamp" in owned(await config.apply("one"))["before-first-apply"]["f:metadata"]


async def test_an_apply_creates_an_object_that_is_being_deleted_and_a_create_does_not(kind):
    deleting = {"metadata": {"deletionTimestamp": PAST}}
    assert "deletionTimestamp" not in (await kind("ConfigMap").create(deleting)).json()["metadata"]
    assert (await kind("Secret").apply("one", deleting)).json()["metadata"]["deletionTimestamp"] == PAST


async def test_an_updater_of_the_count_alone_keeps_it_through_an_idle_scale(kind):
    deployment = kind("Deployment")
    await deployment.create()
    await deployment.patch({"spec": {"replicas": 2}}, field_manager="one")
    await deployment.patch({}, subresource="scale")
    assert owned(await deployment.send("get"))["one"] == {"f:spec": {"f:replicas": {}}}


async def test_a_zero_time_in_a_map_is_stored_as_null_and_read_again(kind):
    budget = kind("PodDisruptionBudget")
    await budget.create()
    await budget.patch({"status": {"disruptedPods": {"a": ZERO}}}, subresource="status")
    assert (await budget.patch({"spec": {"minAvailable": 2}})).json()["status"]["disruptedPods"] == {"a": None}


async def test_a_token_request_has_a_manager(kind):
    await kind("ServiceAccount").create()
    answer = await kind("ServiceAccount").send("create", {"spec": {}}, subresource="token", field_manager="one")
    assert owned(answer) == {"one": {"f:spec": {"f:expirationSeconds": {}}}}


async def test_the_metadata_view_of_a_daemon_set_has_no_template_generation(kind):
    assert "annotations" in (await kind("DaemonSet").create()).json()["metadata"]
    assert "annotations" not in (await kind("DaemonSet").send("get", view="metadata")).json()["metadata"]


async def test_a_replication_controller_is_warned_about_its_old_template(kind):
    controller = kind("ReplicationController")
    await controller.create()
    assert not (await controller.patch({"spec": {"template": {"spec": {"imagePullSecrets": [{}]}}}})).warnings
    assert "invalid empty name" in (await controller.patch({"spec": {"replicas": 3}})).warnings[0]


async def test_a_volume_may_change_a_beta_label_to_the_stable_one_and_not_back(kind):
    def on(key):
        term = {"matchExpressions": [{"key": key, "operator": "Exists"}]}
        return {"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}}

    volume = kind("PersistentVolume")
    await volume.create(on("beta.kubernetes.io/os"))
    await volume.patch(on("kubernetes.io/os"))
    with pytest.raises(ApiError, match="field is immutable"):
        await volume.patch(on("beta.kubernetes.io/os"))


async def test_an_update_does_not_make_anew_the_object_that_its_uid_names(kind):
    lease = kind("Lease")
    deleted = (await lease.create()).json()
    await lease.send("delete")
    with pytest.raises(ApiError, match="Precondition failed: UID"):
        await lease.send("update", deleted)


async def test_a_delete_takes_no_other_kind_and_says_202_to_the_old_option(kind):
    config = kind("ConfigMap")
    await config.create({"metadata": {"finalizers": ["a.io/b"]}})
    with pytest.raises(ApiError, match='no kind "ConfigMap" is registered'):
        await config.send("delete", {"apiVersion": "v1", "kind": "ConfigMap"})
    answer = await config.send("delete", {"orphanDependents": False, "odd": 1})
    assert (answer.code, answer.warnings) == (202, ())


async def test_an_apply_creates_the_parts_that_nobody_owns(kind):
    node = await kind("Node").apply("one", {"status": {"phase": "Running"}})
    assert (node.json()["status"]["phase"], owned(node)) == ("Running", {})
    request = await kind("CertificateSigningRequest").apply("one")
    assert request.json()["spec"]["request"] and owned(request) == {}


async def test_a_namespace_keeps_its_finalizers_as_sent_and_only_finalize_changes_them(kind):
    namespace = kind("Namespace")
    created = await namespace.create({"spec": {"finalizers": ["a.io/b", "a.io/b"]}}, field_manager="one")
    assert owned(created)["one"]["f:spec"] == {"f:finalizers": {}}
    patched = await namespace.patch({"spec": {"finalizers": None}})
    assert patched.json()["spec"]["finalizers"] == ["a.io/b", "a.io/b", "kubernetes"]


async def test_a_scale_reports_all_its_faults_before_a_wrong_uid(kind):
    await kind("Deployment").create()
    faulty = {"metadata": {"uid": "a", "labels": {"a": " "}}, "spec": {"replicas": -1}}
    with pytest.raises(ApiError, match=r"metadata\.labels.*spec\.replicas"):
        await kind("Deployment").patch(faulty, subresource="scale")
