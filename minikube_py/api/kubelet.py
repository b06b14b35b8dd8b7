"""The requests that the API server sends to a node agent: mkp's counterpart of the kubelet's HTTP API.

They travel as JSON lines on a stream that the agent opens, and the agent responds with `Relay` objects. The tags are
part of that wire format.
"""

from msgspec import Struct

from minikube_py.api.meta.resources import Key

# Kubernetes' remote command protocol, for exec. The first byte of each frame is its channel.
PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")
STDIN, STDOUT, STDERR, STATUS, RESIZE = range(5)
CLOSE = 255  # In v5 only. The frame's second byte is the channel that has ended.


class KubeletRequest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str = ""


class CancelRequest(KubeletRequest, frozen=True, kw_only=True, tag="Withdrawal"):
    """Cancels the request with this id, because its client has gone."""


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


class ExecRequest(KubeletRequest, frozen=True, kw_only=True, tag="ExecQuestion"):
    """Runs a command in a container. The response is an empty chunk, then one frame a chunk, ending with STATUS."""

    pod: Key
    uid: str
    container: str
    command: tuple[str, ...]
    stdin: bool = False
    stdout: bool = False
    stderr: bool = False
    tty: bool = False


class ExecInput(KubeletRequest, frozen=True, kw_only=True, tag="Input"):
    """A frame from the client of the exec with this id. The agent acknowledges it with an empty STDIN frame."""

    frame: bytes


AnyKubeletRequest = CancelRequest | ExecInput | ExecRequest | LogRequest | MetricsRequest
