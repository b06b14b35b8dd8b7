"""The `scale` subresource of a custom kind, whose CRD gives the paths of the replica counts."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from minikube_py.api.encoding.conform import GO_TYPES
from minikube_py.api.encoding.jsonpath import as_text
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import BadRequest, Cause, InternalError
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.apiextensions_v1 import CustomResourceSubresourceScale
from minikube_py.api.types.autoscaling_v1 import Scale, ScaleSpec, ScaleStatus
from minikube_py.apiserver.custom.objects import CustomObject, value_at
from minikube_py.apiserver.kinds.shared import INT32_MAX
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import ScaleSubresource

_NO_COUNT = -(2**31)  # What a patch finds where the object has no count, and must replace.


class CustomScale(ScaleSubresource):
    def __init__(self, paths: CustomResourceSubresourceScale) -> None:
        self._wanted = paths.spec_replicas_path
        self._actual = paths.status_replicas_path
        self._selector = paths.label_selector_path or ""

    def check_get(self, obj: CustomObject) -> None:
        if _at(obj, self._wanted) is None:
            problem = f'the spec replicas field "{self._wanted}" does not exist'
            raise InternalError(f"Internal error occurred: {problem}", causes=[Cause("", "", problem)])

    def counts(self, obj: CustomObject) -> tuple[ScaleSpec, ScaleStatus]:
        wanted, actual = (count if type(count := _at(obj, path)) is int else 0 for path in (self._wanted, self._actual))
        wanted = _NO_COUNT if _at(obj, self._wanted) is None else wanted
        selector = text if type(text := _at(obj, self._selector)) is str else ""
        return ScaleSpec(replicas=wanted), ScaleStatus(replicas=actual, selector=selector)

    def write(self, strategy: Strategy[Any], old: CustomObject, sent: Scale) -> Any:
        if sent.spec.replicas == _NO_COUNT:
            raise BadRequest(f'the spec replicas field "{self._wanted}" cannot be empty')
        return strategy.default(replace(old, content=_with(old.content, _steps(self._wanted), sent.spec.replicas)))

    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        replicas = value_at(config, ["spec", "replicas"])
        return {} if replicas is None else _with({}, _steps(self._wanted), replicas)

    def spec_errors(self, obj: CustomObject) -> Errors:
        """Checks that the field fits a Scale, whatever the schema allows."""
        return _count_errors(obj, self._wanted)

    def status_errors(self, obj: CustomObject) -> Errors:
        yield from _count_errors(obj, self._actual)
        if self._selector and (problem := _type_problem(obj, self._selector, str)):
            yield check.invalid(self._selector, "", problem)


def _count_errors(obj: CustomObject, path: str) -> Errors:
    if problem := _type_problem(obj, path, int):
        yield check.invalid(path, 0, problem)
    elif (count := _at(obj, path) or 0) < 0:
        yield check.invalid(path, count, "should be a non-negative integer")
    elif count > INT32_MAX:
        yield check.invalid(path, count, f"should be less than or equal to {INT32_MAX}")


def _type_problem(obj: CustomObject, path: str, wanted: type) -> str:
    """What is wrong with the type of the field or of one that encloses it, or "". It may be absent, but not null."""
    value: Any = obj.body
    for step in _steps(path):
        if value is None or (type(value) is dict and step not in value):
            return ""
        if type(value) is not dict:
            wanted = dict
            break
        value = value[step]
    if type(value) is wanted:
        return ""
    found = GO_TYPES.get(type(value), "<nil>")
    shown = found if value is None else as_text(int(value) if type(value) is float and value.is_integer() else value)
    return f"{path} accessor error: {shown} is of the type {found}, expected {GO_TYPES[wanted]}"


def _steps(path: str) -> list[str]:
    return path.split(".")[1:]


def _at(obj: CustomObject, path: str) -> Any:
    return value_at(obj.body, _steps(path)) if path else None


def _with(tree: Any, steps: list[str], value: Any) -> Json:
    fields = tree if isinstance(tree, dict) else {}
    return fields | {steps[0]: _with(fields.get(steps[0]), steps[1:], value) if steps[1:] else value}
