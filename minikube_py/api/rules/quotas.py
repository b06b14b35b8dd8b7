"""Which objects a ResourceQuota covers, and their total usage. Admission and the quota controller share this."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from minikube_py.api.meta.quantity import Quantity, total
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.quota_usage import Quantities, Usage, is_used_by
from minikube_py.api.types.core_v1 import ResourceQuota

_WITH_VALUES = ("PriorityClass", "VolumeAttributesClass")


def names_limiting(resource: Resource, hard: Iterable[str]) -> list[str]:
    return sorted(name for name in hard if is_used_by(resource, name))


def covers(quota: ResourceQuota, usage: Usage) -> bool:
    expressions = quota.spec.scope_selector.match_expressions if quota.spec.scope_selector else ()
    return all(_is_in(usage, scope, "Exists", ()) for scope in quota.spec.scopes) and all(
        _is_in(usage, each.scope_name, each.operator, each.values) for each in expressions
    )


def total_usage(quota: ResourceQuota, names: Iterable[str], usages: Iterable[Usage], now: float) -> Quantities:
    parts: defaultdict[str, list[Quantity]] = defaultdict(list)
    for usage, count in Counter(usages).items():
        if covers(quota, usage):
            for name, amount in usage.at(now).items():
                parts[name].append(amount.times(count))
    return {name: total(parts[name]) for name in names}


def _is_in(usage: Usage, scope: str, operator: str, wanted: tuple[str, ...]) -> bool:
    values = [value for name, value in usage.scopes if name == scope]
    if scope not in _WITH_VALUES:
        return bool(values)
    if operator in ("In", "NotIn"):
        return any((value != "" and value in wanted) == (operator == "In") for value in values)
    return any(bool(value) == (operator == "Exists") for value in values)
