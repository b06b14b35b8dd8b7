"""Chooses each container's runtime. Those that run processes are imported only when needed, to keep start-up quick."""

import asyncio
import socket
from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from typing import TYPE_CHECKING

from minikube_py.api.rules.pod_commands import PROCESS_SCHEME
from minikube_py.api.rules.pods import runs_processes
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager

from .addresses import AddressPools, PodNetwork
from .behaviors import Behaviors
from .cri import (
    AnyContainer,
    Command,
    ContainerRun,
    ContainerRuntime,
    ImagePull,
    LogSource,
    ProcessOptions,
    RuntimeListener,
)
from .simulated.runtime import SimulatedRuntime

if TYPE_CHECKING:
    from .process.runtime import ProcessRuntime


class Runtimes:
    """Is itself the runtime of an ordinary pod: a container is simulated, unless a PodBehavior has it `run`."""

    def __init__(
        self, manager: Manager, behaviors: Behaviors, settings: ProcessOptions, listener: RuntimeListener
    ) -> None:
        self._manager = manager
        self._behaviors = behaviors
        self._settings = settings
        self._listener = listener
        self._network = PodNetwork(manager.shared(AddressPools).pods)
        self._simulated = SimulatedRuntime(manager, behaviors, self._network, listener, settings.transport_as)
        self._loaded: list[ProcessRuntime] = []
        self._real: dict[str, set[str]] = {}  # By a pod's UID, the containers whose latest run is a process.
        manager.run_beside(self._close_at_the_end)

    def of(self, pod: Pod) -> ContainerRuntime:
        return self._processes if runs_processes(pod) else self

    def discard_all_but(self, pods: Iterable[Pod]) -> None:
        if (folder := self._settings.folder) and any(folder.glob("*")):
            # The confined runtime also removes the data of deleted volumes.
            runtime = self._confined if any(folder.glob("volumes/claims/*")) else self._processes
            runtime.discard_all_but(pod.metadata.uid for pod in pods)

    async def create_sandbox(self, pod: Pod, host_ip: str) -> str:
        return await self._simulated.create_sandbox(pod, host_ip)

    async def remove_sandbox(self, uid: str) -> None:
        await self._simulated.remove_sandbox(uid)
        if self._real.pop(uid, None) is not None:
            await self._confined.remove_sandbox(uid)

    def recover(self, pod: Pod, runs: dict[str, list[ContainerRun]]) -> None:
        self._simulated.recover(pod, {name: [run for run in each if not _is_real(run)] for name, each in runs.items()})
        real = {name: list(filter(_is_real, each)) for name, each in runs.items()}
        if any(real.values()):
            self._confined.recover(pod, real)
            for name, each in runs.items():
                by_number = {run.number: run for run in (*real[name], *(run for run in each if not _is_real(run)))}
                runs[name] = [by_number[number] for number in sorted(by_number, reverse=True)]
            self._real[pod.metadata.uid] = {name for name, each in runs.items() if each and _is_real(each[0])}

    async def pull_image(self, pod: Pod, container: AnyContainer) -> ImagePull:
        return await self._simulated.pull_image(pod, container)

    async def create_container(self, pod: Pod, container: AnyContainer, number: int) -> ContainerRun:
        if (program := self._behaviors.of(pod, container).program) is None:
            self._real.get(pod.metadata.uid, set()).discard(container.name)
            return await self._simulated.create_container(pod, container, number)
        self._real.setdefault(pod.metadata.uid, set()).add(container.name)
        run = await self._confined.create_container(pod, container, number)
        run.program = program
        return run

    async def start_container(self, pod: Pod, container: AnyContainer, run: ContainerRun) -> None:
        await self._of_run(run).start_container(pod, container, run)

    async def stop_container(self, pod: Pod, container: AnyContainer, run: ContainerRun, deadline: float) -> None:
        await self._of_run(run).stop_container(pod, container, run, deadline)

    def observe(self, pod: Pod, container: AnyContainer, target: ImagePull | ContainerRun) -> float:
        if isinstance(target, ImagePull):
            return self._simulated.observe(pod, container, target)
        if (self._behaviors.rules or target.program) and target.asked_to_stop is None:
            target.is_outdated = self._behaviors.of(pod, container).program != target.program
        return self._of_run(target).observe(pod, container, target)

    def open_log(self, pod: Pod, container: AnyContainer, run: ContainerRun, tail: int | None = None) -> LogSource:
        return self._of_run(run).open_log(pod, container, run, tail)

    def execute(
        self, pod: Pod, container: str, command: Sequence[str], *, tty: bool
    ) -> AbstractAsyncContextManager[Command]:
        return self._of_container(pod, container).execute(pod, container, command, tty=tty)

    def attach(self, pod: Pod, container: str, *, stdin: bool) -> AbstractAsyncContextManager[Command]:
        return self._of_container(pod, container).attach(pod, container, stdin=stdin)

    async def connect(self, pod: Pod, port: int, *, at_loopback: bool) -> socket.socket:
        runtime = self._confined if self._real.get(pod.metadata.uid) else self._simulated
        return await runtime.connect(pod, port, at_loopback=at_loopback)

    def _of_container(self, pod: Pod, name: str) -> ContainerRuntime:
        return self._confined if name in self._real.get(pod.metadata.uid, ()) else self._simulated

    def _of_run(self, run: ContainerRun) -> ContainerRuntime:
        return self._confined if _is_real(run) else self._simulated

    @cached_property
    def _processes(self) -> "ProcessRuntime":
        from .process.runtime import ProcessRuntime

        self._loaded.append(ProcessRuntime(self._manager, self._settings, self._network, self._listener))
        return self._loaded[-1]

    @cached_property
    def _confined(self) -> "ProcessRuntime":
        from .confined.runtime import ConfinedRuntime

        shared = self._manager, self._settings, self._network, self._listener
        self._loaded.append(ConfinedRuntime(*shared, self._behaviors, self._simulated.written_volumes))
        return self._loaded[-1]

    async def _close_at_the_end(self) -> None:
        try:
            await asyncio.Event().wait()
        finally:
            for runtime in self._loaded:
                await runtime.close()


def _is_real(run: ContainerRun) -> bool:
    return run.id.startswith(PROCESS_SCHEME)
