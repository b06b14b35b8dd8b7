"""A pod's life as a state machine, without I/O: from what is wanted and what exists, the next step.

Init containers run one at a time, each to success; a sidecar among them only has to start. Then the main containers
start together. A pod comes to its end when it is deleted, when its deadline passes, or when nothing is left to run:
its containers are asked to stop, the sidecars last, and nothing starts again.
"""

from enum import Enum, auto
from math import inf
from typing import NamedTuple

from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.core_v1 import Pod

from .cri import AnyContainer
from .record import EPHEMERAL, INIT, MAIN, SIDECAR, Record, Slot, containers_of

# A failed pull shows as ErrImagePull for this long, and then as ImagePullBackOff.
PULL_ERROR_SECONDS = 1


class Action(Enum):
    PULL = auto()
    BACK_OFF_PULL = auto()
    CREATE = auto()
    START = auto()
    BACK_OFF_RESTART = auto()
    STOP = auto()  # Because the pod is ending.
    STOP_OUTDATED = auto()
    STOP_UNHEALTHY = auto()


class Step(NamedTuple):
    action: Action
    container: AnyContainer


def next_step(pod: Pod, record: Record, now: float) -> Step | None:
    """None when there is nothing to do until something changes, or until `next_deadline`."""
    if is_ending(pod, record):
        return _towards_stopped(pod, record)
    if not record.ip:
        return None
    is_held = False
    for container, role in containers_of(pod):
        slot = record.slots[container.name]
        may_run = not is_held or role == EPHEMERAL or slot.run is not None
        if may_run and (action := _towards_running(pod, container, slot, now)):
            return Step(action, container)
        if not is_held and role in (INIT, SIDECAR):
            is_held = not has_done_its_part(slot) and not has_begun_its_work(record)
    return None


def next_deadline(pod: Pod, record: Record, now: float) -> float:
    """When time alone will next bring a step."""
    if is_ending(pod, record):
        return inf
    moments = [active_until(pod, record)]
    for slot in record.slots.values():
        moments += (slot.restart_at or inf, slot.pull_again_at or inf)
        if slot.refusal:
            moments.append(now + slot.refusal.retry_seconds)
        if slot.pull and slot.pull.error and slot.pull.ended:
            moments.append(slot.pull.ended + PULL_ERROR_SECONDS)
    return min((each for each in moments if each > now), default=inf)


def active_until(pod: Pod, record: Record) -> float:
    return record.accepted + (pod.spec.active_deadline_seconds or inf)


def is_ending(pod: Pod, record: Record) -> bool:
    return pod.is_deleting or is_finished(pod) or record.is_past_deadline or has_run_its_course(pod, record)


def has_run_its_course(pod: Pod, record: Record) -> bool:
    if pod.spec.restart_policy == "Always":
        return False
    slots = record.slots.values()
    if any(slot.role == INIT and is_over(pod, slot) and not slot.has_succeeded for slot in slots):
        return True
    return all(is_over(pod, slot) for slot in slots if slot.role == MAIN)


def is_over(pod: Pod, slot: Slot) -> bool:
    """Whether the container has ended, and its restart policy lets it rest."""
    if slot.run is None or slot.ending is None or slot.role == SIDECAR:
        return False
    if slot.run.is_outdated:
        return False  # Whatever the policy, it runs again with its new image.
    policy = pod.spec.restart_policy
    if policy == "Never" or slot.role == EPHEMERAL:
        return True
    # One that the kubelet stopped was not done, whatever its exit code.
    return slot.has_succeeded and slot.run.asked_to_stop is None and (policy == "OnFailure" or slot.role == INIT)


def has_begun_its_work(record: Record) -> bool:
    """Once a main container has run, no init container holds up the others, not even a sidecar that has crashed."""
    return any(slot.run for slot in record.slots.values() if slot.role == MAIN)


def has_done_its_part(slot: Slot) -> bool:
    """Whether the container after this init container may start."""
    if slot.role == SIDECAR:
        return slot.run is not None and slot.run.is_running and slot.run.has_started_up
    return slot.has_succeeded


def _towards_running(pod: Pod, container: AnyContainer, slot: Slot, now: float) -> Action | None:
    if (run := slot.run) is None:
        return _towards_created(container, slot, now)
    if run.started is None:
        return Action.START
    if run.ending is None:
        if run.asked_to_stop is not None:
            return None
        if run.image != container.image and slot.role != INIT:
            return Action.STOP_OUTDATED
        return Action.STOP_UNHEALTHY if run.failed_check else None
    if is_over(pod, slot):
        return None
    if run.image == container.image:  # A new image is tried at once.
        if slot.restart_at is None:
            return Action.BACK_OFF_RESTART
        if now < slot.restart_at:
            return None
    return _towards_created(container, slot, now)


def _towards_created(container: AnyContainer, slot: Slot, now: float) -> Action | None:
    if (pull := slot.pull) is None or pull.image != container.image:
        return Action.PULL
    if pull.ended is None:
        return None
    if not pull.error:
        return None if slot.refusal else Action.CREATE
    if slot.pull_again_at is None:
        return Action.BACK_OFF_PULL if now >= pull.ended + PULL_ERROR_SECONDS else None
    return Action.PULL if now >= slot.pull_again_at else None


def _towards_stopped(pod: Pod, record: Record) -> Step | None:
    running = [
        (container, slot.role, slot.run)
        for container, _ in containers_of(pod)
        if (slot := record.slots[container.name]).run and slot.run.is_running
    ]
    # Sidecars outlive the containers that they serve, and then stop one by one, last first.
    for container, _, run in [each for each in running if each[1] != SIDECAR] or running[-1:]:
        if run.killed_at > record.stop_by:
            return Step(Action.STOP, container)
    return None
