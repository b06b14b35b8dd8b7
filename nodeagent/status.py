"""A pod's status, from what exists of it. Pure."""

from minikube_py.api import Time, replace
from minikube_py.api.objects import condition_holds, find_condition
from minikube_py.api.pods import is_finished, is_sidecar
from minikube_py.api.types.core_v1 import (
    Container,
    ContainerState,
    ContainerStateWaiting,
    ContainerStatus,
    HostIP,
    Pod,
    PodCondition,
    PodIP,
    PodStatus,
)

from .cri import Sandbox
from .lifecycle import has_completed, has_done_its_part, has_succeeded, is_running

# A condition's truth, and if it is false, the reason and the message.
Verdict = tuple[bool, str, str]

_HOLDS: Verdict = (True, "", "")


def pod_status(pod: Pod, sandbox: Sandbox, host_ip: str, now: Time) -> PodStatus:
    spec, phase = pod.spec, _phase(pod, sandbox)
    waiting_for = "PodInitializing" if spec.init_containers else "ContainerCreating"
    init_statuses = tuple(_init_status(each, sandbox, waiting_for) for each in spec.init_containers)
    statuses = tuple(
        sorted((_status(each, sandbox, waiting_for) for each in spec.containers), key=lambda each: each.name)
    )
    sidecars = tuple(
        status for each, status in zip(spec.init_containers, init_statuses, strict=True) if is_sidecar(each)
    )

    containers_ready = _containers_ready(phase, sidecars + statuses)
    verdicts = {
        "PodReadyToStartContainers": (phase in ("Pending", "Running"), "", ""),
        "Initialized": _initialized(pod, sandbox, phase),
        "Ready": _gates_open(pod) if containers_ready[0] else containers_ready,
        "ContainersReady": containers_ready,
        "PodScheduled": _HOLDS,
    }
    theirs = (each for each in pod.status.conditions if each.type not in verdicts)
    return replace(
        pod.status,
        observed_generation=pod.metadata.generation,
        phase=phase,
        conditions=(*theirs, *(_condition(pod, kind, verdict, now) for kind, verdict in verdicts.items())),
        host_ip=host_ip,
        host_ips=(HostIP(ip=host_ip),),
        pod_ip=sandbox.ip,
        pod_ips=(PodIP(ip=sandbox.ip),),
        start_time=sandbox.created,
        init_container_statuses=init_statuses,
        container_statuses=statuses,
    )


def _phase(pod: Pod, sandbox: Sandbox) -> str:
    if is_finished(pod):
        return pod.status.phase
    containers = pod.spec.containers
    if not any(is_running(sandbox, each) for each in pod.spec.init_containers + containers) and (
        pod.is_deleting or has_completed(pod, sandbox)
    ):
        return "Succeeded" if all(has_succeeded(sandbox, each) for each in containers) else "Failed"
    return "Running" if all(each.name in sandbox.containers for each in containers) else "Pending"


def _status(container: Container, sandbox: Sandbox, waiting_for: str) -> ContainerStatus:
    return sandbox.containers.get(container.name) or ContainerStatus(
        name=container.name,
        image=container.image,
        started=False,
        state=ContainerState(waiting=ContainerStateWaiting(reason=waiting_for)),
    )


def _init_status(container: Container, sandbox: Sandbox, waiting_for: str) -> ContainerStatus:
    status = _status(container, sandbox, waiting_for)
    return status if is_sidecar(container) else replace(status, ready=has_succeeded(sandbox, container))


def _initialized(pod: Pod, sandbox: Sandbox, phase: str) -> Verdict:
    if phase == "Succeeded":
        return True, "PodCompleted", ""
    incomplete = [each.name for each in pod.spec.init_containers if not has_done_its_part(sandbox, each)]
    if not incomplete or condition_holds(pod.status.conditions, "Initialized"):
        return _HOLDS
    return False, "ContainersNotInitialized", f"containers with incomplete status: [{' '.join(incomplete)}]"


def _containers_ready(phase: str, statuses: tuple[ContainerStatus, ...]) -> Verdict:
    if phase in ("Succeeded", "Failed"):
        return False, "PodCompleted" if phase == "Succeeded" else "PodFailed", ""
    if unready := [each.name for each in statuses if not each.ready]:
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
    current = find_condition(pod.status.conditions, kind)
    return PodCondition(
        type=kind,
        status=str(holds),
        reason=reason,
        message=message,
        observed_generation=pod.metadata.generation,
        last_transition_time=current.last_transition_time if current and current.status == str(holds) else now,
    )
