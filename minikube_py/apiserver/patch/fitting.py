"""What managedFields do about a custom object that is valid, but does not fit the schema that apply goes by.

That happens when its schema has changed, when a manager wrote in a version that is gone or has other fields, and for
some values that only validation allows, such as a set of objects. As in Kubernetes, an apply then fails, and an update
drops the managers.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from minikube_py.api.encoding.schema import Schema
from minikube_py.api.types.meta_v1 import ManagedFieldsEntry
from minikube_py.apiserver.patch import typed
from minikube_py.apiserver.patch.fieldset import LEAF, FieldSet
from minikube_py.apiserver.registry.strategy import Strategy


def misfit(strategy: Strategy[Any], obj: Any, managers: Iterable[ManagedFieldsEntry], is_validated: bool = True) -> str:
    """Why the object does not fit its own version or that of a manager, or "" if it fits them all."""
    if strategy.has_builtin_schema or obj is None:
        return ""
    is_suspect = not is_validated or strategy.may_misfit(obj)
    own = typed.misfit(obj.body, strategy.schema, allows_repeats=True) if is_suspect else ""
    return own or misfit_elsewhere(strategy, obj.body, managers)


def is_trackable(
    strategy: Strategy[Any], old: Any, new: Any, sent: Any, managers: Sequence[ManagedFieldsEntry]
) -> bool:
    """Whether an update keeps the managers. The part of what was `sent` that is not in `new` is never validated."""
    is_validated = sent is None or (sent.content == new.content and sent.status == new.status)
    return not (misfit(strategy, old, managers) or misfit(strategy, sent, managers, is_validated))


def misfit_elsewhere(strategy: Strategy[Any], body: Any, managers: Iterable[ManagedFieldsEntry]) -> str:
    for version in sorted({each.api_version for each in managers} - {strategy.resource.api_version}):
        if version not in strategy.versions:
            return f"request to convert CR to an invalid group/version: {version}"
        if strategy.converts_by_relabelling and (why := typed.misfit(body, strategy.versions[version].schema)):
            return why
    return ""


def reconciled(fields: FieldSet, schema: Schema) -> FieldSet:
    """The fields by today's schema: who owned a part of what has since become atomic owns all of it."""
    if schema.type == "array" and not schema.merges_items:
        return LEAF
    if schema.type == "object" and not schema.merges_fields:
        return LEAF if schema.fields or isinstance(schema.source.get("additionalProperties"), dict) else fields
    return {
        step: inner and reconciled(inner, schema.child(step[2:]) if step.startswith("f:") else schema.items)
        for step, inner in fields.items()
    }
