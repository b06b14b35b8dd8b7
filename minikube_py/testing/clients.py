"""The process-wide state by which Kubernetes clients choose a cluster: variables, and attributes of their libraries."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

# The key is the name of an environment variable, or an object and the name of its attribute.
State = dict[str | tuple[object, str], Any]

# Each of these would win over KUBECONFIG, for mkp, for in-cluster configuration or for Helm.
_OVERRIDES = (
    "MKP_DIR",
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
    "KUBERNETES_MASTER",
    "HELM_NAMESPACE",
    "HELM_DRIVER",  # It may keep releases in a database.
    "HELM_KUBEAPISERVER",
    "HELM_KUBEASGROUPS",
    "HELM_KUBEASUSER",
    "HELM_KUBECAFILE",
    "HELM_KUBECONTEXT",
    "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
    "HELM_KUBETLS_SERVER_NAME",
    "HELM_KUBETOKEN",
)
_VARIABLES = ("KUBECONFIG", "KUBECACHEDIR", "NO_PROXY", "no_proxy", *_OVERRIDES)
_OFFICIAL_CLIENTS = ("kubernetes", "kubernetes.aio", "kubernetes_asyncio")
_LOOPBACK = "127.0.0.1"


def read() -> State:
    state: State = {name: os.environ.get(name) for name in _VARIABLES}
    return state | {(holder, name): getattr(holder, name) for holder, name, _ in _library_attributes()}


def write(state: State) -> None:
    """Restores a state. A library imported since the state was read is set as if imported under that state."""
    for name in _VARIABLES:
        if state[name] is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = state[name]
    for holder, name, initial in _library_attributes():
        setattr(holder, name, state.get((holder, name), initial))


def changes_since(before: State) -> State:
    return {key: value for key, value in read().items() if key in before and value != before[key]}


def point_at(kubeconfig: Path, server: str) -> None:
    """Points every client that names no cluster at this one. Default clients that already reach it are kept."""
    state: State = {}
    state.update(_variables_for(kubeconfig).items())
    for holder, name, _ in _library_attributes():
        value = getattr(holder, name)
        if name == "_default" and value and getattr(value, "configuration", value).host == server:
            state[holder, name] = value
        elif name == "_instances":
            state[holder, name] = {
                thread: WeakValueDictionary({key: api for key, api in apis.items() if api.auth.server == server})
                for thread, apis in value.items()
            }
        elif name == "DEFAULT_KUBECONFIG":
            state[holder, name] = str(kubeconfig)
        elif name == "__defaults__":
            state[holder, name] = (str(kubeconfig.parent / "no-service-account"), *value[1:])
    write(state)


def environment_for(kubeconfig: Path) -> dict[str, str]:
    """This process's environment, changed so that a program reaches that cluster."""
    return {name: value for name, value in {**os.environ, **_variables_for(kubeconfig)}.items() if value is not None}


def _variables_for(kubeconfig: Path) -> dict[str, str | None]:
    lower, upper = os.environ.get("no_proxy"), os.environ.get("NO_PROXY")
    return dict.fromkeys(_OVERRIDES) | {
        "KUBECONFIG": str(kubeconfig),
        "KUBECACHEDIR": str(kubeconfig.parent / "cache"),  # kubectl keeps discovery by the port.
        "no_proxy": _with_loopback(lower or upper),
        "NO_PROXY": _with_loopback(upper or lower),
    }


def _with_loopback(hosts: str | None) -> str:
    listed = [each.strip() for each in hosts.split(",")] if hosts else []
    return ",".join(listed if "*" in listed or _LOOPBACK in listed else [*listed, _LOOPBACK])


def _library_attributes() -> Iterator[tuple[Any, str, object]]:
    """Each attribute that an imported library chooses a cluster by, and the value that an import would give it now."""
    usual = "~/.kube/config"
    for client in _OFFICIAL_CLIENTS:
        for module in (f"{client}.config", f"{client}.config.kube_config"):
            yield from _attribute(module, "KUBE_CONFIG_DEFAULT_LOCATION", os.environ.get("KUBECONFIG", usual))
        yield from _attribute(f"{client}.client.configuration", "Configuration._default", None)
        yield from _attribute(f"{client}.client.api_client", "ApiClient._default", None)
    # Called without arguments, kr8s.api() gives any client that the thread has made.
    yield from _attribute("kr8s._api", "Api._instances", {})
    # lightkube reads this file under trust_env=False, and otherwise prefers a pod's ServiceAccount to KUBECONFIG.
    yield from _attribute("lightkube.core.generic_client", "DEFAULT_KUBECONFIG", usual)
    if config := sys.modules.get("lightkube.config.kubeconfig"):
        yield config.KubeConfig.from_env.__func__, "__defaults__", (config.SERVICE_ACCOUNT, usual)


def _attribute(module: str, path: str, value: object) -> Iterator[tuple[Any, str, object]]:
    """Yields the attribute, unless the module is not imported or this version of it lacks the attribute."""
    owner, _, name = path.rpartition(".")
    holder = getattr(sys.modules.get(module), owner, None) if owner else sys.modules.get(module)
    if hasattr(holder, name):
        yield holder, name, value
