"""Runs a container's probes and lifecycle hooks, like the kubelet's prober, and stores the results in its run."""

import asyncio
import os
import socket
import ssl
import string
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, closing, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from time import monotonic
from typing import NamedTuple
from urllib.parse import quote

from minikube_py import KUBERNETES_VERSION
from minikube_py.api import ApiError, replace
from minikube_py.api.types.core_v1 import ExecAction, HTTPGetAction, Lifecycle, LifecycleHandler, Probe
from minikube_py.runtime import Clock

from ..cri import AnyContainer, Command, ContainerRun
from ..environment import expand
from .sockets import at_a_path

# In its first period, a probe that has not passed is also tried in between, so that a pod is ready as soon as can be.
_EAGER_SECONDS = 0.01, 1.0  # The shortest and the longest pause.

Execute = Callable[[Sequence[str]], AbstractAsyncContextManager[Command]]

_OUTPUT_BYTES = 1024  # How much of a failed command's output goes in the event.
_BODY_BYTES = 10 * 1024
_UNCHECKED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # As the kubelet does, a probe takes any certificate.
_UNCHECKED.check_hostname, _UNCHECKED.verify_mode = False, ssl.CERT_NONE


class Ports(NamedTuple):
    address: str  # The pod's, for messages and the Host header. It is never dialled.
    connect: Callable[[int], Awaitable[socket.socket]]


class Prober:
    def __init__(
        self,
        container: AnyContainer,
        run: ContainerRun,
        clock: Clock,
        changed: Callable[[], None],
        ports: Ports,
        execute: Execute,
    ) -> None:
        self._try = partial(failure_of, container=container, ports=ports, execute=execute)
        self._container = container
        self._hooks = container.lifecycle or Lifecycle()
        self._run = run
        self._clock = clock
        self._changed = changed

    async def watch(self) -> None:
        """Runs postStart and the probes until cancelled. A recovered run skips startup checks that it has passed."""
        container, run = self._container, self._run
        if not run.has_started_up:
            if not await self._hook("PostStart", self._hooks.post_start):
                self._mark_failed("postStart hook")
                return
            if container.startup_probe and not await self._first_result("Startup", container.startup_probe):
                self._mark_failed("startup probe")
                return
            run.has_started_up = True
        run.is_ready = run.is_ready or container.readiness_probe is None
        self._changed()
        await asyncio.gather(self._watch_readiness(), self._watch_liveness())

    async def before_stop(self) -> None:
        await self._hook("PreStop", self._hooks.pre_stop)

    async def _watch_readiness(self) -> None:
        if probe := self._container.readiness_probe:
            async for is_ready in self._results("Readiness", probe):
                if is_ready != self._run.is_ready:
                    self._run.is_ready = is_ready
                    self._changed()

    async def _watch_liveness(self) -> None:
        if probe := self._container.liveness_probe:
            async with aclosing(self._results("Liveness", probe)) as results:
                async for is_alive in results:
                    if self._run.asked_to_stop is not None:
                        return
                    if not is_alive:
                        self._mark_failed("liveness probe")
                        return

    async def _first_result(self, kind: str, probe: Probe) -> bool:
        async with aclosing(self._results(kind, probe)) as results:
            return await anext(results)

    async def _results(self, kind: str, probe: Probe) -> AsyncGenerator[bool, None]:
        """Probes periodically, and yields each result that has reached its success or failure threshold."""
        if probe.exec:
            literal = {each.name: each.value for each in self._container.env}  # All that the kubelet expands here.
            probe = replace(probe, exec=ExecAction(command=tuple(expand(each, literal) for each in probe.exec.command)))
        if (delay := (self._run.started or 0) + probe.initial_delay_seconds - self._clock.now()) > 0:
            await self._clock.sleep(delay)
        passed, streak, began = False, 0, monotonic()
        is_eager = kind != "Liveness"
        while True:
            due = self._clock.now() + probe.period_seconds
            failure = await self._try(probe, probe.timeout_seconds)
            passed, streak = failure is None, streak + 1 if passed == (failure is None) else 1
            if failure is not None:
                self._warn("Unhealthy", f"{kind} probe failed: {failure}")
            if streak >= (probe.success_threshold if passed else probe.failure_threshold):
                yield passed
            is_eager = is_eager and not passed
            if not (is_eager and await self._passes_before(probe, due, began)):
                await self._sleep_until(due)

    async def _passes_before(self, probe: Probe, due: float, began: float) -> bool:
        """Tries without counting or reporting. This goes by real time, since a program takes that to start."""
        (shortest, longest), took = _EAGER_SECONDS, 0.0
        while (age := monotonic() - began) < probe.period_seconds:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(max(shortest + age / 20, took), longest)):
                    await self._sleep_until(due)
                    return False
            tried = monotonic()
            if await self._try(probe, probe.timeout_seconds) is None:
                return True
            took = monotonic() - tried
        return False

    async def _sleep_until(self, due: float) -> None:
        await self._clock.sleep(max(due - self._clock.now(), 0))

    async def _hook(self, kind: str, hook: LifecycleHandler | None) -> bool:
        if hook is None:
            return True
        if hook.sleep:
            await self._clock.sleep(hook.sleep.seconds)
        elif await self._try(hook, None) is not None:
            self._warn(f"Failed{kind}Hook", f"{kind}Hook failed")
            return False
        return True

    def _warn(self, reason: str, message: str) -> None:
        self._run.warnings += ((reason, message),)
        self._changed()

    def _mark_failed(self, check: str) -> None:
        self._run.failed_check = check
        self._changed()


async def failure_of(
    action: Probe | LifecycleHandler, seconds: float | None, *, container: AnyContainer, ports: Ports, execute: Execute
) -> str | None:
    """Runs a probe or hook once, against the pod whatever its `host`. Returns the failure message, or None."""
    try:
        async with asyncio.timeout(seconds):
            if action.exec:
                return await _run(execute, action.exec.command)
            if action.http_get:
                return await _get(action.http_get, ports, _port(action.http_get.port, container))
            if action.tcp_socket:
                (await _dial(ports, _port(action.tcp_socket.port, container))).close()
            elif isinstance(action, Probe) and action.grpc:
                async with at_a_path(await _dial(ports, action.grpc.port)) as path:
                    return await _ask_health(path, action.grpc.service or "")
            return None
    except TimeoutError:
        return f"timed out after {seconds}s"
    except (OSError, ValueError, ApiError) as error:
        return str(error)


async def _dial(ports: Ports, port: int) -> socket.socket:
    try:
        return await ports.connect(port)
    except OSError as error:
        why = os.strerror(error.errno).lower() if error.errno else error
        raise OSError(f"dial tcp {ports.address}:{port}: connect: {why}") from None


async def _run(execute: Execute, command: Sequence[str]) -> str | None:
    printed = b""
    async with execute(command) as running, aclosing(running.output()) as output:
        await running.end_input()
        async for _, data in output:
            printed = (printed + data)[:_OUTPUT_BYTES]
        return printed.decode(errors="replace") if await running.wait() else None


async def _get(action: HTTPGetAction, ports: Ports, port: int) -> str | None:
    path = quote(action.path.removeprefix("/"), safe=string.punctuation)
    headers = {"User-Agent": f"kube-probe/{KUBERNETES_VERSION.rpartition('.')[0]}", "Accept": "*/*"}
    headers |= {each.name.title(): each.value for each in action.http_headers} | {"Connection": "close"}
    client = HTTPConnection(ports.address, port)

    def status(connection: socket.socket) -> int:
        client.sock = _UNCHECKED.wrap_socket(connection) if action.scheme == "HTTPS" else connection
        with closing(client):
            client.request("GET", f"/{path}", headers=headers)
            with client.getresponse() as reply:
                reply.read(_BODY_BYTES)
                return reply.status

    try:
        with await _dial(ports, port) as connection:
            connection.setblocking(True)
            try:
                code = await asyncio.to_thread(status, connection.dup())
            finally:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)  # After a time-out, this ends the thread's wait.
    except (HTTPException, OSError) as error:
        return f'Get "{action.scheme.lower() or "http"}://{ports.address}:{port}/{path}": {error}'
    # A redirect could lead anywhere, so it is not followed, and counts as success.
    return None if 200 <= code < 400 else f"HTTP probe failed with statuscode: {code}"


async def _ask_health(path: str, service: str) -> str | None:
    import grpc
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    try:
        async with grpc.aio.insecure_channel(f"unix:{path}", [("grpc.enable_http_proxy", 0)]) as channel:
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
