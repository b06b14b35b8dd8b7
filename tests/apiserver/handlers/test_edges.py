"""Writes at the edges of metadata, decoding and ownership. The answers are those of Kubernetes 1.34."""

import pytest

from minikube_py.api import ApiError, encode
from minikube_py.api.encoding.codec import parse
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import ConfigMap, Event, LimitRange, Node, Service
from minikube_py.api.types.resource_v1 import DeviceClass, ResourceClaim
from minikube_py.client import Client
from tests.support.custom import TEXT, define, definitions, fields, version, widget, widgets
from tests.support.samples import deployment_manifest
from tests.support.transports import https

OWNER = {"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1", "controller": True}
AVOID_PODS = "scheduler.alpha.kubernetes.io/preferAvoidPods"
EXTERNAL = {"type": "ExternalName", "externalName": "a.example.com"}
MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}


def selecting(expression):
    return {"spec": {"selectors": [{"cel": {"expression": expression}}]}}


@pytest.fixture
def send(api):
    async def send(verb, kind, body, name="", **options):
        data = body if isinstance(body, bytes) else encode(body)
        where = "default" if kind.RESOURCE.namespaced else ""
        return await api.send(kind.RESOURCE.request(verb, namespace=where, name=name, body=data, **options))

    return send


@pytest.mark.parametrize(
    ("kind", "sent", "code", "says"),
    [
        (ConfigMap, {"metadata": {"finalizers": ["cleanup.example.com"]}}, 422, "neither a standard finalizer name"),
        (ConfigMap, {"metadata": {"resourceVersion": "5"}}, 500, "resourceVersion should not be set"),
        (Node, {"metadata": {"annotations": {AVOID_PODS: '{"preferAvoidPods":[{}]}'}}}, 422, "PodSignature: Required"),
        (DeviceClass, selecting("device.attributes['a'].b.all(x, x == 1)"), 422, "'any' cannot be range"),
        (DeviceClass, selecting("device.attributes.a.b.matches('a+')"), 422, "exceeds cost limit"),
        (Service, {"spec": EXTERNAL | {"internalTrafficPolicy": "odd"}}, 422, "internalTrafficPolicy: Unsupported"),
        (Event, {"eventTime": "2026-01-01T00:00:00Z"}, 400, "2026-01-01T00:00:00Z"),
        (Lease, {"spec": {"renewTime": "2026-01-01T00:00:00.123Z"}}, 400, "2026-01-01T00:00:00.123Z"),
    ],
)
async def test_a_create_is_refused(send, kind, sent, code, says):
    with pytest.raises(ApiError, match=says) as refused:
        await send("create", kind, sent | {"metadata": {"name": "a"} | sent.get("metadata", {})})
    assert refused.value.code == code


async def test_a_repeated_owner_is_kept_once_with_a_warning(send):
    answer = await send("create", ConfigMap, {"metadata": {"name": "a", "ownerReferences": [OWNER, OWNER]}})
    assert parse(answer.body)["metadata"]["ownerReferences"] == [OWNER]
    assert "contains duplicate entries" in answer.warnings[0]


@pytest.mark.parametrize("validation", ["Ignore", "Warn", "Strict"])
@pytest.mark.parametrize(
    ("sent", "says"), [({"odd": 1}, ".odd: field not declared in schema"), ({"data": {"a": 1}}, "expected string")]
)
async def test_an_apply_must_fit_the_schema(send, validation, sent, says):
    with pytest.raises(ApiError, match=says) as refused:
        await send(
            "patch", ConfigMap, MAP | sent, "a", patch_type="apply", field_manager="m", field_validation=validation
        )
    assert refused.value.code == 500


async def test_a_strict_create_names_unknown_and_repeated_fields(api_server):
    body = b'{"metadata":{"name":"a"},"data":{},"data":{},"odd":1}'
    request = ConfigMap.RESOURCE.request("create", namespace="default", body=body, field_validation="Strict")
    async with https(api_server) as transport:
        with pytest.raises(ApiError, match='duplicate field "data", unknown field "odd"'):
            await Client(transport).send(request)


async def test_a_merge_patch_drops_the_nulls_inside_a_list(send):
    await send("create", ConfigMap, MAP)
    patch = {"metadata": {"ownerReferences": [OWNER | {"odd": None}]}}
    assert not (await send("patch", ConfigMap, patch, "a", patch_type="merge")).warnings


async def test_a_strategic_patch_of_a_scale_may_name_its_parent_s_kind(send):
    await send("create", Deployment, deployment_manifest("a"))
    patch = {"kind": "Deployment", "spec": {"replicas": 2}}
    answer = await send("patch", Deployment, patch, "a", patch_type="strategic", subresource="scale")
    assert parse(answer.body)["spec"] == {"replicas": 2}


@pytest.mark.parametrize(("applied", "managers"), [({"replicas": 1}, {"ann", "hpa"}), ({}, {"ann"})])
async def test_a_scale_is_tracked_only_if_the_count_has_an_owner(send, api, applied, managers):
    manifest = deployment_manifest("a") | {"apiVersion": "apps/v1", "kind": "Deployment"}
    manifest["spec"] = {key: value for key, value in manifest["spec"].items() if key != "replicas"} | applied
    await send("patch", Deployment, manifest, "a", patch_type="apply", field_manager="ann")
    patch = {"spec": {"replicas": 2}}
    await send("patch", Deployment, patch, "a", patch_type="merge", subresource="scale", field_manager="hpa")
    assert {each.manager for each in (await api.get(Deployment, "a")).metadata.managed_fields} == managers


async def test_a_zero_time_is_written_as_null(send):
    sent = {"metadata": {"name": "a"}, "spec": {"renewTime": "0001-01-01T00:00:00.000000Z"}}
    assert parse((await send("create", Lease, sent)).body)["spec"] == {"renewTime": None}


async def test_a_patch_may_not_remove_a_version_that_an_update_needs(send):
    await send("create", Lease, {"metadata": {"name": "a"}})
    with pytest.raises(ApiError, match="must be specified for an update"):
        await send("patch", Lease, {"metadata": {"resourceVersion": None}}, "a", patch_type="merge")


async def test_a_limit_range_without_a_name_gets_one(send, api):
    name = parse((await send("create", LimitRange, {})).body)["metadata"]["name"]
    assert (await api.get(LimitRange, name)).metadata.name == name != ""


@pytest.mark.parametrize(("options", "warns"), [({}, True), ({"propagationPolicy": "Orphan"}, False)])
async def test_a_job_that_is_deleted_with_no_policy_warns_of_its_pods(send, options, warns):
    template = {"spec": {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]}}
    await send("create", Job, {"metadata": {"name": "a"}, "spec": {"template": template}})
    assert ("child pods are preserved" in str((await send("delete", Job, options, "a")).warnings)) == warns


async def test_a_claim_whose_parameters_were_sent_with_spaces_refuses_a_patch(send):
    claim = b'{"metadata":{"name":"%s"},"spec":{"devices":{"config":[{"opaque":{"driver":"a.io","parameters":%s}}]}}}'
    await send("create", ResourceClaim, claim % (b"tight", b'{"a":1}'))
    await send("create", ResourceClaim, claim % (b"spaced", b'{"a": 1}'))
    patch = {"metadata": {"labels": {"a": "b"}}}
    await send("patch", ResourceClaim, patch, "tight", patch_type="merge")
    with pytest.raises(ApiError, match="field is immutable"):
        await send("patch", ResourceClaim, patch, "spaced", patch_type="merge")


async def test_an_applied_custom_resource_must_fit_the_version_of_each_manager(client):
    second = version(fields(b=TEXT)) | {"name": "v2", "storage": False}
    await (await define(client, version(fields(a=TEXT)), second)).apply(widget({"a": "1"}), "ann")
    with pytest.raises(ApiError, match=r"\.spec\.b: field not declared in schema"):
        await widgets(client, "v2").apply(widget({"b": "1"}, api_version="example.com/v2"), "bob")


@pytest.mark.parametrize(("sent", "managers"), [([], 0), ([{}], 0), (None, 1)])
async def test_an_empty_list_of_managers_resets_them(send, sent, managers):
    await send("create", ConfigMap, MAP | {"data": {"a": "b"}})
    answer = await send("patch", ConfigMap, {"metadata": {"managedFields": sent}}, "a", patch_type="merge")
    assert len(parse(answer.body)["metadata"].get("managedFields", ())) == managers


async def test_the_default_of_an_int_or_string_must_have_its_declared_type(client):
    with pytest.raises(ApiError, match="must be of type string"):
        await define(client, version(TEXT | {"x-kubernetes-int-or-string": True, "default": []}))


async def test_a_patch_that_spoils_a_definition_s_schema_is_invalid(client):
    await define(client, version(TEXT))
    spoilt = {"spec": {"versions": [version({"type": "object", "additionalProperties": "a"})]}}
    with pytest.raises(ApiError, match="must be a schema, not string") as refused:
        await definitions(client).merge("widgets.example.com", spoilt)
    assert refused.value.code == 422
