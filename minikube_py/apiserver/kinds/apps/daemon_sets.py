"""DaemonSets."""

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.quantity import equivalent
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.apps_v1 import DaemonSet, DaemonSetSpec, DaemonSetUpdateStrategy, RollingUpdateDaemonSet
from minikube_py.apiserver.encoding.tables import AGE, Column, format_labels
from minikube_py.apiserver.kinds.core import workloads
from minikube_py.apiserver.kinds.core.pods.validation.spec import template_errors
from minikube_py.apiserver.kinds.core.workloads import TEMPLATE_COLUMNS, Workload
from minikube_py.apiserver.kinds.shared import count_errors, is_int64
from minikube_py.apiserver.registry.defaults import constant_defaults, defaults_for, fill
from minikube_py.apiserver.registry.strategy import RequestContext
from minikube_py.apiserver.registry.subresources import StatusSubresource

_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
_COUNTS = (
    "currentNumberScheduled",
    "numberMisscheduled",
    "desiredNumberScheduled",
    "numberReady",
    "observedGeneration",
    "updatedNumberScheduled",
    "numberAvailable",
    "numberUnavailable",
    "collisionCount",
)

constant_defaults(DaemonSetSpec, revision_history_limit=10)


@defaults_for(DaemonSetUpdateStrategy)
def _strategy(strategy: DaemonSetUpdateStrategy) -> DaemonSetUpdateStrategy:
    strategy = fill(strategy, type="RollingUpdate")
    if strategy.type != "RollingUpdate":
        unused = strategy.rolling_update
        return replace(strategy, rolling_update=unused and fill(unused, max_unavailable=0, max_surge=0))
    bounds = fill(strategy.rolling_update or RollingUpdateDaemonSet(), max_unavailable=1, max_surge=0)
    return replace(strategy, rolling_update=bounds)


class DaemonSets(Workload[DaemonSet]):
    type = DaemonSet
    subresources = (StatusSubresource(),)
    columns = (
        Column("Desired", lambda each: each.status.desired_number_scheduled, "integer"),
        Column("Current", lambda each: each.status.current_number_scheduled, "integer"),
        Column("Ready", lambda each: each.status.number_ready, "integer"),
        Column("Up-to-date", lambda each: each.status.updated_number_scheduled, "integer"),
        Column("Available", lambda each: each.status.number_available, "integer"),
        Column("Node Selector", lambda each: format_labels(each.spec.template.spec.node_selector)),
        AGE,
        *TEMPLATE_COLUMNS,
    )
    names_its_pods = False

    def default(self, daemon_set: DaemonSet) -> DaemonSet:
        if not is_int64(text := daemon_set.metadata.annotations.get(_TEMPLATE_GENERATION, "1")):
            raise BadRequest(f"the annotation {_TEMPLATE_GENERATION} must be an integer, not {check.shown(text)}")
        return super().default(daemon_set)

    def for_views(self, stored: bytes) -> bytes:
        """Leaves out the template generation, which in Kubernetes is an annotation only in `apps/v1`."""
        meta = self.load(stored).metadata
        annotations = {key: value for key, value in meta.annotations.items() if key != _TEMPLATE_GENERATION}
        return encode({"metadata": replace(meta, annotations=annotations)})

    def as_tracked(self, daemon_set: DaemonSet) -> DaemonSet:
        return _at_template_generation(daemon_set, _template_generation(daemon_set))

    def prepare_create(self, daemon_set: DaemonSet, ctx: RequestContext) -> DaemonSet:
        return _at_template_generation(
            super().prepare_create(daemon_set, ctx), max(_template_generation(daemon_set), 1)
        )

    def prepare_update(self, old: DaemonSet, new: DaemonSet) -> DaemonSet:
        new = super().prepare_update(old, new)
        is_changed = not equivalent(old.spec.template, new.spec.template)
        return _at_template_generation(new, _template_generation(old) + is_changed)

    def validate(self, daemon_set: DaemonSet) -> Errors:
        spec = daemon_set.spec
        if spec.selector:
            yield from workloads.selector_errors(spec.selector, "daemonset")
        if workloads.is_valid_selector(spec.selector):
            yield from workloads.selection_errors("spec.template", Selector.of(spec.selector), spec.template)
        yield from template_errors(spec.template, "spec.template")
        yield from workloads.long_running_pod_errors(spec.template, "DaemonSet")
        yield from count_errors("spec", spec, "minReadySeconds", "revisionHistoryLimit")
        yield from _strategy_errors(spec.update_strategy)

    def validate_update(self, old: DaemonSet, new: DaemonSet) -> Errors:
        return check.immutable("spec.selector", old.spec.selector, new.spec.selector)

    def validate_status(self, old: DaemonSet, new: DaemonSet) -> Errors:
        yield from count_errors("status", new.status, *_COUNTS)
        yield from workloads.collision_errors(old.status.collision_count, new.status.collision_count)


def _template_generation(daemon_set: DaemonSet) -> int:
    return workloads.int_or_percent(daemon_set.metadata.annotations.get(_TEMPLATE_GENERATION))


def _at_template_generation(daemon_set: DaemonSet, generation: int) -> DaemonSet:
    return with_metadata(
        daemon_set, annotations=daemon_set.metadata.annotations | {_TEMPLATE_GENERATION: str(generation)}
    )


def _strategy_errors(strategy: DaemonSetUpdateStrategy) -> Errors:
    path, bounds = "spec.updateStrategy.rollingUpdate", strategy.rolling_update
    if strategy.type not in ("RollingUpdate", "OnDelete"):
        yield check.unsupported("spec.updateStrategy", strategy, ("RollingUpdate", "OnDelete"))
    elif bounds and strategy.type == "RollingUpdate":
        yield from workloads.int_or_percent_errors(f"{path}.maxUnavailable", bounds.max_unavailable)
        yield from workloads.int_or_percent_errors(f"{path}.maxSurge", bounds.max_surge)
        unavailable, surge = (
            workloads.int_or_percent(bounds.max_unavailable),
            workloads.int_or_percent(bounds.max_surge),
        )
        if unavailable and surge:
            yield check.invalid(f"{path}.maxSurge", bounds.max_surge, "may not be set when maxUnavailable is non-zero")
        elif not unavailable and not surge:
            yield check.required(f"{path}.maxUnavailable", "cannot be 0 when maxSurge is 0")
