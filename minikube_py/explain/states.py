"""The state of a pod, a workload or a node, in a word and a health.

It rests on what `mkp get` prints, on the progress that `mkp rollout status` reports, and on the object's conditions.
The dashboard shows it, and `mkp why` does not call an object well that is not well here.
"""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from minikube_py.actions.rollout import condition, progress
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.rules.jobs import job_status
from minikube_py.api.rules.nodes import STOPPED, readiness
from minikube_py.api.rules.pod_status import pod_status, ready_containers
from minikube_py.api.rules.pods import is_ready
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.core_v1 import Node, Pod

Health = Literal["good", "busy", "bad", "idle"]

_STARTING = re.compile(r"Pending|ContainerCreating|PodInitializing|SchedulingGated|NotReady|Init:\d+/\d+")
_JOB_HEALTHS: dict[str, Health] = {
    "Running": "busy",
    "SuccessCriteriaMet": "busy",
    "Failed": "bad",
    "FailureTarget": "bad",
}
_REPLICATED = {("apps/v1", kind) for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")}
_REPLICATED.add(("v1", "ReplicationController"))


class State(NamedTuple):
    health: Health
    text: str

    @property
    def is_unwell(self) -> bool:
        return self.health in ("busy", "bad")


def state_of(obj: Json) -> State | None:
    """What the object itself says of its state, or None for a kind that has none."""
    if (key := (obj["apiVersion"], obj["kind"])) in _REPLICATED:
        return _replicated_state(obj)
    if key not in _TYPED:
        return None
    kind, state = _TYPED[key]
    return state(from_dict(kind, obj))


def pod_state(pod: Pod) -> State:
    status = pod_status(pod)
    if status == "Terminating" or pod.status.phase == "Succeeded":
        return State("idle", status)
    if status == "Completed" and pod.status.phase == "Failed":  # The word is of its first container alone.
        return State("bad", "Failed")
    if status != "Running":
        return State("busy" if _STARTING.fullmatch(status) else "bad", status)
    ready, wanted = ready_containers(pod).split("/")
    if ready == wanted and is_ready(pod):
        return State("good", status)
    gates = (condition_holds(pod.status.conditions, each.condition_type) for each in pod.spec.readiness_gates)
    # With nothing left to wait for, the pod was marked because its node fell silent.
    return State("bad" if ready == wanted and all(gates) else "busy", "Not ready")


def replica_counts(obj: Json) -> tuple[int, int]:
    """How many of a workload's pods are ready, or for a Job have succeeded, and how many it wants."""
    spec, status = obj["spec"], obj.get("status", {})
    if obj["kind"] == "Job":
        return status.get("succeeded", 0), spec.get("completions", 1)
    if obj["kind"] == "DaemonSet":
        return status.get("numberReady", 0), status.get("desiredNumberScheduled", 0)
    return status.get("readyReplicas", 0), spec.get("replicas", 0)


def _replicated_state(obj: Json) -> State:
    status, rollout, (ready, wanted) = obj.get("status", {}), progress(obj), replica_counts(obj)
    is_done = rollout.done if rollout else ready >= wanted
    if "deletionTimestamp" in obj["metadata"]:
        return State("idle", "Terminating")
    if obj["spec"].get("paused"):
        return State("idle" if is_done else "busy", "Paused")
    if rollout and rollout.failed:
        return State("bad", "Stalled")
    if is_done and not wanted:
        return State("idle", "No node suits" if obj["kind"] == "DaemonSet" else "Scaled to 0")
    if is_done:
        return State("good", "Ready")
    if condition(status, "ReplicaFailure").get("status") == "True":
        return State("bad", "Pods refused")
    updated = status.get("updatedNumberScheduled" if obj["kind"] == "DaemonSet" else "updatedReplicas", 0)
    if obj["kind"] == "Deployment":
        is_rolling = condition(status, "Progressing").get("reason") != "NewReplicaSetAvailable"
    else:
        is_rolling = obj["kind"] in ("StatefulSet", "DaemonSet") and updated < wanted
    return State("busy", "Rolling out" if is_rolling else "Not ready")


def _job_state(job: Job) -> State:
    status = job_status(job)
    return State(_JOB_HEALTHS.get(status, "idle"), status)


def _cron_job_state(cron_job: CronJob) -> State:
    spec, status = cron_job.spec, cron_job.status
    if cron_job.is_deleting:
        return State("idle", "Terminating")
    if spec.suspend:
        return State("idle", "Suspended")
    if status.active:
        return State("good", "Running")
    started, succeeded = status.last_schedule_time, status.last_successful_time
    # A Job that is deleted as it ends may be gone before its success is noted.
    is_noted = spec.job_template.spec.ttl_seconds_after_finished != 0
    if is_noted and started and (not succeeded or succeeded.epoch < started.epoch):
        return State("bad", "Last run failed")
    return State("idle", "Scheduled")


def _node_state(node: Node) -> State:
    is_stopped = node.metadata.annotations.get(STOPPED) == "true"
    if readiness(node) != "True":
        return State("bad", "Stopped" if is_stopped else "Not ready")
    if is_stopped or node.spec.unschedulable:
        return State("busy", "Stopped" if is_stopped else "Cordoned")
    return State("good", "Ready")


_TYPED: dict[tuple[str, str], tuple[type[Any], Callable[[Any], State]]] = {
    ("v1", "Pod"): (Pod, pod_state),
    ("v1", "Node"): (Node, _node_state),
    ("batch/v1", "Job"): (Job, _job_state),
    ("batch/v1", "CronJob"): (CronJob, _cron_job_state),
}
