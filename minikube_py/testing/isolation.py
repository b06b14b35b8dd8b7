"""Keeps the code under test away from the user's own clusters."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

# Each of these would win over KUBECONFIG, for mkp, for in-cluster configuration or for Helm.
_OVERRIDES = ("MKP_DIR", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_MASTER", "HELM_NAMESPACE")
# These read KUBECONFIG once, as they are imported, and keep a default configuration.
_CLIENTS = ("kubernetes", "kubernetes_asyncio", "kubernetes.aio")
_LOCATION = "KUBE_CONFIG_DEFAULT_LOCATION"


@contextmanager
def only_cluster(kubeconfig: Path) -> Iterator[None]:
    usual = os.environ.get("KUBECONFIG", "~/.kube/config")
    imported = [name for name in _CLIENTS if f"{name}.config" in sys.modules]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(kubeconfig))
        patch.setenv("KUBECACHEDIR", str(kubeconfig.parent / "cache"))  # kubectl keeps discovery by the port.
        for name in [name for name in os.environ if name in _OVERRIDES or name.startswith("HELM_KUBE")]:
            patch.delenv(name)
        for client in imported:
            for holder, name, value in _state(client, str(kubeconfig)):
                patch.setattr(holder, name, value, raising=False)
        try:
            yield
        finally:
            # One that the test imported is left as if it had been imported outside.
            for client in _CLIENTS:
                for holder, name, value in () if client in imported else _state(client, usual):
                    setattr(holder, name, value)


def _state(client: str, kubeconfig: str) -> Iterator[tuple[object, str, object]]:
    """The attributes by which a client library finds that kubeconfig, and has forgotten any other."""
    for module in (f"{client}.config", f"{client}.config.kube_config"):
        if module in sys.modules:
            yield sys.modules[module], _LOCATION, kubeconfig
    if configuration := sys.modules.get(f"{client}.client.configuration"):
        yield configuration.Configuration, "_default", None
