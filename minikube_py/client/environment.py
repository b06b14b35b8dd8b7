"""The cluster that a program's surroundings point to."""

import os
from pathlib import Path

from minikube_py.client.kubeconfig import Connection, KubeconfigError, load

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def find_connection(service_account: Path = SERVICE_ACCOUNT) -> Connection:
    """The first file in KUBECONFIG, or else the pod's ServiceAccount, or else ~/.kube/config."""
    if files := [Path(each) for each in os.environ.get("KUBECONFIG", "").split(os.pathsep) if each]:
        return load(next(filter(Path.exists, files), files[0]))
    if host := os.environ.get("KUBERNETES_SERVICE_HOST"):
        address = f"[{host}]" if ":" in host else host
        return _of_pod(f"https://{address}:{os.environ.get('KUBERNETES_SERVICE_PORT', '443')}", service_account)
    if (usual := Path.home() / ".kube/config").exists():
        return load(usual)
    raise KubeconfigError("there is no cluster to talk to: set KUBECONFIG, as `mkp env` shows, or run in a pod")


def _of_pod(server: str, folder: Path) -> Connection:
    try:
        return Connection(
            server=server,
            namespace=(folder / "namespace").read_text().strip(),
            ca=(folder / "ca.crt").read_bytes(),
            token=(folder / "token").read_text().strip(),
            token_file=str(folder / "token"),
        )
    except OSError as error:
        raise KubeconfigError(f"cannot use the pod's ServiceAccount: {error.filename}: {error.strerror}") from None
