"""Reduces each object to the few fields that the page's lists show."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from minikube_py.actions.rollout import condition, progress
from minikube_py.api.meta.annotations import REVISION
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.nodes import STOPPED, ZONE
from minikube_py.api.types.apps_v1 import DaemonSet, Deployment, ReplicaSet, StatefulSet
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.core_v1 import Event, Namespace, Node, Pod, ReplicationController
from minikube_py.dashboard.watchers.rows import FACTS
from minikube_py.explain.events import source_of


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
    """A row for any kind, with the columns of `mkp get`. The page computes the age itself."""
    shown = [each["name"] for each in row["columns"] if not each.get("priority")]
    cells = [[name, value] for name, value in _cells(row).items() if name in shown and name not in ("Name", "Age")]
    return {"cells": cells, "version": row["metadata"]["resourceVersion"]}


def _cells(row: Json) -> Json:
    return {column["name"]: cell for column, cell in zip(row["columns"], row["cells"], strict=False)}


def _epoch(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


def _pod(row: Json) -> Json:
    """A pod's fields, taken from its table row so that the status is the one that kubectl shows."""
    cells = _cells(row)
    return {
        "status": cells["Status"],
        "ready": cells["Ready"],
        "restarts": int(str(cells["Restarts"]).split()[0]),
        "node": cells["Node"].replace("<none>", ""),
    }


def _node(node: Json) -> Json:
    status = node.get("status", {})
    return {
        "ready": condition(status, "Ready").get("status") == "True",
        "stopped": node["metadata"].get("annotations", {}).get(STOPPED) == "true",
        "cordoned": node.get("spec", {}).get("unschedulable", False),
        "zone": node["metadata"].get("labels", {}).get(ZONE, ""),
        "size": {name: status.get("allocatable", {}).get(name, "0") for name in ("cpu", "memory", "pods")},
    }


def _workload(obj: Json) -> Json:
    spec, status, state = obj["spec"], obj.get("status", {}), progress(obj)
    template = spec.get("jobTemplate", obj)["spec"].get("template", {})
    if obj["kind"] == "Job":
        ready, wanted = status.get("succeeded", 0), spec.get("completions", 1)
    elif obj["kind"] == "DaemonSet":
        ready, wanted = status.get("numberReady", 0), status.get("desiredNumberScheduled", 0)
    else:
        ready, wanted = status.get("readyReplicas", 0), spec.get("replicas", 0)
    return {
        "ready": ready,
        "wanted": wanted,
        "schedule": spec.get("schedule", ""),
        "images": [each.get("image", "") for each in template.get("spec", {}).get("containers", ())],
        "revision": obj["metadata"].get("annotations", {}).get(REVISION, ""),
        "progress": state._asdict() if state else {"message": "", "done": ready >= wanted, "failed": False},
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
        Source(Pod.RESOURCE, _pod, view="table"),
        *(Source(kind.RESOURCE, _workload) for kind in _WORKLOADS),
        Source(Namespace.RESOURCE, lambda _: {}),
        *(Source(resource, facts) for resource, facts in FACTS.items()),
        Source(Event.RESOURCE, _event),
    )
}
