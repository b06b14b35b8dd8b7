"""Chooses each pod's runtime. The process runtime is imported only when needed, to keep start-up quick."""

import asyncio
from collections.abc import Iterable
from typing import TYPE_CHECKING

from minikube_py.api.rules.pods import runs_processes
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager

from .addresses import AddressPools, PodNetwork
from .behaviors import Behaviors
from .cri import ContainerRuntime, ProcessOptions, RuntimeListener
from .simulated.runtime import SimulatedRuntime

if TYPE_CHECKING:
    from .process.runtime import ProcessRuntime


class Runtimes:
    def __init__(
        self, manager: Manager, behaviors: Behaviors, settings: ProcessOptions, listener: RuntimeListener
    ) -> None:
        self._manager = manager
        self._settings = settings
        self._listener = listener
        self._network = PodNetwork(manager.shared(AddressPools).pods)
        self._simulated = SimulatedRuntime(manager, behaviors, self._network, listener, settings.transport_as)
        self._loaded: ProcessRuntime | None = None
        manager.run_beside(self._close_at_the_end)

    def of(self, pod: Pod) -> ContainerRuntime:
        return self._processes() if runs_processes(pod) else self._simulated

    def discard_all_but(self, pods: Iterable[Pod]) -> None:
        if self._settings.folder and any(self._settings.folder.glob("*")):
            self._processes().discard_all_but(pod.metadata.uid for pod in pods if runs_processes(pod))

    def _processes(self) -> "ProcessRuntime":
        if self._loaded is None:
            from .process.runtime import ProcessRuntime

            self._loaded = ProcessRuntime(self._manager, self._settings, self._network, self._listener)
        return self._loaded

    async def _close_at_the_end(self) -> None:
        try:
            await asyncio.Event().wait()
        finally:
            if self._loaded:
                await self._loaded.close()
