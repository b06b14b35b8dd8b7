"""The interface between the kubelet and whatever runs containers, shaped like Kubernetes' CRI."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple, Protocol

from minikube_py.api.types.core_v1 import Container, EphemeralContainer, Pod

AnyContainer = Container | EphemeralContainer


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


class LogLine(NamedTuple):
    time: float
    text: str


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
    is_alive: bool = True  # False once its liveness probe has failed for good.
    asked_to_stop: float | None = None
    killed_at: float = inf  # When one that was asked to stop has had its time.
    log: tuple[LogLine, ...] = ()

    @property
    def is_running(self) -> bool:
        return self.started is not None and self.ending is None


class ContainerRuntime(Protocol):
    """Its methods begin things, and never wait for them to end. `observe` shows how they have gone."""

    async def create_sandbox(self, pod: Pod, host_ip: str) -> str:
        """Gives the pod's address."""

    async def remove_sandbox(self, uid: str) -> None: ...

    def recover(self, pod: Pod, runs: dict[str, list[Run]]) -> None:
        """After a restart of the agent, takes up a sandbox and each container's runs, as the status shows them."""

    async def pull_image(self, pod: Pod, container: AnyContainer) -> Pull:
        """The pull of an image that is there already has ended from the start."""

    async def create_container(self, pod: Pod, container: AnyContainer, number: int) -> Run: ...

    async def start_container(self, pod: Pod, container: AnyContainer, run: Run) -> None: ...

    async def stop_container(self, pod: Pod, container: AnyContainer, run: Run, deadline: float) -> None:
        """Asks it to stop. At the deadline it is killed."""

    def observe(self, pod: Pod, container: AnyContainer, subject: Pull | Run) -> float:
        """Brings a pull or a run up to date, and gives the time at which to look again, which may be `inf`."""
