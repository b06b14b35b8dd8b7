"""Resizes a pod in place: allocates the resources that its spec asks for, if its node has room."""

from minikube_py.api import encode
from minikube_py.api.types.core_v1 import Container, Node, Pod, ResourceRequirements
from minikube_py.runtime import Recorder

from .allocation import Allocations
from .record import PodRecord


class Resizer:
    def __init__(self, allocations: Allocations, events: Recorder) -> None:
        self._allocations = allocations
        self._events = events

    def begin(self, pod: Pod, node: Node, record: PodRecord) -> None:
        """Starts any resize that is wanted, or records why it is pending. The state machine makes the restarts."""
        containers = pod.spec.init_containers + pod.spec.containers
        changed = [each for each in containers if each.resources != record.containers[each.name].allocated]
        record.resize_obstacle = self._allocations.resize_obstacle(pod, node) if changed else None
        if not changed or record.resize_obstacle:
            return
        for container in changed:
            entry = record.containers[container.name]
            entry.allocated = container.resources
            if not entry.is_running:
                entry.reset_back_off()  # More memory may be the cure of its crashes.
            if not entry.is_running or not _needs_restart(container, entry.applied):
                entry.applied = container.resources
        record.is_resizing = True
        self._allocations.hold(pod, record)

    def finish(self, pod: Pod, record: PodRecord) -> None:
        """Ends a resize once no container runs at its former size."""
        if not record.is_resizing or any(entry.awaits_resize for entry in record.containers.values()):
            return
        record.is_resizing = False
        sizes = {
            field: [{"name": each.name, "resources": record.containers[each.name].allocated} for each in containers]
            for field, containers in (("initContainers", pod.spec.init_containers), ("containers", pod.spec.containers))
            if containers
        }
        message = f"Pod resize completed: {encode(sizes).decode()}"
        self._events.normal(pod, "ResizeCompleted", message, host=pod.spec.node_name)


def _needs_restart(container: Container, applied: ResourceRequirements) -> bool:
    wanted = container.resources
    return any(
        (wanted.requests.get(name), wanted.limits.get(name)) != (applied.requests.get(name), applied.limits.get(name))
        for name in (each.resource_name for each in container.resize_policy if each.restart_policy != "NotRequired")
    )
