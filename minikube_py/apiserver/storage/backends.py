"""Chooses the store: an LMDB file or etcd. etcd's client is imported only for a cluster that is on etcd."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from minikube_py.store.contract import Store
from minikube_py.store.etcd.address import Address, Tls


class OnEtcd(NamedTuple):
    address: Address
    tls: Tls | None = None


def make_store(where: Path | OnEtcd, on_lost: Callable[[Exception], None]) -> Store:
    """`on_lost` is called if the store's feed ends, after which the server can answer nothing."""
    if isinstance(where, Path):
        from minikube_py.store.disk import DiskStore

        return DiskStore(where)
    from minikube_py.store.etcd.store import EtcdStore

    store = EtcdStore(*where)
    store.on_lost = on_lost
    return store
