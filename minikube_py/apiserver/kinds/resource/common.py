"""Checks that device classes, claims and slices share."""

from collections.abc import Sequence
from typing import Any

from msgspec import Raw

from minikube_py.api import cel
from minikube_py.api.cel.cost import estimated_cost
from minikube_py.api.cel.sizes import SIZED_BY_NAME
from minikube_py.api.cel.types import ANY
from minikube_py.api.encoding.codec import encode
from minikube_py.api.encoding.schema import Schema
from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.resource_v1 import DeviceSelector, OpaqueDeviceConfiguration
from minikube_py.apiserver.kinds.shared import (
    at_most,
    driver_name_errors,
    indexed,
    optional_name,
    present,
    short_enough,
)
from minikube_py.apiserver.kinds.shared.expressions import Compiler

MOST_ITEMS = 32
_LONGEST_TEXT = 10 * 1024

_MOST_COST = 1_000_000


def _by_domain(*, sized_by_name: bool) -> Json:
    bounded = {"type": "object", "maxProperties": MOST_ITEMS}
    value = {"type": "string", "maxLength": 16}  # 64 bytes, at four to a character.
    return bounded | {"additionalProperties": bounded | {"additionalProperties": value, SIZED_BY_NAME: sized_by_name}}


def _two_maps_of(value: cel.Type) -> cel.Type:
    return cel.Type("map", (cel.Type("string"), cel.Type("map", (cel.Type("string"), value))))


# What a selector sees of a device, and the sizes from which its cost is estimated.
_DEVICE_FIELDS = {
    "driver": cel.Type("string"),
    "attributes": _two_maps_of(ANY),
    "capacity": _two_maps_of(cel.Type("kubernetes.Quantity")),
}
_DEVICE = cel.Type("kubernetes.DRADevice", field_type=_DEVICE_FIELDS.get)
_SIZES = Schema(
    {
        "type": "object",
        "properties": {
            "driver": {"type": "string", "maxLength": 16},
            "attributes": _by_domain(sized_by_name=True),
            "capacity": _by_domain(sized_by_name=False),
        },
    }
)

_c_identifier = names.syntax(
    "[A-Za-z_][A-Za-z0-9_]*",
    2**31,
    "a valid C identifier must start with alphabetic character or '_', "
    "followed by a string of alphanumeric characters or '_'",
    "my_name",
    "MY_NAME",
    "MyName",
)


def pool_name_errors(path: str, name: str) -> Errors:
    yield from present(path, name)
    yield from short_enough(path, name, 253)
    for part in name.split("/") if name else ():
        yield from check.spelling(path, part, names.dns_subdomain)


def attribute_name_errors(path: str, name: str) -> Errors:
    """An identifier, with an optional `domain/` before it."""
    domain, slash, identifier = name.rpartition("/")
    if not name:
        yield check.required(path, "name required")
        return
    if "/" in domain:
        return  # Kubernetes forgets to check a name with several slashes.
    if slash:
        yield from driver_name_errors(path, domain) if domain else present(path, "", "the domain must not be empty")
    yield from present(path, identifier, "the name must not be empty")
    yield from short_enough(path, identifier, 32)
    yield from optional_name(path, identifier, _c_identifier)


def selector_errors(path: str, selectors: Sequence[DeviceSelector], compiler: Compiler) -> Errors:
    """Validates device selectors. Errors inside an expression go to `compiler.errors`."""
    yield from at_most(path, selectors, MOST_ITEMS)
    for at, selector in indexed(path, selectors):
        if selector.cel is None:
            yield check.required(f"{at}.cel")
        elif len(selector.cel.expression.encode()) > _LONGEST_TEXT:
            yield check.too_long(f"{at}.cel.expression", _LONGEST_TEXT)
        else:
            at, text = f"{at}.cel.expression", selector.cel.expression
            compiled = compiler.compile(at, text, {"device": _DEVICE}, skips_blank=False)
            if compiled and compiled.type not in ("bool", "dyn"):
                yield check.invalid(at, text, f"must evaluate to bool or the unknown type, not {compiled.type}")
            elif compiled and estimated_cost(compiled.tree, _SIZES) > _MOST_COST:
                yield check.forbidden(at, "too complex, exceeds cost limit")


def configuration_errors(path: str, opaque: OpaqueDeviceConfiguration | None) -> Errors:
    if opaque is None:
        yield check.required(f"{path}.opaque")
    else:
        yield from driver_name_errors(f"{path}.opaque.driver", opaque.driver)
        yield from json_object_errors(f"{path}.opaque.parameters", opaque.parameters)


def json_object_errors(path: str, value: Any) -> Errors:
    if value is None:
        yield check.required(path)
    elif len(encode(value)) > _LONGEST_TEXT:
        yield check.too_long(path, _LONGEST_TEXT)
    elif not isinstance(value, dict | Raw):
        yield check.invalid(path, "<value omitted>", "must be a valid JSON object")
