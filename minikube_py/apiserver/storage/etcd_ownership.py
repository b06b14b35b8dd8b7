"""Claiming and leaving an etcd prefix, for the code that starts and purges clusters. It imports etcd's client."""

from minikube_py.store import StoreError
from minikube_py.store.etcd.ownership import Claimant, OwnedByAnother, claim, leave

__all__ = ["Claimant", "OwnedByAnother", "StoreError", "claim", "leave"]
