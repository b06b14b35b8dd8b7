"""Sends a plan's objects to the server, which stores all of them or none."""

import re
from collections.abc import Iterator
from uuid import uuid4

from minikube_py.api.codec import encode
from minikube_py.api.errors import Cause, Invalid
from minikube_py.api.messages import MAX_REQUEST_BYTES, Request
from minikube_py.client import Client
from minikube_py.explain.manifests import BadManifests, Mistake
from minikube_py.explain.snapshot.planning import Located
from minikube_py.explain.targets import Target

_PART_BYTES = 192 * 1024  # So small that it cannot hold more values than one request may.
_INDEXED = re.compile(r"\[(\d+)\]\.?(.*)", re.DOTALL)


async def restore(client: Client, objects: Located) -> list[Target]:
    """Gives the Services that got new addresses. Raises `BadManifests`."""
    bodies = [encode(manifest.body) for _, manifest in objects]
    if large := [each for (_, each), body in zip(objects, bodies, strict=True) if len(body) + 2 > MAX_REQUEST_BYTES]:
        raise BadManifests(each.mistake((), f"it is larger than {MAX_REQUEST_BYTES >> 20} MiB") for each in large)
    load = str(uuid4())
    for start, end in _parts(bodies):
        parameters = {"load": load, "from": str(start), "more": str(end < len(bodies)).lower()}
        body = b"[%s]" % b",".join(bodies[start:end])
        request = Request(verb="create", path="/restore", body=body, parameters=parameters, agent=client.agent)
        try:
            answer = (await client.send(request)).json()
        except Invalid as error:
            raise BadManifests(_mistake(cause, objects) for cause in error.causes) from None
    return [objects[index][0] for index in answer["readdressed"]]


def _parts(bodies: list[bytes]) -> Iterator[tuple[int, int]]:
    start = size = 0
    for index, body in enumerate(bodies):
        if size and size + len(body) > _PART_BYTES:
            yield start, index
            start, size = index, 0
        size += len(body)
    yield start, len(bodies)


def _mistake(cause: Cause, objects: Located) -> Mistake:
    found = _INDEXED.fullmatch(cause.field)
    assert found is not None
    return objects[int(found[1])][1].mistake_in(found[2], cause.message)
