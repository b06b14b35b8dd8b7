"""The order in which surplus pods are deleted, as in Kubernetes' `ActivePodsWithRanks`."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from minikube_py.api.meta.annotations import DELETION_COST
from minikube_py.api.rules.pods import is_active, is_ready, ready_since
from minikube_py.api.types.core_v1 import Pod

_PHASE_RANK = {"Unknown": 1, "Running": 2}


def cheapest_to_lose(pods: Iterable[Pod], related: Iterable[Pod], now: float) -> list[Pod]:
    """Sorts pods, the first to delete first. A node with more `related` pods (of the workload) loses one sooner."""
    crowding = Counter(pod.spec.node_name for pod in related if is_active(pod))

    def worth(pod: Pod) -> tuple[Any, ...]:
        created = pod.metadata.creation_timestamp
        return (
            bool(pod.spec.node_name),
            _PHASE_RANK.get(pod.status.phase, 0),
            is_ready(pod),
            _deletion_cost(pod),
            -crowding[pod.spec.node_name],
            _magnitude_of_age(ready_since(pod), now),
            -max((each.restart_count for each in pod.status.container_statuses), default=0),
            -_sidecar_restarts(pod),
            _magnitude_of_age(created.epoch if created else None, now),
            pod.metadata.uid,
        )

    return sorted(pods, key=worth)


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
