"""Plugins that affect where a pod runs: its priority, its RuntimeClass, and default taints and tolerations."""

from operator import attrgetter

from msgspec.structs import replace

from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta import names
from minikube_py.api.meta.errors import ApiError
from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.validation import shown
from minikube_py.api.rules.nodes import NOT_READY, UNREACHABLE
from minikube_py.api.rules.pods import amounts
from minikube_py.api.types.core_v1 import Node, Pod, PodSpec, Taint, Toleration
from minikube_py.api.types.node_v1 import RuntimeClass, Scheduling
from minikube_py.api.types.scheduling_v1 import PriorityClass
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.kinds.scheduling import DEFAULT_PREEMPTION, SYSTEM_CLASSES
from minikube_py.apiserver.registry.admission import Attributes
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.registry import Registry

_NO_CLASS = PriorityClass(value=0, preemption_policy=DEFAULT_PREEMPTION)
_UNTIL_READY = Taint(key=NOT_READY, effect="NoSchedule")
_DEFAULT_TOLERATIONS = tuple(
    Toleration(key=key, operator="Exists", effect="NoExecute", toleration_seconds=300)
    for key in (NOT_READY, UNREACHABLE)
)


class Priority(BuiltinPlugin):
    """Copies the value and the preemption policy of a pod's PriorityClass into its spec."""

    kinds = (Pod,)
    operations = ("CREATE", "UPDATE")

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


class SystemPriorityClasses(BuiltinPlugin):
    """Protects the system classes from deletion."""

    kinds = (PriorityClass,)
    operations = ("DELETE",)

    async def validate(self, attrs: Attributes) -> None:
        if attrs.old.metadata.name in SYSTEM_CLASSES:
            raise attrs.forbidden("this is a system priority class and cannot be deleted")


class OneDefaultPriorityClass(BuiltinPlugin):
    """Refuses a second default PriorityClass."""

    kinds = (PriorityClass,)
    operations = ("CREATE", "UPDATE")

    async def validate(self, attrs: Attributes) -> None:
        if attrs.object.global_default:
            current = _global_default(self._registry)
            if current and (name := current.metadata.name) != attrs.object.metadata.name:
                raise attrs.forbidden(f"PriorityClass {name} is already marked as default. Only one default can exist")


def _global_default(registry: Registry) -> PriorityClass | None:
    """The default PriorityClass. Concurrent writes can create two, and then the lower one counts."""
    defaults = [each for each in registry.storage.find_all(PriorityClass) if each.global_default]
    return min(defaults, key=attrgetter("value")) if defaults else None


class TaintNodesByCondition(BuiltinPlugin):
    """Taints a new node as not ready. With mkp's addons, a node that registers as Ready can take pods at once."""

    kinds = (Node,)

    async def mutate(self, attrs: Attributes) -> None:
        node: Node = attrs.object
        has_it = any((each.key, each.effect) == (_UNTIL_READY.key, _UNTIL_READY.effect) for each in node.spec.taints)
        is_spared = self._registry.settings.has_addons and condition_holds(node.status.conditions, "Ready")
        if not has_it and not is_spared:
            attrs.object = replace(node, spec=replace(node.spec, taints=(*node.spec.taints, _UNTIL_READY)))


class DefaultTolerationSeconds(BuiltinPlugin):
    """Lets a pod stay for five minutes on a node that is not ready or unreachable, unless it says otherwise."""

    kinds = (Pod,)
    operations = ("CREATE", "UPDATE")

    async def mutate(self, attrs: Attributes) -> None:
        pod: Pod = attrs.object
        covered = {each.key for each in pod.spec.tolerations if each.effect in ("", "NoExecute")}
        if "" not in covered and (missing := [each for each in _DEFAULT_TOLERATIONS if each.key not in covered]):
            attrs.object = replace(pod, spec=replace(pod.spec, tolerations=(*pod.spec.tolerations, *missing)))


class RuntimeClassAdmission(BuiltinPlugin):
    """Gives a new pod the overhead, the node selector and the tolerations of its RuntimeClass."""

    kinds = (Pod,)

    async def mutate(self, attrs: Attributes) -> None:
        pod: Pod = attrs.object
        spec, name = pod.spec, pod.spec.runtime_class_name
        if name is None:
            return
        runtime = self._runtime_class(attrs, name)
        if runtime.overhead:
            spec = fill(spec, overhead=runtime.overhead.pod_fixed)
            _check_overhead(attrs, spec.overhead, runtime.overhead.pod_fixed)

        placement = runtime.scheduling or Scheduling()
        for key, value in placement.node_selector.items():
            if (own := spec.node_selector.get(key, value)) != value:
                theirs = f"runtimeClass.scheduling.nodeSelector[{key}] = {value}"
                raise attrs.forbidden(f"conflict: {theirs}; pod.spec.nodeSelector[{key}] = {own}")
        selector, tolerations = (
            spec.node_selector | placement.node_selector,
            _merged_tolerations(spec.tolerations, placement.tolerations),
        )
        attrs.object = replace(pod, spec=replace(spec, node_selector=selector, tolerations=tolerations))

    async def validate(self, attrs: Attributes) -> None:
        name, overhead = attrs.object.spec.runtime_class_name, attrs.object.spec.overhead
        runtime = self._runtime_class(attrs, name) if name else None
        if runtime and runtime.overhead:
            _check_overhead(attrs, overhead, runtime.overhead.pod_fixed)
        elif overhead or _has_empty_overhead(attrs.ctx.request.body):
            raise attrs.forbidden("pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")

    def _runtime_class(self, attrs: Attributes, name: str) -> RuntimeClass:
        if not name:  # Kubernetes' own client refuses to ask for these.
            raise ApiError("resource name may not be empty")
        if faults := names.path_segment(name):
            raise ApiError(f"invalid resource name {shown(name)}: [{' '.join(faults)}]")
        if (runtime := self._registry.storage.find(RuntimeClass, name)) is None:
            raise attrs.forbidden(f'pod rejected: RuntimeClass "{name}" not found')
        return runtime


def _check_overhead(attrs: Attributes, overhead: dict[str, Quantity], defined: dict[str, Quantity]) -> None:
    if amounts(overhead) != amounts(defined):
        raise attrs.forbidden("pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")


def _has_empty_overhead(body: bytes) -> bool:
    """Kubernetes refuses `overhead: {}` too, which only the request's body can tell from none."""
    return b'"overhead"' in body and (parse(body).get("spec") or {}).get("overhead") == {}


def _merged_tolerations(own: tuple[Toleration, ...], added: tuple[Toleration, ...]) -> tuple[Toleration, ...]:
    """Both lists of tolerations, without any that a toleration in the other list already covers."""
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
