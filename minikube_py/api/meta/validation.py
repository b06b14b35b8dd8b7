"""Field errors, like apimachinery's `field.Error`, and the validation checks that many kinds share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import msgspec

from minikube_py.api.meta import names
from minikube_py.api.meta.errors import Cause, Invalid
from minikube_py.api.meta.objects import FOREGROUND_FINALIZER, ORPHAN_FINALIZER, Object
from minikube_py.api.meta.quantity import equivalent
from minikube_py.api.meta.resources import group_of
from minikube_py.api.meta.v1 import LabelSelector, ObjectMeta, OwnerReference

Errors = Iterable[Cause]

MAX_CAUSES = 1000
RATCHETED = "Ratcheted"  # The reason of an error in a value that an update leaves as it was. It is only a warning.
ANNOTATION_BYTES = 256 * 1024

_NO_METADATA = ObjectMeta()


def _cause(reason: str, path: str, *parts: str) -> Cause:
    return Cause(f"FieldValue{reason}", path, ": ".join(filter(None, parts)))


def shown(value: Any) -> str:
    return msgspec.json.encode(value, enc_hook=attrgetter("_encoded"), order="deterministic").decode()


def required(path: str, detail: str = "") -> Cause:
    return _cause("Required", path, "Required value", detail)


def invalid(path: str, value: Any, detail: str) -> Cause:
    return _cause("Invalid", path, "Invalid value", shown(value), detail)


def forbidden(path: str, detail: str) -> Cause:
    return _cause("Forbidden", path, "Forbidden", detail)


def duplicate(path: str, value: Any) -> Cause:
    return _cause("Duplicate", path, "Duplicate value", shown(value))


def not_found(path: str, value: Any) -> Cause:
    return _cause("NotFound", path, "Not found", shown(value))


def unsupported(path: str, value: Any, supported: Iterable[str]) -> Cause:
    choices = ", ".join(map(shown, supported))
    return _cause("NotSupported", path, "Unsupported value", shown(value), f"supported values: {choices}")


def too_long(path: str, limit: int) -> Cause:
    return _cause("TooLong", path, "Too long", f"may not be more than {limit} byte{'s' * (limit != 1)}")


def too_many(path: str, count: int, limit: int) -> Cause:
    return _cause("TooMany", path, "Too many", str(count), f"must have at most {limit} item{'s' * (limit != 1)}")


def gathered(*errors: Errors) -> tuple[Cause, ...]:
    """Collects the first `MAX_CAUSES` errors. The checks after those are never run."""
    return tuple(islice(chain(*errors), MAX_CAUSES))


def refuse(obj: Object, *errors: Errors) -> None:
    """Raises `Invalid` with all the errors, if there are any."""
    if found := gathered(*errors):
        raise Invalid.of(obj.kind, group_of(obj.api_version), obj.metadata.name, found)


def spelling(path: str, text: str, check: names.NameCheck) -> Errors:
    problems = check(text)
    return [invalid(path, text, problem) for problem in problems] if problems else ()


def one_of(path: str, value: str | None, supported: Collection[str]) -> Errors:
    """Checks that a value is among the supported ones. None, an unset field, passes."""
    return () if value is None or value in supported else (unsupported(path, value, supported),)


def non_negative(path: str, value: int | None) -> Errors:
    return (invalid(path, value, "must be greater than or equal to 0"),) if value and value < 0 else ()


def immutable(path: str, old: Any, new: Any) -> Errors:
    return () if old == new or equivalent(old, new) else (invalid(path, new, "field is immutable"),)


def labels(path: str, pairs: Mapping[str, str]) -> Errors:
    for key, value in pairs.items():
        for problem in names.qualified_name(key):
            yield invalid(path, key, problem)
        for problem in names.label_value(value):
            yield invalid(path, value, problem)


def annotations(path: str, pairs: Mapping[str, str]) -> Errors:
    for key in pairs:
        yield from (invalid(path, key, problem) for problem in names.qualified_name(key.lower()))
    if too_large(pairs):
        yield too_long(path, ANNOTATION_BYTES)


def too_large(annotations: Mapping[str, str]) -> bool:
    return sum(len(key) + len(value.encode()) for key, value in annotations.items()) > ANNOTATION_BYTES


def label_selector(path: str, selector: LabelSelector | None) -> Errors:
    if selector is None:
        return
    yield from labels(f"{path}.matchLabels", selector.match_labels)
    for index, each in enumerate(selector.match_expressions):
        at = f"{path}.matchExpressions[{index}]"
        if each.operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
            yield invalid(f"{at}.operator", each.operator, "not a valid selector operator")
        elif each.operator in ("In", "NotIn") and not each.values:
            yield required(f"{at}.values", "must be specified when `operator` is 'In' or 'NotIn'")
        elif each.operator in ("Exists", "DoesNotExist") and each.values:
            yield forbidden(f"{at}.values", "may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
        yield from spelling(f"{at}.key", each.key, names.qualified_name)
        for position, value in enumerate(each.values):
            yield from spelling(f"{at}.values[{position}]", value, names.label_value)


def new_metadata(meta: ObjectMeta, name_check: names.NameCheck) -> Errors:
    if prefix := meta.generate_name:
        yield from spelling("metadata.generateName", prefix, names.as_prefix(name_check))
    if meta.name:
        yield from spelling("metadata.name", meta.name, name_check)
    else:
        yield required("metadata.name", "name or generateName is required")
    yield from non_negative("metadata.generation", meta.generation)
    yield from _changeable_metadata(_NO_METADATA, meta)


def changed_metadata(old: ObjectMeta, new: ObjectMeta) -> Errors:
    yield from immutable("metadata.uid", old.uid, new.uid)
    yield from immutable("metadata.deletionTimestamp", old.deletion_timestamp, new.deletion_timestamp)
    grace = old.deletion_grace_period_seconds, new.deletion_grace_period_seconds
    yield from immutable("metadata.deletionGracePeriodSeconds", *grace)
    if old.deletion_timestamp and (added := sorted(set(new.finalizers) - set(old.finalizers))):
        found = f"found new finalizers []string{{{', '.join(map(shown, added))}}}"
        yield forbidden(
            "metadata.finalizers", f"no new finalizers can be added if the object is being deleted, {found}"
        )
    yield from _changeable_metadata(old, new)


def domain_finalizers(finalizers: Sequence[str], but: Collection[str] = ()) -> Errors:
    """Most built-in kinds want a domain in each finalizer's name, unless it is one of Kubernetes' own."""
    for index, name in enumerate(finalizers):
        if "/" not in name and name not in ("kubernetes", ORPHAN_FINALIZER, FOREGROUND_FINALIZER, *but):
            why = "name is neither a standard finalizer name nor is it fully qualified"
            yield invalid(f"metadata.finalizers[{index}]", name, why)


def _changeable_metadata(old: ObjectMeta, new: ObjectMeta) -> Errors:
    if new.labels != old.labels:
        yield from labels("metadata.labels", new.labels)
    if new.annotations != old.annotations:
        yield from annotations("metadata.annotations", new.annotations)
    if new.owner_references != old.owner_references:
        yield from _owner_references("metadata.ownerReferences", new.owner_references)
    if new.finalizers != old.finalizers:
        for finalizer in new.finalizers:
            yield from spelling("metadata.finalizers", finalizer, names.qualified_name)
        if {ORPHAN_FINALIZER, FOREGROUND_FINALIZER} <= set(new.finalizers):
            both = f"finalizer {ORPHAN_FINALIZER} and {FOREGROUND_FINALIZER} cannot be both set"
            yield invalid("metadata.finalizers", new.finalizers, both)


def _owner_references(path: str, owners: tuple[OwnerReference, ...]) -> Errors:
    for owner in owners:
        if not owner.api_version.rpartition("/")[2] or owner.api_version.count("/") > 1:
            yield invalid(f"{path}.apiVersion", owner.api_version, "version must not be empty")
        for name, value in (("kind", owner.kind), ("name", owner.name), ("uid", owner.uid)):
            if not value:
                yield invalid(f"{path}.{name}", value, "must not be empty")
        if (owner.api_version.removeprefix("/"), owner.kind) == ("v1", "Event"):
            yield invalid(path, owner, "/v1, Kind=Event is disallowed from being an owner")
    managing = [f"{each.kind}/{each.name}" for each in owners if each.controller] if len(owners) > 1 else []
    for other in managing[1:10]:  # Each complaint repeats all the owners.
        found = f'Found "true" in references for {managing[0]} and {other}'
        yield invalid(path, owners, f"Only one reference can have Controller set to true. {found}")
