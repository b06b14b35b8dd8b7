"""Carries out the state machine's actions on the runtime and records their events, like the kubelet's `SyncPod`."""

from math import inf

from minikube_py.api import Key
from minikube_py.api.rules.pod_dependencies import environment_dependencies
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.runtime import Manager

from ..behaviors import Behaviors
from ..cri import EPHEMERAL, MAIN, AnyContainer, ContainerRun, ContainerRuntime, CreateContainerError
from ..environment import Downward
from ..nodes import AGENT, address_of
from ..pod_dependencies import DependencyReader, DependencyTracker
from .checks import check_sub_paths, check_user, invalid_image_message
from .lifecycle import Action, ContainerAction
from .record import MAX_BACK_OFF_SECONDS, ContainerRecord, PodRecord, next_back_off
from .status import full_name

_FIELD_OF = {MAIN: "containers", EPHEMERAL: "ephemeralContainers"}
_NEVER_PULL = "ErrImageNeverPull"
_BACK_OFF_RESET_SECONDS = 2 * MAX_BACK_OFF_SECONDS


class ActionExecutor:
    def __init__(self, manager: Manager, dependencies: DependencyTracker, behaviors: Behaviors) -> None:
        self._behaviors = behaviors
        self._dependencies = dependencies
        self._events = manager.recorder(AGENT)
        self._clock = manager.clock
        self._reader = manager.shared(DependencyReader)
        self._nodes = manager.informer(Node)

    async def take(self, todo: ContainerAction, pod: Pod, record: PodRecord) -> None:
        container = todo.container
        entry = record.containers[container.name]
        match todo.action, entry.run:
            case Action.PULL, _:
                await self._pull(record.runtime, pod, container, entry)
            case Action.BACK_OFF_PULL, _:
                self._back_off_pull(pod, container, entry)
            case Action.CREATE, _:
                await self._create(pod, container, record)
            case Action.START, ContainerRun() as run:
                await record.runtime.start_container(pod, container, run)
                if run.termination and run.termination.reason == "StartError":
                    self._warn(pod, container, entry, "Failed", f"Error: {run.termination.message}")
                else:
                    self._record_event(pod, container, entry, "Started", f"Started container {container.name}")
            case Action.BACK_OFF_RESTART, ContainerRun() as run:
                self._back_off_restart(pod, container, entry, run)
            case action, ContainerRun() as run:
                await self._stop(action, pod, container, record, run)

    def observe(self, pod: Pod, container: AnyContainer, record: PodRecord) -> float:
        """Updates the container's pull or run from the runtime, and returns when to do so again."""
        entry = record.containers[container.name]
        if (pull := entry.pull) and pull.ended is None:
            again = record.runtime.observe(pod, container, pull)
            if pull.error:
                self._warn(pod, container, entry, "Failed", f'Failed to pull image "{pull.image}": {pull.error}')
                self._warn(pod, container, entry, "Failed", "Error: ErrImagePull")
            return again
        if (run := entry.run) is None or not run.is_running:
            return inf
        again = record.runtime.observe(pod, container, run)
        self._record_warnings(pod, container, entry, run)
        return again

    def _record_warnings(self, pod: Pod, container: AnyContainer, entry: ContainerRecord, run: ContainerRun) -> None:
        for reason, message in run.warnings:
            self._warn(pod, container, entry, reason, message)
        run.warnings = ()

    async def _pull(self, runtime: ContainerRuntime, pod: Pod, container: AnyContainer, entry: ContainerRecord) -> None:
        if entry.pull and entry.pull.image != container.image:
            entry.pull_back_off = 0
        entry.pull = entry.pull_again_at = None
        if message := invalid_image_message(pod, container):
            self._refuse_image(
                pod, container, entry, "InspectFailed", CreateContainerError(message, "InvalidImageName")
            )
            return
        pull = await runtime.pull_image(pod, container)
        if container.image_pull_policy == "Never" and pull.ended is None:
            # Someone has loaded the image onto the node, unless a rule says that it cannot be had.
            if self._behaviors.of(pod, container).pull_error:
                message = f'Container image "{container.image}" is not present with pull policy of Never'
                self._refuse_image(pod, container, entry, _NEVER_PULL, CreateContainerError(message, _NEVER_PULL))
                return
            pull.ended = pull.began
        entry.pull = pull
        if pull.ended is None or container.image_pull_policy == "Always":
            self._record_event(pod, container, entry, "Pulling", f'Pulling image "{container.image}"')

    def _refuse_image(
        self, pod: Pod, container: AnyContainer, entry: ContainerRecord, event: str, error: CreateContainerError
    ) -> None:
        entry.create_error = error
        self._warn(pod, container, entry, event, str(error))
        self._warn(pod, container, entry, "Failed", f"Error: {error.reason}")

    def _back_off_pull(self, pod: Pod, container: AnyContainer, entry: ContainerRecord) -> None:
        assert entry.pull and entry.pull.ended
        entry.pull_back_off = next_back_off(entry.pull_back_off)
        entry.pull_again_at = entry.pull.ended + entry.pull_back_off
        self._record_event(pod, container, entry, "BackOff", f'Back-off pulling image "{container.image}"')
        self._warn(pod, container, entry, "Failed", "Error: ImagePullBackOff")

    async def _create(self, pod: Pod, container: AnyContainer, record: PodRecord) -> None:
        entry = record.containers[container.name]
        pull = entry.pull
        assert pull and pull.ended
        always_pulls = container.image_pull_policy == "Always"
        if (took := pull.ended - pull.began) or always_pulls:
            pull.began = pull.ended  # The next run finds the image already present.
            message = f'Successfully pulled image "{pull.image}" in {took:.4g}s'
        else:
            message = f'Container image "{pull.image}" already present on machine'
        self._record_event(pod, container, entry, "Pulled", message)
        former = entry.run
        try:
            with self._reader.starting_container(pod):
                await self._check_configuration(pod, container, record)
                entry.run = await record.runtime.create_container(pod, container, former.number + 1 if former else 0)
        except CreateContainerError as create_error:
            entry.create_error = create_error
            self._warn(pod, container, entry, "Failed", f"Error: {create_error}")
            return
        entry.previous, entry.restart_at, entry.applied = former, None, entry.allocated
        is_unchanged = former and former.image == container.image and not former.is_outdated
        entry.restart_back_off = next_back_off(entry.restart_back_off) if is_unchanged else 0
        if always_pulls:
            entry.pull, entry.pull_back_off = None, 0
        self._record_event(pod, container, entry, "Created", f"Created container: {container.name}")
        self._record_warnings(pod, container, entry, entry.run)

    async def _check_configuration(self, pod: Pod, container: AnyContainer, record: PodRecord) -> None:
        """Raises the `CreateContainerConfigError` that the container would have under any runtime."""
        if container.env or container.env_from:
            for _, why in await self._dependencies.unmet(pod, environment_dependencies(container)):
                raise CreateContainerError(why)
        if any(each.sub_path_expr for each in container.volume_mounts):
            node = self._nodes.get(Key("", pod.spec.node_name)) or Node()
            downward = Downward(pod, record.ip, address_of(node), node.status.allocatable)
            await check_sub_paths(self._reader, container, downward)
        check_user(pod, container)

    def _back_off_restart(self, pod: Pod, container: AnyContainer, entry: ContainerRecord, run: ContainerRun) -> None:
        assert run.termination and run.started is not None
        if run.termination.time - run.started > _BACK_OFF_RESET_SECONDS:
            entry.restart_back_off = 0
        entry.restart_at = run.termination.time + entry.restart_back_off
        if entry.restart_at > self._clock.now():
            message = f"Back-off restarting failed container {container.name} in pod {full_name(pod)}"
            self._warn(pod, container, entry, "BackOff", message)

    async def _stop(
        self, action: Action, pod: Pod, container: AnyContainer, record: PodRecord, run: ContainerRun
    ) -> None:
        entry, grace = record.containers[container.name], pod.spec.termination_grace_period_seconds or 0
        if action is Action.STOP_UNHEALTHY:
            probes = {"liveness probe": container.liveness_probe, "startup probe": container.startup_probe}
            if (probe := probes.get(run.failed_check)) and probe.termination_grace_period_seconds:
                grace = probe.termination_grace_period_seconds
            message = f"Container {container.name} failed {run.failed_check}"
            message += "" if pod.spec.restart_policy == "Never" else ", will be restarted"
        elif action is Action.STOP_OUTDATED:
            run.is_outdated = True
            message = f"Container {container.name} definition changed, will be restarted"
        elif action is Action.STOP_RESIZED:
            run.is_outdated = True
            message = f"Container {container.name} resize requires restart"
        else:
            message = f"Stopping container {container.name}"
        if run.asked_to_stop is None:
            self._record_event(pod, container, entry, "Killing", message)
        deadline = record.stop_by if action is Action.STOP else self._clock.now() + grace
        await record.runtime.stop_container(pod, container, run, deadline)

    def _record_event(
        self, pod: Pod, container: AnyContainer, entry: ContainerRecord, reason: str, message: str
    ) -> None:
        self._events.normal(pod, reason, message, part=_field_path(container, entry), host=pod.spec.node_name)

    def _warn(self, pod: Pod, container: AnyContainer, entry: ContainerRecord, reason: str, message: str) -> None:
        self._events.warning(pod, reason, message, part=_field_path(container, entry), host=pod.spec.node_name)


def _field_path(container: AnyContainer, entry: ContainerRecord) -> str:
    return f"spec.{_FIELD_OF.get(entry.role, 'initContainers')}{{{container.name}}}"
