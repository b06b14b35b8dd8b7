"""Deleting objects, and waiting until they are gone."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import aclosing
from typing import NamedTuple

from minikube_py.actions.apply import wave_of
from minikube_py.actions.follow import follow
from minikube_py.actions.targets import Target
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import ApiError, Unauthorized, Unavailable
from minikube_py.api.meta.model import Json
from minikube_py.api.types.meta_v1 import DeleteOptions
from minikube_py.client import Client


class Deletion(NamedTuple):
    target: Target
    lingering: Json | None = None  # The object, if a grace period or a finalizer may still hold it.
    error: ApiError | None = None


async def delete_all(client: Client, targets: Sequence[Target], options: DeleteOptions) -> list[Deletion]:
    """Deletes in the reverse of apply's waves, so that a namespace does not take its objects first."""
    done: dict[Target, Deletion] = {}
    for wave in sorted(set(map(wave_of, targets)), reverse=True):
        members = dict.fromkeys(target for target in targets if wave_of(target) == wave)
        for deletion in await asyncio.gather(*(_delete(client, target, options) for target in members)):
            done[deletion.target] = deletion
    return [done[target] for target in dict.fromkeys(targets)]


async def _delete(client: Client, target: Target, options: DeleteOptions) -> Deletion:
    try:
        answer = (await client.send(target.request("delete", body=encode(options)))).json()
    except (Unavailable, Unauthorized):
        raise
    except ApiError as error:
        return Deletion(target, error=error)
    return Deletion(target, None if answer.get("kind") == "Status" else answer)


class PendingDeletions:
    """Deleted objects that still exist. An object that is recreated has another UID, so it counts as gone."""

    def __init__(self, deletions: Iterable[Deletion]) -> None:
        self._left: dict[Target, dict[str, Json]] = defaultdict(dict)
        for target, obj, _ in deletions:
            if obj is not None:
                self._left[target._replace(name="")][obj["metadata"]["uid"]] = obj

    async def wait(self, client: Client) -> None:
        async with asyncio.TaskGroup() as tasks:
            for collection in self._left:
                tasks.create_task(self._wait_until_gone(client, collection))

    def remaining(self) -> list[tuple[Target, str]]:
        """What is still there, and what holds it."""
        return [
            (each.of(obj), _why_still_there(obj)) for each, left in self._left.items() for obj in list(left.values())
        ]

    async def _wait_until_gone(self, client: Client, collection: Target) -> None:
        async with aclosing(follow(client, collection)) as batches:
            present = {obj["metadata"]["uid"]: obj for _, obj in await anext(batches)}
            left = self._left[collection] = {uid: present[uid] for uid in self._left[collection] if uid in present}
            while left:
                for kind, obj in await anext(batches):
                    if kind == "DELETED":
                        left.pop(obj["metadata"]["uid"], None)
                    elif obj["metadata"]["uid"] in left:
                        left[obj["metadata"]["uid"]] = obj


def _why_still_there(obj: Json) -> str:
    if finalizers := obj["metadata"].get("finalizers"):
        return f"it waits for the finalizers {', '.join(finalizers)}"
    if obj["kind"] == "Namespace":
        causes = [each["message"] for each in obj.get("status", {}).get("conditions", ()) if each["status"] == "True"]
        return "; ".join(causes) or "it is being emptied"
    return "it is still terminating"
