"""The base class of every API object, and helpers for metadata, owner references and conditions."""

from collections.abc import Iterable
from typing import Any, ClassVar, Protocol, TypeVar

from msgspec.structs import replace

from minikube_py.api.meta.model import Model, always
from minikube_py.api.meta.resources import Key, Resource
from minikube_py.api.meta.v1 import ObjectMeta, OwnerReference

HEADER = ("apiVersion", "kind", "metadata")  # The fields that every object has.
ORPHAN_FINALIZER = "orphan"
FOREGROUND_FINALIZER = "foregroundDeletion"


class Object(Model, frozen=True, kw_only=True):
    RESOURCE: ClassVar[Resource]

    kind: str = ""
    api_version: str = ""
    metadata: ObjectMeta = always(ObjectMeta())

    @property
    def key(self) -> Key:
        return tuple.__new__(Key, (self.metadata.namespace, self.metadata.name))  # Half the cost of `Key(...)`.

    @property
    def is_deleting(self) -> bool:
        return self.metadata.deletion_timestamp is not None


class PartialObject(Object, frozen=True, kw_only=True, forbid_unknown_fields=False):
    """The metadata of an object of any kind. Never write one back: it leaves the rest out."""


ObjectT = TypeVar("ObjectT", bound=Object)


def with_metadata(obj: ObjectT, **changes: Any) -> ObjectT:
    return replace(obj, metadata=replace(obj.metadata, **changes))


def controller_of(obj: Object) -> OwnerReference | None:
    for owner in obj.metadata.owner_references:
        if owner.controller:
            return owner
    return None


def controller_reference(owner: Object) -> OwnerReference:
    """The owner reference that marks an object as controlled by `owner`."""
    return OwnerReference(
        api_version=owner.api_version,
        kind=owner.kind,
        name=owner.metadata.name,
        uid=owner.metadata.uid,
        controller=True,
        block_owner_deletion=True,
    )


class Condition(Protocol):
    @property
    def type(self) -> str: ...
    @property
    def status(self) -> str: ...


ConditionT = TypeVar("ConditionT", bound=Condition)


def find_condition(conditions: Iterable[ConditionT], kind: str) -> ConditionT | None:
    for condition in conditions:
        if condition.type == kind:
            return condition
    return None


def condition_holds(conditions: Iterable[Condition], kind: str) -> bool:
    found = find_condition(conditions, kind)
    return found is not None and found.status == "True"


def with_condition(conditions: tuple[ConditionT, ...], new: ConditionT) -> tuple[ConditionT, ...]:
    """Replaces the condition of the same type with `new`, or appends `new`."""
    if find_condition(conditions, new.type) is None:
        return (*conditions, new)
    return tuple(new if each.type == new.type else each for each in conditions)


def without_condition(conditions: tuple[ConditionT, ...], kind: str) -> tuple[ConditionT, ...]:
    return tuple(each for each in conditions if each.type != kind)
