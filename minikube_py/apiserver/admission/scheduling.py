"""Turns a pod's PriorityClass into its priority, and guards the classes."""

from operator import attrgetter

from msgspec.structs import replace

from minikube_py.api.meta.resources import Resource
from minikube_py.api.types.core_v1 import Pod, PodSpec
from minikube_py.api.types.scheduling_v1 import PriorityClass
from minikube_py.apiserver.kinds.scheduling import DEFAULT_PREEMPTION, SYSTEM_CLASSES
from minikube_py.apiserver.registry.admission import Attributes, Plugin
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.registry import Registry

_NO_CLASS = PriorityClass(value=0, preemption_policy=DEFAULT_PREEMPTION)


class PodPriority(Plugin):
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return resource == Pod.RESOURCE and not subresource and operation != "DELETE"

    async def mutate(self, attrs: Attributes) -> None:
        pod: Pod = attrs.object
        if attrs.old is None:
            spec = self._prioritized(attrs, pod.spec)
        else:
            was = attrs.old.spec
            spec = fill(pod.spec, priority=was.priority, preemption_policy=was.preemption_policy)
        attrs.object = replace(pod, spec=spec)

    def _prioritized(self, attrs: Attributes, spec: PodSpec) -> PodSpec:
        name = spec.priority_class_name
        chosen = (
            self._registry.storage.find(PriorityClass, name) if name else _global_default(self._registry) or _NO_CLASS
        )
        if chosen is None:
            raise attrs.forbidden(f"no PriorityClass with name {name} was found")
        for what, given, computed in (
            ("integer value of priority", spec.priority, chosen.value),
            ("string value of PreemptionPolicy", spec.preemption_policy, chosen.preemption_policy),
        ):
            if given not in (None, computed):
                raise attrs.forbidden(
                    f"the {what} ({given}) must not be provided in pod spec; "
                    f"priority admission controller computed {computed} from the given PriorityClass name"
                )
        return replace(
            spec,
            priority_class_name=chosen.metadata.name,
            priority=chosen.value,
            preemption_policy=chosen.preemption_policy,
        )


class PriorityClassRules(Plugin):
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return resource == PriorityClass.RESOURCE

    async def validate(self, attrs: Attributes) -> None:
        if attrs.object is None:
            if attrs.old.metadata.name in SYSTEM_CLASSES:
                raise attrs.forbidden("this is a system priority class and cannot be deleted")
        elif attrs.object.global_default:
            current = _global_default(self._registry)
            if current and (name := current.metadata.name) != attrs.object.metadata.name:
                raise attrs.forbidden(f"PriorityClass {name} is already marked as default. Only one default can exist")


def _global_default(registry: Registry) -> PriorityClass | None:
    """Two writes at once can make two defaults; the lower one counts."""
    defaults = [each for each in registry.storage.find_all(PriorityClass) if each.global_default]
    return min(defaults, key=attrgetter("value")) if defaults else None
