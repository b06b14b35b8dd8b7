"""Pure decisions for a StatefulSet: which pods to create and delete next, and what the status is."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from minikube_py.api import replace
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.apps_v1 import StatefulSet, StatefulSetStatus
from minikube_py.api.types.core_v1 import Pod

from ..shared.history import revision_of
from ..shared.pod_control import MOST_AT_ONCE
from .census import Group, StatefulSetCensus
from .identity import wanted_ordinals


@dataclass(frozen=True, slots=True)
class StatefulSetPlan:
    create: Sequence[int] = ()
    delete: Sequence[Pod] = ()


def next_step(sts: StatefulSet, census: StatefulSetCensus, latest: str) -> StatefulSetPlan:
    """The next step. Missing and surplus pods are dealt with first, and only then pods of an old revision."""
    step = _all_at_once(census) if sts.spec.pod_management_policy == "Parallel" else _one_at_a_time(census)
    return step or _update(sts, census, latest)


def _all_at_once(census: StatefulSetCensus) -> StatefulSetPlan | None:
    missing = list(islice(census.missing(), MOST_AT_ONCE))
    highest = islice(reversed(census.ordinals[Group.UNWANTED]), MOST_AT_ONCE)
    # Surplus pods stay for as long as a wanted one cannot be made.
    unwanted = [census.pods[each] for each in highest if not missing or each in census.wanted]
    return StatefulSetPlan(missing, unwanted) if missing or unwanted else None


def _one_at_a_time(census: StatefulSetCensus) -> StatefulSetPlan | None:
    """The OrderedReady policy. An empty plan means to wait, and None that all pods are in place and healthy."""
    if lowest := [*islice(census.missing(), 1), *census.ordinals[Group.UNHEALTHY][:1]]:
        if (pod := census.pods.get(ordinal := min(lowest))) is None:
            return StatefulSetPlan(create=[ordinal])
        return StatefulSetPlan(delete=[pod]) if is_finished(pod) and not pod.is_deleting else StatefulSetPlan()
    if not (surplus := census.ordinals[Group.SURPLUS]):
        return None
    highest, unhealthy = census.pods[surplus[-1]], census.ordinals[Group.UNHEALTHY_SURPLUS]
    # With two of them unhealthy, there is no telling which holds the data that matters.
    is_in_doubt = len(unhealthy) > 1 and unhealthy[-1] == surplus[-1]
    return StatefulSetPlan() if highest.is_deleting or is_in_doubt else StatefulSetPlan(delete=[highest])


def _update(sts: StatefulSet, census: StatefulSetCensus, latest: str) -> StatefulSetPlan:
    """Replaces the highest pod of an old revision, once all the pods above it are healthy."""
    strategy = sts.spec.update_strategy
    if strategy.type == "RollingUpdate" and (waiting := census.ordinals[Group.NOT_UPDATED]):
        partition = strategy.rolling_update.partition if strategy.rolling_update else 0
        pod = census.pods[highest := waiting[-1]]
        if highest in census.wanted[partition:] and revision_of(pod) != latest and not pod.is_deleting:
            return StatefulSetPlan(delete=[pod])
    return StatefulSetPlan()


def is_held_back(sts: StatefulSet, ordinal: int, census: StatefulSetCensus, current: str) -> bool:
    """Whether a pod that is made now gets the revision from before the update."""
    strategy = sts.spec.update_strategy
    if strategy.type != "RollingUpdate":
        return False
    # The stored count may still include the pod that was just deleted, which would then come back as it was, for ever.
    remaining = census.ordinals.count((Group.LIVE_OF_REVISION, current))
    held = (strategy.rolling_update.partition or 0) if strategy.rolling_update else remaining
    return ordinal in wanted_ordinals(sts)[:held]


def is_under_way(sts: StatefulSet, status: StatefulSetStatus) -> bool:
    """Whether the status only reports progress, and so may wait a moment for the next."""
    was = sts.status
    if (was.observed_generation, was.current_revision) != (status.observed_generation, status.current_revision):
        return False
    return not status.replicas == status.updated_replicas == status.available_replicas == sts.spec.replicas


def new_status(sts: StatefulSet, census: StatefulSetCensus, current: str, latest: str) -> StatefulSetStatus:
    count = census.ordinals.count
    ready, updated = count(Group.READY), count((Group.LIVE_OF_REVISION, latest))
    is_all_updated = len(census.pods) == updated == ready == sts.spec.replicas
    if is_all_updated and sts.spec.update_strategy.type == "RollingUpdate":
        current = latest
    return replace(
        sts.status,
        observed_generation=sts.metadata.generation,
        replicas=len(census.pods),
        ready_replicas=ready,
        available_replicas=count(Group.AVAILABLE),
        current_replicas=count((Group.LIVE_OF_REVISION, current)),
        updated_replicas=updated,
        current_revision=current,
        update_revision=latest,
    )
