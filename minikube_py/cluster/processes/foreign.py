"""Keeps mkp's controllers and node agent from writing to a cluster that is not mkp's.

The server decides, not the kubeconfig: that may have been edited, or name a proxy.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import Forbidden, NotFound, Unavailable
from minikube_py.client import Client, Connection, Transport, connect
from minikube_py.client.failover import FailoverTransport
from minikube_py.client.transport import TransportWrapper
from minikube_py.cluster.folder import ClusterError
from minikube_py.runtime.tasks import beside

_VERSION = Request(verb="get", path="/version")


@asynccontextmanager
async def component_transport(connection: Connection, allows_foreign: bool) -> AsyncIterator[Transport]:
    """A component's transport. Unless `allows_foreign`, another server gets no write and causes a `ClusterError`."""
    transport, found_foreign = connect(connection).transport, asyncio.Event()
    if not (allows_foreign or _is_rpc_only(connection)):
        if isinstance(transport, FailoverTransport):
            transport = FailoverTransport([_MkpOnly(each, found_foreign) for each in transport.servers])
        else:
            transport = _MkpOnly(transport, found_foreign)

    async def refuse_when_found() -> None:
        await found_foreign.wait()
        raise ClusterError(
            f"the cluster at {connection.server} is not mkp's, and simulated nodes, volumes and addresses would harm "
            "a real one. If it is a scratch cluster, add --foreign-cluster"
        )

    async with Client(transport), beside(refuse_when_found()):
        try:
            yield transport
        except Unavailable:
            if found_foreign.is_set():
                await refuse_when_found()
            raise


def _is_rpc_only(connection: Connection) -> bool:
    """Whether the connection uses only gRPC. Only mkp serves gRPC, so such a server needs no check."""
    has_token_alone = bool(connection.token) and not (connection.client_certificate or connection.as_user)
    return has_token_alone and all([connection.rpc_address, *(peer.rpc_address for peer in connection.peers)])


class _MkpOnly(TransportWrapper):
    """A transport that checks the server before each write: HTTP reconnects silently, perhaps to another cluster."""

    def __init__(self, server: Transport, found_foreign: asyncio.Event) -> None:
        super().__init__(server)
        self._found_foreign = found_foreign
        self._has_asked = False

    async def send(self, request: Request) -> Response:
        if not (self._has_asked and request.verb in ("get", "list")):
            if not await self._is_mkp():
                self._found_foreign.set()
                raise Unavailable("the server is not mkp's")
            self._has_asked = True
        return await self._inner.send(request)

    async def _is_mkp(self) -> bool:
        try:
            return b"+mkp." in (await self._inner.send(_VERSION)).body
        except (Forbidden, NotFound):  # mkp tells its version to anybody.
            return False
