"""The chain of writes that an apply set off, read from the store's log."""

from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from minikube_py.actions.apply import ManifestChange
from minikube_py.actions.rollout import condition
from minikube_py.api.messages import Request
from minikube_py.api.meta.model import Json
from minikube_py.client import Client


class Step(NamedTuple):
    revision: int
    milliseconds: float  # Since the first write.
    writer: str
    verb: str  # created, updated or deleted.
    subject: str
    detail: str


_VERBS = {"ADDED": "created", "MODIFIED": "updated", "DELETED": "deleted"}


async def trace(client: Client, changes: Sequence[ManifestChange]) -> list[Step]:
    """The writes to the applied objects, to all that they own, and within the namespaces that were made.

    Events are left out: they report on the chain, and are not links of it.
    """
    written = [change for change in changes if change.revision and change.after]
    if not written:
        return []
    # The last state of each object in the chain, by UID.
    chain = {change.after["metadata"]["uid"]: change.before for change in written if change.after}
    new_namespaces = {each.target.name for each in written if each.target.resource.full_name == "namespaces"}
    new_namespaces -= {each.target.name for each in written if each.before}
    return await trace_from(client, min(change.revision for change in written), chain, new_namespaces)


async def trace_from(
    client: Client, revision: int, roots: Mapping[str, Json | None], new_namespaces: Collection[str] = ()
) -> list[Step]:
    """`roots` has the objects that the chain starts from, by UID, as they were before that revision."""
    chain = dict(roots)
    steps: list[Step] = []
    began = None
    async for entry in _log(client, after=revision - 1):
        obj, metadata = entry["object"], entry["object"]["metadata"]
        owners = [owner["uid"] for owner in metadata.get("ownerReferences", ())]
        follows = any(uid in chain for uid in (metadata["uid"], *owners)) or metadata.get("namespace") in new_namespaces
        if not follows or obj["kind"] == "Event":
            continue
        began = entry["time"] if began is None else began
        detail = "" if entry["type"] == "DELETED" else ", ".join(_news(chain.get(metadata["uid"]), obj, entry["type"]))
        subject = f"{obj['kind'].lower()}/{metadata['name']}"
        elapsed = (entry["time"] - began) * 1000
        steps.append(Step(entry["revision"], elapsed, entry["writer"], _VERBS[entry["type"]], subject, detail))
        chain[metadata["uid"]] = obj
    return steps


async def _log(client: Client, after: int) -> AsyncIterator[Json]:
    """Up to the revision that the store has when the reading starts."""
    end = None
    while end is None or after < end:
        request = Request(verb="get", path="/history", resource_version=str(after), agent=client.agent)
        page = (await client.send(request)).json()
        end = end or page["revision"]
        for entry in page["changes"]:
            yield entry
        after = page["changes"][-1]["revision"] if page["changes"] else end


def _news(before: Json | None, after: Json, kind: str) -> Iterator[str]:
    """The facts that a write changed, or the state that it left if the one before is not known."""
    if before is None and kind == "MODIFIED":
        state = list(_news(None, after, "ADDED"))
        yield "terminating" if "terminating" in state else f"now {', '.join(state) or 'changed'}"
        return
    was, now = _facts(before) if before else {}, _facts(after)
    changed = [name for name, value in now.items() if was.get(name) != value and (value or was.get(name))]
    for name in changed:
        if isinstance(value := now[name], bool):
            yield name if value else f"not {name}"
        else:
            yield f"{name} {was[name]} -> {value}" if name in was else f"{name} {value}"
    if before:
        yield from _other_parts(before, after, anything=not changed)


def _facts(obj: Json) -> dict[str, Any]:
    spec, status = obj.get("spec") or {}, obj.get("status") or {}
    facts: dict[str, Any] = {"terminating": "deletionTimestamp" in obj["metadata"]}
    if obj["kind"] == "Pod":
        scheduled = condition(status, "PodScheduled")
        facts |= {
            "unschedulable": scheduled.get("reason") == "Unschedulable",
            "bound to": spec.get("nodeName"),
            "phase": status.get("phase"),
            "ready": condition(status, "Ready").get("status") == "True",
        }
    elif "replicas" in spec:
        counts = {"pods": "replicas", "updated": "updatedReplicas", "available": "availableReplicas"}
        facts |= {"replicas": spec["replicas"]} | {name: status.get(field, 0) for name, field in counts.items()}
    return {name: value for name, value in facts.items() if value is not None}


def _other_parts(before: Json, after: Json, *, anything: bool) -> Iterator[str]:
    """A new pod template is always news; with `anything`, so is whichever part has changed."""
    if (before.get("spec") or {}).get("template") != (after.get("spec") or {}).get("template"):
        yield "new pod template"
    elif anything:
        yield from (part for part in after if part != "metadata" and before.get(part) != after[part])
        for part in ("labels", "annotations", "finalizers", "ownerReferences"):
            if before["metadata"].get(part) != after["metadata"].get(part):
                yield part
