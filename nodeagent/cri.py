"""The interface between the kubelet and whatever runs containers, shaped like Kubernetes' CRI."""

from dataclasses import dataclass, field
from typing import Protocol

from minikube_py.api import Time
from minikube_py.api.types.core_v1 import Container, ContainerStatus, Pod


@dataclass(slots=True)
class Sandbox:
    """What exists of one pod. Only the runtime changes it."""

    uid: str
    ip: str
    created: Time
    images: set[str] = field(default_factory=set)  # Those that are ready for use.
    containers: dict[str, ContainerStatus] = field(default_factory=dict)  # By name, once created.


class ContainerRuntime(Protocol):
    def sandbox(self, uid: str) -> Sandbox | None: ...

    def recover(self, pod: Pod) -> None:
        """After a restart of the agent, takes up a pod that had been started, as its status shows it."""

    async def create_sandbox(self, pod: Pod, host_ip: str) -> None: ...

    async def pull_image(self, pod: Pod, container: Container) -> None: ...

    async def create_container(self, pod: Pod, container: Container) -> None: ...

    async def start_container(self, pod: Pod, container: Container) -> None: ...

    async def stop_container(self, pod: Pod, container: Container) -> None: ...

    async def remove_sandbox(self, uid: str) -> None: ...
