import json

import pytest

from minikube_py.actions.manifests.documents import BadManifests, parse_manifests
from minikube_py.actions.manifests.files import MAX_FILE_BYTES, read_manifests
from minikube_py.api.encoding.yaml import load_all
from tests.support.manifests import WEB, config_map, planned


def names(reading):
    assert reading.mistakes == []
    return [manifest.name for manifest in reading.manifests]


def test_a_folder_is_read_in_order_and_subfolders_on_request(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "b.yml").write_text(config_map("b") + config_map("c"))
    (tmp_path / "a.json").write_text(json.dumps(load_all(config_map("a").encode())[0], indent="\t"))
    (tmp_path / "all-commented-out.yaml").write_text("# nothing\n")
    (tmp_path / "README.md").write_text("not: [yaml")
    (tmp_path / "sub/d.yaml").write_text(config_map("d"))
    assert names(read_manifests([str(tmp_path)])) == ["a", "b", "c"]
    assert names(read_manifests([str(tmp_path)], recursive=True)) == ["a", "b", "c", "d"]


def test_stray_files_in_a_folder_are_passed_over_aloud(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/x.yml").write_text("a: 1")
    (tmp_path / "._a.yaml").write_bytes(b"\0\5\26\7")
    for name in ("a.yaml", "a.yaml~", "B.YAML", "c.yaml.txt"):
        (tmp_path / name).write_text(config_map(name[0].lower()))
    reading = read_manifests([str(tmp_path)], recursive=True)
    assert names(reading) == ["a"]
    assert [each.file for each in reading.cautions] == [f"{tmp_path}/{n}" for n in ("._a.yaml", "B.YAML", "c.yaml.txt")]


@pytest.mark.parametrize(
    ("name", "tool"),
    [("Chart.yaml", "helm template FOLDER | mkp apply -f -"), ("kustomization.yaml", "mkp apply -k FOLDER")],
)
def test_a_folder_that_is_for_another_tool_is_one_mistake(tmp_path, name, tool):
    for each in (name, "values.yaml"):
        (tmp_path / each).write_text("a: 1")
    [mistake] = read_manifests([str(tmp_path)]).mistakes
    assert tool in mistake.problem


def test_lists_are_opened():
    inner = "{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: a}}]}"
    text = f"apiVersion: v1\nkind: List\nitems:\n- {inner}\n- {{apiVersion: v1, kind: Secret, metadata: {{name: b}}}}"
    found = parse_manifests(text.encode()).manifests
    assert [(each.kind, each.name, each.place.line) for each in found] == [("ConfigMap", "a", 4), ("Secret", "b", 5)]


def test_every_unreadable_source_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bare").mkdir()
    (tmp_path / "empty.yaml").write_text("---\n# only a comment\n")
    with open("huge.yaml", "wb") as huge:
        huge.truncate(MAX_FILE_BYTES + 1)
    assert list(map(str, read_manifests(["gone.yaml", "empty.yml", "empty.yaml", "bare", "huge.yaml"]).mistakes)) == [
        "gone.yaml: no such file or directory",
        'empty.yml: no such file or directory (did you mean "empty.yaml"?)',
        "empty.yaml: there are no objects in it",
        "bare: there is no .yaml, .yml or .json file in this folder (-R looks in its subfolders too)",
        "huge.yaml: the file is larger than 64 MiB",
    ]


CONTAINER = "Deployment/web: spec.template.spec.containers[0]"
MISTAKES = [
    ("replicas:", "replica:", '7: Deployment/web: spec.replica: unknown field (did you mean "replicas"?)'),
    ("s: 2", "s: two", "7: Deployment/web: spec.replicas: expected integer, got string"),
    ("s: 2", "s: '2'", "7: Deployment/web: spec.replicas: expected integer, got string (leave out the quotes)"),
    ("s: 2", "s: -1", "7: Deployment/web: spec.replicas: Invalid value: -1: must be greater than or equal to 0"),
    ("nginx:1.27", "on", f"17: {CONTAINER}.image: expected string, got boolean (put it in quotes)"),
    ("image: nginx:1.27", "# none", f"16: {CONTAINER}.image: Required value"),
    (
        "          image",
        "      image",
        "18: this line is indented more than line 17, which has its value already; line the two up",
    ),
    (
        "resources:\n            requests",
        "# none\n          requests",
        f"19: {CONTAINER}.requests: unknown field (does it belong under spec.template.spec.containers[0].resources?)",
    ),
    (
        "        app: web",
        "        app: wbe",
        '12: Deployment/web: spec.template.metadata.labels: Invalid value: {"app":"wbe"}: '
        "`selector` does not match template `labels`",
    ),
    (
        "apps/v1",
        "extensions/v1beta1",
        "1: Deployment/web: apiVersion: Deployment was removed from extensions/v1beta1 in Kubernetes 1.16; "
        'use "apps/v1"',
    ),
    ("apps/v1", "v1", '1: Deployment/web: apiVersion: there is no Deployment in "v1" (did you mean "apps/v1"?)'),
    ("Deployment", "Deploymnet", '2: Deploymnet/web: kind: unknown kind (did you mean "Deployment"?)'),
    (
        "apps/v1\nkind: Deployment",
        "example.com/v1\nkind: Widget",
        "2: Widget/web: kind: example.com/v1 is not served: Widget needs its CustomResourceDefinition",
    ),
    ("apiVersion", "apiversion", '1: Deployment/web: apiVersion: required (is "apiversion" meant to be it?)'),
    ("  name: web\n", "", "3: Deployment: metadata.name: required"),
    ("  name: web", "  name: 7", "4: Deployment: metadata.name: expected string, got integer (put it in quotes)"),
    (
        "  name: web",
        "  generateName: web-",
        "4: Deployment: metadata.generateName: a name is needed, to find the object again",
    ),
    (
        "  name: web",
        "  name: web\n  namespace: nowhere",
        '5: Deployment/web: metadata.namespace: namespaces "nowhere" not found',
    ),
    ("  replicas: 2", "  replicas: 2\n  replicas: 3", '8: duplicate key "replicas" (first on line 7)'),
    ("  replicas", "\treplicas", "7: a tab is used to indent; YAML allows only spaces"),
    (
        "10m",
        "1 core",
        f'19: {CONTAINER}.resources.requests.cpu: "1 core" is not a quantity, such as 2, 500m, 64Mi or 1G',
    ),
    (
        "requests: {cpu: 10m}",
        "args: [a]",
        f"19: {CONTAINER}.resources.args: unknown field (does it belong under spec.template.spec.containers[0]?)",
    ),
    ("image: nginx:1.27", "args: a b", f'17: {CONTAINER}.args: expected array, got string (start each item with "- ")'),
    (
        "s: 2",
        "s: ${N}",
        "7: Deployment/web: spec.replicas: expected integer, got string "
        "(mkp does not fill in variables; pipe the file through envsubst)",
    ),
    ("\nmetadata", "\nmetdata", '1: Deployment: metadata: required (is "metdata" meant to be it?)'),
    ("  name: web\n  labels", "name: web\nlabels", "4: Deployment: name: it belongs under metadata; indent it"),
    (WEB, "404: Not Found", "1: this is no Kubernetes object: it has neither apiVersion nor kind"),
    (WEB, "kind: List\nitem: []", '1: List: items: required (is "item" meant to be it?)'),
    (WEB, "just words", "1: expected an object with apiVersion and kind, got string"),
    (WEB, "kind: List\nitems: 3", "2: List: items: expected array, got integer"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[each[2][:60] for each in MISTAKES])
async def test_a_mistake_is_placed_and_explained(client, old, new, message):
    with pytest.raises(BadManifests) as bad:
        await planned(client, WEB.replace(old, new))
    assert str(bad.value) == f"web.yaml:{message}"


async def test_a_namespace_that_cannot_be(client):
    with pytest.raises(BadManifests, match=r'metadata\.namespace: "a/b": a lowercase RFC 1123 label'):
        await planned(client, config_map("a", metadata="namespace: a/b"))


async def test_all_mistakes_are_found_at_once(client):
    with pytest.raises(BadManifests) as bad:
        await planned(client, config_map("a", "{x: 1, z: 2}") + "---\nkind: Pod\nmetadata: {name: p}")
    assert [(each.line, each.field) for each in bad.value.mistakes] == [(5, "data.x"), (5, "data.z"), (7, "apiVersion")]
