"""The gRPC transport, which mkp's own components and commands use."""

from minikube_py.apiserver.transports.rpc.listener import serve_rpc

__all__ = ["serve_rpc"]
