"""What mkp does its own way, and custom kinds. The rest is in the conformance suite."""

import socket
import subprocess
import sys
from base64 import b64encode
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from minikube_py.api import ApiError, Forbidden, Invalid, from_dict
from minikube_py.api.meta.errors import InternalError
from minikube_py.api.types import admissionregistration_v1 as v1
from minikube_py.api.types.core_v1 import Namespace, ResourceQuota, Service
from minikube_py.apiserver.registry.webhook_client import MAX_REPLY_BYTES
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.cluster.certificates import make_authority
from minikube_py.store.memory import MemoryStore
from tests.support.custom import define, version, widget, widgets
from tests.support.samples import config_map, namespace
from tests.support.webhooks import add, allow, configuration, deny, patched, rule, webhook_server


@pytest.fixture
async def hooks(tmp_path):
    async with webhook_server(tmp_path) as server:
        yield server


@asynccontextmanager
async def started(store=None, **settings):
    async with ApiServer(store or MemoryStore(), Settings(**settings)).running() as server:
        yield Client(LocalTransport(server))


async def install(client, *webhooks):
    await client.create(from_dict(v1.MutatingWebhookConfiguration, configuration("Mutating", "hooks", *webhooks)))


async def failure(client):
    with pytest.raises(InternalError) as caught:
        await client.create(config_map())
    return caught.value.message


async def test_a_service_is_not_dialled_and_the_failure_says_what_to_do(client, hooks):
    await install(client, hooks.behind_service("lenient", failurePolicy="Ignore"), hooks.behind_service("strict"))

    message = await failure(client)

    assert 'failed calling webhook "strict.example.com"' in message
    assert "`--webhook-service shop/hooks=127.0.0.1:PORT`" in message
    assert "`--skip-simulated-webhooks`" in message
    assert hooks.order == []


async def test_skipping_spares_mapped_services_and_urls(hooks):
    async with started(webhook_services={"shop/hooks": hooks.address}, skip_simulated_webhooks=True) as client:
        skipped = hooks.behind_service("skipped", deny, service="other")
        await install(client, skipped, hooks.behind_service("mapped"), hooks.webhook("direct"))

        await client.create(config_map())

    assert hooks.order == ["mapped", "direct"]


async def test_a_mapped_service_must_show_a_certificate_in_its_own_name(hooks):
    async with started(webhook_services={"shop/hooks": hooks.address, "shop/other": hooks.address}) as client:
        await install(client, hooks.behind_service("right"), hooks.behind_service("wrong", service="other"))

        assert "certificate is not valid for 'other.shop.svc'" in await failure(client)

    assert hooks.order == ["right"]


@pytest.mark.parametrize(
    ("service", "address"),
    [
        ("hooks", "127.0.0.1:9443"),
        ("shop/hooks/more", "127.0.0.1:9443"),
        ("shop/hooks", "192.0.2.1:9443"),
        ("shop/hooks", "localhost:9443"),
        ("shop/hooks", "127.0.0.1"),
        ("shop/hooks", "127.0.0.1:0"),
        ("shop/hooks", "127.0.0.1:65536"),
        ("shop/hooks", "127.0.0.1:9443/path"),
        ("shop/hooks", "127.0.0.999:9443"),
    ],
)
def test_only_a_service_and_a_loopback_port_can_be_mapped(service, address):
    with pytest.raises(ValueError, match=r"does not name a Service|is not a loopback address"):
        Settings(webhook_services={service: address})


@pytest.mark.parametrize(
    ("bundle", "why"),
    [
        (make_authority().certificate, "tls: failed to verify certificate"),
        (b"", "tls: failed to verify certificate"),
        (b"not PEM \xff", "unable to load root certificates"),
    ],
    ids=["another", "none", "garbage"],
)
async def test_a_server_that_the_bundle_does_not_vouch_for_is_told_nothing(client, hooks, bundle, why):
    webhook = hooks.webhook("stranger")
    webhook["clientConfig"]["caBundle"] = b64encode(bundle).decode()
    await install(client, webhook)

    assert why in await failure(client)
    assert hooks.order == []


async def test_a_webhook_that_is_down_is_reported(client, hooks):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{closed.getsockname()[1]}/down"
        await install(client, hooks.webhook("down", clientConfig={"url": url, "caBundle": hooks.ca_bundle}))

        assert (await failure(client)).endswith(f'Post "{url}?timeout=10s": connection refused')


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (lambda _: web.Response(status=307, headers={"Location": "/other"}), "answered with the status 307"),
        (lambda _: web.Response(body=b" " * (MAX_REPLY_BYTES + 1)), "the reply is larger than the limit"),
        (lambda _: web.Response(body=b'{"a":' + b"[" * 50_000), "the reply is nested more than 100 levels deep"),
        (lambda _: {"allowed": "yes"}, "Expected `bool | null`"),
        (lambda _: patched() | {"patch": b64encode(b"{").decode()}, "received undecodable patch"),
    ],
)
async def test_a_reply_out_of_bounds_is_a_failure(client, hooks, answer, why):
    hooks.webhook("other")
    await install(client, hooks.webhook("wild", answer))

    assert why in await failure(client)
    assert hooks.order == ["wild"]


async def test_a_proxy_in_the_environment_is_not_used(client, hooks, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        await install(client, hooks.webhook("direct"))

        await client.create(config_map())

    assert hooks.order == ["direct"]


async def test_spoilt_managed_fields_are_put_back(client, hooks):
    await install(client, hooks.webhook("spoil", lambda _: patched(add("/metadata/managedFields/0/operation", "Odd"))))

    made = await client.create(config_map(data={"a": "1"}))

    assert [each.operation for each in made.metadata.managed_fields] == ["Update"]


async def test_a_write_that_loses_a_race_is_admitted_again(client, hooks):
    async def meddle(request):
        if len(hooks.calls) == 1:
            await client.patch(type(made), "settings", {"data": {"theirs": "1"}})
        return allow(request)

    made = await client.create(config_map())
    await install(client, hooks.webhook("meddle", meddle, rule(operations="UPDATE")))

    result = await client.patch(type(made), "settings", {"data": {"mine": "1"}})

    assert result.data == hooks.requests("meddle")[-1]["object"]["data"] == {"mine": "1", "theirs": "1"}


async def test_nothing_lands_in_a_namespace_that_was_deleted_during_the_call(client, hooks):
    async def delete_it(request):
        await client.delete(Namespace, "brief")
        return allow(request)

    await client.create(namespace("brief"))
    await install(client, hooks.webhook("slow", delete_it))

    with pytest.raises(Forbidden, match="being terminated"):
        await client.create(config_map(namespace="brief"))


async def test_no_webhook_keeps_the_server_from_starting(hooks):
    store = MemoryStore()
    async with started(store) as client:
        await client.delete(Service, "kubernetes")
        await install(client, hooks.webhook("never", deny, rule("*/*", "*", "*", "*")))

    async with started(store) as client:
        assert await client.find(Service, "kubernetes")


async def test_a_custom_object_is_patched_in_the_version_asked_for(client, hooks):
    await define(client, version(), version(name="v2"))
    changes = patched(add("/spec/colour", "red"), add("/unknown", 1))
    await install(client, hooks.webhook("paint", lambda _: changes, rule("widgets", group="example.com")))

    made = await widgets(client, "v2").create(widget({"size": 1}, api_version="example.com/v2"))

    assert hooks.requests("paint")[0]["object"]["apiVersion"] == "example.com/v1"
    assert (made["apiVersion"], made["spec"]) == ("example.com/v2", {"colour": "red", "size": 1})
    assert "unknown" not in made


async def test_a_custom_scale_is_shown_as_a_scale(client, hooks):
    scale = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
    await define(client, version(subresources={"scale": scale}))
    await widgets(client).create(widget({"size": 1}))
    capped = patched(add("/spec/replicas", 3))
    await install(client, hooks.webhook("cap", lambda _: capped, rule("widgets/scale", "UPDATE", "example.com")))

    await widgets(client).merge("a", {"spec": {"replicas": 9}}, subresource="scale")

    assert (await widgets(client)("get", "a"))["spec"] == {"size": 3}


async def enforce(client, expression):
    """On Widgets, with the one called `limit` as the parameter."""
    spec = {
        "paramKind": {"apiVersion": "example.com/v1", "kind": "Widget"},
        "matchConstraints": {"resourceRules": [rule("widgets", group="example.com")]},
        "validations": [{"expression": expression}],
    }
    ref = {"name": "limit", "parameterNotFoundAction": "Allow"}
    binding = {"policyName": "p", "validationActions": ["Deny"], "paramRef": ref}
    await define(client)
    await widgets(client).create(widget({"size": 2}, "limit"))
    await client.create(from_dict(v1.ValidatingAdmissionPolicy, {"metadata": {"name": "p"}, "spec": spec}))
    await client.create(from_dict(v1.ValidatingAdmissionPolicyBinding, {"metadata": {"name": "b"}, "spec": binding}))


async def test_a_policy_takes_custom_objects_and_parameters_and_ends_with_its_binding(client):
    await enforce(client, "object.spec.size <= params.spec.size")

    await widgets(client).create(widget({"size": 2}, "fits"))
    with pytest.raises(Invalid, match="failed expression"):
        await widgets(client).create(widget({"size": 3}))

    await client.delete(v1.ValidatingAdmissionPolicyBinding, "b")
    assert (await widgets(client).create(widget({"size": 3})))["spec"] == {"size": 3}


async def test_a_policy_that_costs_too_much_is_stopped(client):
    await enforce(client, "object.spec.all.all(a, object.spec.all.all(b, object.spec.all.all(c, a + b + c >= 0)))")

    with pytest.raises(Invalid, match="running out of cost budget"):
        await widgets(client).create(widget({"all": list(range(1000))}))


async def test_a_denied_write_is_not_charged_to_a_quota(client, hooks):
    hard = {"configmaps": 1}
    await client.create(from_dict(ResourceQuota, {"metadata": {"name": "q"}, "spec": {"hard": hard}}))
    await client.patch(ResourceQuota, "q", {"status": {"hard": hard, "used": {"configmaps": 0}}}, subresource="status")
    picky = hooks.webhook("picky", lambda request: {"allowed": request["name"] != "bad"})
    await client.create(from_dict(v1.ValidatingWebhookConfiguration, configuration("Validating", "hooks", picky)))

    with pytest.raises(ApiError, match="denied the request"):
        await client.create(config_map("bad"))
    await client.create(config_map("good"))
    with pytest.raises(Forbidden, match="exceeded quota"):
        await client.create(config_map("extra"))


def test_a_cluster_without_webhooks_or_policies_loads_neither_cel_nor_an_http_client():
    script = """
import asyncio, sys
from minikube_py.api import ObjectMeta
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.cluster.inprocess import in_process_cluster

async def main():
    async with in_process_cluster() as cluster:
        await cluster.client.create(ConfigMap(metadata=ObjectMeta(name="a")))

asyncio.run(main())
print([name for name in sys.modules if name.startswith(("aiohttp", "lark", "re2", "minikube_py.api.cel.planner"))])
"""

    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize("verb", ["merge", "apply"])
async def test_a_webhook_sees_the_part_that_a_subresource_ignores_and_cannot_write_it(client, hooks, verb):
    calls = await define(client, version(subresources={"status": {}}))
    await calls.create(widget({"a": 1}))
    changes = patched(add("/spec/a", 3), add("/status/b", 3))
    await install(client, hooks.webhook("m", lambda _: changes, rule("widgets/status", "UPDATE", "example.com")))

    sent = widget({"a": 2}) | {"status": {"b": 2}}
    written = await calls("patch", "a", sent, patch_type=verb, subresource="status", field_manager="test")

    assert [each["object"]["spec"] for each in hooks.requests("m")] == [{"a": 2}]
    assert (written["spec"], written["status"]) == ({"a": 1}, {"b": 3})
