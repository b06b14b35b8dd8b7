"""A pod's status, from what exists of it. Pure."""

from minikube_py.api import Time, replace
from minikube_py.api.meta.conditions import transition_time
from minikube_py.api.meta.objects import condition_holds, find_condition
from minikube_py.api.meta.times import time_of_second
from minikube_py.api.rules.pods import is_finished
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

from .cri import AnyContainer, Run
from .lifecycle import has_begun_its_work, has_done_its_part, is_ending, is_over
from .record import INIT, MAIN, SIDECAR, Record, Slot

DEADLINE_MESSAGE = "Pod was active on the node longer than the specified deadline"

# A condition's truth, and if it is false, the reason and the message.
Verdict = tuple[bool, str, str]

_HOLDS: Verdict = (True, "", "")
_NO_STATE = ContainerState()
_NEVER_RAN = ContainerState(
    terminated=ContainerStateTerminated(
        exit_code=137,
        reason="ContainerStatusUnknown",
        message="The container could not be located when the pod was terminated",
    )
)


def pod_status(pod: Pod, record: Record, host_ip: str, now: Time) -> PodStatus:
    spec, phase = pod.spec, phase_of(pod, record)
    is_final = phase in ("Succeeded", "Failed")

    def statuses(containers: tuple[AnyContainer, ...]) -> tuple[ContainerStatus, ...]:
        return tuple([container_status(pod, each, record, is_final) for each in containers])

    containers_ready = _containers_ready(record, phase)
    verdicts = {
        "PodReadyToStartContainers": (bool(record.ip) and not is_final, "", ""),
        "Initialized": _initialized(pod, record, phase),
        "Ready": _gates_open(pod) if containers_ready[0] else containers_ready,
        "ContainersReady": containers_ready,
        "PodScheduled": _HOLDS,
    }
    theirs = (each for each in pod.status.conditions if each.type not in verdicts)
    is_late = is_final and record.is_past_deadline
    return replace(
        pod.status,
        observed_generation=pod.metadata.generation,
        phase=phase,
        conditions=(*theirs, *(_condition(pod, kind, verdict, now) for kind, verdict in verdicts.items())),
        reason="DeadlineExceeded" if is_late else pod.status.reason,
        message=DEADLINE_MESSAGE if is_late else pod.status.message,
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


def phase_of(pod: Pod, record: Record) -> str:
    if is_finished(pod):
        return pod.status.phase
    mains = [slot for slot in record.slots.values() if slot.role == MAIN]
    if is_ending(pod, record) and not any(slot.is_running for slot in record.slots.values()):
        return "Succeeded" if all(slot.has_succeeded for slot in mains) and not record.is_past_deadline else "Failed"
    return "Running" if all(slot.run for slot in mains) else "Pending"


def container_status(pod: Pod, container: AnyContainer, record: Record, is_final: bool) -> ContainerStatus:
    slot = record.slots[container.name]
    if (run := slot.run) is None:
        # In a pod that ends before it is initialized, those whose turn never came go on waiting.
        was_due = is_final and slot.role == MAIN and not _incomplete(pod, record)
        state = _NEVER_RAN if was_due else ContainerState(waiting=_waiting(pod, container, slot))
        return ContainerStatus(name=container.name, image=container.image, started=False, state=state)
    state, last_state = _state(run), _state(slot.previous)
    is_held_up = slot.restart_at is not None or run.image != container.image
    if run.ending and is_held_up and not is_final and not is_over(pod, slot):
        state, last_state = ContainerState(waiting=_waiting(pod, container, slot)), state
    return ContainerStatus(
        name=container.name,
        state=state,
        last_state=last_state,
        ready=_is_ready(slot),
        restart_count=run.number,
        image=run.image,
        image_id=run.image_id,
        container_id=run.id,
        started=run.is_running and run.has_started_up,
        # The API server lets a pod be resized only if its node reports these.
        resources=None if pod.status.qos_class == "BestEffort" else container.resources,
        allocated_resources=container.resources.requests,
    )


def _is_ready(slot: Slot) -> bool:
    if slot.role == INIT:
        return slot.has_succeeded
    return slot.role in (MAIN, SIDECAR) and slot.run is not None and slot.run.is_running and slot.run.is_ready


def _state(run: Run | None) -> ContainerState:
    if run is None or run.started is None:
        return _NO_STATE
    if (ending := run.ending) is None:
        return ContainerState(running=ContainerStateRunning(started_at=_time(run.started)))
    return ContainerState(
        terminated=ContainerStateTerminated(
            exit_code=ending.code,
            reason=ending.reason,
            message=ending.message,
            started_at=_time(run.started),
            finished_at=_time(ending.time),
            container_id=run.id,
        )
    )


def _waiting(pod: Pod, container: AnyContainer, slot: Slot) -> ContainerStateWaiting:
    reason, message = "PodInitializing" if pod.spec.init_containers else "ContainerCreating", ""
    if slot.refusal:
        reason, message = slot.refusal.reason, str(slot.refusal)
    elif slot.pull and slot.pull.error and slot.pull_again_at is None:
        reason, message = "ErrImagePull", slot.pull.error
    elif slot.pull and slot.pull.error:
        reason = "ImagePullBackOff"
        message = f'Back-off pulling image "{container.image}": ErrImagePull: {slot.pull.error}'
    elif slot.restart_at is not None and slot.run and slot.run.image == container.image:
        minutes, seconds = divmod(slot.restart_back_off, 60)
        wait = f"{minutes}m{seconds}s" if minutes else f"{seconds}s"
        reason = "CrashLoopBackOff"
        message = f"back-off {wait} restarting failed container={container.name} pod={full_name(pod)}"
    return ContainerStateWaiting(reason=reason, message=message)


def full_name(pod: Pod) -> str:
    """As the kubelet's messages name a pod."""
    return f"{pod.metadata.name}_{pod.metadata.namespace}({pod.metadata.uid})"


def _time(moment: float) -> Time:
    return time_of_second(int(moment))


def _initialized(pod: Pod, record: Record, phase: str) -> Verdict:
    if phase == "Succeeded":
        return True, "PodCompleted", ""
    if not (incomplete := _incomplete(pod, record)):
        return _HOLDS
    return False, "ContainersNotInitialized", f"containers with incomplete status: [{' '.join(incomplete)}]"


def _incomplete(pod: Pod, record: Record) -> list[str]:
    """The init containers that the pod waits for."""
    names = [each.name for each in pod.spec.init_containers if not has_done_its_part(record.slots[each.name])]
    is_past_them = names and (has_begun_its_work(record) or condition_holds(pod.status.conditions, "Initialized"))
    return [] if is_past_them else names


def _containers_ready(record: Record, phase: str) -> Verdict:
    if phase in ("Succeeded", "Failed"):
        return False, "PodCompleted" if phase == "Succeeded" else "PodFailed", ""
    if unready := [name for name, slot in record.slots.items() if slot.role in (MAIN, SIDECAR) and not _is_ready(slot)]:
        return False, "ContainersNotReady", f"containers with unready status: [{' '.join(unready)}]"
    return _HOLDS


def _gates_open(pod: Pod) -> Verdict:
    complaints = []
    for gate in pod.spec.readiness_gates:
        if (found := find_condition(pod.status.conditions, gate.condition_type)) is None:
            complaints.append(f'corresponding condition of pod readiness gate "{gate.condition_type}" does not exist.')
        elif found.status != "True":
            complaints.append(f'the status of pod readiness gate "{found.type}" is not "True", but {found.status}')
    return (False, "ReadinessGatesNotReady", ", ".join(complaints)) if complaints else _HOLDS


def _condition(pod: Pod, kind: str, verdict: Verdict, now: Time) -> PodCondition:
    holds, reason, message = verdict
    return PodCondition(
        type=kind,
        status=str(holds),
        reason=reason,
        message=message,
        observed_generation=pod.metadata.generation,
        last_transition_time=transition_time(find_condition(pod.status.conditions, kind), str(holds), now),
    )
