"""Who owns a store on etcd, for the code that starts and purges clusters. Importing it imports etcd's client."""

from minikube_py.store import StoreError
from minikube_py.store.etcd.ownership import Claimant, OwnedByAnother, claim, leave

__all__ = ["Claimant", "OwnedByAnother", "StoreError", "claim", "leave"]
