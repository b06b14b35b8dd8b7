"""Takes each pod of a served node through its steps, and reports where it has got to."""

from collections.abc import Iterable

from minikube_py.api import Key, replace
from minikube_py.api.pods import is_finished
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.runtime import Manager

from .cri import ContainerRuntime, Sandbox
from .lifecycle import Action, Step, next_step
from .nodes import AGENT, NodeKeeper, address_of
from .status import pod_status


def _by_node(pod: Pod) -> Iterable[str]:
    return (pod.spec.node_name,) if pod.spec.node_name else ()


class PodRunner:
    def __init__(self, manager: Manager, keeper: NodeKeeper, runtime: ContainerRuntime) -> None:
        self._keeper = keeper
        self._runtime = runtime
        self._clock = manager.clock
        self._client = manager.client(AGENT)
        self._events = manager.recorder(AGENT)
        self._pods = manager.informer(Pod)
        self._on_node = self._pods.index(_by_node)
        self._reported: dict[Key, int] = {}  # The revision of the last status written, whose echo needs no pass.
        self._controller = manager.controller("pods", self.reconcile, workers=256)
        self._sweeper = manager.controller("sandboxes", runtime.remove_sandbox)
        self._pods.on_change(self._pod_changed)
        keeper.nodes.on_change(self._node_changed)
        manager.on_start(self._recover)

    async def reconcile(self, key: Key) -> None:
        pod = self._pods.get(key)
        if pod is None or self._reported.pop(key, None) == int(pod.metadata.resource_version):
            return
        if (node := self._keeper.served(pod.spec.node_name)) is None or not (host_ip := address_of(node)):
            return
        uid = pod.metadata.uid
        if self._runtime.sandbox(uid) is None and not pod.is_deleting and not is_finished(pod):
            await self._runtime.create_sandbox(pod, host_ip)
        if sandbox := self._runtime.sandbox(uid):
            while step := next_step(pod, sandbox):
                await self._take(step, pod)
            # A last status is only worth writing if a finalizer keeps the pod there to show it.
            if not pod.is_deleting or pod.metadata.finalizers:
                await self._report(pod, sandbox, host_ip)
        if pod.metadata.deletion_grace_period_seconds:
            await self._client.delete(Pod, key.name, key.namespace, uid=uid, grace_seconds=0, missing_ok=True)

    async def _take(self, step: Step, pod: Pod) -> None:
        container = step.container
        match step.action:
            case Action.PULL:
                await self._runtime.pull_image(pod, container)
                reason, message = "Pulled", f'Container image "{container.image}" already present on machine'
            case Action.CREATE:
                await self._runtime.create_container(pod, container)
                reason, message = "Created", f"Created container: {container.name}"
            case Action.START:
                await self._runtime.start_container(pod, container)
                reason, message = "Started", f"Started container {container.name}"
            case Action.STOP:
                await self._runtime.stop_container(pod, container)
                reason, message = "Killing", f"Stopping container {container.name}"
        field = "initContainers" if any(each is container for each in pod.spec.init_containers) else "containers"
        self._events.normal(pod, reason, message, part=f"spec.{field}{{{container.name}}}", host=pod.spec.node_name)

    async def _report(self, pod: Pod, sandbox: Sandbox, host_ip: str) -> None:
        status = pod_status(pod, sandbox, host_ip, self._clock.timestamp())
        if status != pod.status:
            revision = await self._client.write("update", replace(pod, status=status), subresource="status")
            if self._pods.get(pod.key):
                self._reported[pod.key] = revision

    async def _recover(self) -> None:
        for pod in self._pods:
            if self._keeper.served(pod.spec.node_name):
                self._runtime.recover(pod)

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if new is None:
            assert old is not None
            self._reported.pop(old.key, None)
            self._sweeper.enqueue(old.metadata.uid)
        elif new.spec.node_name:
            self._controller.enqueue(new.key)

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if new is not None and (
            old is None or (old.metadata.annotations, address_of(old)) != (new.metadata.annotations, address_of(new))
        ):
            for pod in self._on_node[new.metadata.name]:
                self._controller.enqueue(pod.key)
