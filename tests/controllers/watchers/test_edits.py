"""Watchers that are edited or made again, that meet each other, or whose kind goes away."""

from functools import partial

import pytest

from minikube_py import controllers
from minikube_py.api import Request, encode
from minikube_py.api.addons.watchers_v1 import Watcher
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.samples import config_map, pod
from tests.support.watching import interceptions, seen, watch, watcher
from tests.support.wire import component
from tests.support.workloads import change, create, current, delete, events_of

WATCHERS_ALONE = partial(controllers.install, selection="watcher")
DEFINITIONS = {"api_version": "apiextensions.k8s.io/v1", "resource": "customresourcedefinitions"}


async def test_a_change_is_judged_by_the_rule_of_its_moment(cluster):
    await create(cluster, config_map())
    await watch(cluster, when="false")
    for level in "123456":
        await cluster.client.patch(Watcher, "guard", {"spec": {"when": f'final.data.level == "{level}"'}})
        await cluster.client.patch(ConfigMap, "settings", {"data": {"level": level}})

    assert [each.spec.final_manifest["data"]["level"] for each in await interceptions(cluster)] == list("123456")


@pytest.mark.parametrize("edit", [{"runbook": None}, {"resources": [{"apiVersion": "v1", "kind": "Secret"}]}, None])
async def test_a_change_right_after_its_end_is_not_intercepted(cluster, edit):
    await watch(cluster)

    await (cluster.client.patch(Watcher, "guard", {"spec": edit}) if edit else cluster.client.delete(Watcher, "guard"))
    await cluster.client.create(config_map())

    assert await seen(cluster) == []


async def test_one_that_is_made_again_inherits_no_cooldown(cluster):
    guard = await watch(cluster, cooldown="1h")
    settings = await create(cluster, config_map())
    await delete(cluster, guard)
    await create(cluster, watcher(cooldown="1h"))

    await change(cluster, settings, data={"level": "2"})

    assert await seen(cluster) == [("Created", "settings"), ("Updated", "settings")]


async def test_two_watchers_of_pods_do_not_feed_each_other(cluster):
    await watch(cluster, kind="Pod", namespaces=None, events=["Created"])
    await create(cluster, watcher("other", kind="Pod", namespaces=None, events=["Created"]))

    await create(cluster, pod())

    # Each sees the pod, and the pod of the other's run for it.
    assert sorted(each.spec.watcher for each in await interceptions(cluster)) == ["guard", "guard", "other", "other"]


async def define_widgets(cluster):
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"kind": "Widget", "plural": "widgets"}
    spec = {"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]}
    widget = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}}
    for where, body in (
        (DEFINITIONS, {"metadata": {"name": "widgets.example.com"}, "spec": spec}),
        ({"api_version": "example.com/v1", "resource": "widgets"}, widget),
    ):
        await cluster.client.send(Request(verb="create", body=encode(body), **where))
        await cluster.settle()


async def forget_widgets(cluster):
    await cluster.client.send(Request(verb="delete", name="widgets.example.com", **DEFINITIONS))
    await cluster.settle()


async def test_a_definition_that_is_deleted_and_made_again_loses_nothing(cluster):
    guard = await watch(cluster, api_version="example.com/v1", kind="Widget")
    await define_widgets(cluster)
    await forget_widgets(cluster)
    await cluster.advance(130)
    await define_widgets(cluster)

    assert await seen(cluster) == [("Created", "w"), ("Deleted", "w"), ("Created", "w")]
    assert (await current(cluster, guard)).status.missed == ()


async def test_a_kind_that_went_away_unseen_is_reported(clock):
    async with in_process_cluster(seed=1, clock=clock, controllers="*,-watcher,-runbook") as cluster:
        await define_widgets(cluster)
        async with component(cluster, WATCHERS_ALONE):
            guard = await watch(cluster, api_version="example.com/v1", kind="Widget")
            await cluster.advance(30)
        await forget_widgets(cluster)

        async with component(cluster, WATCHERS_ALONE):
            await cluster.advance(130)

            assert [gap.kind for gap in (await current(cluster, guard)).status.missed] == ["Widget"]
            assert "no longer served" in (await events_of(cluster, guard, "ChangesMissed"))[0].message
