"""What is not a resource, and how requests and answers are spelt."""

import json

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.rawhttp import METADATA, METADATA_LIST, TABLE, labelled
from tests.support.samples import deployment_manifest

KIND = "x-kubernetes-group-version-kind"


@pytest.mark.parametrize("probe", ["healthz", "livez", "readyz"])
async def test_health(http, probe):
    for path in (f"/{probe}", f"/{probe}/ping", f"/{probe}/etcd"):
        answer = await http.get(path)
        assert (answer.code, answer.headers["Content-Type"], answer.body) == (200, "text/plain; charset=utf-8", b"ok")
    assert (await http.get(f"/{probe}/nothing")).code == 404

    lines = (await http.get(f"/{probe}?verbose&exclude=etcd&exclude=nothing")).body.decode().splitlines()

    assert {"[+]ping ok", "[+]etcd excluded: ok"} < set(lines)
    assert lines[-2].endswith('no matches for "nothing"')
    assert lines[-1] == f"{probe} check passed"


async def test_the_root_lists_the_paths(http):
    wanted = {"/api", "/api/v1", "/apis/apps", "/apis/apps/v1", "/livez/ping", "/metrics", "/openapi/v2", "/version"}
    assert wanted < set((await http.get("/")).json["paths"])


async def test_typed_clients_find_their_required_fields_after_a_trailing_slash(http):
    required = {"major", "minor", "gitVersion", "gitCommit", "gitTreeState", "buildDate", "goVersion", "compiler"}
    assert required | {"platform"} <= (await http.get("/version/")).json.keys()
    assert (await http.get("/api/")).json["serverAddressByClientCIDRs"] is not None
    assert "apps" in [each["name"] for each in (await http.get("/apis/")).json["groups"]]
    resources = (await http.get("/api/v1/")).json["resources"]
    assert all({"singularName", "verbs", "namespaced", "kind"} <= each.keys() for each in resources)


async def test_discovery_answers_a_client_that_would_like_it_aggregated(http):
    accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"
    answer = await http.get("/apis", accept=accept)

    is_labelled_aggregated = "APIGroupDiscoveryList" in answer.headers["Content-Type"]
    assert answer.json["kind"] == ("APIGroupDiscoveryList" if is_labelled_aggregated else "APIGroupList")


async def test_openapi_3_has_what_kubectl_reads(http):
    url = (await http.get("/openapi/v3")).json["paths"]["apis/apps/v1"]["serverRelativeURL"]
    assert url.startswith("/openapi/v3/apis/apps/v1?hash=")
    document = (await http.get(url)).json

    path = "/apis/apps/v1/namespaces/{namespace}/deployments/{name}"
    patch = document["paths"][path]["patch"]
    assert patch[KIND] == {"group": "apps", "version": "v1", "kind": "Deployment"}
    assert patch["operationId"] == "patchAppsV1NamespacedDeployment"
    assert ("fieldValidation", "query") in [(each["name"], each["in"]) for each in patch["parameters"]]
    assert "application/strategic-merge-patch+json" in patch["requestBody"]["content"]
    assert document["paths"][f"{path}/scale"]["put"][KIND]["kind"] == "Scale"
    env = document["components"]["schemas"]["io.k8s.api.core.v1.Container"]["properties"]["env"]
    assert (env["x-kubernetes-patch-strategy"], env["x-kubernetes-patch-merge-key"]) == ("merge", "name")


async def test_openapi_2_comes_as_protobuf_or_as_json(http):
    binary = await http.get("/openapi/v2", accept="application/com.github.proto-openapi.spec.v2@v1.0+protobuf")
    assert binary.code == 200
    assert "@" not in binary.headers["Content-Type"]
    assert "json" not in binary.headers["Content-Type"]

    swagger = (await http.get("/openapi/v2", accept="application/json")).json
    pod = swagger["definitions"]["io.k8s.api.core.v1.Pod"]
    assert pod["properties"]["spec"]["$ref"] == "#/definitions/io.k8s.api.core.v1.PodSpec"
    assert swagger["definitions"]["io.k8s.apimachinery.pkg.api.resource.Quantity"]["type"] == "string"
    assert swagger["paths"]["/api/v1/namespaces/{namespace}/pods"]["post"]["operationId"] == "createCoreV1NamespacedPod"


async def test_metrics_count_requests(http, maps):
    await http("POST", f"{maps}?dryRun=All", labelled("a"))

    families = text_string_to_metric_families((await http.get("/metrics")).body.decode())

    samples = [sample for family in families for sample in family.samples]
    labels = {"component": "apiserver", "group": "", "version": "v1", "resource": "configmaps", "subresource": ""}
    labels |= {"verb": "POST", "scope": "resource", "dry_run": "All"}
    counted = [(each.name, each.labels) for each in samples if each.value > 0]
    assert ("apiserver_request_total", labels | {"code": "201"}) in counted
    assert ("apiserver_request_duration_seconds_bucket", labels | {"le": "+Inf"}) in counted
    assert {"apiserver_current_inflight_requests", "kubernetes_build_info"} < {each.name for each in samples}


async def test_requests_may_be_loosely_spelt(http, maps):
    made = await http("POST", maps, labelled("a"))
    assert (made.code, made.json["kind"], made.json["apiVersion"]) == (201, "ConfigMap", "v1")
    assert (await http.get(f"{maps}/a/?unheardOf=1&timeout=30s", content_type="application/json")).json == made.json
    assert (await http("DELETE", f"{maps}/a", content_type="application/json")).code == 200


async def test_yaml_in_and_out(http, maps):
    body = b"metadata: {name: a}\ndata: {one: &text 'yes', two: *text}"
    made = await http("POST", maps, body, content_type="application/yaml", accept="application/yaml")

    assert made.headers["Content-Type"] == "application/yaml"
    assert yaml.safe_load(made.body)["data"] == {"one": "yes", "two": "yes"}


async def test_wrong_addresses_methods_and_media_types(http, maps):
    await http("POST", maps, labelled("a"))

    for path in ("/apis/apps/v1/nothings", "/api/v1/configmaps/a", "/api/v1/namespaces/default/nodes", f"{maps}/a/x"):
        assert (await http.get(path)).outcome == (404, "NotFound")
    assert (await http("PUT", maps, {})).outcome == (405, "MethodNotAllowed")
    assert (await http("POST", "/version", {})).code == 405
    assert (await http.get(f"{maps}/a", accept="text/html")).outcome == (406, "NotAcceptable")
    assert (await http.get(f"{maps}/a", accept=METADATA_LIST)).outcome == (406, "NotAcceptable")
    assert (await http.get(maps, accept=METADATA)).outcome == (406, "NotAcceptable")
    assert (await http("POST", maps, {}, content_type="text/plain")).outcome == (415, "UnsupportedMediaType")
    assert (await http("PATCH", f"{maps}/a", {}, content_type="application/json")).code == 415
    assert (await http.get(f"{maps}?timeout=soon")).outcome == (400, "BadRequest")


async def test_one_object_as_a_table_or_as_metadata(http, maps):
    made = (await http("POST", maps, labelled("a", data={"k": "v"}))).json
    partial = {"kind": "PartialObjectMetadata", "apiVersion": "meta.k8s.io/v1", "metadata": made["metadata"]}

    assert (await http.get(f"{maps}/a", accept=METADATA)).json == partial
    for include, carried in {"": partial, "Metadata": partial, "Object": made, "None": None}.items():
        table = (await http.get(f"{maps}/a?includeObject={include}", accept=TABLE)).json
        assert [each["name"] for each in table["columnDefinitions"]] == ["Name", "Data", "Age"]
        assert [(row["cells"][:2], row["object"]) for row in table["rows"]] == [(["a", 1], carried)]
    assert (await http.get(f"{maps}/a?includeObject=Most", accept=TABLE)).code == 400
    assert (await http.get(f"{maps}/a?includeObject=Most")).json == made


async def test_a_scale_as_a_table_or_as_metadata(http, kube):
    deployments = f"/apis/apps/v1/namespaces/{kube.namespace}/deployments"
    await http("POST", deployments, deployment_manifest("web", replicas=2, paused=True))

    table = (await http.get(f"{deployments}/web/scale", accept=TABLE)).json

    assert [each["name"] for each in table["columnDefinitions"]] == ["Name", "Desired", "Available", "Age"]
    assert table["rows"][0]["cells"][:3] == ["web", 2, 0]
    assert (await http.get(f"{deployments}/web/scale", accept=METADATA)).json["kind"] == "PartialObjectMetadata"


async def test_a_form_that_cannot_be_met_is_refused_once_the_write_is_made(http, maps):
    assert (await http("POST", maps, labelled("a"), accept=METADATA_LIST)).code == 406
    assert (await http("POST", f"{maps}?includeObject=Most", labelled("b"), accept=TABLE)).code == 400
    assert [each["metadata"]["name"] for each in (await http.get(f"{maps}?labelSelector=mine")).json["items"]] == [
        "a",
        "b",
    ]
    assert (await http("DELETE", f"{maps}/a", accept=METADATA_LIST)).json["status"] == "Success"
    assert (await http.get(f"{maps}?labelSelector=-", accept="application/json;as=Pod")).code == 400


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ({"Kind": "Secret"}, 400),
        ({"APIVERSION": "v2"}, 400),
        ({"KIND": 1}, 400),
        ({"kind": "Secret", "Kind": "ConfigMap"}, 201),
    ],
)
async def test_the_kind_and_the_version_are_read_in_any_case(http, maps, header, code):
    assert (await http("POST", maps, json.dumps(labelled("a") | header).encode())).code == code


@pytest.mark.parametrize(
    ("plural", "field", "code"),
    [("secrets", "data", 422), ("configmaps", "binaryData", 422), ("configmaps", "data", 200)],
)
async def test_an_empty_map_may_be_a_change_to_an_immutable_object(http, maps, plural, field, code):
    path, empty = maps.replace("configmaps", plural), {"metadata": {"name": "a"}, "immutable": True, field: {}}
    assert (await http("POST", path, empty)).code == 201
    assert (await http("PUT", f"{path}/a", empty)).code == code
