"""Rules about a pod that is resized in place, while its spec asks for one size and its containers have another."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from minikube_py.api.meta.objects import find_condition
from minikube_py.api.meta.quantity import Quantity, larger
from minikube_py.api.types.core_v1 import Container, Pod, PodSpec, ResourceRequirements

RESIZE_PENDING, RESIZE_IN_PROGRESS = "PodResizePending", "PodResizeInProgress"
# The reasons of a pending resize: the node is too small, or it is too full for now.
INFEASIBLE, DEFERRED = "Infeasible", "Deferred"


def at_its_largest(pod: Pod) -> PodSpec:
    """The spec with the larger of each container's desired and actual resources."""
    actual = _actual_resources(pod)

    def largest(container: Container) -> ResourceRequirements:
        asked = container.resources
        has = actual.get(container.name, asked)
        return replace(asked, requests=most(asked.requests, has.requests), limits=most(asked.limits, has.limits))

    return with_resources(pod.spec, largest)


def as_scheduled(pod: Pod) -> PodSpec:
    """The spec with the resources that the scheduler counts: the largest, unless the resize can never happen."""
    if pod.metadata.generation <= 1:
        return pod.spec
    actual = _actual_resources(pod)
    containers = pod.spec.init_containers + pod.spec.containers
    if all(actual.get(each.name, each.resources) == each.resources for each in containers):
        return pod.spec
    pending = find_condition(pod.status.conditions, RESIZE_PENDING)
    if pending and pending.reason == INFEASIBLE:
        return with_resources(pod.spec, lambda each: actual.get(each.name, each.resources))
    return at_its_largest(pod)


def with_resources(spec: PodSpec, resources_of: Callable[[Container], ResourceRequirements]) -> PodSpec:
    def changed(containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(replace(each, resources=resources_of(each)) for each in containers)

    return replace(spec, init_containers=changed(spec.init_containers), containers=changed(spec.containers))


def most(one: Mapping[str, Quantity], other: Mapping[str, Quantity]) -> dict[str, Quantity]:
    return {**other} | {name: larger(amount, other.get(name, amount)) for name, amount in one.items()}


def _actual_resources(pod: Pod) -> dict[str, ResourceRequirements]:
    statuses = pod.status.init_container_statuses + pod.status.container_statuses
    return {each.name: each.resources for each in statuses if each.resources}
