"""Defaulting. A rule is registered for a type, and applies wherever in an object that type appears."""

from collections.abc import Callable
from functools import cache
from inspect import get_annotations
from typing import Any, TypeVar, get_args

from msgspec.structs import replace

from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.meta.model import Model
from minikube_py.api.meta.objects import ObjectT
from minikube_py.api.types.core_v1 import PodSpec

M = TypeVar("M", bound=Model)

_RULES: dict[type, Callable[[Any], Any]] = {}


def defaults_for(*kinds: type[M]) -> Callable[[Callable[[M], M]], Callable[[M], M]]:
    """Registers a defaulting function. It runs before those of the value's fields, so they see what it adds."""

    def register(rule: Callable[[M], M]) -> Callable[[M], M]:
        _RULES.update(dict.fromkeys(kinds, rule))
        _parts_with_rules.cache_clear()
        return rule

    return register


def constant_defaults(*kinds: type[Model], **values: Any) -> None:
    defaults_for(*kinds)(lambda value: fill(value, **values))


def fill(value: M, /, **defaults: Any) -> M:
    """Sets each of these fields that is unset. A 0 or False stays, and so does "" where None is what means unset."""
    unset = {
        name: default
        for name, default in defaults.items()
        if not (given := getattr(value, name)) and given in _blanks(type(value), name)
    }
    return replace(value, **unset) if unset else value


@cache
def _blanks(kind: type[Model], name: str) -> tuple[Any, ...]:
    return (None, (), {}) if getattr(kind(), name) is None else ("", (), {})


def with_defaults(obj: ObjectT) -> ObjectT:
    """Applies the kind's own rule, then those of everything but the metadata and the status."""
    defaulted: ObjectT = _defaulted(obj, ("metadata", "status"))
    return defaulted


def _defaulted(value: Any, skip: tuple[str, ...] = ()) -> Any:
    kind: Any = type(value)
    if rule := _RULES.get(kind):
        value = rule(value)
    parts: dict[str, Any] = {}
    for name in _parts_with_rules(kind, skip):
        if part := getattr(value, name):
            if type(part) is tuple:
                parts[name] = tuple(map(_defaulted, part)) if isinstance(part[0], Model) else part
            elif isinstance(part, Model):
                parts[name] = _defaulted_pod_spec(part) if type(part) is PodSpec else _defaulted(part)
    return replace(value, **parts) if parts else value


@memoized_by_value  # Workloads that differ, as a Deployment and its ReplicaSet do, often hold the same pod spec.
def _defaulted_pod_spec(spec: PodSpec) -> PodSpec:
    return spec if (defaulted := _defaulted(spec)) == spec else defaulted


@cache
def _parts_with_rules(kind: type[Model], skip: tuple[str, ...]) -> tuple[str, ...]:
    """The fields that a rule may change. The rest need no visit."""
    types = {name: each for base in reversed(kind.__mro__) for name, each in get_annotations(base).items()}
    return tuple(name for name in kind.__struct_fields__ if name not in skip and _may_have_rule(types[name]))


def _may_have_rule(annotation: Any) -> bool:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        return annotation in _RULES or bool(_parts_with_rules(annotation, ()))
    # A recursive type is annotated with a string.
    return isinstance(annotation, str) or any(map(_may_have_rule, get_args(annotation)))
