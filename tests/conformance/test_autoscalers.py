"""What an autoscaler does with no metrics to go by, since the reference has no metrics server."""

import pytest

from minikube_py.api import to_dict
from tests.support.blackbox import condition
from tests.support.samples import deployment


def autoscaler(name="web", kind="Deployment", **spec):
    usual = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": "web"}, "maxReplicas": 3}
    identity = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}}
    return identity | {"spec": usual | spec}


def verdicts(hpa):
    return [(each["type"], each["status"], each["reason"]) for each in hpa["status"]["conditions"]]


async def event(kube, reason):
    found = await kube.event(reason)
    assert found["source"]["component"] == "horizontal-pod-autoscaler"
    return found["type"], found["message"]


@pytest.mark.parametrize(
    ("before", "after", "why"), [(5, 3, "above Spec.MaxReplicas"), (1, 2, "below Spec.MinReplicas")]
)
async def test_it_brings_its_target_within_its_bounds(kube, before, after, why):
    await kube.create(to_dict(deployment(replicas=before)))
    await kube.until("deploy", "web", lambda web: web["status"]["availableReplicas"] == before)
    await kube.create(autoscaler(minReplicas=2))

    hpa = await kube.until("hpa", "web", lambda hpa: hpa["status"]["lastScaleTime"])

    assert verdicts(hpa) == [("AbleToScale", "True", "SucceededRescale")]
    assert (hpa["status"]["currentReplicas"], hpa["status"]["desiredReplicas"]) == (before, after)
    assert (await kube.get("deploy", "web"))["spec"]["replicas"] == after
    said = f"New size: {after}; reason: Current number of replicas {why}"
    assert await event(kube, "SuccessfulRescale") == ("Normal", said)


@pytest.mark.parametrize(
    ("kind", "why"),
    [
        ("Deployment", 'deployments.apps "web" not found'),
        ("Nothing", 'no matches for kind "Nothing" in group "apps"'),
    ],
)
async def test_a_target_that_does_not_exist(kube, kind, why):
    await kube.create(autoscaler(kind=kind))

    hpa = await kube.until("hpa", "web", verdicts)

    assert verdicts(hpa) == [("AbleToScale", "False", "FailedGetScale")]
    assert condition(hpa, "AbleToScale")["message"].endswith(f"current scale: {why}")
    assert await event(kube, "FailedGetScale") == ("Warning", why)


async def test_a_target_at_zero_is_left_there(kube):
    await kube.create(to_dict(deployment(replicas=0)))
    await kube.create(autoscaler())

    hpa = await kube.until("hpa", "web", verdicts)

    assert verdicts(hpa) == [
        ("AbleToScale", "True", "SucceededGetScale"),
        ("ScalingActive", "False", "ScalingDisabled"),
    ]
    assert hpa["status"]["desiredReplicas"] == (await kube.get("deploy", "web"))["spec"]["replicas"] == 0


async def test_a_metric_that_cannot_be_read_changes_nothing(kube):
    await kube.create(to_dict(deployment(replicas=2)))
    await kube.create(autoscaler())

    hpa = await kube.until("hpa", "web", verdicts)

    assert verdicts(hpa) == [
        ("AbleToScale", "True", "SucceededGetScale"),
        ("ScalingActive", "False", "FailedGetResourceMetric"),
    ]
    assert (hpa["status"]["currentReplicas"], hpa["status"]["desiredReplicas"]) == (2, 0)
    assert (await event(kube, "FailedGetResourceMetric"))[1].startswith("failed to get cpu utilization: ")
    assert (await event(kube, "FailedComputeMetricsReplicas"))[1].startswith(
        "invalid metrics (1 invalid out of 1), first error is: failed to get cpu "
    )


async def test_two_autoscalers_of_the_same_pods_do_not_fight(kube):
    await kube.create(to_dict(deployment(replicas=1)))
    await kube.until("deploy", "web", lambda web: web["status"]["availableReplicas"])
    await kube.create(autoscaler())
    await kube.until("hpa", "web", verdicts)
    await kube.create(autoscaler("rival"))

    rival = await kube.until("hpa", "rival", verdicts)

    assert verdicts(rival)[1] == ("ScalingActive", "False", "AmbiguousSelector")
    kind, message = await event(kube, "AmbiguousSelector")
    assert kind == "Warning" and message.startswith("pods by selector app=web are controlled by multiple HPAs: [")
