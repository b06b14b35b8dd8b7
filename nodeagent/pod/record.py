"""The kubelet's in-memory state of one pod. After a restart it is rebuilt from the pod's status and the runtime."""

from dataclasses import dataclass, field
from math import inf

from minikube_py.api.meta.times import Time
from minikube_py.api.types.core_v1 import ContainerState, ContainerStatus, Pod, PodStatus, ResourceRequirements

from ..cri import (
    ContainerRun,
    ContainerRuntime,
    CreateContainerError,
    ImagePull,
    Termination,
    containers_of,
)
from .admission import Refusal

INITIAL_BACK_OFF_SECONDS = 10
MAX_BACK_OFF_SECONDS = 300


@dataclass(slots=True)
class ContainerRecord:
    """The state of one container of the pod's spec, across all its runs."""

    role: str
    allocated: ResourceRequirements  # What the node has set aside for it.
    applied: ResourceRequirements  # What its run has. They differ while a resize waits for a restart.
    run: ContainerRun | None = None
    previous: ContainerRun | None = None
    pull: ImagePull | None = None
    # Each back-off is in seconds. Its time to retry is set while the container is waiting.
    restart_back_off: int = 0
    restart_at: float | None = None
    pull_back_off: int = 0
    pull_again_at: float | None = None
    create_error: CreateContainerError | None = None  # Such as for a Secret that is missing.

    @property
    def is_running(self) -> bool:
        return self.run is not None and self.run.is_running

    @property
    def termination(self) -> Termination | None:
        return self.run.termination if self.run else None

    @property
    def has_succeeded(self) -> bool:
        return self.termination is not None and self.termination.code == 0

    @property
    def awaits_resize(self) -> bool:
        return self.applied != self.allocated and self.is_running

    def reset_back_off(self) -> None:
        self.restart_back_off = self.pull_back_off = 0
        self.restart_at = self.pull_again_at = None
        if self.pull and self.pull.error:
            self.pull = None


@dataclass(slots=True)
class PodRecord:
    runtime: ContainerRuntime
    accepted: float
    is_admitted: bool = False
    refusal_time: float | None = None  # When the pod is refused, unless it fits by then.
    ip: str = ""  # Set once the pod has a sandbox.
    containers: dict[str, ContainerRecord] = field(default_factory=dict)  # By the container's name.
    stop_by: float = inf  # The end of the grace period, once the pod is terminating.
    is_past_deadline: bool = False
    resize_obstacle: Refusal | None = None
    is_resizing: bool = False
    reported: PodStatus | None = None

    def add_containers(self, pod: Pod) -> None:
        for container, role in containers_of(pod):
            if container.name not in self.containers:
                self.containers[container.name] = ContainerRecord(role, container.resources, container.resources)


def next_back_off(back_off: int) -> int:
    return min(2 * back_off or INITIAL_BACK_OFF_SECONDS, MAX_BACK_OFF_SECONDS)


def recovered(pod: Pod, runtime: ContainerRuntime, now: float) -> PodRecord:
    """Rebuilds a pod's record from its status, and from what the runtime knows that was never reported."""
    status = pod.status
    accepted = status.start_time.epoch if status.start_time else now
    record = PodRecord(runtime, accepted, ip=status.pod_ip, is_past_deadline=status.reason == "DeadlineExceeded")
    record.add_containers(pod)
    runs: dict[str, list[ContainerRun]] = {name: [] for name in record.containers}
    for each in (*status.init_container_statuses, *status.container_statuses, *status.ephemeral_container_statuses):
        if each.name in runs and each.container_id:
            if each.resources:
                record.containers[each.name].allocated = record.containers[each.name].applied = each.resources
            # A container that is waiting to restart shows its latest run as the last state.
            states = [state for state in (each.state, each.last_state) if state.running or state.terminated]
            runs[each.name] = [_run(each, state, each.restart_count - age) for age, state in enumerate(states)]
    runtime.recover(pod, runs)
    record.is_admitted = status.start_time is not None or any(runs.values())
    always_pulled = {each.name for each, _ in containers_of(pod) if each.image_pull_policy == "Always"}
    for name, entry in record.containers.items():
        entry.run, entry.previous = (*runs[name], None, None)[:2]
        if entry.run:
            entry.pull = None if name in always_pulled else ImagePull(entry.run.image, accepted, accepted)
            for _ in range(min(entry.run.number, 8)):
                entry.restart_back_off = next_back_off(entry.restart_back_off)
    return record


def _run(status: ContainerStatus, state: ContainerState, number: int) -> ContainerRun:
    run = ContainerRun(status.container_id, status.image, status.image_id, number)
    if ended := state.terminated:
        run.id, run.started = ended.container_id, _epoch(ended.started_at)
        run.termination = Termination(ended.exit_code, ended.reason, _epoch(ended.finished_at), ended.message)
        run.is_message_settled = True
    elif state.running:
        run.started, run.is_ready = _epoch(state.running.started_at), status.ready
        run.has_started_up = status.started is not False
    return run


def _epoch(moment: Time | None) -> float:
    return moment.epoch if moment else 0.0
