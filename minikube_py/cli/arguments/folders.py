"""Chooses the cluster folder or kubeconfig of a command. A named cluster never falls back to the default."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from minikube_py.cluster.folder import ClusterError, Folder


def target_folder(option: str | None) -> Folder:
    """The folder of the cluster that `mkp get` would ask, so that `mkp env` carries over to `mkp down` too."""
    if (path := exported_kubeconfig(option)) is None:
        return own_folder(option)
    if (folder := Folder(path.parent)).kubeconfig != path:
        raise ClusterError(f"KUBECONFIG names {path}, which is not in a cluster's folder: name one with --dir")
    return folder


def own_folder(option: str | None) -> Folder:
    """`--dir`, else MKP_DIR, else the default folder."""
    if option is None and os.environ.get("MKP_DIR") == "":  # Most likely copied from an unset variable.
        raise ClusterError("MKP_DIR is empty: name a folder with it, or unset it")
    return Folder.resolve(option)


def is_named(option: str | None) -> bool:
    """Whether the user said which cluster, and did not leave it to the default."""
    return bool(option or os.environ.get("MKP_DIR") or exported_kubeconfig(option))


def exported_kubeconfig(option: str | None) -> Path | None:
    """The file in KUBECONFIG that chooses the cluster, if one does. It may be missing."""
    if option is not None or "MKP_DIR" in os.environ:
        return None
    paths = [Path(os.path.abspath(each)) for each in os.environ.get("KUBECONFIG", "").split(os.pathsep) if each]
    # Of several files, kubectl takes its current context from the first.
    if paths and (is_missing(paths[0]) or _is_mkps(paths[0])):
        return paths[0]
    for path in paths[1:]:
        was_purged = is_missing(path) and path == Folder(path.parent).kubeconfig
        if (was_purged or _is_mkps(path)) and path != Folder.resolve().kubeconfig:
            raise ClusterError(f"KUBECONFIG names {path}, but not first: put it first, or name a cluster with --dir")
    return None


def is_missing(kubeconfig: Path) -> bool:
    """Whether the file is missing or empty. A failed `mkp kubeconfig > FILE` leaves an empty one."""
    return not os.path.exists(kubeconfig) or (kubeconfig.is_file() and not kubeconfig.stat().st_size)


def _is_mkps(path: Path) -> bool:
    """Whether mkp wrote this kubeconfig, even if it is damaged or another context has been made current."""
    from minikube_py.client.kubeconfig import MKP_EXTENSION, KubeconfigError, load

    is_folders = path == (folder := Folder(path.parent)).kubeconfig
    with suppress(OSError):
        if is_folders and folder.has_cluster():
            return True
        if path.is_file() and MKP_EXTENSION.encode() in path.read_bytes():
            with suppress(KubeconfigError):
                return is_folders or load(path).is_mkp
            return True
    return False


def no_cluster(kubeconfig: Path) -> ClusterError:
    if kubeconfig != Folder(kubeconfig.parent).kubeconfig:
        return ClusterError(f"KUBECONFIG names {kubeconfig}, which is missing or empty: unset it, or use --dir")
    return ClusterError(f"there is no cluster in {kubeconfig.parent}: start one with `{command_for(kubeconfig, 'up')}`")


def command_for(kubeconfig: Path, verb: str) -> str:
    """A command such as `mkp down` as advice, with the `--dir` that keeps it from acting on another cluster."""
    if kubeconfig == Folder.resolve(None).kubeconfig or kubeconfig != Folder.resolve(str(kubeconfig.parent)).kubeconfig:
        return f"mkp {verb}"
    return f"mkp {verb} --dir {shlex.quote(str(kubeconfig.parent))}"
