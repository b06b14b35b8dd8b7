"""How long each pod has been waiting for its end."""

from minikube_py.api import Key
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Clock


class Countdowns:
    """Kept in memory, as in Kubernetes: time that the cluster spent down never counts against a pod."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._began: dict[Key, tuple[str, float]] = {}

    def __contains__(self, key: Key) -> bool:
        return key in self._began

    def remaining(self, pod: Pod, seconds: float) -> float:
        """What is left of `seconds`, which began when this was first asked about the pod."""
        now = self._clock.now()
        if pod.key not in self._began or self._began[pod.key][0] != pod.metadata.uid:
            self._began[pod.key] = pod.metadata.uid, now
        return self._began[pod.key][1] + seconds - now

    def cancel(self, key: Key) -> bool:
        """Whether one was running."""
        return self._began.pop(key, None) is not None
