"""Reads all of a cluster's objects, at one revision."""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from typing import IO

from minikube_py.actions.manifests.custom_kinds import DEFINITIONS
from minikube_py.actions.snapshot.builtin import is_clusters_own, is_default
from minikube_py.actions.snapshot.file import check_limits
from minikube_py.actions.targets import Target, items_of
from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import Forbidden, NotFound, Unavailable
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery

_PAGE = 500


async def download(client: Client, lines: IO[bytes]) -> None:
    """Writes each object as a line of JSON. This is fast, so it finishes before the revision is compacted."""
    first = (await client.send(Target(Namespace.RESOURCE).request("list", view="metadata", limit=1))).json()
    revision = first["metadata"]["resourceVersion"]
    kinds = (await Discovery.load(client)).preferred("list", "create")
    kinds = [each for each in kinds if each.full_name != "events.events.k8s.io"]  # The same as the core group's.
    kinds.sort(key=lambda each: (each.namespaced, each.plural == "events"))
    try:
        defined = [parse(each)["metadata"]["name"] async for each in _stored(client, DEFINITIONS, revision)]
    except (NotFound, Forbidden):  # It is not mkp's server, so there are only lists.
        sources = [_listed(client, each, revision) for each in kinds]
    else:
        names = dict.fromkeys([DEFINITIONS, *(each.full_name for each in kinds), *defined])
        sources = [_stored(client, each, revision) for each in names]
    count = size = 0
    for source in sources:
        async for line in source:
            check_limits(count := count + 1, size := size + lines.write(line + b"\n"))


def objects_to_save(lines: IO[bytes]) -> Iterator[Json]:
    lines.seek(0)
    return (obj for obj in map(parse, lines) if not is_clusters_own(obj))


async def pages(client: Client, target: Target, **options: str) -> AsyncIterator[Json]:
    """The objects of a list that may be too long to hold at once."""
    while True:
        page = (await client.send(target.request("list", limit=_PAGE, **options))).json()
        for obj in items_of(target, page):
            yield obj
        if not (token := page["metadata"].get("continue")):
            return
        options = {"view": options.get("view", ""), "continue_token": token}


async def stored_objects(client: Client, resource: Resource) -> AsyncIterator[Json]:
    async for line in _stored(client, resource.full_name, ""):
        yield parse(line)


async def _listed(client: Client, resource: Resource, revision: str) -> AsyncIterator[bytes]:
    async for obj in pages(client, Target(resource), resource_version=revision, resource_version_match="Exact"):
        if not is_default(obj):
            yield encode(obj)


async def _stored(client: Client, resource: str, revision: str) -> AsyncIterator[bytes]:
    request = Request(
        verb="get", path="/stored", resource_version=revision, parameters={"resource": resource}, agent=client.agent
    )
    rest = b""
    async with aclosing(client.transport.stream(request)) as pieces:
        async for piece in pieces:
            *lines, rest = (rest + piece).split(b"\n")
            for line in lines:
                if not line:
                    return
                yield line
    raise Unavailable(f"the server stopped before it had sent all {resource}")
