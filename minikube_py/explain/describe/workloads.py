"""Describes Deployments, ReplicaSets, StatefulSets and DaemonSets."""

from collections import Counter

from minikube_py.actions.revisions import controlled_by, history, selector_of
from minikube_py.api.meta.model import Json
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Client
from minikube_py.explain.describe.lines import (
    NONE,
    Line,
    Lines,
    conditions,
    controller,
    date,
    identity,
    indented,
    labels_and_annotations,
    listed,
    pairs,
    present,
    section,
)
from minikube_py.explain.describe.pods import template


async def deployment(client: Client, obj: Json, now: float) -> list[Line]:
    metadata, spec, status = obj["metadata"], obj["spec"], obj.get("status", {})
    fields = ("updatedReplicas", "replicas", "availableReplicas", "unavailableReplicas")
    counts = "{} updated | {} total | {} available | {} unavailable".format(*(status.get(each, 0) for each in fields))
    lines: list[Line] = [
        *identity(metadata),
        ("CreationTimestamp:", date(metadata["creationTimestamp"])),
        *labels_and_annotations(metadata),
        ("Selector:", selector_of(obj)),
        ("Replicas:", f"{spec['replicas']} desired | {counts}"),
        ("StrategyType:", spec["strategy"]["type"]),
        ("MinReadySeconds:", spec.get("minReadySeconds", 0)),
    ]
    if bounds := spec["strategy"].get("rollingUpdate"):
        lines.append(
            ("RollingUpdateStrategy:", "{maxUnavailable} max unavailable, {maxSurge} max surge".format(**bounds))
        )
    lines += [*template(spec["template"]), *conditions(status, "type", "status", "reason")]
    revisions = await history(client, Deployment.RESOURCE, obj)
    for title, current in (("OldReplicaSets:", False), ("NewReplicaSet:", True)):
        sets = [_summary(each.record) for each in revisions if each.is_current(obj) == current]
        lines.append((title, ", ".join(sets) or NONE))
    return lines


def _summary(replica_set: Json) -> str:
    counts = f"{replica_set['status'].get('replicas', 0)}/{replica_set['spec']['replicas']}"
    return f"{replica_set['metadata']['name']} ({counts} replicas created)"


async def replica_set(client: Client, obj: Json, now: float) -> list[Line]:
    metadata, spec, status = obj["metadata"], obj["spec"], obj.get("status", {})
    return [
        *identity(metadata),
        ("Selector:", selector_of(obj)),
        *labels_and_annotations(metadata),
        *controller(metadata),
        ("Replicas:", f"{status.get('replicas', 0)} current / {spec['replicas']} desired"),
        await _pods_status(client, obj),
        *template(spec["template"]),
        *conditions(status, "type", "status", "reason"),
    ]


async def stateful_set(client: Client, obj: Json, now: float) -> list[Line]:
    metadata, spec, status = obj["metadata"], obj["spec"], obj.get("status", {})
    strategy = spec["updateStrategy"]
    claims = (line for each in spec.get("volumeClaimTemplates", ()) for line in _claim_template(each))
    return [
        *identity(metadata),
        ("CreationTimestamp:", date(metadata["creationTimestamp"])),
        ("Selector:", selector_of(obj)),
        *labels_and_annotations(metadata),
        ("Replicas:", f"{spec['replicas']} desired | {status.get('replicas', 0)} total"),
        ("Update Strategy:", strategy["type"]),
        *indented(present(strategy.get("rollingUpdate", {}), partition="Partition")),
        await _pods_status(client, obj),
        *template(spec["template"]),
        *section("Volume Claims", claims, empty=NONE),
    ]


def _claim_template(claim: Json) -> Lines:
    metadata, spec = claim.get("metadata", {}), claim["spec"]
    yield "Name:", metadata.get("name", "")
    yield "StorageClass:", spec.get("storageClassName", "")
    yield from listed("Labels", pairs(metadata.get("labels")))
    yield from listed("Annotations", pairs(metadata.get("annotations")))
    yield "Capacity:", spec["resources"]["requests"]["storage"]
    yield "Access Modes:", f"[{' '.join(spec['accessModes'])}]"


async def daemon_set(client: Client, obj: Json, now: float) -> list[Line]:
    metadata, spec, status = obj["metadata"], obj["spec"], obj.get("status", {})
    counts = {
        "Desired Number of Nodes Scheduled": "desiredNumberScheduled",
        "Current Number of Nodes Scheduled": "currentNumberScheduled",
        "Number of Nodes Scheduled with Up-to-date Pods": "updatedNumberScheduled",
        "Number of Nodes Scheduled with Available Pods": "numberAvailable",
        "Number of Nodes Misscheduled": "numberMisscheduled",
    }
    return [
        *identity(metadata),
        ("Selector:", selector_of(obj)),
        ("Node-Selector:", ",".join(pairs(spec["template"]["spec"].get("nodeSelector"))) or NONE),
        *labels_and_annotations(metadata),
        *((f"{title}: {status.get(field, 0)}",) for title, field in counts.items()),
        await _pods_status(client, obj),
        *template(spec["template"]),
    ]


async def _pods_status(client: Client, obj: Json) -> Line:
    phases = Counter(pod["status"].get("phase") for pod in await controlled_by(client, obj, Pod.RESOURCE))
    counts = "{} Running / {} Waiting / {} Succeeded / {} Failed"
    return "Pods Status:", counts.format(*(phases[each] for each in ("Running", "Pending", "Succeeded", "Failed")))
