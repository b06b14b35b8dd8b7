"""Pruning and defaulting. Both change the JSON that they are given."""

import re
from dataclasses import dataclass, field
from typing import Any

from minikube_py.api.encoding.codec import from_dict, parse, to_dict
from minikube_py.api.encoding.conform import conform
from minikube_py.api.encoding.schema import schema_named
from minikube_py.api.messages import MAX_REQUEST_BYTES
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import TooLarge
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import HEADER
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.kinds.apiextensions.schema.tree import OBJECT_META, Node, below

# Each starts with fixed text, which makes two searches many times quicker than one for either.
_POINT_ZERO, _LARGE_EXPONENT = re.compile(rb"\.0(?![^,}\]])"), re.compile(rb"e1[678](?![^,}\]])")

_NOTHING = Node({})
_PRUNED = (dict, list, float)  # The types that pruning may change.
# The place of a value's owner, its name or index there, and whether that is a map's key. It is spelt only if needed.
_Place = tuple["_Place", str | int, bool] | None


@dataclass
class Pruning:
    """Removes the fields that the schema does not describe, and records their paths."""

    keeps_nulls: bool = False
    keeps_unknown: bool = False
    keeps_floats: bool = False  # Until it is validated, since `1.0` is not judged as `1` is.
    unknown: list[str] = field(default_factory=list)  # Paths.
    malformed: list[str] = field(default_factory=list)  # Complaints about the header of a resource.

    def prune(self, value: Any, node: Node, at: _Place = None, preserves: bool = False) -> Any:
        preserves = preserves or node.preserves or self.keeps_unknown
        if type(value) is dict:
            for name, inner in value.copy().items():
                if node.is_resource and name in HEADER:
                    self._tidy_header(value, name, _spelt((at, name, False), has_brackets=True), node)
                elif child := node.properties.get(name, node.values):
                    if type(inner) in _PRUNED:
                        value[name] = self.prune(inner, child, (at, name, child is node.values))
                    elif inner is None and not (child.is_nullable or child.default or self.keeps_nulls):
                        del value[name]
                elif "additionalProperties" in node.source:
                    value[name] = self.prune(inner, _NOTHING, (at, name, False))
                elif not preserves:
                    self.unknown.append(_spelt((at, name, False)))
                    del value[name]
        elif type(value) is list and (node.items or not preserves):
            for index, item in enumerate(value):
                if type(item) in _PRUNED:
                    value[index] = self.prune(item, node.items or _NOTHING, (at, index, False), preserves)
        elif type(value) is float and not self.keeps_floats:
            return with_whole_numbers(value)
        return value

    def _tidy_header(self, resource: Json, name: str, path: str, node: Node) -> None:
        if name != "metadata":
            if not (isinstance(resource[name], str) or self.keeps_unknown):  # Then validation reports it.
                self.malformed.append(str(check.invalid(path, resource[name], "must be a string")))
            return
        fitted, misfits = conform(resource[name], schema_named(OBJECT_META))
        self.unknown += [f"{path}.{each.field}" for each in misfits if each.is_unknown_field]
        if wrong := [each for each in misfits if not each.is_unknown_field]:
            self.malformed += [f"{path}.{each.field}".rstrip(".") + f": {each.problem}" for each in wrong]
        else:
            resource[name] = fitted if node.is_root else to_dict(from_dict(ObjectMeta, fitted))


def _spelt(at: _Place, *, has_brackets: bool = False) -> str:
    """A path. That of an embedded resource's header `has_brackets` around a map's keys."""
    if at is None:
        return ""
    owner, step, is_key = at
    path = _spelt(owner, has_brackets=has_brackets)
    return f"{path}[{step}]" if isinstance(step, int) or (is_key and has_brackets) else below(path, step)


def has_whole_float(text: bytes) -> bool:
    """Whether JSON may have a float that could be written as an integer."""
    return bool(_POINT_ZERO.search(text) or _LARGE_EXPONENT.search(text))


def with_whole_numbers(value: Any) -> Any:
    """The value with `1` for each `1.0`, as Go writes it."""
    if type(value) is dict:
        return {name: with_whole_numbers(each) for name, each in value.items()}
    if type(value) is list:
        return [with_whole_numbers(each) for each in value]
    return int(value) if type(value) is float and value.is_integer() and abs(value) < 2**63 else value


def fill_defaults(value: Any, node: Node) -> None:
    room = MAX_REQUEST_BYTES  # A long list multiplies the defaults of its items.

    def default_of(node: Node) -> Any:
        nonlocal room
        if (room := room - len(node.default) - 8) < 0:
            raise TooLarge("the object is too large with its defaults")
        return parse(node.default)

    def fill(value: Any, node: Node) -> None:
        if type(value) is dict:
            parts = [(name, node.child(name) or _NOTHING) for name in value] if node.values else node.defaulted
            for name, child in parts:
                if child.default and value.get(name) is None and not (child.is_nullable and name in value):
                    value[name] = default_of(child)
                if child.has_defaults and name in value:
                    fill(value[name], child)
        elif type(value) is list and node.items:
            child = node.items
            for index, item in enumerate(value):
                if item is None and child.default and not child.is_nullable:
                    item = value[index] = default_of(child)
                fill(item, child)

    if node.has_defaults:
        fill(value, node)
