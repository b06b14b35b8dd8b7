"""The rule for a condition's `lastTransitionTime`: it changes only when the condition's status does."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta.objects import ConditionT, find_condition, with_condition
from minikube_py.api.meta.times import Time


def transition_time(old: Any, status: str, now: Time | None) -> Any:
    """The `lastTransitionTime` of a condition with that status, which replaces the condition `old` (or None)."""
    return old.last_transition_time if old and old.status == status else now


def with_transition_time(new: Any, earlier: Iterable[Any]) -> Any:
    """Applies the rule to the condition `new`, whose time is now, given the object's `earlier` conditions."""
    time = transition_time(find_condition(earlier, new.type), new.status, new.last_transition_time)
    return replace(new, last_transition_time=time)


def set_condition(conditions: tuple[ConditionT, ...], new: ConditionT) -> tuple[ConditionT, ...]:
    """Adds or replaces a condition whose time is now, as apimachinery's `SetStatusCondition` does."""
    return with_condition(conditions, with_transition_time(new, conditions))
