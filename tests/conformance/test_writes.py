import pytest

from tests.support.rawhttp import APPLY, JSON_PATCH, MERGE, labelled

TWICE_AND_UNKNOWN = b'{"metadata":{"name":"a"},"data":{"k":"1","k":"2"},"colour":"red"}'


@pytest.fixture
async def made(http, maps):
    return (await http("POST", maps, labelled("a", data={"k": "v"}))).json


async def test_what_is_missing_or_taken_is_named(http, maps, made):
    taken, missing = await http("POST", maps, labelled("a")), await http("PUT", f"{maps}/b", labelled("b"))

    assert (taken.outcome, taken.json["details"]) == ((409, "AlreadyExists"), {"name": "a", "kind": "configmaps"})
    assert missing.json == {
        "kind": "Status",
        "apiVersion": "v1",
        "metadata": {},
        "status": "Failure",
        "message": 'configmaps "b" not found',
        "reason": "NotFound",
        "details": {"name": "b", "kind": "configmaps"},
        "code": 404,
    }


async def test_all_causes_come_at_once(http, kube):
    container = {"name": "Web", "ports": [{"containerPort": 70000}]}
    pod = {"metadata": {"name": "No_Good"}, "spec": {"containers": [container], "restartPolicy": "Often"}}

    answer = await http("POST", f"/api/v1/namespaces/{kube.namespace}/pods", pod)

    assert answer.outcome == (422, "Invalid")
    assert answer.causes == [
        ("metadata.name", "FieldValueInvalid"),
        ("spec.containers[0].image", "FieldValueRequired"),
        ("spec.containers[0].name", "FieldValueInvalid"),
        ("spec.containers[0].ports[0].containerPort", "FieldValueInvalid"),
        ("spec.restartPolicy", "FieldValueNotSupported"),
    ]


async def test_all_wrong_options_come_at_once(http, maps):
    answer = await http("POST", f"{maps}?dryRun=Some&fieldValidation=strict&fieldManager=%01", labelled("a"))

    assert (answer.code, answer.json["details"]["kind"]) == (422, "CreateOptions")
    assert [field for field, _ in answer.causes] == ["dryRun", "fieldManager", "fieldValidation"]


async def test_options_of_patches_and_deletes(http, maps, made):
    unmanaged = await http("PATCH", f"{maps}/a", b"", content_type=APPLY)
    forced = await http("PATCH", f"{maps}/a?force=false", {}, content_type=MERGE)
    deleted = await http("DELETE", f"{maps}/a?propagationPolicy=Sideways&dryRun=Some")

    assert unmanaged.causes == [("fieldManager", "FieldValueRequired")]
    assert forced.causes == [("force", "FieldValueForbidden")]
    assert deleted.causes == [("dryRun", "FieldValueNotSupported"), ("propagationPolicy", "FieldValueNotSupported")]


async def test_a_body_that_is_not_the_object_of_the_address(http, maps, made):
    elsewhere = {"metadata": {"name": "b", "namespace": "default"}}
    for body in (b"", b"{", [], elsewhere, labelled("b", data={"k": 1}), labelled("b", kind="Secret", apiVersion="v1")):
        assert (await http("POST", maps, body)).outcome == (400, "BadRequest"), body
    assert (await http("PUT", f"{maps}/a", labelled("b"))).outcome == (400, "BadRequest")


async def test_field_validation(http, maps):
    warned, ignored, refused = [
        await http("POST", f"{maps}?dryRun=All&fieldValidation={level}", TWICE_AND_UNKNOWN)
        for level in ("", "Ignore", "Strict")
    ]

    assert warned.warnings == [r'299 - "duplicate field \"data.k\""', r'299 - "unknown field \"colour\""']
    assert (ignored.warnings, ignored.json["data"], "colour" in ignored.json) == ([], {"k": "2"}, False)
    assert refused.outcome == (400, "BadRequest")
    assert 'strict decoding error: duplicate field "data.k"' in refused.json["message"]


async def test_a_strict_patch_is_invalid(http, maps, made):
    answer = await http("PATCH", f"{maps}/a?fieldValidation=Strict", {"colour": "red"}, content_type=MERGE)

    assert (answer.code, answer.causes) == (422, [("patch", "FieldValueInvalid")])


async def test_a_dry_run_of_any_verb_stores_nothing(http, maps, made):
    changed = labelled("a", data={"k": "new"})
    applied = labelled("b", kind="ConfigMap", apiVersion="v1")

    assert (await http("POST", f"{maps}?dryRun=All", labelled("b"))).code == 201
    assert (await http("POST", f"{maps}?dryRun=All", labelled("a"))).code == 409
    assert (await http("PATCH", f"{maps}/b?dryRun=All&fieldManager=me", applied, content_type=APPLY)).code == 201
    assert (await http("PUT", f"{maps}/a?dryRun=All", changed)).json["data"] == {"k": "new"}
    assert (await http("PATCH", f"{maps}/a?dryRun=All", changed, content_type=MERGE)).json["data"] == {"k": "new"}
    assert (await http("DELETE", f"{maps}/a?dryRun=All")).code == 200
    assert (await http("DELETE", f"{maps}/a", {"dryRun": ["All"]})).code == 200

    assert (await http.get(f"{maps}/a")).json == made
    assert (await http.get(f"{maps}/b")).code == 404


async def test_stale_writes(http, maps, made):
    await http("PATCH", f"{maps}/a", {"data": {"k": "new"}}, content_type=MERGE)
    version = made["metadata"]["resourceVersion"]
    guard = [{"op": "test", "path": "/metadata/resourceVersion", "value": version}]

    assert (await http("PUT", f"{maps}/a", made)).outcome == (409, "Conflict")
    assert (await http("DELETE", f"{maps}/a", {"preconditions": {"resourceVersion": version}})).code == 409
    assert (await http("PATCH", f"{maps}/a", guard, content_type=JSON_PATCH)).outcome == (422, "Invalid")


async def test_what_a_delete_answers(http, kube, maps, made):
    services = f"/api/v1/namespaces/{kube.namespace}/services"
    await http("POST", services, labelled("web", spec={"clusterIP": "None"}))
    await http("POST", maps, {"metadata": {"name": "held", "finalizers": ["example.com/hold"]}})

    gone, held, service = [
        (await http("DELETE", path)).json for path in (f"{maps}/a", f"{maps}/held", f"{services}/web")
    ]
    await http("PATCH", f"{maps}/held", {"metadata": {"finalizers": None}}, content_type=MERGE)

    assert (gone["kind"], gone["status"], gone["details"]["uid"]) == ("Status", "Success", made["metadata"]["uid"])
    assert (held["kind"], "deletionTimestamp" in held["metadata"]) == ("ConfigMap", True)
    assert service["kind"] == "Service"
    assert (await http.get(f"{maps}/held")).code == 404


async def test_the_manager_is_named_after_the_user_agent(http, maps):
    made = await http("POST", maps, labelled("a"), headers={"User-Agent": "operator/1.0 (linux)"})

    assert [each["manager"] for each in made.json["metadata"]["managedFields"]] == ["operator"]


async def test_too_much_is_refused(http, maps, made):
    operations = [{"op": "test", "path": "/kind", "value": "ConfigMap"}] * 10_001

    assert (await http("POST", maps, labelled("b", data={"k": "x" * 3 * 2**20}))).code == 413
    assert (await http("PATCH", f"{maps}/a", operations, content_type=JSON_PATCH)).code == 413
