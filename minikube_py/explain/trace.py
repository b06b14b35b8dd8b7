"""The chain of writes that an apply caused, read from the store's log."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from minikube_py.actions.apply import ManifestChange
from minikube_py.actions.rollout import condition
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import group_of
from minikube_py.client import Client
from minikube_py.explain.history import VERBS, log_pages

_MOST_FIELDS = 8
_LONGEST_VALUE = 40


class TracedWrite(NamedTuple):
    revision: int
    milliseconds: float  # Since the first write.
    writer: str
    user: str
    verb: str  # created, updated or deleted.
    subject: str
    detail: str


async def trace(client: Client, changes: Sequence[ManifestChange]) -> list[TracedWrite]:
    """The writes to the applied objects, to all that they own, and within the namespaces that were made.

    Events are left out: they report on the writes and cause none.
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
) -> list[TracedWrite]:
    """The chain from a revision on. `roots` holds the objects it starts from, by UID, as they were before."""
    chain = dict(roots)
    steps: list[TracedWrite] = []
    began = None
    pages = log_pages(client, 1000, after=str(revision - 1))
    async for entry in (entry async for page in pages for entry in page["changes"]):
        obj, metadata = entry["object"], entry["object"]["metadata"]
        owners = [owner["uid"] for owner in metadata.get("ownerReferences", ())]
        follows = any(uid in chain for uid in (metadata["uid"], *owners)) or metadata.get("namespace") in new_namespaces
        if not follows or obj["kind"] == "Event":
            continue
        began = entry["time"] if began is None else began
        changed = () if entry["type"] == "DELETED" else _changes_in(chain.get(metadata["uid"]), obj, entry["type"])
        detail = ", ".join(changed)
        subject = f"{obj['kind'].lower()}/{metadata['name']}"
        elapsed = (entry["time"] - began) * 1000
        who = entry["writer"], entry["user"]
        steps.append(TracedWrite(entry["revision"], elapsed, *who, VERBS[entry["type"]], subject, detail))
        chain[metadata["uid"]] = obj
    return steps


def _changes_in(before: Json | None, after: Json, kind: str) -> Iterator[str]:
    """Describes what a write changed, or the state that it left if the earlier state is unknown."""
    if before is None and kind == "MODIFIED":
        state = list(_changes_in(None, after, "ADDED"))
        yield "terminating" if "terminating" in state else f"now {', '.join(state) or 'changed'}"
        return
    was, now = _key_fields(before) if before else {}, _key_fields(after)
    changed = [name for name, value in now.items() if was.get(name) != value and (value or was.get(name))]
    for name in changed:
        if isinstance(value := now[name], bool):
            yield name if value else f"not {name}"
        else:
            yield f"{name} {was[name]} -> {value}" if name in was else f"{name} {value}"
    if before:
        yield from _other_parts(before, after, anything=not changed)


def _key_fields(obj: Json) -> dict[str, Any]:
    spec, status = ({}, {}) if _is_custom(obj) else (obj.get("spec") or {}, obj.get("status") or {})
    fields: dict[str, Any] = {"terminating": "deletionTimestamp" in obj["metadata"]}
    if (obj["apiVersion"], obj["kind"]) == ("v1", "Pod"):
        scheduled = condition(status, "PodScheduled")
        fields |= {
            "unschedulable": scheduled.get("reason") == "Unschedulable",
            "bound to": spec.get("nodeName"),
            "phase": status.get("phase"),
            "ready": condition(status, "Ready").get("status") == "True",
        }
    elif "replicas" in spec:
        counts = {"pods": "replicas", "updated": "updatedReplicas", "available": "availableReplicas"}
        fields |= {"replicas": spec["replicas"]} | {name: status.get(field, 0) for name, field in counts.items()}
    return {name: value for name, value in fields.items() if value is not None}


def _is_custom(obj: Json) -> bool:
    """Whether it is outside the groups of Secrets and workloads, which are the only ones without a dot."""
    return "." in group_of(obj["apiVersion"])


def _other_parts(before: Json, after: Json, *, anything: bool) -> Iterator[str]:
    """Names a new pod template and, with `anything`, every other part of the object that changed."""
    if _is_custom(after):
        fields = list(_changed_fields("", before | {"metadata": None}, after | {"metadata": None}))
        yield from fields[:_MOST_FIELDS]
        yield from [f"and {len(fields) - _MOST_FIELDS} more"] * (len(fields) > _MOST_FIELDS)
    elif (before.get("spec") or {}).get("template") != (after.get("spec") or {}).get("template"):
        yield "new pod template"
        return
    elif anything:
        yield from (part for part in after if part != "metadata" and before.get(part) != after[part])
    for part in ("labels", "annotations", "finalizers", "ownerReferences") if anything else ():
        if before["metadata"].get(part) != after["metadata"].get(part):
            yield part


def _changed_fields(path: str, before: object, after: object) -> Iterator[str]:
    """Each field that differs, with its values if they are short."""
    if isinstance(after, dict) and isinstance(was := {} if before is None else before, dict) and (was or after):
        for name in was | after:
            yield from _changed_fields(f"{path}.{name}".removeprefix("."), was.get(name), after.get(name))
    elif (old := encode(before).decode()) != (new := encode(after).decode()):
        is_short = max(len(old), len(new)) <= _LONGEST_VALUE
        values = "removed" if after is None else "" if not is_short else new if before is None else f"{old} -> {new}"
        yield f"{path} {values}".rstrip()
