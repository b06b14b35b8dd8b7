"""The frames of an exec stream. The first byte of each is its channel."""

from msgspec import Struct

from minikube_py.api.meta.resources import Key

STDIN, STDOUT, STDERR, STATUS, RESIZE = range(5)
CLOSE = 255  # The second byte is the channel that has ended. Only v5 has it.

PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")


class Question(Struct, frozen=True, kw_only=True, tag=True, omit_defaults=True):
    id: str = ""


class Withdrawal(Question, frozen=True, kw_only=True):
    """Nobody waits for the answer with this id any more."""


class LogQuestion(Question, frozen=True, kw_only=True):
    """An agent that does not run the pod answers NotFound."""

    pod: Key
    uid: str
    container: str
    follow: bool = False
    previous: bool = False
    timestamps: bool = False
    since: float = 0.0
    tail_lines: int | None = None


class UsageQuestion(Question, frozen=True, kw_only=True):
    """The answer is a JSON array of PodMetrics, or of NodeMetrics."""

    of_nodes: bool = False
    namespace: str = ""
    label_selector: str = ""


class ExecQuestion(Question, frozen=True, kw_only=True):
    """After an empty piece, each piece of the answer is one frame of `channels`. The last is the status."""

    pod: Key
    uid: str
    container: str
    command: tuple[str, ...]
    stdin: bool = False
    stdout: bool = False
    stderr: bool = False
    tty: bool = False


class Input(Question, frozen=True, kw_only=True):
    """A client's frame for the exec with this id. An empty frame of stdin in the answer says that it was taken."""

    frame: bytes


AnyQuestion = Withdrawal | Input | ExecQuestion | LogQuestion | UsageQuestion
