"""The order in which surplus pods are deleted, as in Kubernetes' `ActivePodsWithRanks`."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, partial
from typing import Any, NamedTuple

from minikube_py.api.meta.annotations import DELETION_COST
from minikube_py.api.rules.pods import is_active, is_ready, ready_since
from minikube_py.api.types.core_v1 import Pod

_PHASE_RANK = {"Unknown": 1, "Running": 2}


class Worth(NamedTuple):
    """What a pod's place in the order depends on, apart from the time and the other pods."""

    pod: Pod
    progress: tuple[bool, int, bool, int]
    node: str
    ready_since: float | None
    restarts: tuple[int, int]  # Negated, since a pod that has restarted more goes sooner.
    created: float | None
    uid: str


def worth_of(pod: Pod) -> Worth:
    node, created = pod.spec.node_name, pod.metadata.creation_timestamp
    progress = bool(node), _PHASE_RANK.get(pod.status.phase, 0), is_ready(pod), _deletion_cost(pod)
    restarts = -max((each.restart_count for each in pod.status.container_statuses), default=0), -_sidecar_restarts(pod)
    return Worth(pod, progress, node, ready_since(pod), restarts, created.epoch if created else None, pod.metadata.uid)


def cheapest_to_lose(worths: Iterable[Worth], related: Iterable[Pod], now: float) -> list[Pod]:
    """Sorts pods, the first to delete first. A node with more `related` pods (of the workload) loses one sooner."""
    crowding = Counter([pod.spec.node_name for pod in related if is_active(pod)])
    age = cache(partial(_magnitude_of_age, now=now))
    ranked: list[tuple[Any, ...]] = [
        (*progress, -crowding[node], age(ready), *restarts, age(created), uid, pod)
        for pod, progress, node, ready, restarts, created, uid in worths
    ]
    return [each[-1] for each in sorted(ranked)]


def _sidecar_restarts(pod: Pod) -> int:
    sidecars = {each.name for each in pod.spec.init_containers if each.restart_policy == "Always"}
    return max((each.restart_count for each in pod.status.init_container_statuses if each.name in sidecars), default=0)


def _deletion_cost(pod: Pod) -> int:
    try:
        return int(pod.metadata.annotations.get(DELETION_COST, 0))
    except ValueError:
        return 0


def _magnitude_of_age(since: float | None, now: float) -> int:
    """The age on a logarithmic scale. Similar ages tie, so a scale-down does not always undo the last scale-up."""
    return -1 if since is None else max(int((now - since) * 1e9), 0).bit_length()
