"""HorizontalPodAutoscalers in autoscaling/v1, which has one CPU target and carries the rest in annotations."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, from_dict, parse
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import ApiError
from minikube_py.api.meta.model import Json, Model
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.times import ZERO_TIME
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.autoscaling_v1 import HorizontalPodAutoscaler as Autoscaler
from minikube_py.api.types.autoscaling_v2 import HorizontalPodAutoscalerBehavior
from minikube_py.apiserver.kinds.autoscaling import v2
from minikube_py.apiserver.kinds.autoscaling.metrics import cpu_metric
from minikube_py.apiserver.kinds.shared import by_json_name, indexed
from minikube_py.apiserver.kinds.shared.columns import columns_through
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

# Each source's fields in v1, in the order that Kubernetes writes them, and where they are in v2.
# `#` is `target` in the spec and `current` in the status.
_OF_RESOURCES = {"name": "name", "#AverageUtilization": "#.averageUtilization", "#AverageValue": "#.averageValue"}
_FIELDS = {
    "object": {
        "target": "describedObject",
        "metricName": "metric.name",
        "#Value": "#.value",
        "selector": "metric.selector",
        "averageValue": "#.averageValue",
    },
    "pods": {"metricName": "metric.name", "#AverageValue": "#.averageValue", "selector": "metric.selector"},
    "resource": _OF_RESOURCES,
    "containerResource": _OF_RESOURCES | {"container": "container"},
    "external": {
        "metricName": "metric.name",
        "metricSelector": "metric.selector",
        "#Value": "#.value",
        "#AverageValue": "#.averageValue",
    },
}
# The amounts that v1 shows as 0 where v2 has none.
_ALWAYS_SHOWN = {
    "object": ("targetValue", "currentValue"),
    "pods": ("targetAverageValue", "currentAverageValue"),
    "resource": ("currentAverageValue",),
    "containerResource": ("currentAverageValue",),
    "external": ("currentValue",),
}
_TARGET_TYPES = {"averageUtilization": "Utilization", "averageValue": "AverageValue", "value": "Value"}
_STORED = v2.Autoscalers()


def _places(field: str, side: str) -> Iterator[tuple[str, str, str]]:
    """A name in v1, the part of the v2 source that holds it ("" for the source itself), and its name there."""
    for flat, nested in _FIELDS[field].items():
        part, _, name = nested.replace("#", side).rpartition(".")
        yield flat.replace("#", side), part, name


def _flattened(metric: Json, side: str) -> Json:
    result = {"type": metric["type"]}
    for field in _FIELDS:
        if source := metric.get(field):
            values = {
                flat: (source[part] if part else source).get(name, "0" if flat in _ALWAYS_SHOWN[field] else None)
                for flat, part, name in _places(field, side)
            }
            result[field] = {flat: value for flat, value in values.items() if value is not None}
    return result


def _nested(metric: Json, side: str) -> Json:
    result = {"type": metric.get("type", "")}
    for field in _FIELDS:
        if flat_source := metric.get(field):
            source = result[field] = {side: {}}
            for flat, part, name in _places(field, side):
                if flat in flat_source and not (flat in _ALWAYS_SHOWN[field] and flat_source[flat] == "0"):
                    (source.setdefault(part, {}) if part else source)[name] = flat_source[flat]
            if side == "target":
                source[side]["type"] = next((kind for key, kind in _TARGET_TYPES.items() if key in source[side]), "")
    return result


def _with_go_names(value: Any) -> Any:
    """The form of the behavior annotation: every field is there, and its name is capitalized."""
    if isinstance(value, Model):
        return {key[0].upper() + key[1:]: _with_go_names(each) for key, each in by_json_name(value).items()}
    return [_with_go_names(each) for each in value] if isinstance(value, tuple) else value


def _with_json_names(value: Any) -> Any:
    if isinstance(value, dict):
        return {key[:1].lower() + key[1:]: _with_json_names(each) for key, each in value.items() if each is not None}
    return [_with_json_names(each) for each in value] if isinstance(value, list) else value


def _cpu_percent(metric: Json, side: str) -> int | None:
    source = metric.get("resource", {})
    return source[side].get("averageUtilization") if source.get("name") == "cpu" else None


def _parsed(data: bytes) -> Any:
    """A zero time is written as null, and would be lost on the way to the other version."""
    return parse(re.sub(rb'("lastScaleTime"|"deletionTimestamp"):null', rb'\1:"%sZ"' % ZERO_TIME.encode(), data))


def _from_v2(stored: bytes) -> Autoscaler:
    fields = _parsed(stored)
    spec, status = fields["spec"], fields["status"]
    behavior = spec.pop("behavior", None)
    metrics, readings = spec.pop("metrics", ()), status.pop("currentMetrics", None) or ()
    for part, side, listed in ((spec, "target", metrics), (status, "current", readings)):
        percents = (percent for metric in listed if (percent := _cpu_percent(metric, side)) is not None)
        part[f"{side}CPUUtilizationPercentage"] = next(percents, None)
    carried = {
        "metrics": [_flattened(metric, "target") for metric in metrics if _cpu_percent(metric, "target") is None],
        "current-metrics": [_flattened(reading, "current") for reading in readings],
        "behavior": behavior and _with_go_names(from_dict(HorizontalPodAutoscalerBehavior, behavior)),
        "conditions": status.pop("conditions", None),
    }
    autoscaler = from_dict(Autoscaler, fields | {"apiVersion": Autoscaler.RESOURCE.api_version})
    added = {
        v2.ANNOTATION_PREFIX + name: json.dumps(value, separators=(",", ":"), ensure_ascii=False)
        for name, value in carried.items()
        if value
    }
    return with_metadata(autoscaler, annotations=autoscaler.metadata.annotations | added)


def _to_v2(autoscaler: Autoscaler) -> v2.Autoscaler:
    fields = _parsed(encode(autoscaler)) | {"apiVersion": v2.Autoscaler.RESOURCE.api_version}
    target = fields["spec"].pop("targetCPUUtilizationPercentage", None)
    if (used := fields["status"].pop("currentCPUUtilizationPercentage", None)) is not None:
        reading = {"name": "cpu", "current": {"averageUtilization": used}}
        fields["status"]["currentMetrics"] = [{"type": "Resource", "resource": reading}]
    result = from_dict(v2.Autoscaler, fields)
    for name, (part, field) in v2.CARRIED.items():
        if text := autoscaler.metadata.annotations.get(name):
            # Kubernetes too ignores an annotation that it cannot read.
            with suppress(ApiError, ValueError, TypeError, AttributeError, RecursionError):
                changed = fields | {part: fields[part] | {field: _carried_value(field, parse(text.encode()))}}
                result, fields = from_dict(v2.Autoscaler, changed), changed
    metrics = result.spec.metrics + (() if target is None else (cpu_metric(target),))
    return _STORED.default(replace(result, spec=replace(result.spec, metrics=metrics)))


def _carried_value(field: str, value: Any) -> Any:
    if field in ("metrics", "currentMetrics"):
        return [_nested(metric, "target" if field == "metrics" else "current") for metric in value]
    if field == "behavior":  # Rules that come this way get no default policies.
        return {direction: {"policies": []} | rules for direction, rules in _with_json_names(value).items()} or None
    return _with_json_names(value)


class Autoscalers(Strategy[Autoscaler]):
    type = Autoscaler
    subresources = (StatusSubresource(),)
    columns = columns_through(_to_v2, _STORED.columns)

    def default(self, autoscaler: Autoscaler) -> Autoscaler:
        return replace(autoscaler, spec=fill(autoscaler.spec, min_replicas=1))

    def as_tracked(self, autoscaler: Autoscaler) -> Autoscaler:
        return _from_v2(self.to_storage(autoscaler)) if autoscaler.spec.max_replicas else autoscaler

    def prepare_update(self, old: Autoscaler, new: Autoscaler) -> Autoscaler:
        """Keeps the stored status, including the parts of it that v1 carries in annotations."""
        return _from_v2(encode(replace(_to_v2(new), status=_to_v2(old).status)))

    def to_storage(self, autoscaler: Autoscaler) -> bytes:
        return encode(_to_v2(autoscaler))

    def from_storage(self, stored: bytes) -> bytes:
        return encode(_from_v2(stored))

    def validate(self, autoscaler: Autoscaler) -> Errors:
        stored = _to_v2(autoscaler)
        yield from _STORED.validate(stored)
        # Kubernetes takes the 0 that v1 shows for a missing value at its word, so such an object needs v2.
        for at, metric in indexed("spec.metrics", stored.spec.metrics):
            if metric.object and metric.object.target.value is None:
                yield check.invalid(f"{at}.object.target.value", "0", "must be positive")

    def validate_status(self, old: Autoscaler, new: Autoscaler) -> Errors:
        return [*_STORED.validate(_to_v2(new)), *_STORED.validate_status(_to_v2(old), _to_v2(new))]
