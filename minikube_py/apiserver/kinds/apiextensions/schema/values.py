"""Validates a value against its schema, with Kubernetes' messages."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from math import isclose
from sys import float_info
from typing import Any

from msgspec import Raw
from msgspec.structs import replace

from minikube_py.api.cel import Budget, OverBudget
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.encoding.conform import json_type
from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import MAX_CAUSES, Errors
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.kinds.apiextensions.schema.formats import has_format, is_known
from minikube_py.apiserver.kinds.apiextensions.schema.pruning import with_whole_numbers
from minikube_py.apiserver.kinds.apiextensions.schema.tree import ABSENT, INT_OR_STRING, Node, below, field_of

NO_FIELD = "<nil>"

_STEPS = 5_000_000
_SECONDS = 2.0


def value_errors(value: Any, node: Node, old: Any = ABSENT, *, is_default: bool = False) -> list[Cause]:
    """Validation ratchets: what an update leaves as it was is not held to a schema that has since become stricter."""
    try:
        with (checker := _Checker(is_default)).budget:
            return checker.errors(value, node, "", old)
    except OverBudget:
        return [check.forbidden(NO_FIELD, "checking the object against its schema takes too long")]


def list_errors(value: Any, node: Node, old: Any = ABSENT) -> list[Cause]:
    """The repeated items of sets and of lists with keys. They are let through if the old value had any."""
    repeated = list(_duplicates(value, node, ""))
    return repeated if repeated and not any(_duplicates(old, node, "")) else []


def within(path: str, errors: Errors) -> list[Cause]:
    """The errors of a value that was validated alone, with the path of that value before their own."""
    fields = ((each, "" if each.field == NO_FIELD else each.field.removeprefix(".")) for each in errors)
    return [each._replace(field=f"{path}.{field}".rstrip(".")) for each, field in fields]


def _in_body(path: str, value: Any, complaint: str) -> Cause:
    return check.invalid(path or NO_FIELD, value, f"{path} in body {complaint}")


def _wrong_type(path: str, wanted: str, found: str) -> Cause:
    cause = _in_body(path, found, f"must be of type {wanted}: {check.shown(found)}")
    return cause._replace(reason="FieldValueTypeInvalid")


def _as_go_prints(number: float) -> str:
    if isinstance(number, int):
        return str(number)
    if number and not 1e-4 <= abs(number) < 1e6:
        digits = len(Decimal(repr(number)).normalize().as_tuple().digits)
        return f"{number:.{digits - 1}e}"
    return repr(number).removesuffix(".0")


def _shown(value: Any) -> Any:
    return Raw(_as_go_prints(value)) if isinstance(value, float) else value


class _Checker:
    def __init__(self, is_default: bool) -> None:
        self._is_default = is_default
        self.budget = Budget(_STEPS, _SECONDS, steps_each=_STEPS)
        self._matches = 0  # Grows with each part of a schema that a value reaches, and more if the type is right.

    def errors(self, value: Any, node: Node, path: str, old: Any = ABSENT) -> list[Cause]:
        self.budget.spend(1)
        found = list(islice(self._errors(value, node, path, old), MAX_CAUSES))
        return [] if found and node.is_unchanged(value, old) else found

    def _errors(self, value: Any, node: Node, path: str, old: Any) -> Iterator[Cause]:
        source, kind = node.source, json_type(value)
        if kind == "integer" and not -(2**63) <= value < 2**63:
            kind, value = "number", float(min(max(value, -float_info.max), float_info.max))
        if wrong := _type_error(value, kind, node, path, self._is_default):
            yield wrong
        self._matches += 1 if wrong else 2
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
            if not any(_is_choice(value, each) for each in choices):
                spelt = [each if isinstance(each, str) else check.shown(each) for each in choices]
                yield check.unsupported(path or NO_FIELD, _shown(value), spelt)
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
            at = below(path, name) if name in node.properties else f"{path}.{name}"
            if child := node.child(name):
                yield from self.errors(inner, child, at, field_of(old, name))
            elif node.source.get("additionalProperties") is False and (node.type or not self._is_default):
                yield check.invalid(path, name, f"{at} in body is a forbidden property")
        yield from (check.required(below(path, name)) for name in required if name not in value)

    def _condition_errors(self, value: Any, node: Node, path: str) -> Errors:
        def unmet(complaint: str) -> Cause:
            return check.invalid(NO_FIELD, "", f"{check.shown(path)} must {complaint}")

        def outcomes(alternatives: list[Node]) -> list[list[Cause]]:
            """The errors by each alternative, the one that came nearest first."""
            tried = []
            for each in alternatives:
                before = self._matches
                tried.append((self.errors(value, each, path), before - self._matches))
            return [errors for errors, _ in sorted(tried, key=lambda each: each[1])]

        if node.any_of and all(tried := outcomes(node.any_of)):
            yield unmet("validate at least one schema (anyOf)")
            yield from tried[0]
        if node.one_of and (valid := (tried := outcomes(node.one_of)).count([])) != 1:
            found = f"{valid} valid alternatives" if valid else "none valid"
            yield unmet(f"validate one and only one schema (oneOf). Found {found}")
            yield from () if valid else tried[0]
        if any(tried := outcomes(node.all_of)):
            yield from (error for errors in tried for error in errors)
            yield unmet("validate all the schemas (allOf)" + ". None validated" * all(tried))
        if node.negated and not self.errors(value, node.negated, path):
            yield unmet("not validate the schema (not)")


def _is_choice(value: Any, choice: Any) -> bool:
    if type(value) is float and type(choice) is int:
        return int(value) == choice  # Kubernetes converts the value to the type of the choice.
    return value is not None and choice == value and isinstance(choice, bool) == isinstance(value, bool)


def _size_errors(size: int, source: Json, path: str, unit: str) -> Errors:
    if size < (least := source.get(f"min{unit}", 0)):
        yield _in_body(path, size, f"should have at least {least} {unit.lower()}")
    if size > (most := source.get(f"max{unit}", size)):
        yield check.too_many(path or NO_FIELD, size, most)


def _type_error(value: Any, kind: str, node: Node, path: str, is_default: bool) -> Cause | None:
    """For a default, Kubernetes does not know an int-or-string, and does not leave out an unknown format."""
    wanted = "integer,string" if INT_OR_STRING in node.source and not is_default else node.type
    if kind in wanted or (kind, wanted) == ("integer", "number") or (value is None and node.is_nullable):
        return None
    if kind == "number" and "integer" in wanted and _is_whole(value):
        return None
    if value is not None and (form := node.source.get("format")) and (is_default or is_known(form)):
        if kind in ("string", "array"):
            if wanted not in ("integer", "number", "integer,string"):
                return None  # Kubernetes lets a list through wherever a string with a format is wanted.
        elif (found := {"integer": "int64", "number": "float64"}.get(kind, "")) != form:
            return _wrong_type(path, form, found)
    return _wrong_type(path, wanted, kind) if wanted else None


def _number_errors(number: float, source: Json, path: str) -> Errors:
    # Kubernetes compares an integer with the whole part of a bound or a factor.
    like_number = int if isinstance(number, int) else float
    if (factor := source.get("multipleOf")) is not None:
        if (factor := like_number(factor)) <= 0:
            why = f"factor MultipleOf declared for {path} must be positive: {_as_go_prints(factor)}"
            yield check.invalid(path, _shown(factor), why)
        elif not _is_multiple(number, factor):
            yield _in_body(path, _shown(number), f"should be a multiple of {_as_go_prints(factor)}")
    for bound, side, sign in (("minimum", "greater", 1), ("maximum", "less", -1)):
        if (limit := source.get(bound)) is not None:
            limit, is_exclusive = like_number(limit), f"exclusive{bound.title()}" in source
            if sign * number < sign * limit or (is_exclusive and number == limit):
                relation = f"{side} than" if is_exclusive else f"{side} than or equal to"
                yield _in_body(path, _shown(number), f"should be {relation} {_as_go_prints(limit)}")


def _is_multiple(number: float, factor: float) -> bool:
    return number % factor == 0 if isinstance(number, int) else _is_whole(number / factor)


def _is_whole(number: float) -> bool:
    return abs(number) < 2**53 and isclose(number, round(number), rel_tol=1e-9)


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
    if isinstance(value, list) and node.keys and (odd := [each for each in value if not isinstance(each, dict | None)]):
        yield check.invalid(f"{path}[{value.index(odd[0])}]", odd[0], "must be an object for an array of list-type map")
    elif isinstance(value, list) and node.list_type != "atomic":
        counts = Counter[str]()
        for index, item in enumerate(value):
            identity = node.key_of(item or {}) if node.keys else item
            is_composite = len(node.keys) > 1 if node.keys else isinstance(item, dict | list)
            key = check.shown(with_whole_numbers(identity) if is_composite else identity)
            counts[key] += 1
            if counts[key] == 2:
                yield check.duplicate(f"{path}[{index}]", identity)
    for inner, part, at in _parts(value, node, path) if node.has_unique_lists else ():
        if part.has_unique_lists:
            yield from _duplicates(inner, part, at)


def embedded_errors(value: Any, node: Node, path: str = "") -> Errors:
    """The errors in the headers of the resources in a value, itself included."""
    if isinstance(value, dict) and node.is_resource:
        for name in ("apiVersion", "kind"):
            if name not in value:
                yield check.required(below(path, name))
            elif not isinstance(value[name], str):
                yield check.invalid(below(path, name), value[name], "must be a string")
            elif not value[name]:
                yield check.invalid(below(path, name), "", "must not be empty")
        if (version := str(value.get("apiVersion"))).count("/") > 1:
            yield check.invalid(below(path, "apiVersion"), version, f"unexpected GroupVersion string: {version}")
        if (kind := value.get("kind")) and isinstance(kind, str):
            yield from check.spelling(below(path, "kind"), kind, names.kind_name)
        metadata = from_dict(ObjectMeta, value.get("metadata", {}))
        metadata = replace(metadata, name=metadata.name or "unnamed")
        yield from check.non_negative(below(path, "metadata.generation"), metadata.generation)
        if metadata.namespace:
            yield from check.spelling(below(path, "metadata.namespace"), metadata.namespace, names.dns_label)
        for error in check.new_metadata(metadata, names.path_segment):
            yield error._replace(field=below(path, error.field))
    yield from inner_resource_errors(value, node, path)


def inner_resource_errors(value: Any, node: Node, path: str = "") -> Errors:
    for part in _parts(value, node, path) if node.has_resources else ():
        yield from embedded_errors(*part)
