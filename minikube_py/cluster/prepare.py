"""Prepares a folder for a start: its store, ports, credentials and kubeconfigs. Existing ones are kept."""

import errno
import os
import secrets
import socket
from base64 import b64decode
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec.structs import replace

from minikube_py.client import kubeconfig
from minikube_py.client.copies import is_copy, original_of, present_location
from minikube_py.client.kubeconfig import Connection, KubeconfigError, Peer
from minikube_py.cluster.config import LOCAL_STORE, Config, Identity, ServerOptions, Start, read, read_config
from minikube_py.cluster.folder import ClusterError, Folder
from minikube_py.cluster.ports import keep_free

_HOW_TO_MOVE = "To move it, run `mkp snapshot save`, start a cluster in another --dir, and `mkp snapshot load` there"
_USERS = {
    "admin": ("admin", "system:masters"),
    "controller-manager": ("system:kube-controller-manager", "system:mkp-controllers"),
    "node-agent": ("system:node-agent",),
}


def prepare(folder: Folder, start: Start) -> None:
    """Writes all that a start needs."""
    nodes, port, options, allow_processes, joining = start
    if os.path.lexists(folder.kubeconfig) and not _kubeconfig_is_ours(folder):
        raise ClusterError(f"{folder.kubeconfig} is not this cluster's: move it away, or choose another --dir")

    before = config = read_config(folder)
    if joining:
        if joining.path != folder.path and not folder.has_data():
            _drop_unused_authority(folder)
        config = _join(folder, joining)
    if is_copy(folder.path):
        config = _separate_copy(folder, config, is_joining=joining is not None)
    config = options.applied_to(replace(config, adopts_store=False))
    config = replace(config, allows_processes=allow_processes, name=config.name or secrets.token_hex(4))
    _check_store(folder, before, config, options)
    if nodes is not None:
        config = replace(config, nodes=nodes)
    if port is not None:
        config = replace(config, port=port, port_is_chosen=port != 0)
    config = _with_free_ports(config)

    if config.address != before.address or not folder.config.exists() or _is_unfit_for_pods(folder, config):
        folder.server_certificate.unlink(missing_ok=True)
    _ensure_certificates(folder, config.address)
    _ensure_signing_key(folder)
    _write_kubeconfigs(folder, config)
    folder.write(folder.config, msgspec.json.encode(config))
    folder.write(folder.place, msgspec.json.encode(present_location(folder.path)))


def _separate_copy(folder: Folder, config: Config, *, is_joining: bool) -> Config:
    """Gives a copy its own ports and tokens, so that no kubeconfig of one folder leads to the other's cluster."""
    original = original_of(folder.path)
    if config.store == LOCAL_STORE or not folder.has_data():
        folder.tokens.unlink(missing_ok=True)
    elif original and not is_joining:
        raise ClusterError(
            f"{folder.path} is a copy of {original}, but the data in {config.store} was not copied. "
            "To move the cluster, delete this copy and use `mv`: purging the original would delete the data. "
            "For a second cluster, use `mkp snapshot`; for a second API server, `mkp apiserver --join`"
        )
    folder.forget_runs()
    config = replace(config, name="", rpc_port=0, rpc_certificate_port=0)
    return config if config.port_is_chosen and not original else replace(config, port=0, port_is_chosen=False)


def _drop_unused_authority(folder: Folder) -> None:
    """Deletes the CA that a refused start made, so that the folder can still `--join` a cluster."""
    if can_discard_kubeconfig(folder):
        for file in (folder.kubeconfig, folder.server_certificate, folder.ca_certificate):
            file.unlink()


def register_peer(folder: Folder, first: Folder) -> None:
    """Adds the folder's API server to the config and kubeconfigs of the folder that it joined."""
    with first.exclusive():
        ours, theirs = read_config(folder), read_config(first)
        theirs = replace(theirs, peers=theirs.peers | {ours.name: ours.addresses})
        _write_kubeconfigs(first, theirs)
        first.write(first.config, msgspec.json.encode(theirs))


def anonymous_connection(folder: Folder, config: Config) -> Connection:
    """How to reach the folder's API server, without a credential."""
    ca = folder.ca_certificate.read_bytes()
    return Connection(is_mkp=True, server=config.server, rpc_address=config.rpc_address, ca=ca)


def _write_kubeconfigs(folder: Folder, config: Config) -> None:
    peers = tuple(Peer(*each) for name, each in config.peers.items() if name != config.name)
    cluster = replace(anonymous_connection(folder, config), peers=peers)
    connections = {name: replace(cluster, token=each.token) for name, each in _identities(folder).items()}
    _write_admin_kubeconfig(folder, connections.pop("admin"))
    for component, connection in connections.items():
        folder.write(folder.kubeconfig_of(component), kubeconfig.render(connection, "mkp").encode())


def can_discard_kubeconfig(folder: Folder) -> bool:
    """Whether the file is the one that mkp wrote, with no other cluster merged into it since."""
    import yaml

    return _kubeconfig_is_ours(folder) and len(yaml.safe_load(folder.kubeconfig.read_bytes())["clusters"]) == 1


def _kubeconfig_is_ours(folder: Folder) -> bool:
    connection = admin_connection(folder)
    return bool(connection and folder.ca_certificate.exists() and connection.ca == folder.ca_certificate.read_bytes())


def admin_connection(folder: Folder) -> Connection | None:
    # The user may have renamed mkp's context, or made another one current.
    for context in ("mkp", None):
        try:
            return kubeconfig.load(folder.kubeconfig, context)
        except KubeconfigError:
            continue
    return None


def _write_admin_kubeconfig(folder: Folder, connection: Connection) -> None:
    """Writes the kubeconfig only if it is out of date, since people edit it with `kubectl config`."""
    if existing := admin_connection(folder):
        connection = replace(connection, namespace=existing.namespace)
        if connection == existing:
            return
        if not can_discard_kubeconfig(folder):
            raise ClusterError(f"{folder.kubeconfig} must be rewritten, but holds other clusters too: move it away")
    folder.write(folder.kubeconfig, kubeconfig.render(connection, "mkp").encode())


def _with_free_ports(config: Config) -> Config:
    # The sockets stay open to the end, so that the ports differ.
    with ExitStack() as held:

        def bind(port: int, *, insist: bool = False) -> int:
            try:
                return keep_free(held.enter_context(socket.create_server((config.address, port))))
            except OSError as error:
                if error.errno == errno.EADDRNOTAVAIL:
                    raise ClusterError(f"{config.address} is not this machine's: choose another --address") from None
                if insist or not port:
                    why = os.strerror(error.errno or 0).lower()
                    raise ClusterError(f"cannot listen on port {port}: {why}. Choose another with --port") from None
                return bind(0)

        return replace(
            config,
            port=bind(config.port, insist=config.port_is_chosen),
            rpc_port=bind(config.rpc_port),
            rpc_certificate_port=bind(config.rpc_certificate_port),
        )


def _is_unfit_for_pods(folder: Folder, config: Config) -> bool:
    """Whether the server's certificate lacks the names by which a pod calls it."""
    if not (config.allows_processes and folder.server_certificate.exists()):
        return False
    return b"kubernetes.default.svc" not in b64decode(
        b"".join(folder.server_certificate.read_bytes().splitlines()[1:-1])
    )


def _ensure_certificates(folder: Folder, address: str) -> None:
    has_authority = folder.ca_certificate.exists() and folder.ca_key.exists()
    if has_authority and folder.server_certificate.exists() and folder.server_key.exists():
        return
    from minikube_py.cluster.certificates import Pair, make_authority, make_server_certificate

    if has_authority:
        authority = Pair(folder.ca_certificate.read_bytes(), folder.ca_key.read_bytes())
    else:
        authority = make_authority()
        folder.write(folder.ca_key, authority.key)
        folder.write(folder.ca_certificate, authority.certificate)
    server = make_server_certificate(authority, address=address)
    folder.write(folder.server_key, server.key)
    folder.write(folder.server_certificate, server.certificate)


def _ensure_signing_key(folder: Folder) -> None:
    if not folder.signing_key.exists():
        from minikube_py.cluster.certificates import make_signing_key

        folder.write(folder.signing_key, make_signing_key())


def _identities(folder: Folder) -> dict[str, Identity]:
    """The folder's identities. Each of mkp's own keeps its token, and gains any group that it lacks."""
    saved = read(folder.tokens, dict[str, Identity]) if folder.tokens.exists() else {}
    identities = dict(saved)
    for name, (user, *groups) in _USERS.items():
        found = saved.get(name) or Identity(secrets.token_hex(32), user, ())
        identities[name] = replace(found, groups=tuple(dict.fromkeys((*found.groups, *groups, "system:authenticated"))))
    if identities != saved:
        folder.write(folder.tokens, msgspec.json.encode(identities))
    return identities


def _check_store(folder: Folder, before: Config, config: Config, options: ServerOptions) -> None:
    """Refuses invalid store options, and a change of store that would leave data behind. Members may change."""
    if folder.store.exists() and config.store != LOCAL_STORE:
        raise ClusterError(f"the cluster in {folder.path} keeps its data in that folder. {_HOW_TO_MOVE}")
    is_on_etcd = before.store != LOCAL_STORE and folder.has_used_etcd.exists()
    if is_on_etcd and _prefix(before.store) != _prefix(config.store):
        raise ClusterError(f"the cluster in {folder.path} keeps its data in {before.store}. {_HOW_TO_MOVE}")
    if config.store == LOCAL_STORE:
        if options.adopts_store:
            raise ClusterError("--adopt-store needs --store etcd://...")
        if options.store_tls and any(options.store_tls):
            raise ClusterError("--store-ca, --store-cert and --store-key need --store etcd://...")
        return
    if find_spec("aetcd") is None:
        raise ClusterError("a store on etcd needs its client: pip install 'minikube-py[etcd]'")
    if bool(config.store_tls.certificate) != bool(config.store_tls.key):
        raise ClusterError("--store-cert and --store-key go together")
    for file in filter(None, config.store_tls):
        if b"-----BEGIN " not in Path(file).read_bytes():
            raise ClusterError(f"{file} is not a PEM file")


def _join(folder: Folder, first: Folder) -> Config:
    """Copies the credentials of the cluster in `first`, and returns this folder's config with its settings."""
    if first.path == folder.path:
        raise ClusterError("a second API server needs a folder of its own: name one with --dir")
    if not (first.has_cluster() and first.config.exists()):
        raise ClusterError(f"there is no cluster in {first.path} to join")
    if (theirs := read_config(first)).store == LOCAL_STORE:
        raise ClusterError(f"the cluster in {first.path} is not on etcd, so it can have only one API server")
    if folder.ca_certificate.exists() and folder.ca_certificate.read_bytes() != first.ca_certificate.read_bytes():
        raise ClusterError(f"{folder.path} holds another cluster: choose another --dir")
    for name in ("signing_key", "tokens", "ca_key", "ca_certificate"):
        folder.write(getattr(folder, name), getattr(first, name).read_bytes())
    if first.has_used_etcd.exists():
        folder.write(folder.has_used_etcd, b"")
    ours = read_config(folder)
    return replace(
        ours,
        store=theirs.store,
        store_tls=theirs.store_tls,
        webhook_services=theirs.webhook_services,
        skip_simulated_webhooks=theirs.skip_simulated_webhooks,
        peers=ours.peers | theirs.peers | {theirs.name: theirs.addresses},
    )


def _prefix(store: str) -> str:
    return store.removeprefix("etcd://").partition("/")[2]
