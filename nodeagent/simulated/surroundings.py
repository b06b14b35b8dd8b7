"""Builds what a simulated container sees: its variables and files. None of it comes from this machine."""

import posixpath
from collections.abc import Mapping

from minikube_py.api.shell.files import File, FileSystem, absolute, is_within
from minikube_py.api.shell.process import Surroundings
from minikube_py.api.types.core_v1 import ConfigMap, Node, Pod, Secret, Volume, VolumeMount
from minikube_py.runtime import Manager

from ..addresses import PodNetwork
from ..cri import INIT, AnyContainer, containers_of
from ..environment import Downward, expand, named_by, variables_of
from ..network import ServiceLinks, etc_files, hostname_of, service_variables
from ..nodes import AGENT
from ..pod_dependencies import DependencyReader, Sources
from ..tokens import Tokens
from ..volumes import Files, files_of, has_files, named_in, token_files, volume_named
from .containers import SimulatedContainer, SimulatedPod

_IMAGE_VARIABLES = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}
# A container that reads one of these is not played: "no such file" would probably be wrong.
_IMAGE_PATHS = (
    *("/app", "/bin", "/dev", "/lib", "/opt", "/proc", "/sbin", "/sys", "/usr"),
    *("/etc/group", "/etc/issue", "/etc/os-release", "/etc/passwd", "/etc/ssl"),
)
_MOST_SHARED = 256
_NO_SOURCES: Sources = {}


class SurroundingsReader:
    def __init__(self, manager: Manager, network: PodNetwork) -> None:
        self._client, self._clock = manager.client(AGENT), manager.clock
        self._reader = manager.shared(DependencyReader)
        self._nodes = manager.informer(Node)
        self._links = manager.shared(ServiceLinks)
        self._network = network
        self._shared: dict[tuple[str, str], ConfigMap | Secret] = {}

    async def remember_start(self, pod: Pod, container: SimulatedContainer) -> None:
        """Keeps the sources of its variables and subPath mounts, which stay as they were when it started."""
        spec, container.services = container.spec, self._links.of(pod)
        references = list(named_by(spec)) if spec.env or spec.env_from else []
        for mount in filter(_has_sub_path, spec.volume_mounts):
            references += named_in(volume_named(pod, mount.name))
        container.sources = (
            self._share(await self._reader.sources_at_start(pod, references)) if references else _NO_SOURCES
        )

    async def variables(self, pod: Pod, container: SimulatedContainer) -> dict[str, str]:
        """The variables that `$(NAME)` sees."""
        if container.sources is None:
            await self.remember_start(pod, container)
        given = service_variables(container.services or ())
        return variables_of(container.spec, given, container.sources or {}, self._downward(pod))

    async def read(self, pod: Pod, state: SimulatedPod, container: SimulatedContainer, *, files: bool) -> Surroundings:
        variables, hostname = await self.variables(pod, container), hostname_of(pod)
        system = await self._file_system(pod, state, container, variables) if files else FileSystem()
        variables = _IMAGE_VARIABLES | {"HOSTNAME": hostname} | variables
        started = container.run.started or self._clock.now()
        return Surroundings(variables, [(0, system)], absolute("/", container.spec.working_dir), hostname, started)

    async def _file_system(
        self, pod: Pod, state: SimulatedPod, container: SimulatedContainer, variables: Mapping[str, str]
    ) -> FileSystem:
        downward, spec = self._downward(pod), container.spec
        files = {path: File(text.encode()) for path, text in etc_files(pod, downward.pod_ip).items()}
        files |= dict.fromkeys(["/dev/null", absolute("/", spec.termination_message_path)], File(b""))
        files |= container.own_files or {}
        mounts = {"/": bool(spec.security_context and spec.security_context.read_only_root_filesystem)}
        mounts |= {absolute("/", spec.termination_message_path): False, "/dev/shm": False}
        unknown, tokens = set(), state.tokens or Tokens(self._client, self._clock)
        state.tokens = tokens
        for path, mount, sub_path in mounts_of(spec, variables):
            volume = volume_named(pod, mount.name)
            contents = state.volumes.get(mount.name, {})
            if has_files(volume):
                sources = (
                    container.sources
                    if _has_sub_path(mount)
                    else self._share(await self._reader.sources(pod, named_in(volume)))
                )
                contents = files_of(volume, sources or {}, downward) | await token_files(volume, pod, tokens)
            elif _has_other_writers(pod, state, spec, volume):
                unknown.add(path)
            mounts[path] = mount.read_only or has_files(volume)
            files = {name: file for name, file in files.items() if not is_within(name, path)}
            for name, file in contents.items():
                if is_within(inside := absolute("/", name), sub_path):
                    files[absolute(path, posixpath.relpath(inside, sub_path))] = file
        return FileSystem(files, mounts, frozenset(unknown), _IMAGE_PATHS)

    def _share(self, sources: Sources) -> Sources:
        if len(self._shared) > _MOST_SHARED:
            self._shared.clear()
        # Replicas keep one copy of a ConfigMap between them.
        return {
            reference: self._shared.setdefault((found.metadata.uid, found.metadata.resource_version), found)
            for reference, found in sources.items()
        }

    def _downward(self, pod: Pod) -> Downward:
        return Downward.of(pod, self._nodes, self._network)


def mounts_of(spec: AnyContainer, variables: Mapping[str, str]) -> list[tuple[str, VolumeMount, str]]:
    """Each mount with its path in the container and in the volume. Outer ones come first."""
    mounts = (
        (absolute("/", each.mount_path), each, absolute("/", each.sub_path or expand(each.sub_path_expr, variables)))
        for each in spec.volume_mounts
    )
    return sorted(mounts, key=lambda each: each[0])


def store(state: SimulatedPod, spec: AnyContainer, variables: Mapping[str, str], written: Mapping[str, File]) -> Files:
    """Puts written files into the volumes that they lie in, and returns the rest."""
    mounts, rest = mounts_of(spec, variables)[::-1], Files()
    for path, file in written.items():
        if found := next((each for each in mounts if is_within(path, each[0])), None):
            mount_path, mount, sub_path = found
            state.volumes.setdefault(mount.name, {})[absolute(sub_path, posixpath.relpath(path, mount_path))] = file
        else:
            rest[path] = file
    return rest


def _has_sub_path(mount: VolumeMount) -> bool:
    return bool(mount.sub_path or mount.sub_path_expr)


def _has_other_writers(pod: Pod, state: SimulatedPod, spec: AnyContainer, volume: Volume) -> bool:
    """Whether the volume may hold files that no play has put there by the time that this container starts."""
    if volume.empty_dir is None:
        return True
    is_later = is_init = False
    for other, role in containers_of(pod):
        runs = state.runs.get(other.name)
        if other.name == spec.name:
            is_later, is_init = True, role == INIT
        elif any(each.name == volume.name and not each.read_only for each in other.volume_mounts):
            has_left_its_files = role == INIT and runs and runs[0].is_played
            if not has_left_its_files and not (is_later and is_init):
                return True
    return False
