"""Rules about evictions that the API server and the controllers both apply."""

from msgspec.structs import replace

from minikube_py.api.meta.conditions import set_condition
from minikube_py.api.meta.times import Time
from minikube_py.api.types.core_v1 import Pod, PodCondition
from minikube_py.api.types.meta_v1 import Condition
from minikube_py.api.types.policy_v1 import PodDisruptionBudget

DISRUPTION_TARGET = "DisruptionTarget"
DISRUPTION_ALLOWED = "DisruptionAllowed"
SYNC_FAILED = "SyncFailed"


def as_disruption_target(pod: Pod, reason: str, message: str, now: Time) -> Pod:
    """Returns the pod with the DisruptionTarget condition, which says why it is about to be evicted."""
    target = PodCondition(
        type=DISRUPTION_TARGET, status="True", reason=reason, message=message, last_transition_time=now
    )
    return replace(pod, status=replace(pod.status, conditions=set_condition(pod.status.conditions, target)))


def with_allowance(budget: PodDisruptionBudget, allowed: int, now: Time, *, failure: str = "") -> PodDisruptionBudget:
    """The budget with that many disruptions allowed, and the condition that says so."""
    status = budget.status
    condition = Condition(
        type=DISRUPTION_ALLOWED,
        status=str(allowed > 0),
        reason=SYNC_FAILED if failure else "SufficientPods" if allowed > 0 else "InsufficientPods",
        message=failure,
        observed_generation=status.observed_generation,
        last_transition_time=now,
    )
    conditions = set_condition(status.conditions, condition)
    return replace(budget, status=replace(status, disruptions_allowed=allowed, conditions=conditions))
