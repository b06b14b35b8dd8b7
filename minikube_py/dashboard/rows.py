"""Reduces each object to the few fields that the page's lists show."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from minikube_py.actions.rollout import progress
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.meta.annotations import REVISION
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.nodes import ZONE
from minikube_py.api.rules.pod_status import pod_status, ready_containers, restarting_containers
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.apps_v1 import DaemonSet, Deployment, ReplicaSet, StatefulSet
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.core_v1 import Event, Namespace, Node, Pod, ReplicationController
from minikube_py.dashboard.watchers.rows import FACTS
from minikube_py.explain.events import source_of
from minikube_py.explain.states import pod_state, replica_counts, state_of

_OWN_COLUMNS = {("Name", "string"), ("Age", "string"), ("Age", "date")}


class Source(NamedTuple):
    resource: Resource
    facts: Callable[[Json], Json]
    view: str = ""

    def row(self, obj: Json) -> Json:
        metadata = obj["metadata"]
        return {
            "uid": metadata["uid"],
            "kind": self.resource.kind,
            "resource": self.resource.full_name,
            "namespace": metadata.get("namespace", ""),
            "name": metadata["name"],
            "created": _epoch(metadata["creationTimestamp"]),
            "owner": next((each["uid"] for each in metadata.get("ownerReferences", ())), ""),
        } | self.facts(obj)


def table_row(row: Json) -> Json:
    """A row for any kind, with the columns of `mkp get`. The page shows the name and computes the age itself."""
    cells = [
        [column["name"], cell]
        for column, cell in zip(row["columns"], row["cells"], strict=False)
        if not column.get("priority") and (column["name"], column["type"]) not in _OWN_COLUMNS
    ]
    return {"cells": cells}


def _epoch(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


def _pod(obj: Json) -> Json:
    pod = from_dict(Pod, obj)
    return {
        "state": pod_state(pod),
        "status": pod_status(pod),
        "ready": ready_containers(pod),
        "restarts": sum(each.restart_count for each in restarting_containers(pod)),
        "node": pod.spec.node_name,
        "hasEnded": is_finished(pod),
    }


def _node(node: Json) -> Json:
    status = node.get("status", {})
    return {
        "state": state_of(node),
        "zone": node["metadata"].get("labels", {}).get(ZONE, ""),
        "size": {name: status.get("allocatable", {}).get(name, "0") for name in ("cpu", "memory", "pods")},
    }


def _workload(obj: Json) -> Json:
    spec, rollout, (ready, wanted) = obj["spec"], progress(obj), replica_counts(obj)
    template = spec.get("jobTemplate", obj)["spec"].get("template", {})
    return {
        "state": state_of(obj),
        "ready": ready,
        "wanted": wanted,
        "schedule": spec.get("schedule", ""),
        "images": [each.get("image", "") for each in template.get("spec", {}).get("containers", ())],
        "revision": obj["metadata"].get("annotations", {}).get(REVISION, ""),
        "progress": rollout._asdict() if rollout else {"message": "", "done": ready >= wanted, "failed": False},
    }


def _event(event: Json) -> Json:
    about, series = event.get("involvedObject", {}), event.get("series") or {}
    last = series.get("lastObservedTime") or event.get("lastTimestamp") or event["metadata"]["creationTimestamp"]
    return {
        "warning": event.get("type") == "Warning",
        "reason": event.get("reason", ""),
        "message": event.get("message", ""),
        "about": {key: about.get(key, "") for key in ("apiVersion", "kind", "namespace", "name")},
        "source": source_of(event),
        "count": series.get("count") or event.get("count") or 1,
        "time": _epoch(last),
        "version": event["metadata"]["resourceVersion"],
    }


_WORKLOADS = (Deployment, ReplicaSet, StatefulSet, DaemonSet, ReplicationController, Job, CronJob)

# What every page follows, by the name that the page has for it.
SOURCES = {
    source.resource.plural: source
    for source in (
        Source(Node.RESOURCE, _node),
        Source(Pod.RESOURCE, _pod),
        *(Source(kind.RESOURCE, _workload) for kind in _WORKLOADS),
        Source(Namespace.RESOURCE, lambda _: {}),
        *(Source(resource, facts) for resource, facts in FACTS.items()),
        Source(Event.RESOURCE, _event),
    )
}
