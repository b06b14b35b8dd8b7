"""Validates a CRD's schema in stages, each of which relies on the earlier ones having passed."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from time import thread_time

from minikube_py.api.meta import formats
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause
from minikube_py.api.meta.objects import HEADER
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.apiextensions_v1 import SelectableField
from minikube_py.apiserver.kinds.apiextensions.schema import rules
from minikube_py.apiserver.kinds.apiextensions.schema.costs import cost_errors
from minikube_py.apiserver.kinds.apiextensions.schema.defaults import default_errors
from minikube_py.apiserver.kinds.apiextensions.schema.structural import must_be, structural_errors
from minikube_py.apiserver.kinds.apiextensions.schema.tree import (
    EMBEDDED,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVES,
    RULES,
    UNSUPPORTED,
    Node,
)

MOST_RULES = 2000
COMPILE_SECONDS = 5
_MOST_SELECTABLE_FIELDS = 8

_TYPES = ("array", "boolean", "integer", "number", "object", "string")
_NO_TYPE = (
    f"Internal error: internal error: failed to construct type information for {RULES} rules: "
    "unable to convert structural schema to CEL declarations"
)
# A status is written alone, so nothing at the root may tie it to the other fields.
_BESIDE_STATUS = (
    "Description Type Format Title Maximum ExclusiveMaximum Minimum ExclusiveMinimum MaxLength MinLength Pattern "
    "MaxItems MinItems UniqueItems MultipleOf Required Items Properties ExternalDocs Example XPreserveUnknownFields "
    "XValidations"
)


@lru_cache(maxsize=256)
def schema_errors(root: Node, path: str, has_status: bool) -> tuple[Cause, ...]:
    return check.gathered(_schema_errors(root, path, has_status))


def _schema_errors(root: Node, path: str, has_status: bool) -> Errors:
    nodes = list(_everywhere(root, path))
    by_node = {node: found for at, node in nodes if (found := list(_keyword_errors(node, at)))}
    errors = [*_root_errors(root, path, has_status), *(each for found in by_node.values() for each in found)]
    if root.why_unreadable:
        return errors or [check.invalid(path, "", root.why_unreadable)]
    if malformed := sorted(structural_errors(root, path), key=str):
        return malformed + errors
    if (count := sum(len(node.source.get(RULES, ())) for _, node in nodes)) > MOST_RULES:
        return [*errors, check.too_many(f"{path}.{RULES}", count, MOST_RULES)]
    deadline = thread_time() + COMPILE_SECONDS
    for _, node in nodes:
        if RULES in node.source:
            rules.rules_of(node, deadline)
    if bad_defaults := check.gathered(default_errors(root, path)):
        return [*bad_defaults, *errors]
    faulty = set(by_node)  # A node's rules are compiled if nothing in or below it is at fault.
    for _, node in reversed(nodes) if faulty else ():
        if any(inner in faulty for _, inner in (*node.parts(""), *node.conditions(""))):
            faulty.add(node)
    for at, node in rules.untyped_rules(root, path):
        if node not in faulty:
            errors.append(Cause("InternalError", f"{at}.{RULES}", _NO_TYPE))
            faulty.add(node)
    return (*errors, *rules.compile_errors(root, path, faulty), *cost_errors(root, path, faulty))


def _everywhere(node: Node, path: str) -> Iterator[tuple[str, Node]]:
    yield path, node
    for at, inner in (*node.parts(path), *node.conditions(path)):
        yield from _everywhere(inner, at)
    for name, source in node.source.get("definitions", {}).items():
        yield from _everywhere(Node(source), f"{path}.definitions[{name}]")
    if isinstance(items := node.source.get("items"), list):
        for index, source in enumerate(items):
            yield from _everywhere(Node(source), f"{path}.items[{index}]")


def _root_errors(root: Node, path: str, has_status: bool) -> Errors:
    if root.is_nullable:
        yield check.forbidden(f"{path}.nullable", "nullable cannot be true at the root")
    if has_status and root.type not in ("", "object") and not root.source.keys() & {"id", "$schema", "$ref"}:
        why = 'only "object" is allowed as the type at the root of the schema if the status subresource is enabled'
        yield check.invalid(f"{path}.type", root.type, why)
    elif has_status and (found := [name for name in root.source if _go_name(name) not in _BESIDE_STATUS.split()]):
        why = (
            f"only [{_BESIDE_STATUS}] fields are allowed at the root of the schema if the status subresource is enabled"
        )
        yield check.invalid(path, found, why)


def _go_name(keyword: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in keyword.replace("x-kubernetes", "x").split("-"))


def _header_errors(resource: Node, path: str) -> Errors:
    for name in sorted(resource.properties.keys() & HEADER):
        header_path = f"{path}.properties[{name}]"
        for at, node in _everywhere(resource.properties[name], header_path):
            if EMBEDDED in node.source:
                yield check.forbidden(f"{at}.{EMBEDDED}", "must not be used inside of resource meta")
            if node.default and ".additionalProperties" in at.removeprefix(header_path):
                why = "must not be set inside additionalProperties applying to object metadata"
                yield check.forbidden(f"{at}.default", why)
            elif node.default and resource.is_root:
                yield check.forbidden(f"{at}.default", f"must not be set in top-level {name}")


def _keyword_errors(node: Node, path: str) -> Errors:
    source = node.source
    yield from check.one_of(f"{path}.type", node.type or None, _TYPES)
    if node.type == "null":
        yield check.forbidden(f"{path}.type", "type cannot be set to null, use nullable as an alternative")
    yield from (check.forbidden(f"{path}.{name}", f"{name} is not supported") for name in UNSUPPORTED if name in source)
    if "uniqueItems" in source:
        why = "uniqueItems cannot be set to true since the runtime complexity becomes quadratic"
        yield check.forbidden(f"{path}.uniqueItems", why)
    if node.properties and source.get("additionalProperties", True) is not True:
        yield check.forbidden(
            f"{path}.additionalProperties", "additionalProperties and properties are mutual exclusive"
        )
    if isinstance(source.get("items"), list) and source["items"]:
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
    if node.is_resource:
        yield from _header_errors(node, path)
    yield from _list_errors(node, path)
    yield from rules.wording_errors(node, path)


def _list_errors(node: Node, path: str) -> Errors:
    if node.keys and node.list_type != "map":
        at, why = f"{path}.{LIST_TYPE}", f"must be map if {LIST_KEYS} is non-empty"
        yield check.invalid(at, node.list_type, why) if LIST_TYPE in node.source else check.required(at, why)
    if node.list_type == "map" and not node.keys:
        yield check.required(f"{path}.{LIST_KEYS}", f"must not be empty if {LIST_TYPE} is map")
    if node.list_type == "map" and "items" not in node.source:
        yield check.required(f"{path}.items", f"must have a schema if {LIST_TYPE} is map")
    elif node.list_type == "map" and not node.items:
        why = f"must only have a single schema if {LIST_TYPE} is map"
        yield check.invalid(f"{path}.items", node.source["items"], why)
    if not (items := node.items) or node.list_type not in ("set", "map"):
        return
    if items.is_nullable:
        yield check.forbidden(f"{path}.items.nullable", f"cannot be nullable when {LIST_TYPE} is {node.list_type}")
    if node.list_type == "map":
        yield from _key_errors(node, items, path)
    if node.list_type == "map" or node.type != "array":
        return
    why = f"must be atomic as item of a list with {LIST_TYPE}=set"
    if items.type == "array" and items.list_type != "atomic":
        yield check.invalid(f"{path}.items.{LIST_TYPE}", items.list_type, why)
    if items.type == "object" and items.source.get(MAP_TYPE) != "atomic":
        yield check.invalid(f"{path}.items.{MAP_TYPE}", items.source.get(LIST_TYPE), why)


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
            yield check.invalid(f"{at}.type", items.type, f"must be a scalar type if parent array's {LIST_TYPE} is map")
        if not key.default and name not in items.source.get("required", ()):
            yield check.required(f"{at}.default", f"{since}, so it must have a default or be a required property")
        if key.is_nullable:
            yield check.forbidden(f"{at}.nullable", f"{since}, so it cannot be nullable")


def selectable_errors(path: str, fields: Sequence[SelectableField], root: Node) -> Errors:
    seen = set()
    for index, text in enumerate(each.json_path for each in fields):
        at = f"{path}[{index}].jsonPath"
        if not text:
            yield check.required(at)
            continue
        try:
            _, node = root.follow(text, allows_brackets=False)
        except ValueError as error:
            yield check.invalid(at, text, f"is an invalid path: {error}")
            continue
        if text.split(".")[1] == "metadata":
            yield check.invalid(at, text, "must not point to fields in metadata")
        if node.type not in ("string", "boolean", "integer"):
            why = "must point to a field of type string, boolean or integer."
            yield check.invalid(at, text, f"{why} Enum string fields and strings with formats are allowed.")
        if text in seen:
            yield check.duplicate(at, text)
        seen.add(text)
    if len(seen) > _MOST_SELECTABLE_FIELDS:
        yield check.too_many(path, len(seen), _MOST_SELECTABLE_FIELDS)


@lru_cache(maxsize=256)
def format_warnings(root: Node) -> list[str]:
    named = (node.source.get("format") for _, node in _everywhere(root, "") if node.type == "string")
    return [f"unrecognized format {check.shown(each)}" for each in named if each and not formats.is_known(each)]
