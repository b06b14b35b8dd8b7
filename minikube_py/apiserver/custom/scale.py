"""The `scale` subresource of a custom kind, whose CRD gives the paths of the replica counts."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import InternalError
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.apiextensions_v1 import CustomResourceSubresourceScale
from minikube_py.api.types.autoscaling_v1 import Scale, ScaleSpec, ScaleStatus
from minikube_py.apiserver.custom.objects import CustomObject, value_at
from minikube_py.apiserver.kinds.shared import INT32_MAX
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import ScaleSubresource


class CustomScale(ScaleSubresource):
    def __init__(self, paths: CustomResourceSubresourceScale) -> None:
        self._wanted = paths.spec_replicas_path
        self._actual = paths.status_replicas_path
        self._selector = paths.label_selector_path or ""

    def check_get(self, obj: CustomObject) -> None:
        if _at(obj, self._wanted) is None:
            raise InternalError(f'Internal error occurred: the spec replicas field "{self._wanted}" does not exist')

    def counts(self, obj: CustomObject) -> tuple[ScaleSpec, ScaleStatus]:
        wanted, actual = (count if type(count := _at(obj, path)) is int else 0 for path in (self._wanted, self._actual))
        selector = text if type(text := _at(obj, self._selector)) is str else ""
        return ScaleSpec(replicas=wanted), ScaleStatus(replicas=actual, selector=selector)

    def write(self, strategy: Strategy[Any], old: CustomObject, sent: Scale) -> Any:
        return strategy.default(replace(old, content=_with(old.content, _steps(self._wanted), sent.spec.replicas)))

    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        replicas = value_at(config, ["spec", "replicas"])
        return {} if replicas is None else _with({}, _steps(self._wanted), replicas)

    def errors(self, obj: CustomObject) -> Errors:
        """Checks that the fields fit a Scale, whatever the schema allows."""
        for path in (self._wanted, self._actual):
            if (count := _at(obj, path)) is None:
                continue
            if type(count) is not int:
                yield check.invalid(path, count, "should be an integer")
            elif count < 0:
                yield check.invalid(path, count, "should be a non-negative integer")
            elif count > INT32_MAX:
                yield check.invalid(path, count, f"should be less than or equal to {INT32_MAX}")
        if not isinstance(selector := _at(obj, self._selector), str | None):
            yield check.invalid(self._selector, selector, "should be a string")


def _steps(path: str) -> list[str]:
    return path.split(".")[1:]


def _at(obj: CustomObject, path: str) -> Any:
    return value_at(obj.body, _steps(path)) if path else None


def _with(tree: Any, steps: list[str], value: Any) -> Json:
    fields = tree if isinstance(tree, dict) else {}
    return fields | {steps[0]: _with(fields.get(steps[0]), steps[1:], value) if steps[1:] else value}
