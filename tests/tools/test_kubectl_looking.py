"""The commands of kubectl that read, and those about access."""

import re

from minikube_py import KUBERNETES_VERSION
from minikube_py.api.addons.mkp_v1 import PodBehavior
from tests.support.processes import wait_for


def rows(table):
    return [re.split(r" {2,}", line.strip()) for line in table.splitlines()]


def test_version_and_discovery(kubectl):
    assert KUBERNETES_VERSION in kubectl.json("version")["serverVersion"]["gitVersion"]
    assert ["deployments", "deploy", "apps/v1", "true", "Deployment"] in rows(kubectl("api-resources"))


def test_get(kubectl, web):
    heading, *pods = rows(kubectl("get", "pods", "-o", "wide", "--chunk-size=1"))
    assert heading == ["NAME", "READY", "STATUS", "RESTARTS", "AGE", "IP", "NODE", "NOMINATED NODE", "READINESS GATES"]
    assert [pod[1:4] for pod in pods] == [["1/1", "Running", "0"]] * 2
    assert set(re.findall(r"^([a-z.]+)/", kubectl("get", "all"), re.M)) == {"pod", "deployment.apps", "replicaset.apps"}


def test_get_sorts_by_a_field_that_is_no_column(kubectl):
    for name, rank in [("a", 2), ("b", 1)]:
        kubectl("create", "secret", "generic", name, f"--from-literal=rank={rank}")
    assert [row[0] for row in rows(kubectl("get", "secrets", "--sort-by=.data.rank"))] == ["NAME", "b", "a"]


def test_get_lists_every_resource(kubectl):
    resources = kubectl("api-resources", "--verbs=list", "-o", "name").split()
    result = kubectl.run("get", ",".join(resources))
    assert (result.returncode, "node/node-1" in result.stdout) == (0, True), result.stderr


def test_get_watches(kubectl):
    kubectl("create", "secret", "generic", "first")
    lines = kubectl.spawn("get", "secrets", "-w", "--output-watch-events").stdout
    assert lines.readline().split() == ["EVENT", "NAME", "TYPE", "DATA", "AGE"]
    assert lines.readline().split()[:2] == ["ADDED", "first"]
    kubectl("create", "secret", "generic", "second", "--from-literal=a=b")
    kubectl("delete", "secret", "first")
    assert lines.readline().split()[:4] == ["ADDED", "second", "Opaque", "1"]
    assert lines.readline().split()[:2] == ["DELETED", "first"]


def test_describe_follows_a_deployment_down_to_its_nodes(kubectl, web):
    assert re.search(r"NewReplicaSet: +web-\w+ \(2/2 replicas created\)", kubectl("describe", "deployment/web"))
    assert "2 Running / 0 Waiting" in kubectl("describe", "replicasets")
    pod = kubectl.json("get", "pods")["items"][0]
    assert re.search(r"Status: +Running", kubectl("describe", "pod", pod["metadata"]["name"]))
    assert pod["metadata"]["name"] in kubectl("describe", "node", pod["spec"]["nodeName"])


def test_events_are_shown_in_the_order_in_which_they_happened(kubectl, web):
    wait_for(lambda: len(re.findall("Normal +(Scheduled|Pulled|Created|Started)", kubectl("get", "events"))) == 8)
    story = ["Scheduled", "Pulled", "Created", "Started"]
    assert re.findall(r"Normal +(\w+)", kubectl("describe", "pods", "-l", "app=web", "--show-events")) == story * 2
    assert wait_for(lambda: kubectl.run("events", "--for", "deployment/web").stdout).count("ScalingReplicaSet") == 1


def test_describe_many_kinds(kubectl, namespace):
    generators = {
        "configmap": "configmap it",
        "secret": "secret generic it",
        "service": "service clusterip it --tcp=80",
        "serviceaccount": "serviceaccount it",
        "job": "job it --image=busybox",
        "cronjob": "cronjob it --image=busybox --schedule=@daily",
        "ingress": "ingress it --rule=a.example/=it:80",
        "quota": "quota it --hard=pods=5",
        "pdb": "pdb it --selector=a=b --min-available=1",
        "role": "role it --verb=get --resource=pods",
        "rolebinding": "rolebinding it --role=it --user=ann",
    }
    for generator in generators.values():
        kubectl("create", *generator.split())
    described = kubectl("describe", f"namespace/{namespace}", *(f"{kind}/it" for kind in generators))
    assert len(re.findall(r"^Name: +it$", described, re.M)) == len(generators)
    assert "error" not in described


def test_explain(kubectl):
    assert "FIELD: replicas <integer>" in kubectl("explain", "deployment.spec.replicas")
    assert "name\t<string> -required-" in kubectl("explain", "pods.spec.containers", "--recursive")


def test_wait(kubectl, web):
    assert kubectl("wait", "pods", "--all", "--for=condition=Ready").count("condition met") == 2
    assert "timed out" in kubectl.fails("wait", "deployment/web", "--for=condition=Available=false", "--timeout=1s")


def test_logs(kubectl, namespace):
    spec = {"match": {"namespace": namespace}, "logs": ["one", "two"]}
    rule = {"apiVersion": PodBehavior.RESOURCE.api_version, "kind": "PodBehavior", "metadata": {"name": namespace}}
    kubectl("apply", "-f", "-", input=rule | {"spec": spec})
    kubectl("run", "talker", "--image=busybox")
    kubectl("wait", "pod/talker", "--for=condition=Ready")
    followed = kubectl.spawn("logs", "talker", "--follow").stdout
    assert [followed.readline(), followed.readline()] == ["one\n", "two\n"]
    assert re.fullmatch(r"\d{4}-\S+Z two\n", kubectl("logs", "talker", "--tail=1", "--timestamps"))
    assert "previous terminated container" in kubectl.fails("logs", "talker", "--previous")
    kubectl("delete", "pod/talker")
    assert followed.read() == ""


def test_top(kubectl, web):
    assert [row[0] for row in rows(kubectl("top", "nodes"))] == ["NAME", "node-1", "node-2", "node-3"]
    assert [row[1] for row in rows(kubectl("top", "pods", "--containers"))] == ["NAME", "web", "web"]


def test_whoami(kubectl):
    assert kubectl.json("auth", "whoami")["status"]["userInfo"]["username"] == "admin"
    other = kubectl.json("auth", "whoami", "--as=ann", "--as-group=team")["status"]["userInfo"]
    assert other == {"username": "ann", "groups": ["team", "system:authenticated"]}


def test_can_i_agrees_with_what_happens(kubectl):
    kubectl("create", "rolebinding", "ann", "--clusterrole=view", "--user=ann")
    assert kubectl("auth", "can-i", "list", "serviceaccounts", "--as=ann") == "yes\n"
    assert kubectl("get", "serviceaccounts", "-o", "name", "--as=ann") == "serviceaccount/default\n"
    assert kubectl.run("auth", "can-i", "list", "secrets", "--as=ann").stdout == "no\n"
    assert 'User "ann" cannot list resource "secrets"' in kubectl.fails("get", "secrets", "--as=ann")
    assert "deployments.apps" in kubectl("auth", "can-i", "--list", "--as=ann")


def test_a_token_lasts_as_long_as_its_account(kubectl, namespace):
    kubectl("create", "serviceaccount", "robot")
    whoami = ("auth", "whoami", "--token", kubectl("create", "token", "robot", "--duration=10m").strip())
    assert f"system:serviceaccount:{namespace}:robot" in kubectl(*whoami)
    kubectl("delete", "serviceaccount", "robot")
    assert "Unauthorized" in kubectl.fails(*whoami)
