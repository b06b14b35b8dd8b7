"""Finds the cluster to talk to, and makes a client for it."""

import os
from pathlib import Path
from typing import Literal

from msgspec.structs import asdict, replace

from minikube_py.client.client import DEFAULT_AGENT, Client
from minikube_py.client.copies import refuse_copy
from minikube_py.client.failover import FailoverTransport
from minikube_py.client.kubeconfig import Connection, KubeconfigError, load
from minikube_py.client.proxies import proxy_for
from minikube_py.client.transport import Transport

TransportName = Literal["rpc", "https"]

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def connect(
    target: Connection | str | os.PathLike[str], *, agent: str = DEFAULT_AGENT, transport: TransportName | None = None
) -> Client:
    """A client for a kubeconfig's cluster, over gRPC where that is possible and otherwise over HTTPS.

    Call it on the event loop that will use it, and close it with `async with`.
    """
    connection = target if isinstance(target, Connection) else connection_of(target)
    opened = _open_transport(connection, transport)
    if connection.peers:
        others = [_open_transport(replace(connection, **asdict(peer)), transport) for peer in connection.peers]
        opened = FailoverTransport([opened, *others])
    return Client(opened, namespace=connection.namespace, agent=agent)


def _open_transport(connection: Connection, transport: TransportName | None) -> Transport:
    # Each transport's library is slow to import, so only the one in use is.
    has_certificate = bool(connection.client_certificate)
    address = connection.rpc_certificate_address if has_certificate else connection.token and connection.rpc_address
    if transport == "https" or not address or _needs_https(connection):
        if transport == "rpc":
            raise KubeconfigError(
                "the gRPC transport needs a kubeconfig that mkp wrote, with a credential, and with no impersonation, "
                "proxy, certificate file or change to how the server is checked"
            )
        from minikube_py.client.https import HttpsTransport

        return HttpsTransport(connection)
    from minikube_py.client.rpc import RpcTransport

    return RpcTransport(address, connection)


def _needs_https(connection: Connection) -> bool:
    """Whether the connection has a setting that only the HTTPS transport honours."""
    return bool(
        connection.as_user
        or connection.insecure_skip_tls_verify
        or connection.tls_server_name
        or connection.client_certificate_file
        or connection.client_key_file
        or proxy_for(connection)
    )


def connection_of(kubeconfig: str | os.PathLike[str]) -> Connection:
    """Loads a kubeconfig in order to connect with it."""
    refuse_copy(Path(kubeconfig))
    return load(kubeconfig)


def find_connection(service_account: Path = SERVICE_ACCOUNT) -> Connection:
    """The first file in KUBECONFIG, or else the pod's ServiceAccount, or else ~/.kube/config."""
    if files := [Path(each) for each in os.environ.get("KUBECONFIG", "").split(os.pathsep) if each]:
        return connection_of(next(filter(Path.exists, files), files[0]))
    if host := os.environ.get("KUBERNETES_SERVICE_HOST"):
        address = f"[{host}]" if ":" in host else host
        return _in_cluster_connection(
            f"https://{address}:{os.environ.get('KUBERNETES_SERVICE_PORT', '443')}", service_account
        )
    if (usual := Path.home() / ".kube/config").exists():
        return connection_of(usual)
    raise KubeconfigError("there is no cluster to talk to: set KUBECONFIG, as `mkp env` shows, or run in a pod")


def _in_cluster_connection(server: str, folder: Path) -> Connection:
    try:
        return Connection(
            server=server,
            namespace=(folder / "namespace").read_text().strip(),
            ca=(folder / "ca.crt").read_bytes(),
            token=(folder / "token").read_text().strip(),
            token_file=str(folder / "token"),
        )
    except OSError as error:
        raise KubeconfigError(f"cannot use the pod's ServiceAccount: {error.filename}: {error.strerror}") from None
