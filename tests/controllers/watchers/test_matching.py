from functools import partial

import pytest
from minikube_py.controllers.watchers.session import BURST

from minikube_py import controllers
from minikube_py.api import Invalid, Request, encode, from_dict
from minikube_py.api.types.core_v1 import ConfigMap, Secret
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.samples import config_map, namespace
from tests.support.watching import interceptions, seen, watch, watcher
from tests.support.wire import component
from tests.support.workloads import change, create, current, delete, events_of, verdict

WATCHERS_ALONE = partial(controllers.install, selection="watcher")


@pytest.fixture
async def unwatched(clock):
    """A cluster whose Watchers work only while a test runs their controller."""
    async with in_process_cluster(seed=1, clock=clock, controllers="*,-watcher,-runbook") as cluster:
        yield cluster


async def set_level(cluster, *levels, name="settings"):
    """With no pause between the writes."""
    for level in levels:
        await cluster.client.patch(ConfigMap, name, {"data": {"level": level}})


async def levels_seen(cluster):
    return [each.spec.final_manifest["data"]["level"] for each in await interceptions(cluster)]


async def test_each_revision_after_the_watchers_own_is_intercepted_with_both_manifests(cluster):
    settings = await create(cluster, config_map(data={"level": "0"}))
    guard = await watch(cluster)
    assert (verdict(guard, "Ready"), await seen(cluster)) == (("True", "Watching"), [])

    await set_level(cluster, "1", "2")
    await delete(cluster, settings)
    await create(cluster, config_map(data={"level": "3"}))

    def level(manifest):
        return manifest and manifest["data"]["level"]

    assert [
        (each.spec.action, level(each.spec.initial_manifest), level(each.spec.final_manifest))
        for each in await interceptions(cluster)
    ] == [("Updated", "0", "1"), ("Updated", "1", "2"), ("Deleted", "2", None), ("Created", None, "3")]
    assert (await current(cluster, guard)).status.intercepted == 4


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"events": ["Deleted"]}, [("Deleted", "a")]),
        ({"namespaces": {"exclude": ["default"]}, "when": "final.metadata.name == 'b'"}, [("Created", "b")]),
        ({"when": "action == 'Created' && DEVTRON_FINAL_MANIFEST.metadata.name == 'a'"}, [("Created", "a")]),
        ({"when": "final == null && DEVTRON_INITIAL_MANIFEST.kind == initial.kind"}, [("Deleted", "a")]),
        ({"clusters": ["elsewhere"]}, []),
    ],
)
async def test_a_rule_narrows_what_is_intercepted(cluster, spec, expected):
    await create(cluster, namespace("shop"))
    await watch(cluster, **spec)

    await delete(cluster, await create(cluster, config_map("a")))
    await create(cluster, config_map("b", namespace="shop"))

    assert await seen(cluster) == expected


async def test_an_expression_that_fails_is_counted_and_does_not_match(cluster):
    guard = await watch(cluster, when="final.data.level == 'high'")

    await create(cluster, config_map())

    status = (await current(cluster, guard)).status
    assert (status.errors, status.last_error, await seen(cluster)) == (
        1,
        "ConfigMap default/settings: no such key: data",
        [],
    )


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"when": "final.data =="}, "spec.when"),
        ({"when": "finale.data == 1"}, "spec.when"),
        ({"when": "1 + 1"}, "spec.when"),
        ({"cooldown": "5"}, "spec.cooldown"),
        ({"events": ["Changed"]}, "spec.events[0]"),
        ({"kind": "configmaps"}, "spec.resources[0].kind"),
        ({"namespaces": {"include": ["a"], "exclude": ["b"]}}, "spec.namespaces.exclude"),
        ({"runbook": {"name": "book", "parameters": {"MKP_NAME": "x"}}}, "spec.runbook.parameters"),
    ],
)
async def test_a_wrong_rule_is_refused(client, spec, field):
    with pytest.raises(Invalid) as refusal:
        await client.create(watcher(**spec))

    assert [cause.field for cause in refusal.value.causes] == [field]


async def test_with_no_runbook_it_intercepts_nothing_and_says_so(cluster):
    guard = await watch(cluster, runbook=None)
    await create(cluster, config_map("before"))
    assert verdict(guard, "Ready") == ("False", "NoRunbook")

    await change(cluster, guard, spec={"runbook": {"name": "book"}})
    await create(cluster, config_map("after"))

    assert await seen(cluster) == [("Created", "after")]


async def test_only_a_transition_fires_also_across_a_restart(unwatched):
    await create(unwatched, config_map(data={"level": "0"}))
    await watch(unwatched, when="int(final.data.level) > 5", onlyOnTransition=True)
    async with component(unwatched, WATCHERS_ALONE):
        await set_level(unwatched, "6", "7")
        await unwatched.settle()

    async with component(unwatched, WATCHERS_ALONE):
        await set_level(unwatched, "8", "1", "9")
        assert await levels_seen(unwatched) == ["6", "9"]


async def test_a_cooldown_drops_and_counts_for_each_object_also_across_a_restart(unwatched):
    for name in ("settings", "other"):
        await create(unwatched, config_map(name))
    guard = await watch(unwatched, cooldown="5m")
    async with component(unwatched, WATCHERS_ALONE):
        await set_level(unwatched, "1", "2")
        await set_level(unwatched, "3", name="other")
        await unwatched.advance(299)

    async with component(unwatched, WATCHERS_ALONE):
        await set_level(unwatched, "4")
        await unwatched.advance(1)
        await set_level(unwatched, "5")
        assert await levels_seen(unwatched) == ["1", "3", "5"]
    assert (await current(unwatched, guard)).status.dropped == 2


async def test_changes_made_while_no_controller_runs_are_each_seen_once(unwatched):
    await create(unwatched, config_map())
    await set_level(unwatched, "too early")
    guard = await watch(unwatched)
    await set_level(unwatched, "1")
    await change(unwatched, guard, metadata={"labels": {"moves": "its-revision"}})

    for level in ("2", "3"):
        await set_level(unwatched, level)
        async with component(unwatched, WATCHERS_ALONE) as wire:
            wire.cut()
            wire.connect(unwatched.server)
            await unwatched.advance(5)

    assert await levels_seen(unwatched) == ["1", "2", "3"]
    assert (await current(unwatched, guard)).status.intercepted == 3


async def test_a_place_that_was_not_saved_makes_no_second_interception(unwatched):
    await create(unwatched, config_map())
    guard = await watch(unwatched)
    async with component(unwatched, WATCHERS_ALONE):
        places = (await unwatched.client.send(unwatched.client.request("get", type(guard), name="guard"))).json()[
            "status"
        ]
        await set_level(unwatched, "1", "2")
        await unwatched.settle()
    await change(unwatched, guard, status=places)

    async with component(unwatched, WATCHERS_ALONE):
        assert await levels_seen(unwatched) == ["1", "2"]
    assert (await current(unwatched, guard)).status.intercepted == 2


async def test_what_was_compacted_meanwhile_is_reported(unwatched):
    await create(unwatched, config_map())
    guard = await watch(unwatched)
    await set_level(unwatched, "lost")
    await unwatched.server.storage.compact(compacted := unwatched.server.storage.revision)

    async with component(unwatched, WATCHERS_ALONE):
        await set_level(unwatched, "1")
        assert await levels_seen(unwatched) == ["1"]

    [gap] = (await current(unwatched, guard)).status.missed
    assert (gap.cluster, gap.kind) == ("local", "ConfigMap") and gap.after < compacted <= gap.until
    assert await events_of(unwatched, guard, "ChangesMissed")


async def test_a_new_rule_does_not_fire_on_the_past(cluster):
    guard = await watch(cluster, when="false")
    await create(cluster, config_map("before"))

    await change(cluster, guard, spec={"when": "true"})
    await create(cluster, config_map("after"))

    assert await seen(cluster) == [("Created", "after")]


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("v1", "Pod"),
        ("batch/v1", "Job"),
        ("v1", "Event"),
        ("mkp.local/v1", "Interception"),
        ("mkp.local/v1", "Watcher"),
    ],
)
async def test_it_does_not_fire_on_its_own_work(cluster, api_version, kind):
    kinds = [{"apiVersion": "v1", "kind": "Secret"}, {"apiVersion": api_version, "kind": kind}]
    await watch(cluster, resources=kinds, namespaces=None)

    await create(cluster, from_dict(Secret, {"metadata": {"name": "a"}}))
    await cluster.advance(30)

    assert await seen(cluster) == [("Created", "a")]


async def test_a_burst_loses_nothing_and_past_it_the_pace_is_held_visibly(unwatched):
    await create(unwatched, config_map())
    guard = await watch(unwatched)
    async with component(unwatched, WATCHERS_ALONE):
        await set_level(unwatched, *map(str, range(BURST + 20)))
        await unwatched.advance(5)
        held = await current(unwatched, guard)
        assert (held.status.intercepted, verdict(held, "Ready")) == (BURST + 5, ("False", "Throttled"))

        await unwatched.advance(40)

        assert await levels_seen(unwatched) == [str(level) for level in range(BURST + 20)]
        assert verdict(await current(unwatched, guard), "Ready") == ("True", "Watching")


async def test_a_secrets_values_are_masked_for_the_rule_too(cluster):
    secret = await create(
        cluster, from_dict(Secret, {"metadata": {"name": "a"}, "stringData": {"k": "hunter2", "same": "x"}})
    )
    guard = await watch(cluster, kind="Secret", when="initial.data != final.data && final.data.k.startsWith('***')")

    await change(cluster, secret, stringData={"k": "hunter3"})

    [made] = await interceptions(cluster)
    assert made.spec.final_manifest["data"] == {"k": "*** (after)", "same": "***"}
    everything = (await cluster.client.send(Request(verb="get", path="/history"))).json()["changes"]
    assert [each["resource"] for each in everything if b"aHVudGVy" in encode(each)] == ["secrets"] * 2
    assert (await current(cluster, guard)).status.errors == 0


async def test_a_custom_kind_is_watched_from_before_its_definition_exists(cluster):
    guard = await watch(cluster, api_version="example.com/v1", kind="Widget")
    assert verdict(guard, "Ready") == ("False", "WaitingForKind")
    await cluster.advance(600)
    await cluster.server.storage.compact(cluster.server.storage.revision - 60)
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [version],
    }

    async def post(api_version, resource, kind, name, namespace="", **fields):
        body = encode({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields})
        await cluster.client.send(
            Request(verb="create", api_version=api_version, resource=resource, namespace=namespace, body=body)
        )

    await post(
        "apiextensions.k8s.io/v1",
        "customresourcedefinitions",
        "CustomResourceDefinition",
        "widgets.example.com",
        spec=spec,
    )
    await post("example.com/v1", "widgets", "Widget", "first", "default")

    assert await seen(cluster) == [("Created", "first")]
    assert (await current(cluster, guard)).status.missed == ()


async def test_a_deleted_watcher_stops_and_its_interceptions_stay(cluster):
    guard = await watch(cluster)
    await create(cluster, config_map("a"))

    await delete(cluster, guard)
    await create(cluster, config_map("b"))

    assert await seen(cluster) == [("Created", "a")]


async def test_an_idle_watcher_saves_its_place_only_now_and_then(cluster):
    guard = await watch(cluster)

    await cluster.advance(600)
    assert await current(cluster, guard) == guard

    await cluster.advance(3200)
    assert (await current(cluster, guard)).status.places[0].revision > guard.status.places[0].revision
