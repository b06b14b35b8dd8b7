"""mkp.local/v1: PodBehavior and Relay."""

from typing import ClassVar

from minikube_py.api.meta.model import Int32, Json, Model, always
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.resources import Resource
from minikube_py.api.types.meta_v1 import LabelSelector

NEVER = "never"  # In place of a duration.


class ContainerMatch(Model, frozen=True, kw_only=True):
    """Selects containers. Every field that is set must match. In `image` and `command`, a `*` is any text."""

    image: str = ""
    namespace: str = ""
    container: str = ""
    command: str = ""  # The command and the arguments, with spaces between them.
    selector: LabelSelector | None = None


class ContainerExit(Model, frozen=True, kw_only=True):
    """The container exits `after` it has run that long. With `times`, only its first runs do."""

    code: Int32 = 0
    reason: str = ""
    after: str = ""
    times: Int32 | None = None


class ExecAnswer(Model, frozen=True, kw_only=True):
    """What an exec prints and exits with, if its words, joined by spaces, match `command`. A `*` is any text."""

    command: str = ""
    stdout: str = ""
    stderr: str = ""
    code: Int32 = 0


class ContainerProgram(Model, frozen=True, kw_only=True):
    """A program of this machine that runs in place of the image. Without `command`, the container's own runs."""

    command: tuple[str, ...] = ()
    working_dir: str = ""


class PodBehaviorSpec(Model, frozen=True, kw_only=True):
    """Durations are written like 500ms, 30s or 5m, or as `never`."""

    match: ContainerMatch | None = None
    pull_time: str | None = None
    pull_error: bool | None = None
    ready_after: str | None = None
    unhealthy_after: str | None = None
    stop_time: str | None = None
    exit: ContainerExit | None = None
    usage: dict[str, Quantity] | None = None
    total_usage: dict[str, Quantity] | None = None
    logs: tuple[str, ...] | None = None
    exec: tuple[ExecAnswer, ...] | None = None
    creates: tuple[Json, ...] | None = None
    run: ContainerProgram | None = None


class PodBehavior(Object, frozen=True, kw_only=True):
    """Scripts simulated containers. Of the rules that match and set a field, the one whose name sorts last wins."""

    RESOURCE: ClassVar[Resource] = Resource("mkp.local/v1", "PodBehavior", "podbehaviors", namespaced=False)
    SCHEMA: ClassVar[str] = "local.mkp.v1.PodBehavior"
    kind: str = always("PodBehavior")
    api_version: str = always("mkp.local/v1")
    spec: PodBehaviorSpec = always(PodBehaviorSpec())


class Relay(Object, frozen=True, kw_only=True):
    """A chunk of a node agent's response to the API server, such as part of a log. It is never stored."""

    RESOURCE: ClassVar[Resource] = Resource("mkp.local/v1", "Relay", "relays", namespaced=False)
    SCHEMA: ClassVar[str] = "local.mkp.v1.Relay"
    kind: str = always("Relay")
    api_version: str = always("mkp.local/v1")
    data: bytes = b""
    last: bool = False
    failure: Json | None = None  # A Status.
