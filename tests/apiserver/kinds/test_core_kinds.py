import pytest

from minikube_py.api import from_dict
from minikube_py.api.meta.errors import BadRequest, Invalid, NotFound
from minikube_py.api.types import events_v1
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import Binding, ComponentStatus, ConfigMap, Endpoints, Event, Pod, Secret
from tests.support.samples import names, pod, watching

ABOUT = {"kind": "Pod", "namespace": "default", "name": "web"}


@pytest.mark.parametrize(("kind", "field"), [(ConfigMap, "data"), (Secret, "stringData")])
async def test_data_is_limited_to_a_mebibyte(client, kind, field):
    await client.create(from_dict(kind, {"metadata": {"name": "full"}, field: {"key": "é" * 2**19}}))
    with pytest.raises(Invalid, match="may not be more than 1048576 bytes"):
        await client.patch(kind, "full", {field: {"more": "x"}})


@pytest.mark.parametrize("key", [".", "..", "..data", "a/b", "k" * 254])
async def test_a_key_must_be_fit_for_a_file_name(client, key):
    with pytest.raises(Invalid) as refused:
        await client.create(from_dict(ConfigMap, {"metadata": {"name": "keys"}, "data": {key: ""}}))
    assert [cause.field for cause in refused.value.causes] == [f"data[{key}]"]


@pytest.mark.parametrize("text", ["", "{hunter2", '["hunter2"]'])
async def test_a_broken_docker_config_is_refused_without_being_shown(client, text):
    secret = {"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": text}}
    with pytest.raises(Invalid, match="<secret contents redacted>") as refused:
        await client.create(from_dict(Secret, {"metadata": {"name": "registry"}} | secret))
    assert "hunter2" not in refused.value.message


async def test_applying_string_data_again_changes_nothing(client):
    manifest = {"metadata": {"name": "login"}, "stringData": {"user": "ada"}}
    first = await client.apply(Secret, manifest)
    assert (first.data, first.string_data) == ({"user": b"ada"}, {})
    assert await client.apply(Secret, manifest) == first


async def test_both_groups_serve_the_same_events(client, clock):
    new_style = {
        "metadata": {"name": "new"},
        "eventTime": clock.micro_timestamp(),
        "regarding": ABOUT,
        "note": "Placed",
        "type": "Normal",
        "reportingController": "example.com/placer",
    } | dict.fromkeys(["reportingInstance", "action", "reason"], "Place")
    await client.create(from_dict(events_v1.Event, new_style))
    [seen] = (await client.list(Event, field_selector="source=example.com/placer")).items
    assert (seen.message, seen.involved_object.name) == ("Placed", "web")
    with pytest.raises(Invalid, match='message: Invalid value: "Moved": field is immutable'):
        await client.patch(events_v1.Event, "new", {"note": "Moved"})

    options = {"resource_version": seen.metadata.resource_version, "field_selector": "regarding.name=web"}
    async with watching(client, events_v1.Event, **options) as watch:
        await client.create(from_dict(Event, {"metadata": {"name": "old"}, "involvedObject": ABOUT, "count": 3}))
        _, converted = await watch.next()
    assert (converted.api_version, converted.deprecated_count) == ("events.k8s.io/v1", 3)


async def test_the_top_level_bindings_bind_a_pod(client):
    await client.create(pod())
    await client.write("create", from_dict(Binding, {"metadata": {"name": "web"}, "target": {"name": "node-1"}}))
    assert (await client.get(Pod, "web")).spec.node_name == "node-1"
    with pytest.raises(BadRequest, match="Name parameter required"):
        await client.write("create", from_dict(Binding, {"target": {"name": "node-1"}}))


async def test_a_component_is_healthy_while_it_renews_its_lease(client, clock):
    assert names(await client.list(ComponentStatus)) == ["etcd-0"]
    with pytest.raises(NotFound):
        await client.get(ComponentStatus, "scheduler")
    spec = {"renewTime": clock.micro_timestamp(), "leaseDurationSeconds": 15}
    await client.create(
        from_dict(Lease, {"metadata": {"name": "kube-scheduler", "namespace": "kube-system"}, "spec": spec})
    )
    assert (await client.get(ComponentStatus, "scheduler")).conditions[0].status == "True"
    clock.jump_to(clock.now() + 16)
    assert (await client.get(ComponentStatus, "scheduler")).conditions[0].status == "False"


async def test_a_store_that_does_not_answer_is_unhealthy(server, client):
    assert (await client.get(ComponentStatus, "etcd-0")).conditions[0].message == "ok"
    await server.storage.close()
    assert (await client.get(ComponentStatus, "etcd-0")).conditions[0].message == "the store is closed"


async def test_a_deprecated_kind_warns_on_a_list(client):
    [warning] = (await client.send(client.request("list", Endpoints))).warnings
    assert warning.startswith("v1 Endpoints is deprecated")
