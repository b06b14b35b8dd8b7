"""What a change costs does not depend on what else the cluster holds. These tests count work, and time nothing."""

from random import Random

import pytest
from minikube_py.controllers import quota
from minikube_py.controllers.disruption.controller import DisruptionController
from minikube_py.controllers.shared import base
from minikube_py.controllers.watchers import states

from minikube_py.api import from_dict
from minikube_py.api.rules.pods import is_active, is_ready
from minikube_py.api.types.apps_v1 import DaemonSet, StatefulSet
from minikube_py.api.types.core_v1 import Pod, ResourceQuota
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.apiserver.admission import stored_usage
from tests.support.custom import define
from tests.support.samples import config_map
from tests.support.sets import daemon_set, stateful_set, with_image
from tests.support.watching import runbook, watcher
from tests.support.workloads import (
    change,
    container,
    create,
    current,
    delete,
    every,
    image_of,
    labelled_pod,
    replica_set,
    template,
)


def calls_of(monkeypatch, holder, name):
    calls, original = [], getattr(holder, name)
    monkeypatch.setattr(holder, name, lambda *args: calls.append(args) or original(*args))
    return calls


def requests_to(monkeypatch, cluster):
    calls = calls_of(monkeypatch, cluster.server, "handle")
    return lambda **fields: [it for _, it, *_ in calls if all(getattr(it, name) == fields[name] for name in fields)]


def app(name, replicas=1):
    return replica_set(name, replicas=replicas, selector={"matchLabels": {"app": name}}, template=template(name))


def budget(name):
    spec = {"selector": {"matchLabels": {"app": name}}, "maxUnavailable": 1}
    return from_dict(PodDisruptionBudget, {"metadata": {"name": name}, "spec": spec})


def roomy_quota():
    return from_dict(ResourceQuota, {"metadata": {"name": "q"}, "spec": {"hard": {"pods": "99", "cpu": "99"}}})


async def test_a_new_definition_is_discovered_without_reading_the_other_groups(cluster, monkeypatch):
    await define(cluster.client, group="first.example.com")
    await cluster.settle()
    requests = requests_to(monkeypatch, cluster)
    await define(cluster.client)
    await cluster.settle()
    assert {each.path for each in requests() if each.path} == {"/apis", "/apis/example.com/v1"}


async def test_a_foreground_deletion_does_not_read_what_the_caches_have(cluster, monkeypatch):
    await create(cluster, app("other", 20))
    doomed = await create(cluster, app("doomed"))
    decoded = calls_of(monkeypatch, base, "decode")
    await delete(cluster, doomed, propagation="Foreground")
    assert {pod.metadata.labels["app"] for pod in await every(cluster, Pod)} == {"other"}
    assert decoded and not any(b"other" in data for _, data in decoded)


async def test_a_quota_measures_only_the_pod_that_changes(cluster, monkeypatch):
    await create(cluster, roomy_quota())
    await create(cluster, replica_set(replicas=10, template=template(containers=[container(cpu="1m")])))
    measured = calls_of(monkeypatch, quota, "usage_of"), calls_of(monkeypatch, stored_usage.StoredUsage, "of")
    await create(cluster, labelled_pod("one", {}, containers=[container(cpu="2m")]))
    assert {pod.metadata.name for _, pod in measured[0]} == {"one"}
    await create(cluster, labelled_pod("two", {}, containers=[container(cpu="2m")]))
    measured[1].clear()
    await create(cluster, labelled_pod("three", {}, containers=[container(cpu="2m")]))
    assert {entry.key.name for _, entry in measured[1]} == {"two"}


async def test_a_resized_owner_wakes_only_the_budgets_of_its_pods(cluster, monkeypatch):
    owners = [await create(cluster, app(name)) for name in "abc"]
    budgets = [await create(cluster, budget(name)) for name in "abc"]
    passes = calls_of(monkeypatch, DisruptionController, "_selected_by")
    await change(cluster, owners[0], spec={"replicas": 3})
    assert {each.metadata.name for _, each in passes} == {"a"}
    assert (await current(cluster, budgets[0])).status.expected_pods == 3


@pytest.mark.parametrize("seed", range(2))
async def test_running_totals_of_budgets_and_quotas_equal_a_recount(cluster, seed):
    random = Random(seed)
    limit, covering = await create(cluster, roomy_quota()), await create(cluster, budget("a"))
    await change(cluster, covering, spec={"maxUnavailable": None, "minAvailable": 1})
    for step in range(30):
        pods, labels = await every(cluster, Pod), {"app": random.choice("ab")}
        match random.randrange(5) if pods else 0:
            case 0 | 1:
                cpu = random.choice(("1", "2", "40"))  # The last fits no node.
                if cpu != "40" or not any(not each.spec.node_name for each in pods):
                    await create(cluster, labelled_pod(f"pod-{step}", labels, containers=[container(cpu=cpu)]))
            case 2:
                await delete(cluster, random.choice(pods))
            case 3:
                await change(cluster, random.choice(pods), metadata={"labels": labels})
            case 4:
                await change(cluster, covering, spec={"selector": {"matchLabels": labels}})
        pods, covering = list(filter(is_active, await every(cluster, Pod))), await current(cluster, covering)
        covered = [each for each in pods if each.metadata.labels == covering.spec.selector.match_labels]
        assert covering.status.expected_pods == len(covered)
        assert covering.status.current_healthy == sum(map(is_ready, covered))
        cpus = sum(each.spec.containers[0].resources.requests["cpu"].value for each in pods)
        assert (await current(cluster, limit)).status.used == {"pods": str(len(pods)), "cpu": str(cpus)}


async def test_watchers_of_one_kind_share_the_work_on_a_change(cluster, monkeypatch):
    await create(cluster, runbook())
    for number in range(5):
        await create(cluster, watcher(f"guard-{number}", when="false"))
    parsed, requests = calls_of(monkeypatch, states, "parse"), requests_to(monkeypatch, cluster)
    await create(cluster, config_map())
    assert len(parsed) == len(requests(resource="watchers")) == 1


async def test_pods_that_start_together_share_the_read_of_a_config_map(cluster, monkeypatch):
    await create(cluster, config_map("settings"))
    spec = {"containers": [container() | {"envFrom": [{"configMapRef": {"name": "settings"}}]}]}
    requests = requests_to(monkeypatch, cluster)
    await create(cluster, labelled_pod("alone", {}, **spec))
    assert len(requests(verb="get", resource="configmaps")) == 1
    await create(cluster, replica_set(replicas=40, template=template(**spec)))
    assert all(map(is_ready, await every(cluster, Pod)))
    assert len(requests(verb="get", resource="configmaps")) < 10


@pytest.mark.parametrize(("kind", "manifest"), [(StatefulSet, stateful_set(replicas=3)), (DaemonSet, daemon_set())])
async def test_steps_of_a_rollout_that_follow_at_once_share_a_write_of_the_status(cluster, monkeypatch, kind, manifest):
    before = await create(cluster, from_dict(kind, manifest))
    requests = requests_to(monkeypatch, cluster)
    after = await change(cluster, before, spec=with_image("v2"))
    assert list(map(image_of, await every(cluster, Pod))) == ["v2"] * 3
    assert after.status.observed_generation == 2
    assert (after.status.updated_replicas if kind is StatefulSet else after.status.updated_number_scheduled) == 3
    assert len(requests(resource=kind.RESOURCE.plural, subresource="status")) == 2
