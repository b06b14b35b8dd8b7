"""Converts the model objects of the official Python clients, such as `V1Pod`, without importing those clients."""

from functools import cache
from typing import Any, ClassVar, Protocol, runtime_checkable

import msgspec

from minikube_py.actions.manifests.checks import builtin_kinds
from minikube_py.api.meta.model import Json


@runtime_checkable
class ClientModel(Protocol):
    """What the models of kubernetes and kubernetes_asyncio have in common, in all their versions."""

    attribute_map: ClassVar[dict[str, str]]


def to_manifest(obj: ClientModel | Json) -> Json:
    """Plain JSON values for a model, or for a dict that holds some. A model's class implies its apiVersion and kind."""
    body: Json = msgspec.to_builtins(obj, enc_hook=_fields)
    for cls in type(obj).__mro__:
        if implied := _kinds_by_class_name().get(cls.__name__.lower()):
            return implied | body
    return body


def _fields(model: Any) -> Json:
    if not isinstance(model, ClientModel):
        raise TypeError(f"a manifest cannot hold an object of type {type(model).__name__}")
    return {key: value for name, key in model.attribute_map.items() if (value := getattr(model, name)) is not None}


@cache
def _kinds_by_class_name() -> dict[str, Json]:
    """A class is named like `V1Pod`, or like `CoreV1Event` if two groups have that kind."""
    found = {}
    for api_version, kind in builtin_kinds():
        group, _, version = api_version.rpartition("/")
        for prefix in ("", group.partition(".")[0] or "core"):
            found[f"{prefix}{version}{kind}".lower()] = {"apiVersion": api_version, "kind": kind}
    return found
