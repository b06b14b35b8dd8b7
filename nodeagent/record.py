"""What the kubelet knows of one pod. All that matters of it can be read back from the pod's status and its runtime."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

from minikube_py.api.meta.times import Time
from minikube_py.api.rules.pods import is_sidecar
from minikube_py.api.types.core_v1 import ContainerState, ContainerStatus, Pod, PodStatus

from .cri import AnyContainer, CannotCreate, ContainerRuntime, Ending, Pull, Run

FIRST_BACK_OFF_SECONDS = 10
LONGEST_BACK_OFF_SECONDS = 300

# What a container is to its pod.
INIT, SIDECAR, MAIN, EPHEMERAL = "init", "sidecar", "main", "ephemeral"


@dataclass(slots=True)
class Slot:
    """One container of the pod's spec, through all its runs."""

    role: str
    run: Run | None = None
    previous: Run | None = None
    pull: Pull | None = None
    # A back-off is the wait after the latest failure. The time is set while that wait is being served.
    restart_back_off: int = 0
    restart_at: float | None = None
    pull_back_off: int = 0
    pull_again_at: float | None = None
    refusal: CannotCreate | None = None  # Such as for a Secret that is missing.

    @property
    def is_running(self) -> bool:
        return self.run is not None and self.run.is_running

    @property
    def ending(self) -> Ending | None:
        return self.run.ending if self.run else None

    @property
    def has_succeeded(self) -> bool:
        return self.ending is not None and self.ending.code == 0

    def forgive(self) -> None:
        """Ends any back-off."""
        self.restart_back_off = self.pull_back_off = 0
        self.restart_at = self.pull_again_at = None
        if self.pull and self.pull.error:
            self.pull = None


@dataclass(slots=True)
class Record:
    runtime: ContainerRuntime
    accepted: float
    ip: str = ""  # Set once the pod has a sandbox.
    slots: dict[str, Slot] = field(default_factory=dict)  # By the container's name.
    stop_by: float = inf  # Set once the pod is coming to its end.
    is_past_deadline: bool = False
    reported: PodStatus | None = None

    def add_slots(self, pod: Pod) -> None:
        for container, role in containers_of(pod):
            if container.name not in self.slots:
                self.slots[container.name] = Slot(role)


def containers_of(pod: Pod) -> Iterator[tuple[AnyContainer, str]]:
    """Each with its role, in the order that they start."""
    for container in pod.spec.init_containers:
        yield container, SIDECAR if is_sidecar(container) else INIT
    for container in pod.spec.containers:
        yield container, MAIN
    for ephemeral in pod.spec.ephemeral_containers:
        yield ephemeral, EPHEMERAL


def longer(back_off: int) -> int:
    return min(2 * back_off or FIRST_BACK_OFF_SECONDS, LONGEST_BACK_OFF_SECONDS)


def recovered(pod: Pod, runtime: ContainerRuntime, now: float) -> Record:
    """From the pod's status, and from what the runtime knows that had not been reported."""
    status = pod.status
    accepted = status.start_time.epoch if status.start_time else now
    record = Record(runtime, accepted, status.pod_ip, is_past_deadline=status.reason == "DeadlineExceeded")
    record.add_slots(pod)
    runs: dict[str, list[Run]] = {name: [] for name in record.slots}
    for each in (*status.init_container_statuses, *status.container_statuses, *status.ephemeral_container_statuses):
        if each.name in runs and each.container_id:
            # One that waits for its next run shows its latest as the last state.
            states = [state for state in (each.state, each.last_state) if state.running or state.terminated]
            runs[each.name] = [_run(each, state, each.restart_count - age) for age, state in enumerate(states)]
    runtime.recover(pod, runs)
    for name, slot in record.slots.items():
        slot.run, slot.previous = (*runs[name], None, None)[:2]
        if slot.run:
            slot.pull = Pull(slot.run.image, accepted, accepted)
            for _ in range(min(slot.run.number, 8)):
                slot.restart_back_off = longer(slot.restart_back_off)
    return record


def _run(status: ContainerStatus, state: ContainerState, number: int) -> Run:
    run = Run(status.container_id, status.image, status.image_id, number)
    if ended := state.terminated:
        run.id, run.started = ended.container_id, _epoch(ended.started_at)
        run.ending = Ending(ended.exit_code, ended.reason, _epoch(ended.finished_at), ended.message)
    elif state.running:
        run.started, run.is_ready = _epoch(state.running.started_at), status.ready
        run.has_started_up = status.started is not False
    return run


def _epoch(moment: Time | None) -> float:
    return moment.epoch if moment else 0.0
