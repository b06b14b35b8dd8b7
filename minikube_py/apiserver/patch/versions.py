"""Translates field sets between API versions, since each manager's fields are in the version that it wrote with."""

from typing import Any

from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import with_metadata
from minikube_py.apiserver.patch import structured_merge
from minikube_py.apiserver.patch.fieldset import FieldSet, compare, difference, intersection, union
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy


def changes_in(api_version: str, ctx: RequestContext, old: Any, new: Any) -> tuple[FieldSet, FieldSet]:
    """The fields changed and removed between two objects of the request's version, as named in `api_version`."""
    other = ctx.strategy.versions[api_version]
    return compare(_as_json(old, ctx.strategy, other), _as_json(new, ctx.strategy, other), other.schema)


def translated(fields: FieldSet, api_version: str, ctx: RequestContext, obj: Any) -> tuple[FieldSet, FieldSet]:
    """Translates fields into the request's version: those that change, and those that vanish, when they are removed."""
    ours = ctx.strategy
    if api_version == ours.resource.api_version or ours.converts_by_relabelling:
        return {}, fields
    other = ours.versions[api_version]
    whole = _as_json(obj, ours, other)
    rest = difference(compare({}, whole, other.schema)[0], fields)
    without = other.decode(encode(structured_merge.prune(whole, other.schema, fields, rest)), ctx)
    changed, removed = compare(before := _as_json(obj, ours, ours), _as_json(without, other, ours), ours.schema)
    # An object that still holds others' fields is not removed, and is taken to have the same name in both versions.
    return union(changed, intersection(fields, compare({}, before, ours.schema)[0])), removed


def _as_json(obj: Any, source: Strategy[Any], target: Strategy[Any]) -> Json:
    data = source.to_storage(with_metadata(obj, managed_fields=()))
    converted: Json = parse(data if source.converts_by_relabelling else target.encode(target.load(data)))
    return converted
