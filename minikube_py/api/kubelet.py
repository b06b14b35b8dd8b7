"""The requests that the API server sends to a node agent: mkp's counterpart of the kubelet's HTTP API.

They travel as JSON lines on a stream that the agent opens, and the agent responds with `Relay` objects. The tags are
part of that wire format.
"""

from msgspec import Struct

from minikube_py.api.meta.resources import Key

# Kubernetes' remote command protocol, which every session speaks. The first byte of each frame is its channel.
PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")
STDIN, STDOUT, STDERR, STATUS, RESIZE = range(5)
CLOSE = 255  # In v5 only. The frame's second byte is the channel that has ended.
ACKNOWLEDGEMENT = bytes([STDIN])  # From the agent, for each frame of input that it has passed on.


class KubeletRequest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str = ""


class CancelRequest(KubeletRequest, frozen=True, kw_only=True, tag="Withdrawal"):
    """Cancels the request with this id, because its client has gone."""


class ResumeRequest(KubeletRequest, frozen=True, kw_only=True, tag="Resume"):
    """Lets the response with this id go on. The server pauses one by answering a `Relay` with a 202."""


class LogRequest(KubeletRequest, frozen=True, kw_only=True, tag="LogQuestion"):
    """Asks for a container's log. An agent that does not run the pod responds with NotFound."""

    pod: Key
    uid: str
    container: str
    follow: bool = False
    previous: bool = False
    timestamps: bool = False
    since: float = 0.0
    tail_lines: int | None = None


class MetricsRequest(KubeletRequest, frozen=True, kw_only=True, tag="UsageQuestion"):
    """Asks for resource usage. The response is a JSON array of PodMetrics, or of NodeMetrics."""

    of_nodes: bool = False
    namespace: str = ""
    label_selector: str = ""


class SessionRequest(KubeletRequest, frozen=True, kw_only=True):
    """Opens a two-way stream of frames to a pod. The response is an empty chunk, and then one frame a chunk."""

    pod: Key
    uid: str


class StreamsRequest(SessionRequest, frozen=True, kw_only=True):
    """Asks for the standard streams of a process in a container. The last frame is on the channel STATUS."""

    container: str
    stdin: bool = False
    stdout: bool = False
    stderr: bool = False
    tty: bool = False


class ExecRequest(StreamsRequest, frozen=True, kw_only=True, tag="ExecQuestion"):
    """Runs a command in a container."""

    command: tuple[str, ...]


class AttachRequest(StreamsRequest, frozen=True, kw_only=True, tag="Attach"):
    """Attaches to a container's own process."""


class DialRequest(SessionRequest, frozen=True, kw_only=True, tag="Dial"):
    """Connects to a TCP port of a pod. STDIN goes to the pod, STDOUT comes from it, and CLOSE ends one of them."""

    port: int
    at_loopback: bool = False
    is_patient: bool = False  # Whether to try again while a container that has only just started refuses.


class SessionInput(KubeletRequest, frozen=True, kw_only=True, tag="Input"):
    """A frame from the client of the session with this id."""

    frame: bytes


AnyKubeletRequest = (
    AttachRequest
    | CancelRequest
    | DialRequest
    | ExecRequest
    | LogRequest
    | MetricsRequest
    | ResumeRequest
    | SessionInput
)
