"""Claims and releases a folder's store on etcd. A cluster is identified by its CA, which `--join` shares."""

import asyncio
from hashlib import sha256
from pathlib import Path

from minikube_py.apiserver.storage.backends import OnEtcd
from minikube_py.cluster.config import Config
from minikube_py.cluster.folder import ClusterError, Folder
from minikube_py.store.contract import StoreError
from minikube_py.store.etcd.address import Address, Tls
from minikube_py.store.etcd.ownership import Claimant, Emptied, OwnedByAnother, claim, leave


async def claimed_store(folder: Folder, config: Config) -> OnEtcd:
    etcd, has_used_it = _store(config), folder.has_used_etcd.exists()
    who = _claimant(folder, config)
    try:
        await claim(etcd.address, etcd.tls, who, has_used_it=has_used_it, adopt=config.adopts_store)
    except OwnedByAnother:
        raise ClusterError(
            f"{config.store} holds another cluster: give this one a prefix of its own, "
            "or be one more API server of that one with `mkp apiserver --join DIR`. "
            "If its folder is lost, --adopt-store takes its objects over"
        ) from None
    except Emptied:
        raise ClusterError(
            f"{config.store} is empty, though this folder kept its data there: the keys were purged or deleted, "
            "or this is another etcd. Restore them or correct --store. To start empty, add --adopt-store"
        ) from None
    except StoreError as error:
        raise ClusterError(f"cannot open the store {config.store}: {error}") from None
    folder.write(folder.has_used_etcd, b"")  # Before this point, a mistyped --store can still be corrected.
    return etcd


def leave_store(folder: Folder, config: Config) -> bool:
    """Deletes the cluster's keys, and returns whether there were any. Raises `ClusterError` if they must stay."""
    try:
        etcd = _store(config)
        return asyncio.run(leave(etcd.address, etcd.tls, _claimant(folder, config)))
    except (StoreError, OSError) as error:
        raise ClusterError(str(error)) from None


def _store(config: Config) -> OnEtcd:
    files = [Path(each).read_bytes() if each else None for each in config.store_tls]
    return OnEtcd(Address.parse(config.store), Tls(*files) if any(files) else None)


def _claimant(folder: Folder, config: Config) -> Claimant:
    """The folder's identity in etcd. It includes the inode, so that purging a copy leaves the original's data."""
    authority = sha256(folder.ca_certificate.read_bytes()).hexdigest()
    return Claimant(cluster=authority, folder=f"{config.name}-{folder.own.stat().st_ino}")
