"""Computes the files in a pod's volumes, and writes them into the pod's folder."""

import json
import os
import posixpath
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from minikube_py.api.rules.pod_dependencies import parts_of
from minikube_py.api.types.core_v1 import ConfigMap, Pod, Secret, Volume, VolumeMount, VolumeProjection

from ..cri import CreateContainerError, containers_of
from .environment import Downward, Sources

_DEFAULT_MODE = 0o644


class File(NamedTuple):
    data: bytes
    mode: int = _DEFAULT_MODE


Files = dict[str, File]  # By their paths within the volume.


def mode_of(volume: Volume) -> int:
    source = volume.projected or volume.config_map or volume.secret or volume.downward_api
    return _first(source.default_mode if source else None, _DEFAULT_MODE)


def has_files(volume: Volume) -> bool:
    """Whether the volume's files come from the API. Any other volume is a folder that starts empty."""
    return bool(volume.projected or volume.config_map or volume.secret or volume.downward_api)


def secret_name(part: Volume | VolumeProjection) -> str:
    if isinstance(part, Volume):
        return part.secret.secret_name if part.secret else ""
    return part.secret.name if part.secret else ""


def files_of(volume: Volume, sources: Sources, downward: Downward) -> Files:
    """The volume's files, except for ServiceAccount tokens."""
    files, mode = Files(), mode_of(volume)
    for part in parts_of(volume):
        if source := part.config_map or part.secret:
            found = sources.get((ConfigMap, part.config_map.name) if part.config_map else (Secret, secret_name(part)))
            values = _values(found) if found else {}
            if not source.items:
                files |= {key: File(value, mode) for key, value in values.items()}
            files |= {
                each.path: File(values[each.key], _first(each.mode, mode))
                for each in source.items
                if each.key in values
            }
        for item in part.downward_api.items if part.downward_api else ():
            text = downward.field(item.field_ref.field_path) if item.field_ref else ""
            text = downward.resource(item.resource_field_ref) if item.resource_field_ref else text
            files[item.path] = File(text.encode(), _first(item.mode, mode))
    return files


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


def _values(found: ConfigMap | Secret) -> dict[str, bytes]:
    if isinstance(found, Secret):
        return found.data
    return {key: text.encode() for key, text in found.data.items()} | found.binary_data


def _first(mode: int | None, otherwise: int) -> int:
    return otherwise if mode is None else mode
