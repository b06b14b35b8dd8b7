"""A pod's sandbox: its folder on disk, with its volumes and credentials, and each container's launch settings."""

import asyncio
import posixpath
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from minikube_py.api import Key, replace
from minikube_py.api.rules.pod_dependencies import DependencyObject, parts_of, volume_dependencies
from minikube_py.api.types.authentication_v1 import BoundObjectReference, TokenRequestSpec
from minikube_py.api.types.core_v1 import ConfigMap, Pod, Secret, Volume, VolumeProjection
from minikube_py.client import Client, Connection, kubeconfig
from minikube_py.client.client import request_token
from minikube_py.runtime import Clock

from ..cri import AnyContainer, CreateContainerError, containers_of
from ..pod_dependencies import read_dependency
from .environment import Downward, Sources, expand, inherited, variables_of
from .runfolder import ID_VARIABLE, Launch, RunFolder
from .volumes import File, Files, PodFolder, files_of, has_files, mode_of, secret_name

LIFETIME_SECONDS = 3607
_RENEWED_AFTER = 0.8  # The share of a token's lifetime after which it is renewed.
_KUBECONFIG, _TOKEN = ".kube/config", ".kube/token"

_Reference = tuple[type[DependencyObject], str]


class Sandbox:
    def __init__(self, path: Path, client: Client, clock: Clock, cluster: Connection | None) -> None:
        self.path = path
        self.folder = PodFolder(path / "files")
        self._client = client
        self._cluster = cluster
        self._tokens = Tokens(client, clock)
        self._token_written = ""

    @property
    def has_credentials(self) -> bool:
        return bool(self._token_written)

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
        variables = variables_of(container, given, await self._read(pod, _named_by(container)), downward)
        await self._mount(downward, container, variables)
        implied = inherited() | {"HOME": home, "HOSTNAME": pod.spec.hostname or pod.metadata.name}
        return Launch(
            id=identity,
            image=container.image,
            command=tuple(expand(each, variables) for each in container.command + container.args),
            environment=implied | variables | {ID_VARIABLE: identity},
            directory=self._directory(container),
            keeps_stdin=container.stdin,
        )

    async def refresh(self, downward: Downward, created: Container[str]) -> None:
        """Updates the credentials and mounted files. As with the kubelet, a `subPath` mount is never updated."""
        pod = downward.pod
        await self._write_credentials(pod)
        mounts = (mount for each, _ in containers_of(pod) if each.name in created for mount in each.volume_mounts)
        whole = {each.mount_path: each.name for each in mounts if not (each.sub_path or each.sub_path_expr)}
        for path, name in whole.items():
            if has_files(volume := _volume(pod, name)):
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
            sub_path = mount.sub_path or expand(mount.sub_path_expr, variables)
            if sub_path.startswith("/") or ".." in sub_path.split("/"):
                raise CreateContainerError(f'the subPath "{sub_path}" must be relative, and must not contain ".."')
            if has_files(volume := _volume(downward.pod, mount.name)):
                self.folder.mount_files(mount.mount_path, sub_path, await self._files(volume, downward))
            else:
                self.folder.mount_folder(downward.pod, mount, sub_path)

    async def _files(self, volume: Volume, downward: Downward) -> Files:
        sources = await self._read(downward.pod, _named_in(volume))
        for dependency in volume_dependencies(downward.pod):
            if dependency.volume == volume.name and (
                why := dependency.problem(sources.get((dependency.kind, dependency.name)))
            ):
                raise CreateContainerError(why)
        files = files_of(volume, sources, downward)
        for part in parts_of(volume):
            if isinstance(part, VolumeProjection) and (projection := part.service_account_token):
                token = await self._tokens.fresh(
                    downward.pod, projection.audience, projection.expiration_seconds or LIFETIME_SECONDS
                )
                files[projection.path] = File(token.encode(), mode_of(volume))
        return files

    async def _read(self, pod: Pod, references: Iterable[_Reference]) -> Sources:
        distinct = list(dict.fromkeys(references))
        reads = (read_dependency(self._client, kind, Key(pod.metadata.namespace, name)) for kind, name in distinct)
        found = zip(distinct, await asyncio.gather(*reads), strict=True)
        return {reference: each for reference, each in found if isinstance(each, ConfigMap | Secret)}

    def _directory(self, container: AnyContainer) -> str:
        """The working directory: in the pod's folder if it is relative or within a mount, else a host path."""
        inside = self.folder.inside(container.working_dir)
        is_mounted = any(inside.is_relative_to(self.folder.inside(each.mount_path)) for each in container.volume_mounts)
        return container.working_dir if posixpath.isabs(container.working_dir) and not is_mounted else str(inside)


def _volume(pod: Pod, name: str) -> Volume:
    return next(each for each in pod.spec.volumes if each.name == name)


def _named_by(container: AnyContainer) -> Iterator[_Reference]:
    pairs = [(each.config_map_ref, each.secret_ref) for each in container.env_from]
    origins = [each.value_from for each in container.env if each.value_from]
    for config_map, secret in (*pairs, *((each.config_map_key_ref, each.secret_key_ref) for each in origins)):
        if config_map:
            yield ConfigMap, config_map.name
        if secret:
            yield Secret, secret.name


def _named_in(volume: Volume) -> Iterator[_Reference]:
    for part in parts_of(volume):
        if part.config_map:
            yield ConfigMap, part.config_map.name
        if part.secret:
            yield Secret, secret_name(part)


class Tokens:
    """Requests and renews a pod's ServiceAccount tokens. They are bound to the pod, and invalid once it is gone."""

    def __init__(self, client: Client, clock: Clock) -> None:
        self._client = client
        self._clock = clock
        self._held: dict[tuple[str, int], tuple[str, float]] = {}

    async def fresh(self, pod: Pod, audience: str = "", seconds: int = LIFETIME_SECONDS) -> str:
        token, renew_at = self._held.get((audience, seconds), ("", 0.0))
        if (now := self._clock.now()) >= renew_at:
            token = await self._request(pod, audience, seconds)
            self._held[audience, seconds] = token, now + _RENEWED_AFTER * seconds
        return token

    async def _request(self, pod: Pod, audience: str, seconds: int) -> str:
        meta = pod.metadata
        spec = TokenRequestSpec(
            audiences=(audience,) if audience else (),
            expiration_seconds=seconds,
            bound_object_ref=BoundObjectReference(api_version="v1", kind="Pod", name=meta.name, uid=meta.uid),
        )
        return await request_token(self._client, meta.namespace, pod.spec.service_account_name or "default", spec)
