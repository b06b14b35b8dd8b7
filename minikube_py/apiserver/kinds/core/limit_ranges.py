"""LimitRanges."""

import math

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import LimitRange, LimitRangeItem
from minikube_py.apiserver.kinds.core.amounts import (
    container_resource_name_errors,
    may_overcommit,
    resource_name_errors,
)
from minikube_py.apiserver.kinds.core.pods.defaults import rounded
from minikube_py.apiserver.kinds.shared import indexed, repeats
from minikube_py.apiserver.kinds.shared.null_lists import ShowsNullLists
from minikube_py.apiserver.registry.defaults import defaults_for
from minikube_py.apiserver.registry.strategy import RequestContext

_WORDS = {"min": "min", "max": "max", "default": "default", "defaultRequest": "default request"}
# Each entry is the lower field, the upper field, and the field to report if the lower exceeds the upper.
_ORDER = (
    ("min", "max", "min"),
    ("min", "defaultRequest", "defaultRequest"),
    ("defaultRequest", "max", "defaultRequest"),
    ("defaultRequest", "default", "defaultRequest"),
    ("min", "default", "default"),
    ("default", "max", "default"),
)


@defaults_for(LimitRangeItem)
def _item(item: LimitRangeItem) -> LimitRangeItem:
    if item.type == "Container":
        default = item.max | item.default
        item = replace(item, default=default, default_request=item.min | default | item.default_request)
    return replace(item, **{name: rounded(getattr(item, name)) for name in item.__struct_fields__ if name != "type"})


class LimitRanges(ShowsNullLists[LimitRange]):
    type = LimitRange
    creates_on_update = True

    def with_nulls(self, obj: LimitRange) -> LimitRange:
        return obj if obj.spec.limits else replace(obj, spec=replace(obj.spec, limits=None))

    def prepare_create(self, obj: LimitRange, ctx: RequestContext) -> LimitRange:
        return obj if obj.metadata.name else with_metadata(obj, name=obj.metadata.uid)

    def validate(self, limit_range: LimitRange) -> Errors:
        seen: set[str] = set()
        for path, item in indexed("spec.limits", limit_range.spec.limits):
            if repeats(item.type, seen):
                yield check.duplicate(f"{path}.type", item.type)
            yield from _type_errors(path, item)
            yield from _bound_errors(path, item)
            yield from _ratio_errors(path, item)


def _type_errors(path: str, item: LimitRangeItem) -> Errors:
    if misspelt := list(check.spelling(f"{path}.type", item.type, names.qualified_name)):
        yield from misspelt
    elif "/" not in item.type and item.type not in ("Pod", "Container", "PersistentVolumeClaim"):
        yield check.invalid(f"{path}.type", item.type, "must be a standard limit type or fully qualified")
    for field, amounts in (("default", item.default), ("defaultRequest", item.default_request)):
        if amounts and item.type == "Pod":
            yield check.forbidden(f"{path}.{field}", "may not be specified when `type` is 'Pod'")
    if item.type == "PersistentVolumeClaim" and "storage" not in item.min | item.max:
        why = "either minimum or maximum storage value is required, but neither was provided"
        yield check.required(f"{path}.limits", why)


def _bound_errors(path: str, item: LimitRangeItem) -> Errors:
    bounds = {"max": item.max, "min": item.min, "default": item.default, "defaultRequest": item.default_request}
    if item.type == "Pod":  # Its defaults are refused as a whole.
        bounds |= {"default": {}, "defaultRequest": {}}
    name_errors = container_resource_name_errors if item.type in ("Pod", "Container") else resource_name_errors
    for field, amounts in (bounds | {"maxLimitRequestRatio": item.max_limit_request_ratio}).items():
        for name in amounts:
            yield from name_errors(f"{path}.{field}[{name}]", name)
    for lower, upper, blamed in _ORDER:
        for name, low in bounds[lower].items():
            if (high := bounds[upper].get(name)) and low.nano > high.nano:
                limit = "default limit" if (lower, upper) == ("defaultRequest", "default") else _WORDS[upper]
                why = f"{_WORDS[lower]} value {low} is greater than {limit} value {high}"
                yield check.invalid(f"{path}.{blamed}[{name}]", bounds[blamed][name], why)
    for name, request in bounds["defaultRequest"].items():
        if not may_overcommit(name) and (default := item.default.get(name, request)).nano != request.nano:
            why = f"default value {default} must equal to defaultRequest value {request} in {name}"
            yield check.invalid(f"{path}.defaultRequest[{name}]", request, why)


def _ratio_errors(path: str, item: LimitRangeItem) -> Errors:
    for name, ratio in item.max_limit_request_ratio.items():
        at, least, most = f"{path}.maxLimitRequestRatio[{name}]", item.min.get(name), item.max.get(name)
        if ratio.milli < 1000:
            yield check.invalid(at, ratio, f"ratio {ratio} is less than 1")
        if least and most and (least.nano or most.nano < 0):
            widest = most.nano / least.nano if least.nano else -math.inf
            if ratio.milli > 1000 * widest:
                shown = f"{widest:.6f}".replace("inf", "Inf")
                yield check.invalid(at, ratio, f"ratio {ratio} is greater than max/min = {shown}")
