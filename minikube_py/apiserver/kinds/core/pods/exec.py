"""pods/exec. The node agent runs the command, and the transport carries its frames."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from secrets import token_hex

from minikube_py.api.kubelet import STDIN, ExecInput, ExecRequest
from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import BadRequest, NotFound, Unavailable
from minikube_py.api.meta.model import always
from minikube_py.api.meta.objects import Object
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.handlers.options import flag
from minikube_py.apiserver.kinds.core.pods.log import chosen_container
from minikube_py.apiserver.registry.kubelet_connections import KubeletConnection
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext

_FRAME_BYTES = 64 * 1024
_FRAMES_AHEAD = 16  # The client waits once this many frames of input are unread by the command.


class PodExecOptions(Object, frozen=True, kw_only=True):
    """The query of an exec request, which admission sees as the object of a CONNECT."""

    kind: str = always("PodExecOptions")
    api_version: str = always("v1")
    metadata: ObjectMeta = ObjectMeta()  # Left out of its JSON.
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
        # The HTTP transport turns a GET into a `create`, so that permission to read subresources runs nothing.
        if ctx.request.verb != "create" or not ctx.over_http:
            raise BadRequest("exec needs a WebSocket")
        if ctx.request.dry_run:
            raise BadRequest("dryRun is not supported for exec")
        query = ctx.request.parameters or {}
        options = PodExecOptions(
            stdin=flag(query.get("stdin", "false")),
            stdout=flag(query.get("stdout", "false")),
            stderr=flag(query.get("stderr", "false")),
            tty=flag(query.get("tty", "false")),
            container=query.get("container", ""),
            command=tuple(query["command"].split("\0")) if query.get("command") else (),
        )
        options = await registry.admission.admit(ctx, options, "CONNECT")
        if (pod := registry.storage.find(Pod, ctx.request.name, ctx.request.namespace)) is None:
            raise NotFound.of(Pod.RESOURCE, ctx.request.name)
        container = chosen_container(pod, options.container)
        streams = {"stdin": options.stdin, "stdout": options.stdout, "stderr": options.stderr}
        if not pod.spec.node_name:
            raise BadRequest(f"pod {pod.metadata.name} does not have a host assigned")
        if is_finished(pod):
            raise BadRequest(f"cannot exec into a container in a completed pod; current phase is {pod.status.phase}")
        if not options.command:
            raise BadRequest("you must specify at least one command for the container")
        if not any(streams.values()):
            raise BadRequest("you must specify at least 1 of stdin, stdout, stderr")
        exec_request = ExecRequest(
            id=token_hex(16),
            pod=pod.key,
            uid=pod.metadata.uid,
            container=container,
            command=options.command,
            tty=options.tty,
            **streams,
        )
        connections = registry.kubelets.of_node(registry.storage.find(Node, pod.spec.node_name))
        session = _Session(exec_request, pod.spec.node_name, connections)
        return Response(b"", 101, stream=session.output(), feed=session.feed)


class _Session:
    """One exec session. The command starts when the output is first read."""

    def __init__(self, exec_request: ExecRequest, node: str, connections: list[KubeletConnection]) -> None:
        self._request = exec_request
        self._node = node
        self._connections = connections
        self._connection: KubeletConnection | None = None
        self._room = asyncio.Semaphore(0)

    async def output(self) -> AsyncGenerator[bytes, None]:
        for connection in self._connections:
            with suppress(NotFound):
                async with aclosing(connection.ask(self._request)) as frames:
                    await anext(frames)
                    self._connection = connection
                    for _ in range(_FRAMES_AHEAD):
                        self._room.release()
                    async for frame in frames:
                        if frame == bytes([STDIN]):
                            self._room.release()
                        elif frame:
                            yield frame
                return
        raise Unavailable(f'the node "{self._node}" does not answer')

    async def feed(self, frame: bytes) -> None:
        for start in range(1, len(frame), _FRAME_BYTES):
            await self._room.acquire()
            assert self._connection is not None
            piece = frame[:1] + frame[start : start + _FRAME_BYTES]
            self._connection.questions.put_nowait(ExecInput(id=self._request.id, frame=piece))
