"""Where a cluster keeps its files."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Self

from minikube_py import durable

COMPONENTS = ("apiserver", "controller-manager", "node-agent")
SINGLE_PROCESS = "single-process"
PROCESSES = (*COMPONENTS, SINGLE_PROCESS)


class ClusterError(Exception):
    """A failure whose message is for the user: the cause, and the fix where there is one."""


def _runfolder() -> ModuleType:
    return import_module("minikube_py.nodeagent.process.runfolder")


class Folder:
    """The paths of a cluster's files. The folder may hold other files, so all but the kubeconfig are in a subfolder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.kubeconfig = path / "kubeconfig"
        self.own = own = path / "mkp-cluster"
        self.config = own / "config.json"
        self.status = own / "status.json"
        self.place = own / "place.json"
        self.clock = own / "clock.json"
        self.store = own / "store.lmdb"
        self.has_used_etcd = own / ".has-used-etcd"
        self.ca_certificate = own / "ca.crt"
        self.ca_key = own / "ca.key"
        self.server_certificate = own / "server.crt"
        self.server_key = own / "server.key"
        self.signing_key = own / "service-accounts.key"
        self.tokens = own / "tokens.json"
        self.pods = own / "pods"  # The files and logs of the pods that run processes.
        self.agents = own / "agents"  # A folder for each named node agent, with its lock and its pods.
        self._marker = own / ".made-by-mkp"
        self._parent_marker = own / ".parent-made-by-mkp"

    @classmethod
    def resolve(cls, option: str | os.PathLike[str] | None = None) -> Self:
        """The folder that `--dir` names, else `MKP_DIR`, else the user's data folder."""
        if option == "":  # Most likely a shell variable that is not set, so the default cluster is not meant.
            raise ClusterError("--dir is empty")
        if not (chosen := option or os.environ.get("MKP_DIR")):
            import platformdirs

            chosen = platformdirs.user_data_dir("mkp")
        return cls(Path(os.path.abspath(os.path.expanduser(chosen))))

    def log(self, process: str) -> Path:
        return self.own / f"{process}.log"

    def lock(self, process: str) -> Path:
        return self.own / f"{process}.lock"

    def kubeconfig_of(self, component: str) -> Path:
        return self.own / f"{component}.kubeconfig"

    def private_paths(self) -> list[Path]:
        """What a confined pod must not see: the whole folder, unless it also holds other files."""
        own = [self.own, self.kubeconfig]
        return [self.path] if set(self.path.glob("*")) <= set(own) else own

    def has_cluster(self) -> bool:
        return self._marker.exists()

    def has_data(self) -> bool:
        return self.store.exists() or self.has_used_etcd.exists()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Locks the folder, so that only one `up` or `down` works on it at a time."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Like `exclusive`, and makes the folder and its subfolder where they are missing."""
        if str(self.path).encode(errors="ignore") != bytes(self.path) and not self.has_used_etcd.exists():
            raise ClusterError(f"the path {self.path} is not UTF-8, which the store needs: choose another --dir")
        is_new = not self.path.exists()
        durable.make_folder(self.path)
        with self.exclusive():
            if not self.has_cluster():
                self._make_subfolder()
            if is_new:
                self.write(self._parent_marker, b"")
            yield

    def _make_subfolder(self) -> None:
        """Makes the subfolder and its marker atomically. Without the marker, mkp would take it for the user's."""
        if os.path.lexists(self.own):
            raise ClusterError(f"{self.own} was not made by mkp: move it away, or choose another --dir")
        durable.make_folder(draft := self.path / ".mkp-cluster.draft", 0o700)
        durable.write_file(draft / self._marker.name, b"", draft / "draft")
        draft.rename(self.own)
        durable.sync_folder(self.path)

    def stop_pods(self) -> None:
        """Ends the pod processes that a killed node agent left running."""
        if folders := list(self.pods.glob("*")):
            _runfolder().stop_all(*folders)

    def forget_runs(self) -> None:
        """Deletes the records of pod processes without ending them: in a copied folder, they are the original's."""
        for runs in (*self.pods.glob("*/runs"), *self.agents.glob("*/pods/*/runs")):
            _runfolder().remove_tree(runs)

    def purge(self) -> None:
        """Removes mkp's files by name, and then the folders that it made, if that empties them."""
        made_parent = self._parent_marker.exists()
        files = [self.config, self.status, self.place, self.clock, self.store, self.has_used_etcd, self._parent_marker]
        files += [self.ca_certificate, self.ca_key, self.server_certificate, self.server_key]
        files += [self.signing_key, self.tokens]
        for name in (*PROCESSES, "supervisor"):
            files += [self.lock(name), self.kubeconfig_of(name), self.log(name), Path(f"{self.log(name)}.1")]
        for file in [*files, *map(self._draft_of, [*files, self.kubeconfig])]:
            file.unlink(missing_ok=True)
        for tree in (self.pods, self.agents):
            if tree.exists():
                _runfolder().remove_tree(tree)
        if list(self.own.iterdir()) == [self._marker]:
            self._marker.unlink()
            self.own.rmdir()
        if made_parent:
            with suppress(OSError):
                self.path.rmdir()

    def write(self, file: Path, data: bytes) -> None:
        """Replaces the file atomically and durably. Only its owner can read the result."""
        durable.write_file(file, data, self._draft_of(file))

    def _draft_of(self, file: Path) -> Path:
        return self.own / f"{file.name}.draft"
