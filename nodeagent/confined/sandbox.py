"""The sandbox of a pod that a PodBehavior runs: its volumes on disk, and each container's view of them."""

import os
import posixpath
import shutil
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from minikube_py.api.addons.mkp_v1 import ContainerProgram
from minikube_py.api.shell.files import File
from minikube_py.api.types.core_v1 import Service, VolumeMount
from minikube_py.client import Client, Connection
from minikube_py.runtime import Clock

from ..cri import AnyContainer, CreateContainerError
from ..environment import Downward, expand_all, named_by, variables_of
from ..network import etc_files, hostname_of, service_variables
from ..pod_dependencies import DependencyReader
from ..process.folder import PodFolder
from ..process.host import inherited
from ..process.runfolder import Confinement, Launch
from ..process.sandbox import Sandbox
from ..volumes import Files, has_files, sub_path_of, volume_named
from .mounts import Bind, bubblewrap_arguments
from .network import program
from .volumes import LastingVolumes

# These stand in for an image's ENV. Without the second, a Python program's log would come late.
_IMAGE_VARIABLES = {"HOME": "/tmp", "PYTHONUNBUFFERED": "1"}


class Order(NamedTuple):
    """What to run in a container, and what it finds there."""

    program: ContainerProgram
    services: Sequence[Service]
    played_files: Mapping[str, Files]  # What the pod's simulated containers have written, by volume.


class ConfinedSandbox(Sandbox):
    def __init__(
        self,
        path: Path,
        client: Client,
        reader: DependencyReader,
        clock: Clock,
        cluster: Connection | None,
        lasting: LastingVolumes,
        private: Iterable[Path],
    ) -> None:
        super().__init__(path, client, reader, clock, cluster)
        self._lasting = lasting
        self._private = [path.parent, *private]
        self._volumes = PodFolder(path / "volumes")
        self._mounted: set[str] = set()

    async def confine(self, downward: Downward, container: AnyContainer, identity: str, order: Order) -> Launch:
        pod, run = downward.pod, order.program
        for each in ("", "files", "files/tmp", "files/shm", "volumes"):
            (self.path / each).mkdir(0o700, exist_ok=True)
        sources = await self._reader.sources_at_start(pod, named_by(container))
        variables = variables_of(container, service_variables(order.services), sources, downward)
        command = expand_all((run.command or container.command) + container.args, variables)
        message = f"messages/{container.name}"
        self.folder.write(message, File(b""))
        binds = [Bind(self.folder.inside("tmp"), "/tmp"), Bind(self.folder.inside("shm"), "/dev/shm")]
        binds.append(Bind(self.folder.inside(message), posixpath.join("/", container.termination_message_path)))
        for path, text in etc_files(pod, downward.pod_ip).items():
            self.folder.write(path, File(text.encode()))
            binds.append(Bind(self.folder.inside(path), path, is_read_only=True))
        binds += [await self._bind(downward, each, variables, order) for each in container.volume_mounts]
        directory = posixpath.join("/", run.working_dir or container.working_dir)
        if run.working_dir and not os.path.isdir(directory) and all(each.target != directory for each in binds):
            raise CreateContainerError(f'the PodBehavior\'s workingDir "{directory}" does not exist')
        environment = inherited() | _IMAGE_VARIABLES | {"TMPDIR": "/tmp", "HOSTNAME": hostname_of(pod)} | variables
        on_path = shutil.which(command[0], path=environment["PATH"]) or ""
        named = [on_path, *command, *environment.get("PYTHONPATH", "").split(os.pathsep)]
        is_sealed = bool(container.security_context and container.security_context.read_only_root_filesystem)
        mounts = bubblewrap_arguments(binds, directory, named, self._private, read_only_root=is_sealed)
        return Launch(
            id=identity,
            image=container.image,
            command=command,
            environment=environment,
            directory=directory,
            keeps_stdin=container.stdin,
            stdin_once=container.stdin_once,
            tty=container.tty,
            has_namespaces=True,
            termination_file=str(self.folder.inside(message)),
            confinement=Confinement(hostname_of(pod), (program("bwrap"), *mounts), os.geteuid(), os.getegid()),
        )

    async def refresh(self, downward: Downward, created: Container[str]) -> None:
        """Each file is replaced, so a `subPath` mount of one keeps the old file, as with the kubelet."""
        for name in list(self._mounted):
            with suppress(CreateContainerError):  # The source has been deleted, so the files stay as they are.
                await self._write_volume(downward, name)

    async def _write_volume(self, downward: Downward, name: str) -> None:
        files = await self._files(volume_named(downward.pod, name), downward)
        if name.startswith("kube-api-access-") and self._cluster:  # A new namespace is only about to have its copy.
            files.setdefault("ca.crt", File(self._cluster.ca))
        self._volumes.mount_files(name, "", files)

    async def _bind(self, downward: Downward, mount: VolumeMount, variables: Mapping[str, str], order: Order) -> Bind:
        volume, sub_path = volume_named(downward.pod, mount.name), sub_path_of(mount, variables)
        folder = await self._lasting.folder_of(downward.pod, volume) or self._volumes.inside(mount.name)
        folder.mkdir(parents=True, exist_ok=True)
        if has_files(volume):
            await self._write_volume(downward, mount.name)
            self._mounted.add(mount.name)
        for path, file in order.played_files.get(mount.name, {}).items():
            if not os.path.lexists(PodFolder(folder).inside(path)):
                PodFolder(folder).write(path, file)
        if not (source := Path(os.path.realpath(folder / sub_path))).is_relative_to(folder):
            raise CreateContainerError(f'the subPath "{sub_path}" leads out of its volume')
        if not source.exists():
            source.mkdir(parents=True)
        claim = volume.persistent_volume_claim
        is_read_only = mount.read_only or has_files(volume) or bool(claim and claim.read_only)
        return Bind(source, posixpath.join("/", mount.mount_path), is_read_only)
