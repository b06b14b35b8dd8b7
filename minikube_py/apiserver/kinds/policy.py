"""policy/v1."""

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core.workloads import int_or_percent_errors
from minikube_py.apiserver.kinds.shared import condition_errors, count_errors
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

_COUNTS = ("disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods")


def _bound(amount: int | str | None) -> str:
    return "N/A" if amount is None else str(amount)


class PodDisruptionBudgets(Strategy[PodDisruptionBudget]):
    type = PodDisruptionBudget
    name_check = staticmethod(names.path_segment)
    subresources = (StatusSubresource(),)
    counts_generations = True
    needs_version_to_update = True
    columns = (
        Column("Min Available", lambda budget: _bound(budget.spec.min_available)),
        Column("Max Unavailable", lambda budget: _bound(budget.spec.max_unavailable)),
        Column("Allowed Disruptions", lambda budget: budget.status.disruptions_allowed, "integer"),
        AGE,
    )

    def validate(self, budget: PodDisruptionBudget) -> Errors:
        spec = budget.spec
        if spec.min_available is not None and spec.max_unavailable is not None:
            yield check.invalid("spec", spec, "minAvailable and maxUnavailable cannot be both set")
        yield from int_or_percent_errors("spec.minAvailable", spec.min_available)
        yield from int_or_percent_errors("spec.maxUnavailable", spec.max_unavailable)
        yield from check.label_selector("spec.selector", spec.selector)
        policy = spec.unhealthy_pod_eviction_policy
        yield from check.one_of("spec.unhealthyPodEvictionPolicy", policy, ("AlwaysAllow", "IfHealthyBudget"))

    def validate_status(self, old: PodDisruptionBudget, new: PodDisruptionBudget) -> Errors:
        yield from condition_errors("status.conditions", new.status.conditions)
        yield from count_errors("status", new.status, *_COUNTS)


STRATEGIES = (PodDisruptionBudgets(),)
