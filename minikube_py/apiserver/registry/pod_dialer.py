"""TCP connections from the API server to pods. Each is a session with a node agent, so no address is dialled here."""

import asyncio
import socket
from contextlib import AsyncExitStack, suppress
from contextvars import Context
from random import Random
from typing import NamedTuple, Self

from minikube_py.api.kubelet import CLOSE, STDIN, STDOUT, DialRequest, SessionRequest
from minikube_py.api.meta.errors import ApiError, NotFound, Unavailable
from minikube_py.api.meta.resources import Key
from minikube_py.api.rules.pod_commands import has_real_container
from minikube_py.api.types.core_v1 import Node, Pod, Service, ServicePort
from minikube_py.api.types.discovery_v1 import EndpointSlice
from minikube_py.apiserver.registry.kubelet_connections import KubeletConnections, Session
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.runtime.tasks import beside

_READ_BYTES = 64 * 1024


class Endpoint(NamedTuple):
    """A port of a pod."""

    pod: Pod
    port: int
    is_ready: bool = True


class PodConnection:
    """A byte stream to a pod's port. Entering it connects, or raises an `ApiError`. It may be written to before."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._frames = session.output()

    async def __aenter__(self) -> Self:
        await anext(self._frames)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._frames.aclose()

    async def read(self) -> bytes:
        """The next bytes from the pod, or b"" once it has ended its side."""
        frame = await anext(self._frames, bytes([CLOSE]))
        return frame[1:] if frame[0] == STDOUT else b""

    async def write(self, data: bytes) -> None:
        await self._session.feed(bytes([STDIN]) + data)

    async def write_eof(self) -> None:
        await self._session.feed(bytes([CLOSE, STDIN]))

    async def wait_closed(self) -> None:
        """After the end of the pod's side, waits until it has all of this side too, or takes no more."""
        await anext(self._frames, None)

    async def splice(self, peer: socket.socket) -> None:
        """Copies both ways between the pod and a non-blocking socket, until both directions end or either breaks."""
        loop = asyncio.get_running_loop()

        async def upload() -> None:
            while data := await loop.sock_recv(peer, _READ_BYTES):
                await self.write(data)
            await self.write_eof()

        with suppress(OSError, ApiError):
            async with beside(upload()):
                while data := await self.read():
                    await loop.sock_sendall(peer, data)
                peer.shutdown(socket.SHUT_WR)
                await self.wait_closed()


class PodDialer:
    """Finds the pods behind Services, and connects to pods. A server has one, at `registry.dialer`."""

    def __init__(self, storage: Storage, kubelets: KubeletConnections, random: Random) -> None:
        self._storage = storage
        self._kubelets = kubelets
        self._random = random
        self._splices: set[asyncio.Task[None]] = set()

    def session(self, pod: Pod, request: SessionRequest) -> Session:
        node = pod.spec.node_name
        return Session(request, node, self._kubelets.of_node(self._storage.find(Node, node)))

    def connection(self, pod: Pod, port: int, *, at_loopback: bool = False, is_patient: bool = False) -> PodConnection:
        request = DialRequest(
            pod=pod.key, uid=pod.metadata.uid, port=port, at_loopback=at_loopback, is_patient=is_patient
        )
        return PodConnection(self.session(pod, request))

    async def open_socket(self, key: Key, port: int) -> socket.socket:
        """A local socket whose other end is the pod's port, for libraries that speak TLS or HTTP over one."""
        if (pod := self._storage.find(Pod, key.name, key.namespace)) is None:
            raise NotFound.of(Pod.RESOURCE, key.name)
        async with AsyncExitStack() as opened:
            connection = await opened.enter_async_context(self.connection(pod, port))
            near, far = socket.socketpair()
            opened.enter_context(far).setblocking(False)
            held = opened.pop_all()

        async def splice() -> None:
            async with held:
                await connection.splice(far)

        self._splices.add(task := asyncio.create_task(splice(), context=Context()))
        task.add_done_callback(self._splices.remove)
        return near

    def endpoints(self, service: Service, port: ServicePort) -> list[Endpoint]:
        """The pods behind a port of a Service, ready or not. An address that is no pod's in its namespace is none."""
        namespace, found = service.metadata.namespace, []
        for each in self._storage.find_all(EndpointSlice, namespace):
            if each.metadata.labels.get("kubernetes.io/service-name") != service.metadata.name:
                continue
            number = next((it.port for it in each.ports or () if (it.name or "") == port.name), None)
            for endpoint in each.endpoints or ():
                pod = self._storage.find(Pod, endpoint.target_ref.name, namespace) if endpoint.target_ref else None
                if number and pod and pod.status.pod_ip in endpoint.addresses:
                    # The slice may not show yet that the pod is being deleted.
                    found.append(Endpoint(pod, number, endpoint.conditions.ready is not False and not pod.is_deleting))
        return found

    def real_endpoints(self, namespace: str, name: str, port: int) -> list[Endpoint]:
        """The endpoints of a Service's port that run a program, ready or not."""
        if (service := self._storage.find(Service, name, namespace)) is None:
            return []
        ports = (each for each in service.spec.ports if each.port == port and each.protocol == "TCP")
        return [it for each in ports for it in self.endpoints(service, each) if has_real_container(it.pod)]

    def choose(self, service: str, endpoints: list[Endpoint]) -> Endpoint:
        """A ready endpoint at random. A real one is preferred, as no other could answer."""
        if not (ready := [each for each in endpoints if each.is_ready]):
            raise Unavailable(f'no endpoints available for service "{service}"')
        return self._random.choice([each for each in ready if has_real_container(each.pod)] or ready)

    async def close(self) -> None:
        for task in self._splices:
            task.cancel()
        await asyncio.gather(*self._splices, return_exceptions=True)
