"""A pod is available once it has been ready for its owner's `minReadySeconds`."""

from collections.abc import Iterable
from typing import NamedTuple

from minikube_py.api.rules.pods import is_ready, ready_since
from minikube_py.api.types.core_v1 import Pod


class Availability(NamedTuple):
    min_ready_seconds: int
    now: float

    def holds(self, pod: Pod) -> bool:
        return is_ready(pod) and not self.waits([pod])

    def waits(self, pods: Iterable[Pod]) -> list[float]:
        """For each pod that is ready but not yet available, the seconds until it is."""
        if not self.min_ready_seconds:
            return []
        due = ((ready_since(pod) or self.now) + self.min_ready_seconds for pod in pods if is_ready(pod))
        return [moment - self.now for moment in due if moment > self.now]
