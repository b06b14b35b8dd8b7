"""The pod state machine: picks a pod's next action without I/O, like the kubelet's `computePodActions`.

Init containers run one at a time, each to success; a sidecar among them only has to start. Then the main containers
start together. A pod terminates when it is deleted, when its deadline passes, or when nothing is left to run: its
containers are asked to stop, the sidecars last, and nothing starts again.
"""

from enum import Enum, auto
from math import inf
from typing import NamedTuple

from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.core_v1 import Pod

from ..cri import EPHEMERAL, INIT, MAIN, SIDECAR, AnyContainer, containers_of
from .record import ContainerRecord, PodRecord

# A failed pull shows as ErrImagePull for this long, and then as ImagePullBackOff.
PULL_ERROR_SECONDS = 1


class Action(Enum):
    PULL = auto()
    BACK_OFF_PULL = auto()
    CREATE = auto()
    START = auto()
    BACK_OFF_RESTART = auto()
    STOP = auto()  # Because the pod is terminating.
    STOP_OUTDATED = auto()
    STOP_RESIZED = auto()
    STOP_UNHEALTHY = auto()


class ContainerAction(NamedTuple):
    action: Action
    container: AnyContainer


def next_action(pod: Pod, record: PodRecord, now: float) -> ContainerAction | None:
    """The next action to take, or None until something changes or `next_deadline` passes."""
    if is_terminating(pod, record):
        return _towards_stopped(pod, record)
    if not record.ip:
        return None
    is_held = False
    for container, role in containers_of(pod):
        entry = record.containers[container.name]
        may_run = not is_held or role == EPHEMERAL or entry.run is not None
        if may_run and (action := _towards_running(pod, container, entry, now)):
            return ContainerAction(action, container)
        if not is_held and role in (INIT, SIDECAR):
            is_held = not is_initialized(entry) and not has_started_main(record)
    return None


def next_deadline(pod: Pod, record: PodRecord, now: float) -> float:
    """The next time at which an action falls due without any other change."""
    if is_terminating(pod, record):
        return inf
    moments = [active_until(pod, record)]
    for entry in record.containers.values():
        moments += (entry.restart_at or inf, entry.pull_again_at or inf)
        if entry.create_error:
            moments.append(now + entry.create_error.retry_seconds)
        if entry.pull and entry.pull.error and entry.pull.ended:
            moments.append(entry.pull.ended + PULL_ERROR_SECONDS)
    return min((each for each in moments if each > now), default=inf)


def active_until(pod: Pod, record: PodRecord) -> float:
    return record.accepted + (pod.spec.active_deadline_seconds or inf)


def is_terminating(pod: Pod, record: PodRecord) -> bool:
    return pod.is_deleting or is_finished(pod) or record.is_past_deadline or is_complete(pod, record)


def is_complete(pod: Pod, record: PodRecord) -> bool:
    if pod.spec.restart_policy == "Always":
        return False
    entries = record.containers.values()
    if any(entry.role == INIT and is_done(pod, entry) and not entry.has_succeeded for entry in entries):
        return True
    return all(is_done(pod, entry) for entry in entries if entry.role == MAIN)


def is_done(pod: Pod, entry: ContainerRecord) -> bool:
    """Whether the container has exited, and its restart policy does not restart it."""
    if entry.run is None or entry.termination is None or entry.role == SIDECAR:
        return False
    if entry.run.is_outdated:
        return False  # Whatever the policy, it runs again with its new image or size.
    policy = pod.spec.restart_policy
    if policy == "Never" or entry.role == EPHEMERAL:
        return True
    # A container that the kubelet stopped has not finished its work, whatever its exit code.
    return entry.has_succeeded and entry.run.asked_to_stop is None and (policy == "OnFailure" or entry.role == INIT)


def has_started_main(record: PodRecord) -> bool:
    """Whether a main container has run. From then on no init container blocks, not even a crashed sidecar."""
    return any(entry.run for entry in record.containers.values() if entry.role == MAIN)


def is_initialized(entry: ContainerRecord) -> bool:
    """Whether this init container has got far enough for the next container to start."""
    if entry.role == SIDECAR:
        return entry.run is not None and entry.run.is_running and entry.run.has_started_up
    return entry.has_succeeded


def _towards_running(pod: Pod, container: AnyContainer, entry: ContainerRecord, now: float) -> Action | None:
    if (run := entry.run) is None:
        return _towards_created(container, entry, now)
    if run.started is None:
        return Action.START
    if run.termination is None:
        if run.asked_to_stop is not None:
            return None
        if run.is_outdated or (run.image != container.image and entry.role != INIT):
            return Action.STOP_OUTDATED
        if entry.awaits_resize:
            return Action.STOP_RESIZED
        return Action.STOP_UNHEALTHY if run.failed_check else None
    if is_done(pod, entry):
        return None
    if run.image == container.image and not run.is_outdated:  # A new image or size is tried at once.
        if entry.restart_at is None:
            return Action.BACK_OFF_RESTART
        if now < entry.restart_at:
            return None
    return _towards_created(container, entry, now)


def _towards_created(container: AnyContainer, entry: ContainerRecord, now: float) -> Action | None:
    if entry.create_error:
        return None
    if (pull := entry.pull) is None or pull.image != container.image:
        return Action.PULL
    if pull.ended is None:
        return None
    if not pull.error:
        return Action.CREATE
    if entry.pull_again_at is None:
        return Action.BACK_OFF_PULL if now >= pull.ended + PULL_ERROR_SECONDS else None
    return Action.PULL if now >= entry.pull_again_at else None


def _towards_stopped(pod: Pod, record: PodRecord) -> ContainerAction | None:
    running = [
        (container, entry.role, entry.run)
        for container, _ in containers_of(pod)
        if (entry := record.containers[container.name]).run and entry.run.is_running
    ]
    # Sidecars outlive the containers that they serve, and then stop one by one, last first.
    for container, _, run in [each for each in running if each[1] != SIDECAR] or running[-1:]:
        if run.killed_at > record.stop_by:
            return ContainerAction(Action.STOP, container)
    return None
