"""`mkp snapshot`."""

import json
import stat
from uuid import uuid4

import pytest

from minikube_py.api import Request
from minikube_py.api.meta.errors import Forbidden
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from tests.cli.conftest import Mkp
from tests.support.processes import process_cluster
from tests.support.samples import deployment_manifest
from tests.support.snapshots import SPEC, definition, held, text

HEADER = {"apiVersion": "mkp.local/v1", "kind": "Snapshot", "metadata": {"name": "snapshot"}, "format": 1}


@pytest.fixture
def own(tmp_path):
    with process_cluster(tmp_path / "own", "--single-process") as cluster:
        yield Mkp(cluster.folder.path, "default")
        assert "Traceback" not in cluster.logs()


def identities(mkp):
    found = mkp.json("deploy,rs,pods,jobs,svc,secrets,toys")["items"]
    fields = ("name", "uid", "creationTimestamp", "ownerReferences")
    return [
        ([each["metadata"].get(field) for field in fields], each.get("spec"), each.get("status"))
        for each in found
        if each["metadata"]["name"] != "kubernetes"
    ]


def test_another_cluster_goes_on_with_the_same_objects(own, tmp_path):
    manifests = [
        {"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=60),
        held("batch/v1", "Job", "once", spec={"template": {"spec": SPEC | {"restartPolicy": "Never"}}}),
        held("v1", "Service", "web", spec={"type": "NodePort", "ports": [{"port": 80}]}),
        held("v1", "Secret", "key", stringData={"a": "b"}),
    ]
    own("apply", "-f", "-", input=text(*manifests))
    own("snapshot", "load", "-", input=text(held("a.example/v1", "Toy", "top", size=1), definition("a.example")))
    own("rollout", "status", "deploy/web")
    own("wait", "job/once", "--for=condition=Complete")
    own.send("patch", "v1", "nodes", {"spec": {"unschedulable": True}}, name="node-2", namespace="", patch_type="merge")
    file = tmp_path / "saved.yaml"
    file.touch(0o644)
    own("snapshot", "save", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    with process_cluster(tmp_path / "other") as processes:
        other = Mkp(processes.folder.path, "default")
        assert "Left out" not in processes.mkp("snapshot", "load", file).stdout
        assert "Kept as the cluster has them" in other("snapshot", "load", file)
        processes.mkp("down")
        processes.mkp("up", "--single-process")
        other("clock", "advance", "10m")
        assert identities(other) == identities(own)
        assert other.json("node/node-2")["spec"]["unschedulable"]
        assert other.json("cm/kube-root-ca.crt")["data"] != own.json("cm/kube-root-ca.crt")["data"]


def test_references_follow_an_object_that_has_another_uid_here(own):
    account, node = held("v1", "ServiceAccount", "default"), held("v1", "Node", "node-1")
    old_account, old_node = account["metadata"]["uid"], node["metadata"]["uid"]
    annotations = {"kubernetes.io/service-account.name": "default", "kubernetes.io/service-account.uid": old_account}
    token_type, reference = "kubernetes.io/service-account-token", {"kind": "Node", "name": "node-1", "uid": old_node}
    subsets = [{"addresses": [{"ip": "10.1.2.3", "targetRef": reference}], "ports": [{"port": 80}]}]
    objects = [
        held("v1", "Secret", "token", {"annotations": annotations}, type=token_type, data={"token": "b2xk"}),
        held("v1", "Endpoints", "nodes", subsets=subsets),
        held("v1", "ConfigMap", "notes", data={"uid": old_node}),
    ]
    own("wait", "sa/default", "--for=create")
    own("snapshot", "load", "-", input=text(account, node, *objects))
    own("clock", "advance", "10s")

    secret, new_account = own.json("secret/token"), own.json("sa/default")["metadata"]["uid"]
    assert secret["metadata"]["annotations"]["kubernetes.io/service-account.uid"] == new_account != old_account
    assert secret["data"]["token"] != "b2xk"
    [address] = own.json("endpoints/nodes")["subsets"][0]["addresses"]
    assert address["targetRef"]["uid"] == own.json("node/node-1")["metadata"]["uid"]
    assert own.json("cm/notes")["data"] == {"uid": old_node}


def test_a_real_clusters_objects_get_what_they_lack(own):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "gone", "uid": str(uuid4())}
    pod = held("v1", "Pod", "web", {"namespace": "shop", "ownerReferences": [owner]}, spec=SPEC | {"nodeName": "far"})
    service = held("v1", "Service", "web", spec={"clusterIP": "172.20.0.9", "ports": [{"port": 80}]})

    said = own("snapshot", "load", "-", input=text({"apiVersion": "v1", "kind": "List", "items": [pod, service, pod]}))
    own("clock", "advance", "10m")

    assert all(each in said for each in ("namespace/shop", "node/far", "ReplicaSet/gone", "new addresses"))
    [found] = own.json("pods", "-A")["items"]
    assert (found["metadata"]["uid"], found["status"]["phase"]) == (pod["metadata"]["uid"], "Running")
    assert own.json("svc/web")["spec"]["clusterIP"].startswith("10.96.")


def test_what_could_run_or_call_out_needs_trust(own):
    webhook = {"clientConfig": {"service": {"name": "a", "namespace": "b"}}, "conversionReviewVersions": ["v1"]}
    loadable = [
        held("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "hook"),
        held("node.k8s.io/v1", "RuntimeClass", "harmless", handler="process"),
        held("v1", "PodTemplate", "aliased", template={"spec": SPEC | {"runtimeClassName": "harmless"}}),
        held("v1", "PodTemplate", "direct", template={"spec": SPEC | {"runtimeClassName": "process"}}),
    ]
    others = [
        held("apiregistration.k8s.io/v1", "APIService", "v1.b.example"),
        held("mkp.local/v1", "Runbook", "mend"),
        held("mkp.local/v1", "PodBehavior", "own-command", spec={"run": {}}),
        held("mkp.local/v1", "PodBehavior", "program", spec={"run": {"command": ["true"]}}),
        held("mkp.local/v1", "PodBehavior", "maker", spec={"creates": [held("v1", "ConfigMap", "made")]}),
        definition("b.example", conversion={"strategy": "Webhook", "webhook": webhook}),
        held("b.example/v1", "Toy", "top"),
    ]

    said = own("snapshot", "load", "-", input=text(*loadable, *others, held("v1", "ConfigMap", "plain")))

    assert said.startswith("Loaded 1 object.\nLeft out, unless you load with --trust:")
    assert all(f"{each['kind']}/{each['metadata']['name']}: " in said for each in (*loadable, *others))
    assert own("snapshot", "load", "-", "--trust", input=text(*loadable)).startswith("Loaded 4 objects.")
    later = held("v1", "Pod", "later", spec=SPEC | {"runtimeClassName": "harmless"})
    assert "Pod/later: it runs real programs" in own("snapshot", "load", "-", input=text(later))


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        ([held("v1", "Pod", "p", spec={"containers": []})], "<stdin>:3: Pod/p: spec.containers: Required"),
        ([held("v1", "Pod", "p", spek={})], "<stdin>:3: Pod/p: spek: unknown field"),
        ([held("v1", "Secret", "s", {"uid": ""})], "use mkp apply"),
        ([held("v1", "ConfigMap", "good")], "the object at line 1 has it too"),
        ([held("c.example/v1", "Toy", "t")], "needs its CustomResourceDefinition"),
        ([held("d.example/v1", "Toy", "t", size="big"), definition("d.example")], "<stdin>:3: Toy/t: size: Invalid"),
        ([HEADER | {"format": 2}], "reads format 1, not 2"),
        ([HEADER | {"objects": 5}], "5 were saved, but 1 follow"),
        ([HEADER | {"time": "noon"}], "time: expected a time"),
        ([HEADER | {"time": "2200-01-01T00:00:00Z"}], "mkp clock advance"),
    ],
)
def test_a_bad_file_loads_nothing(mkp, bad, complaint):
    assert complaint in mkp.fails("snapshot", "load", "-", input=text(held("v1", "ConfigMap", "good"), *bad))
    assert "not found" in mkp.fails("get", "cm/good")
    assert "d.example" not in mkp("get", "crds", "-o", "name")


@pytest.mark.parametrize("path", ["/restore", "/clock"])
async def test_a_rule_for_all_paths_is_not_enough(server, client, path):
    rbac = "rbac.authorization.k8s.io"
    role = {"rules": [{"nonResourceURLs": ["*"], "verbs": ["*"]}]}
    binding = {"roleRef": {"kind": "ClusterRole", "name": "paths"}, "subjects": [{"kind": "User", "name": "ada"}]}
    for resource, body in (("clusterroles", role), ("clusterrolebindings", binding)):
        data = json.dumps(body | {"metadata": {"name": "paths"}}).encode()
        await client.send(Request(verb="create", api_version=f"{rbac}/v1", resource=resource, body=data))
    with pytest.raises(Forbidden, match='cannot \\* resource "\\*"'):
        await Client(LocalTransport(server, User("ada", ()))).send(Request(verb="create", path=path, body=b"[]"))
