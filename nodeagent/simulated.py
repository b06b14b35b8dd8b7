"""A runtime in which nothing runs. Containers start at once, and those that are meant to finish do."""

from functools import lru_cache
from hashlib import sha256

from minikube_py.api import replace
from minikube_py.api.types.core_v1 import (
    Container,
    ContainerState,
    ContainerStateRunning,
    ContainerStateTerminated,
    ContainerStateWaiting,
    ContainerStatus,
    Pod,
)
from minikube_py.runtime import Clock

from .addresses import AddressPool
from .cri import Sandbox
from .lifecycle import is_meant_to_finish

_CREATED = ContainerState(waiting=ContainerStateWaiting(reason="ContainerCreating"))


class SimulatedRuntime:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._sandboxes: dict[str, Sandbox] = {}
        self._addresses = AddressPool("10.244.0.0/14")

    def sandbox(self, uid: str) -> Sandbox | None:
        return self._sandboxes.get(uid)

    def recover(self, pod: Pod) -> None:
        status = pod.status
        if status.start_time is None or not status.pod_ip:
            return
        created = {
            each.name: each for each in status.init_container_statuses + status.container_statuses if each.container_id
        }
        images = {each.image for each in created.values()}
        self._sandboxes[pod.metadata.uid] = Sandbox(pod.metadata.uid, status.pod_ip, status.start_time, images, created)
        self._addresses.mark_taken(status.pod_ip)

    async def create_sandbox(self, pod: Pod, host_ip: str) -> None:
        ip = host_ip if pod.spec.host_network else self._addresses.take()
        self._sandboxes[pod.metadata.uid] = Sandbox(pod.metadata.uid, ip, self._clock.timestamp())

    async def pull_image(self, pod: Pod, container: Container) -> None:
        self._sandboxes[pod.metadata.uid].images.add(container.image)

    async def create_container(self, pod: Pod, container: Container) -> None:
        sandbox = self._sandboxes[pod.metadata.uid]
        former = sandbox.containers.get(container.name)
        restarts = former.restart_count + 1 if former else 0
        sandbox.containers[container.name] = ContainerStatus(
            name=container.name,
            image=container.image,
            image_id=_image_id(container.image),
            container_id="mkp://" + _digest(f"{sandbox.uid}/{container.name}/{restarts}"),
            restart_count=restarts,
            state=_CREATED,
            last_state=former.state if former else ContainerState(),
            started=False,
        )

    async def start_container(self, pod: Pod, container: Container) -> None:
        containers = self._sandboxes[pod.metadata.uid].containers
        running = ContainerState(running=ContainerStateRunning(started_at=self._clock.timestamp()))
        containers[container.name] = replace(containers[container.name], state=running, started=True, ready=True)
        if is_meant_to_finish(pod, container):
            await self.stop_container(pod, container)

    async def stop_container(self, pod: Pod, container: Container) -> None:
        containers = self._sandboxes[pod.metadata.uid].containers
        status = containers[container.name]
        ended = ContainerStateTerminated(
            exit_code=0,
            reason="Completed",
            started_at=status.state.running.started_at if status.state.running else None,
            finished_at=self._clock.timestamp(),
            container_id=status.container_id,
        )
        containers[container.name] = replace(status, state=ContainerState(terminated=ended), started=False, ready=False)

    async def remove_sandbox(self, uid: str) -> None:
        if sandbox := self._sandboxes.pop(uid, None):
            self._addresses.give_back(sandbox.ip)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


@lru_cache(maxsize=256)
def _image_id(image: str) -> str:
    return f"sha256:{_digest(image)}"
