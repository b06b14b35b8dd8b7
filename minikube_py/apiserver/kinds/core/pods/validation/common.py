"""Checks that the parts of a pod spec share."""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any, TypeVar

from msgspec.structs import astuple

from minikube_py.api import names
from minikube_py.api.fields import Model
from minikube_py.api.types.core_v1 import Container, EphemeralContainer, PodSpec
from minikube_py.apiserver import validation as check
from minikube_py.apiserver.validation import Errors

T = TypeVar("T")

AnyContainer = Container | EphemeralContainer

INT32_MAX = 2**31 - 1


def indexed(path: str, items: Iterable[T]) -> Iterator[tuple[str, T]]:
    return ((f"{path}[{index}]", item) for index, item in enumerate(items))


def all_containers(path: str, spec: PodSpec) -> Iterator[tuple[str, AnyContainer]]:
    yield from indexed(f"{path}.initContainers", spec.init_containers)
    yield from indexed(f"{path}.containers", spec.containers)
    yield from indexed(f"{path}.ephemeralContainers", spec.ephemeral_containers)


def by_json_name(value: Model) -> dict[str, Any]:
    return dict(zip(value.__struct_encode_fields__, astuple(value), strict=True))


def alternatives(value: Model) -> dict[str, Any]:
    """Those that are set, of a type that offers several. By their names in JSON."""
    return {name: part for name, part in by_json_name(value).items() if isinstance(part, Model)}


def repeats(value: Hashable, seen: set[Any]) -> bool:
    """Whether `value` was in `seen`. Afterwards it is."""
    found = value in seen
    seen.add(value)
    return found


def present(path: str, value: object, detail: str = "") -> Errors:
    return () if value else (check.required(path, detail),)


def required_name(path: str, text: str, rule: names.NameCheck = names.dns_label) -> Errors:
    return check.spelling(path, text, rule) if text else (check.required(path),)


def optional_name(path: str, text: str | None, rule: names.NameCheck = names.dns_subdomain) -> Errors:
    return check.spelling(path, text, rule) if text else ()


def required_choice(path: str, value: str, supported: Collection[str], detail: str = "") -> Errors:
    return check.one_of(path, value, supported) if value else (check.required(path, detail),)


def between(path: str, value: int | None, lowest: int, highest: int) -> Errors:
    if value is None or lowest <= value <= highest:
        return ()
    return (check.invalid(path, value, f"must be between {lowest} and {highest}, inclusive"),)


def without_backsteps(path: str, file: str) -> Errors:
    return (check.invalid(path, file, "must not contain '..'"),) if ".." in file.split("/") else ()


def descending_path(path: str, file: str) -> Errors:
    if file.startswith("/"):
        yield check.invalid(path, file, "must be a relative path")
    yield from without_backsteps(path, file)


def port_name(text: str) -> tuple[str, ...]:
    faults = {
        "must be no more than 15 characters": len(text) > 15,
        "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)": not re.fullmatch("[-a-z0-9]+", text),
        "must contain at least one letter (a-z)": not re.search("[a-z]", text),
        "must not contain consecutive hyphens": "--" in text,
        "must not begin or end with a hyphen": text != text.strip("-"),
    }
    return tuple(complaint for complaint, applies in faults.items() if applies)
