"""Checks that the parts of a pod spec share."""

from collections.abc import Iterator

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import Container, EphemeralContainer, PodSpec
from minikube_py.apiserver.kinds.shared import indexed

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
