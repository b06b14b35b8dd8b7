"""Reads how a run's Job is doing from its pods, with no I/O."""

from collections.abc import Iterator, Sequence

from minikube_py.api.meta.objects import find_condition
from minikube_py.api.rules.pod_commands import PLAYED_SCHEME, SIMULATED_SCHEME
from minikube_py.api.rules.pods import SHUT_DOWN
from minikube_py.api.types.core_v1 import Pod

_STARTING = ("ContainerCreating", "PodInitializing")
_LONGEST_REASON = 500
_NOT_FOUND = 127


def newest_first(pods: Sequence[Pod]) -> list[Pod]:
    return sorted(pods, key=lambda each: (each.metadata.creation_timestamp or "", each.status.phase != "Failed"))[::-1]


def is_simulated(pods: Sequence[Pod]) -> bool:
    """Whether containers have started, and none of them was a real one."""
    ids = [each.container_id for pod in pods for each in pod.status.container_statuses if each.container_id]
    return bool(ids) and all(each.startswith((SIMULATED_SCHEME, PLAYED_SCHEME)) for each in ids)


def was_shut_down(pod: Pod) -> bool:
    disruption = find_condition(pod.status.conditions, "DisruptionTarget")
    return disruption is not None and disruption.reason == SHUT_DOWN


def obstacle(pod: Pod) -> str:
    """What keeps the pod from running, or ""."""
    scheduled = find_condition(pod.status.conditions, "PodScheduled")
    if scheduled and scheduled.status == "False":
        return f"its pod has no node: {scheduled.message}"[:_LONGEST_REASON]
    for status in pod.status.init_container_statuses + pod.status.container_statuses:
        if (waiting := status.state.waiting) and waiting.reason not in _STARTING:
            return f"{waiting.reason}: {waiting.message}"[:_LONGEST_REASON]
    return ""


def failure(pod: Pod) -> str:
    """Why the pod failed, or ""."""
    if pod.status.phase != "Failed" or was_shut_down(pod):
        return ""
    return next(_exits(pod), pod.status.message or "its pod was stopped")[:_LONGEST_REASON]


def _exits(pod: Pod) -> Iterator[str]:
    for status in pod.status.init_container_statuses + pod.status.container_statuses:
        if (ended := status.state.terminated) and ended.exit_code:
            how = "could not start" if ended.reason == "StartError" else f"exited with code {ended.exit_code}"
            how += ", which a shell gives for a program that is not on its PATH" * (ended.exit_code == _NOT_FOUND)
            yield f'the container "{status.name}" {how}' + (f": {ended.message.strip()}" if ended.message else "")
