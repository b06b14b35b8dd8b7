"""A folder's store and address, and what the API servers of one cluster have in common."""

from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path

from msgspec.structs import replace

from minikube_py.cluster.config import LOCAL_STORE, Config, ServerOptions, read_config
from minikube_py.cluster.errors import ClusterError
from minikube_py.cluster.folder import Folder

_HOW_TO_MOVE = "To move it, run `mkp snapshot save`, start a cluster in another --dir, and `mkp snapshot load` there"


def store_option(text: str) -> str:
    """In one spelling. Raises `ValueError`."""
    from minikube_py.apiserver.storage.backends import Address

    return text if text == LOCAL_STORE else str(Address.parse(text))


def address_option(text: str) -> str:
    """Raises `ValueError`."""
    address = ip_address(text)
    if address.version != 4 or address.is_unspecified or address.is_multicast:
        raise ValueError(f"{text} is not one IPv4 address at which clients could reach this machine")
    return str(address)


def check_store(folder: Folder, before: Config, config: Config, options: ServerOptions) -> None:
    """Refuses to leave a cluster's data behind in silence. The members of one etcd may change."""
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


def join(folder: Folder, first: Folder) -> Config:
    """Gives the folder the credentials of another's cluster, and returns its config with that cluster's settings."""
    if first.path == folder.path:
        raise ClusterError("a second API server needs a folder of its own: name one with --dir")
    if not (first.has_cluster() and first.config.exists()):
        raise ClusterError(f"there is no cluster in {first.path} to join")
    if (theirs := read_config(first)).store == LOCAL_STORE:
        raise ClusterError(f"the cluster in {first.path} is not on etcd, so it can have only one API server")
    if folder.ca_certificate.exists() and not folder.has_authority_of(first):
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
        peers=ours.peers | theirs.peers | {theirs.name: theirs.doors},
    )


def _prefix(store: str) -> str:
    return store.removeprefix("etcd://").partition("/")[2]
