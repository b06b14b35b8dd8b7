"""The interface between the kubelet and whatever runs containers, shaped like Kubernetes' CRI."""

import asyncio
import socket
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import NamedTuple, Protocol

from minikube_py.api import Key
from minikube_py.api.addons.mkp_v1 import ContainerProgram
from minikube_py.api.rules.pods import is_sidecar
from minikube_py.api.types.core_v1 import Container, EphemeralContainer, Pod
from minikube_py.client import Connection, Transport

AnyContainer = Container | EphemeralContainer


# A container's role in its pod.
INIT, SIDECAR, MAIN, EPHEMERAL = "init", "sidecar", "main", "ephemeral"


def containers_of(pod: Pod) -> Iterator[tuple[AnyContainer, str]]:
    """The pod's containers with their roles, in the order that they start."""
    for container in pod.spec.init_containers:
        yield container, SIDECAR if is_sidecar(container) else INIT
    for container in pod.spec.containers:
        yield container, MAIN
    for ephemeral in pod.spec.ephemeral_containers:
        yield ephemeral, EPHEMERAL


LOST_MESSAGE = "The container could not be located when the pod was terminated"
MAX_MESSAGE_BYTES = 4096  # How much of the end of a container's termination file is read.


class ProcessOptions(NamedTuple):
    """The agent's settings for pods that run real processes or call the API."""

    are_allowed: bool = False
    folder: Path | None = None  # Each pod gets a subfolder.
    cluster: Connection | None = None  # How a pod reaches the API server. It holds no credential.
    transport_as: Callable[[str], Transport] | None = None  # Connects to it with a pod's token.
    private_paths: Sequence[Path] = ()  # The cluster's files, which a confined pod does not see.


class CreateContainerError(Exception):
    """A container cannot be created, and waits with this reason and message."""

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
    is_stderr: bool = False  # Not known for a real container without `stdin`.


LogSource = Callable[[], Awaitable[Sequence[LogLine]]]  # Each call returns the lines printed since the last call.


@dataclass(slots=True)
class ContainerRun:
    """One run of a container, from creation to exit. The runtime runs the probes and stores their results here."""

    id: str
    image: str
    image_id: str
    number: int  # The restart count.
    started: float | None = None
    termination: Termination | None = None
    is_ready: bool = False
    has_started_up: bool = True  # False until its startup probe has passed.
    failed_check: str = ""  # The check that requires it to be stopped, such as "liveness probe".
    warnings: tuple[tuple[str, str], ...] = ()  # The reason and message of each event still to be recorded.
    is_outdated: bool = False  # It runs again, because its image, size or program changed.
    is_message_settled: bool = False  # The kubelet has applied its policy and limits to the termination message.
    program: ContainerProgram | None = None  # What a PodBehavior runs in it.
    was_shut_down: bool = False  # It was stopped because the agent was.
    asked_to_stop: float | None = None
    killed_at: float = inf  # The end of its grace period, once it has been asked to stop.

    @property
    def is_running(self) -> bool:
        return self.started is not None and self.termination is None


class Command(Protocol):
    """A command running in a container, for exec, a probe or a hook, or the container's own for attach."""

    async def write(self, data: bytes) -> None: ...

    async def end_input(self) -> None: ...

    def resize(self, rows: int, columns: int) -> None: ...

    def output(self) -> AsyncGenerator[tuple[int, bytes], None]:
        """Yields each chunk of output with its channel, STDOUT or STDERR."""

    async def wait(self) -> int: ...


class RuntimeListener(Protocol):
    """Receives a runtime's notices that a container changed or printed, like the kubelet's PLEG events."""

    def changed(self, pod: Key) -> None: ...

    def notify_followers(self, uid: str) -> None: ...

    def next_change(self, uid: str) -> asyncio.Event: ...


class ContainerRuntime(Protocol):
    """Runs a pod's containers. Its methods start operations without waiting; `observe` reports their progress."""

    async def create_sandbox(self, pod: Pod, host_ip: str) -> str:
        """Sets up the pod's sandbox and returns the pod's IP."""

    async def remove_sandbox(self, uid: str) -> None: ...

    def recover(self, pod: Pod, runs: dict[str, list[ContainerRun]]) -> None:
        """Restores a pod's sandbox and each container's runs (latest first) after a restart of the agent.

        `runs` comes from the pod's status. The runtime corrects it in place from its own records.
        """

    async def pull_image(self, pod: Pod, container: AnyContainer) -> ImagePull:
        """Starts a pull. If the image is present, the pull that is returned has already ended."""

    async def create_container(self, pod: Pod, container: AnyContainer, number: int) -> ContainerRun:
        """Creates a run without starting it, or raises `CreateContainerError`."""

    async def start_container(self, pod: Pod, container: AnyContainer, run: ContainerRun) -> None: ...

    async def stop_container(self, pod: Pod, container: AnyContainer, run: ContainerRun, deadline: float) -> None:
        """Asks the container to stop, and kills it at the deadline."""

    def observe(self, pod: Pod, container: AnyContainer, target: ImagePull | ContainerRun) -> float:
        """Updates a pull or a run, and returns when to observe it again (`inf` if no change is scheduled)."""

    def open_log(self, pod: Pod, container: AnyContainer, run: ContainerRun, tail: int | None = None) -> LogSource:
        """Opens a run's log. With `tail`, the lines before the last so many may be left out."""

    def execute(
        self, pod: Pod, container: str, command: Sequence[str], *, tty: bool
    ) -> AbstractAsyncContextManager[Command]:
        """Runs a command in a running container. The command is killed when the block ends."""

    def attach(self, pod: Pod, container: str, *, stdin: bool) -> AbstractAsyncContextManager[Command]:
        """Gives what a running container prints from now on, and with `stdin` its input. It outlives the block."""

    async def connect(self, pod: Pod, port: int, *, at_loopback: bool) -> socket.socket:
        """Returns a non-blocking socket that is connected to the pod's port. Raises OSError if it is refused.

        With `at_loopback` it dials localhost inside the pod, as port-forward does, and otherwise the pod's address.
        """
