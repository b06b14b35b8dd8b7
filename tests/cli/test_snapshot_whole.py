"""Whatever `mkp snapshot save` writes loads again, whole."""

import os

import pytest

from tests.cli.conftest import Mkp
from tests.support.processes import process_cluster
from tests.support.samples import deployment_manifest
from tests.support.snapshots import SPEC, definition, held, text

RBAC = "rbac.authorization.k8s.io/v1"
DEFAULT_MARK = {"labels": {"kubernetes.io/bootstrapping": "rbac-defaults"}}
RULES = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
BACKEND = {"service": {"name": "web", "port": {"number": 80}}}
DOWN = {"clientConfig": {"url": "https://127.0.0.1:1"}, "conversionReviewVersions": ["v1"]}


def version(name, *, served=True, storage=False, required=(), **types):
    properties = {field: {"type": each} for field, each in types.items()}
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "served": served, "storage": storage, "schema": {"openAPIV3Schema": schema}}


FIRST = version("v1", storage=True, size="integer", colour="string")
# What becomes of each definition once its object is stored.
CHANGES = {
    "storage-only.example": {"versions": [FIRST, version("v2", size="integer")]},
    "required.example": {"versions": [version("v1", storage=True, required=["age"], age="integer", size="integer")]},
    "retyped.example": {"versions": [version("v1", storage=True, size="string", colour="string")]},
    "unserved.example": {"versions": [FIRST | {"served": False}]},
    "moved.example": {"versions": [FIRST | {"served": False, "storage": False}, version("v2", storage=True)]},
    "webhook.example": {"versions": [FIRST, version("v2")], "conversion": {"strategy": "Webhook", "webhook": DOWN}},
}


def redefine(mkp, group, spec):
    options = {"name": f"toys.{group}", "namespace": "", "patch_type": "merge"}
    mkp.send("patch", "apiextensions.k8s.io/v1", "customresourcedefinitions", {"spec": spec}, **options)


def patch(mkp, api_version, resource, name, body, namespace=""):
    mkp.send("patch", api_version, resource, body, name=name, namespace=namespace, patch_type="merge")


def fill(mkp):
    lists = definition("lists.example", names={"kind": "AllowList", "plural": "toys"})
    lists["spec"]["versions"] = [version("v1", storage=True, items="string")]
    groups = [*CHANGES, "ending.example"]
    mkp("apply", "-f", "-", input=text(lists, *(definition(group, versions=[FIRST]) for group in groups)))
    for group in groups:
        toy = held(f"{group}/v1", "Toy", "top", {"finalizers": ["a.example/b"]}, size=1, colour="red")
        mkp.send("create", f"{group}/v1", "toys", toy)
    for group, spec in CHANGES.items():
        redefine(mkp, group, spec)
    mkp("delete", "crd/toys.ending.example", "--wait=false")
    mkp.send("create", "lists.example/v1", "toys", held("lists.example/v1", "AllowList", "allowed", items="all"))
    lease = held("coordination.k8s.io/v1", "Lease", "mine", {"namespace": "kube-node-lease"})
    mkp.send("create", "coordination.k8s.io/v1", "leases", lease, namespace="kube-node-lease")
    manifests = [
        held(RBAC, "ClusterRole", "mine", DEFAULT_MARK, rules=RULES),
        held(RBAC, "ClusterRole", "system:mine", DEFAULT_MARK, rules=RULES),
        held("v1", "ConfigMap", "marked", DEFAULT_MARK, data={"a": "---\nb\n---\n\n"}),
        held("networking.k8s.io/v1", "Ingress", "two", spec={"ingressClassName": "a", "defaultBackend": BACKEND}),
        {"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=2),
    ]
    for each in manifests:
        each["metadata"].pop("uid", None)
    mkp("apply", "-f", "-", input=text(*manifests))
    other_class = {"metadata": {"annotations": {"kubernetes.io/ingress.class": "b"}}}
    patch(mkp, "networking.k8s.io/v1", "ingresses", "two", other_class, "default")
    patch(mkp, RBAC, "clusterroles", "system:basic-user", {"rules": RULES})
    mkp("rollout", "status", "deploy/web")
    mkp.send("create", "v1", "services", {"metadata": {"name": "ranged"}, "spec": {"ports": [{"port": 80}]}})
    ranged = {"metadata": {"annotations": {"service.beta.kubernetes.io/load-balancer-source-ranges": "none"}}}
    mkp.send("patch", "v1", "services", ranged, name="ranged", subresource="status", patch_type="merge")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    with process_cluster(folder / "cluster", "--single-process") as cluster:
        fill(mkp := Mkp(cluster.folder.path, "default"))
        mkp("snapshot", "save", folder / "saved.yaml")
    return folder / "saved.yaml"


@pytest.fixture(scope="module")
def loaded(saved, tmp_path_factory):
    with process_cluster(tmp_path_factory.mktemp("loaded"), "--single-process") as cluster:
        mkp = Mkp(cluster.folder.path, "default")
        others = (held("v1", "Pod", name, spec=SPEC) for name in "abc")
        for pod in others:
            mkp.send("create", "v1", "pods", pod)
        mkp("wait", "pods", "--all", "--for=condition=Ready")
        mkp.said = mkp("snapshot", "load", saved, "--trust")
        yield mkp
        assert "Traceback" not in cluster.logs()


@pytest.mark.parametrize("group", CHANGES)
def test_a_custom_object_comes_as_it_was_stored(loaded, group):
    if group == "required.example":
        assert "colour" not in loaded.send("get", f"{group}/v1", "toys", name="top")
    redefine(loaded, group, {"versions": [FIRST, version("v2")], "conversion": None})
    toy = loaded.send("get", f"{group}/v1", "toys", name="top")
    assert (toy["size"], toy["colour"]) == (1, "red")


def test_what_would_be_refused_if_it_were_new_is_listed(loaded):
    listed = loaded.said.partition("would be refused if they were new:")[2]
    assert all(each in listed for each in ("toy.required.example/top", "toy.retyped.example/top", "/two", "/ranged"))
    assert "storage-only" not in listed


def test_a_deletion_goes_on(loaded):
    assert loaded.send("get", "ending.example/v1", "toys", name="top")["metadata"]["deletionTimestamp"]
    patch(loaded, "ending.example/v1", "toys", "top", {"metadata": {"finalizers": None}}, "default")
    loaded("wait", "crd/toys.ending.example", "--for=delete")


def test_no_label_or_name_leaves_out_a_users_object(loaded):
    for name in ("mine", "system:mine", "system:basic-user"):
        assert loaded.json(f"clusterrole/{name}")["rules"] == RULES
    assert loaded.json("cm/marked")["data"] == {"a": "---\nb\n---\n\n"}
    assert loaded.send("get", "coordination.k8s.io/v1", "leases", name="mine", namespace="kube-node-lease")
    assert loaded.send("get", "lists.example/v1", "toys", name="allowed")["items"] == "all"


def test_built_in_objects_that_nobody_edited_are_not_saved(saved):
    content = saved.read_text()
    assert content.count("kubernetes.io/bootstrapping: rbac-defaults") == 4
    assert all(f"\nkind: {kind}\n" not in content for kind in ("APIService", "PriorityClass", "RuntimeClass"))


def test_no_two_pods_show_one_address(loaded):
    addresses = {each["status"]["podIP"] for each in loaded.json("pods")["items"]}
    assert len(addresses) == 5 and "new addresses" in loaded.said


def test_an_edited_snapshot_is_checked_as_new(mkp, saved):
    edited = saved.read_text().replace("colour: red", "colour: 7")
    complaint = mkp.fails("snapshot", "load", "-", "--trust", input=edited)
    assert "Toy/top: colour: Invalid" in complaint and "remove the header's checksum" in complaint
    assert "retyped.example" not in mkp("get", "crds", "-o", "name")


def test_a_mistake_far_into_a_file_has_its_line(mkp):
    filler = [held("v1", "ConfigMap", f"c{number}", data={"a": "\U0001f600" * 5000}) for number in range(9)]
    complaint = mkp.fails("snapshot", "load", "-", input=text(*filler, held("v1", "Pod", "p", spek={})))
    assert complaint.count("<stdin>") == 1 and "<stdin>:19: Pod/p: spek: unknown field" in complaint


def test_a_file_may_pass_64_mib(mkp, tmp_path):
    padding = "#" * 1024 * 1024
    with (file := tmp_path / "large.yaml").open("w") as stream:
        for number in range(65):
            stream.write(f"---\n{padding}\n{text(held('v1', 'ConfigMap', f'c{number}'))}\n")
    assert mkp("snapshot", "load", file) == "Loaded 65 objects.\n"


def test_a_file_past_the_limit_is_refused_unread(mkp, tmp_path):
    (file := tmp_path / "huge.yaml").touch()
    os.truncate(file, 4 * 1024**3 + 1)
    assert "a snapshot is at most 4 GiB" in mkp.fails("snapshot", "load", file)


def test_a_cluster_past_the_limit_leaves_the_old_file(mkp, tmp_path, monkeypatch):
    (file := tmp_path / "saved.yaml").write_text("good")
    monkeypatch.setattr("minikube_py.actions.snapshot.file.MAX_SNAPSHOT_OBJECTS", 3)
    assert "nothing is saved: a snapshot holds at most 3 objects" in mkp.fails("snapshot", "save", file)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["good"]
