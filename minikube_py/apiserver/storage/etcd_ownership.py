"""Claiming and leaving an etcd prefix, for the code that starts and purges clusters. It imports etcd's client."""

from minikube_py.store import StoreError
from minikube_py.store.etcd.ownership import Claimant, Emptied, OwnedByAnother, claim, leave

__all__ = ["Claimant", "Emptied", "OwnedByAnother", "StoreError", "claim", "leave"]
