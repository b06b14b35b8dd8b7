"""Validates the defaults in a schema, each by the schema that it stands in."""

from collections.abc import Callable
from functools import partial
from typing import Any

from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import aggregated
from minikube_py.api.meta.objects import HEADER
from minikube_py.api.meta.validation import Errors
from minikube_py.apiserver.kinds.apiextensions.schema.pruning import Pruning
from minikube_py.apiserver.kinds.apiextensions.schema.tree import ABSENT, EMBEDDED, PRESERVES, Node
from minikube_py.apiserver.kinds.apiextensions.schema.values import embedded_errors, value_errors, within
from minikube_py.apiserver.kinds.apiextensions.schema.violations import rule_errors

_ANY_RESOURCE = Node({"type": "object", EMBEDDED: True, PRESERVES: True})
_ANY_HEADER = {"apiVersion": "validation/v1", "kind": "Validation"}

Surround = Callable[[Any], Any]  # Puts a value that is part of a resource's header in its place in a resource.


def default_errors(node: Node, path: str, surround: Surround | None = None) -> Errors:
    """As in Kubernetes, the defaults under `additionalProperties` are not looked at."""
    if node.default:
        yield from _errors(node, f"{path}.default", surround)
    if not node.has_defaults:
        return
    if node.items:
        yield from default_errors(node.items, f"{path}.items", surround and (lambda value: surround([value])))
    for name, child in node.properties.items():
        outer = _ANY_HEADER.__or__ if node.is_resource and name in HEADER else surround
        yield from default_errors(child, f"{path}.properties[{name}]", outer and _as_field(name, outer))


def _as_field(name: str, outer: Surround) -> Surround:
    return lambda value: outer({name: value})


def _errors(node: Node, path: str, surround: Surround | None) -> Errors:
    value, pruning = parse(node.default), Pruning(keeps_nulls=True)
    if surround:
        resource = pruning.prune(surround(value), _ANY_RESOURCE)
        if problems := pruning.malformed or list(map(str, embedded_errors(resource, _ANY_RESOURCE))):
            yield check.invalid(path, value, f"must result in valid metadata: {aggregated(problems)}")
            return
    else:
        pruned = pruning.prune(parse(node.default), node)
        if any("metadata" not in each.split(".")[:-1] for each in pruning.unknown):
            yield check.invalid(path, value, "must not have unknown fields")
        if pruning.malformed:
            yield check.invalid(path, value, "; ".join(pruning.malformed))
            return
        if found := within(path, embedded_errors(pruned, node)):
            yield from found
            return
    errors = value_errors(value, node, is_default=True)
    # A rule must hold both when the default stays as it was and when it is new.
    by_rules = partial(rule_errors, value, node, is_stale=True)  # A default's type is not checked as a value's is.
    errors = errors or by_rules(value, ratchets=False) or by_rules(ABSENT)
    yield from within(path, errors)
