"""Validates a value against its schema, with Kubernetes' messages."""

from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache
from math import isclose
from operator import attrgetter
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
from minikube_py.api.meta.formats import has_format, is_known
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import MAX_CAUSES, Errors
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.kinds.apiextensions.schema.pruning import with_whole_numbers
from minikube_py.apiserver.kinds.apiextensions.schema.tree import ABSENT, INT_OR_STRING, Node, below

NO_FIELD = "<nil>"

_STEPS = 5_000_000
_SECONDS = 2.0
_CONTAINERS = (dict, list)
_has_unique_lists = attrgetter("has_unique_lists")
_BOUNDS = (("minimum", "exclusiveMinimum", "greater", 1), ("maximum", "exclusiveMaximum", "less", -1))


def value_errors(value: Any, node: Node, old: Any = ABSENT, *, is_default: bool = False) -> list[Cause]:
    """Validation ratchets: what an update leaves as it was is not held to a schema that has since become stricter."""
    try:
        return _Checker(is_default).errors(value, node, "", old)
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
        self.budget = Budget(_STEPS, _SECONDS)
        self._matches = 0  # Grows with each part of a schema that a value reaches, and more if the type is right.

    def errors(self, value: Any, node: Node, path: str, old: Any = ABSENT) -> list[Cause]:
        if old is not ABSENT and value == old and node.is_unchanged(value, old):
            return []
        self._matches += 2
        judged = value
        if type(value) is int and not -(2**63) <= value < 2**63:
            judged = float(min(max(value, -float_info.max), float_info.max))
        if (checks := node.checks.get(type(judged))) is None:
            checks = node.checks[type(judged)] = self._planned(node, json_type(judged))
        found: list[Cause] = []
        for each in checks:
            found += each(self, judged, node, path, old)
        return [] if not found or node.is_unchanged(value, old) else found[:MAX_CAUSES]

    @classmethod
    def _planned(cls, node: Node, kind: str) -> list[Callable[..., Errors]]:
        """The checks that a node has for one JSON type, in the order of their errors."""
        words = node.source.keys()
        needs: dict[Callable[..., Errors], object] = {
            cls._type_errors: kind != node.type or INT_OR_STRING in words,
            cls._text_errors: kind == "string" and words & {"maxLength", "minLength", "pattern", "format"},
            cls._number_errors: kind in ("integer", "number") and words & {"multipleOf", "minimum", "maximum"},
            cls._item_errors: kind == "array" and node.items,
            cls._length_errors: kind == "array" and words & {"minItems", "maxItems"},
            cls._count_errors: kind == "object" and words & {"minProperties", "maxProperties"},
            cls._field_errors: kind == "object",
            cls._enum_errors: node.source.get("enum"),
            cls._condition_errors: kind != "null" and (node.all_of or node.any_of or node.one_of or node.negated),
        }
        return [each for each, is_needed in needs.items() if is_needed]

    def _type_errors(self, value: Any, node: Node, path: str, old: Any) -> Errors:
        if wrong := _type_error(value, json_type(value), node, path, self._is_default):
            self._matches -= 1
            yield wrong

    def _text_errors(self, text: str, node: Node, path: str, old: Any) -> Errors:
        source = node.source
        if len(text) > source.get("maxLength", len(text)):
            yield check.too_long(path, source["maxLength"])
        elif len(text) < source.get("minLength", 0):
            yield _in_body(path, text, f"should be at least {source['minLength']} chars long")
        elif (pattern := source.get("pattern")) and not _matcher()(self.budget, text, pattern):
            yield _in_body(path, text, f"should match '{pattern}'")
        if form := source.get("format"):
            self.budget.spend_on_text(len(text))
            if not has_format(text, form):
                yield _wrong_type(path, form, text)

    def _number_errors(self, number: float, node: Node, path: str, old: Any) -> Errors:
        return _bound_errors(number, node.source, path)

    def _item_errors(self, items: list[Any], node: Node, path: str, old: Any) -> Errors:
        assert node.items
        self.budget.spend(len(items))
        found: list[Cause] = []
        for index, (item, was) in enumerate(node.paired(items, old)):
            found += self.errors(item, node.items, f"{path}[{index}]", was)
            if len(found) >= MAX_CAUSES:
                break
        return found

    def _length_errors(self, items: list[Any], node: Node, path: str, old: Any) -> Errors:
        return _size_errors(len(items), node.source.get("minItems"), node.source.get("maxItems"), path, "items")

    def _count_errors(self, value: Json, node: Node, path: str, old: Any) -> Errors:
        least, most = node.source.get("minProperties"), node.source.get("maxProperties")
        return _size_errors(len(value), least, most, path, "properties")

    def _field_errors(self, value: Json, node: Node, path: str, old: Any) -> Errors:
        required, was = node.source.get("required", ()), old if isinstance(old, dict) else {}
        self.budget.spend(len(value) + (len(value) + len(required)) // 4)
        found: list[Cause] = []
        for name, inner in value.items():
            at = f"{path}.{name}" if path or name not in node.properties else name
            if child := node.properties.get(name, node.values):
                found += self.errors(inner, child, at, was.get(name, ABSENT))
            elif node.source.get("additionalProperties") is False and (node.type or not self._is_default):
                found.append(check.invalid(path, name, f"{at} in body is a forbidden property"))
            if len(found) >= MAX_CAUSES:
                return found
        if required:
            found += map(check.required, [below(path, name) for name in required if name not in value][:MAX_CAUSES])
        return found

    def _enum_errors(self, value: Any, node: Node, path: str, old: Any) -> Errors:
        choices = node.source["enum"]
        self.budget.spend(len(choices) // 10)
        if not (value in choices if type(value) is str else any(_is_choice(value, each) for each in choices)):
            spelt = [each if isinstance(each, str) else check.shown(each) for each in choices]
            yield check.unsupported(path or NO_FIELD, _shown(value), spelt)

    def _condition_errors(self, value: Any, node: Node, path: str, old: Any) -> Errors:
        self.budget.spend(1 + len(node.all_of) + len(node.any_of) + len(node.one_of))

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


@cache
def _matcher() -> Callable[[Budget, str, str], bool]:
    """RE2 is loaded for the first pattern."""
    from minikube_py.api.cel.library.regex import matches

    return matches


def _size_errors(size: int, least: int | None, most: int | None, path: str, unit: str) -> Errors:
    if least is not None and size < least:
        yield _in_body(path, size, f"should have at least {least} {unit}")
    if most is not None and size > most:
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


def _bound_errors(number: float, source: Json, path: str) -> Errors:
    # Kubernetes compares an integer with the whole part of a bound or a factor.
    like_number = int if isinstance(number, int) else float
    if (factor := source.get("multipleOf")) is not None:
        if (factor := like_number(factor)) <= 0:
            why = f"factor MultipleOf declared for {path} must be positive: {_as_go_prints(factor)}"
            yield check.invalid(path, _shown(factor), why)
        elif not _is_multiple(number, factor):
            yield _in_body(path, _shown(number), f"should be a multiple of {_as_go_prints(factor)}")
    for bound, exclusive, side, sign in _BOUNDS:
        if (limit := source.get(bound)) is not None:
            limit, is_exclusive = like_number(limit), exclusive in source
            if sign * number < sign * limit or (is_exclusive and number == limit):
                relation = f"{side} than" if is_exclusive else f"{side} than or equal to"
                yield _in_body(path, _shown(number), f"should be {relation} {_as_go_prints(limit)}")


def _is_multiple(number: float, factor: float) -> bool:
    return number % factor == 0 if isinstance(number, int) else _is_whole(number / factor)


def _is_whole(number: float) -> bool:
    return abs(number) < 2**53 and isclose(number, round(number), rel_tol=1e-9)


def _parts(value: Any, node: Node, path: str, wanted: Callable[[Node], bool]) -> Iterator[tuple[Any, Node, str]]:
    """The objects and lists directly within a value, whose schemas are `wanted`."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if type(inner) in _CONTAINERS and (child := node.properties.get(name, node.values)) and wanted(child):
                yield inner, child, below(path, name) if name in node.properties else f"{path}[{name}]"
    elif isinstance(value, list) and node.items and wanted(node.items):
        for index, inner in enumerate(value):
            if type(inner) in _CONTAINERS:
                yield inner, node.items, f"{path}[{index}]"


def _duplicates(value: Any, node: Node, path: str) -> Errors:
    if isinstance(value, list) and node.keys and (odd := [each for each in value if not isinstance(each, dict | None)]):
        yield check.invalid(f"{path}[{value.index(odd[0])}]", odd[0], "must be an object for an array of list-type map")
    elif isinstance(value, list) and node.list_type != "atomic" and len(value) > 1:
        counts = Counter[str]()
        for index, item in enumerate(value):
            identity = node.key_of(item or {}) if node.keys else item
            is_composite = len(node.keys) > 1 if node.keys else isinstance(item, dict | list)
            key = check.shown(with_whole_numbers(identity) if is_composite else identity)
            counts[key] += 1
            if counts[key] == 2:
                yield check.duplicate(f"{path}[{index}]", identity)
    for part in _parts(value, node, path, _has_unique_lists) if node.has_unique_lists else ():
        yield from _duplicates(*part)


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
    for part in _parts(value, node, path, lambda it: it.is_resource or it.has_resources) if node.has_resources else ():
        yield from embedded_errors(*part)
