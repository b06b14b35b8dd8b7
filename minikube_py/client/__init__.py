"""One client for mkp and for real Kubernetes, over gRPC, over HTTPS or within the process."""

from minikube_py.client.client import Client, Listing, WatchEvent
from minikube_py.client.connect import connect
from minikube_py.client.kubeconfig import Connection, KubeconfigError
from minikube_py.client.transport import Transport

__all__ = ["Client", "Connection", "KubeconfigError", "Listing", "Transport", "WatchEvent", "connect"]
