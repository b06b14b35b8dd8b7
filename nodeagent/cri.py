"""The interface between the kubelet and whatever runs containers, shaped like Kubernetes' CRI."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import NamedTuple, Protocol

from minikube_py.api import Key
from minikube_py.api.types.core_v1 import Container, EphemeralContainer, Pod
from minikube_py.client import Connection

AnyContainer = Container | EphemeralContainer


class Processes(NamedTuple):
    """What the agent is told about running real processes."""

    are_allowed: bool = False
    folder: Path | None = None  # Each pod gets one within it.
    cluster: Connection | None = None  # How a pod reaches the API server. It holds no credential.


class CannotCreate(Exception):
    """The container waits, with this reason and message."""

    def __init__(self, message: str, reason: str = "CreateContainerConfigError", retry_seconds: float = inf) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_seconds = retry_seconds


@dataclass(slots=True)
class Pull:
    """One attempt to fetch an image."""

    image: str
    began: float
    ended: float | None = None
    error: str = ""


class Ending(NamedTuple):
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
class Run:
    """One life of a container. The runtime probes it, and only the verdicts show here."""

    id: str
    image: str
    image_id: str
    number: int  # How many lives came before.
    started: float | None = None
    ending: Ending | None = None
    is_ready: bool = False
    has_started_up: bool = True  # False until its startup probe has passed.
    failed_check: str = ""  # What it has failed for good, such as "liveness probe".
    complaints: tuple[tuple[str, str], ...] = ()  # The reasons and messages of warnings that are yet to be told.
    is_outdated: bool = False  # It was stopped because its image changed.
    asked_to_stop: float | None = None
    killed_at: float = inf  # When one that was asked to stop has had its time.
    log: tuple[LogLine, ...] = ()

    @property
    def is_running(self) -> bool:
        return self.started is not None and self.ending is None


class Command(Protocol):
    """A program that runs beside a container."""

    async def write(self, data: bytes) -> None: ...

    async def end_input(self) -> None: ...

    def resize(self, rows: int, columns: int) -> None: ...

    def output(self) -> AsyncGenerator[tuple[int, bytes], None]:
        """Each piece with its channel."""

    async def wait(self) -> int: ...


class Listener(Protocol):
    """How a runtime tells of what it could not foresee."""

    def changed(self, pod: Key) -> None: ...

    def printed(self, uid: str) -> None: ...


class ContainerRuntime(Protocol):
    """Its methods begin things, and never wait for them to end. `observe` shows how they have gone."""

    async def create_sandbox(self, pod: Pod, host_ip: str) -> str:
        """Gives the pod's address."""

    async def remove_sandbox(self, uid: str) -> None: ...

    def recover(self, pod: Pod, runs: dict[str, list[Run]]) -> None:
        """After a restart of the agent, takes up a sandbox and each container's runs, the latest first.

        They come as the status shows them, and the runtime puts in what it knows better.
        """

    async def pull_image(self, pod: Pod, container: AnyContainer) -> Pull:
        """The pull of an image that is there already has ended from the start."""

    async def create_container(self, pod: Pod, container: AnyContainer, number: int) -> Run:
        """May raise `CannotCreate`."""

    async def start_container(self, pod: Pod, container: AnyContainer, run: Run) -> None: ...

    async def stop_container(self, pod: Pod, container: AnyContainer, run: Run, deadline: float) -> None:
        """Asks it to stop. At the deadline it is killed."""

    def observe(self, pod: Pod, container: AnyContainer, subject: Pull | Run) -> float:
        """Brings a pull or a run up to date, and gives the time at which to look again, which may be `inf`."""

    def open_log(self, pod: Pod, container: AnyContainer, run: Run) -> LogSource: ...

    def execute(
        self, pod: Pod, container: str, command: Sequence[str], *, tty: bool
    ) -> AbstractAsyncContextManager[Command]:
        """For a container that is running. The command is killed when the block ends."""
