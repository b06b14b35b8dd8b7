"""How long a Job waits before it replaces a pod that has failed."""

from minikube_py.api.types.core_v1 import Pod

from .census import Census
from .pods import failures_before, finish_time

FIRST_DELAY_SECONDS = 10
LONGEST_DELAY_SECONDS = 600


def _delay(failures: int) -> float:
    return min(FIRST_DELAY_SECONDS * 2.0 ** min(failures - 1, 30), LONGEST_DELAY_SECONDS)


def index_retry_time(last_try: Pod) -> float:
    return finish_time(last_try) + _delay(sum(failures_before(last_try)) + 1)


class Streak:
    """A Job's failures since its last success. They are remembered, because the pods may be gone."""

    def __init__(self) -> None:
        self._failed_at: dict[str, float] = {}

    @property
    def retry_time(self) -> float:
        return max(self._failed_at.values()) + _delay(len(self._failed_at)) if self._failed_at else 0

    def note(self, census: Census) -> None:
        self._failed_at |= {pod.metadata.uid: finish_time(pod) for pod in census.failures}
        if census.successes:
            success = max(map(finish_time, census.successes))
            self._failed_at = {uid: moment for uid, moment in self._failed_at.items() if moment > success}
