"""From a kubeconfig to a client."""

import os
from typing import Literal

from msgspec.structs import asdict, replace

from minikube_py.client.client import Client
from minikube_py.client.failover import FailoverTransport
from minikube_py.client.kubeconfig import Connection, KubeconfigError, load
from minikube_py.client.transport import Transport

Door = Literal["rpc", "https"]


def connect(target: Connection | str | os.PathLike[str], *, agent: str = "mkp", door: Door | None = None) -> Client:
    """A client for a kubeconfig's cluster, over gRPC where that is possible and otherwise over HTTPS.

    Call it on the event loop that will use it, and close it with `async with`.
    """
    connection = target if isinstance(target, Connection) else load(target)
    transport = _transport(connection, door)
    if connection.peers:
        others = [_transport(replace(connection, **asdict(peer)), door) for peer in connection.peers]
        transport = FailoverTransport([transport, *others])
    return Client(transport, namespace=connection.namespace, agent=agent)


def _transport(connection: Connection, door: Door | None) -> Transport:
    # Each door's library is slow to import, so only the one in use is.
    certificate, key = connection.client_certificate, connection.client_key
    address = connection.rpc_certificate_address if certificate else connection.token and connection.rpc_address
    rpc_is_possible = address and not connection.as_user
    if door == "https" or (door is None and not rpc_is_possible):
        from minikube_py.client.https import HttpsTransport

        return HttpsTransport(connection)
    if not rpc_is_possible:
        raise KubeconfigError("the gRPC door needs a kubeconfig that mkp wrote, with a credential and no impersonation")
    from minikube_py.client.rpc import RpcTransport

    return RpcTransport(address, ca=connection.ca, token=connection.token, certificate=certificate, key=key)
