"""Which objects a ResourceQuota covers, and their total usage. Admission and the quota controller share this."""

import math
from collections.abc import Iterable

from minikube_py.api.meta.quantity import Quantity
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


class TotalUsage:
    """The running total of some objects' usage. Those that every quota treats alike are summed together."""

    def __init__(self, usages: Iterable[Usage] = ()) -> None:
        self._sums: dict[Usage, _Sum] = {}  # By a usage without its amounts.
        for usage in usages:
            self.add(usage)

    def __bool__(self) -> bool:
        return bool(self._sums)

    def add(self, usage: Usage, count: int = 1) -> None:
        """Adds an object's usage, or with a count of -1 takes it away again."""
        if (part := self._sums.get(key := Usage((), usage.scopes, usage.until))) is None:
            part = self._sums[key] = _Sum()
        part.objects += count
        for name, amount in usage.amounts:
            milli, is_binary = part.amounts.get(name, (0, False))
            # As in Kubernetes, a sum has the format of the first amount that is not zero.
            part.amounts[name] = milli + count * amount.milli, is_binary if milli else amount.endswith("i")
        if not part.objects:
            del self._sums[key]

    def ends(self) -> list[float]:
        """The times at which the pods that are being deleted stop counting."""
        return [each.until for each in self._sums if math.isfinite(each.until)]

    def under(self, quota: ResourceQuota, names: Iterable[str], now: float) -> Quantities:
        """The total of each name, for the objects that the quota covers."""
        covered = [(key.until, part.amounts) for key, part in self._sums.items() if covers(quota, key)]
        totals = {}
        for name in names:
            # An object whose time is up counts only towards `count/...`.
            counting = (amounts for until, amounts in covered if now < until or name.startswith("count/"))
            parts = [part for amounts in counting if (part := amounts.get(name)) and part[0]]
            totals[name] = Quantity.from_milli(sum(milli for milli, _ in parts), binary=bool(parts) and parts[0][1])
        return totals


class _Sum:
    def __init__(self) -> None:
        self.objects = 0
        self.amounts: dict[str, tuple[int, bool]] = {}  # By name: thousandths, and whether the format is binary.


def _is_in(usage: Usage, scope: str, operator: str, wanted: tuple[str, ...]) -> bool:
    values = [value for name, value in usage.scopes if name == scope]
    if scope not in _WITH_VALUES:
        return bool(values)
    if operator in ("In", "NotIn"):
        return any((value != "" and value in wanted) == (operator == "In") for value in values)
    return any(bool(value) == (operator == "Exists") for value in values)
