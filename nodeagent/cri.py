"""The interface between the kubelet and whatever runs containers, shaped like Kubernetes' CRI."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import NamedTuple, Protocol

from minikube_py.api import Key
from minikube_py.api.rules.pods import is_sidecar
from minikube_py.api.types.core_v1 import Container, EphemeralContainer, Pod
from minikube_py.client import Connection

AnyContainer = Container | EphemeralContainer


# What a container is to its pod.
INIT, SIDECAR, MAIN, EPHEMERAL = "init", "sidecar", "main", "ephemeral"


def containers_of(pod: Pod) -> Iterator[tuple[AnyContainer, str]]:
    """Each with its role, in the order that they start."""
    for container in pod.spec.init_containers:
        yield container, SIDECAR if is_sidecar(container) else INIT
    for container in pod.spec.containers:
        yield container, MAIN
    for ephemeral in pod.spec.ephemeral_containers:
        yield ephemeral, EPHEMERAL


class ProcessOptions(NamedTuple):
    """What the agent is told about running real processes."""

    are_allowed: bool = False
    folder: Path | None = None  # Each pod gets one within it.
    cluster: Connection | None = None  # How a pod reaches the API server. It holds no credential.


class CreateContainerError(Exception):
    """The container waits, with this reason and message."""

    def __init__(self, message: str, reason: str = "CreateContainerConfigError", retry_seconds: float = inf) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_seconds = retry_seconds


@dataclass(slots=True)
class ImagePull:
    """One attempt to fetch an image."""

    image: str
    began: float
    ended: float | None = None
    error: str = ""


class Termination(NamedTuple):
    code: int
    reason: str
    time: float
    message: str = ""


class LogLine(NamedTuple):
    time: float
    text: str
    ends_line: bool = True


LogSource = Callable[[], Awaitable[Sequence[LogLine]]]  # Each call gives what has been printed since the last.


@dataclass(slots=True)
class ContainerRun:
    """One life of a container. The runtime probes it, and only the verdicts show here."""

    id: str
    image: str
    image_id: str
    number: int  # How many lives came before.
    started: float | None = None
    termination: Termination | None = None
    is_ready: bool = False
    has_started_up: bool = True  # False until its startup probe has passed.
    failed_check: str = ""  # What it has failed for good, such as "liveness probe".
    warnings: tuple[tuple[str, str], ...] = ()  # The reasons and messages of warnings that are yet to be told.
    is_outdated: bool = False  # It was stopped because its image changed.
    asked_to_stop: float | None = None
    killed_at: float = inf  # When one that was asked to stop has had its time.
    log: tuple[LogLine, ...] = ()

    @property
    def is_running(self) -> bool:
        return self.started is not None and self.termination is None


class Command(Protocol):
    """A program that runs beside a container."""

    async def write(self, data: bytes) -> None: ...

    async def end_input(self) -> None: ...

    def resize(self, rows: int, columns: int) -> None: ...

    def output(self) -> AsyncGenerator[tuple[int, bytes], None]:
        """Each piece with its channel."""

    async def wait(self) -> int: ...


class RuntimeListener(Protocol):
    """How a runtime tells of what it could not foresee."""

    def changed(self, pod: Key) -> None: ...

    def printed(self, uid: str) -> None: ...


class ContainerRuntime(Protocol):
    """Its methods begin things, and never wait for them to end. `observe` shows how they have gone."""

    async def create_sandbox(self, pod: Pod, host_ip: str) -> str:
        """Gives the pod's address."""

    async def remove_sandbox(self, uid: str) -> None: ...

    def recover(self, pod: Pod, runs: dict[str, list[ContainerRun]]) -> None:
        """After a restart of the agent, takes up a sandbox and each container's runs, the latest first.

        They come as the status shows them, and the runtime puts in what it knows better.
        """

    async def pull_image(self, pod: Pod, container: AnyContainer) -> ImagePull:
        """The pull of an image that is there already has ended from the start."""

    async def create_container(self, pod: Pod, container: AnyContainer, number: int) -> ContainerRun:
        """May raise `CreateContainerError`."""

    async def start_container(self, pod: Pod, container: AnyContainer, run: ContainerRun) -> None: ...

    async def stop_container(self, pod: Pod, container: AnyContainer, run: ContainerRun, deadline: float) -> None:
        """Asks it to stop. At the deadline it is killed."""

    def observe(self, pod: Pod, container: AnyContainer, target: ImagePull | ContainerRun) -> float:
        """Brings a pull or a run up to date, and gives the time at which to look again, which may be `inf`."""

    def open_log(self, pod: Pod, container: AnyContainer, run: ContainerRun) -> LogSource: ...

    def execute(
        self, pod: Pod, container: str, command: Sequence[str], *, tty: bool
    ) -> AbstractAsyncContextManager[Command]:
        """For a container that is running. The command is killed when the block ends."""
