"""A pod's status in a word, and its counts, as `kubectl get pods` shows them."""

from typing import NamedTuple

from minikube_py.api.meta.objects import condition_holds, find_condition
from minikube_py.api.rules.pods import is_finished, is_ready, is_sidecar
from minikube_py.api.types.core_v1 import ContainerStateTerminated, ContainerStatus, Pod


class _Progress(NamedTuple):
    init_status: str  # Empty once the init containers are through.
    serving: tuple[ContainerStatus, ...]  # Sidecars that have started, then the main containers.
    restarting: tuple[ContainerStatus, ...]  # Those whose restarts count at this stage.


def _progress(pod: Pod) -> _Progress:
    sidecar_names = {each.name for each in pod.spec.init_containers if is_sidecar(each)}
    init_status, reached = "", []
    for index, each in enumerate(pod.status.init_container_statuses):
        reached.append(each)
        ended, waiting = each.state.terminated, each.state.waiting
        if _has_succeeded(each) or (each.name in sidecar_names and each.started):
            continue
        if ended:
            init_status = f"Init:{_termination_reason(ended)}"
        elif waiting and waiting.reason not in ("", "PodInitializing"):
            init_status = f"Init:{waiting.reason}"
        else:
            init_status = f"Init:{index}/{len(pod.spec.init_containers)}"
        break
    sidecars = tuple(each for each in reached if each.name in sidecar_names)
    started = tuple(each for each in sidecars if each.started and not _has_succeeded(each))
    if init_status and not condition_holds(pod.status.conditions, "Initialized"):
        return _Progress(init_status, started, tuple(reached))
    running = tuple(each for each in pod.status.container_statuses if each.state.running)
    return _Progress(init_status, started + running, sidecars + pod.status.container_statuses)


def _has_succeeded(container: ContainerStatus) -> bool:
    return container.state.terminated is not None and container.state.terminated.exit_code == 0


def _termination_reason(ended: ContainerStateTerminated) -> str:
    return ended.reason or (f"Signal:{ended.signal}" if ended.signal else f"ExitCode:{ended.exit_code}")


def _not_running_reason(container: ContainerStatus) -> str:
    waiting, ended = container.state.waiting, container.state.terminated
    return (waiting.reason if waiting else "") or (_termination_reason(ended) if ended else "")


def pod_status(pod: Pod) -> str:
    if pod.is_deleting and pod.status.reason == "NodeLost":
        return "Unknown"
    if pod.is_deleting and not is_finished(pod):
        return "Terminating"
    init_status = _progress(pod).init_status
    if init_status and not condition_holds(pod.status.conditions, "Initialized"):
        return init_status
    scheduled = find_condition(pod.status.conditions, "PodScheduled")
    gated = "SchedulingGated" if scheduled and scheduled.reason == "SchedulingGated" else ""
    containers = pod.status.container_statuses
    status = next(
        filter(None, map(_not_running_reason, containers)),
        init_status or gated or pod.status.reason or pod.status.phase,
    )
    if status == "Completed" and any(each.ready and each.state.running for each in containers):
        return "Running" if is_ready(pod) else "NotReady"
    return status


def ready_containers(pod: Pod) -> str:
    """How many are ready, as in `1/2`."""
    total = len(pod.spec.containers) + sum(map(is_sidecar, pod.spec.init_containers))
    return f"{sum(each.ready for each in _progress(pod).serving)}/{total}"


def restarting_containers(pod: Pod) -> tuple[ContainerStatus, ...]:
    """The containers whose restarts count at the pod's present stage."""
    return _progress(pod).restarting
