"""pods/portforward. The transport speaks the client's protocol, and asks for each connection to the pod."""

from collections.abc import Callable
from functools import partial

from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.model import always
from minikube_py.api.rules.pod_commands import is_simulated
from minikube_py.api.rules.pods import why_simulated
from minikube_py.api.types.core_v1 import Pod
from minikube_py.apiserver.kinds.core.connect import ConnectOptions, admit_upgrade, find_pod, parse_port, require_host
from minikube_py.apiserver.registry.pod_dialer import PodConnection
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext


class PodPortForwardOptions(ConnectOptions, frozen=True, kw_only=True):
    kind: str = always("PodPortForwardOptions")
    ports: tuple[int, ...] = ()


class PortForwarding(Response, frozen=True, kw_only=True):
    """The answer to a port-forward request that has been admitted."""

    pod: Pod
    ports: tuple[int, ...]  # Those in the query. A SPDY client names a port with each connection instead.
    connection_to: Callable[[int], PodConnection]


class PortForward(SubresourceHandler):
    name = "portforward"
    kind = "PodPortForwardOptions"
    verbs = ("create", "get")

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        listed = (ctx.request.parameters or {}).get("ports", "").replace("\0", ",")
        ports = tuple(map(parse_port, listed.split(","))) if listed else ()
        options = await admit_upgrade(registry, ctx, PodPortForwardOptions(ports=ports))
        pod = find_pod(registry, *ctx.key)
        require_host(pod)
        if is_simulated(pod):
            raise BadRequest(why_simulated(pod))
        # Scripts forward as soon as a pod is Running. A kubelet reports that late enough for a server to be listening.
        connection_to = partial(registry.dialer.connection, pod, at_loopback=True, is_patient=True)
        return PortForwarding(b"", 101, pod=pod, ports=options.ports, connection_to=connection_to)
