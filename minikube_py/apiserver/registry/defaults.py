"""Defaulting. A rule is registered for a type, and applies wherever in an object that type appears."""

from collections.abc import Callable
from functools import cache
from inspect import get_annotations
from typing import Any, TypeVar, get_args

from msgspec.structs import replace

from minikube_py.api.encoding.codec import memoized_by_value
from minikube_py.api.meta.model import Model
from minikube_py.api.meta.objects import ObjectT
from minikube_py.api.types.core_v1 import PodTemplateSpec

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
    unset = {name: each for name, each in defaults.items() if getattr(value, name) in _blanks(type(value), name)}
    return replace(value, **unset) if unset else value


@cache
def _blanks(kind: type[Model], name: str) -> tuple[Any, ...]:
    return (None, (), {}) if getattr(kind(), name) is None else ("", (), {})


def with_defaults(obj: ObjectT) -> ObjectT:
    """Applies the kind's own rule, then those of everything but the metadata and the status."""
    if rule := _RULES.get(type(obj)):
        obj = rule(obj)
    return _with_parts(obj, _remembered, skip=("metadata", "status"))


def _defaulted(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_defaulted, value))
    if rule := _RULES.get(type(value)):
        value = rule(value)
    # Workloads that differ, as a Deployment and its ReplicaSet do, often hold the same pod spec.
    return _with_parts(value, _remembered if type(value) is PodTemplateSpec else _defaulted)


_remembered = memoized_by_value(_defaulted)


def _with_parts(value: M, visit: Callable[[Any], Any], skip: tuple[str, ...] = ()) -> M:
    parts = {
        name: visit(part)
        for name in _parts_with_rules(type(value), skip)
        if (part := getattr(value, name)) and isinstance(part[0] if type(part) is tuple else part, Model)
    }
    return replace(value, **parts) if parts else value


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
