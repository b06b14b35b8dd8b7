"""Runs an in-process cluster and its HTTPS listener on a thread of their own, so that a test may block."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import Context
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread, current_thread
from typing import TYPE_CHECKING, Any, TypeVar, cast

import uvloop
from msgspec.structs import replace

from minikube_py.actions.manifests.documents import BadManifests, Manifest
from minikube_py.api.meta.errors import ApiError
from minikube_py.apiserver.auth.user import ADMIN
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.transports.rest.listener import serve_https
from minikube_py.client import Connection, kubeconfig
from minikube_py.cluster.certificates import Pair, make_authority, make_client_certificate, make_server_certificate
from minikube_py.cluster.inprocess import InProcessCluster, in_process_cluster
from minikube_py.testing.faults import FaultInjector, ServerWrapper
from minikube_py.testing.operators.operator import Operator, OperatorExited
from minikube_py.testing.prepared import prepared_state
from minikube_py.testing.sources import Source

if TYPE_CHECKING:
    from minikube_py.testing.operators.program import ProgramOperator

T = TypeVar("T")

__tracebackhide__ = True


@cache
def _certificates() -> tuple[Pair, Pair]:
    """One authority serves every cluster of the process. Their tokens differ."""
    authority = make_authority()
    return authority, make_server_certificate(authority)


class ClusterThread:
    cluster: InProcessCluster
    injector: FaultInjector
    connection: Connection
    kubeconfig: Path
    unapplied: list[Manifest]  # What came with the CRDs.

    def __init__(self, server_settings: dict[str, Any], crds: Source, **cluster_options: Any) -> None:
        self._crds = crds
        self.operators: list[Operator] = []
        self.kubeconfigs: dict[Path, Connection] = {}
        self._tasks: list[asyncio.Task[None]] = []
        started: Future[None] = Future()
        serve = self._serve(server_settings, cluster_options, started)
        self._thread = Thread(target=uvloop.run, args=[serve], name="mkp", daemon=True)
        self._thread.start()
        if error := started.exception():
            self._thread.join()
            raise error.with_traceback(None) if isinstance(error, BadManifests) else error

    def run(self, work: Callable[[], Awaitable[T]]) -> T:
        """Waits for `work` to be done on the cluster's loop."""
        if current_thread() is self._thread:
            raise RuntimeError("an operator that runs in the cluster must use its own client, not the fixture")
        if not self._thread.is_alive():
            raise RuntimeError("the cluster has stopped")

        async def done() -> T:
            return await work()

        outcome = asyncio.run_coroutine_threadsafe(done(), self._loop)
        try:
            return outcome.result()
        except (ApiError, BadManifests, OperatorExited) as refusal:
            raise refusal.with_traceback(None) from None  # Where in the server it arose is of no use to a test.
        finally:
            outcome.cancel()  # On Ctrl-C.

    def call_soon(self, callback: Callable[[], object]) -> None:
        self._loop.call_soon_threadsafe(callback)

    def kubeconfig_for(self, user: str, groups: Sequence[str]) -> Path:
        certificate, key = make_client_certificate(_certificates()[0], user, groups)
        path = self.kubeconfig.with_name(f"kubeconfig-{secrets.token_hex(8)}")
        self.kubeconfigs[path] = replace(self.connection, token="", client_certificate=certificate, client_key=key)
        _write_kubeconfig(path, self.kubeconfigs[path])
        return path

    def copy_kubeconfig(self, original: Path, copy: Path, address: str) -> None:
        _write_kubeconfig(copy, replace(self.kubeconfigs[original], server=address))

    def stop(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()
        self.cluster.forget()

    async def run_until_stopped(self, work: Coroutine[None, None, None]) -> None:
        self.spawn(work)

    def spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        """Starts a task that ends with the cluster. Call it on the cluster's loop."""
        self._tasks.append(task := asyncio.create_task(work, context=Context()))
        return task

    @asynccontextmanager
    async def listening(self, server: ServerWrapper) -> AsyncIterator[str]:
        """Serves HTTPS on a new port, and yields its address."""
        authority, pair = _certificates()
        listener = serve_https(cast(ApiServer, server), port=0, authority=authority.certificate, **pair._asdict())
        async with listener as port:
            yield f"https://127.0.0.1:{port}"

    async def settle(self, patience: float) -> None:
        """Waits until the cluster is idle and every program is quiet. Raises `TimeoutError` or `OperatorExited`."""
        await self.cluster.settle(patience)
        if programs := self.programs:
            async with asyncio.timeout(patience):
                seen = None
                # One program, or the cluster, may have given another work after that was found quiet.
                while seen != (seen := [each.endpoint.activity for each in programs]):
                    for each in programs:
                        await each.until_quiet()
                    if len(programs) == 1:
                        seen = [programs[0].endpoint.activity]
                    await self.cluster.settle(patience)

    @property
    def programs(self) -> "list[ProgramOperator]":
        return [cast("ProgramOperator", each) for each in self.operators if each.is_program]

    async def _serve(self, server_settings: dict[str, Any], options: dict[str, Any], started: Future[None]) -> None:
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        async with AsyncExitStack() as stack:
            try:
                await self._start(stack, server_settings, options)
            except Exception as error:
                started.set_exception(error)
                return
            started.set_result(None)
            await self._stopping.wait()
            self.injector.closing.set()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await asyncio.gather(*(each.stop() for each in self.operators))

    async def _start(self, stack: AsyncExitStack, server_settings: dict[str, Any], options: dict[str, Any]) -> None:
        (authority, _), token = _certificates(), secrets.token_urlsafe()
        settings = Settings(tokens={token: ADMIN}, **server_settings)
        self.kubeconfig = Path(stack.enter_context(TemporaryDirectory(prefix="mkp-")), "kubeconfig")
        options = options | {"private_paths": [self.kubeconfig.parent]}
        root_ca = authority.certificate.decode()
        state = await prepared_state(self._crds, options["nodes"], options["controllers"], root_ca)
        starting = in_process_cluster(
            settings=settings, root_ca=root_ca, root_key=authority.key, prepared=state.objects, **options
        )
        self.cluster, self.unapplied = await stack.enter_async_context(starting), state.others
        self.injector = FaultInjector(self.cluster.server)
        address = await stack.enter_async_context(self.listening(self.injector))
        self.connection = Connection(server=address, is_mkp=True, ca=authority.certificate, token=token)
        self.kubeconfigs[self.kubeconfig] = self.connection
        _write_kubeconfig(self.kubeconfig, self.connection)


def _write_kubeconfig(path: Path, connection: Connection) -> None:
    path.touch(0o600)
    path.write_text(kubeconfig.render(connection, "mkp"))
