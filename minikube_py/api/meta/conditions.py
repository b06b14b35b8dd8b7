"""A condition's `lastTransitionTime` moves only when its status does."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta.objects import ConditionT, find_condition, with_condition


def dated(new: Any, earlier: Iterable[Any]) -> Any:
    """`new`, but with the time of the earlier condition of its type if that had the same status."""
    old = find_condition(earlier, new.type)
    return replace(new, last_transition_time=old.last_transition_time) if old and old.status == new.status else new


def restated(conditions: tuple[ConditionT, ...], new: ConditionT) -> tuple[ConditionT, ...]:
    """Like `with_condition`, for a `new` whose time is now."""
    return with_condition(conditions, dated(new, conditions))
