"""Pure decisions for a StatefulSet: which pods to create and delete next, and what the status is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from minikube_py.api import replace
from minikube_py.api.rules.pods import is_active, is_finished, is_ready
from minikube_py.api.types.apps_v1 import StatefulSet, StatefulSetStatus
from minikube_py.api.types.core_v1 import Pod

from ..shared.availability import Availability
from ..shared.history import revision_of
from ..shared.pod_control import MOST_AT_ONCE
from .identity import wanted_ordinals

Pods = Mapping[int, Pod]  # By ordinal.


@dataclass(frozen=True, slots=True)
class StatefulSetPlan:
    create: Sequence[int] = ()
    delete: Sequence[Pod] = ()


def next_step(sts: StatefulSet, pods: Pods, latest: str, availability: Availability) -> StatefulSetPlan:
    """The next step. Missing and surplus pods are dealt with first, and only then pods of an old revision."""

    def is_healthy(pod: Pod) -> bool:
        return is_active(pod) and availability.holds(pod)

    wanted = wanted_ordinals(sts)
    surplus = [pods[ordinal] for ordinal in sorted(pods, reverse=True) if ordinal not in wanted]
    if sts.spec.pod_management_policy == "Parallel":
        step = _all_at_once(wanted, pods, surplus)
    else:
        step = _one_at_a_time(wanted, pods, surplus, is_healthy)
    return step or _update(sts, pods, latest, is_healthy)


def _all_at_once(wanted: range, pods: Pods, surplus: Sequence[Pod]) -> StatefulSetPlan | None:
    missing = list(islice((each for each in wanted if each not in pods), MOST_AT_ONCE))
    finished = [pod for ordinal, pod in pods.items() if ordinal in wanted and is_finished(pod)]
    unwanted = [pod for pod in (*finished, *surplus) if not pod.is_deleting]
    return StatefulSetPlan(missing, unwanted[:MOST_AT_ONCE]) if missing or unwanted else None


def _one_at_a_time(
    wanted: range, pods: Pods, surplus: Sequence[Pod], is_healthy: Callable[[Pod], bool]
) -> StatefulSetPlan | None:
    """The OrderedReady policy. An empty plan means to wait, and None that all pods are in place and healthy."""
    for ordinal in wanted:
        if (pod := pods.get(ordinal)) is None:
            return StatefulSetPlan(create=[ordinal])
        if not is_healthy(pod):
            return StatefulSetPlan(delete=[pod]) if is_finished(pod) and not pod.is_deleting else StatefulSetPlan()
    if not surplus:
        return None
    highest, *lower = surplus
    # With two of them unhealthy, there is no telling which holds the data that matters.
    may_go = not highest.is_deleting and (is_healthy(highest) or all(map(is_healthy, lower)))
    return StatefulSetPlan(delete=[highest]) if may_go else StatefulSetPlan()


def _update(sts: StatefulSet, pods: Pods, latest: str, is_healthy: Callable[[Pod], bool]) -> StatefulSetPlan:
    strategy = sts.spec.update_strategy
    if strategy.type == "RollingUpdate":
        partition = strategy.rolling_update.partition if strategy.rolling_update else 0
        for ordinal in reversed(wanted_ordinals(sts)[partition:]):
            pod = pods[ordinal]
            if revision_of(pod) != latest and not pod.is_deleting:
                return StatefulSetPlan(delete=[pod])
            if not is_healthy(pod):
                break
    return StatefulSetPlan()


def is_held_back(sts: StatefulSet, ordinal: int) -> bool:
    """Whether a pod that is made now gets the revision from before the update."""
    strategy = sts.spec.update_strategy
    if strategy.type != "RollingUpdate":
        return False
    held = (strategy.rolling_update.partition or 0) if strategy.rolling_update else sts.status.current_replicas
    return ordinal in wanted_ordinals(sts)[:held]


def new_status(
    sts: StatefulSet, pods: Pods, current: str, latest: str, availability: Availability
) -> StatefulSetStatus:
    revisions = [revision_of(pod) for pod in pods.values() if not pod.is_deleting]
    ready = sum(map(is_ready, pods.values()))
    is_all_updated = len(pods) == revisions.count(latest) == ready == sts.spec.replicas
    if is_all_updated and sts.spec.update_strategy.type == "RollingUpdate":
        current = latest
    return replace(
        sts.status,
        observed_generation=sts.metadata.generation,
        replicas=len(pods),
        ready_replicas=ready,
        available_replicas=ready - len(availability.waits(pods.values())),
        current_replicas=revisions.count(current),
        updated_replicas=revisions.count(latest),
        current_revision=current,
        update_revision=latest,
    )
