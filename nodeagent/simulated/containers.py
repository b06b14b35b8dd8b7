"""What the simulated runtime remembers of a pod and its containers."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from minikube_py.api.rules.pod_commands import PLAYED_SCHEME
from minikube_py.api.shell.player import Play
from minikube_py.api.shell.process import Surroundings
from minikube_py.api.types.core_v1 import Service
from minikube_py.runtime.clock import Timer

from ..cri import AnyContainer, ContainerRun, LogLine
from ..pod_dependencies import Sources
from ..tokens import Tokens
from ..volumes import Files


@dataclass(slots=True)
class Script:
    """A command that is played, and how it ends if nothing stops it."""

    command: tuple[str, ...]
    surroundings: Surroundings
    outcome: Play


@dataclass(slots=True)
class SimulatedContainer:
    """One run of a container."""

    spec: AnyContainer
    run: ContainerRun
    # What its variables and subPath mounts were made from. None if the agent has restarted since.
    sources: Sources | None = None
    services: Sequence[Service] | None = None
    script: Script | None = None
    has_lost_script: bool = False  # It began as a play, which later met something that cannot be played.
    log_wake: tuple[float, Timer] | None = None  # When its log's followers are next woken.
    own_files: Files | None = None  # What exec has written outside the volumes.
    scripted_log: tuple[LogLine, ...] = ()
    is_in_conversation: bool = False  # An attached client is giving it its input.
    exit_code: int | None = None  # How that ended it.
    failure: str = ""  # Why an object that a rule `creates` was refused.
    _ended: asyncio.Event | None = None

    @property
    def is_played(self) -> bool:
        return self.run.id.startswith(PLAYED_SCHEME) and not self.has_lost_script

    @property
    def ended(self) -> asyncio.Event:
        """Ends its execs and attachments. Most containers have none, so it is made on demand."""
        self._ended = self._ended or asyncio.Event()
        return self._ended

    def end_execs(self) -> None:
        if self._ended:
            self._ended.set()

    def elapsed(self, now: float) -> int:
        """The time of its play, in milliseconds."""
        return max(round((now - (self.run.started or now)) * 1000), 0)


@dataclass(slots=True)
class SimulatedPod:
    runs: dict[str, list[SimulatedContainer]] = field(default_factory=dict)  # By name, the latest first.
    volumes: dict[str, Files] = field(default_factory=dict)  # What has been written to each.
    # How often each `exit` rule has fired, by the container's name and the rule's UID.
    exits: dict[tuple[str, str], int] = field(default_factory=dict)
    tokens: Tokens | None = None

    def latest(self) -> list[SimulatedContainer]:
        return [runs[0] for runs in self.runs.values() if runs]

    def find(self, name: str, run: ContainerRun) -> SimulatedContainer:
        return next(each for each in self.runs[name] if each.run is run)
