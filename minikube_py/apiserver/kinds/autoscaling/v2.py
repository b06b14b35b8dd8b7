"""HorizontalPodAutoscalers, as they are stored."""

from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import autoscaling_v2 as v2
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.autoscaling.metrics import cpu_metric, format_targets, metric_errors, reference_errors
from minikube_py.apiserver.kinds.shared import alternatives, count_errors, indexed, positive, present
from minikube_py.apiserver.registry.defaults import constant_defaults, defaults_for, fill
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

Autoscaler = v2.HorizontalPodAutoscaler

ANNOTATION_PREFIX = "autoscaling.alpha.kubernetes.io/"
# The annotations in which v1 carries the fields that it lacks. They are never stored.
CARRIED = {
    f"{ANNOTATION_PREFIX}metrics": ("spec", "metrics"),
    f"{ANNOTATION_PREFIX}behavior": ("spec", "behavior"),
    f"{ANNOTATION_PREFIX}current-metrics": ("status", "currentMetrics"),
    f"{ANNOTATION_PREFIX}conditions": ("status", "conditions"),
}

_DOUBLING = v2.HPAScalingPolicy(type="Percent", value=100, period_seconds=15)
_FOUR_PODS = v2.HPAScalingPolicy(type="Pods", value=4, period_seconds=15)

constant_defaults(v2.HorizontalPodAutoscalerSpec, min_replicas=1, metrics=(cpu_metric(80),))


@defaults_for(v2.HorizontalPodAutoscalerBehavior)
def _behavior(behavior: v2.HorizontalPodAutoscalerBehavior) -> v2.HorizontalPodAutoscalerBehavior:
    up, down = behavior.scale_up or v2.HPAScalingRules(), behavior.scale_down or v2.HPAScalingRules()
    return v2.HorizontalPodAutoscalerBehavior(
        scale_up=_with_policies(fill(up, stabilization_window_seconds=0), _FOUR_PODS, _DOUBLING),
        scale_down=_with_policies(down, _DOUBLING),
    )


def _with_policies(rules: v2.HPAScalingRules, *policies: v2.HPAScalingPolicy) -> v2.HPAScalingRules:
    return replace(fill(rules, select_policy="Max"), policies=policies if rules.policies is None else rules.policies)


class _Status(StatusSubresource):
    def prepare(self, strategy: Strategy[Any], old: Autoscaler, new: Autoscaler) -> Autoscaler:
        return replace(new, status=fill(new.status, current_metrics=None))  # Kubernetes shows none as null.


class Autoscalers(Strategy[Autoscaler]):
    type = Autoscaler
    subresources = (_Status(),)
    columns = (
        Column("Reference", lambda each: f"{each.spec.scale_target_ref.kind}/{each.spec.scale_target_ref.name}"),
        Column("Targets", format_targets),
        Column("MinPods", lambda each: str(each.spec.min_replicas)),
        Column("MaxPods", lambda each: each.spec.max_replicas),
        Column("Replicas", lambda each: each.status.current_replicas),
        AGE,
    )

    def default(self, autoscaler: Autoscaler) -> Autoscaler:
        own = {key: each for key, each in autoscaler.metadata.annotations.items() if key not in CARRIED}
        return with_metadata(super().default(autoscaler), annotations=own)

    def prepare_create(self, autoscaler: Autoscaler, ctx: RequestContext) -> Autoscaler:
        return _without_tolerance(autoscaler)

    def prepare_update(self, old: Autoscaler, new: Autoscaler) -> Autoscaler:
        return _without_tolerance(new)

    def validate(self, autoscaler: Autoscaler) -> Errors:
        spec = autoscaler.spec
        yield from positive("spec.minReplicas", spec.min_replicas, "must be greater than or equal to 1")
        yield from positive("spec.maxReplicas", spec.max_replicas, "must be greater than 0")
        if spec.min_replicas is not None and spec.max_replicas < spec.min_replicas:
            yield check.invalid("spec.maxReplicas", spec.max_replicas, "must be greater than or equal to `minReplicas`")
        target = spec.scale_target_ref
        yield from reference_errors("spec.scaleTargetRef", target, needs_group=target.kind != "ReplicationController")
        for at, metric in indexed("spec.metrics", spec.metrics):
            yield from metric_errors(at, metric)
        if spec.min_replicas == 0 and not any(metric.type in ("Object", "External") for metric in spec.metrics):
            why = "must specify at least one Object or External metric to support scaling to zero replicas"
            yield check.forbidden("spec.metrics", why)
        for direction, rules in alternatives(spec.behavior).items() if spec.behavior else ():
            yield from _rule_errors(f"spec.behavior.{direction}", rules)

    def validate_status(self, old: Autoscaler, new: Autoscaler) -> Errors:
        return count_errors("status", new.status, "currentReplicas", "desiredReplicas")


def _without_tolerance(autoscaler: Autoscaler) -> Autoscaler:
    """Drops `tolerance`, whose feature gate is off in Kubernetes 1.34."""
    if (behavior := autoscaler.spec.behavior) is None:
        return autoscaler
    up, down = (rules and replace(rules, tolerance=None) for rules in (behavior.scale_up, behavior.scale_down))
    return replace(autoscaler, spec=replace(autoscaler.spec, behavior=replace(behavior, scale_up=up, scale_down=down)))


def _rule_errors(path: str, rules: v2.HPAScalingRules) -> Errors:
    at, window = f"{path}.stabilizationWindowSeconds", rules.stabilization_window_seconds or 0
    if not 0 <= window <= 3600:
        bound = "greater than or equal to zero" if window < 0 else "less than or equal to 3600"
        yield check.invalid(at, window, f"must be {bound}")
    yield from check.one_of(f"{path}.selectPolicy", rules.select_policy, ("Disabled", "Max", "Min"))
    yield from present(f"{path}.policies", rules.policies, "must specify at least one Policy")
    for at, policy in indexed(f"{path}.policies", rules.policies or ()):
        yield from check.one_of(f"{at}.type", policy.type, ("Percent", "Pods"))
        yield from positive(f"{at}.value", policy.value)
        yield from positive(f"{at}.periodSeconds", policy.period_seconds)
        if policy.period_seconds > 1800:
            yield check.invalid(f"{at}.periodSeconds", policy.period_seconds, "must be less than or equal to 1800")
