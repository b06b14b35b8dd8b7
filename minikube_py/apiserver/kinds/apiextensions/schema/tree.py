"""A definition's schema as a tree. Equal schemas share one, and with it their compiled rules, across servers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import count, repeat
from typing import Any

from minikube_py.api import cel
from minikube_py.api.encoding.codec import encode, is_same, parse
from minikube_py.api.encoding.schema import Schema
from minikube_py.api.meta.model import Json
from minikube_py.api.types.apiextensions_v1 import CustomResourceValidation

EMBEDDED = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"
LIST_KEYS = "x-kubernetes-list-map-keys"
LIST_TYPE = "x-kubernetes-list-type"
MAP_TYPE = "x-kubernetes-map-type"
PRESERVES = "x-kubernetes-preserve-unknown-fields"
RULES = "x-kubernetes-validations"

UNSUPPORTED = ("id", "$ref", "patternProperties", "dependencies", "additionalItems", "definitions")

OBJECT_META = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
ABSENT: Any = object()

_HEADER = {
    "apiVersion": {"type": "string"},
    "kind": {"type": "string"},
    "metadata": {"allOf": [{"$ref": f"#/components/schemas/{OBJECT_META}"}]},
}
_TOKEN = re.compile(r"[.\[\]]|'(?:[^'\\]|\\.?)*+'?|[^.\[\]]++", re.DOTALL)
_serials = count()


class Node:
    def __init__(self, source: Json, *, is_root: bool = False) -> None:
        self.source = source
        self.serial = next(_serials)  # Names it in a cache, without keeping it alive.
        self.type: str = source.get("type", "")
        self.is_root = is_root
        self.is_resource: bool = is_root or source.get(EMBEDDED, False)
        self.is_nullable: bool = source.get("nullable", False)
        self.preserves: bool = source.get(PRESERVES, False)
        self.list_type: str = source.get(LIST_TYPE, "atomic")
        self.keys: list[str] = source.get(LIST_KEYS, [])
        self.default = encode(source["default"]) if "default" in source else b""

        self.properties = {name: Node(each) for name, each in source.get("properties", {}).items()}
        self.values = _node(source.get("additionalProperties"))
        self.items = _node(source.get("items"))
        self.all_of, self.any_of, self.one_of = (
            [Node(each) for each in source.get(name, ())] for name in ("allOf", "anyOf", "oneOf")
        )
        self.negated = _node(source.get("not"))

        parts = [part for _, part in self.parts("")]
        self.has_defaults: bool = any(each.default or each.has_defaults for each in parts)
        self.has_resources: bool = any(each.is_resource or each.has_resources for each in parts)
        self.has_rules: bool = RULES in source or any(each.has_rules for each in parts)
        reads_old = any("oldSelf" in each.get("rule", "") for each in source.get(RULES, ()))
        self.may_read_old: bool = reads_old or any(each.may_read_old for each in parts)
        self.has_unique_lists: bool = self.list_type != "atomic" or any(each.has_unique_lists for each in parts)
        # Validation lets a list stand for a string with a format, and a set hold objects or lists. Apply does not.
        is_odd_set = self.list_type == "set" and self.items is not None and self.items.type in ("object", "array", "")
        self._may_be_odd = is_odd_set or (self.type == "string" and "format" in source)
        self._leads_to_odd: bool = self._may_be_odd or any(each._leads_to_odd for each in parts)
        self.rules: Any = None  # Compiled when first needed.
        self.checks: dict[type, Any] = {}  # Planned when first needed, for each type of value.

    def child(self, name: str) -> Node | None:
        return self.properties.get(name, self.values)

    def parts(self, path: str) -> Iterator[tuple[str, Node]]:
        """The schemas of what a value holds, each with its path in the definition."""
        for name, each in self.properties.items():
            yield f"{path}.properties[{name}]", each
        for name, part in (("additionalProperties", self.values), ("items", self.items)):
            if part:
                yield f"{path}.{name}", part

    def conditions(self, path: str) -> Iterator[tuple[str, Node]]:
        """The schemas under `allOf`, `anyOf`, `oneOf` and `not`, each with its path."""
        for name, group in (("allOf", self.all_of), ("anyOf", self.any_of), ("oneOf", self.one_of)):
            for index, each in enumerate(group):
                yield f"{path}.{name}[{index}]", each
        if self.negated:
            yield f"{path}.not", self.negated

    def follow(self, json_path: str, *, allows_brackets: bool = True) -> tuple[str, Node]:
        """For `.a['b']`, the field's path as errors spell it and its schema. Raises ValueError if there is none."""
        node, spelt = self, ""
        for name in _steps(json_path, allows_brackets):
            inner = node.properties.get(name) if node.properties else node.values
            if not inner and (node.properties or "additionalProperties" not in node.source):
                raise ValueError("does not refer to a valid field")
            spelt += f".{name}" if node.properties else f"[{name}]"
            node = inner or Node({})
        return spelt, node

    def has_odd_list(self, value: Any) -> bool:
        """Whether a value has a list that validation may allow and apply does not."""
        if type(value) is list:
            return self._may_be_odd or bool(self.items and any(map(self.items.has_odd_list, value)))
        for name, inner in value.items() if type(value) is dict else ():
            if type(inner) in (dict, list):
                child = self.properties.get(name, self.values)
                if child and child._leads_to_odd and child.has_odd_list(inner):
                    return True
        return False

    def key_of(self, item: Any) -> Json | None:
        """The key of an item in a list of the type `map`."""
        return {key: item[key] for key in self.keys if key in item} if isinstance(item, dict) else None

    def paired(self, items: list[Any], old: Any) -> Iterator[tuple[Any, Any]]:
        """Each item with the one that it replaces. Only the items of a map can be told apart."""
        if self.list_type != "map" or not isinstance(old, list):
            return zip(items, repeat(ABSENT))
        keyed = (each for each in reversed(old) if len(self.key_of(each) or ()) == len(self.keys))
        known = {encode(self.key_of(each)): each for each in keyed}
        return ((each, known.get(encode(self.key_of(each)), ABSENT)) for each in items)

    def is_unchanged(self, value: Any, old: Any) -> bool:
        """Whether ratcheting takes a value for its old one.

        The order of a list with keys does not count. As in Kubernetes, an object with a field that the schema does not
        describe always counts as changed, and so the root does, for its metadata.
        """
        if type(value) is not type(old):
            return False
        if isinstance(value, dict):
            return value.keys() == old.keys() and all(
                (child := self.child(name)) and child.is_unchanged(inner, old[name]) for name, inner in value.items()
            )
        if isinstance(value, list) and self.list_type == "map" and (items := self.items):
            return len(value) == len(old) and all(items.is_unchanged(*each) for each in self.paired(value, old))
        return is_same(value, old)

    @cached_property
    def why_unreadable(self) -> str:
        """The first keyword that keeps Kubernetes from checking the schema's structure, as a message, or ""."""
        for name in (*UNSUPPORTED, "$schema"):
            if self.source.get(name, "") not in ("", {"": []}):
                return f"OpenAPIV3Schema '{name.replace('$schema', 'schema')}' is not supported"
        if self.source.get(PRESERVES) is False:
            return f"internal error: '{PRESERVES}' must be true or undefined"
        if isinstance(items := self.source.get("items"), list) and items:
            return "OpenAPIV3Schema 'items' must be a schema, but is an array"
        return next(filter(None, (each.why_unreadable for _, each in (*self.conditions(""), *self.parts("")))), "")

    @cached_property
    def cel_type(self) -> cel.Typed:
        return cel.Typed(Schema(self.source), is_resource=self.is_resource)

    @cached_property
    def defaulted(self) -> list[tuple[str, Node]]:
        """The properties that have a default, or lead to one."""
        return [(name, each) for name, each in self.properties.items() if each.default or each.has_defaults]

    @cached_property
    def schema(self) -> Schema:
        """The schema for apply and OpenAPI, which adds the fields that every resource has."""
        return Schema(self._with_headers())

    def _with_headers(self) -> Json:
        source = dict(self.source)
        if self.properties or self.is_resource:
            described = {name: each._with_headers() for name, each in self.properties.items()}
            source["properties"] = described | _HEADER if self.is_resource else described
        for name, part in (("additionalProperties", self.values), ("items", self.items)):
            if part:
                source[name] = part._with_headers()
        return source


def _steps(json_path: str, allows_brackets: bool) -> Iterator[str]:
    tokens = iter(_TOKEN.findall(json_path))

    def following() -> str:
        if not (token := next(tokens, "")):
            raise ValueError("unexpected end of JSON path")
        return token

    for token in tokens:
        if token == ".":
            yield following()
        elif token != "[":
            raise ValueError(f"expected [ or . but got: {token}")
        elif not allows_brackets:
            raise ValueError("array notation is not allowed")
        elif not (quoted := re.fullmatch("'(.*)'", following(), re.DOTALL)) or following() != "]":
            raise ValueError("expected a name in single quotes, and then ]")
        else:
            yield re.sub(r"\\(.)", _unescaped, quoted[1])


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1] not in "abfnrtv'\\":
        raise ValueError(f"invalid string literal: invalid escape char {escape[0]}")
    return escape[0].encode().decode("unicode_escape")


def _node(source: Any) -> Node | None:
    return Node(source) if isinstance(source, dict) else None


def root_of(validation: CustomResourceValidation | None) -> Node:
    return _root(encode(validation and validation.open_api_v3_schema))


@lru_cache(maxsize=256)
def _root(source: bytes) -> Node:
    return Node(parse(source) or {}, is_root=True)


def field_of(old: Any, name: str) -> Any:
    return old.get(name, ABSENT) if isinstance(old, dict) else ABSENT


def below(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
