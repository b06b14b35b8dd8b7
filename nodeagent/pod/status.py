"""Computes a pod's status from its record without I/O, like the kubelet's `generateAPIPodStatus`."""

from minikube_py.api import Time, replace
from minikube_py.api.meta.conditions import transition_time
from minikube_py.api.meta.objects import condition_holds, find_condition
from minikube_py.api.meta.times import time_of_second
from minikube_py.api.rules.pods import REJECTED, SHUT_DOWN, is_finished
from minikube_py.api.rules.resize import RESIZE_IN_PROGRESS, RESIZE_PENDING
from minikube_py.api.types.core_v1 import (
    ContainerState,
    ContainerStateRunning,
    ContainerStateTerminated,
    ContainerStateWaiting,
    ContainerStatus,
    HostIP,
    Pod,
    PodCondition,
    PodIP,
    PodStatus,
)

from ..cri import INIT, LOST_MESSAGE, MAIN, SIDECAR, AnyContainer, ContainerRun
from .admission import Refusal
from .lifecycle import has_started_main, is_done, is_initialized, is_terminating
from .record import ContainerRecord, PodRecord

_SHUTDOWN_MESSAGE = "Pod was terminated in response to imminent node shutdown."
DEADLINE_MESSAGE = "Pod was active on the node longer than the specified deadline"

# Whether a condition is true, its reason and its message.
ConditionValue = tuple[bool, str, str]

_TRUE: ConditionValue = (True, "", "")
_NO_STATE = ContainerState()
_NEVER_RAN = ContainerState(
    terminated=ContainerStateTerminated(exit_code=137, reason="ContainerStatusUnknown", message=LOST_MESSAGE)
)


def pod_status(pod: Pod, record: PodRecord, host_ip: str, now: Time) -> PodStatus:
    spec, phase = pod.spec, phase_of(pod, record)
    is_final = phase in ("Succeeded", "Failed")

    def statuses(containers: tuple[AnyContainer, ...]) -> tuple[ContainerStatus, ...]:
        return tuple([container_status(pod, each, record, is_final) for each in containers])

    containers_ready = _containers_ready(record, phase)
    values = {
        "PodReadyToStartContainers": (bool(record.ip) and not is_final, "", ""),
        "Initialized": _initialized(pod, record, phase),
        "Ready": _readiness_gates(pod) if containers_ready[0] else containers_ready,
        "ContainersReady": containers_ready,
        "PodScheduled": _TRUE,
    }
    if record.is_resizing and not is_final:
        values = {RESIZE_IN_PROGRESS: _TRUE} | values
    if record.resize_obstacle and not is_final:
        values = {RESIZE_PENDING: (True, *record.resize_obstacle)} | values
    if phase == "Failed" and any(entry.run and entry.run.was_shut_down for entry in record.containers.values()):
        values = {"DisruptionTarget": (True, SHUT_DOWN, _SHUTDOWN_MESSAGE)} | values
    ours = (*values, RESIZE_PENDING, RESIZE_IN_PROGRESS)
    theirs = (each for each in pod.status.conditions if each.type not in ours)
    reason, message = pod.status.reason, pod.status.message
    if is_final and record.is_past_deadline:
        reason, message = "DeadlineExceeded", DEADLINE_MESSAGE
    elif message.startswith(REJECTED):
        reason = message = ""  # It was about to be refused.
    return replace(
        pod.status,
        observed_generation=pod.metadata.generation,
        phase=phase,
        conditions=(*theirs, *(_condition(pod, kind, value, now) for kind, value in values.items())),
        reason=reason,
        message=message,
        nominated_node_name="",
        host_ip=host_ip,
        host_ips=(HostIP(ip=host_ip),),
        pod_ip=record.ip,
        pod_ips=(PodIP(ip=record.ip),) if record.ip else (),
        start_time=_time(record.accepted),
        init_container_statuses=statuses(spec.init_containers),
        container_statuses=tuple(sorted(statuses(spec.containers), key=lambda each: each.name)),
        ephemeral_container_statuses=statuses(spec.ephemeral_containers),
    )


def rejected_status(pod: Pod, refusal: Refusal, now: Time) -> PodStatus:
    """The status of a pod that its node did not admit. It has no containers to report, and never changes."""
    return PodStatus(
        observed_generation=pod.metadata.generation,
        phase="Failed",
        reason=refusal.reason,
        message=REJECTED + refusal.message,
        qos_class=pod.status.qos_class,
        start_time=now,
    )


def phase_of(pod: Pod, record: PodRecord) -> str:
    if is_finished(pod):
        return pod.status.phase
    mains = [entry for entry in record.containers.values() if entry.role == MAIN]
    if is_terminating(pod, record) and not any(entry.is_running for entry in record.containers.values()):
        return "Succeeded" if all(entry.has_succeeded for entry in mains) and not record.is_past_deadline else "Failed"
    return "Running" if all(entry.run for entry in mains) else "Pending"


def container_status(pod: Pod, container: AnyContainer, record: PodRecord, is_final: bool) -> ContainerStatus:
    entry = record.containers[container.name]
    if (run := entry.run) is None:
        # If the pod ends before it is initialized, containers that were never due stay Waiting.
        was_due = is_final and entry.role == MAIN and not _incomplete(pod, record)
        state = _NEVER_RAN if was_due else ContainerState(waiting=_waiting(pod, container, entry))
        return ContainerStatus(name=container.name, image=container.image, started=False, state=state)
    state, last_state = _state(run), _state(entry.previous)
    is_held_up = entry.restart_at is not None or run.is_outdated or run.image != container.image
    if run.termination and is_held_up and not is_final and not is_done(pod, entry):
        state, last_state = ContainerState(waiting=_waiting(pod, container, entry)), state
    return ContainerStatus(
        name=container.name,
        state=state,
        last_state=last_state,
        ready=_is_ready(entry),
        restart_count=run.number,
        image=run.image,
        image_id=run.image_id,
        container_id=run.id,
        started=run.is_running and run.has_started_up,
        resources=entry.applied,
        allocated_resources=entry.allocated.requests,
    )


def _is_ready(entry: ContainerRecord) -> bool:
    if entry.role == INIT:
        return entry.has_succeeded
    return entry.role in (MAIN, SIDECAR) and entry.run is not None and entry.run.is_running and entry.run.is_ready


def _state(run: ContainerRun | None) -> ContainerState:
    if run is None or run.started is None:
        return _NO_STATE
    if (termination := run.termination) is None:
        return ContainerState(running=ContainerStateRunning(started_at=_time(run.started)))
    return ContainerState(
        terminated=ContainerStateTerminated(
            exit_code=termination.code,
            reason=termination.reason,
            message=termination.message,
            started_at=_time(run.started),
            finished_at=_time(termination.time),
            container_id=run.id,
        )
    )


def _waiting(pod: Pod, container: AnyContainer, entry: ContainerRecord) -> ContainerStateWaiting:
    reason, message = "PodInitializing" if pod.spec.init_containers else "ContainerCreating", ""
    if entry.create_error:
        reason, message = entry.create_error.reason, str(entry.create_error)
    elif entry.pull and entry.pull.error and entry.pull_again_at is None:
        reason, message = "ErrImagePull", entry.pull.error
    elif entry.pull and entry.pull.error:
        reason = "ImagePullBackOff"
        message = f'Back-off pulling image "{container.image}": ErrImagePull: {entry.pull.error}'
    elif entry.restart_at is not None and entry.run and entry.run.image == container.image:
        minutes, seconds = divmod(entry.restart_back_off, 60)
        wait = f"{minutes}m{seconds}s" if minutes else f"{seconds}s"
        reason = "CrashLoopBackOff"
        message = f"back-off {wait} restarting failed container={container.name} pod={full_name(pod)}"
    return ContainerStateWaiting(reason=reason, message=message)


def full_name(pod: Pod) -> str:
    """The pod's name in the form that the kubelet's messages use."""
    return f"{pod.metadata.name}_{pod.metadata.namespace}({pod.metadata.uid})"


def _time(moment: float) -> Time:
    return time_of_second(int(moment))


def _initialized(pod: Pod, record: PodRecord, phase: str) -> ConditionValue:
    if phase == "Succeeded":
        return True, "PodCompleted", ""
    if not (incomplete := _incomplete(pod, record)):
        return _TRUE
    return False, "ContainersNotInitialized", f"containers with incomplete status: [{' '.join(incomplete)}]"


def _incomplete(pod: Pod, record: PodRecord) -> list[str]:
    """The init containers that the pod waits for."""
    names = [each.name for each in pod.spec.init_containers if not is_initialized(record.containers[each.name])]
    is_past_them = names and (has_started_main(record) or condition_holds(pod.status.conditions, "Initialized"))
    return [] if is_past_them else names


def _containers_ready(record: PodRecord, phase: str) -> ConditionValue:
    if phase in ("Succeeded", "Failed"):
        return False, "PodCompleted" if phase == "Succeeded" else "PodFailed", ""
    if unready := [
        name for name, entry in record.containers.items() if entry.role in (MAIN, SIDECAR) and not _is_ready(entry)
    ]:
        return False, "ContainersNotReady", f"containers with unready status: [{' '.join(unready)}]"
    return _TRUE


def _readiness_gates(pod: Pod) -> ConditionValue:
    problems = []
    for gate in pod.spec.readiness_gates:
        if (found := find_condition(pod.status.conditions, gate.condition_type)) is None:
            problems.append(f'corresponding condition of pod readiness gate "{gate.condition_type}" does not exist.')
        elif found.status != "True":
            problems.append(f'the status of pod readiness gate "{found.type}" is not "True", but {found.status}')
    return (False, "ReadinessGatesNotReady", ", ".join(problems)) if problems else _TRUE


def _condition(pod: Pod, kind: str, value: ConditionValue, now: Time) -> PodCondition:
    holds, reason, message = value
    return PodCondition(
        type=kind,
        status=str(holds),
        reason=reason,
        message=message,
        observed_generation=pod.metadata.generation,
        last_transition_time=transition_time(find_condition(pod.status.conditions, kind), str(holds), now),
    )
