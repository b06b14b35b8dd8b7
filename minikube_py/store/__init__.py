"""A key-value store with revisions, which plays etcd's part. It knows nothing of Kubernetes."""

from minikube_py.store.contract import (
    CommittedWrite,
    CompareFailed,
    Guard,
    OutcomeUnknown,
    Shared,
    Snapshot,
    Store,
    StoreError,
    StoreFull,
    Write,
    WriteTooLarge,
)

__all__ = [
    "CommittedWrite",
    "CompareFailed",
    "Guard",
    "OutcomeUnknown",
    "Shared",
    "Snapshot",
    "Store",
    "StoreError",
    "StoreFull",
    "Write",
    "WriteTooLarge",
]
