"""Runs a container's probes and lifecycle hooks, like the kubelet's prober, and stores the results in its run."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, aclosing

from minikube_py import KUBERNETES_VERSION
from minikube_py.api import ApiError, replace
from minikube_py.api.types.core_v1 import ExecAction, HTTPGetAction, Lifecycle, LifecycleHandler, Probe
from minikube_py.runtime import Clock

from ..cri import AnyContainer, Command, ContainerRun
from ..environment import expand

# Until its first success, a probe is tried this often too, so that a process is ready as soon as it can be.
_EAGER_SECONDS = 1
LOOPBACK = "127.0.0.1"

Execute = Callable[[Sequence[str]], AbstractAsyncContextManager[Command]]

_OUTPUT_BYTES = 1024  # How much of a failed command's output goes in the event.


class Prober:
    def __init__(
        self, container: AnyContainer, run: ContainerRun, execute: Execute, clock: Clock, changed: Callable[[], None]
    ) -> None:
        self._container = container
        self._hooks = container.lifecycle or Lifecycle()
        self._run = run
        self._execute = execute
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
        passed, streak, is_eager = False, 0, kind == "Readiness"
        while True:
            began = self._clock.now()
            failure = await failure_of(probe, self._container, self._execute, probe.timeout_seconds)
            passed, streak = failure is None, streak + 1 if passed == (failure is None) else 1
            is_eager = is_eager and not passed and began < (self._run.started or 0) + probe.period_seconds
            if failure is not None:
                self._warn("Unhealthy", f"{kind} probe failed: {failure}")
            if streak >= (probe.success_threshold if passed else probe.failure_threshold):
                yield passed
            period = _EAGER_SECONDS if is_eager else probe.period_seconds
            await self._clock.sleep(max(began + period - self._clock.now(), 0))

    async def _hook(self, kind: str, hook: LifecycleHandler | None) -> bool:
        if hook is None:
            return True
        if hook.sleep:
            await self._clock.sleep(hook.sleep.seconds)
        elif await failure_of(hook, self._container, self._execute, None) is not None:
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
    action: Probe | LifecycleHandler, container: AnyContainer, execute: Execute, seconds: float | None
) -> str | None:
    """Runs a probe or hook once, on loopback whatever its `host`. Returns the failure message, or None."""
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
    printed = b""
    async with execute(command) as running, aclosing(running.output()) as output:
        await running.end_input()
        async for _, data in output:
            printed = (printed + data)[:_OUTPUT_BYTES]
        return printed.decode(errors="replace") if await running.wait() else None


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
