"""Pure functions from a metric of some pods to a number of replicas, as in Kubernetes' `ReplicaCalculator`."""

from collections.abc import Mapping, Sequence
from math import ceil, inf
from typing import NamedTuple

from minikube_py.api import Quantity
from minikube_py.api.addons.metrics_v1beta1 import PodMetrics
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.meta.times import parse_duration
from minikube_py.api.rules.pods import is_sidecar
from minikube_py.api.types.autoscaling_v2 import (
    ContainerResourceMetricStatus,
    MetricSpec,
    MetricStatus,
    MetricTarget,
    MetricValueStatus,
    ResourceMetricStatus,
)
from minikube_py.api.types.core_v1 import Pod

TOLERANCE = 0.1
_WARM_UP_SECONDS = 300  # Kubernetes' CPU initialization period.
_FIRST_READINESS_SECONDS = 30  # A pod that turned unready this soon after its start has never been ready.


class NoReading(Exception):
    """A metric cannot be used, for the reason in the message."""


class Reading(NamedTuple):
    replicas: int
    description: str  # The metric, as events and conditions name it.
    status: MetricStatus


def read(metric: MetricSpec, replicas: int, pods: Sequence[Pod], measured: Mapping[str, PodMetrics]) -> Reading:
    if (source := metric.resource or metric.container_resource) is None:
        raise NoReading(f"mkp has only resource metrics, and this one is of the type {metric.type}")
    container = metric.container_resource.container if metric.container_resource else ""
    try:
        wanted, current = _replicas(source.name, container, source.target, replicas, pods, measured)
    except NoReading as error:
        what = "usage" if source.target.average_value else "utilization"
        raise NoReading(f"failed to get {source.name} {what}: {error}") from None
    description = f"{source.name} {'container ' if container else ''}resource"
    if source.target.average_value is None:
        description += " utilization (percentage of request)"
    if container:
        of_container = ContainerResourceMetricStatus(name=source.name, container=container, current=current)
        return Reading(wanted, description, MetricStatus(type=metric.type, container_resource=of_container))
    of_pod = ResourceMetricStatus(name=source.name, current=current)
    return Reading(wanted, description, MetricStatus(type=metric.type, resource=of_pod))


def _replicas(
    resource: str,
    container: str,
    target: MetricTarget,
    replicas: int,
    pods: Sequence[Pod],
    measured: Mapping[str, PodMetrics],
) -> tuple[int, MetricValueStatus]:
    used, unready, missing = _group_pods(resource, container, pods, measured)
    if not used:
        why = "did not receive metrics for targeted pods (pods might be unready)"
        raise NoReading(why if measured else "no metrics returned from resource metrics API")
    names = used.keys() | unready | missing
    counted = [pod for pod in pods if pod.metadata.name in names]
    requests = (
        {} if target.average_value else {pod.metadata.name: _request(pod, resource, container) for pod in counted}
    )

    def utilization(usage: Mapping[str, int]) -> int:
        return sum(usage.values()) * 100 // max(sum(requests[name] for name in usage), 1)

    def ratio_of(usage: Mapping[str, int]) -> float:
        if target.average_value:
            return sum(usage.values()) // len(usage) / target.average_value.milli
        return utilization(usage) / (target.average_utilization or 100)

    def at_full_load(name: str) -> int:
        if target.average_value:
            return target.average_value.milli
        return requests[name] * max(100, target.average_utilization or 0) // 100

    current = MetricValueStatus(
        average_value=Quantity.from_milli(sum(used.values()) // len(used)),
        average_utilization=None if target.average_value else utilization(used),
    )
    # Pods that have no reading count against the change: as idle when scaling up, as busy when scaling down.
    first = ratio_of(used)
    assumed = dict.fromkeys(unready | missing, 0) if first > 1 else {name: at_full_load(name) for name in missing}
    ratio = ratio_of(used | assumed)
    wanted = ceil(round(ratio * len(used | assumed), 9))
    is_reversed = bool(assumed) and ((first > 1) != (ratio > 1) or (ratio > 1) != (wanted > replicas))
    return replicas if is_reversed or round(abs(ratio - 1), 9) <= TOLERANCE else wanted, current


def _group_pods(
    resource: str, container: str, pods: Sequence[Pod], measured: Mapping[str, PodMetrics]
) -> tuple[dict[str, int], set[str], set[str]]:
    """The usage of each pod that counts, the names of unready pods, and the names of pods with no reading."""
    used, unready, missing = {}, set(), set()
    for pod in pods:
        if pod.is_deleting or pod.status.phase == "Failed":
            continue
        name = pod.metadata.name
        parts = [each for each in measured.get(name, PodMetrics()).containers if container in ("", each.name)]
        if pod.status.phase == "Pending":
            unready.add(name)
        elif not parts or any(resource not in each.usage for each in parts):
            missing.add(name)
        elif resource == "cpu" and _is_warming_up(pod, measured[name]):
            unready.add(name)
        else:
            used[name] = sum(each.usage[resource].milli for each in parts)
    return used, unready, missing


def _is_warming_up(pod: Pod, reading: PodMetrics) -> bool:
    """Whether a reading of CPU may show the pod's start, and not its load."""
    ready, started = find_condition(pod.status.conditions, "Ready"), pod.status.start_time
    if not (ready and ready.last_transition_time and started and reading.timestamp):
        return True
    changed, now = ready.last_transition_time.epoch, reading.timestamp.epoch
    if now < started.epoch + _WARM_UP_SECONDS:
        return ready.status == "False" or now < changed + parse_duration(reading.window)
    return ready.status == "False" and changed < started.epoch + _FIRST_READINESS_SECONDS


def next_warm_up_end(pods: Sequence[Pod], measured: Mapping[str, PodMetrics]) -> float:
    """The next time at which a reading of CPU may begin to count although its pod has not changed."""
    ends = []
    for pod in pods:
        ready, started = find_condition(pod.status.conditions, "Ready"), pod.status.start_time
        reading = measured.get(pod.metadata.name)
        if ready and ready.last_transition_time and started and reading and reading.timestamp:
            moments = (
                started.epoch + _WARM_UP_SECONDS,
                ready.last_transition_time.epoch + parse_duration(reading.window),
            )
            ends += [each for each in moments if each > reading.timestamp.epoch and _is_warming_up(pod, reading)]
    return min(ends, default=inf)


def _request(pod: Pod, resource: str, container: str) -> int:
    if not container and pod.spec.resources and resource in pod.spec.resources.requests:
        return pod.spec.resources.requests[resource].milli
    total = 0
    for each in (*pod.spec.containers, *filter(is_sidecar, pod.spec.init_containers)):
        if container in ("", each.name):
            if resource not in each.resources.requests:
                raise NoReading(f"missing request for {resource} in container {each.name} of Pod {pod.metadata.name}")
            total += each.resources.requests[resource].milli
    return total
