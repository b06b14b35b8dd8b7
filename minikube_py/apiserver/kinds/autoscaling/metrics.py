"""The metrics that an autoscaler follows: their checks, and how a table shows them."""

from typing import Any

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import autoscaling_v2 as v2
from minikube_py.apiserver.kinds.core.amounts import container_resource_name_errors
from minikube_py.apiserver.kinds.shared import (
    alternatives,
    by_json_name,
    optional_name,
    positive,
    present,
    required_name,
)

# The field that each type of metric fills in.
SOURCES = {
    "ContainerResource": "containerResource",
    "External": "external",
    "Object": "object",
    "Pods": "pods",
    "Resource": "resource",
}

_VALIDATED_FIRST = ("object", "external", "pods", "resource", "containerResource")
_MOST_SHOWN = 2


def cpu_metric(percent: int) -> v2.MetricSpec:
    target = v2.MetricTarget(type="Utilization", average_utilization=percent)
    return v2.MetricSpec(type="Resource", resource=v2.ResourceMetricSource(name="cpu", target=target))


def reference_errors(path: str, target: v2.CrossVersionObjectReference, *, needs_group: bool = False) -> Errors:
    yield from required_name(f"{path}.kind", target.kind, names.path_segment)
    yield from required_name(f"{path}.name", target.name, names.path_segment)
    at, version = f"{path}.apiVersion", target.api_version
    if version.count("/") > 1:
        yield check.invalid(at, version, f"unexpected GroupVersion string: {version}")
    elif needs_group and not version.rpartition("/")[0]:
        yield check.invalid(at, version, "apiVersion must specify API group")


def metric_errors(path: str, metric: v2.MetricSpec) -> Errors:
    yield from present(f"{path}.type", metric.type, "must specify a metric source type")
    yield from check.one_of(f"{path}.type", metric.type, SOURCES)
    sources, expected = alternatives(metric), SOURCES.get(metric.type)
    if first := next((each for each in _VALIDATED_FIRST if each in sources), None):
        yield from _source_errors(f"{path}.{first}", sources[first])
    if expected and expected not in sources:
        yield check.required(f"{path}.{expected}", "must populate information for the given metric source")
    if len(sources) > 1:
        others = (field for field in sources if field != expected)
        yield from (
            check.forbidden(f"{path}.{field}", "must populate the given metric source only") for field in others
        )


def _source_errors(path: str, source: Any) -> Errors:
    at, target = f"{path}.target", source.target
    yield from _target_errors(at, target)
    if isinstance(source, v2.ResourceMetricSource | v2.ContainerResourceMetricSource):
        yield from present(f"{path}.name", source.name, "must specify a resource name")
        if isinstance(source, v2.ContainerResourceMetricSource):
            if source.name:
                yield from container_resource_name_errors(f"{path}.name", source.name)
            yield from present(f"{path}.container", source.container, "must specify a container")
            yield from optional_name(f"{path}.container", source.container, names.dns_label)
        if target.average_utilization is None and not target.average_value:
            yield check.required(
                f"{at}.averageUtilization", "must set either a target raw value or a target utilization"
            )
        elif target.average_utilization is not None and target.average_value:
            yield check.forbidden(f"{at}.averageValue", "may not set both a target raw value and a target utilization")
        return
    yield from present(f"{path}.metric.name", source.metric.name, "must specify a metric name")
    yield from check.spelling(f"{path}.metric.name", source.metric.name, names.path_segment)
    either = target.value or target.average_value
    if isinstance(source, v2.ObjectMetricSource):
        yield from reference_errors(f"{path}.describedObject", source.described_object)
        yield from present(f"{at}.averageValue", either, "must set either a target value or averageValue")
    elif isinstance(source, v2.PodsMetricSource):
        yield from present(f"{at}.averageValue", target.average_value, "must specify a positive target averageValue")
    else:
        yield from present(
            f"{at}.averageValue", either, "must set either a target value for metric or a per-pod target"
        )
        if target.value and target.average_value:
            yield check.forbidden(f"{at}.value", "may not set both a target value for metric and a per-pod target")


def _target_errors(path: str, target: v2.MetricTarget) -> Errors:
    yield from present(f"{path}.type", target.type, "must specify a metric target type")
    if target.type not in ("Utilization", "Value", "AverageValue"):
        yield check.invalid(f"{path}.type", target.type, "must be either Utilization, Value, or AverageValue")
    for field, amount in (("value", target.value), ("averageValue", target.average_value)):
        if amount and amount.nano <= 0:
            yield check.invalid(f"{path}.{field}", amount, "must be positive")
    yield from positive(f"{path}.averageUtilization", target.average_utilization, "must be greater than 0")


def format_targets(autoscaler: v2.HorizontalPodAutoscaler) -> str:
    metrics, readings = autoscaler.spec.metrics, iter(autoscaler.status.current_metrics or ())
    shown = ", ".join(_format_target(metric, next(readings, v2.MetricStatus())) for metric in metrics[:_MOST_SHOWN])
    return shown + (f" + {len(metrics) - _MOST_SHOWN} more..." if len(metrics) > _MOST_SHOWN else "")


def _format_target(metric: v2.MetricSpec, status: v2.MetricStatus) -> str:
    field = SOURCES[metric.type]
    source, reading = by_json_name(metric)[field], by_json_name(status)[field]
    target, current = source.target, reading.current if reading else v2.MetricValueStatus()
    label = f"{source.name}: " if metric.type.endswith("Resource") else ""
    if target.average_value:
        suffix = " (avg)" if metric.type in ("Object", "External") else ""
        return f"{label}{current.average_value or '<unknown>'}/{target.average_value}{suffix}"
    if not label:
        return f"{current.value or '<unknown>'}/{target.value}"
    used = "<unknown>" if current.average_utilization is None else f"{current.average_utilization}%"
    return f"{label}{used}/{target.average_utilization}%"
