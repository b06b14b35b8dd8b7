"""pods/exec and pods/attach. The node agent has the process, and the transport carries its frames."""

from collections.abc import Mapping
from typing import Any

from minikube_py.api.kubelet import AttachRequest, ExecRequest, StreamsRequest
from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.model import always
from minikube_py.api.rules.pod_commands import runs_nothing
from minikube_py.api.rules.pods import is_finished, why_simulated
from minikube_py.api.types.core_v1 import Pod
from minikube_py.apiserver.handlers.options import flag
from minikube_py.apiserver.kinds.core.connect import ConnectOptions, admit_upgrade, find_pod, require_host
from minikube_py.apiserver.kinds.core.pods.log import chosen_container
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext

_FLAGS = ("stdin", "stdout", "stderr", "tty")


class PodAttachOptions(ConnectOptions, frozen=True, kw_only=True):
    kind: str = always("PodAttachOptions")
    stdin: bool = False
    stdout: bool = False
    stderr: bool = False
    tty: bool = False
    container: str = ""


class PodExecOptions(PodAttachOptions, frozen=True, kw_only=True):
    kind: str = always("PodExecOptions")
    command: tuple[str, ...] = ()


class Exec(SubresourceHandler):
    name = "exec"
    kind = "PodExecOptions"
    verbs = ("create", "get")

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        query = ctx.request.parameters or {}
        command = tuple(query["command"].split("\0")) if query.get("command") else ()
        options = await admit_upgrade(registry, ctx, PodExecOptions(command=command, **_read(query)))
        pod = find_pod(registry, *ctx.key)
        request = ExecRequest(command=options.command, **_streams(pod, options, "exec into"))
        if not options.command:
            raise BadRequest("you must specify at least one command for the container")
        return _session(registry, pod, request)


class Attach(SubresourceHandler):
    name = "attach"
    kind = "PodAttachOptions"
    verbs = ("create", "get")

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        options = await admit_upgrade(registry, ctx, PodAttachOptions(**_read(ctx.request.parameters or {})))
        pod = find_pod(registry, *ctx.key)
        request = AttachRequest(**_streams(pod, options, "attach to"))
        if runs_nothing(pod, request.container):
            raise BadRequest(why_simulated(pod))
        return _session(registry, pod, request)


def _read(query: Mapping[str, str]) -> dict[str, Any]:
    return {"container": query.get("container", ""), **{name: flag(query.get(name, "false")) for name in _FLAGS}}


def _streams(pod: Pod, options: PodAttachOptions, action: str) -> dict[str, Any]:
    """The fields of a `StreamsRequest`, if the pod is in a state to take one."""
    container = chosen_container(pod, options.container)
    require_host(pod)
    if is_finished(pod):
        raise BadRequest(f"cannot {action} a container in a completed pod; current phase is {pod.status.phase}")
    flags = {name: getattr(options, name) for name in _FLAGS}
    return {"pod": pod.key, "uid": pod.metadata.uid, "container": container, **flags}


def _session(registry: Registry, pod: Pod, request: StreamsRequest) -> Response:
    if not (request.stdin or request.stdout or request.stderr):
        raise BadRequest("you must specify at least 1 of stdin, stdout, stderr")
    session = registry.dialer.session(pod, request)
    return Response(b"", 101, stream=session.output(), feed=session.feed)
