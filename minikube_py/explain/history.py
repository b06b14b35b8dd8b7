"""The past of objects: each change that the store's log still has, and the state at a revision."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from minikube_py.actions.targets import Target
from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import Expired, NotFound, Timeout
from minikube_py.api.meta.model import Json
from minikube_py.client import Client
from minikube_py.explain.diff import differences

_VERBS = {"ADDED": "created", "MODIFIED": "updated", "DELETED": "deleted"}


class Revision(NamedTuple):
    number: int
    verb: str  # created, updated or deleted.
    writer: str
    time: float
    diff: list[str]


class History(NamedTuple):
    revisions: list[Revision]
    compacted: int  # The changes up to this revision are forgotten.


async def history_of(client: Client, target: Target) -> History:
    """Of whatever has had the target's name, oldest first."""
    resource = target.resource.full_name.replace("events.events.k8s.io", "events")  # Two names for one collection.
    parameters = {"resource": resource, "namespace": target.namespace, "name": target.name}
    revisions: list[Revision] = []
    compacted = None
    while True:
        after = str(revisions[-1].number) if revisions else ""
        request = Request(
            verb="get", path="/history", resource_version=after, limit=100, parameters=parameters, agent=client.agent
        )
        try:
            page = (await client.send(request)).json()
        except NotFound:
            raise ValueError("this cluster is not mkp's, so it keeps no history") from None
        compacted = page["compacted"] if compacted is None else compacted
        revisions += _revisions(target, page["changes"])
        if len(page["changes"]) < request.limit:
            return History(revisions, compacted)


async def listed_at(client: Client, target: Target, revision: int, **options: Any) -> Json:
    """The list or table of the target's objects as they were. A named one that was not there is `NotFound`."""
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
        before = _without_noise(change["previous"]) if "previous" in change else None
        after = None if change["type"] == "DELETED" else _without_noise(change["object"])
        lines = differences(target, before, after)[2:]
        yield Revision(change["revision"], _VERBS[change["type"]], change["writer"], change["time"], lines)


def _without_noise(obj: Json) -> Json:
    noise = ("managedFields", "resourceVersion")
    return obj | {"metadata": {key: value for key, value in obj["metadata"].items() if key not in noise}}
