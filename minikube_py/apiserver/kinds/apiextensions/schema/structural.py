"""Whether a schema is structural: every field has one type, said outside `allOf`, `anyOf`, `oneOf` and `not`."""

from minikube_py.api.cel import EvaluationError
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause
from minikube_py.api.meta.validation import Errors
from minikube_py.apiserver.kinds.apiextensions.schema.tree import (
    EMBEDDED,
    INT_OR_STRING,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVES,
    RULES,
    Node,
)

_HEADER_TYPES = {"apiVersion": "string", "kind": "string", "metadata": "object"}
_INTEGER_OR_STRING = [{"type": "integer"}, {"type": "string"}]
_NOT_IN_CONDITIONS = {
    **dict.fromkeys(["type", "title", "description", LIST_KEYS, RULES], "empty"),
    **dict.fromkeys(["additionalProperties", "default", LIST_TYPE, MAP_TYPE], "undefined"),
    **dict.fromkeys(["nullable", PRESERVES, EMBEDDED, INT_OR_STRING], "false"),
}


def structural_errors(node: Node, path: str, place: str = "at the root") -> Errors:
    source = node.source
    if node.type == "array" and not node.items:
        yield check.required(f"{path}.items", "must be specified")
    yield from _type_errors(node, path, place)
    if INT_OR_STRING in source:
        for flag in (PRESERVES, EMBEDDED):
            if source.get(flag):
                yield check.invalid(f"{path}.{flag}", True, f"must be false if {INT_OR_STRING} is true")
    if node.is_resource:
        yield from _resource_errors(node, path)
    yield from _pattern_errors(node, path)
    for at, condition in node.conditions(path):
        if condition not in node.any_of or not _is_int_or_string(node):
            yield from _condition_errors(condition, at, condition in node.all_of[:1] and _is_int_or_string(condition))
        if node.is_root:
            yield from _undeclared(condition, at, node, path)
    for at, part in node.parts(path):
        yield from structural_errors(
            part, at, f"for specified {'array items' if part is node.items else 'object fields'}"
        )


def _type_errors(node: Node, path: str, place: str) -> Errors:
    at = f"{path}.type"
    if EMBEDDED in node.source and node.type != "object":
        yield must_be(at, node.type, f"must be object if {EMBEDDED} is true")
    elif not (node.type or node.preserves or INT_OR_STRING in node.source):
        yield check.required(at, f"must not be empty {place}")
    if node.is_root and node.type not in ("", "object"):
        yield check.invalid(at, node.type, "must be object at the root")


def _resource_errors(node: Node, path: str) -> Errors:
    for where, holds in (("at the root", node.is_root), (f"if {EMBEDDED} is set", EMBEDDED in node.source)):
        if holds and "additionalProperties" in node.source:
            yield check.forbidden(f"{path}.additionalProperties", f"must not be used {where}")
    if EMBEDDED in node.source and not (node.properties or node.preserves):
        yield check.required(f"{path}.properties", f"must not be empty if {EMBEDDED} is true without {PRESERVES}")
    for name, wanted in _HEADER_TYPES.items():
        if (found := node.properties.get(name)) and found.type != wanted:
            yield check.invalid(f"{path}.properties[{name}].type", found.type, f"must be {wanted}")
    if node.is_root and (metadata := node.properties.get("metadata")):
        keywords = metadata.source.keys() - {"type", "properties", "default", "$ref"}
        if keywords or metadata.properties.keys() - {"name", "generateName"}:
            why = "must not specify anything other than name and generateName, but metadata is implicitly specified"
            yield check.forbidden(f"{path}.properties[metadata]", why)


def _pattern_errors(node: Node, path: str) -> Errors:
    if pattern := node.source.get("pattern"):
        from minikube_py.api.cel.library.regex import compiled

        try:
            compiled(pattern)
        except EvaluationError as error:
            yield check.invalid(f"{path}.pattern", pattern, f"must be a valid regular expression, but isn't: {error}")


def _is_int_or_string(node: Node) -> bool:
    """Whether it has the int-or-string pattern, the only types allowed under `anyOf`."""
    return node.source.get("anyOf") == _INTEGER_OR_STRING


def _condition_errors(node: Node, path: str, may_name_types: bool = False) -> Errors:
    for keyword, state in _NOT_IN_CONDITIONS.items():
        if keyword in node.source and (keyword, node.source[keyword]) != ("additionalProperties", False):
            yield check.forbidden(f"{path}.{keyword}", f"must be {state} to be structural")
    if "metadata" in node.properties:
        yield check.forbidden(f"{path}.properties[metadata]", "must not be specified in a nested context")
    yield from _pattern_errors(node, path)
    for at, inner in (*node.conditions(path), *node.parts(path)):
        if inner is not node.values and not (may_name_types and inner in node.any_of):
            yield from _condition_errors(inner, at)


def _undeclared(condition: Node, condition_path: str, node: Node | None, path: str) -> Errors:
    """Reports the fields that a condition mentions and the schema itself does not declare."""
    if node is None:
        yield check.required(path, f"because it is defined in {condition_path}")
        return
    for at, inner in condition.conditions(condition_path):
        yield from _undeclared(inner, at, node, path)
    if condition.items:
        yield from _undeclared(condition.items, f"{condition_path}.items", node.items, f"{path}.items")
    for name, inner in condition.properties.items():
        step = f".properties[{name}]"
        yield from _undeclared(inner, condition_path + step, node.properties.get(name), path + step)


def must_be(path: str, found: str | None, why: str) -> Cause:
    return check.invalid(path, found, why) if found else check.required(path, why)
