"""A pod's life as a state machine, without I/O: from what is wanted and what exists, the next step."""

from enum import Enum, auto
from typing import NamedTuple

from minikube_py.api.pods import is_finished, is_sidecar
from minikube_py.api.types.core_v1 import Container, Pod

from .cri import Sandbox


class Action(Enum):
    PULL = auto()
    CREATE = auto()
    START = auto()
    STOP = auto()


class Step(NamedTuple):
    action: Action
    container: Container


def next_step(pod: Pod, sandbox: Sandbox) -> Step | None:
    """None when there is nothing to do until something changes."""
    if pod.is_deleting or is_finished(pod) or has_completed(pod, sandbox):
        # Sidecars outlive the containers that they serve.
        in_order = (*pod.spec.containers, *reversed(pod.spec.init_containers))
        return next((Step(Action.STOP, each) for each in in_order if is_running(sandbox, each)), None)
    for container in pod.spec.init_containers:
        if step := _towards_running(pod, sandbox, container):
            return step
        if not has_done_its_part(sandbox, container):
            return None
    for container in pod.spec.containers:
        if step := _towards_running(pod, sandbox, container):
            return step
    return None


def is_meant_to_finish(pod: Pod, container: Container) -> bool:
    if any(each is container for each in pod.spec.init_containers):
        return not is_sidecar(container)
    return pod.spec.restart_policy != "Always"


def is_running(sandbox: Sandbox, container: Container) -> bool:
    status = sandbox.containers.get(container.name)
    return status is not None and status.state.running is not None


def has_succeeded(sandbox: Sandbox, container: Container) -> bool:
    status = sandbox.containers.get(container.name)
    return status is not None and status.state.terminated is not None and status.state.terminated.exit_code == 0


def has_done_its_part(sandbox: Sandbox, init_container: Container) -> bool:
    """Whether the next container may start."""
    return (is_sidecar(init_container) and is_running(sandbox, init_container)) or has_succeeded(
        sandbox, init_container
    )


def has_completed(pod: Pod, sandbox: Sandbox) -> bool:
    return pod.spec.restart_policy != "Always" and all(has_succeeded(sandbox, each) for each in pod.spec.containers)


def _towards_running(pod: Pod, sandbox: Sandbox, container: Container) -> Step | None:
    status = sandbox.containers.get(container.name)
    if status is None or (status.state.terminated and not is_meant_to_finish(pod, container)):
        return Step(Action.CREATE if container.image in sandbox.images else Action.PULL, container)
    if status.state.waiting:
        return Step(Action.START, container)
    if status.state.running and status.image != container.image:
        return Step(Action.STOP, container)  # It comes back with the new image.
    return None
