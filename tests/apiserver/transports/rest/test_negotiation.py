import jwt
import pytest
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from minikube_py.apiserver.paths.discovery import AGGREGATED
from minikube_py.apiserver.paths.openapi import v2
from tests.support.rawhttp import METADATA_LIST, TABLE, labelled, names

MAPS = "/api/v1/namespaces/default/configmaps"
JSON, YAML = "application/json", "application/yaml"


@pytest.mark.parametrize(
    ("accept", "code", "media_type"),
    [
        ("application/*", 406, JSON),
        ("Application/JSON", 406, JSON),
        (f"{JSON};stream=x", 406, JSON),
        (f"{YAML};q=0", 200, YAML),
        (f"*/*, {YAML};q=0.1", 200, YAML),
        (f"{JSON};q=0.5, {YAML}", 200, YAML),
        (f"{YAML};as=Pod;g=meta.k8s.io;v=v1", 406, JSON),
    ],
)
async def test_the_type_is_chosen_as_kubernetes_chooses_it(http, accept, code, media_type):
    answer = await http.get(MAPS, accept=accept)
    assert (answer.code, answer.headers["Content-Type"]) == (code, media_type)


async def test_a_table_comes_in_the_older_version_too(http):
    table = (await http.get("/api/v1/namespaces", accept=f"{JSON};as=Table;g=meta.k8s.io;v=v1beta1")).json
    assert table["apiVersion"] == table["rows"][0]["object"]["apiVersion"] == "meta.k8s.io/v1beta1"


async def test_a_review_and_most_subresources_have_no_table(http):
    for path in ("/apis/authentication.k8s.io/v1/selfsubjectreviews", "/api/v1/namespaces/default/pods/a/eviction"):
        assert (await http("POST", path, {}, accept=TABLE)).code == 406


async def test_an_empty_list_of_metadata_or_a_plain_table_has_null_for_its_items(http):
    assert (await http.get(MAPS, accept=METADATA_LIST)).json["items"] is None
    assert (await http.get("/api/v1/limitranges", accept=TABLE)).json["rows"] is None


async def test_json_ends_in_a_newline(http):
    for path in (MAPS, f"{MAPS}/absent", "/apis/rbac.authorization.k8s.io/v1/clusterroles"):
        assert (await http.get(path)).body.endswith(b"}\n")


async def test_only_the_paths_under_a_built_in_group_are_refused_with_a_status(http):
    for path in ("/x", "/apis/x/v1/y", "/healthz/x"):
        assert (await http.get(path)).body == b"404 page not found\n"
    for path in ("/api/v2", "/apis/apps/v9", "/apis/apps/v1/y"):
        assert (await http.get(path, accept="text/html")).outcome == (404, "NotFound")


async def test_a_refused_write_has_its_warnings(http):
    answer = await http("POST", MAPS, {"metadata": {"name": "A"}, "odd": 1})
    assert (answer.code, answer.warnings) == (422, [r'299 - "unknown field \"odd\""'])


async def test_an_expired_token_comes_back_with_one_that_goes_on(http, api_server):
    for name in "ab":
        await http("POST", MAPS, labelled(name))
    token = (await http.get(f"{MAPS}?limit=1")).json["metadata"]["continue"]
    await http("POST", MAPS, labelled("c"))
    await api_server.storage.compact(api_server.storage.revision)

    expired = await http.get(f"{MAPS}?continue={token}")

    assert expired.outcome == (410, "Expired")
    assert names((await http.get(f"{MAPS}?continue={expired.json['metadata']['continue']}")).json) == ["b", "c"]


async def test_aggregated_discovery_has_every_resource_and_a_tag(http):
    answer = await http.get("/apis", accept=f"{AGGREGATED},{JSON}")

    groups = {each["metadata"]["name"]: each["versions"] for each in answer.json["items"]}
    assert answer.headers["Content-Type"] == AGGREGATED
    assert list(groups) == [each["name"] for each in (await http.get("/apis")).json["groups"]]
    assert [each["version"] for each in groups["autoscaling"]] == ["v2", "v1"]
    [deployments] = (each for each in groups["apps"][0]["resources"] if each["resource"] == "deployments")
    assert deployments["subresources"][0]["responseKind"] == {"group": "autoscaling", "version": "v1", "kind": "Scale"}
    known = {"If-None-Match": answer.headers["ETag"]}
    assert (await http.get("/apis", accept=AGGREGATED, headers=known)).code == 304
    assert (await http.get("/api", accept=AGGREGATED, headers=known)).code == 200


async def test_the_published_key_verifies_a_token(http):
    accounts = "/api/v1/namespaces/default/serviceaccounts"
    await http("POST", accounts, labelled("a"))
    token = (await http("POST", f"{accounts}/a/token", {"spec": {}})).json["status"]["token"]

    about = (await http.get("/.well-known/openid-configuration")).json
    keys = jwt.PyJWKSet.from_dict((await http.get("/openid/v1/jwks")).json)

    key = keys[jwt.get_unverified_header(token)["kid"]]
    claims = jwt.decode(token, key, about["id_token_signing_alg_values_supported"], audience=about["issuer"])
    assert claims["sub"] == "system:serviceaccount:default:a"
    assert about["jwks_uri"].startswith("https://127.0.0.1:")


def fields(message, number):
    return [each.data for each in UnknownFieldSet(Empty.FromString(message)) if each.field_number == number]


async def test_swagger_has_the_same_definitions_in_protobuf(http):
    binary = await http.get("/openapi/v2", accept="application/com.github.proto-openapi.spec.v2@v1.0+protobuf")

    [definitions] = fields(binary.body, 9)
    named = [fields(each, 1)[0].decode() for each in fields(definitions, 1)]
    assert sorted(named) == sorted((await http.get("/openapi/v2")).json["definitions"])


def test_swagger_says_nothing_of_values_that_it_cannot_describe():
    free = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    properties = {"a": {"type": "string", "nullable": True}, "b": free | {"properties": {"c": {"type": "string"}}}}
    schemas = {"Widget": {"type": "object", "required": ["a", "b"], "properties": properties}}

    found = v2.converted({"info": {}, "paths": {}, "components": {"schemas": schemas, "securitySchemes": {}}})

    assert found["definitions"]["Widget"] == {"type": "object", "required": ["b"], "properties": {"a": {}, "b": free}}
