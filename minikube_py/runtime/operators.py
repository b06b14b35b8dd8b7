"""The writes that nearly every operator makes: owned objects, finalizers and status."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from minikube_py.api.codec import to_dict
from minikube_py.api.errors import NotFound
from minikube_py.api.fields import Json
from minikube_py.api.objects import Object, ObjectT, controller_reference, find_condition, with_condition, with_metadata
from minikube_py.api.types.meta_v1 import Condition
from minikube_py.client import Client
from minikube_py.runtime.clock import Clock
from minikube_py.runtime.patches import save_changes


async def apply_owned(client: Client, owner: Object, kind: type[ObjectT], manifest: Json) -> ObjectT:
    """Makes the fields of `manifest` hold in an object that is deleted with `owner`, and by default named as it is."""
    home = owner.metadata.namespace
    metadata = {"name": owner.metadata.name} | manifest.get("metadata", {})
    if home and (not kind.RESOURCE.namespaced or metadata.setdefault("namespace", home) != home):
        raise ValueError(f"{owner.kind} {owner.key} can own objects only in its own namespace")
    metadata["ownerReferences"] = [*metadata.get("ownerReferences", ()), to_dict(controller_reference(owner))]
    return await client.apply(kind, manifest | {"metadata": metadata}, force=True)


async def add_finalizer(client: Client, obj: Object, name: str) -> None:
    """From now on, a deletion waits for `remove_finalizer`. Raises `Conflict` if `obj` is out of date."""
    if name not in obj.metadata.finalizers:
        await save_changes(client, obj, with_metadata(obj, finalizers=(*obj.metadata.finalizers, name)), guarded=True)


async def remove_finalizer(client: Client, obj: Object, name: str) -> None:
    """Raises `Conflict` if `obj` is out of date."""
    rest = tuple(each for each in obj.metadata.finalizers if each != name)
    with suppress(NotFound):
        await save_changes(client, obj, with_metadata(obj, finalizers=rest), guarded=True)


async def save_status(client: Client, obj: Any, **changes: Any) -> None:
    """Sets those fields of `obj.status` through the status subresource, if any differs."""
    await save_changes(client, obj, replace(obj, status=replace(obj.status, **changes)), subresource="status")


def updated_conditions(obj: Any, clock: Clock, *stated: tuple[str, bool | None, str, str]) -> tuple[Condition, ...]:
    """`obj.status.conditions` with each (type, holds, reason, message) stated. None stands for Unknown."""
    conditions: tuple[Condition, ...] = tuple(obj.status.conditions)
    for kind, holds, reason, message in stated:
        status = "Unknown" if holds is None else str(bool(holds))
        old = find_condition(conditions, kind)
        new = Condition(
            type=kind,
            status=status,
            reason=reason,
            message=message,
            observed_generation=obj.metadata.generation,
            last_transition_time=old.last_transition_time if old and old.status == status else clock.timestamp(),
        )
        conditions = with_condition(conditions, new)
    return conditions
