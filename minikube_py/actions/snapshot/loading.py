"""Sends a plan's objects to the server, which stores all of them or none."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from uuid import uuid4

from minikube_py.actions.manifests.documents import BadManifests, Mistake
from minikube_py.actions.snapshot.planning import ObjectsToLoad
from minikube_py.actions.targets import Target
from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import MAX_REQUEST_BYTES, Request
from minikube_py.api.meta.errors import Cause, Invalid
from minikube_py.client import Client

_PART_BYTES = 512 * 1024
_INDEXED = re.compile(r"\[(\d+)\]\.?(.*)", re.DOTALL)


class Notes(NamedTuple):
    readdressed: list[Target]
    outdated: list[Target]  # They would be refused if they were new.
    pruned: list[Target]  # They had fields that the cluster's own definition lacks.


async def restore(client: Client, objects: ObjectsToLoad) -> Notes:
    """Sends the objects in parts, and returns what the server adjusted. Raises `BadManifests`."""
    load, count = {"load": str(uuid4()), "saved": str(objects.is_as_saved).lower()}, len(objects.targets)
    for start, bodies in _parts(objects):
        parameters = load | {"from": str(start), "more": str(start + len(bodies) < count).lower()}
        body = b"[%s]" % b",".join(bodies)
        request = Request(verb="create", path="/restore", body=body, parameters=parameters, agent=client.agent)
        try:
            answer = (await client.send(request)).json()
        except Invalid as error:
            raise BadManifests(_mistake(cause, objects) for cause in error.causes) from None
    return Notes(*([objects.targets[index] for index in answer.get(note, ())] for note in Notes._fields))


def _parts(objects: ObjectsToLoad) -> Iterator[tuple[int, list[bytes]]]:
    bodies: list[bytes] = []
    start = size = 0
    for index, manifest in enumerate(objects.manifests):
        if len(body := encode(manifest.body)) + 2 > MAX_REQUEST_BYTES:
            raise BadManifests([manifest.mistake((), f"it is larger than {MAX_REQUEST_BYTES >> 20} MiB")])
        if bodies and size + len(body) > _PART_BYTES:
            yield start, bodies
            start, size, bodies = index, 0, []
        bodies.append(body)
        size += len(body)
    yield start, bodies


def _mistake(cause: Cause, objects: ObjectsToLoad) -> Mistake:
    found = _INDEXED.fullmatch(cause.field)
    assert found is not None
    return objects.manifests[int(found[1])].mistake_in(found[2], cause.message)
