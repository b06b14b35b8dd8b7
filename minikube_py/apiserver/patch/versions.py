"""Compares and prunes objects across API versions, since each manager's fields are in its own version."""

from functools import reduce
from typing import Any

from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import with_metadata
from minikube_py.apiserver.patch import structured_merge
from minikube_py.apiserver.patch.fieldset import FieldSet, compare, union
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy

ByVersion = dict[str, FieldSet]


def changes_in(api_version: str, ctx: RequestContext, old: Any, new: Any) -> tuple[FieldSet, FieldSet]:
    """The fields changed and removed between two objects of the request's version, as named in `api_version`."""
    other = ctx.strategy.versions[api_version]
    return compare(_as_json(old, ctx.strategy, other), _as_json(new, ctx.strategy, other), other.schema)


def pruned(ctx: RequestContext, merged: Json, released: ByVersion, owned: ByVersion) -> Json:
    """The object without those of the released fields that nobody owns, in whatever version."""
    ours = ctx.strategy
    if ours.converts_by_relabelling or {*released, *owned} == {ours.resource.api_version}:
        return _without(merged, ours, reduce(union, released.values(), {}), reduce(union, owned.values()))
    for version, fields in released.items():
        merged = _pruned_by_converting(ctx, merged, ours.versions[version], fields, owned)
    return merged


def _pruned_by_converting(
    ctx: RequestContext, merged: Json, home: Strategy[Any], released: FieldSet, owned: ByVersion
) -> Json:
    """Takes the fields out in their `home` version, then visits each version to put back what its managers own.

    As in Kubernetes, a conversion webhook is so sent parts of the object, whose spec may be missing or null.
    """

    def converted(obj: Json, source: Strategy[Any], target: Strategy[Any]) -> Json:
        return obj if source is target else _as_json(source.decode(encode(obj), ctx), source, target)

    whole = original = converted(merged, ctx.strategy, home)
    part, here = _without(whole, home, released, {}), home
    for version in sorted(owned, key=lambda each: each != home.resource.api_version):
        there = ctx.strategy.versions[version]
        whole, part, here = converted(whole, here, there), converted(part, here, there), there
        part = _without(whole, here, _fields_of(whole, here), union(_fields_of(part, here), owned[version]))
    kept = _fields_of(converted(part, here, home), home)
    return converted(_without(original, home, released, kept), home, ctx.strategy)


def _without(obj: Json, strategy: Strategy[Any], released: FieldSet, owned: FieldSet) -> Json:
    rest: Json = structured_merge.prune(obj, strategy.schema, released, union(owned, {"f:metadata": {}}))
    return rest


def _fields_of(obj: Json, strategy: Strategy[Any]) -> FieldSet:
    return compare({}, obj, strategy.schema)[0]


def _as_json(obj: Any, source: Strategy[Any], target: Strategy[Any]) -> Json:
    obj = with_metadata(obj, managed_fields=())
    data = source.to_storage(obj) if source.converts_by_relabelling else target.encode(target.from_version(source, obj))
    converted: Json = parse(data)
    return converted
