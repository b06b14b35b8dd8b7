"""The writes that nearly every operator makes: owned objects, finalizers and status."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from minikube_py.api.encoding.codec import from_dict, to_dict
from minikube_py.api.meta.conditions import set_condition
from minikube_py.api.meta.errors import AlreadyExists, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import (
    Object,
    ObjectT,
    PartialObject,
    controller_of,
    controller_reference,
    with_metadata,
)
from minikube_py.api.meta.resources import group_of
from minikube_py.api.types.meta_v1 import Condition
from minikube_py.client import Client
from minikube_py.client.client import read_whole
from minikube_py.runtime.clock import Clock
from minikube_py.runtime.patches import save_changes


async def apply_owned(
    client: Client, owner: Object, kind: type[ObjectT], manifest: Json, *, adopt: bool = False
) -> ObjectT:
    """Server-side applies `manifest` as an object that `owner` controls. Its name defaults to the owner's.

    Unless told to `adopt` it, this raises `AlreadyExists` for an object of that name which somebody else made.
    """
    home = owner.metadata.namespace
    metadata = {"name": owner.metadata.name} | manifest.get("metadata", {})
    if home and (not kind.RESOURCE.namespaced or metadata.setdefault("namespace", home) != home):
        raise ValueError(f"{owner.kind} {owner.key} can own objects only in its own namespace")
    metadata["ownerReferences"] = [*metadata.get("ownerReferences", ()), to_dict(controller_reference(owner))]
    if not adopt and (stored := await read_whole(client, kind, metadata["name"], metadata.get("namespace"))):
        found = from_dict(PartialObject, stored)
        if not _belongs_to(found, owner, client.field_manager or client.agent):
            raise AlreadyExists(
                f"{kind.RESOURCE.kind} {found.key} exists, and does not belong to {owner.kind} {owner.key}"
            )
        metadata["uid"] = found.metadata.uid
    return await client.apply(kind, manifest | {"metadata": metadata}, force=True)


def _belongs_to(obj: Object, owner: Object, manager: str) -> bool:
    """Whether `obj` is controlled by an owner of this kind and name, or is an orphan that this manager applied."""
    if held_by := controller_of(obj):
        names = group_of(held_by.api_version), held_by.kind, held_by.name
        return names == (group_of(owner.api_version), owner.kind, owner.metadata.name)
    return any((each.manager, each.operation) == (manager, "Apply") for each in obj.metadata.managed_fields)


async def add_finalizer(client: Client, obj: Object, name: str) -> None:
    """Adds a finalizer, so that a deletion waits for `remove_finalizer`. Raises `Conflict` if `obj` is stale."""
    if name not in obj.metadata.finalizers:
        await save_changes(client, obj, with_metadata(obj, finalizers=(*obj.metadata.finalizers, name)), guarded=True)


async def remove_finalizer(client: Client, obj: Object, name: str) -> None:
    """Removes a finalizer. Raises `Conflict` if `obj` is stale."""
    rest = tuple(each for each in obj.metadata.finalizers if each != name)
    with suppress(NotFound):
        await save_changes(client, obj, with_metadata(obj, finalizers=rest), guarded=True)


async def save_status(client: Client, obj: Any, **changes: Any) -> None:
    """Sets those fields of `obj.status` through the status subresource, if any differs."""
    await save_changes(client, obj, replace(obj, status=replace(obj.status, **changes)), subresource="status")


def updated_conditions(obj: Any, clock: Clock, *stated: tuple[str, bool | None, str, str]) -> tuple[Condition, ...]:
    """`obj.status.conditions` with each (type, holds, reason, message) set. `holds=None` stands for Unknown."""
    conditions: tuple[Condition, ...] = tuple(obj.status.conditions)
    for kind, holds, reason, message in stated:
        status = "Unknown" if holds is None else str(bool(holds))
        new = Condition(
            type=kind,
            status=status,
            reason=reason,
            message=message,
            observed_generation=obj.metadata.generation,
            last_transition_time=clock.timestamp(),
        )
        conditions = set_condition(conditions, new)
    return conditions
