"""The routes that save and delete Watchers, Runbooks and WatchedClusters."""

from collections.abc import Mapping, Sequence

from aiohttp import web
from msgspec import Struct

from minikube_py.api import ObjectMeta, from_dict
from minikube_py.api.addons.watchers_v1 import RUNBOOK_NAMESPACE, Runbook, WatchedCluster, Watcher
from minikube_py.api.meta.errors import AlreadyExists, ApiError, Cause, Conflict, Invalid
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import controller_reference
from minikube_py.api.types.core_v1 import Secret
from minikube_py.client import Client, KubeconfigError, kubeconfig
from minikube_py.dashboard.calls import CLIENT, body_of, reply, required
from minikube_py.dashboard.watchers.rows import TITLE

routes = web.RouteTableDef()

Editable = Watcher | Runbook | WatchedCluster
_KINDS: dict[str, type[Editable]] = {kind.RESOURCE.kind: kind for kind in (Watcher, Runbook, WatchedCluster)}
_OWNER_LABEL = "mkp.local/secret-of"  # On a Secret that a form made: the UID of the object that it is for.


class _Opened(Struct):
    """Identifies the object that the form opened. The resourceVersion would not do: status updates change it."""

    uid: str
    generation: int


class _Edit(Struct):
    kind: str
    name: str
    spec: Json
    title: str = ""
    editing: _Opened | None = None
    secrets: dict[str, str] = {}  # Values to keep in new Secrets: a webhook's secrets, or a `kubeconfig`.


@routes.put("/api/automation")
async def save(request: web.Request) -> web.Response:
    """Saves the objects in order, once all have passed a dry run. The field of each cause begins with its kind."""
    client, edits = request.app[CLIENT], await body_of(request, list[_Edit])
    if causes := [
        cause._replace(field=f"{edit.kind}.{cause.field}") for edit in edits for cause in await _causes(client, edit)
    ]:
        raise Invalid("; ".join(map(str, causes)), causes=causes)
    for edit in edits:
        await _save(client, edit)
    return reply({})


@routes.delete("/api/automation")
async def delete(request: web.Request) -> web.Response:
    kind = _kind_named(required(request, "kind"))
    await request.app[CLIENT].delete(kind, required(request, "name"), uid=required(request, "uid"))
    return reply({})


def _kind_named(name: str) -> type[Editable]:
    if name not in _KINDS:
        raise ValueError(f"the kind must be one of {', '.join(_KINDS)}")
    return _KINDS[name]


async def _causes(client: Client, edit: _Edit) -> Sequence[Cause]:
    _refer_to(edit, dict.fromkeys(edit.secrets, "not-made-yet"))
    try:
        if edit.kind == WatchedCluster.RESOURCE.kind and (text := edit.secrets.get("kubeconfig")):
            kubeconfig.parse(text.encode(), edit.spec.get("context"))
        await _write(client, edit, dry_run=True)
    except KubeconfigError as error:
        return [Cause("FieldValueInvalid", "spec.kubeconfigSecret", str(error))]
    except AlreadyExists:
        return [Cause("FieldValueDuplicate", "metadata.name", f"there is a {edit.kind} named {edit.name} already")]
    except Invalid as error:
        if not error.causes:
            raise
        return error.causes
    return ()


async def _save(client: Client, edit: _Edit) -> None:
    """Each new value gets a new Secret, so that the object changes with it and is never without one."""
    made: dict[str, str] = {}
    try:
        for name, value in edit.secrets.items():
            metadata = ObjectMeta(generate_name=f"{edit.name}-", namespace=RUNBOOK_NAMESPACE)
            made[name] = (await client.create(Secret(metadata=metadata, data={name: value.encode()}))).metadata.name
        _refer_to(edit, made)
        saved = await _write(client, edit)
    except ApiError:
        for name in made.values():
            await client.delete(Secret, name, RUNBOOK_NAMESPACE)
        raise
    owned = {"labels": {_OWNER_LABEL: saved.metadata.uid}, "ownerReferences": [controller_reference(saved)]}
    for name in made.values():
        await client.patch(Secret, name, {"metadata": owned}, RUNBOOK_NAMESPACE)
    if edit.editing and not isinstance(saved, Watcher):
        await _delete_unused_secrets(client, saved)


def _refer_to(edit: _Edit, secret_names: Mapping[str, str]) -> None:
    """Points the spec at the Secret of each value."""
    for name, secret_name in secret_names.items():
        source = {"name": secret_name, "key": name}
        if edit.kind == WatchedCluster.RESOURCE.kind:
            edit.spec["kubeconfigSecret"] = source
        else:
            edit.spec.setdefault("webhook", {}).setdefault("secrets", {})[name] = source


async def _delete_unused_secrets(client: Client, owner: Runbook | WatchedCluster) -> None:
    if isinstance(owner, WatchedCluster):
        used = {owner.spec.kubeconfig_secret.name}
    else:
        used = {each.name for each in owner.spec.webhook.secrets.values()} if owner.spec.webhook else set()
    owned = await client.list(Secret, RUNBOOK_NAMESPACE, label_selector=f"{_OWNER_LABEL}={owner.metadata.uid}")
    for name in {each.metadata.name for each in owned.items} - used:
        await client.delete(Secret, name, RUNBOOK_NAMESPACE, missing_ok=True)


async def _write(client: Client, edit: _Edit, *, dry_run: bool = False) -> Editable:
    kind, title = _kind_named(edit.kind), {TITLE: edit.title} if edit.title else {}
    if edit.editing is None:
        manifest = {"metadata": {"name": edit.name, "annotations": title}, "spec": edit.spec}
        return await client.create(from_dict(kind, manifest), dry_run=dry_run)
    found = (await client.get(kind, edit.name)).metadata
    if (found.uid, found.generation) != (edit.editing.uid, edit.editing.generation):
        raise Conflict(f'The {edit.kind} "{edit.name}" has changed since this form was opened.')
    annotations = {key: text for key, text in found.annotations.items() if key != TITLE} | title
    patch: list[Json] = [
        {"op": "test", "path": "/metadata/generation", "value": found.generation},
        {"op": "add", "path": "/metadata/annotations", "value": annotations},
        {"op": "replace", "path": "/spec", "value": edit.spec},
    ]
    return await client.patch(kind, edit.name, patch, patch_type="json", dry_run=dry_run)
