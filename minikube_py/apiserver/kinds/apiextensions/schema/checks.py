"""Validates a CRD's schema in stages, each of which relies on the earlier ones having passed."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from time import thread_time

from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.apiextensions_v1 import SelectableField
from minikube_py.apiserver.kinds.apiextensions.schema import formats, rules
from minikube_py.apiserver.kinds.apiextensions.schema.pruning import Pruning
from minikube_py.apiserver.kinds.apiextensions.schema.structural import must_be, structural_errors
from minikube_py.apiserver.kinds.apiextensions.schema.tree import (
    EMBEDDED,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVES,
    RULES,
    Node,
)
from minikube_py.apiserver.kinds.apiextensions.schema.values import NO_FIELD

MOST_RULES = 2000
COMPILE_SECONDS = 5

_TYPES = ("array", "boolean", "integer", "number", "object", "string")
_UNSUPPORTED = ("id", "additionalItems", "patternProperties", "definitions", "dependencies", "$ref")
# A status is written alone, so nothing at the root may tie it to the other fields.
_NOT_BESIDE_STATUS = ("allOf", "anyOf", "oneOf", "not", "default", "enum", "maxProperties", "minProperties", EMBEDDED)


@lru_cache(maxsize=256)
def schema_errors(root: Node, path: str, has_status: bool) -> tuple[Cause, ...]:
    return check.gathered(_schema_errors(root, path, has_status))


def _schema_errors(root: Node, path: str, has_status: bool) -> Errors:
    nodes = list(_everywhere(root, path))
    errors = [
        *_root_errors(root, path, has_status),
        *(each for at, node in nodes for each in _keyword_errors(node, at)),
    ]
    if not any(name in node.source for _, node in nodes for name in _UNSUPPORTED):
        errors[:0] = sorted(structural_errors(root, path), key=str)
    if not errors and (count := sum(len(node.source.get(RULES, ())) for _, node in nodes)) > MOST_RULES:
        errors.append(check.too_many(f"{path}.{RULES}", count, MOST_RULES))
    return (
        errors
        or _compile_errors(root, path)
        or (each for at, node in nodes if node.default for each in _default_errors(node, f"{at}.default"))
    )


def _compile_errors(root: Node, path: str) -> list[Cause]:
    deadline = thread_time() + COMPILE_SECONDS
    for _, node in _everywhere(root, path):
        if RULES in node.source:
            rules.rules_of(node, deadline)
    return list(rules.compile_errors(root, path))


def _everywhere(node: Node, path: str) -> Iterator[tuple[str, Node]]:
    yield path, node
    for at, inner in (*node.parts(path), *node.conditions(path)):
        yield from _everywhere(inner, at)


def _root_errors(root: Node, path: str, has_status: bool) -> Errors:
    if root.is_nullable:
        yield check.forbidden(f"{path}.nullable", "nullable cannot be true at the root")
    if has_status and (found := [name for name in _NOT_BESIDE_STATUS if name in root.source]):
        yield check.invalid(path, found, "not allowed at the root of the schema if the status subresource is enabled")
    for name in ("apiVersion", "kind", "metadata"):
        if header := root.properties.get(name):
            for at, node in _everywhere(header, f"{path}.properties[{name}]"):
                if node.default:
                    yield check.forbidden(f"{at}.default", f"must not be set in top-level {name}")


def _keyword_errors(node: Node, path: str) -> Errors:
    source = node.source
    yield from check.one_of(f"{path}.type", node.type or None, _TYPES)
    if node.type == "null":
        yield check.forbidden(f"{path}.type", "type cannot be set to null, use nullable as an alternative")
    yield from (
        check.forbidden(f"{path}.{name}", f"{name} is not supported") for name in _UNSUPPORTED if name in source
    )
    if "uniqueItems" in source:
        why = "uniqueItems cannot be set to true since the runtime complexity becomes quadratic"
        yield check.forbidden(f"{path}.uniqueItems", why)
    if node.properties and source.get("additionalProperties", True) is not True:
        yield check.forbidden(
            f"{path}.additionalProperties", "additionalProperties and properties are mutual exclusive"
        )
    if isinstance(source.get("items"), list):
        yield check.forbidden(f"{path}.items", "items must be a schema object and not an array")
    if source.get(PRESERVES) is False:
        yield check.invalid(f"{path}.{PRESERVES}", False, "must be true or undefined")
    for keyword, kind, choices in (
        (MAP_TYPE, "object", ("atomic", "granular")),
        (LIST_TYPE, "array", ("atomic", "set", "map")),
    ):
        if keyword in source and node.type != kind:
            yield must_be(f"{path}.type", node.type, f"must be {kind} if {keyword} is specified")
        yield from check.one_of(f"{path}.{keyword}", source.get(keyword), choices)
    yield from _list_errors(node, path)
    yield from rules.wording_errors(node, path)


def _list_errors(node: Node, path: str) -> Errors:
    if node.keys and node.list_type != "map":
        yield must_be(f"{path}.{LIST_TYPE}", node.source.get(LIST_TYPE), f"must be map if {LIST_KEYS} is non-empty")
    if node.list_type == "map" and not node.keys:
        yield check.required(f"{path}.{LIST_KEYS}", f"must not be empty if {LIST_TYPE} is map")
    if not (items := node.items) or node.list_type not in ("set", "map"):
        return
    if items.is_nullable:
        yield check.forbidden(f"{path}.items.nullable", f"cannot be nullable when {LIST_TYPE} is {node.list_type}")
    if node.list_type == "map":
        yield from _key_errors(node, items, path)
        return
    why = f"must be atomic as item of a list with {LIST_TYPE}=set"
    if items.type == "array" and items.list_type != "atomic":
        yield check.invalid(f"{path}.items.{LIST_TYPE}", items.list_type, why)
    if items.type == "object" and items.source.get(MAP_TYPE) != "atomic":
        yield check.invalid(f"{path}.items.{MAP_TYPE}", items.source.get(MAP_TYPE), why)


def _key_errors(node: Node, items: Node, path: str) -> Errors:
    if items.type != "object":
        yield check.invalid(f"{path}.items.type", items.type, f"must be object if parent array's {LIST_TYPE} is map")
        return
    if set(node.keys) - items.properties.keys():
        yield check.invalid(f"{path}.{LIST_KEYS}", node.keys, "entries must all be names of item properties")
    if len(set(node.keys)) < len(node.keys):
        yield check.invalid(f"{path}.{LIST_KEYS}", node.keys, "must not contain duplicate entries")
    for name in sorted(set(node.keys) & items.properties.keys()):
        key, at, since = items.properties[name], f"{path}.items.properties[{name}]", f"this property is in {LIST_KEYS}"
        if key.type in ("array", "object"):
            yield check.invalid(f"{at}.type", key.type, f"must be a scalar type if parent array's {LIST_TYPE} is map")
        if not key.default and name not in items.source.get("required", ()):
            yield check.required(f"{at}.default", f"{since}, so it must have a default or be a required property")
        if key.is_nullable:
            yield check.forbidden(f"{at}.nullable", f"{since}, so it cannot be nullable")


def _default_errors(node: Node, path: str) -> Errors:
    value = (pruning := Pruning(keeps_nulls=True)).prune(parse(node.default), node)
    if pruning.unknown or pruning.malformed:
        yield check.invalid(
            path, node.source["default"], "; ".join(pruning.malformed) or "must not have unknown fields"
        )
        return
    for error in rules.all_errors(parse(encode(value)), node):
        within = "" if error.field in ("", NO_FIELD) else error.field
        yield error._replace(field=f"{path}.{within}".rstrip(".").replace(".[", "["))


def selectable_errors(path: str, fields: Sequence[SelectableField], root: Node) -> Errors:
    for index, text in enumerate(each.json_path for each in fields):
        at = f"{path}[{index}].jsonPath"
        if "[" in text:
            yield check.invalid(at, text, "is an invalid path: array notation is not allowed")
        elif not (found := root.follow(text)):
            yield check.invalid(at, text, "is an invalid path: does not refer to a valid field")
        elif text.startswith(".metadata."):
            yield check.invalid(at, text, "must not point to fields in metadata")
        elif text and found[1].type not in ("string", "boolean", "integer"):
            yield check.invalid(at, text, "must point to a field of type string, boolean or integer")


@lru_cache(maxsize=256)
def format_warnings(root: Node) -> list[str]:
    named = (node.source.get("format") for _, node in _everywhere(root, "") if node.type == "string")
    return [f"unrecognized format {check.shown(each)}" for each in named if each and not formats.is_known(each)]
