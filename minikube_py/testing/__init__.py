"""A whole cluster for a test. pytest loads this package in every run, so its parts are imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from minikube_py.testing.cluster import Cluster, ClusterTimeout
    from minikube_py.testing.faults import Fault, Recorded
    from minikube_py.testing.operators.operator import OperatorExited
    from minikube_py.testing.sources import ManifestWarning

__all__ = ["Cluster", "ClusterTimeout", "Fault", "ManifestWarning", "OperatorExited", "Recorded"]

_MODULES = {
    "Cluster": "cluster",
    "ClusterTimeout": "cluster",
    "Fault": "faults",
    "ManifestWarning": "sources",
    "OperatorExited": "operators.operator",
    "Recorded": "faults",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
