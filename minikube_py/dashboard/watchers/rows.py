"""Reduces Watchers and the objects around them to what their pages show."""

from collections.abc import Callable

from minikube_py.api.addons.watchers_v1 import (
    RUNS_FAIL,
    Interception,
    InterceptionStatus,
    Runbook,
    WatchedCluster,
    Watcher,
)
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.api.meta.times import Time
from minikube_py.api.rules.nodes import RUNS_PROCESSES
from minikube_py.api.rules.watchers import run_state, runbook_of, state_of
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import ServiceAccount
from minikube_py.api.types.meta_v1 import Condition

TITLE = "mkp.local/title"  # The name as it was typed, if that is no valid name.


def _editable(obj: Json) -> Json:
    metadata = obj["metadata"]
    state = state_of([from_dict(Condition, each) for each in obj.get("status", {}).get("conditions", ())])
    return {
        "title": metadata.get("annotations", {}).get(TITLE, ""),
        "generation": metadata.get("generation", 0),
        "spec": obj["spec"],
        "state": state and {"status": state.status, "reason": state.reason, "message": state.message},
    }


def _watcher(watcher: Json) -> Json:
    status = watcher.get("status", {})
    counts = {name: status.get(name, 0) for name in ("intercepted", "dropped", "errors")}
    troubles = {
        "isFailing": any(each["type"] == RUNS_FAIL for each in status.get("conditions", ())),
        "lastError": status.get("lastError", ""),
        "gaps": len(status.get("missed", ())),
    }
    return _editable(watcher) | counts | troubles


def _cluster(cluster: Json) -> Json:
    return _editable(cluster) | {name: cluster.get("status", {}).get(name, "") for name in ("server", "version")}


def _interception(obj: Json) -> Json:
    interception = from_dict(Interception, obj)
    spec, status = interception.spec, interception.status
    if status.reruns != spec.reruns:  # The status is still that of the run before.
        status = InterceptionStatus(phase="InProgress")
    return {
        "watcher": spec.watcher,
        "cluster": spec.cluster,
        "action": spec.action,
        "about": obj["spec"]["object"] | {"namespace": spec.namespace},
        "time": _epoch(spec.time or interception.metadata.creation_timestamp),
        "runbook": runbook_of(interception).name,
        "reruns": spec.reruns,
        "state": run_state(status),
        "message": status.message,
        "job": status.job,
        "attempts": status.attempts,
        "nextAttempt": _epoch(status.next_attempt),
        "finished": _epoch(status.finished),
        "earlier": [
            {"state": run_state(run), "runbook": run.runbook, "message": run.message, "finished": _epoch(run.finished)}
            for run in interception.status.earlier
        ],
    }


def _epoch(time: Time | None) -> float | None:
    return time.epoch if time else None


FACTS: dict[Resource, Callable[[Json], Json]] = {
    Watcher.RESOURCE: _watcher,
    Runbook.RESOURCE: _editable,
    WatchedCluster.RESOURCE: _cluster,
    Interception.RESOURCE: _interception,
    ServiceAccount.RESOURCE: lambda _: {},
    Lease.RESOURCE: lambda lease: {"runsProcesses": RUNS_PROCESSES in lease["metadata"].get("annotations", {})},
}
