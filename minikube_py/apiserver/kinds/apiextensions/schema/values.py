"""Validates a value against its schema, with Kubernetes' messages."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from math import isclose, remainder
from typing import Any

from minikube_py.api.cel import Budget, OverBudget
from minikube_py.api.encoding.codec import encode, from_dict, is_same
from minikube_py.api.encoding.conform import json_type
from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import MAX_CAUSES, Errors
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.kinds.apiextensions.schema.formats import has_format
from minikube_py.apiserver.kinds.apiextensions.schema.tree import ABSENT, INT_OR_STRING, Node, below, field_of

NO_FIELD = "<nil>"

_STEPS = 5_000_000
_SECONDS = 2.0


def value_errors(value: Any, node: Node, old: Any = ABSENT) -> list[Cause]:
    """Validation ratchets: what an update leaves as it was is not held to a schema that has since become stricter."""
    try:
        with (checker := _Checker()).budget:
            errors = checker.errors(value, node, "", old)
    except OverBudget:
        return [check.forbidden(NO_FIELD, "checking the object against its schema takes too long")]
    errors += _embedded_errors(value, node, "")
    if (repeated := list(_duplicates(value, node, ""))) and not any(_duplicates(old, node, "")):
        errors += repeated
    return errors


def _in_body(path: str, value: Any, complaint: str) -> Cause:
    return check.invalid(path or NO_FIELD, value, f"{path} in body {complaint}")


def _wrong_type(path: str, wanted: str, found: str) -> Cause:
    cause = _in_body(path, found, f"must be of type {wanted}: {check.shown(found)}")
    return cause._replace(reason="FieldValueTypeInvalid")


def _plain(number: float) -> float:
    return int(number) if abs(number) < 2**63 and number == int(number) else number


class _Checker:
    def __init__(self) -> None:
        self.budget = Budget(_STEPS, _SECONDS)

    def errors(self, value: Any, node: Node, path: str, old: Any = ABSENT) -> list[Cause]:
        self.budget.spend(1)
        found = list(islice(self._errors(value, node, path, old), MAX_CAUSES))
        return [] if found and is_same(old, value) else found

    def _errors(self, value: Any, node: Node, path: str, old: Any) -> Iterator[Cause]:
        source, kind = node.source, json_type(value)
        if kind == "integer" and not -(2**63) <= value < 2**63:
            kind = "number"
        wanted = "integer,string" if INT_OR_STRING in source else node.type
        if value is None and node.is_nullable:
            wanted = ""
        if wanted and kind not in wanted and (kind, wanted) != ("integer", "number"):
            yield _wrong_type(path, wanted, kind)
        match kind:
            case "string":
                yield from self._text_errors(value, source, path)
            case "integer" | "number":
                yield from _number_errors(value, source, path)
            case "array":
                yield from self._list_errors(value, node, path, old)
            case "object":
                yield from self._object_errors(value, node, path, old)
        if choices := source.get("enum"):
            self.budget.spend(len(choices) // 10)
            if not any(each == value and isinstance(each, bool) == (kind == "boolean") for each in choices):
                spelt = [each if isinstance(each, str) else check.shown(each) for each in choices]
                yield check.unsupported(path or NO_FIELD, value, spelt)
        if value is not None and (node.all_of or node.any_of or node.one_of or node.negated):
            yield from self._condition_errors(value, node, path)

    def _text_errors(self, text: str, source: Json, path: str) -> Errors:
        if len(text) > source.get("maxLength", len(text)):
            yield check.too_long(path, source["maxLength"])
        elif len(text) < source.get("minLength", 0):
            yield _in_body(path, text, f"should be at least {source['minLength']} chars long")
        elif pattern := source.get("pattern"):
            from minikube_py.api.cel.library.regex import matches

            if not matches(self.budget, text, pattern):
                yield _in_body(path, text, f"should match '{pattern}'")
        if form := source.get("format"):
            self.budget.spend_on_text(len(text))
            if not has_format(text, form):
                yield _wrong_type(path, form, text)

    def _list_errors(self, items: list[Any], node: Node, path: str, old: Any) -> Errors:
        if node.items:
            for index, (item, was) in enumerate(node.paired(items, old)):
                yield from self.errors(item, node.items, f"{path}[{index}]", was)
        yield from _size_errors(len(items), node.source, path, "Items")

    def _object_errors(self, value: Json, node: Node, path: str, old: Any) -> Errors:
        required = node.source.get("required", ())
        self.budget.spend((len(value) + len(required)) // 4)
        yield from _size_errors(len(value), node.source, path, "Properties")
        for name, inner in value.items():
            if child := node.child(name):
                yield from self.errors(inner, child, below(path, name), field_of(old, name))
            elif node.source.get("additionalProperties") is False:
                yield check.invalid(path, name, f"{below(path, name)} in body is a forbidden property")
        yield from (check.required(below(path, name)) for name in required if name not in value)

    def _condition_errors(self, value: Any, node: Node, path: str) -> Errors:
        def unmet(complaint: str) -> Cause:
            return check.invalid(NO_FIELD, "", f"{check.shown(path)} must {complaint}")

        def outcomes(alternatives: list[Node]) -> list[list[Cause]]:
            return [self.errors(value, each, path) for each in alternatives]

        if node.any_of and all(tried := outcomes(node.any_of)):
            yield unmet("validate at least one schema (anyOf)")
            yield from min(tried, key=len)
        if node.one_of and (valid := (tried := outcomes(node.one_of)).count([])) != 1:
            found = f"{valid} valid alternatives" if valid else "none valid"
            yield unmet(f"validate one and only one schema (oneOf). Found {found}")
            yield from min(tried, key=len)
        if any(tried := outcomes(node.all_of)):
            yield from (error for errors in tried for error in errors)
            yield unmet("validate all the schemas (allOf)" + ". None validated" * all(tried))
        if node.negated and not self.errors(value, node.negated, path):
            yield unmet("not validate the schema (not)")


def _size_errors(size: int, source: Json, path: str, unit: str) -> Errors:
    if size < (least := source.get(f"min{unit}", 0)):
        yield _in_body(path, size, f"should have at least {least} {unit.lower()}")
    if size > (most := source.get(f"max{unit}", size)):
        yield check.too_many(path or NO_FIELD, size, most)


def _number_errors(number: float, source: Json, path: str) -> Errors:
    if (factor := source.get("multipleOf")) is not None and not _is_multiple(number, _plain(factor)):
        yield _in_body(path, number, f"should be a multiple of {_plain(factor)}")
    for bound, side, sign in (("minimum", "greater", 1), ("maximum", "less", -1)):
        if (limit := source.get(bound)) is not None:
            is_exclusive = f"exclusive{bound.title()}" in source
            if sign * number < sign * limit or (is_exclusive and number == limit):
                relation = f"{side} than" if is_exclusive else f"{side} than or equal to"
                yield _in_body(path, number, f"should be {relation} {_plain(limit)}")


def _is_multiple(number: float, factor: float) -> bool:
    if factor <= 0 or abs(number) > 1e308:
        return False
    if isinstance(number, int) and isinstance(factor, int):
        return number % factor == 0
    return isclose(remainder(number, factor), 0, abs_tol=abs(number) * 1e-9)


def _parts(value: Any, node: Node, path: str) -> Iterator[tuple[Any, Node, str]]:
    """The objects and lists directly within a value."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if isinstance(inner, dict | list) and (child := node.child(name)):
                yield inner, child, below(path, name) if name in node.properties else f"{path}[{name}]"
    elif isinstance(value, list) and node.items:
        for index, inner in enumerate(value):
            if isinstance(inner, dict | list):
                yield inner, node.items, f"{path}[{index}]"


def _duplicates(value: Any, node: Node, path: str) -> Errors:
    if isinstance(value, list) and node.list_type != "atomic":
        counts = Counter[bytes]()
        for index, item in enumerate(value):
            key = encode(identity := node.key_of(item) if node.keys else item)
            counts[key] += 1
            if counts[key] == 2:
                yield check.duplicate(f"{path}[{index}]", identity)
    for part in _parts(value, node, path):
        yield from _duplicates(*part)


def _embedded_errors(value: Any, node: Node, path: str) -> Errors:
    if isinstance(value, dict) and node.is_resource and not node.is_root:
        for name in ("apiVersion", "kind"):
            if name not in value:
                yield check.required(below(path, name))
            elif not value[name]:
                yield check.invalid(below(path, name), "", "must not be empty")
        if (version := value.get("apiVersion", "")).count("/") > 1:
            yield check.invalid(below(path, "apiVersion"), version, f"unexpected GroupVersion string: {version}")
        if kind := value.get("kind"):
            yield from check.spelling(below(path, "kind"), kind, names.kind_name)
        metadata = from_dict(ObjectMeta, {"name": "unnamed"} | value.get("metadata", {}))
        for error in check.new_metadata(metadata, names.path_segment):
            yield error._replace(field=below(path, error.field))
    for part in _parts(value, node, path):
        yield from _embedded_errors(*part)
