"""Writes that change part of an object and leave the rest to others."""

from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, is_same, to_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object
from minikube_py.client import Client
from minikube_py.client.client import read_whole
from minikube_py.client.unknown_fields import with_unnamed_fields

_PARTS = ("metadata", "spec", "status")  # A part that has not changed need not be turned into JSON.


async def save_changes(
    client: Client, old: Object, new: Object, *, subresource: str = "", guarded: bool = False
) -> None:
    """Sends the difference, if there is one, as a merge patch.

    That is right for fields that only the caller writes. A list that others write too, such as the finalizers,
    needs `guarded`: the patch is then refused with `Conflict` if the object has changed at all.
    """
    if is_same(old, new):
        return
    blank = type(old)() if old.SCHEMA else old  # A user's type may have fields without defaults.
    same = {part: getattr(blank, part) for part in _PARTS if is_same(getattr(old, part, 0), getattr(new, part, 1))}
    if not (patch := _difference(to_dict(replace(old, **same)), to_dict(replace(new, **same)))):
        return
    meta = old.metadata
    if not old.SCHEMA and (lists := list(_lists_of_objects(patch))):
        # A merge patch replaces a list whole, and its items may have fields that the type does not name.
        whole = with_unnamed_fields(new, await read_whole(client, type(old), meta.name, meta.namespace) or {})
        for *parents, name in lists:
            reduce(getitem, parents, patch)[name] = reduce(getitem, parents, whole)[name]
    guard = {"resourceVersion": meta.resource_version} if guarded else {"uid": meta.uid}
    patch["metadata"] = patch.get("metadata", {}) | guard
    options = {"name": meta.name, "subresource": subresource, "patch_type": "merge", "view": "none"}
    await client.send(client.request("patch", type(old), meta.namespace, body=encode(patch), **options))


def _lists_of_objects(patch: Json, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for name, value in patch.items():
        if isinstance(value, dict) and (path or name != "metadata"):
            yield from _lists_of_objects(value, (*path, name))
        elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
            yield *path, name


def _difference(old: Json, new: Json, parent: str = "") -> Json:
    patch: dict[str, Any] = {}
    for name, value in new.items():
        if not is_same(value, before := old.get(name)):
            are_maps = isinstance(before, dict) and isinstance(value, dict)
            patch[name] = _difference(old[name], value, name) if are_maps else value
    for name in old.keys() - new.keys():
        # A map that became empty is left out of the JSON, but entries that others added to it must stay.
        patch[name] = dict.fromkeys(old[name]) if parent == "metadata" and name in ("labels", "annotations") else None
    return patch
