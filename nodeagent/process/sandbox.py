"""A pod's sandbox: its folder on disk, with its volumes and credentials, and each container's launch settings."""

import posixpath
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from minikube_py.api import replace
from minikube_py.api.rules.pod_dependencies import volume_dependencies
from minikube_py.api.shell.files import File
from minikube_py.api.types.core_v1 import Pod, Volume
from minikube_py.client import Client, Connection, kubeconfig
from minikube_py.runtime import Clock

from ..cri import AnyContainer, CreateContainerError, containers_of
from ..environment import Downward, expand_all, named_by, variables_of
from ..pod_dependencies import DependencyReader
from ..tokens import Tokens
from ..volumes import Files, files_of, has_files, named_in, sub_path_of, token_files, volume_named
from .folder import PodFolder
from .host import inherited
from .runfolder import ID_VARIABLE, Launch, RunFolder

_KUBECONFIG, _TOKEN = ".kube/config", ".kube/token"


class Sandbox:
    def __init__(
        self, path: Path, client: Client, reader: DependencyReader, clock: Clock, cluster: Connection | None
    ) -> None:
        self.path = path
        self.folder = PodFolder(path / "files")
        self._client = client
        self._reader = reader
        self._cluster = cluster
        self._tokens = Tokens(client, clock)
        self._token_written = ""

    def run_folder(self, container: str, number: int) -> RunFolder:
        return RunFolder(self.path / "runs" / container / str(number))

    async def prepare(self, downward: Downward, container: AnyContainer, identity: str) -> Launch:
        pod, home = downward.pod, str(self.folder.path)
        self.folder.check_mounts(pod)
        for each in (self.path, self.folder.path):
            each.mkdir(0o700, exist_ok=True)
        given = {"MKP_POD_DIR": home}
        if await self._write_credentials(pod):
            given["KUBECONFIG"] = str(self.folder.inside(_KUBECONFIG))
        variables = variables_of(
            container, given, await self._reader.sources_at_start(pod, named_by(container)), downward
        )
        await self._mount(downward, container, variables)
        implied = inherited() | {"HOME": home, "HOSTNAME": pod.spec.hostname or pod.metadata.name}
        return Launch(
            id=identity,
            image=container.image,
            command=expand_all(container.command + container.args, variables),
            environment=implied | variables | {ID_VARIABLE: identity},
            directory=self._directory(container),
            keeps_stdin=container.stdin,
            stdin_once=container.stdin_once,
            tty=container.tty,
            termination_file=str(self.folder.make_room_for(pod, container.termination_message_path)),
        )

    async def refresh(self, downward: Downward, created: Container[str]) -> None:
        """Updates the credentials and mounted files. As with the kubelet, a `subPath` mount is never updated."""
        pod = downward.pod
        await self._write_credentials(pod)
        mounts = (mount for each, _ in containers_of(pod) if each.name in created for mount in each.volume_mounts)
        whole = {each.mount_path: each.name for each in mounts if not (each.sub_path or each.sub_path_expr)}
        for path, name in whole.items():
            if has_files(volume := volume_named(pod, name)):
                with suppress(CreateContainerError):  # The source has been deleted, so the files stay as they are.
                    self.folder.mount_files(path, "", await self._files(volume, downward))

    async def _write_credentials(self, pod: Pod) -> bool:
        """Writes the pod's token and kubeconfig. Returns False if the pod mounts no ServiceAccount token."""
        if self._cluster is None or not any(each.name.startswith("kube-api-access-") for each in pod.spec.volumes):
            return False
        if (token := await self._tokens.fresh(pod)) != self._token_written:
            own = replace(
                self._cluster, namespace=pod.metadata.namespace, token=token, token_file=str(self.folder.inside(_TOKEN))
            )
            self.folder.write(_TOKEN, File(token.encode(), 0o600))
            self.folder.write(_KUBECONFIG, File(kubeconfig.render(own, "mkp").encode(), 0o600))
            self._token_written = token
        return True

    async def _mount(self, downward: Downward, container: AnyContainer, variables: dict[str, str]) -> None:
        # Outer ones first, since one may lie within another.
        for mount in sorted(container.volume_mounts, key=lambda each: self.folder.inside(each.mount_path)):
            sub_path = sub_path_of(mount, variables)
            if has_files(volume := volume_named(downward.pod, mount.name)):
                self.folder.mount_files(mount.mount_path, sub_path, await self._files(volume, downward))
            else:
                self.folder.mount_folder(downward.pod, mount, sub_path)

    async def _files(self, volume: Volume, downward: Downward) -> Files:
        sources = await self._reader.sources(downward.pod, named_in(volume))
        for dependency in volume_dependencies(downward.pod):
            if dependency.volume == volume.name and (
                why := dependency.problem(sources.get((dependency.kind, dependency.name)))
            ):
                raise CreateContainerError(why)
        return files_of(volume, sources, downward) | await token_files(volume, downward.pod, self._tokens)

    def _directory(self, container: AnyContainer) -> str:
        """The working directory: in the pod's folder if it is relative or within a mount, else a host path."""
        inside = self.folder.inside(container.working_dir)
        is_mounted = any(inside.is_relative_to(self.folder.inside(each.mount_path)) for each in container.volume_mounts)
        return container.working_dir if posixpath.isabs(container.working_dir) and not is_mounted else str(inside)
