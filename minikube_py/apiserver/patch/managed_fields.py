"""Tracks which manager owns which field, and performs server-side apply. Kubernetes calls this the FieldManager."""

from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, is_same, parse
from minikube_py.api.encoding.schema import Schema
from minikube_py.api.meta.errors import ApiError, Cause, Conflict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object, ObjectT, with_metadata
from minikube_py.api.meta.times import Time
from minikube_py.api.types.autoscaling_v1 import Scale
from minikube_py.api.types.meta_v1 import ManagedFieldsEntry, ObjectMeta
from minikube_py.apiserver.encoding.empty_lists import SENT_EMPTY
from minikube_py.apiserver.patch import fitting, last_applied, structured_merge, versions
from minikube_py.apiserver.patch.fieldset import (
    KEYLESS,
    FieldSet,
    compare,
    difference,
    intersection,
    mentioned,
    paths,
    union,
)
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.registry.subresources import ScaleSubresource

Managers = tuple[ManagedFieldsEntry, ...]

MOST_UPDATERS = 10
_OWNABLE_METADATA = {"generateName", "labels", "annotations", "ownerReferences", "finalizers"}
_OWNABLE_METADATA |= {"deletionTimestamp", "deletionGracePeriodSeconds"}
_FORGET_MANAGERS = (ManagedFieldsEntry(),)
_NO_FIELDS = ManagedFieldsEntry().fields_v1
_KEYLESS = encode(KEYLESS)  # Kubernetes gives up tracking a write that has such a list item.
_UNCONVERTIBLE_SCALE = "request to convert CR to an invalid group/version: autoscaling/v1"
_CACHED_BYTES = 16 * 1024


def update(ctx: RequestContext, old: Object | None, new: ObjectT, now: Time, sent: Object | None = None) -> ObjectT:
    """Updates managedFields for a write other than an apply, which takes over every field that it changes.

    `new` has only the part of what was `sent` that the subresource takes.
    """
    managers = _starting_managers(ctx, old, new)
    if not ctx.strategy.has_builtin_schema and ctx.request.subresource != "scale":
        if not fitting.is_trackable(ctx.strategy, old, new, sent, managers):
            return with_metadata(new, managed_fields=())
        managers = _reconciled(ctx.strategy, old, managers)
    if not managers:
        # An existing object without managers stays untracked until the next apply.
        everything = None if old else _all_fields(ctx.strategy, ctx.strategy.as_tracked(new))
        return with_metadata(new, managed_fields=(_entry(ctx, "Update", now, everything),) if everything else ())
    tracked = ctx.strategy.as_tracked
    changed, removed = _changes(ctx.strategy, tracked(old) if old else ctx.strategy.empty, tracked(new))
    if ctx.request.subresource == "scale":
        if not _count_is_owned(ctx, managers):
            return with_metadata(new, managed_fields=managers)  # The Scale has no managers, so it is untracked.
        managers = _without_main_updaters(ctx, managers)
        if _is_zero_scale(ctx, new):
            changed, removed = {}, changed  # A Scale leaves a 0 out, so nobody owns it.
    me = _entry(ctx, "Update", now)
    mine, others = _split(managers, me)
    if changed:
        fields = _tracked(union(difference(_fields(mine), removed), changed) if mine else changed)
        if fields is None:
            return with_metadata(new, managed_fields=old.metadata.managed_fields if old else ())
        mine = replace(me, fields_v1=fields)
    elif mine:
        mine = _without_fields(mine, removed)
    if not others:
        return with_metadata(new, managed_fields=(mine,) if mine else ())
    lost = union(changed, removed) if removed else changed
    rest = (
        _without_fields(
            each,
            lost
            if each.api_version == me.api_version
            else union(*versions.changes_in(each.api_version, ctx, old or ctx.strategy.empty, new)),
        )
        for each in others
        if each.api_version in ctx.strategy.versions
    )
    try:
        return with_metadata(new, managed_fields=_normalized([mine, *rest]))
    except ApiError:  # As in Kubernetes, an update goes on without managers if a conversion for one of them fails.
        return with_metadata(new, managed_fields=())


def apply(ctx: RequestContext, old: Object | None, config: Json, sent: Json, now: Time) -> tuple[bytes, Managers]:
    """Merges an applied configuration, and returns the object and its managers. Raises `Conflict` unless forced.

    `config` is the part of what was `sent` that the subresource takes.
    """
    strategy, schema = ctx.strategy, ctx.strategy.schema
    live: Json = parse(strategy.encode(with_metadata(old, managed_fields=()))) if old else {}
    me = _entry(ctx, "Apply", now)
    served = (each for each in old.metadata.managed_fields if each.api_version in strategy.versions) if old else ()
    managers = _reconciled(strategy, old, tuple(served))
    if me.subresource != "scale" and old and (why := fitting.misfit(strategy, old, old.metadata.managed_fields)):
        raise ApiError(f"failed to create typed live object: {why}")
    # Kubernetes cannot convert the Scale that an apply to a custom object makes, so it fails if it changes anything.
    is_custom_scale = me.subresource == "scale" and not strategy.has_builtin_schema
    if is_custom_scale and not _count_is_owned(ctx, managers):
        raise ApiError(f"failed to create manager for existing fields: {_UNCONVERTIBLE_SCALE}")
    mine, others = _split(managers, me)
    if old is not None and not old.metadata.managed_fields:
        others = list(_normalized([_before_first_apply(strategy, old, me)]))
    elif old is not None and me.subresource == "scale":
        others = list(_through_scale(ctx, old, me, mine, others))

    released = {mine.api_version: _fields(mine)} if mine else {}
    owned = {me.api_version: (claimed := mentioned(_ownable(config), schema))}
    for each in tuple(others):
        version = each.api_version
        if last_applied.succeeds(me, each):
            handed_over = last_applied.as_stored(_fields(each), strategy.versions[version].schema)
            released[version] = union(released.get(version, {}), handed_over)
            others.remove(each)
        else:
            owned[version] = union(owned.get(version, {}), _fields(each))
    merged = versions.pruned(ctx, structured_merge.merge(live, config, schema), released, owned)
    if (
        me.subresource == "scale"
        and live.get("spec", {}).get("replicas") == 0
        and "replicas" in (config.get("spec") or {})
    ):
        live = live | {"spec": live["spec"] | {"replicas": None}}  # A Scale leaves a 0 out, so to apply 0 is a change.
    if me.subresource == "scale" and strategy.has_builtin_schema:
        merged = merged | {"spec": {"replicas": 0} | merged["spec"]}  # If its last owner lets go, that is 0 too.
    changed, removed = compare({"metadata": {}} | _ownable(live), {"metadata": {}} | _ownable(merged), schema)
    changes = {me.api_version: (changed, removed)}
    if me.subresource != "scale" and (why := fitting.misfit_elsewhere(strategy, _ownable(merged), managers)):
        raise ApiError(f"failed to convert new object: {why}")
    for version in {each.api_version for each in others} - {me.api_version}:
        changes[version] = versions.changes_in(version, ctx, old, strategy.decode(encode(merged), ctx))
    if not ctx.request.force:
        yielded = last_applied.yielded(me.manager, live, schema)
        contested = {version: difference(fields, yielded) for version, (fields, _) in changes.items()}
        overlaps = [(each, intersection(_fields(each), contested[each.api_version])) for each in others]
        _refuse_conflicts([(_as_seen_through(me.subresource, each), fields) for each, fields in overlaps])
    if is_custom_scale and not is_same(merged, live):
        raise ApiError(f"failed to convert new object: {_UNCONVERTIBLE_SCALE}")
    # As in Kubernetes, even a change to a part that the subresource ignores renews the time.
    if is_same(merged, live) and (sent == config or is_same(structured_merge.merge(live, sent, schema), live)):
        me = replace(me, time=mine.time if mine else None)
    lost = {version: union(*both) for version, both in changes.items()}
    if old is None:
        merged = sent | merged  # The strategy decides what a new object keeps of the parts that nobody owns.
    if not me.subresource:
        merged = last_applied.with_last_applied(me.manager, merged, config)
    managers = _normalized(
        [_with_fields(me, claimed), *(_without_fields(each, lost[each.api_version]) for each in others)]
    )
    return encode(merged), _without_main_updaters(ctx, managers) if me.subresource == "scale" else managers


def same_but_for_times(one: Managers, other: Managers) -> bool:
    def timeless(managers: Managers) -> list[bytes]:
        return sorted(encode(replace(each, time=None)) for each in managers)

    return one == other or timeless(one) == timeless(other)


def is_well_formed(managers: Managers) -> bool:
    try:
        return all(each.operation in ("Apply", "Update") and _is_tree(_fields(each)) for each in managers)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False


def _reconciled(strategy: Strategy[Any], old: Object | None, managers: Managers) -> Managers:
    if old is None or not strategy.predates_schema(old):
        return managers
    return _normalized(
        _with_fields(each, fitting.reconciled(_fields(each), strategy.versions[each.api_version].schema))
        for each in managers
        if each.api_version in strategy.versions
    )


def _is_zero_scale(ctx: RequestContext, obj: Object) -> bool:
    scale = ctx.strategy.routes["scale"]
    return isinstance(scale, ScaleSubresource) and not scale.read(obj).spec.replicas


def _replicas_field(ctx: RequestContext) -> FieldSet:
    """The field that the scale subresource writes."""
    scale = ctx.strategy.routes["scale"]
    assert isinstance(scale, ScaleSubresource)
    return mentioned(scale.applicable(ctx.strategy, {"spec": {"replicas": 1}}), ctx.strategy.schema)


def _count_is_owned(ctx: RequestContext, managers: Iterable[ManagedFieldsEntry | None]) -> bool:
    return any(intersection(_fields(each), _replicas_field(ctx)) for each in managers)


def _through_scale(
    ctx: RequestContext,
    old: Object,
    me: ManagedFieldsEntry,
    mine: ManagedFieldsEntry | None,
    others: list[ManagedFieldsEntry],
) -> Managers:
    """The other managers as an apply to `scale` meets them. It sees only the owners of the count."""
    if not _count_is_owned(ctx, (mine, *others)) and not _is_zero_scale(ctx, old):
        first = replace(me, manager="before-first-apply", operation="Update")
        return _normalized([*others, _with_fields(first, _replicas_field(ctx))])
    return tuple(others)


def _without_main_updaters(ctx: RequestContext, managers: Iterable[ManagedFieldsEntry]) -> Managers:
    """In Kubernetes, any write to `scale` takes the count from those who wrote it by an update of the object.

    One that owns nothing else keeps it, and loses its time.
    """
    replicas = _replicas_field(ctx)

    def without_count(entry: ManagedFieldsEntry) -> ManagedFieldsEntry:
        return _without_fields(entry, replicas) or replace(entry, time=None)

    return _normalized(
        without_count(each) if (each.operation, each.subresource) == ("Update", "") else each for each in managers
    )


def _before_first_apply(strategy: Strategy[Any], old: Object, applier: ManagedFieldsEntry) -> ManagedFieldsEntry | None:
    """The `before-first-apply` manager, which owns an untracked object's spec, or its status if that is applied."""
    subresource = "status" if applier.subresource == "status" else ""
    fields = _changes(strategy, strategy.empty, strategy.as_tracked(old))[0]
    if strategy.has_status:
        fields = {step: inner for step, inner in fields.items() if step != ("f:spec" if subresource else "f:status")}
    return _with_fields(
        replace(applier, manager="before-first-apply", operation="Update", subresource=subresource), fields
    )


def _starting_managers(ctx: RequestContext, old: Object | None, new: Object) -> Managers:
    """The managers before this write: the client's if it sent valid ones to the main resource, else the stored."""
    stored, sent = old.metadata.managed_fields if old else (), new.metadata.managed_fields
    if not ctx.request.subresource and (sent is SENT_EMPTY or sent == _FORGET_MANAGERS):
        return ()
    if not sent or sent == stored or ctx.request.subresource:
        return stored
    return _normalized(_with_fields(each, _fields(each)) for each in sent) if is_well_formed(sent) else stored


def _is_tree(node: Any) -> bool:
    def is_step(step: str) -> bool:
        return step[:2] in ("f:", "v:", "i:") or (step[:2] == "k:" and isinstance(parse(step[2:].encode()), dict))

    return isinstance(node, dict) and all(
        inner == {} if step == "." else is_step(step) and _is_tree(inner) for step, inner in node.items()
    )


def _changes(strategy: Strategy[Any], old: Any, new: Any) -> tuple[FieldSet, FieldSet]:
    # Turning objects into dicts is most of the cost, so large parts that are equal are left out first.
    empty = strategy.empty
    same = {
        part: getattr(empty, part)
        for part in ("spec", "status")
        if part in empty.__struct_fields__ and is_same(getattr(old, part), getattr(new, part))
    }
    was, now = _ownable_metadata(old.metadata), _ownable_metadata(new.metadata)
    if was == now:
        was = now = empty.metadata
    before, after = replace(old, metadata=was, **same), replace(new, metadata=now, **same)
    return compare(parse(strategy.encode(before)), parse(strategy.encode(after)), strategy.schema)


def _all_fields(strategy: Strategy[Any], new: Any) -> Raw | None:
    """The encoded set of all the fields of a new object."""
    data = strategy.encode(replace(new, metadata=_ownable_metadata(new.metadata)))
    # The objects of one template differ only in their names, which nobody owns.
    is_one_of_many = new.metadata.generate_name and len(data) <= _CACHED_BYTES
    return (_added_cached if is_one_of_many else _added)(strategy.empty_json, data, strategy.schema)


def _added(empty: bytes, data: bytes, schema: Schema) -> Raw | None:
    return _tracked(compare(_parse_empty(empty), parse(data), schema)[0])


def _tracked(fields: FieldSet) -> Raw | None:
    return Raw(text) if fields and (text := encode(fields)).find(_KEYLESS) < 0 else None


_parse_empty = lru_cache(maxsize=64)(parse)
_added_cached = lru_cache(maxsize=256)(_added)


def _ownable_metadata(meta: ObjectMeta) -> ObjectMeta:
    return ObjectMeta(
        generate_name=meta.generate_name,
        labels=meta.labels,
        annotations=meta.annotations,
        owner_references=meta.owner_references,
        finalizers=meta.finalizers,
        deletion_timestamp=meta.deletion_timestamp,
        deletion_grace_period_seconds=meta.deletion_grace_period_seconds,
    )


def _ownable(obj: Json) -> Json:
    """The object without the fields that no manager can own: its identity, and what the server sets."""
    rest = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind", "metadata")}
    metadata = {key: value for key, value in obj.get("metadata", {}).items() if key in _OWNABLE_METADATA}
    return rest | {"metadata": metadata} if metadata else rest


def _entry(ctx: RequestContext, operation: str, now: Time, fields: Raw = _NO_FIELDS) -> ManagedFieldsEntry:
    return ManagedFieldsEntry(
        manager=ctx.field_manager,
        operation=operation,
        api_version=ctx.strategy.resource.api_version,
        time=None if ctx.request.subresource == "scale" else now,  # Kubernetes drops it on the way to the parent.
        fields_type="FieldsV1",
        fields_v1=fields,
        subresource=ctx.request.subresource,
    )


def _split(managers: Managers, me: ManagedFieldsEntry) -> tuple[ManagedFieldsEntry | None, list[ManagedFieldsEntry]]:
    mine, others = None, []
    for each in managers:
        same_name = (each.manager, each.operation, each.subresource) == (me.manager, me.operation, me.subresource)
        if same_name and (me.operation == "Apply" or each.api_version == me.api_version):
            mine = each
        else:
            others.append(each)
    return mine, others


def _fields(entry: ManagedFieldsEntry | None) -> FieldSet:
    fields: FieldSet = parse(entry.fields_v1 or b"{}") if entry else {}
    return fields


@lru_cache(maxsize=256)
def _first_steps(fields: bytes) -> frozenset[str]:
    return frozenset(parse(fields or b"{}"))


def _with_fields(entry: ManagedFieldsEntry, fields: FieldSet) -> ManagedFieldsEntry | None:
    return replace(entry, fields_v1=Raw(encode(fields))) if fields else None


def _without_fields(entry: ManagedFieldsEntry, lost: FieldSet) -> ManagedFieldsEntry | None:
    if len(entry.fields_v1) <= _CACHED_BYTES and _first_steps(bytes(entry.fields_v1)).isdisjoint(lost):
        return entry  # As when one writes the spec and another the status.
    rest = difference(fields := _fields(entry), lost)
    return entry if rest is fields else _with_fields(entry, rest)


def _normalized(entries: Iterable[ManagedFieldsEntry | None]) -> Managers:
    """Sorts the entries as Kubernetes does, and folds the oldest updaters into one when there are too many."""
    listed = sorted(
        filter(None, entries),
        key=lambda each: (each.operation, each.time or "", each.manager, each.api_version, each.subresource),
    )
    if len(listed) > MOST_UPDATERS:
        updaters = [each for each in listed if each.operation == "Update"]
        if len(oldest := updaters[: max(len(updaters) - MOST_UPDATERS + 1, 0)]) > 1:
            ancient = replace(oldest[-1], manager="ancient-changes", subresource="")
            folded = _with_fields(ancient, reduce(union, map(_fields, oldest)))
            return _normalized([folded, *listed[: -len(updaters)], *updaters[len(oldest) :]])
    return tuple(listed)


def _as_seen_through(subresource: str, entry: ManagedFieldsEntry) -> ManagedFieldsEntry:
    return replace(entry, api_version=Scale().api_version) if subresource == "scale" else entry


def _refuse_conflicts(overlaps: list[tuple[ManagedFieldsEntry, FieldSet]]) -> None:
    by_manager = {_describe(entry): list(paths(fields)) for entry, fields in overlaps if fields}
    causes = [
        Cause("FieldManagerConflict", path, f"conflict with {who}")
        for who, taken in by_manager.items()
        for path in taken
    ]
    if len(causes) == 1:
        raise Conflict(f"Apply failed with 1 conflict: {causes[0].message}: {causes[0].field}", {}, causes)
    if causes:
        lines = [f"conflicts with {who}:\n- " + "\n- ".join(taken) for who, taken in sorted(by_manager.items())]
        raise Conflict(f"Apply failed with {len(causes)} conflicts: " + "\n".join(lines), {}, causes)


def _describe(entry: ManagedFieldsEntry) -> str:
    through = f' with subresource "{entry.subresource}"' if entry.subresource else ""
    return f'"{entry.manager}"{through}' + (f" using {entry.api_version}" if entry.operation == "Update" else "")
