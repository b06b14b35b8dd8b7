"""One try of a probe or a hook. Whatever its `host` says, it goes to loopback."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, aclosing

from minikube_py import KUBERNETES_VERSION
from minikube_py.api import ApiError
from minikube_py.api.types.core_v1 import HTTPGetAction, LifecycleHandler, Probe

from ..cri import AnyContainer, Command

LOOPBACK = "127.0.0.1"

Execute = Callable[[Sequence[str]], AbstractAsyncContextManager[Command]]

_OUTPUT_BYTES = 1024  # Of a command that fails, for the event.


async def failure_of(
    action: Probe | LifecycleHandler, container: AnyContainer, execute: Execute, seconds: float | None
) -> str | None:
    """What went wrong, or None if nothing did."""
    try:
        async with asyncio.timeout(seconds):
            if action.exec:
                return await _run(execute, action.exec.command)
            if action.http_get:
                return await _get(action.http_get, _port(action.http_get.port, container))
            if action.tcp_socket:
                _, writer = await asyncio.open_connection(LOOPBACK, _port(action.tcp_socket.port, container))
                writer.close()
            elif isinstance(action, Probe) and action.grpc:
                return await _ask_health(action.grpc.port, action.grpc.service or "")
            return None
    except TimeoutError:
        return f"timed out after {seconds}s"
    except (OSError, ValueError, ApiError) as error:
        return str(error)


async def _run(execute: Execute, command: Sequence[str]) -> str | None:
    said = b""
    async with execute(command) as running, aclosing(running.output()) as output:
        await running.end_input()
        async for _, data in output:
            said = (said + data)[:_OUTPUT_BYTES]
        return said.decode(errors="replace") if await running.wait() else None


async def _get(action: HTTPGetAction, port: int) -> str | None:
    import aiohttp

    url = f"{action.scheme.lower() or 'http'}://{LOOPBACK}:{port}/{action.path.removeprefix('/')}"
    headers = [(each.name, each.value) for each in action.http_headers]
    defaults = {"User-Agent": f"kube-probe/{KUBERNETES_VERSION.rpartition('.')[0]}"}
    try:
        async with (
            aiohttp.ClientSession(headers=defaults) as session,
            # A redirect could lead anywhere, so it is not followed, and counts as success.
            session.get(url, headers=headers, allow_redirects=False, ssl=False) as reply,
        ):
            return None if 200 <= reply.status < 400 else f"HTTP probe failed with statuscode: {reply.status}"
    except aiohttp.ClientError as error:
        return f'Get "{url}": {error}'


async def _ask_health(port: int, service: str) -> str | None:
    import grpc
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    try:
        async with grpc.aio.insecure_channel(f"{LOOPBACK}:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            answer = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
    except grpc.aio.AioRpcError as error:
        return f"health rpc failed: {error.code().name}"
    status = health_pb2.HealthCheckResponse.ServingStatus.Name(answer.status)
    return None if status == "SERVING" else f'service unhealthy (responded with "{status}")'


def _port(port: int | str, container: AnyContainer) -> int:
    if isinstance(port, int):
        return port
    for each in container.ports:
        if each.name == port:
            return each.container_port
    raise ValueError(f'the container has no port named "{port}"')
