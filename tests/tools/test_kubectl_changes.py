"""The commands of kubectl that write."""

import sys

import pytest
import yaml

APPLY = ("apply", "-f", "-")
SERVER_SIDE = (*APPLY, "--server-side")


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"set": "a"}}, "data": data}


def listed(*items):
    return {"apiVersion": "v1", "kind": "List", "items": list(items)}


def container(deployment):
    return deployment["spec"]["template"]["spec"]["containers"][0]


def variables(deployment):
    return {each["name"]: each["value"] for each in container(deployment)["env"]}


def test_apply_says_what_it_did(kubectl, deployment):
    assert kubectl(*APPLY, input=deployment()) == "deployment.apps/web created\n"
    assert kubectl(*APPLY, input=deployment()) == "deployment.apps/web unchanged\n"
    assert kubectl(*APPLY, input=deployment("nginx:2")) == "deployment.apps/web configured\n"


@pytest.mark.parametrize("apply", [APPLY, SERVER_SIDE], ids=["client-side", "server-side"])
def test_apply_removes_what_left_the_file_and_keeps_what_others_set(kubectl, deployment, apply):
    kubectl(*apply, input=deployment(A="1", B="2"))
    kubectl("set", "env", "deployment/web", "THEIRS=3")
    assert variables(kubectl.json(*apply, input=deployment(A="1"))) == {"A": "1", "THEIRS": "3"}


def test_the_move_to_server_side_apply_and_back(kubectl, deployment):
    kubectl(*APPLY, input=deployment(A="1", B="2"))
    kubectl(*SERVER_SIDE, input=deployment("nginx:2", A="1"))
    moved = kubectl.json("get", "deployment/web", "--show-managed-fields")
    assert (container(moved)["image"], variables(moved)) == ("nginx:2", {"A": "1"})
    assert "kubectl-client-side-apply" not in {each["manager"] for each in moved["metadata"]["managedFields"]}
    assert variables(kubectl.json(*APPLY, input=deployment(C="3"))) == {"C": "3"}


def test_a_conflict_names_the_field_and_its_owner(kubectl):
    kubectl(*SERVER_SIDE, "--field-manager=first", input=config_map("c", key="1"))
    assert 'conflict with "first": .data.key' in kubectl.fails(*SERVER_SIDE, input=config_map("c", key="2"))
    assert kubectl.json(*SERVER_SIDE, "--force-conflicts", input=config_map("c", key="2"))["data"] == {"key": "2"}


def test_kubectl_and_mkp_take_turns(kubectl, deployment, tools_cluster, namespace):
    kubectl(*APPLY, input=deployment(A="1"))
    tools_cluster.mkp(*APPLY, "-n", namespace, input=yaml.safe_dump(deployment(B="2")))
    assert variables(kubectl.json("get", "deployment/web")) == {"B": "2"}
    assert kubectl.run(*APPLY, input=deployment(C="3")).stdout == "deployment.apps/web configured\n"
    assert variables(kubectl.json("get", "deployment/web")) == {"C": "3"}


def test_prune_deletes_what_left_the_list(kubectl):
    both = listed(config_map("kept", a="1"), config_map("dropped"))
    assert kubectl(*APPLY, input=both) == "configmap/kept created\nconfigmap/dropped created\n"
    pruned = kubectl.run(*APPLY, "--prune", "-l", "set=a", input=listed(config_map("kept", a="1")))
    assert (pruned.returncode, pruned.stdout) == (0, "configmap/kept unchanged\nconfigmap/dropped pruned\n")
    assert kubectl("get", "configmaps", "-l", "set=a", "-o", "name") == "configmap/kept\n"


def test_apply_a_kustomization(kubectl, tmp_path):
    generator = {"configMapGenerator": [{"name": "made", "literals": ["a=b"]}]}
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(generator))
    assert kubectl.json("apply", "-k", ".")["data"] == {"a": "b"}


def test_mistakes_in_a_manifest_are_named(kubectl, deployment):
    typo = deployment()
    typo["spec"]["replica"] = 1
    assert 'unknown field "spec.replica"' in kubectl.fails(*APPLY, input=typo)
    assert 'Warning: unknown field "spec.replica"' in kubectl.run(*APPLY, "--validate=warn", input=typo).stderr
    assert "spec.replicas: Invalid value: -1" in kubectl.fails(*APPLY, input=deployment(replicas=-1))


@pytest.mark.parametrize("mode", ["--server-side=false", "--server-side=true"])
def test_diff_shows_a_change_without_making_it(kubectl, mode):
    kubectl(*APPLY, mode, input=config_map("c", key="old"))
    changed = kubectl.run("diff", "-f", "-", mode, input=config_map("c", key="new"))
    assert (changed.returncode, "-  key: old\n+  key: new\n" in changed.stdout) == (1, True)
    assert kubectl("diff", "-f", "-", mode, input=config_map("c", key="old")) == ""


@pytest.mark.parametrize(
    ("generator", "path", "value"),
    [
        ("deployment {} --image=nginx --replicas=0", ".spec.replicas", "0"),
        ("configmap {} --from-literal=a=b", ".data.a", "b"),
        ("secret generic {} --from-literal=a=b", ".data.a", "Yg=="),
        (
            "secret docker-registry {} --docker-username=u --docker-password=p",
            ".type",
            "kubernetes.io/dockerconfigjson",
        ),
        ("job {} --image=busybox", ".spec.backoffLimit", "6"),
        ("cronjob {} --image=busybox --schedule=@daily", ".spec.concurrencyPolicy", "Allow"),
        ("service clusterip {} --tcp=80:http", ".spec.ports[0].targetPort", "http"),
        ("service nodeport {} --tcp=80:8080", ".spec.ports[0].targetPort", "8080"),
        ("service loadbalancer {} --tcp=80", ".spec.allocateLoadBalancerNodePorts", "true"),
        ("service externalname {} --external-name=db.example", ".spec.externalName", "db.example"),
        ("serviceaccount {}", ".kind", "ServiceAccount"),
        ("role {} --verb=get --resource=pods", ".rules[0].apiGroups", '[""]'),
        ("rolebinding {} --clusterrole=view --user=ann", ".subjects[0].name", "ann"),
        ("clusterrole {} --verb=get --non-resource-url=/logs", ".rules[0].nonResourceURLs[0]", "/logs"),
        ("clusterrolebinding {} --clusterrole=view --group=nobody", ".roleRef.name", "view"),
        ("ingress {} --rule=a.example/=web:80", ".spec.rules[0].http.paths[0].backend.service.port.number", "80"),
        ("quota {} --hard=cpu=0.5", ".spec.hard.cpu", "500m"),
        ("pdb {} --selector=app=web --min-available=50%", ".spec.minAvailable", "50%"),
        ("priorityclass {} --value=-5", ".value", "-5"),
    ],
)
def test_the_generators_of_create(kubectl, namespace, generator, path, value):
    assert kubectl("create", *generator.format(namespace).split(), "-o", f"jsonpath={{{path}}}") == value


def test_run_expose_and_autoscale(kubectl, web):
    assert kubectl.json("run", "alone", "--image=busybox")["spec"]["serviceAccountName"] == "default"
    assert kubectl.json("expose", "deployment/web")["spec"]["clusterIP"].startswith("10.96.")
    assert kubectl.json("autoscale", "deployment/web", "--max=5", "--cpu=50%")["spec"]["maxReplicas"] == 5


def test_edit_and_replace(kubectl, tmp_path):
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import pathlib, sys\nf = pathlib.Path(sys.argv[1])\nf.write_text(f.read_text().replace('old', 'new'))"
    )
    stale = kubectl.json("create", "-f", "-", input=config_map("c", key="old"))
    assert kubectl.json("edit", "configmap/c", KUBE_EDITOR=f"{sys.executable} {editor}")["data"] == {"key": "new"}
    assert "(Conflict)" in kubectl.fails("replace", "-f", "-", input=stale)
    assert kubectl.json("replace", "-f", "-", input=config_map("c", other="1"))["data"] == {"other": "1"}


def test_label_and_annotate(kubectl):
    kubectl(*APPLY, input=config_map("c"))
    assert kubectl.json("label", "configmap/c", "tier=db", "set-")["metadata"]["labels"] == {"tier": "db"}
    assert kubectl.json("annotate", "configmap/c", "note=é")["metadata"]["annotations"]["note"] == "é"


def test_scale(kubectl, web):
    kubectl("scale", "deployment/web", "--replicas=3")
    assert "was 3" in kubectl.fails("scale", "deployment/web", "--current-replicas=2", "--replicas=4")
    kubectl("scale", "deployment/web", "--current-replicas=3", "--replicas=4")
    assert "condition met" in kubectl("wait", "deployment/web", "--for=jsonpath={.status.readyReplicas}=4")


def test_rollout(kubectl, web):
    kubectl("rollout", "pause", "deployment/web")
    kubectl("set", "image", "deployment/web", "web=nginx:2")
    kubectl("rollout", "resume", "deployment/web")
    assert kubectl("rollout", "status", "deployment/web").endswith("successfully rolled out\n")
    assert "nginx:2" in kubectl("rollout", "history", "deployment/web", "--revision=2")
    for change in ("undo", "restart"):
        kubectl("rollout", change, "deployment/web")
        kubectl("rollout", "status", "deployment/web")
    assert container(kubectl.json("get", "deployment/web"))["image"] == "nginx:1"
    history = kubectl("rollout", "history", "deployment/web").strip().splitlines()
    assert [line.split()[0] for line in history[2:]] == ["2", "3", "4"]


def test_delete(kubectl, web):
    assert "(server dry run)" in kubectl("delete", "deployment/web", "--dry-run=server")
    assert kubectl("get", "deployments", "-o", "name") == "deployment.apps/web\n"
    kubectl("delete", "deployment/web", "--cascade=orphan")
    assert len(kubectl.json("get", "pods")["items"]) == 2
    kubectl("delete", "replicasets", "--all", "--cascade=foreground")
    assert kubectl.json("get", "pods")["items"] == []
    assert 'deployments.apps "web" not found' in kubectl.fails("delete", "deployment/web")


@pytest.mark.parametrize(
    ("command", "answer"),
    [("exec deployment/web -- nginx -v", "this pod is simulated"), ("attach deployment/web", "is simulated")],
)
def test_there_is_no_process_to_reach(kubectl, web, command, answer):
    assert answer in kubectl.fails(*command.split())
