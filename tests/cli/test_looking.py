"""get, describe, tree and events."""

import json
import re

import pytest

from minikube_py.api.encoding.yaml import load_all
from tests.support.samples import deployment_manifest, pod_spec

HOSTILE = "[red]\x1b]0;title\x07\x9b2J\r"


def config_map(mkp, name, data=None, **metadata):
    return mkp.send("create", "v1", "configmaps", {"metadata": {"name": name, **metadata}, "data": data})


def event(mkp, name, subject, **fields):
    about = {"kind": "ConfigMap", "name": subject, "namespace": mkp.namespace}
    body = {"metadata": {"name": name}, "involvedObject": about, "type": "Normal", "reason": name} | fields
    mkp.send("create", "v1", "events", body)


def rows(text):
    return [re.split(" {3,}", line) for line in text.splitlines()]


@pytest.fixture
def web(mkp):
    mkp.send("create", "apps/v1", "deployments", deployment_manifest(replicas=2))
    mkp("rollout", "status", "deploy/web")


def test_tables(mkp, web):
    heading, row = rows(mkp("get", "deploy"))
    assert (heading, row[:4]) == (["NAME", "READY", "UP-TO-DATE", "AVAILABLE", "AGE"], ["web", "2/2", "2", "2"])

    heading, row, _ = rows(mkp("get", "po", "-o", "wide", "-L", "app", "--show-labels"))
    shown = dict(zip(heading, row, strict=True))
    assert (shown["STATUS"], shown["NODE"][:5], shown["APP"]) == ("Running", "node-", "web")
    assert shown["LABELS"].startswith("app=web,pod-template-hash=")

    tables = [rows(each) for each in mkp("get", "all").split("\n\n")]
    assert [each[1][0].partition("/")[0] for each in tables] == ["pod", "deployment.apps", "replicaset.apps"]

    ours = f"metadata.namespace={mkp.namespace}"
    assert rows(mkp("get", "deploy", "-A", "--no-headers", "--field-selector", ours))[0][:2] == [mkp.namespace, "web"]


def test_formats(mkp):
    config_map(mkp, "a", {"answer": "yes"}, labels={"app": "web"})
    config_map(mkp, "b", labels={"app": "web"})

    assert load_all(mkp("get", "cm/a", "-o", "yaml").encode()) == [mkp.json("cm", "a")]
    assert "managedFields" not in mkp.json("cm/a")["metadata"]
    assert "managedFields" in mkp.json("cm/a", "--show-managed-fields")["metadata"]
    assert [each["kind"] for each in mkp.json("cm", "-l", "app=web")["items"]] == ["ConfigMap"] * 2
    assert mkp("get", "cm", "-l=app=web", "-oname") == "configmap/a\nconfigmap/b\n"
    assert mkp("get", "cm/a", "-o", "jsonpath={.data.answer}") == "yes"
    columns = "custom-columns=N:.metadata.name,A:.data.answer"
    assert mkp("get", "cm", "a", "b", "-o", columns) == "N     A\na     yes\nb     <none>\n"
    assert "unknown output format" in mkp.fails("get", "cm", "-o", "xml")


def test_sorting_compares_amounts_by_value(mkp):
    for name, size in {"a": "1Gi", "b": "900Mi", "c": "2"}.items():
        config_map(mkp, name, {"size": size}, labels={"app": "web"})
    assert [row[0] for row in rows(mkp("get", "cm", "-l", "app", "--sort-by", ".data.size"))] == ["NAME", *"cba"]


def test_what_is_missing(mkp):
    config_map(mkp, "a")
    result = mkp.run("get", "cm", "nope", "a", "-o", "name")
    assert (result.exit_code, result.stdout) == (1, "configmap/a\n")
    assert result.stderr == 'Error from server (NotFound): configmaps "nope" not found\n'

    result = mkp.run("get", "pods")
    assert (result.exit_code, result.output) == (0, f"No resources found in {mkp.namespace} namespace.\n")
    assert mkp("get", "cm/nope", "--ignore-not-found") == ""
    assert mkp.json("pods")["items"] == []
    for command in (["get", "-w"], ["describe"], ["tree"]):
        assert "NotFound" in mkp.fails(*command, "cm/nope")


def test_an_argument_that_is_not_utf_8(mkp):
    for arguments in (["a\udcff"], ["-n", "a\udcff"], ["-l", "a\udcff"]):
        assert mkp.fails("get", "pods", *arguments) == 'error: "a\\udcff" is not UTF-8 text\n'


def test_a_manifest_can_name_the_objects(mkp, tmp_path):
    config_map(mkp, "a")
    manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
    assert mkp("get", "-f", "-", "-o", "name", input=manifest) == "configmap/a\n"
    assert "nope.yaml" in mkp.fails("get", "-f", tmp_path / "nope.yaml")


def test_watching(mkp):
    config_map(mkp, "a", labels={"app": "web"})
    watch = mkp.spawn("get", "cm", "-l", "app=web", "-w", "--output-watch-events")
    lines = (line.split()[:3] for line in watch.stdout)
    assert [next(lines), next(lines)] == [["EVENT", "NAME", "DATA"], ["ADDED", "a", "0"]]

    config_map(mkp, "unselected")
    mkp.send("patch", "v1", "configmaps", {"data": {"k": "v"}}, name="a", patch_type="merge")
    mkp.send("delete", "v1", "configmaps", name="a")
    assert [next(lines), next(lines)] == [["MODIFIED", "a", "1"], ["DELETED", "a", "1"]]


def test_text_in_objects_cannot_command_the_terminal(mkp):
    config_map(mkp, "a", {"k": HOSTILE}, annotations={"note": HOSTILE})
    event(mkp, "Hostile", "a", metadata={"name": "e"}, message=HOSTILE)
    formats = ["yaml", "json", "custom-columns=K:.data.k"]
    for command in (["describe", "cm/a"], ["events"], ["get", "ev"], *(["get", "cm/a", "-o", o] for o in formats)):
        output = mkp.run(*command).stdout_bytes.decode()
        assert "[red]" in output
        assert output.replace("\n", "").isprintable(), command
    assert mkp.json("cm/a")["data"]["k"] == mkp("get", "cm/a", "-o", "jsonpath={.data.k}") == HOSTILE


def test_describing_workloads(mkp, web):
    assert re.search(
        r"Replicas: +2 desired \| 2 updated \| 2 total \| 2 available \| 0 unavailable\n"
        r".*Image: +nginx:1.27\n.*OldReplicaSets: +<none>\nNewReplicaSet: +web-\w+ \(2/2 replicas created\)\n",
        mkp("describe", "deploy/web"),
        re.DOTALL,
    )
    assert "2 Running / 0 Waiting" in mkp("describe", "rs")
    assert len(re.findall("Controlled By: +ReplicaSet/web-", mkp("describe", "pod", "web-"))) == 2


def test_describing_a_pod_and_its_node(mkp):
    container = {
        "name": "web",
        "image": "nginx",
        "env": [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k", "optional": True}}}],
        "resources": {"requests": {"cpu": "8"}, "limits": {"cpu": "16"}},
        "livenessProbe": {"httpGet": {"port": 80}},
        "volumeMounts": [{"name": "scratch", "mountPath": "/tmp"}],
    }
    spec = pod_spec(containers=[container], nodeName="node-2", volumes=[{"name": "scratch", "emptyDir": {}}])
    mkp.send("create", "v1", "pods", {"metadata": {"name": "big"}, "spec": spec})
    mkp("wait", "pod/big", "--for", "condition=Ready")

    text = " ".join(mkp("describe", "pod/big").split())
    for part in (
        "State: Running Started:",
        "http-get http://:80/ delay=0s",
        "in secret 's'>",
        "/tmp from scratch (rw)",
    ):
        assert part in text
    assert re.search(rf"{mkp.namespace} +big +8 \(25%\) +16 \(50%\)", mkp("describe", "node", "node-2"))


def test_describing_other_kinds(mkp):
    mkp.send("create", "v1", "secrets", {"metadata": {"name": "s"}, "stringData": {"password": "hunter2"}})
    mkp.send("create", "v1", "services", {"metadata": {"name": "s"}, "spec": {"ports": [{"port": 80}]}})
    mkp.send(
        "create", "coordination.k8s.io/v1", "leases", {"metadata": {"name": "s"}, "spec": {"holderIdentity": "me"}}
    )

    text = " ".join(mkp("describe", "secret,svc,lease", "s").split())
    for part in ("password: 7 bytes", "TargetPort: 80/TCP", "Spec: Holder Identity: me", "Events: <none>"):
        assert part in text
    assert "hunter2" not in text and "aHVudGVyMg" not in text
    assert "Events" not in mkp("describe", "--show-events=false", "secret/s")


def test_events(mkp):
    config_map(mkp, "a")
    repeated = {"count": 3, "firstTimestamp": "2020-01-01T00:00:00Z", "lastTimestamp": "2020-01-03T00:00:00Z"}
    event(mkp, "later", "a", **repeated)
    event(mkp, "sooner", "a", lastTimestamp="2020-01-02T00:00:00Z", type="Warning")
    event(mkp, "elsewhere", "b")

    heading, sooner, later = rows(mkp("events", "--for", "cm/a"))
    assert heading == ["LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"]
    assert (sooner[1:], "(x3 over " in later[0]) == (["Warning", "sooner", "ConfigMap/a"], True)
    assert len(json.loads(mkp("events", "--types", "warning", "-o", "json"))["items"]) == 1
    assert re.findall("sooner|later|elsewhere", mkp("describe", "cm/a")) == ["sooner", "later"]

    watch = mkp.spawn("events", "--for", "cm/b", "-w", "--no-headers")
    assert "elsewhere" in watch.stdout.readline()
    event(mkp, "fresh", "b")
    assert "fresh" in watch.stdout.readline()


def test_the_tree_of_a_deployment(mkp, web):
    assert re.fullmatch(
        r"NAME +READY +STATUS +AGE\n"
        r"Deployment/web +2/2 .*\n"
        r"└─ ReplicaSet/web-\w+ +2/2 .*\n"
        r"   ├─ Pod/web-\S+ +1/1 +Running .*\n"
        r"   └─ Pod/web-\S+ +1/1 +Running .*\n",
        mkp("tree", "deploy/web"),
    )


def test_a_cycle_of_owners_ends(mkp):
    def owned_by(obj):
        return [{"apiVersion": "v1", "kind": "ConfigMap"} | {key: obj["metadata"][key] for key in ("name", "uid")}]

    b = config_map(mkp, "b", ownerReferences=owned_by(config_map(mkp, "a")))
    mkp.send("patch", "v1", "configmaps", {"metadata": {"ownerReferences": owned_by(b)}}, name="a", patch_type="merge")

    names = [re.split(r"(?<=\S)   ", line)[0] for line in mkp("tree", "cm/a").splitlines()[1:]]
    assert names == ["ConfigMap/a", "└─ ConfigMap/b", "   └─ ConfigMap/a (shown above)"]
