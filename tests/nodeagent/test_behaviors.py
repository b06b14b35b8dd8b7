import pytest

from minikube_py.api import Invalid, Request
from minikube_py.api.addons.metrics_v1beta1 import NodeMetrics, PodMetrics
from tests.support.behaviors import behavior, pod_after, script, states
from tests.support.samples import deployment, pod
from tests.support.workloads import change, create, current, delete, every, labelled_pod, verdict


@pytest.mark.parametrize(
    ("match", "is_hit"),
    [
        ({}, True),
        ({"image": "*inx:1.*7"}, True),
        ({"image": "nginx"}, False),
        ({"image": "nginx:1.2?"}, False),
        ({"image": "nginx:1.2[0-9]"}, False),
        ({"namespace": "default", "container": "web", "selector": {"matchLabels": {"app": "web"}}}, True),
        ({"namespace": "shop"}, False),
        ({"container": "api"}, False),
        ({"selector": {"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]}}, False),
    ],
)
async def test_a_rule_reaches_the_running_pods_that_it_matches(cluster, match, is_hit):
    made = await create(cluster, labelled_pod("web", {"app": "web"}))

    rule = await script(cluster, match=match, readyAfter="never")
    assert verdict(await current(cluster, made), "Ready")[0] == str(not is_hit)
    await delete(cluster, rule)
    assert verdict(await current(cluster, made), "Ready")[0] == "True"


async def test_a_pod_that_is_relabelled_comes_under_a_rule(cluster):
    await script(cluster, match={"selector": {"matchLabels": {"sick": "yes"}}}, readyAfter="never")
    made = await create(cluster, pod())

    assert verdict(await change(cluster, made, metadata={"labels": {"sick": "yes"}}), "Ready")[0] == "False"


async def test_for_each_field_the_last_name_wins(cluster):
    await script(cluster, "b", pullError=False)
    await script(cluster, "a", pullError=True, readyAfter="5s")
    made = await create(cluster, pod())

    assert (states(made), verdict(made, "Ready")[0]) == (["Running"], "False")
    assert verdict(await pod_after(cluster, 5), "Ready")[0] == "True"


async def test_every_mistake_in_a_rule_is_named_at_once(client):
    wrong = behavior(readyAfter="soon", exit={"code": 300, "times": -1}, usage={"gpu": "1"}, totalUsage={"cpu": "-1"})

    with pytest.raises(Invalid) as refusal:
        await client.create(wrong)

    assert [cause.field for cause in refusal.value.causes] == [
        "spec.readyAfter", "spec.exit.code", "spec.exit.times", "spec.totalUsage", "spec.usage", "spec.totalUsage[cpu]",
    ]  # fmt: skip


async def cpu_of_pods(cluster):
    return [measured.containers[0].usage["cpu"] for measured in await every(cluster, PodMetrics)]


async def test_usage_shows_in_the_metrics_of_pods_and_nodes(cluster):
    made = await create(cluster, pod())
    await create(cluster, pod("done", restartPolicy="Never"))
    assert await cpu_of_pods(cluster) == ["0"]

    await script(cluster, usage={"cpu": "800m", "memory": "200Mi"})

    wanted = {"cpu": "800m", "memory": "200Mi"}
    assert (await cluster.client.get(PodMetrics, "web")).containers[0].usage == wanted
    assert (await cluster.client.get(NodeMetrics, made.spec.node_name)).usage == wanted
    assert await every(cluster, PodMetrics, label_selector="app=other") == []


async def test_a_total_is_shared_among_the_pods(cluster):
    await script(cluster, totalUsage={"cpu": "3"})
    web = await create(cluster, deployment(replicas=2))
    assert await cpu_of_pods(cluster) == ["1500m"] * 2

    await change(cluster, web, spec={"replicas": 6})
    assert await cpu_of_pods(cluster) == ["500m"] * 6


async def test_the_kind_has_a_schema_for_kubectl_explain(client):
    document = (await client.send(Request(verb="get", path="/openapi/v3/apis/mkp.local/v1"))).json()

    spec = document["components"]["schemas"]["local.mkp.v1.PodBehavior"]["properties"]["spec"]
    assert spec["properties"]["exit"]["properties"]["code"] == {"type": "integer", "format": "int32"}
