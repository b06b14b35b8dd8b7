"""A pod is available once it has been ready for its owner's `minReadySeconds`."""

from typing import NamedTuple

from minikube_py.api.rules.pods import is_ready, ready_since
from minikube_py.api.types.core_v1 import Pod


class Availability(NamedTuple):
    min_ready_seconds: int
    now: float

    def holds(self, pod: Pod) -> bool:
        return is_ready(pod) and not self.wait(pod)

    def wait(self, pod: Pod) -> float:
        """The seconds until a ready pod is available, or 0."""
        if not self.min_ready_seconds or not is_ready(pod):
            return 0
        return max((ready_since(pod) or self.now) + self.min_ready_seconds - self.now, 0)
