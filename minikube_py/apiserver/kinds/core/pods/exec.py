"""pods/exec. The node agent runs the command, and the transport carries its frames."""

from minikube_py.api.kubelet import ExecRequest
from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.model import always
from minikube_py.api.rules.pods import is_finished
from minikube_py.apiserver.handlers.options import flag
from minikube_py.apiserver.kinds.core.connect import ConnectOptions, admit_upgrade, find_pod, require_host
from minikube_py.apiserver.kinds.core.pods.log import chosen_container
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext


class PodExecOptions(ConnectOptions, frozen=True, kw_only=True):
    kind: str = always("PodExecOptions")
    stdin: bool = False
    stdout: bool = False
    stderr: bool = False
    tty: bool = False
    container: str = ""
    command: tuple[str, ...] = ()


class Exec(SubresourceHandler):
    name = "exec"
    kind = "PodExecOptions"
    verbs = ("create", "get")

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        query = ctx.request.parameters or {}
        options = PodExecOptions(
            stdin=flag(query.get("stdin", "false")),
            stdout=flag(query.get("stdout", "false")),
            stderr=flag(query.get("stderr", "false")),
            tty=flag(query.get("tty", "false")),
            container=query.get("container", ""),
            command=tuple(query["command"].split("\0")) if query.get("command") else (),
        )
        options = await admit_upgrade(registry, ctx, options)
        pod = find_pod(registry, *ctx.key)
        container = chosen_container(pod, options.container)
        require_host(pod)
        if is_finished(pod):
            raise BadRequest(f"cannot exec into a container in a completed pod; current phase is {pod.status.phase}")
        if not options.command:
            raise BadRequest("you must specify at least one command for the container")
        if not (options.stdin or options.stdout or options.stderr):
            raise BadRequest("you must specify at least 1 of stdin, stdout, stderr")
        exec_request = ExecRequest(
            pod=pod.key,
            uid=pod.metadata.uid,
            container=container,
            command=options.command,
            tty=options.tty,
            stdin=options.stdin,
            stdout=options.stdout,
            stderr=options.stderr,
        )
        session = registry.dialer.session(pod, exec_request)
        return Response(b"", 101, stream=session.output(), feed=session.feed)
