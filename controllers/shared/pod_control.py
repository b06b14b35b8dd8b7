"""Creating and deleting an owner's pods, with the events that Kubernetes records."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from minikube_py.api import ApiError, NotFound, Object, ObjectMeta
from minikube_py.api.meta.names import generate_name
from minikube_py.api.types.core_v1 import Pod, PodTemplateSpec
from minikube_py.runtime.tasks import together

from .active_pods import ActivePods
from .base import Loop, is_namespace_terminating, off_loop, owned_metadata
from .pod_order import cheapest_to_lose

T = TypeVar("T")

MOST_AT_ONCE = 500  # Pods that one pass creates or deletes: kube-controller-manager's `BurstReplicas`.


def burst_limit(pods: int) -> int:
    """`MOST_AT_ONCE`, raised for an owner that already has very many pods, so that scaling it takes few passes."""
    return max(MOST_AT_ONCE, pods // 4)


async def in_growing_batches(create: Callable[[T], Awaitable[object]], items: Sequence[T]) -> None:
    """Kubernetes' slow start: batches of 1, 2, 4 and so on, since what refuses one pod would refuse them all."""
    start = 0
    while batch := items[start : 2 * start + 1]:
        await together(map(create, batch))
        start += len(batch)


def pod_metadata(owner: Object, name: str, template: PodTemplateSpec) -> ObjectMeta:
    meta = template.metadata
    inherited = {"labels": meta.labels, "annotations": meta.annotations, "finalizers": meta.finalizers}
    return owned_metadata(owner, name, generate_name=f"{owner.metadata.name}-", **inherited)


class PodControl:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop

    def from_template(self, owner: Object, template: PodTemplateSpec) -> Pod:
        """A new pod with a random name, which is chosen here so that the create can be retried safely."""
        name = generate_name(f"{owner.metadata.name}-", self._loop.random)
        return Pod(metadata=pod_metadata(owner, name, template), spec=template.spec)

    async def create(self, owner: Object, pods: Sequence[Pod]) -> None:
        await in_growing_batches(lambda pod: self._create(owner, pod), pods)

    async def create_copies(self, owner: Object, template: PodTemplateSpec, count: int) -> None:
        await in_growing_batches(lambda _: self._create(owner, self.from_template(owner, template)), range(count))

    async def delete(self, owner: Object, pods: Sequence[Pod]) -> None:
        await together(self._delete(owner, pod) for pod in pods)

    async def delete_cheapest(self, owner: Object, pods: ActivePods, count: int, related: Iterable[Pod]) -> None:
        """Deletes the first `count` of `pods` in the order of `cheapest_to_lose`."""
        others, now = list(related), self._loop.clock.now()
        in_order = await off_loop(len(pods) + len(others), lambda: cheapest_to_lose(pods.worths(), others, now))
        await self.delete(owner, in_order[:count])

    async def _create(self, owner: Object, pod: Pod) -> None:
        try:
            await self._loop.client.write("create", pod)
        except ApiError as error:
            # Without the random suffix, repeats of one failure fold into one event.
            error.message = error.message.replace(pod.metadata.name, pod.metadata.generate_name or pod.metadata.name)
            if not is_namespace_terminating(error):
                self._loop.events.warning(owner, "FailedCreate", f"Error creating: {error.message}")
            raise
        self._loop.events.normal(owner, "SuccessfulCreate", f"Created pod: {pod.metadata.name}")

    async def _delete(self, owner: Object, pod: Pod) -> None:
        with self._loop.warning_on_failure(owner, "FailedDelete", "Error deleting: "), suppress(NotFound):
            await self._loop.client.delete(Pod, pod.metadata.name, pod.metadata.namespace, uid=pod.metadata.uid)
            self._loop.events.normal(owner, "SuccessfulDelete", f"Deleted pod: {pod.metadata.name}")
