"""scheduling.k8s.io/v1."""

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.api.types.scheduling_v1 import PriorityClass
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.shared import required_choice
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.strategy import Strategy

HIGHEST_USER_PRIORITY = 1_000_000_000
DEFAULT_PREEMPTION = "PreemptLowerPriority"
SYSTEM_CLASSES = {
    name: PriorityClass(metadata=ObjectMeta(name=name), value=value, description=description)
    for name, value, description in (
        ("system-cluster-critical", 2_000_000_000, "For pods that the cluster needs, on whichever node."),
        ("system-node-critical", 2_000_001_000, "For pods that their own node needs."),
    )
}

constant_defaults(PriorityClass, preemption_policy=DEFAULT_PREEMPTION)


class PriorityClasses(Strategy[PriorityClass]):
    type = PriorityClass
    counts_generations = True
    columns = (
        Column("Value", lambda priority: priority.value, "integer"),
        Column("Global-Default", lambda priority: priority.global_default, "boolean"),
        AGE,
        Column("PreemptionPolicy", lambda priority: priority.preemption_policy),
    )

    def validate(self, priority: PriorityClass) -> Errors:
        if not priority.metadata.name.startswith("system-"):
            if priority.value > HIGHEST_USER_PRIORITY:
                why = f"maximum allowed value of a user defined priority is {HIGHEST_USER_PRIORITY}"
                yield check.forbidden("value", why)
        elif difference := _difference_from_system_class(priority):
            why = f"priority class names with 'system-' prefix are reserved for system use only. error: {difference}"
            yield check.forbidden("metadata.name", why)

    def validate_create(self, priority: PriorityClass) -> Errors:
        return required_choice("preemptionPolicy", priority.preemption_policy or "", (DEFAULT_PREEMPTION, "Never"))

    def validate_update(self, old: PriorityClass, new: PriorityClass) -> Errors:
        if old.value != new.value:
            yield check.forbidden("value", "may not be changed in an update.")
        yield from check.immutable("preemptionPolicy", old.preemption_policy, new.preemption_policy)


def _difference_from_system_class(priority: PriorityClass) -> str:
    name = priority.metadata.name
    if name not in SYSTEM_CLASSES:
        return f"{name} is not a known system priority class"
    if priority.value != SYSTEM_CLASSES[name].value:
        return f"value of {name} PriorityClass must be {SYSTEM_CLASSES[name].value}"
    return f"globalDefault of {name} PriorityClass must be false" if priority.global_default else ""


STRATEGIES = (PriorityClasses(),)
