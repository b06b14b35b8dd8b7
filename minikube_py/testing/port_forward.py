"""A local port that leads to a pod, a workload or a Service, for `Cluster.port_forward`."""

import asyncio
import socket
import struct
from contextlib import AsyncExitStack, suppress

from minikube_py.actions.revisions import selector_of
from minikube_py.actions.targets import Target, fetch
from minikube_py.api import ApiError, Unavailable, from_dict
from minikube_py.api.rules.pod_commands import is_simulated
from minikube_py.api.rules.pods import is_ready, why_simulated
from minikube_py.api.types.core_v1 import Pod, Service
from minikube_py.apiserver.registry.pod_dialer import Endpoint, PodConnection
from minikube_py.cluster.inprocess import InProcessCluster
from minikube_py.testing.diagnosis import for_a_test

_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class PortForwarder:
    """Chooses a pod anew for each connection. Its methods run on the cluster's event loop."""

    def __init__(self, cluster: InProcessCluster, target: Target, port: int | str) -> None:
        self._client = cluster.client
        self._dialer = cluster.server.registry.dialer
        self._target = target
        self._port = port

    async def obstacle(self) -> str:
        """Tries one connection, and says why it failed. Raises `ValueError` if waiting would not help."""
        endpoints = await self._endpoints()
        if endpoints and all(is_simulated(each.pod) for each in endpoints):
            raise ValueError(for_a_test(why_simulated(endpoints[0].pod)))
        try:
            async with AsyncExitStack() as stack:
                await self._connect(stack)
        except ApiError as error:
            return error.message
        return ""

    async def serve(self, listener: socket.socket) -> None:
        with listener:
            listener.setblocking(False)
            async with asyncio.TaskGroup() as group:
                while True:
                    peer, _ = await asyncio.get_running_loop().sock_accept(listener)
                    group.create_task(self._forward(peer))

    async def _forward(self, peer: socket.socket) -> None:
        with peer, suppress(OSError):
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            try:
                async with AsyncExitStack() as stack:
                    await (await self._connect(stack)).splice(peer)
            except (ApiError, ValueError):
                peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)

    async def _connect(self, stack: AsyncExitStack) -> PodConnection:
        while True:
            endpoints = await self._endpoints()
            if not any(each.is_ready for each in endpoints):
                raise Unavailable("no pod is ready")
            pod, port, _ = self._dialer.choose(str(self._target), endpoints)
            try:
                return await stack.enter_async_context(self._dialer.connection(pod, port, at_loopback=True))
            except ApiError:
                # A pod that is still ready has really refused. Trying another would hide that from the test.
                if any(each.is_ready and each.pod.metadata.uid == pod.metadata.uid for each in await self._endpoints()):
                    raise

    async def _endpoints(self) -> list[Endpoint]:
        [obj] = await fetch(self._client, self._target)
        if self._target.resource.full_name == "pods":
            return [self._endpoint(from_dict(Pod, obj), is_ready=True)]
        if self._target.resource.full_name == "services":
            service = from_dict(Service, obj)
            for port in service.spec.ports:
                if self._port in (port.port, port.name) and port.protocol == "TCP":
                    return self._dialer.endpoints(service, port)
            raise ValueError(f"{self._target} has no TCP port {self._port!r}")
        if not (selector := selector_of(obj)):
            raise ValueError(f"{self._target} selects no pods")
        pods = (await self._client.list(Pod, self._target.namespace, label_selector=selector)).items
        return [self._endpoint(pod, is_ready=is_ready(pod) and not pod.is_deleting) for pod in pods]

    def _endpoint(self, pod: Pod, *, is_ready: bool) -> Endpoint:
        if isinstance(self._port, int):
            return Endpoint(pod, self._port, is_ready)
        for container in pod.spec.containers + pod.spec.init_containers:
            for port in container.ports:
                if port.name == self._port:
                    return Endpoint(pod, port.container_port, is_ready)
        raise ValueError(f"the pod {pod.metadata.name} has no port named {self._port!r}")
