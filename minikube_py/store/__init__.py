"""Versioned bytes under keys. It knows nothing of Kubernetes."""

from minikube_py.store.contract import Change, CompareFailed, Snapshot, Store, StoreError, Write

__all__ = ["Change", "CompareFailed", "Snapshot", "Store", "StoreError", "Write"]
