"""Makes the one Interception of a change. Its name follows from the change, so a second try makes no second one."""

from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256

from minikube_py.api import AlreadyExists, BadRequest, Json, Key, NotFound, Object, ObjectMeta, Time, encode, replace
from minikube_py.api.addons import watchers_v1 as v1
from minikube_py.api.meta.errors import TooLarge
from minikube_py.api.rules.watchers import PART_KEY, WAITING, ObjectChange, interception_prefix
from minikube_py.api.types.core_v1 import ConfigMap, Namespace
from minikube_py.client import Client
from minikube_py.runtime import Clock

from ..shared.base import owned_metadata
from .clusters import Missing

# Linux allows 128 KiB for one environment variable, with its name.
LARGEST_VARIABLE = 128 * 1024 - len(v1.INITIAL) - 2
_PART_BYTES = 1024 * 1024 - len(PART_KEY)  # What a ConfigMap holds.


def interception_of(watcher: v1.Watcher, cluster: str, change: ObjectChange, time: Time) -> v1.Interception:
    assert watcher.spec.runbook
    obj, meta = change.object, change.metadata
    changed = v1.ChangedObject(
        api_version=obj["apiVersion"],
        kind=obj["kind"],
        name=meta["name"],
        uid=meta.get("uid", ""),
        resource_version=meta["resourceVersion"],
    )
    identity = sha256(encode([watcher.metadata.uid, cluster, changed.kind, changed.uid, changed.resource_version]))
    name = interception_prefix(watcher.metadata.name) + identity.hexdigest()[:14]
    labels = {v1.WATCHER_LABEL: watcher.metadata.uid, v1.INTERCEPTION_LABEL: name}
    labels |= {v1.CAUSE_PREFIX + uid: "" for uid in sorted(change.causes)}
    return v1.Interception(
        metadata=ObjectMeta(name=name, labels=labels),
        spec=v1.InterceptionSpec(
            watcher=watcher.metadata.name,
            cluster=cluster,
            namespace=meta.get("namespace", ""),
            object=changed,
            action=change.action,
            time=time,
            initial_manifest=change.initial,
            final_manifest=change.final,
            runbook=watcher.spec.runbook,
        ),
    )


def is_finished(interception: v1.Interception) -> bool:
    status = interception.status
    return status.phase != "InProgress" and status.reruns == interception.spec.reruns


def is_failing(interception: v1.Interception) -> bool | None:
    """Whether its run has failed, is being tried again or cannot start. None while there is no telling."""
    status = interception.status
    if status.phase != "InProgress":
        return status.phase == "Failed"
    return bool(status.attempts or status.message.startswith(WAITING)) or None


def by_watcher_and_finished(interception: v1.Interception) -> tuple[tuple[str, bool]]:
    return ((interception.spec.watcher, is_finished(interception)),)


def interception_key(made_for_it: Object) -> list[Key]:
    return [Key("", name)] if (name := made_for_it.metadata.labels.get(v1.INTERCEPTION_LABEL)) else []


def ended(clock: Clock, status: v1.InterceptionStatus, has_succeeded: bool, message: str) -> v1.InterceptionStatus:
    return replace(
        status, phase="Succeeded" if has_succeeded else "Failed", message=message, finished=clock.timestamp()
    )


async def read_part(client: Client, name: str) -> bytes:
    part = await client.find(ConfigMap, name, v1.RUNBOOK_NAMESPACE)
    if part is None or PART_KEY not in part.binary_data:
        raise Missing(f"the ConfigMap {v1.RUNBOOK_NAMESPACE}/{name}, which holds a manifest, does not exist")
    return part.binary_data[PART_KEY]


async def store(client: Client, interception: v1.Interception) -> None:
    try:
        await _store(client, interception, LARGEST_VARIABLE)
    except (BadRequest, TooLarge):
        await _store(client, interception, 0)  # Within another object, a manifest is nested too deeply.


async def store_part(client: Client, owner: Object, key: Key, data: bytes) -> None:
    """Creates a ConfigMap that holds one part of a large manifest."""
    metadata = replace(owned_metadata(owner, key.name, labels=owner.metadata.labels), namespace=key.namespace)
    with suppress(AlreadyExists):
        await client.write("create", ConfigMap(metadata=metadata, binary_data={PART_KEY: data}))


async def ensure_namespace(client: Client) -> None:
    with suppress(AlreadyExists):
        await client.create(Namespace(metadata=ObjectMeta(name=v1.RUNBOOK_NAMESPACE)))


async def _store(client: Client, interception: v1.Interception, largest: int) -> None:
    spec, name = interception.spec, interception.metadata.name
    initial = dict(_parts(f"{name}-initial", spec.initial_manifest, largest))
    final = dict(_parts(f"{name}-final", spec.final_manifest, largest))
    spec = replace(
        spec,
        initial_manifest=None if initial else spec.initial_manifest,
        final_manifest=None if final else spec.final_manifest,
        initial_parts=tuple(initial),
        final_parts=tuple(final),
    )
    with suppress(AlreadyExists):
        await client.write("create", replace(interception, spec=spec))
    if initial or final:
        owner = await client.get(v1.Interception, name)
        try:
            for part, data in (initial | final).items():
                await store_part(client, owner, Key(v1.RUNBOOK_NAMESPACE, part), data)
        except NotFound:
            await ensure_namespace(client)
            raise


def _parts(stem: str, manifest: Json | None, largest: int) -> Iterator[tuple[str, bytes]]:
    if manifest is not None and len(data := encode(manifest)) > largest:
        for number, start in enumerate(range(0, len(data), _PART_BYTES)):
            yield f"{stem}-{number}", data[start : start + _PART_BYTES]
