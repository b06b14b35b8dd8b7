"""The gRPC door."""

from minikube_py.apiserver.transports.rpc.listener import serve_rpc

__all__ = ["serve_rpc"]
