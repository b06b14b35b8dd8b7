"""Server-side apply in two steps: `plan` makes a dry run of every object, and `carry_out` writes them."""

import asyncio
import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from minikube_py.actions.manifests.custom_kinds import DEFINITIONS, until_served, validate_locally
from minikube_py.actions.manifests.documents import BadManifests, Manifest, Mistake
from minikube_py.actions.targets import Target, fetch
from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Response
from minikube_py.api.meta.annotations import LAST_APPLIED
from minikube_py.api.meta.errors import ApiError, Conflict, Forbidden, Invalid, NotFound, Unauthorized, Unavailable
from minikube_py.api.meta.model import Json
from minikube_py.client import Client

MANAGER = "mkp"

_CONFLICTING_MANAGER = re.compile(r'conflict with "(.*?)"(?: with subresource "(.*?)")?')
_SERVER_METADATA = ("managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "selfLink")


class TakenField(NamedTuple):
    """A field that another manager had set to a different value, and that the apply takes over."""

    field: str
    manager: str
    subresource: str = ""


@dataclass(frozen=True)
class ManifestChange:
    """What applying one manifest would do, or has done, to its object."""

    target: Target
    manifest: Manifest
    before: Json | None = None
    after: Json | None = None  # None if the server refused.
    revision: int = 0  # Of the write, once there has been one.
    taken: tuple[TakenField, ...] = ()
    warnings: tuple[str, ...] = ()
    mistakes: tuple[Mistake, ...] = ()

    @property
    def outcome(self) -> Literal["created", "configured", "unchanged", "refused"]:
        if self.after is None:
            return "refused"
        if self.before is None:
            return "created"
        before, after = self.compared()
        return "unchanged" if encode(before) == encode(after) else "configured"

    def compared(self) -> tuple[Json | None, Json | None]:
        """The object before and after, without the fields that servers and controllers may have written meanwhile."""
        ours = [applied_fields(each).get("f:metadata", {}) for each in (self.before, self.after) if each]
        before, after = (_user_fields(each, ours) if each else None for each in (self.before, self.after))
        return before, after


def applied_fields(obj: Json) -> Json:
    """The fields that mkp's apply has set, in the format of managedFields."""
    for entry in obj["metadata"].get("managedFields", ()):
        if (entry.get("manager"), entry.get("operation"), entry.get("subresource", "")) == (MANAGER, "Apply", ""):
            fields: Json = entry["fieldsV1"]
            return fields
    return {}


def wave_of(target: Target) -> int:
    """The batch in which an object is written: namespaces and CRDs first, and whatever starts pods last."""
    if target.resource.full_name in ("namespaces", DEFINITIONS):
        return 0
    if target.resource.full_name == "serviceaccounts":
        return 1  # A token's Secret that came before its account would be deleted.
    return 3 if target.resource.group in ("apps", "batch") or target.resource.full_name == "pods" else 2


async def plan(client: Client, located: Sequence[tuple[Target, Manifest]]) -> list[ManifestChange]:
    """Returns what would happen, in the order of the files. Raises `BadManifests` if an object is sure to be refused.

    A change may still carry a refusal that another object can lift, as a ServiceAccount does for its pod.
    """
    wanted = last_of_each(located)
    namespaces = {change.target.name for change in wanted if change.target.resource.full_name == "namespaces"}
    tried = await asyncio.gather(*(_dry_run(client, change, namespaces) for change in wanted))
    definitions = {each.target.name: each for each, _ in tried if each.target.resource.full_name == DEFINITIONS}
    for at, (change, is_final) in enumerate(tried):
        if (definition := definitions.get(change.target.resource.full_name)) and definition.outcome != "unchanged":
            tried[at] = _check_against_new_definition(change, is_final, definition)
    if mistakes := [mistake for change, is_final in tried if is_final for mistake in change.mistakes]:
        raise BadManifests(mistakes)
    return [change for change, _ in tried]


async def carry_out(client: Client, planned: Sequence[ManifestChange]) -> list[ManifestChange]:
    """Writes wave by wave. An object that is refused has `mistakes`, and does not hold the others up."""
    changes = list(planned)
    for wave in sorted({wave_of(change.target) for change in planned}):
        members = [at for at, change in enumerate(planned) if wave_of(change.target) == wave]
        written = await asyncio.gather(*(_write(client, planned[at]) for at in members))
        for at, change in zip(members, written, strict=True):
            changes[at] = change
    return changes


def last_of_each(located: Iterable[tuple[Target, Manifest]]) -> list[ManifestChange]:
    """Keeps the last manifest of each object, since two would undo each other at every apply."""
    changes: dict[tuple[str, str, str | int], ManifestChange] = {}
    for number, (target, manifest) in enumerate(located):
        key = (target.resource.full_name, target.namespace, target.name or number)
        if (earlier := changes.get(key)) is None:
            changes[key] = ManifestChange(target, manifest)
        elif earlier.manifest.body != manifest.body:
            warning = f"this replaces the different manifest at {earlier.manifest.file}:{earlier.manifest.place.line}"
            changes[key] = ManifestChange(target, manifest, warnings=(warning,))
    return list(changes.values())


async def _dry_run(client: Client, change: ManifestChange, namespaces: set[str]) -> tuple[ManifestChange, bool]:
    """Returns the result of a dry run, and whether a refusal would stand whatever else is applied."""
    try:
        change = replace(change, before=await _find(client, change.target) if change.target.name else None)
        try:
            response = await _apply(client, change, dry_run=True)
        except Conflict as conflict:
            if not (taken := tuple(_taken_fields(conflict))):
                raise
            change = replace(change, taken=taken)
            response = await _apply(client, change, dry_run=True, force=True)
        except NotFound:
            if change.target.namespace not in namespaces:
                raise
            return await _dry_run_in_default_namespace(client, change), True
    except (Unavailable, Unauthorized):
        raise
    except ApiError as error:
        return _refused(change, error), not isinstance(error, Forbidden)
    return _accepted(change, response), True


def _check_against_new_definition(
    change: ManifestChange, is_final: bool, definition: ManifestChange
) -> tuple[ManifestChange, bool]:
    """Validates a custom object locally, since the server's dry run used a CRD that is about to change."""
    if definition.after is None:
        return change, is_final and definition.before is not None
    after, mistakes = validate_locally(change.manifest, _body(change), change.before, definition.after)
    if change.before is None:
        return replace(change, after=None if mistakes else after, mistakes=tuple(mistakes)), True
    # What the object will be also depends on fields that others own, so only the write can tell for sure.
    if change.after is not None:
        return change, True
    after["metadata"] = change.before["metadata"] | after["metadata"]
    return replace(change, after=None if mistakes else after, mistakes=tuple(mistakes)), False


async def _dry_run_in_default_namespace(client: Client, change: ManifestChange) -> ManifestChange:
    """Validates an object whose namespace does not exist yet, by a dry run in `default`."""
    body = _body(change)
    stand_in = body | {"metadata": body["metadata"] | {"namespace": "default"}}
    request = change.target.resource.request(
        "create", namespace="default", body=encode(stand_in), dry_run=True, agent=MANAGER, view="none"
    )
    try:
        await client.send(request)
    except (Invalid, Unavailable):
        raise
    except ApiError:
        pass  # A name that is taken there, or a policy of that namespace, says nothing about this object.
    return replace(change, after=body)


async def _write(client: Client, change: ManifestChange) -> ManifestChange:
    if change.before is not None and encode(change.before) == encode(change.after):
        return change
    try:
        response = await _apply(client, change, force=True)
    except (Unavailable, Unauthorized):
        raise
    except ApiError as error:
        return _refused(change, error)
    before = None if response.code == 201 else change.before or change.after
    written = _accepted(replace(change, before=before), response)
    if change.target.resource.full_name == DEFINITIONS and (problem := await until_served(client, change.target)):
        written = replace(written, mistakes=(change.manifest.mistake((), problem),))
    return replace(written, revision=response.revision if written.outcome != "unchanged" else 0)


async def _find(client: Client, target: Target) -> Json | None:
    with suppress(NotFound):
        return (await fetch(client, target))[0]
    return None


async def _apply(client: Client, change: ManifestChange, *, dry_run: bool = False, force: bool = False) -> Response:
    async def send(body: Json) -> Response:
        how = {"body": encode(body), "field_manager": MANAGER, "field_validation": "Strict", "dry_run": dry_run}
        if not change.target.name:  # Only a create acts on `generateName`.
            return await client.send(change.target.request("create", **how))
        return await client.send(change.target.request("patch", patch_type="apply", force=force, **how))

    try:
        return await send(body := _body(change))
    except Invalid as refusal:
        # A create drops the nulls that a custom resource may not have, and an apply refuses them. Charts have many.
        if not any(cause.message.endswith(': "null"') for cause in refusal.causes):
            raise
        return await send(_without_nulls(body))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if each is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _body(change: ManifestChange) -> Json:
    """The body to send, without server-set metadata. As in kubectl, a resourceVersion stays as a precondition."""
    dropped = {"namespace", *_SERVER_METADATA} - ({"resourceVersion"} if change.before else set())
    metadata = {key: value for key, value in change.manifest.body["metadata"].items() if key not in dropped}
    if change.target.namespace:
        metadata["namespace"] = change.target.namespace
    if isinstance(annotations := metadata.get("annotations"), dict) and LAST_APPLIED in annotations:
        metadata["annotations"] = {key: text for key, text in annotations.items() if key != LAST_APPLIED}
    return _without_string_data(change.manifest.body) | {"metadata": metadata}


def _without_string_data(body: Json) -> Json:
    """Moves a Secret's `stringData` into `data`. It is never stored, so its keys could never be removed."""
    match body:
        case {"apiVersion": "v1", "kind": "Secret", "stringData": dict(texts), **rest}:
            if isinstance(data := rest.get("data") or {}, dict) and all(isinstance(t, str) for t in texts.values()):
                encoded = {key: b64encode(text.encode()).decode() for key, text in texts.items()}
                return {"apiVersion": "v1", "kind": "Secret", **rest, "data": data | encoded}
    return body


def _accepted(change: ManifestChange, response: Response) -> ManifestChange:
    warnings = tuple(dict.fromkeys([*change.warnings, *response.warnings]))
    return replace(change, after=response.json(), warnings=warnings, mistakes=())


def _refused(change: ManifestChange, error: ApiError) -> ManifestChange:
    manifest = change.manifest
    if isinstance(error, Invalid) and error.causes:
        mistakes = [manifest.mistake_in(cause.field, cause.message) for cause in error.causes]
    elif error.message.startswith("failed to create typed patch object"):
        found = re.findall(
            r"(?:\): |\n  )\.(\S+): (.*)", error.message.replace("field not declared in schema", "unknown field")
        )
        mistakes = [manifest.mistake_in(path, problem) for path, problem in found] or [
            manifest.mistake((), error.message)
        ]
    elif isinstance(error, NotFound) and (error.details or {}).get("kind") == "namespaces":
        mistakes = [manifest.mistake(("metadata", "namespace"), error.message)]
    elif isinstance(error, Conflict) and "resourceVersion" in manifest.body["metadata"]:
        problem = "the object has changed since this was saved; remove the field to overwrite it"
        mistakes = [manifest.mistake(("metadata", "resourceVersion"), problem)]
    else:
        mistakes = [manifest.mistake((), error.message)]
    return replace(change, after=None, taken=(), mistakes=tuple(mistakes))


def _taken_fields(conflict: Conflict) -> Iterable[TakenField]:
    for cause in conflict.causes:
        if cause.reason == "FieldManagerConflict" and (who := _CONFLICTING_MANAGER.match(cause.message)):
            yield TakenField(cause.field.removeprefix("."), who[1], who[2] or "")


def _user_fields(obj: Json, ours: list[Json]) -> Json:
    metadata = {key: value for key, value in obj["metadata"].items() if key not in _SERVER_METADATA}
    if "managedFields" in obj["metadata"]:  # Controllers keep their notes in annotations.
        annotations = metadata.pop("annotations", {})
        names = {name for fields in ours for name in fields.get("f:annotations", ())}
        if kept := {key: value for key, value in annotations.items() if f"f:{key}" in names}:
            metadata["annotations"] = kept
    return {key: value for key, value in obj.items() if key != "status"} | {"metadata": metadata}
