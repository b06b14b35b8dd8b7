"""The dashboard's server, without a browser: who may ask, and what is answered."""

import base64
import re
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pytest
from yarl import URL

from minikube_py.api import from_dict
from minikube_py.api.addons.watchers_v1 import Runbook, Watcher
from minikube_py.api.types.core_v1 import Pod, Secret
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.dashboard import feed, objects, server, watchers
from minikube_py.testing.faults import Fault, FaultInjector
from tests.support.samples import pod
from tests.support.workloads import create

ROUTES = [(each.method, each.path) for part in (feed, objects, watchers) for each in part.routes]
RULE = {"resources": [{"apiVersion": "v1", "kind": "Secret"}], "runbook": {"name": "note"}}
JOB = {"job": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "run", "image": "busybox"}]}}}}
NOTE = {"kind": "Runbook", "name": "note", "spec": JOB}


def ticket_of(dashboard):
    return {"ticket": dashboard.new_link().partition("ticket=")[2]}


@pytest.fixture
async def stranger(dashboard):
    async with aiohttp.ClientSession(dashboard.address) as session:
        yield session


@asynccontextmanager
async def signed_in(dashboard):
    async with aiohttp.ClientSession(dashboard.address) as session:
        key = (await (await session.post("/open", json=ticket_of(dashboard))).json())["key"]
        session.headers["Authorization"] = f"Bearer {key}"
        yield session


@pytest.fixture
async def user(dashboard):
    async with signed_in(dashboard) as session:
        yield session


async def news_of(socket, name):
    while name not in (feeds := (await socket.receive_json())["feeds"]):
        pass
    return feeds[name]


async def test_a_link_works_once_and_sets_no_cookie(dashboard, stranger):
    ticket = ticket_of(dashboard)
    first, second = await stranger.post("/open", json=ticket), await stranger.post("/open", json=ticket)
    assert (first.status, second.status) == (200, 401)
    assert "Set-Cookie" not in first.headers
    key = (await first.json())["key"]
    assert (await stranger.get("/api/session", headers={"Authorization": f"Bearer {key}"})).status == 200


async def test_no_call_is_answered_without_a_key(dashboard, stranger):
    for headers in ({}, {"Authorization": f"Bearer {ticket_of(dashboard)['ticket']}"}):
        assert {(await stranger.request(method, path, headers=headers)).status for method, path in ROUTES} == {401}
    with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
        await stranger.ws_connect("/api/feed", protocols=["mkp", "guess"])


@pytest.mark.parametrize("origin", ["https://example.com", "http://127.0.0.1:1", "http://127.0.0.1", "null"])
async def test_other_origins_are_refused_even_with_a_key(dashboard, user, origin):
    headers, ticket = {"Origin": origin}, ticket_of(dashboard)
    assert {(await user.request(method, path, headers=headers)).status for method, path in ROUTES} == {403}
    assert (await user.post("/open", json=ticket, headers=headers)).status == 403
    assert (await user.post("/open", json=ticket, headers={"Origin": dashboard.address})).status == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:{}", 200), ("example.com:{}", 403), ("localhost.example.com:{}", 403), ("127.0.0.1:1", 403)],
)
async def test_only_its_own_host_names_are_served(dashboard, user, host, status):
    headers = {"Host": host.format(URL(dashboard.address).port)}
    assert [(await user.get(path, headers=headers)).status for path in ("/", "/api/session")] == [status, status]


async def test_only_the_files_of_the_page_are_served_and_under_a_strict_policy(stranger):
    policy = (await stranger.get("/")).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    for path in ("/server.py", "/%2e%2e/server.py", "/lib"):
        assert (await stranger.get(URL(path, encoded=True))).status == 404


def test_the_page_parses_no_html_and_names_no_other_site():
    files = [each for each in Path(server.__file__).with_name("static").rglob("*") if each.is_file()]
    pattern = r"innerHTML|outerHTML|insertAdjacentHTML|https?://(?!www\.w3\.org/2000/svg)"
    assert files and not [each.name for each in files if re.search(pattern, each.read_text())]


async def test_bad_input_gets_a_clear_error(user):
    for response, complaint in [
        (await user.get("/api/object/log?name=web"), "namespace is required"),
        (await user.post("/api/watcher/check", data="{"), "truncated"),
        (await user.post("/api/watcher/preview", json={"resources": 1}), "resources"),
    ]:
        assert response.status == 400 and complaint in (await response.json())["message"]
    async with user.ws_connect("/api/feed") as socket:
        for name, resource, complaint in [("yaml", "pods", "namespace is required"), ("why", "pdos", 'type "pdos"')]:
            await socket.send_json({"feed": name, "subject": {"resource": resource, "name": "web"}})
            assert complaint in (await news_of(socket, name))["message"]


async def test_the_feed_sends_the_rows_and_then_only_what_changes_in_them(cluster, user):
    first = await create(cluster, pod("first"))
    async with user.ws_connect("/api/feed") as socket:
        news = await news_of(socket, "pods")
        row = news["rows"][first.metadata.uid]
        assert (news["state"], row["status"], row["ready"]) == ("live", "Running", "1/1") and "spec" not in row

        await cluster.client.patch(Pod, "first", {"metadata": {"annotations": {"not": "shown"}}})
        second = await create(cluster, pod("second"))
        assert list((await news_of(socket, "pods"))["rows"]) == [second.metadata.uid]


async def test_the_feed_catches_up_after_a_410(cluster):
    injector, expiry = FaultInjector(cluster.server), Fault(verb="watch", resource=Pod.RESOURCE, code=410)
    await injector.arm(expiry)
    async with (
        server.serving(Client(LocalTransport(injector))) as dashboard,
        signed_in(dashboard) as user,
        user.ws_connect("/api/feed") as socket,
    ):
        assert await news_of(socket, "pods") == {"state": "live"}
        missed = await create(cluster, pod("missed"))
        assert (await news_of(socket, "pods"))["rows"][missed.metadata.uid]["name"] == "missed"
    assert expiry.hits


async def test_a_secrets_values_are_in_no_answer(cluster, user):
    await user.put("/api/automation", json=[NOTE, {"kind": "Watcher", "name": "secrets", "spec": RULE}])
    copy = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "kopf": '{"data": {"a": "hunter2"}}'}
    manifest = {"metadata": {"name": "login", "annotations": copy}, "stringData": {"password": "hunter2"}}
    await create(cluster, from_dict(Secret, manifest))
    about = {"resource": "secrets", "namespace": "default", "name": "login"}
    async with user.ws_connect("/api/feed") as socket:
        [interception] = (await news_of(socket, "interceptions"))["rows"].values()
        for name in ("inspected", "yaml", "why", "tree", "history", "trace"):
            await socket.send_json({"feed": name, "subject": about})
            text = str(await news_of(socket, name))
            assert "login" in text and "hunter2" not in text and base64.b64encode(b"hunter2").decode() not in text
    for response in [
        await user.post("/api/watcher/preview", json=RULE),
        await user.get("/api/interception/change", params={"name": interception["name"]}),
    ]:
        text = await response.text()
        assert "password" in text and "hunter2" not in text and base64.b64encode(b"hunter2").decode() not in text


async def test_a_refused_watcher_leaves_no_runbook(cluster, user):
    submission = [NOTE, {"kind": "Watcher", "name": "broken", "spec": RULE | {"when": "final.("}}]
    assert (await user.put("/api/automation", json=submission)).status == 422
    assert await cluster.client.find(Runbook, "note") is None


async def test_an_edit_does_not_overwrite_a_newer_one(cluster, user):
    opened = await create(cluster, from_dict(Watcher, {"metadata": {"name": "secrets"}, "spec": RULE}))
    await cluster.client.patch(Watcher, "secrets", {"spec": {"description": "newer"}})
    editing = {"uid": opened.metadata.uid, "generation": opened.metadata.generation}
    submission = [{"kind": "Watcher", "name": "secrets", "spec": RULE, "editing": editing}]
    assert (await user.put("/api/automation", json=submission)).status == 409
    assert (await cluster.client.get(Watcher, "secrets")).spec.description == "newer"
