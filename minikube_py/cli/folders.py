"""Which cluster's folder a command means."""

import os
import shlex
from pathlib import Path

from minikube_py.cluster.errors import ClusterError
from minikube_py.cluster.folder import Folder


def target_folder(option: str | None) -> Folder:
    """The folder of the cluster that `mkp get` would ask, so that `mkp env` carries over to `mkp down` too."""
    if option is None and os.environ.get("KUBECONFIG"):
        from minikube_py.cli.target import kubeconfig_path

        path = Path(os.path.abspath(kubeconfig_path(None, None)))
        if (folder := Folder(path.parent)).kubeconfig != path:
            raise ClusterError(f"KUBECONFIG names {path}, which is not in a cluster's folder: name one with --dir")
        return folder
    return Folder.resolve(option)


def no_cluster(kubeconfig: Path) -> ClusterError:
    return ClusterError(f"there is no cluster in {kubeconfig.parent}: start one with `{up_command(kubeconfig)}`")


def up_command(kubeconfig: Path) -> str:
    if kubeconfig == Folder.resolve(None).kubeconfig or kubeconfig != Folder.resolve(str(kubeconfig.parent)).kubeconfig:
        return "mkp up"
    return f"mkp up --dir {shlex.quote(str(kubeconfig.parent))}"
