"""The process runtime, for the containers that a PodBehavior runs: each pod has its own files and network."""

import asyncio
import errno
import os
import socket
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager

from ..addresses import PodNetwork
from ..behaviors import Behaviors
from ..cri import AnyContainer, ProcessOptions, RuntimeListener
from ..network import ServiceLinks
from ..process.runfolder import Launch
from ..process.runtime import ProcessRuntime, require_command
from ..process.sandbox import Sandbox
from ..volumes import Files
from .cluster_network import ClusterNetwork
from .sandbox import ConfinedSandbox, Order
from .volumes import LastingVolumes


class ConfinedRuntime(ProcessRuntime):
    def __init__(
        self,
        manager: Manager,
        settings: ProcessOptions,
        network: PodNetwork,
        listener: RuntimeListener,
        behaviors: Behaviors,
        played_files: Callable[[Pod], Mapping[str, Files]],
    ) -> None:
        super().__init__(manager, settings, network, listener)
        self._manager = manager
        self._behaviors = behaviors
        self._played_files = played_files
        self._lasting = LastingVolumes(manager, self._root, self._spawn) if self._root else None

    async def remove_sandbox(self, uid: str) -> None:
        if uid in self._containers:
            self._cluster_network.leave(uid)
        await super().remove_sandbox(uid)

    async def connect(self, pod: Pod, port: int, *, at_loopback: bool) -> socket.socket:
        network, uid = self._cluster_network.current, pod.metadata.uid
        if network is None or uid not in network.addresses:
            raise ConnectionRefusedError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
        if at_loopback:
            return await network.connect("127.0.0.1", port, source=network.addresses[uid])
        return await network.connect(network.addresses[uid], port)

    @cached_property
    def _cluster_network(self) -> ClusterNetwork:
        return ClusterNetwork(
            self._manager, self._settings.cluster.server if self._settings.cluster else "", self._spawn
        )

    def _new_sandbox(self, path: Path) -> Sandbox:
        assert self._lasting
        cluster, private = self._settings.cluster, self._settings.private_paths
        return ConfinedSandbox(path, self._client, self._reader, self._clock, cluster, self._lasting, private)

    async def _prepare(self, sandbox: Sandbox, pod: Pod, container: AnyContainer, identity: str) -> tuple[Launch, str]:
        program = self._behaviors.of(pod, container).program
        assert isinstance(sandbox, ConfinedSandbox) and program is not None
        if not program.command:
            require_command(container)
        order = Order(program, self._manager.shared(ServiceLinks).of(pod), self._played_files(pod))
        starting = asyncio.create_task(self._cluster_network.started())
        try:
            await asyncio.sleep(0)  # The hub starts up while the files are written.
            return await sandbox.confine(self._downward(pod), container, identity, order), ""
        finally:
            await starting

    async def _namespaces(self, pod: Pod) -> list[int]:
        return await (await self._cluster_network.started()).join(pod.metadata.uid, self._downward(pod).pod_ip)
