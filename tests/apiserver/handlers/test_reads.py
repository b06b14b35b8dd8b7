"""Lists, selectors, pages, views, discovery and the log."""

import pytest

from minikube_py.api import BadRequest, Expired, Invalid, Request
from minikube_py.api.meta.errors import Timeout
from minikube_py.api.types.core_v1 import ConfigMap, Pod
from tests.support.samples import config_map, names, namespace, pod


@pytest.fixture
async def five(api):
    for name, tier in zip("edcba", ["web", "db", "web", "db", None], strict=True):
        await api.create(config_map(name, labels={"tier": tier} if tier else {}))


async def test_a_list_is_in_key_order_within_one_namespace_or_all(api, five):
    await api.create(namespace("apps"))
    await api.create(config_map("z", namespace="apps"))
    assert names(await api.list(ConfigMap)) == list("abcde")
    assert names(await api.list(ConfigMap, "apps")) == ["z"]
    assert names(await api.list(ConfigMap, "", field_selector="metadata.namespace!=kube-system")) == list("zabcde")
    assert names(await api.list(ConfigMap, "nowhere")) == []


@pytest.mark.parametrize("view", ["", "metadata", "table"])
async def test_a_list_of_many_pieces_is_whole_and_pages_with_a_selector(api, view):
    wanted = [f"map-{number:03}" for number in range(700)]
    for number, name in enumerate(wanted):
        await api.write("create", config_map(name, {"text": "x" * 1000}, labels={"odd": str(number % 2)}))

    async def listed(**options):
        found = (await api.send(api.request("list", ConfigMap, view=view, **options))).json()
        objects = [row["object"] for row in found["rows"]] if view == "table" else found["items"]
        return [each["metadata"]["name"] for each in objects], found["metadata"].get("continue")

    assert await listed() == (wanted, None)
    first, token = await listed(label_selector="odd=1", limit=300)
    assert first == wanted[1:600:2]
    assert await listed(label_selector="odd=1", limit=50, continue_token=token) == (wanted[601::2], None)


async def test_label_selectors(api, five):
    for selector, expected in {"tier=web": "ce", "tier!=web": "abd", "tier in (db,web)": "bcde", "!tier": "a"}.items():
        assert names(await api.list(ConfigMap, label_selector=selector)) == list(expected), selector
    with pytest.raises(BadRequest, match="unable to parse requirement"):
        await api.list(ConfigMap, label_selector="tier in web")


async def test_field_selectors(api):
    for name, node in [("a", "node-1"), ("b", "node-2"), ("c", "")]:
        await api.create(pod(name, nodeName=node))
    for selector, expected in {
        "spec.nodeName=node-1": "a",
        "spec.nodeName=": "c",
        "spec.nodeName!=,metadata.name!=a": "b",
        "metadata.name=b": "b",
        "metadata.name=a,metadata.name=b": "",
    }.items():
        assert names(await api.list(Pod, field_selector=selector)) == list(expected), selector
    with pytest.raises(BadRequest, match=r"field label not supported: spec\.colour"):
        await api.list(Pod, field_selector="spec.colour=red")


async def test_every_page_shows_one_revision(api, five):
    whole = await api.list(ConfigMap)
    pages = [await api.list(ConfigMap, limit=2)]
    await api.delete(ConfigMap, "c")
    await api.patch(ConfigMap, "d", {"data": {"changed": "yes"}})
    await api.create(config_map("cc"))
    await api.list(ConfigMap, limit=1)  # Someone else pages too.
    while token := pages[-1].continue_token:
        pages.append(await api.list(ConfigMap, limit=2, continue_token=token))
    assert [page.items for page in pages] == [whole.items[:2], whole.items[2:4], whole.items[4:]]
    assert {page.resource_version for page in pages} == {whole.resource_version}


async def test_a_limit_counts_what_the_selector_lets_through(api, five):
    first = await api.list(ConfigMap, limit=1, label_selector="tier=db")
    last = await api.list(ConfigMap, limit=1, label_selector="tier=db", continue_token=first.continue_token)
    assert (names(first), names(last)) == (["b"], ["d"])
    assert last.continue_token  # An object follows, though it does not match.


async def test_the_past_can_be_listed_until_it_is_compacted(api, api_server, five):
    then, page = await api.list(ConfigMap), await api.list(ConfigMap, limit=2)
    exactly = {"resource_version": then.resource_version, "resource_version_match": "Exact"}
    await api.delete(ConfigMap, "a")
    assert await api.list(ConfigMap, **exactly) == then
    assert names(await api.list(ConfigMap, resource_version=then.resource_version)) == list("bcde")

    await api_server.storage.compact(api_server.storage.revision)
    for options in (exactly, {"limit": 2, "continue_token": page.continue_token}):
        with pytest.raises(Expired):
            await api.list(ConfigMap, **options)


@pytest.mark.parametrize(
    ("refusal", "options"),
    [
        (BadRequest, {"continue_token": "nonsense"}),
        (BadRequest, {"resource_version": "latest"}),
        (Invalid, {"resource_version_match": "Exact"}),
        (Timeout, {"resource_version": "999999"}),
    ],
)
async def test_bad_list_options(api, refusal, options):
    with pytest.raises(refusal):
        await api.list(ConfigMap, **options)


async def test_tables_and_metadata(api):
    await api.create(config_map(data={"a": "1"}))
    table = (await api.send(api.request("list", ConfigMap, view="table"))).json()
    assert (table["columnDefinitions"][0]["name"], table["rows"][0]["cells"][0]) == ("Name", "settings")
    partial = (await api.send(api.request("get", ConfigMap, name="settings", view="metadata"))).json()
    assert (partial["kind"], partial["metadata"]["name"]) == ("PartialObjectMetadata", "settings")
    assert "data" not in partial


async def test_discovery_names_the_core_kinds(api):
    async def served(path):
        return {each["name"] for each in (await api.send(Request(verb="get", path=path))).json()["resources"]}

    core = "namespaces nodes pods pods/status pods/binding events configmaps secrets services serviceaccounts"
    assert await served("/api/v1") >= set(core.split())
    assert await served("/apis/apps/v1") >= {"deployments", "deployments/scale", "replicasets", "replicasets/status"}
    assert await served("/apis/coordination.k8s.io/v1") >= {"leases"}
    assert (await api.send(Request(verb="get", path="/version"))).json()["minor"] == "34"


async def test_the_log_says_who_wrote_what_and_when(api, clock):
    created, began = await api.create(config_map()), clock.now()
    clock.jump_to(began + 2)
    api.agent = "cleaner"
    await api.delete(ConfigMap, "settings")
    first = int(created.metadata.resource_version)
    log = (await api.send(Request(verb="get", path="/history", resource_version=str(first - 1)))).json()["changes"]
    assert [(each["revision"], each["type"], each["writer"], each["time"]) for each in log] == [
        (first, "ADDED", "test", began),
        (first + 1, "DELETED", "cleaner", began + 2),
    ]


async def test_the_lean_view_gives_the_objects(client):
    made = await client.create(pod())
    assert (await client.list(Pod, view="lean")).items == [made]
