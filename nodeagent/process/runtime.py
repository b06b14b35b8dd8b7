"""The container runtime for process pods, which plays containerd's part with sandboxes and shims."""

import asyncio
import errno
import logging
import os
import re
import socket
import time
from collections.abc import Coroutine, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from contextvars import Context
from functools import partial
from hashlib import sha256
from math import inf
from pathlib import Path
from secrets import token_hex

from minikube_py.api import ApiError, Key, replace
from minikube_py.api.rules.pod_commands import PROCESS_SCHEME
from minikube_py.api.rules.pods import PROCESSES_NOT_ALLOWED, is_finished
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.runtime import Manager

from ..addresses import PodNetwork
from ..cri import (
    AnyContainer,
    Command,
    ContainerRun,
    CreateContainerError,
    ImagePull,
    LogSource,
    ProcessOptions,
    RuntimeListener,
    containers_of,
)
from ..environment import Downward
from ..nodes import AGENT
from ..pod_dependencies import DependencyReader
from ..source_watch import SourceWatch
from .container import Container, conclude
from .logs import LogReader
from .probes import Ports, Prober
from .runfolder import Ended, Launch, RunFolder, kill_daemons, remove_tree, runs_in, stop_all
from .sandbox import Sandbox
from .standalone import shim
from .support import why_no_pid_namespace

log = logging.getLogger(__name__)

REFRESH_SECONDS = 60  # How often tokens are looked at. Volumes follow their sources at once.
_RETRY_SECONDS = 5
_NOT_ALLOWED = "this pod would run a program on this machine, and the cluster was not started with --allow-processes"


class ProcessRuntime:
    """Runs containers as processes. If that is not allowed, it still reports how earlier processes ended."""

    def __init__(
        self, manager: Manager, settings: ProcessOptions, network: PodNetwork, listener: RuntimeListener
    ) -> None:
        self._settings = settings
        self._root = settings.folder.resolve() if settings.folder else None
        self._network = network
        self._listener = listener
        self._clock = manager.clock
        self._client = manager.client(AGENT)
        self._reader = manager.shared(DependencyReader)
        self._pods, self._nodes = manager.informer(Pod), manager.informer(Node)
        # All by the pod's UID.
        self._sandboxes: dict[str, Sandbox] = {}
        self._containers: dict[str, dict[str, Container]] = {}
        self._refreshers: dict[str, asyncio.Task[None]] = {}
        self._stale: dict[Key, asyncio.Event] = {}  # Each wakes a pod's refresher.
        self._sources = SourceWatch(manager, lambda pod: self._stale.get(pod, asyncio.Event()).set())
        self._tasks: set[asyncio.Task[None]] = set()
        self._trying_namespaces = asyncio.Lock()
        self._has_namespaces = False

    async def create_sandbox(self, pod: Pod, host_ip: str) -> str:
        return self._network.join(pod, host_ip)

    async def remove_sandbox(self, uid: str) -> None:
        self._network.leave(uid)
        self._containers.pop(uid, None)
        self._sources.forget(uid)
        if refresher := self._refreshers.pop(uid, None):
            refresher.cancel()
        if sandbox := self._sandboxes.pop(uid, None):
            self._spawn(self._discard(sandbox.path))

    def discard_all_but(self, uids: Iterable[str]) -> None:
        """Ends what is left of the pods that were deleted while no agent ran."""
        for path in set(self._pod_folders()) - {self._root / _folder_name(uid) for uid in uids if self._root}:
            self._spawn(self._discard(path))

    def recover(self, pod: Pod, runs: dict[str, list[ContainerRun]]) -> None:
        self._network.rejoin(pod)
        folders = runs_in(self._sandbox(pod.metadata.uid).path) if self._root else ()
        on_disk = {(each.path.parent.name, int(each.path.name)): each for each in folders}
        for spec, _ in containers_of(pod):
            known = {run.number: run for run in runs[spec.name]}
            for (name, number), folder in on_disk.items():
                if name == spec.name and (run := self._adopt(pod, spec, folder, known.get(number))):
                    known[number] = run
            for run in known.values():
                if run.is_running and not self._container(pod, spec, run):
                    conclude(run, Ended(0, 137, is_lost=True), self._clock.now())
            runs[spec.name] = [known[number] for number in sorted(known, reverse=True)]

    async def pull_image(self, pod: Pod, container: AnyContainer) -> ImagePull:
        return ImagePull(container.image, self._clock.now(), self._clock.now())

    async def create_container(self, pod: Pod, container: AnyContainer, number: int) -> ContainerRun:
        if not (self._settings.are_allowed and self._root):
            raise CreateContainerError(_NOT_ALLOWED, PROCESSES_NOT_ALLOWED)
        sandbox = self._sandbox(pod.metadata.uid)
        folder = sandbox.run_folder(container.name, number)
        try:
            self._root.mkdir(0o700, parents=True, exist_ok=True)
            self._keep_files_fresh(pod, container)
            launch, warning = await self._prepare(sandbox, pod, container, token_hex(32))
            folder.create(launch)
        except (OSError, ValueError, ApiError) as error:
            raise CreateContainerError(str(error), "CreateContainerError", retry_seconds=_RETRY_SECONDS) from error
        except CreateContainerError as error:
            error.retry_seconds = min(error.retry_seconds, REFRESH_SECONDS)
            raise
        remove_tree(sandbox.run_folder(container.name, number - 2).path)
        run = _new_run(container, launch, number)
        if warning:
            run.warnings = (("NoPIDNamespace", warning),)
        self._track(pod, container, run, folder, launch)
        return run

    async def start_container(self, pod: Pod, container: AnyContainer, run: ContainerRun) -> None:
        tracked = self._containers[pod.metadata.uid][container.name]
        run.started = self._clock.now()
        self._spawn(tracked.supervise(partial(self._namespaces, pod)))
        await tracked.has_begun.wait()
        tracked.observe()

    async def stop_container(self, pod: Pod, container: AnyContainer, run: ContainerRun, deadline: float) -> None:
        run.asked_to_stop, run.killed_at = run.asked_to_stop or self._clock.now(), deadline
        self._containers[pod.metadata.uid][container.name].stop_wanted.set()

    def observe(self, pod: Pod, container: AnyContainer, target: ImagePull | ContainerRun) -> float:
        return self._containers[pod.metadata.uid][container.name].observe() if isinstance(target, ContainerRun) else inf

    def open_log(self, pod: Pod, container: AnyContainer, run: ContainerRun, tail: int | None = None) -> LogSource:
        sandbox = self._sandboxes.get(pod.metadata.uid)
        folder = sandbox.run_folder(container.name, run.number).path if sandbox else None
        return LogReader(folder, self._clock_offset())

    def execute(
        self, pod: Pod, container: str, command: Sequence[str], *, tty: bool
    ) -> AbstractAsyncContextManager[Command]:
        return self._containers[pod.metadata.uid][container].execute(command, tty=tty)

    def attach(self, pod: Pod, container: str, *, stdin: bool) -> AbstractAsyncContextManager[Command]:
        return self._containers[pod.metadata.uid][container].attach(stdin=stdin)

    async def connect(self, pod: Pod, port: int, *, at_loopback: bool) -> socket.socket:
        # The pod shares the machine's ports, so once it has stopped the port may be another program's.
        if not any(each.run.is_running for each in self._containers.get(pod.metadata.uid, {}).values()):
            raise ConnectionRefusedError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
        connection = socket.socket()
        try:
            connection.setblocking(False)
            await asyncio.get_running_loop().sock_connect(connection, ("127.0.0.1", port))
        except BaseException:
            connection.close()
            raise
        return connection

    async def close(self) -> None:
        """Stops every process. Each exit is recorded on disk for the next agent."""
        await asyncio.to_thread(stop_all, *self._pod_folders())
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _prepare(self, sandbox: Sandbox, pod: Pod, container: AnyContainer, identity: str) -> tuple[Launch, str]:
        """Writes the container's files, and returns how to launch it, with any warning."""
        require_command(container)
        warning = await self._why_no_pid_namespace()
        launch = await sandbox.prepare(self._downward(pod), container, identity)
        return replace(launch, has_namespaces=not warning), warning

    async def _namespaces(self, pod: Pod) -> list[int]:
        """The descriptors of the namespaces that the pod enters, besides those that it makes."""
        return []

    def _new_sandbox(self, path: Path) -> Sandbox:
        return Sandbox(path, self._client, self._reader, self._clock, self._settings.cluster)

    async def _why_no_pid_namespace(self) -> str:
        """Tests for PID namespaces. Success is cached, so a later failure never runs a container without one."""
        async with self._trying_namespaces:
            warning = "" if self._has_namespaces else await asyncio.to_thread(why_no_pid_namespace)
            self._has_namespaces = not warning
            return warning

    def _adopt(
        self, pod: Pod, spec: AnyContainer, folder: RunFolder, reported: ContainerRun | None
    ) -> ContainerRun | None:
        has_shim = folder.has_shim()
        started, launch = folder.started(), folder.launch()
        if launch is None or not (has_shim or started or folder.ended()):
            return None  # It was created, and never started.
        run = reported or _new_run(spec, launch, int(folder.path.name))
        if run.started is None:
            run.started = (started.time if started else time.time()) + self._clock_offset()
        if has_shim and not folder.ended():
            self._keep_files_fresh(pod, spec, at_once=True)  # A token may be about to expire.
            self._spawn(self._track(pod, spec, run, folder, launch).supervise(None))
            if not self._settings.are_allowed or run.termination or is_finished(pod):
                folder.send_command(shim.QUIT)
        else:
            ended = folder.conclude()
            if not launch.has_namespaces and not run.termination:
                self._spawn(asyncio.to_thread(kill_daemons, folder))
            if run.termination:
                conclude(run, ended, run.termination.time, run.termination.message)
            else:
                run.was_shut_down = ended.was_asked_to_stop and not pod.is_deleting
                conclude(run, ended, ended.time + self._clock_offset(), folder.termination_message())
        return run

    def _track(self, pod: Pod, spec: AnyContainer, run: ContainerRun, folder: RunFolder, launch: Launch) -> Container:
        uid = pod.metadata.uid
        changed, printed = partial(self._listener.changed, pod.key), partial(self._listener.notify_followers, uid)
        dial = partial(self.connect, pod, at_loopback=False)
        address = self._downward(pod).pod_ip if launch.confinement else "127.0.0.1"
        prober = partial(Prober, spec, run, self._clock, changed, Ports(address, dial))
        tracked = Container(run, folder, launch, self._clock, changed, printed, prober)
        self._containers.setdefault(uid, {})[spec.name] = tracked
        return tracked

    def _container(self, pod: Pod, spec: AnyContainer, run: ContainerRun) -> Container | None:
        tracked = self._containers.get(pod.metadata.uid, {}).get(spec.name)
        return tracked if tracked and tracked.run is run else None

    def _keep_files_fresh(self, pod: Pod, container: AnyContainer, *, at_once: bool = False) -> None:
        self._sources.follow(pod, container)
        if (uid := pod.metadata.uid) not in self._refreshers:
            stale = self._stale[pod.key] = asyncio.Event()
            self._refreshers[uid] = self._spawn(self._refresh_when_stale(pod.key, uid, stale))
            self._refreshers[uid].add_done_callback(
                lambda _: self._stale.get(pod.key) is stale and self._stale.pop(pod.key)
            )
        if at_once:
            self._stale.get(pod.key, asyncio.Event()).set()

    async def _refresh_when_stale(self, key: Key, uid: str, stale: asyncio.Event) -> None:
        while True:
            timer = self._clock.call_later(REFRESH_SECONDS, stale.set)
            try:
                await stale.wait()
            finally:
                timer.cancel()
            stale.clear()
            if (pod := self._pods.get(key)) is None or pod.metadata.uid != uid or is_finished(pod):
                return
            try:
                if self._sandboxes[uid].path.exists():
                    await self._sandboxes[uid].refresh(self._downward(pod), self._containers.get(uid, ()))
            except (OSError, ValueError, ApiError, CreateContainerError) as error:
                log.warning("the files of the pod %s are out of date: %s", key, error)

    async def _discard(self, path: Path) -> None:
        await asyncio.to_thread(stop_all, path)
        await asyncio.to_thread(remove_tree, path)

    def _sandbox(self, uid: str) -> Sandbox:
        assert self._root is not None
        if uid not in self._sandboxes:
            self._sandboxes[uid] = self._new_sandbox(self._root / _folder_name(uid))
        return self._sandboxes[uid]

    def _downward(self, pod: Pod) -> Downward:
        return Downward.of(pod, self._nodes, self._network)

    def _pod_folders(self) -> list[Path]:
        return list(self._root.glob("*-*")) if self._root else []

    def _clock_offset(self) -> float:
        """The cluster's clock minus the wall clock, which is the only clock that shims have."""
        return round(self._clock.now() - time.time(), 2)

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        # The task outlives the sync that starts it, so it must not share that sync's context.
        self._tasks.add(task := asyncio.create_task(work, context=Context()))
        task.add_done_callback(self._tasks.remove)
        return task


def require_command(container: AnyContainer) -> None:
    if not container.command and not container.args:
        raise CreateContainerError(
            "no command specified: a process has no image to take one from", "CreateContainerError"
        )


def _folder_name(uid: str) -> str:
    """A safe folder name for a pod's UID, which could be any text if it comes from a snapshot."""
    return uid if re.fullmatch(r"[0-9a-f]+(-[0-9a-f]+)+", uid) else f"uid-{sha256(uid.encode()).hexdigest()}"


def _new_run(spec: AnyContainer, launch: Launch, number: int) -> ContainerRun:
    has_started_up = not (spec.startup_probe or (spec.lifecycle and spec.lifecycle.post_start))
    is_ready = has_started_up and not spec.readiness_probe
    return ContainerRun(
        PROCESS_SCHEME + launch.id, launch.image, "", number, is_ready=is_ready, has_started_up=has_started_up
    )
