"""The history of objects: each change that is still in the store's log, and the state at a revision."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from minikube_py.actions.targets import Target
from minikube_py.api.meta.errors import Expired, NotFound, Timeout
from minikube_py.api.meta.model import Json
from minikube_py.client import Client
from minikube_py.client.client import read_path
from minikube_py.explain.diff import differences

VERBS = {"ADDED": "created", "MODIFIED": "updated", "DELETED": "deleted"}


class Revision(NamedTuple):
    number: int
    verb: str  # created, updated or deleted.
    writer: str
    user: str  # Empty where none is on record.
    time: float
    diff: list[str]


class History(NamedTuple):
    revisions: list[Revision]
    compacted: int  # The changes up to this revision are forgotten.


async def log_pages(client: Client, limit: int, after: str = "", **parameters: str) -> AsyncIterator[Json]:
    """Reads /history in pages, from a revision up to the one that the store has when the reading starts."""
    end = None
    while True:
        page = await read_path(client, "/history", resource_version=after, limit=limit, parameters=parameters)
        yield page
        end, changes = end or page["revision"], page["changes"]
        if len(changes) < limit or changes[-1]["revision"] >= end:
            return
        after = str(changes[-1]["revision"])


@contextmanager
def history_required() -> Iterator[None]:
    """Explains the `NotFound` with which other clusters answer `log_pages`."""
    try:
        yield
    except NotFound:
        raise ValueError("this cluster is not mkp's, so it keeps no history") from None


async def history_of(client: Client, target: Target) -> History:
    """The changes to every object that has had the target's name, oldest first."""
    resource = target.resource.full_name.replace("events.events.k8s.io", "events")  # Two names for one collection.
    revisions: list[Revision] = []
    compacted = None
    with history_required():
        async for page in log_pages(client, 100, resource=resource, namespace=target.namespace, name=target.name):
            compacted = page["compacted"] if compacted is None else compacted
            revisions += _revisions(target, page["changes"])
    return History(revisions, compacted or 0)


async def listed_at(client: Client, target: Target, revision: int, **options: Any) -> Json:
    """The list or table of the target's objects at a revision. Raises `NotFound` if a named object was not there."""
    request = target.request("list", resource_version=str(revision), resource_version_match="Exact", **options)
    try:
        listed: Json = (await client.send(request)).json()
    except Expired:
        raise ValueError(
            f"revision {revision} has been compacted away: `mkp history TYPE/NAME` shows the revisions that are kept"
        ) from None
    except Timeout as error:
        if any(cause.reason == "ResourceVersionTooLarge" for cause in error.causes):
            raise ValueError(f"the cluster has not reached revision {revision} yet") from None
        raise
    if target.name and not (listed.get("items") or listed.get("rows")):
        missing = NotFound.of(target.resource, target.name)
        raise NotFound(f"{missing.message} at revision {revision}", missing.details)
    return listed


def _revisions(target: Target, changes: list[Json]) -> Iterator[Revision]:
    for change in changes:
        after = None if change["type"] == "DELETED" else change["object"]
        lines = differences(target, change.get("previous"), after)[2:]
        yield Revision(
            change["revision"], VERBS[change["type"]], change["writer"], change["user"], change["time"], lines
        )
