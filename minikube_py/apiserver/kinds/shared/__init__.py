"""What several API groups share: general validation helpers here, and one topic in each module beside this."""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence, Sized
from itertools import compress
from typing import Any, TypeVar

from msgspec.structs import astuple

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause
from minikube_py.api.meta.model import Model
from minikube_py.api.meta.times import NO_TIMES
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.meta_v1 import Condition

T = TypeVar("T")
INT32_MAX = 2**31 - 1

_URL_PATH = r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+"
_REASON = "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?"
_MALFORMED_REASON = (
    "a condition reason must start with alphabetic character, optionally followed by a string of alphanumeric "
    "characters or '_,:', and must end with an alphanumeric character or '_' (e.g. 'my_name',  or 'MY_NAME',  or "
    f"'MyName',  or 'ReasonA,ReasonB',  or 'ReasonA:ReasonB', regex used for validation is '{_REASON}')"
)


def indexed(path: str, items: Iterable[T]) -> Iterable[tuple[str, T]]:
    return ((f"{path}[{index}]", item) for index, item in enumerate(items)) if items else ()


def by_json_name(value: Model) -> dict[str, Any]:
    return dict(zip(value.__struct_encode_fields__, astuple(value), strict=True))


def alternatives(value: Model) -> dict[str, Any]:
    """The members of a union type that are set, by their JSON names."""
    given = compress(zip(value.__struct_encode_fields__, parts := astuple(value), strict=True), parts)
    return {name: part for name, part in given if isinstance(part, Model)}


def repeats(value: Hashable, seen: set[Any]) -> bool:
    """Adds `value` to `seen`, and returns whether it was already there."""
    found = value in seen
    seen.add(value)
    return found


def is_int64(text: str) -> bool:
    return bool(re.fullmatch("[-+]?[0-9]{1,19}", text)) and -(2**63) <= int(text) < 2**63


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


def invalid_as_a_whole(path: str, detail: str) -> Cause:
    """Like `check.invalid`, where no one value is to blame."""
    return Cause("FieldValueInvalid", path, f"Invalid value: {detail}")


def count_errors(path: str, value: Model, *fields: str) -> Errors:
    """Checks that these fields, given by their JSON names, are not negative."""
    values = by_json_name(value)
    return [error for name in fields for error in check.non_negative(f"{path}.{name}", values[name])]


def at_most(path: str, items: Sized, limit: int) -> Errors:
    return (check.too_many(path, len(items), limit),) if len(items) > limit else ()


def short_enough(path: str, text: str | None, limit: int) -> Errors:
    return (check.too_long(path, limit),) if text and len(text.encode()) > limit else ()


def positive(path: str, value: int | None, detail: str = "must be greater than zero") -> Errors:
    return (check.invalid(path, value, detail),) if value is not None and value <= 0 else ()


def duplicates(path: str, values: Iterable[Hashable], field: str = "") -> Errors:
    """Reports repeated values. `field`, such as ".name", says where in each item of the list the value is."""
    seen: set[Hashable] = set()
    return [check.duplicate(at + field, value) for at, value in indexed(path, values) if repeats(value, seen)]


def duplicate_names(path: str, values: Iterable[str]) -> Errors:
    """Like `duplicates` for each item's name, where a missing name is not also a repeated one."""
    seen: set[str] = set()
    return [check.duplicate(f"{at}.name", name) for at, name in indexed(path, values) if name and repeats(name, seen)]


def domain_errors(path: str, name: str, segments: int = 2) -> Errors:
    if misspelt := list(required_name(path, name, names.dns_subdomain)):
        yield from misspelt
    elif name.count(".") + 1 < segments:
        count = "two" if segments == 2 else "three"
        yield check.invalid(path, name, f"should be a domain with at least {count} segments separated by dots")


def domain_path_errors(path: str, text: str) -> Errors:
    domain, _, rest = text.partition("/")
    if not text:
        yield check.required(path)
    elif not domain or not rest:
        yield check.invalid(path, text, 'must be a domain-prefixed path (such as "acme.io/foo")')
    else:
        yield from check.spelling(path, domain, names.dns_subdomain)
        if not re.fullmatch(_URL_PATH, rest):
            yield check.invalid(path, rest, f"Invalid path (regex used for validation is '{_URL_PATH}')")


def lone_wildcard(path: str, values: Sequence[str], plural: str) -> Errors:
    if "*" in values and len(values) > 1:
        yield check.invalid(path, values, f"if '*' is present, must not specify other {plural}")


def token_lifetime_errors(path: str, seconds: int | None) -> Errors:
    if seconds is not None and not 600 <= seconds <= 2**32:
        bound = "less than 10 minutes" if seconds < 600 else "larger than 2^32 seconds"
        yield check.invalid(path, seconds, f"may not specify a duration {bound}")


def driver_name_errors(path: str, name: str) -> Errors:
    yield from present(path, name)
    yield from short_enough(path, name, 63)
    yield from (check.invalid(path, name, complaint) for complaint in names.dns_subdomain(name.lower()))


def condition_errors(path: str, conditions: Sequence[Condition]) -> Errors:
    yield from duplicates(path, (each.type for each in conditions), ".type")
    for at, each in indexed(path, conditions):
        yield from check.spelling(f"{at}.type", each.type, names.qualified_name)
        yield from check.one_of(f"{at}.status", each.status, ("False", "True", "Unknown"))
        if each.observed_generation < 0:
            why = "must be greater than or equal to zero"
            yield check.invalid(f"{at}.observedGeneration", each.observed_generation, why)
        yield from present(f"{at}.lastTransitionTime", each.last_transition_time not in NO_TIMES)
        yield from present(f"{at}.reason", each.reason)
        if each.reason and not re.fullmatch(_REASON, each.reason):
            yield check.invalid(f"{at}.reason", each.reason, _MALFORMED_REASON)
        for field, text, limit in (("reason", each.reason, 1024), ("message", each.message, 32 * 1024)):
            if len(text.encode()) > limit:
                yield check.too_long(f"{at}.{field}", limit)
