"""A workload's earlier pod templates, and the patches that roll it back and restart it."""

from typing import NamedTuple

from minikube_py.actions.targets import Target, fetch
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.meta.annotations import NOT_HANDED_ON, REVISION
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.meta.times import MicroTime
from minikube_py.api.types.meta_v1 import LabelSelector
from minikube_py.client import Client

REPLICA_SETS = Resource("apps/v1", "ReplicaSet", "replicasets")
CONTROLLER_REVISIONS = Resource("apps/v1", "ControllerRevision", "controllerrevisions")
CHANGE_CAUSE = "kubernetes.io/change-cause"
RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"

# Where each kind of workload keeps its history.
RECORDS = {
    "deployments.apps": REPLICA_SETS,
    "statefulsets.apps": CONTROLLER_REVISIONS,
    "daemonsets.apps": CONTROLLER_REVISIONS,
}


class Revision(NamedTuple):
    number: int
    template: Json
    record: Json  # The ReplicaSet or ControllerRevision.

    @property
    def change_cause(self) -> str:
        return annotations_of(self.record).get(CHANGE_CAUSE, "")

    def is_current(self, workload: Json) -> bool:
        return _without_hash(self.template) == _without_hash(workload["spec"]["template"])


def annotations_of(obj: Json) -> dict[str, str]:
    return obj["metadata"].get("annotations") or {}


def revision_number(obj: Json) -> int:
    """The revision of a Deployment or a ReplicaSet, or 0 if it has none."""
    text = annotations_of(obj).get(REVISION, "")
    return int(text) if text.isdecimal() and len(text) < 20 else 0


def selector_of(workload: Json) -> str:
    """A workload's label selector as text. That of a ReplicationController or a Service is a plain map."""
    found = workload.get("spec", {}).get("selector") or {}
    is_plain = all(isinstance(value, str) for value in found.values())
    return str(Selector.of(found if is_plain else from_dict(LabelSelector, found)))


async def controlled_by(client: Client, workload: Json, resource: Resource) -> list[Json]:
    metadata = workload["metadata"]
    candidates = await fetch(client, Target(resource, metadata["namespace"], label_selector=selector_of(workload)))
    return [
        each
        for each in candidates
        for owner in each["metadata"].get("ownerReferences", ())
        if owner.get("controller") and owner["uid"] == metadata["uid"]
    ]


async def history(client: Client, resource: Resource, workload: Json) -> list[Revision]:
    """A workload's revisions, oldest first."""
    records = await controlled_by(client, workload, RECORDS[resource.full_name])
    return sorted(filter(None, map(_revision, records)), key=lambda each: each.number)


def _revision(record: Json) -> Revision | None:
    """Reads a history record. Returns None for a ControllerRevision whose data holds no template."""
    if record["kind"] == REPLICA_SETS.kind:
        return Revision(revision_number(record), record["spec"]["template"], record)
    match record["data"]:
        case {"spec": {"template": dict(patch)}}:
            return Revision(record["revision"], {key: value for key, value in patch.items() if key != "$patch"}, record)
    return None


def pick(revisions: list[Revision], number: int) -> Revision:
    """The revision with this number. 0 means the one before the latest."""
    if not number:
        if len(revisions) < 2:
            raise ValueError("no rollout history found: there is no earlier revision")
        return revisions[-2]
    for revision in revisions:
        if revision.number == number:
            return revision
    known = ", ".join(str(each.number) for each in revisions) or "none"
    raise ValueError(f"unable to find specified revision {number} in history (it has {known})")


def rollback_patch(workload: Json, revision: Revision) -> list[Json]:
    """The JSON patch that restores a revision. A merge patch would keep what the newer template added."""
    patch = [{"op": "replace", "path": "/spec/template", "value": _without_hash(revision.template)}]
    if revision.record["kind"] == REPLICA_SETS.kind:
        kept = {key: value for key, value in annotations_of(workload).items() if key in NOT_HANDED_ON}
        restored = {key: value for key, value in annotations_of(revision.record).items() if key not in NOT_HANDED_ON}
        patch.append({"op": "add", "path": "/metadata/annotations", "value": kept | restored})
    return patch


def restart_patch(now: float) -> Json:
    # To the microsecond, so that two restarts within a second both change the template.
    return {"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: MicroTime.at(now)}}}}}


def _without_hash(template: Json) -> Json:
    metadata = template.get("metadata", {})
    labels = {key: value for key, value in metadata.get("labels", {}).items() if key != "pod-template-hash"}
    return template | {"metadata": metadata | {"labels": labels}}
