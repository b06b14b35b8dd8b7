"""Turns a pod's PriorityClass into its priority, and guards the classes."""

from operator import attrgetter

from msgspec.structs import replace

from minikube_py.api.resources import Resource
from minikube_py.api.types.core_v1 import Pod, PodSpec
from minikube_py.api.types.scheduling_v1 import PriorityClass
from minikube_py.apiserver.admission.chain import Attempt, Plugin
from minikube_py.apiserver.defaults import fill
from minikube_py.apiserver.kinds.scheduling import DEFAULT_PREEMPTION, SYSTEM_CLASSES
from minikube_py.apiserver.registry import Registry

_NO_CLASS = PriorityClass(value=0, preemption_policy=DEFAULT_PREEMPTION)


class PodPriority(Plugin):
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return resource == Pod.RESOURCE and not subresource and operation != "DELETE"

    async def mutate(self, attempt: Attempt) -> None:
        pod: Pod = attempt.object
        if attempt.old is None:
            spec = self._prioritized(attempt, pod.spec)
        else:
            was = attempt.old.spec
            spec = fill(pod.spec, priority=was.priority, preemption_policy=was.preemption_policy)
        attempt.object = replace(pod, spec=spec)

    def _prioritized(self, attempt: Attempt, spec: PodSpec) -> PodSpec:
        name = spec.priority_class_name
        chosen = self._registry.find(PriorityClass, name) if name else _global_default(self._registry) or _NO_CLASS
        if chosen is None:
            raise attempt.forbidden(f"no PriorityClass with name {name} was found")
        for what, given, computed in (
            ("integer value of priority", spec.priority, chosen.value),
            ("string value of PreemptionPolicy", spec.preemption_policy, chosen.preemption_policy),
        ):
            if given not in (None, computed):
                raise attempt.forbidden(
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

    async def validate(self, attempt: Attempt) -> None:
        if attempt.object is None:
            if attempt.old.metadata.name in SYSTEM_CLASSES:
                raise attempt.forbidden("this is a system priority class and cannot be deleted")
        elif attempt.object.global_default:
            current = _global_default(self._registry)
            if current and (name := current.metadata.name) != attempt.object.metadata.name:
                raise attempt.forbidden(
                    f"PriorityClass {name} is already marked as default. Only one default can exist"
                )


def _global_default(registry: Registry) -> PriorityClass | None:
    """Two writes at once can make two defaults; the lower one counts."""
    defaults = [each for each in registry.find_all(PriorityClass) if each.global_default]
    return min(defaults, key=attrgetter("value")) if defaults else None
