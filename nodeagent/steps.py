"""Carries out the state machine's steps, and tells of each in an event."""

from math import inf

from minikube_py.api.rules.pod_dependencies import environment_dependencies
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Clock, Recorder

from .cri import AnyContainer, CannotCreate, ContainerRuntime, Run
from .lifecycle import Action, Step
from .pod_dependencies import Supplies
from .record import EPHEMERAL, LONGEST_BACK_OFF_SECONDS, MAIN, Record, Slot, longer
from .status import full_name

_FIELD_OF = {MAIN: "containers", EPHEMERAL: "ephemeralContainers"}
_FORGIVEN_AFTER_SECONDS = 2 * LONGEST_BACK_OFF_SECONDS


class Steps:
    def __init__(self, supplies: Supplies, events: Recorder, clock: Clock) -> None:
        self._supplies = supplies
        self._events = events
        self._clock = clock

    async def take(self, step: Step, pod: Pod, record: Record) -> None:
        container = step.container
        slot = record.slots[container.name]
        match step.action, slot.run:
            case Action.PULL, _:
                await self._pull(record.runtime, pod, container, slot)
            case Action.BACK_OFF_PULL, _:
                self._back_off_pull(pod, container, slot)
            case Action.CREATE, _:
                await self._create(record.runtime, pod, container, slot)
            case Action.START, Run() as run:
                await record.runtime.start_container(pod, container, run)
                if run.ending and run.ending.reason == "StartError":
                    self._warn(pod, container, slot, "Failed", f"Error: {run.ending.message}")
                else:
                    self._tell(pod, container, slot, "Started", f"Started container {container.name}")
            case Action.BACK_OFF_RESTART, Run() as run:
                self._back_off_restart(pod, container, slot, run)
            case action, Run() as run:
                await self._stop(action, pod, container, record, run)

    def observe(self, pod: Pod, container: AnyContainer, record: Record) -> float:
        """Asks the runtime how the container is doing, and gives the time at which to ask again."""
        slot = record.slots[container.name]
        if (pull := slot.pull) and pull.ended is None:
            again = record.runtime.observe(pod, container, pull)
            if pull.error:
                self._warn(pod, container, slot, "Failed", f'Failed to pull image "{pull.image}": {pull.error}')
                self._warn(pod, container, slot, "Failed", "Error: ErrImagePull")
            return again
        if (run := slot.run) is None or not run.is_running:
            return inf
        again = record.runtime.observe(pod, container, run)
        self._pass_on_complaints(pod, container, slot, run)
        return again

    def _pass_on_complaints(self, pod: Pod, container: AnyContainer, slot: Slot, run: Run) -> None:
        for reason, message in run.complaints:
            self._warn(pod, container, slot, reason, message)
        run.complaints = ()

    async def _pull(self, runtime: ContainerRuntime, pod: Pod, container: AnyContainer, slot: Slot) -> None:
        if slot.pull and slot.pull.image != container.image:
            slot.pull_back_off = 0
        slot.pull, slot.pull_again_at = await runtime.pull_image(pod, container), None
        if slot.pull.ended is None:
            self._tell(pod, container, slot, "Pulling", f'Pulling image "{container.image}"')

    def _back_off_pull(self, pod: Pod, container: AnyContainer, slot: Slot) -> None:
        assert slot.pull and slot.pull.ended
        slot.pull_back_off = longer(slot.pull_back_off)
        slot.pull_again_at = slot.pull.ended + slot.pull_back_off
        self._tell(pod, container, slot, "BackOff", f'Back-off pulling image "{container.image}"')
        self._warn(pod, container, slot, "Failed", "Error: ImagePullBackOff")

    async def _create(self, runtime: ContainerRuntime, pod: Pod, container: AnyContainer, slot: Slot) -> None:
        pull = slot.pull
        assert pull and pull.ended
        if took := pull.ended - pull.began:
            pull.began = pull.ended  # For the next run, the image is there.
            self._tell(pod, container, slot, "Pulled", f'Successfully pulled image "{pull.image}" in {took:.4g}s')
        else:
            self._tell(pod, container, slot, "Pulled", f'Container image "{pull.image}" already present on machine')
        former = slot.run
        try:
            if container.env or container.env_from:
                for _, why in await self._supplies.unmet(pod, environment_dependencies(container)):
                    raise CannotCreate(why)
            slot.run = await runtime.create_container(pod, container, former.number + 1 if former else 0)
        except CannotCreate as refusal:
            slot.refusal = refusal
            self._warn(pod, container, slot, "Failed", f"Error: {refusal}")
            return
        slot.previous, slot.restart_at = former, None
        slot.restart_back_off = longer(slot.restart_back_off) if former and former.image == container.image else 0
        self._tell(pod, container, slot, "Created", f"Created container: {container.name}")
        self._pass_on_complaints(pod, container, slot, slot.run)

    def _back_off_restart(self, pod: Pod, container: AnyContainer, slot: Slot, run: Run) -> None:
        assert run.ending and run.started is not None
        if run.ending.time - run.started > _FORGIVEN_AFTER_SECONDS:
            slot.restart_back_off = 0
        slot.restart_at = run.ending.time + slot.restart_back_off
        if slot.restart_at > self._clock.now():
            message = f"Back-off restarting failed container {container.name} in pod {full_name(pod)}"
            self._warn(pod, container, slot, "BackOff", message)

    async def _stop(self, action: Action, pod: Pod, container: AnyContainer, record: Record, run: Run) -> None:
        slot, grace = record.slots[container.name], pod.spec.termination_grace_period_seconds or 0
        if action is Action.STOP_UNHEALTHY:
            probes = {"liveness probe": container.liveness_probe, "startup probe": container.startup_probe}
            if (probe := probes.get(run.failed_check)) and probe.termination_grace_period_seconds:
                grace = probe.termination_grace_period_seconds
            message = f"Container {container.name} failed {run.failed_check}"
            message += "" if pod.spec.restart_policy == "Never" else ", will be restarted"
        elif action is Action.STOP_OUTDATED:
            run.is_outdated = True
            message = f"Container {container.name} definition changed, will be restarted"
        else:
            message = f"Stopping container {container.name}"
        if run.asked_to_stop is None:
            self._tell(pod, container, slot, "Killing", message)
        deadline = record.stop_by if action is Action.STOP else self._clock.now() + grace
        await record.runtime.stop_container(pod, container, run, deadline)

    def _tell(self, pod: Pod, container: AnyContainer, slot: Slot, reason: str, message: str) -> None:
        self._events.normal(pod, reason, message, part=_field_path(container, slot), host=pod.spec.node_name)

    def _warn(self, pod: Pod, container: AnyContainer, slot: Slot, reason: str, message: str) -> None:
        self._events.warning(pod, reason, message, part=_field_path(container, slot), host=pod.spec.node_name)


def _field_path(container: AnyContainer, slot: Slot) -> str:
    return f"spec.{_FIELD_OF.get(slot.role, 'initContainers')}{{{container.name}}}"
