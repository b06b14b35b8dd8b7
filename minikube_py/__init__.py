"""mkp: a Kubernetes control plane that you pip install."""

__version__ = "0.1.0"
KUBERNETES_VERSION = "1.34.3"
