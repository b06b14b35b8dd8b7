"""Gives a new pod the overhead and the placement of its RuntimeClass."""

from msgspec.structs import replace

from minikube_py.api.rules.pods import amounts
from minikube_py.api.types.core_v1 import Pod, Toleration
from minikube_py.api.types.node_v1 import RuntimeClass, Scheduling
from minikube_py.apiserver.registry.admission import Attributes, OnCreate
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.registry import Registry


class RuntimeClasses(OnCreate):
    kinds = (Pod,)

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def mutate(self, attrs: Attributes) -> None:
        pod: Pod = attrs.object
        spec, name = pod.spec, pod.spec.runtime_class_name
        if not name and not spec.overhead:
            return
        runtime = self._registry.storage.find(RuntimeClass, name) if name else RuntimeClass()
        if runtime is None:
            raise attrs.forbidden(f'pod rejected: RuntimeClass "{name}" not found')
        if runtime.overhead:
            spec = fill(spec, overhead=runtime.overhead.pod_fixed)
            if amounts(spec.overhead) != amounts(runtime.overhead.pod_fixed):
                raise attrs.forbidden("pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")
        elif spec.overhead:
            raise attrs.forbidden("pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")

        placement = runtime.scheduling or Scheduling()
        for key, value in placement.node_selector.items():
            if (own := spec.node_selector.get(key, value)) != value:
                theirs = f"runtimeClass.scheduling.nodeSelector[{key}] = {value}"
                raise attrs.forbidden(f"conflict: {theirs}; pod.spec.nodeSelector[{key}] = {own}")
        selector, tolerations = (
            spec.node_selector | placement.node_selector,
            _merged(spec.tolerations, placement.tolerations),
        )
        attrs.object = replace(pod, spec=replace(spec, node_selector=selector, tolerations=tolerations))


def _merged(own: tuple[Toleration, ...], added: tuple[Toleration, ...]) -> tuple[Toleration, ...]:
    """Both, less those that one from the other side makes needless."""
    kept = [each for each in own if not any(other != each and _covers(other, each) for other in added)]
    return (*kept, *(each for each in added if not any(_covers(other, each) for other in kept)))


def _covers(wide: Toleration, narrow: Toleration) -> bool:
    limit, needed = wide.toleration_seconds, narrow.toleration_seconds
    return (
        wide.key in ("", narrow.key)
        and wide.effect in ("", narrow.effect)
        and (wide.operator == "Exists" or (narrow.operator != "Exists" and wide.value == narrow.value))
        and (limit is None or (needed is not None and needed <= limit))
    )
