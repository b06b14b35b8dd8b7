"""Checks that the parts of a pod spec share."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec

from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.encoding.trimming import trimmed
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import Container, EphemeralContainer, PodSpec
from minikube_py.apiserver.kinds.shared import indexed

T = TypeVar("T")
AnyContainer = Container | EphemeralContainer


def all_containers(path: str, spec: PodSpec) -> Iterator[tuple[str, AnyContainer]]:
    yield from indexed(f"{path}.initContainers", spec.init_containers)
    yield from indexed(f"{path}.containers", spec.containers)
    yield from indexed(f"{path}.ephemeralContainers", spec.ephemeral_containers)


def without_backsteps(path: str, file: str) -> Errors:
    return (check.invalid(path, file, "must not contain '..'"),) if ".." in file.split("/") else ()


def descending_path(path: str, file: str) -> Errors:
    if file.startswith("/"):
        yield check.invalid(path, file, "must be a relative path")
    yield from without_backsteps(path, file)


def annotated_list_errors(
    path: str, key: str, text: str, kind: type[T], errors: Callable[[str, tuple[T, ...]], Errors]
) -> Errors:
    """Checks one of the annotations that held a list as JSON, before there was a field for it."""
    try:
        listed = msgspec.json.decode(text or "null", type=list[dict[str, Any]] | None) or ()
        known = {name.lower(): name for name in getattr(kind, "__struct_encode_fields__", ())}  # Here any case will do.
        renamed = ({known.get(name.lower(), name): value for name, value in each.items()} for each in listed)
        items = tuple(from_dict(kind, trimmed(each, kind)) for each in renamed)
    except msgspec.DecodeError as error:
        return (check.invalid(path, key, str(error)),)
    return errors(f"{path}.{key}", items)
