"""Create, update and patch, and the subresources."""

import re

import pytest

from minikube_py.api import (
    AlreadyExists,
    BadRequest,
    Conflict,
    Invalid,
    NotFound,
    ObjectMeta,
    Request,
    encode,
    replace,
    with_metadata,
)
from minikube_py.api.messages import MAX_REQUEST_BYTES
from minikube_py.api.meta.errors import MethodNotAllowed, TooLarge, UnsupportedMediaType
from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import Binding, ConfigMap, ObjectReference, Pod
from tests.support.samples import config_map, deployment, names, pod


async def revision(api):
    return int((await api.list(ConfigMap)).resource_version)


async def test_create_fills_in_what_the_server_owns(api, clock):
    before = await revision(api)
    created = await api.create(config_map(data={"a": "1"}, uid="mine", creationTimestamp="2001-01-01T00:00:00Z"))
    meta = created.metadata
    assert (meta.namespace, meta.creation_timestamp) == ("default", clock.timestamp())
    assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", meta.uid)
    assert int(meta.resource_version) == before + 1
    assert await api.get(ConfigMap, "settings") == created


async def test_a_reply_has_its_code_and_revision_even_without_a_body(api):
    response = await api.send(api.request("create", ConfigMap, body=encode(config_map()), view="none"))
    assert (response.code, response.body, response.revision) == (201, b"", await revision(api))


async def test_a_name_is_taken_once(api):
    await api.create(config_map())
    with pytest.raises(AlreadyExists, match='configmaps "settings" already exists'):
        await api.create(config_map())


async def test_an_object_needs_its_namespace(api):
    with pytest.raises(NotFound, match='namespaces "nowhere" not found'):
        await api.create(config_map(namespace="nowhere"))


async def test_generate_name_tries_again_when_a_name_is_taken(api, api_server):
    created = []
    for _ in range(2):
        api_server.registry.random.seed(1)
        created.append((await api.create(config_map("", generateName="job-"))).metadata.name)
    assert len(set(created)) == 2
    assert all(re.fullmatch("job-[a-z0-9]{5}", name) for name in created)


async def test_an_update_from_an_old_version_is_a_conflict(api):
    first = await api.create(config_map())
    second = await api.update(replace(first, data={"a": "2"}))
    with pytest.raises(Conflict, match="the object has been modified"):
        await api.update(replace(first, data={"a": "3"}))
    assert await api.get(ConfigMap, "settings") == second


async def test_an_update_without_a_version_wins_and_keeps_the_identity(api, clock):
    first = await api.create(config_map(data={"a": "1"}))
    clock.jump_to(clock.now() + 10)
    second = await api.update(config_map(data={"b": "2"}))
    assert second.data == {"b": "2"}
    assert second.metadata.uid == first.metadata.uid
    assert second.metadata.creation_timestamp == first.metadata.creation_timestamp


async def test_an_update_meant_for_a_namesake_is_a_conflict(api):
    await api.create(config_map())
    with pytest.raises(Conflict, match="UID in precondition"):
        await api.update(config_map(uid="another"))


async def test_what_is_missing_cannot_be_changed(api):
    for attempt in (api.update(config_map()), api.patch(ConfigMap, "settings", {}), api.delete(ConfigMap, "settings")):
        with pytest.raises(NotFound, match='configmaps "settings" not found'):
            await attempt


async def test_a_write_that_changes_nothing_takes_no_revision(api, clock):
    manifest = {"metadata": {"name": "settings"}, "data": {"a": "1"}}
    created = await api.apply(ConfigMap, manifest)
    clock.jump_to(clock.now() + 10)
    assert await api.update(created) == created
    assert await api.patch(ConfigMap, "settings", {"data": {"a": "1"}}, field_manager="another") == created
    assert await api.apply(ConfigMap, manifest) == created
    assert await revision(api) == int(created.metadata.resource_version)


async def test_merge_patch_and_json_patch(api):
    await api.create(config_map(data={"a": "1", "b": "2"}))
    assert (await api.patch(ConfigMap, "settings", {"data": {"a": None, "c": "3"}})).data == {"b": "2", "c": "3"}
    move = [{"op": "move", "from": "/data/b", "path": "/data/d"}]
    assert (await api.patch(ConfigMap, "settings", move, patch_type="json")).data == {"c": "3", "d": "2"}


async def test_a_patch_can_carry_preconditions(api):
    created = await api.create(config_map(data={"a": "1"}))
    with pytest.raises(Conflict):
        await api.patch(ConfigMap, "settings", {"metadata": {"resourceVersion": "1"}, "data": {"a": "2"}})
    operations = [{"op": "remove", "path": "/data/a"}, {"op": "test", "path": "/metadata/uid", "value": "another"}]
    with pytest.raises(Invalid):
        await api.patch(ConfigMap, "settings", operations, patch_type="json")
    assert await api.get(ConfigMap, "settings") == created


async def test_a_dry_run_answers_as_the_write_would_and_stores_nothing(api):
    created = await api.create(config_map())
    changed = {"data": {"a": "1"}}
    assert (await api.create(config_map("other"), dry_run=True)).metadata.uid
    assert (await api.update(replace(created, **changed), dry_run=True)).data == {"a": "1"}
    assert (await api.patch(ConfigMap, "settings", changed, dry_run=True)).data == {"a": "1"}
    assert (await api.apply(ConfigMap, {"metadata": {"name": "other"}} | changed, dry_run=True)).data == {"a": "1"}
    await api.delete(ConfigMap, "settings", dry_run=True)
    await api.send(api.request("deletecollection", ConfigMap, dry_run=True))
    with pytest.raises(AlreadyExists):
        await api.create(config_map(), dry_run=True)
    with pytest.raises(Invalid):
        await api.create(config_map("Not A Name"), dry_run=True)
    assert await revision(api) == int(created.metadata.resource_version)


async def test_only_a_change_of_spec_is_a_new_generation(api):
    assert (await api.create(deployment())).metadata.generation == 1
    for patch, subresource, generation in [
        ({"metadata": {"labels": {"a": "b"}, "generation": 9}}, "", 1),
        ({"status": {"replicas": 1}}, "status", 1),
        ({"spec": {"replicas": 5}}, "", 2),
    ]:
        assert (await api.patch(Deployment, "web", patch, subresource=subresource)).metadata.generation == generation


async def test_status_and_spec_are_written_apart(api):
    def with_both(obj, count):
        return replace(obj, spec=replace(obj.spec, replicas=count), status=replace(obj.status, replicas=count))

    created = await api.create(with_both(deployment(), 2))
    through_status = await api.update_status(with_both(created, 3))
    updated = await api.update(with_both(through_status, 4))
    counts = [(each.spec.replicas, each.status.replicas) for each in (created, through_status, updated)]
    assert counts == [(2, 0), (2, 3), (4, 3)]


async def test_scale_reads_and_writes_the_replicas(api):
    async def scale(verb, body=None, **options):
        body = encode(body) if body else b""
        return (
            await api.send(api.request(verb, Deployment, name="web", subresource="scale", body=body, **options))
        ).json()

    await api.create(deployment(replicas=2))
    first = await scale("get")
    assert (first["kind"], first["spec"], first["status"]["selector"]) == ("Scale", {"replicas": 2}, "app=web")
    assert (await scale("update", first | {"spec": {"replicas": 5}}))["spec"] == {"replicas": 5}
    with pytest.raises(Conflict):
        await scale("update", first)
    with pytest.raises(Invalid, match=r"spec\.replicas"):
        await scale("patch", {"spec": {"replicas": -1}}, patch_type="merge")
    await scale("patch", {"spec": {"replicas": 0}}, patch_type="merge")
    scaled = await api.get(Deployment, "web")
    assert (scaled.spec.replicas, scaled.metadata.generation) == (0, 3)


async def test_a_pod_is_bound_once(api):
    async def bind(node, **metadata):
        binding = Binding(metadata=ObjectMeta(name="web", **metadata), target=ObjectReference(kind="Node", name=node))
        await api.send(api.request("create", Pod, name="web", subresource="binding", body=encode(binding)))

    await api.create(pod())
    with pytest.raises(Conflict, match="UID in precondition"):
        await bind("node-1", uid="another")
    await bind("node-1")
    with pytest.raises(Conflict, match='already assigned to node "node-1"'):
        await bind("node-2")
    bound = await api.get(Pod, "web")
    assert bound.spec.node_name == "node-1"
    assert condition_holds(bound.status.conditions, "PodScheduled")


async def test_field_validation_decides_what_an_unknown_field_costs(api):
    def create(name, level):
        body = encode({"metadata": {"name": name}, "date": {}})
        return api.send(api.request("create", ConfigMap, body=body, field_validation=level))

    assert (await create("warned", "")).warnings == ('unknown field "date"',)
    assert (await create("ignored", "Ignore")).warnings == ()
    with pytest.raises(BadRequest, match='strict decoding error: unknown field "date"'):
        await create("refused", "Strict")
    assert names(await api.list(ConfigMap)) == ["ignored", "warned"]


async def test_nulls_and_numbers_mean_what_they_do_to_kubernetes(api):
    container = {"name": "web", "image": "nginx", "env": None, "resources": {"requests": {"cpu": 0.5}}}
    body = {"metadata": {"name": "web", "labels": {"empty": None}}, "spec": {"containers": [container]}}
    stored = (await api.send(api.request("create", Pod, body=encode(body)))).json()
    assert stored["metadata"]["labels"] == {"empty": ""}
    assert stored["spec"]["containers"][0]["resources"] == {"requests": {"cpu": "500m"}}
    assert "env" not in stored["spec"]["containers"][0]


async def test_all_causes_come_at_once(api):
    with pytest.raises(Invalid) as refusal:
        await api.create(with_metadata(deployment(replicas=-1), name="Web"))
    assert {cause.field for cause in refusal.value.causes} == {"metadata.name", "spec.replicas"}


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"null", b'{"data": 1}', b'{"metadata": {"name": "\xff"}}', b'{"a":' * 50_000],
    ids=lambda body: repr(body[:20]),
)
async def test_a_malformed_body_is_the_senders_mistake(api, body):
    await api.create(config_map())
    for verb, patch_type in [("create", ""), ("update", ""), ("patch", "merge"), ("patch", "apply")]:
        name = "" if verb == "create" else "settings"
        with pytest.raises((BadRequest, Invalid)):
            await api.send(api.request(verb, ConfigMap, name=name, body=body, patch_type=patch_type, field_manager="m"))


async def test_what_is_too_large_is_refused_and_the_connection_carries_on(api):
    with pytest.raises(TooLarge):
        await api.send(api.request("create", ConfigMap, body=b" " * (MAX_REQUEST_BYTES + 1)))
    with pytest.raises(TooLarge):
        await api.create(pod(containers=[{"name": "web", "image": "nginx", "args": ["x" * 1_600_000]}]))
    assert len((await api.create(config_map(data={"a": "x" * 1_000_000}))).data["a"]) == 1_000_000


@pytest.mark.parametrize(
    ("refusal", "fields"),
    [
        (NotFound, {"verb": "list", "resource": "unicorns"}),
        (NotFound, {"verb": "list", "api_version": "v2"}),
        (NotFound, {"verb": "get", "name": "settings", "subresource": "status"}),
        (MethodNotAllowed, {"verb": "dance"}),
        (MethodNotAllowed, {"verb": "deletecollection", "namespace": ""}),
        (BadRequest, {"verb": "delete"}),
        (BadRequest, {"verb": "watch"}),
        (BadRequest, {"verb": "update", "name": "settings", "body": encode(config_map("another"))}),
        (BadRequest, {"verb": "create", "body": encode(config_map("new", namespace="kube-system"))}),
        (BadRequest, {"verb": "create", "body": encode(config_map("new")), "view": "sideways"}),
        (UnsupportedMediaType, {"verb": "patch", "name": "settings", "body": b"{}", "patch_type": "sed"}),
    ],
)
async def test_a_misdirected_request_is_refused_and_changes_nothing(api, refusal, fields):
    created = await api.create(config_map())
    with pytest.raises(refusal):
        await api.send(Request(**{"api_version": "v1", "resource": "configmaps", "namespace": "default"} | fields))
    assert await revision(api) == int(created.metadata.resource_version)
