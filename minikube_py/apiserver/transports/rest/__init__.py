"""The HTTPS transport: Kubernetes' REST API."""

from minikube_py.apiserver.transports.rest.listener import serve_https

__all__ = ["serve_https"]
