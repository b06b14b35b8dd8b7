"""The HTTPS transport on real Kubernetes."""

import asyncio
import json
import sys
from uuid import uuid4

import pytest

from minikube_py.api import (
    AlreadyExists,
    BadRequest,
    Conflict,
    Forbidden,
    NotFound,
    Request,
    Unauthorized,
    Unavailable,
    encode,
    replace,
)
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import ConfigMap, Namespace
from minikube_py.client import connect
from minikube_py.client.https import MOST_IN_FLIGHT
from minikube_py.client.kubeconfig import ExecPlugin, load
from tests.support.samples import config_map, deployment, names, namespace, watching
from tests.support.transports import authority


@pytest.fixture
def connection(real_api_server):
    return replace(load(real_api_server.kubeconfig), namespace=f"https-{uuid4()}")


@pytest.fixture
async def real(connection):
    async with connect(connection, agent="tester") as client:
        await client.create(namespace(client.namespace))
        yield client


async def reaches(connection):
    async with connect(connection) as client:
        return (await client.get(Namespace, "kube-system")).metadata.name == "kube-system"


async def test_the_life_of_an_object(real):
    created = await real.create(config_map(data={"a": "1"}))
    assert created.metadata.managed_fields[0].manager == "tester"
    with pytest.raises(AlreadyExists):
        await real.create(config_map())
    updated = await real.update(replace(created, data={"a": "2"}), field_manager="editor")
    assert "editor" in {each.manager for each in updated.metadata.managed_fields}
    with pytest.raises(Conflict):
        await real.update(created)
    assert await real.get(ConfigMap, "settings") == updated
    with pytest.raises(Conflict):
        await real.delete(ConfigMap, "settings", uid="another")
    await real.delete(ConfigMap, "settings")
    with pytest.raises(NotFound):
        await real.get(ConfigMap, "settings")


async def test_each_patch_type_and_a_subresource(real):
    await real.create(deployment())
    sidecar = {"spec": {"template": {"spec": {"containers": [{"name": "side", "image": "envoy"}]}}}}
    merged = await real.patch(Deployment, "web", sidecar, patch_type="strategic")
    assert {each.name for each in merged.spec.template.spec.containers} == {"web", "side"}
    operations = [{"op": "replace", "path": "/spec/replicas", "value": 2}]
    assert (await real.patch(Deployment, "web", operations, patch_type="json")).spec.replicas == 2
    assert (await real.patch(Deployment, "web", {"status": {"replicas": 1}}, subresource="status")).status.replicas == 1
    three = {"metadata": {"name": "web"}, "spec": {"replicas": 3}}
    with pytest.raises(Conflict) as refusal:
        await real.apply(Deployment, three)
    assert refusal.value.causes[0].field == ".spec.replicas"
    assert (await real.apply(Deployment, three, force=True)).spec.replicas == 3


async def test_a_dry_run_changes_nothing_even_as_a_delete_with_a_body(real):
    await real.create(config_map())
    await real.create(config_map("other"), dry_run=True)
    await real.send(real.request("delete", ConfigMap, name="settings", body=b"{}", dry_run=True))
    await real.send(real.request("deletecollection", ConfigMap, dry_run=True))
    assert names(await real.list(ConfigMap)) == ["settings"]


@pytest.mark.parametrize(
    ("name", "refusal"), [("", BadRequest), ("..", BadRequest), ("a/b", BadRequest), ("settings?a", NotFound)]
)
async def test_a_name_cannot_change_the_address(real, name, refusal):
    await real.create(config_map())
    with pytest.raises(refusal):
        await real.delete(ConfigMap, name)
    assert names(await real.list(ConfigMap)) == ["settings"]


async def test_selectors_pages_and_revisions(real):
    created = [await real.create(config_map(name, labels={"is": name})) for name in "abc"]
    assert names(await real.list(ConfigMap, label_selector="is in (a, c)", field_selector="metadata.name!=a")) == ["c"]
    assert names(await real.list(ConfigMap, name="b")) == ["b"]
    first = await real.list(ConfigMap, limit=2)
    assert (names(first), names(await real.list(ConfigMap, continue_token=first.continue_token))) == (["a", "b"], ["c"])
    then = created[0].metadata.resource_version
    assert names(await real.list(ConfigMap, resource_version=then, resource_version_match="Exact")) == ["a"]
    await real.send(real.request("deletecollection", ConfigMap, name="a"))
    assert names(await real.list(ConfigMap)) == ["b", "c"]


async def test_a_reply_has_its_code_revision_and_warnings(real):
    body = encode({"metadata": {"name": "settings"}, "date": {}, "more": 1})
    with pytest.raises(BadRequest, match="strict decoding error"):
        await real.send(real.request("create", ConfigMap, body=body, field_validation="Strict"))
    response = await real.send(real.request("create", ConfigMap, body=body, view="none"))
    assert (response.code, response.warnings) == (201, ('unknown field "date"', 'unknown field "more"'))
    assert str(response.revision) == (await real.get(ConfigMap, "settings")).metadata.resource_version


async def test_views(real):
    async def read(verb, **options):
        return (await real.send(real.request(verb, ConfigMap, **options))).json()

    await real.create(config_map())
    assert (await read("list", view="metadata"))["kind"] == "PartialObjectMetadataList"
    assert (await read("get", name="settings", view="metadata"))["kind"] == "PartialObjectMetadata"
    assert (await read("list", view="table", include_object="Object"))["rows"][0]["object"]["kind"] == "ConfigMap"
    async with watching(real, ConfigMap, view="metadata") as watch:
        assert (await watch.next())[1].kind == "PartialObjectMetadata"


async def test_paths_and_parameters(real):
    assert (await real.send(Request(verb="get", path="/version"))).json()["minor"] == "34"
    assert b"[+]ping ok" in (await real.send(Request(verb="get", path="/livez", parameters={"verbose": "1"}))).body
    with pytest.raises(NotFound):
        await real.send(Request(verb="get", path="/apis/nothing.example.com/v1"))


async def test_a_watch_opens_at_once_and_takes_lines_of_any_length(real):
    place = (await real.list(ConfigMap)).resource_version
    batches = real.transport.watch(real.request("watch", ConfigMap, resource_version=place))
    assert await anext(batches) == []
    await batches.aclose()
    async with watching(real, ConfigMap, resource_version=place) as watch:
        large = await real.create(config_map(data={"text": "é\n" * 300_000}))
        await real.delete(ConfigMap, "settings")
        assert await watch.next() == ("ADDED", large)
        assert await watch.take(1) == [("DELETED", "settings")]


async def test_a_watch_ends_at_its_timeout(real):
    await real.create(config_map())
    assert [event.type async for event in real.watch(ConfigMap, timeout_seconds=1)] == ["ADDED"]


async def test_a_refused_watch_raises(real):
    with pytest.raises(BadRequest, match=r"data\.a"):
        await anext(real.watch(ConfigMap, field_selector="data.a=1"))


async def test_open_watches_do_not_starve_calls(real):
    watches = [real.watch(ConfigMap) for _ in range(MOST_IN_FLIGHT + 1)]
    await real.create(config_map())
    await asyncio.gather(*map(anext, watches))
    assert names(await real.list(ConfigMap)) == ["settings"]
    await asyncio.gather(*(each.aclose() for each in watches))


async def test_whom_the_client_trusts(connection):
    stranger = replace(connection, ca=authority().certificate)
    for distrusted in (stranger, replace(connection, tls_server_name="another.test")):
        with pytest.raises(Unavailable, match="certificate verify failed"):
            await reaches(distrusted)
    assert await reaches(replace(stranger, insecure_skip_tls_verify=True))


async def test_whom_the_server_sees(connection):
    with pytest.raises(Unauthorized):
        await reaches(replace(connection, token="wrong"))
    with pytest.raises(Forbidden, match='User "ann" cannot get'):
        await reaches(replace(connection, as_user="ann"))
    assert await reaches(replace(connection, as_user="ann", as_groups=("testers", "system:masters")))


async def test_a_token_file_is_read_again_after_a_refusal(connection, tmp_path):
    (file := tmp_path / "token").write_text("stale")
    async with connect(replace(connection, token="stale", token_file=str(file))) as client:
        with pytest.raises(Unauthorized):
            await client.list(ConfigMap)
        file.write_text(f"{connection.token}\n")
        assert names(await client.list(ConfigMap)) == []


PLUGIN = """
import os, sys
with open(sys.argv[1], "a") as log:
    print(os.environ["KUBERNETES_EXEC_INFO"], file=log)
print(os.environ["ANSWER"])
"""


@pytest.mark.parametrize(("expiry", "runs"), [(None, 1), ("2999-01-01T00:00:00Z", 1), ("2001-01-01T00:00:00Z", 3)])
async def test_an_exec_plugin_runs_again_only_when_its_token_has_expired(connection, tmp_path, expiry, runs):
    answer = json.dumps(
        {"kind": "ExecCredential", "status": {"token": connection.token, "expirationTimestamp": expiry}}
    )
    arguments = ("-c", PLUGIN, str(log := tmp_path / "log"))
    plugin = ExecPlugin(command=sys.executable, args=arguments, env=(("ANSWER", answer),), provide_cluster_info=True)
    async with connect(replace(connection, token="", exec_plugin=plugin)) as client:
        await asyncio.gather(*(client.list(ConfigMap) for _ in range(3)))
    questions = [json.loads(line) for line in log.read_text().splitlines()]
    assert [each["spec"]["cluster"]["server"] for each in questions] == [connection.server] * runs


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        (ExecPlugin(command="/missing/login", install_hint="Install login first."), "Install login first"),
        (ExecPlugin(command="false"), "exited with status 1"),
        (ExecPlugin(command="echo", args=("hello",)), "JSON is malformed"),
        (ExecPlugin(command="echo", args=('{"status": {}}',)), "neither a token nor a certificate"),
    ],
)
async def test_a_failing_exec_plugin_is_explained(connection, plugin, cause):
    with pytest.raises(Unauthorized, match=cause):
        await reaches(replace(connection, token="", exec_plugin=plugin))
