"""A container's command line, and whether a simulated container's was played."""

import re

from minikube_py.api.rules.pods import runs_processes
from minikube_py.api.types.core_v1 import Container, EphemeralContainer, Pod

# How a container's ID begins.
SIMULATED_SCHEME, PLAYED_SCHEME, PROCESS_SCHEME = "mkp://", "played://", "process://"
_REFERENCE = re.compile(r"\$\([^$)]*\)")


def command_of(container: Container | EphemeralContainer) -> tuple[str, ...]:
    if not container.command and container.args[:1] == ("test",):
        return ()  # An argument of the image's own program, far more often than the shell's `test`.
    return container.command + container.args


def why_not_played(container: Container | EphemeralContainer, container_id: str) -> str:
    """Why the command of a simulated container was not played. "" if it was, or if it has none."""
    if not container_id.startswith(SIMULATED_SCHEME) or not (container.command or container.args):
        return ""
    from minikube_py.api.shell.player import may_be_playable, why_unplayable

    if not may_be_playable(command := command_of(container)) and not container.command:
        return "its arguments are for the image's own program"
    # One pass, and a few references at most, so that variables that repeat each other cannot fill the memory.
    values = {f"$({each.name})": each.value or "1" for each in container.env}
    command = tuple(_REFERENCE.sub(lambda found: values.get(found[0], found[0]), each, 100) for each in command)
    return why_unplayable(command) or "it needs an option or a file that mkp lacks, or takes too many steps"


def is_simulated(pod: Pod) -> bool:
    """Whether the pod has created all its containers, and every one is simulated."""
    ids = _container_ids(pod).values()
    return bool(ids) and all(each.startswith((SIMULATED_SCHEME, PLAYED_SCHEME)) for each in ids)


def runs_nothing(pod: Pod, container: str) -> bool:
    """Whether a container is simulated, and its command not even played."""
    return _container_ids(pod).get(container, "").startswith(SIMULATED_SCHEME)


def has_real_container(pod: Pod) -> bool:
    """Whether the pod is known to run a program. Until its containers are created, this and `is_simulated` may fail."""
    ids = _container_ids(pod).values()
    return runs_processes(pod) or any(each and not each.startswith((SIMULATED_SCHEME, PLAYED_SCHEME)) for each in ids)


def _container_ids(pod: Pod) -> dict[str, str]:
    status = pod.status
    containers = status.init_container_statuses + status.container_statuses + status.ephemeral_container_statuses
    return {each.name: each.container_id for each in containers}
