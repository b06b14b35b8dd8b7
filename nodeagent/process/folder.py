"""Writes a pod's volumes into its folder."""

import json
import os
import posixpath
from contextlib import suppress
from pathlib import Path

from minikube_py.api.shell.files import File
from minikube_py.api.types.core_v1 import Pod, VolumeMount

from ..cri import CreateContainerError, containers_of
from ..volumes import Files


class PodFolder:
    """`$MKP_POD_DIR`, which the pod's containers share."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._written: dict[str, Files] = {}  # By mount path.
        self._index = path.with_name("volumes.json")  # Lists the files, so that the next agent can remove stale ones.

    def inside(self, path: str) -> Path:
        """Resolves a container's path within the pod's folder. `..` cannot lead out of it."""
        return self.path / posixpath.normpath(f"/{path}").lstrip("/")

    def write(self, path: str, file: File) -> None:
        """Writes a file atomically, so that no reader sees half of it."""
        target = self.inside(path)
        draft = self._make_folder(target.parent) / "..draft"
        draft.unlink(missing_ok=True)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            stream.write(file.data)
            os.fchmod(stream.fileno(), file.mode & 0o777 | 0o400)
        draft.replace(target)

    def mount_files(self, mount_path: str, sub_path: str, files: Files) -> None:
        """Writes a volume's files at a mount path, touching only those that changed since the last call."""
        if (sub_path := posixpath.normpath(sub_path)) in files:
            self.write(mount_path, files[sub_path])
            return
        if sub_path != ".":
            below = f"{sub_path}/"
            files = {path.removeprefix(below): file for path, file in files.items() if path.startswith(below)}
        self._make_folder(self.inside(mount_path))
        before = self._written.get(mount_path, {})
        index: dict[str, list[str]] = {}
        with suppress(FileNotFoundError, ValueError):  # A power cut may leave it empty.
            index = json.loads(self._index.read_bytes())
        for path in index.get(mount_path, []) - files.keys():
            gone = self.inside(f"{mount_path}/{path}")
            (self._make_folder(gone.parent) / gone.name).unlink(missing_ok=True)
        if index.get(mount_path) != list(files):
            (draft := self._index.with_suffix(".draft")).write_text(json.dumps(index | {mount_path: list(files)}))
            draft.replace(self._index)
        for path, file in files.items():
            if before.get(path) != file:
                self.write(f"{mount_path}/{path}", file)
        self._written[mount_path] = files

    def mount_folder(self, pod: Pod, mount: VolumeMount, sub_path: str) -> None:
        """Creates an empty volume at its first mount without a `subPath`. Its other mounts are links to there."""
        whole = (each for each in _mounts(pod) if each.name == mount.name and not (each.sub_path or each.sub_path_expr))
        home = next((each.mount_path for each in whole), f".volumes/{mount.name}")
        source, target = self.inside(f"{home}/{sub_path}"), self.inside(mount.mount_path)
        if not source.is_file():
            self._make_folder(source)
        if source != target and not target.is_symlink():
            (self._make_folder(target.parent) / target.name).symlink_to(source)

    def make_room_for(self, pod: Pod, path: str) -> Path:
        """Resolves the path of a file that a container may write, and makes its folder unless a mount will."""
        file = self.inside(path)
        if all(self.inside(each.mount_path) != file.parent for each in _mounts(pod)):
            with suppress(OSError, CreateContainerError):  # The container may well run without it.
                self._make_folder(file.parent)
        return file

    def check_mounts(self, pod: Pod) -> None:
        mounted: dict[Path, tuple[str, ...]] = {}
        for mount in _mounts(pod):
            what = mount.name, mount.sub_path, mount.sub_path_expr
            if mounted.setdefault(self.inside(mount.mount_path), what) != what:
                raise CreateContainerError(
                    f"a pod's processes share one folder, so they cannot mount different things at {mount.mount_path}"
                )

    def _make_folder(self, folder: Path) -> Path:
        if not Path(os.path.realpath(folder)).is_relative_to(self.path):
            raise CreateContainerError(f"{folder} leads out of the pod's folder")
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def _mounts(pod: Pod) -> list[VolumeMount]:
    return [mount for container, _ in containers_of(pod) for mount in container.volume_mounts]
