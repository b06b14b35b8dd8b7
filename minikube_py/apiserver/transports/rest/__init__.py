"""The HTTPS door."""

from minikube_py.apiserver.transports.rest.listener import serve_https

__all__ = ["serve_https"]
