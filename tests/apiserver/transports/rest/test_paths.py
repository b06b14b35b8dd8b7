import re

from prometheus_client.parser import text_string_to_metric_families

from minikube_py.api.encoding.schema import Schema
from minikube_py.api.meta.resources import Resource
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.store.contract import StoreError
from tests.support.rawhttp import labelled

MAPS = "/api/v1/namespaces/default/configmaps"


class Widgets(Strategy):
    has_builtin_schema = False
    resource = Resource("toys.example.com/v1", "Widget", "widgets")

    def __init__(self, field):
        self.schema = Schema({"type": "object", "properties": {field: {"type": "integer"}}})


async def urls(http):
    return {name: each["serverRelativeURL"] for name, each in (await http.get("/openapi/v3")).json["paths"].items()}


async def samples(http, name):
    families = text_string_to_metric_families((await http.get("/metrics")).body.decode())
    return [sample for family in families for sample in family.samples if sample.name == name]


async def test_every_group_version_has_a_document_with_no_loose_reference(http, api_server):
    index = await urls(http)
    assert len(index) == len(api_server.catalog.api_versions)
    for url in index.values():
        answer = await http.get(url)
        wanted = set(re.findall(r'"#/components/schemas/([^"]+)"', answer.body.decode()))
        assert wanted == answer.json["components"]["schemas"].keys(), url


async def test_swagger_has_no_loose_reference_and_no_operation_twice(http):
    answer = await http.get("/openapi/v2")

    wanted = set(re.findall(r'"\$ref":"([^"]+)"', answer.body.decode()))
    assert wanted == {f"#/definitions/{name}" for name in answer.json["definitions"]}
    operations = re.findall(rb'"operationId":"(\w+)"', answer.body)
    assert len(operations) == len(set(operations))


async def test_documents_follow_resources_that_come_change_and_go(http, api_server):
    before, name = await urls(http), "apis/toys.example.com/v1"

    api_server.catalog.add(Widgets("size"))
    first = (await urls(http))[name]
    api_server.catalog.add(Widgets("weight"))
    second = (await urls(http))[name]
    document = (await http.get(second)).json
    api_server.catalog.remove(Widgets.resource)

    assert first != second
    widget = document["components"]["schemas"]["com.example.toys.v1.Widget"]
    assert widget["properties"].keys() == {"apiVersion", "kind", "metadata", "weight"}
    patch = document["paths"][f"/{name}/namespaces/{{namespace}}/widgets/{{name}}"]["patch"]
    assert "application/strategic-merge-patch+json" not in patch["requestBody"]["content"]
    assert await urls(http) == before
    for gone in (second, f"/{name}", "/apis/toys.example.com"):
        assert (await http.get(gone)).code == 404


async def test_every_listed_path_answers(http):
    for path in (await http.get("/")).json["paths"]:
        assert (await http.get(path)).code == 200, path


async def test_a_failed_write_is_ill_health_until_one_succeeds(http, store, monkeypatch):
    async def full_disk(write, guards):
        raise StoreError("no space left")

    with monkeypatch.context() as patched:
        patched.setattr(store, "commit", full_disk)
        assert (await http("POST", MAPS, labelled("a"))).code == 503

    answer = await http.get("/readyz")
    failures = [line for line in answer.body.splitlines() if not line.startswith(b"[+]")]
    assert (answer.code, failures) == (500, [b"[-]etcd failed: reason withheld", b"readyz check failed"])
    assert (await http.get("/readyz?exclude=etcd")).code == 200
    await http("POST", MAPS, labelled("a"))
    assert (await http.get("/readyz")).body == b"ok"


async def test_metrics_show_objects_and_open_watches(http):
    await http("POST", MAPS, labelled("a"))
    stored = len((await http.get("/api/v1/configmaps")).json["items"])

    async with http.open("GET", f"{MAPS}?watch=1"):
        [watch] = await samples(http, "apiserver_longrunning_requests")
    objects = {each.labels["resource"]: each.value for each in await samples(http, "apiserver_storage_objects")}

    assert (watch.labels["resource"], watch.labels["scope"], watch.value) == ("configmaps", "namespace", 1)
    assert objects["configmaps"] == stored


async def test_callers_cannot_multiply_the_series(http):
    for number in range(5):
        for path in (f"/x{number}", f"/api/v1/x{number}", f"{MAPS}/a/x{number}", f"/apis/x{number}/v1/things"):
            await http.get(path)

    refused = [each for each in await samples(http, "apiserver_request_total") if each.labels["code"] == "404"]

    assert [each.value for each in refused] == [20]
