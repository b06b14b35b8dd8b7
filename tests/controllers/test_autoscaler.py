import pytest

from minikube_py.api import from_dict
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.autoscaling_v2 import HorizontalPodAutoscaler
from tests.support.behaviors import script
from tests.support.samples import deployment
from tests.support.workloads import change, container, create, current, events_of, labelled_pod, template, verdict

HALF_THE_CPU = {
    "type": "Resource",
    "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}},
}
QUEUE = {"type": "External", "external": {"metric": {"name": "queue"}, "target": {"type": "Value", "value": "5"}}}


def autoscaler(**spec):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 20, "metrics": [HALF_THE_CPU]} | spec
    return from_dict(HorizontalPodAutoscaler, {"metadata": {"name": "web"}, "spec": spec})


async def under_load(cluster, cpu, replicas=2, **spec):
    """Each pod asks for one CPU, so the autoscaler wants two pods for each CPU of load."""
    load = await script(cluster, totalUsage={"cpu": cpu, "memory": "1Gi"})
    await create(cluster, deployment(replicas=replicas, template=template(containers=[container(cpu="1")])))
    await cluster.advance(15)
    return load, await create(cluster, autoscaler(**spec))


async def size_after(cluster, seconds):
    await cluster.advance(seconds)
    return (await cluster.client.get(Deployment, "web")).spec.replicas


async def test_a_pods_cpu_counts_once_a_whole_reading_was_taken_while_it_was_ready(cluster):
    await script(cluster, totalUsage={"cpu": "2"})
    await create(cluster, deployment(replicas=2, template=template(containers=[container(cpu="1")])))
    hpa = await create(cluster, autoscaler())

    assert verdict(hpa, "ScalingActive") == ("False", "FailedGetResourceMetric")
    assert [await size_after(cluster, seconds) for seconds in (14, 1)] == [2, 4]


async def test_a_long_advance_does_not_pass_over_the_end_of_a_pods_warm_up(cluster):
    await script(cluster, "calm", match={"selector": {"matchLabels": {"app": "web"}}}, usage={"cpu": "500m"})
    await script(cluster, "hot", match={"selector": {"matchLabels": {"hot": "yes"}}}, usage={"cpu": "5"})
    await create(cluster, deployment(replicas=2, template=template(containers=[container(cpu="1")])))
    hpa = await create(cluster, autoscaler(maxReplicas=4))
    await cluster.advance(601)
    await create(cluster, labelled_pod("hot", {"app": "web", "hot": "yes"}, containers=[container(cpu="1")]))
    counted_at = cluster.clock.now() + 29  # The second round from now.
    await cluster.advance(600)

    [rescaled] = await events_of(cluster, hpa, "SuccessfulRescale")
    assert rescaled.first_timestamp.epoch == counted_at


async def test_it_at_most_doubles_each_period_until_the_load_is_relieved(cluster):
    _, hpa = await under_load(cluster, "6")
    assert verdict(hpa, "ScalingLimited") == ("True", "ScaleUpLimit")

    assert [await size_after(cluster, seconds) for seconds in (0, 14.5, 0.5, 15, 15)] == [4, 4, 8, 12, 12]

    hpa = await current(cluster, hpa)
    assert hpa.status.current_metrics[0].resource.current.average_utilization == 50
    assert (hpa.status.current_replicas, verdict(hpa, "ScalingActive")) == (12, ("True", "ValidMetricFound"))
    first = (await events_of(cluster, hpa, "SuccessfulRescale"))[0]
    assert first.message == "New size: 4; reason: cpu resource utilization (percentage of request) above target"


@pytest.mark.parametrize(("cpu", "size"), [("5500m", 10), ("5600m", 12)])
async def test_a_tenth_off_the_target_is_tolerated(cluster, cpu, size):
    await under_load(cluster, cpu, replicas=10)

    assert await size_after(cluster, 0) == size


async def test_it_scales_down_only_after_five_calm_minutes(cluster):
    load, hpa = await under_load(cluster, "2", minReplicas=2)
    await change(cluster, load, spec={"totalUsage": {"cpu": "100m"}})

    assert await size_after(cluster, 299) == 4
    assert verdict(await current(cluster, hpa), "AbleToScale") == ("True", "ScaleDownStabilized")
    assert await size_after(cluster, 1) == 2
    assert verdict(await current(cluster, hpa), "ScalingLimited") == ("True", "TooFewReplicas")


async def test_it_stops_at_its_maximum(cluster):
    _, hpa = await under_load(cluster, "50", maxReplicas=3)

    assert (await size_after(cluster, 60), verdict(hpa, "ScalingLimited")) == (3, ("True", "TooManyReplicas"))


async def test_a_behavior_sets_the_window_and_the_pace_upwards(cluster):
    rules = {"stabilizationWindowSeconds": 30, "policies": [{"type": "Pods", "value": 3, "periodSeconds": 60}]}
    await under_load(cluster, "10", behavior={"scaleUp": rules})

    assert [await size_after(cluster, seconds) for seconds in (29, 1, 59, 1)] == [2, 5, 5, 8]


@pytest.mark.parametrize(("choice", "size"), [("Max", 5), ("Min", 8), ("Disabled", 10)])
async def test_a_behavior_chooses_among_its_policies_downwards(cluster, choice, size):
    policies = [
        {"type": "Pods", "value": 2, "periodSeconds": 60},
        {"type": "Percent", "value": 50, "periodSeconds": 60},
    ]
    rules = {"stabilizationWindowSeconds": 0, "selectPolicy": choice, "policies": policies}
    await under_load(cluster, "100m", replicas=10, behavior={"scaleDown": rules})

    assert await size_after(cluster, 45) == size


async def test_pods_that_are_not_ready_yet_count_as_idle(cluster):
    await script(cluster, "slow", readyAfter="2m")
    await under_load(cluster, "2")

    assert [await size_after(cluster, seconds) for seconds in (119, 1, 60, 120)] == [2, 4, 4, 4]


async def test_the_metric_that_asks_for_most_wins(cluster):
    memory = {"name": "memory", "container": "web", "target": {"type": "AverageValue", "averageValue": "256Mi"}}
    await under_load(
        cluster, "100m", metrics=[HALF_THE_CPU, {"type": "ContainerResource", "containerResource": memory}]
    )

    assert await size_after(cluster, 30) == 4


async def test_a_metric_that_cannot_be_read_forbids_scaling_down_but_not_up(cluster):
    load, hpa = await under_load(cluster, "2", metrics=[HALF_THE_CPU, QUEUE])
    await change(cluster, load, spec={"totalUsage": {"cpu": "0"}})

    assert await size_after(cluster, 600) == 4
    assert verdict(await current(cluster, hpa), "ScalingActive") == ("False", "FailedGetExternalMetric")


async def test_it_says_what_it_lacks(cluster):
    hpa = await create(cluster, autoscaler())
    assert verdict(hpa, "AbleToScale") == ("False", "FailedGetScale")

    web = await create(cluster, deployment())
    await cluster.advance(15)
    assert "missing request for cpu in container web" in (await current(cluster, hpa)).status.conditions[1].message

    await change(cluster, web, spec={"replicas": 0})
    assert await size_after(cluster, 15) == 0
    assert verdict(await current(cluster, hpa), "ScalingActive") == ("False", "ScalingDisabled")
