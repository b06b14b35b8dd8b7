"""Decides which pods a running Job should delete, which it should create, and how long to back off after failures."""

from collections.abc import Iterator

from minikube_py.api.types.core_v1 import Pod

from ..shared.pod_order import cheapest_to_lose, worth_of
from .indexes import Indexes
from .pods import COUNTED_FAILURES, IGNORED_FAILURES, failures_before, finish_time
from .progress import JobProgress

FIRST_DELAY_SECONDS = 10
LONGEST_DELAY_SECONDS = 600


def _delay(failures: int) -> float:
    return min(FIRST_DELAY_SECONDS * 2.0 ** min(failures - 1, 30), LONGEST_DELAY_SECONDS)


def index_retry_time(last_try: Pod) -> float:
    return finish_time(last_try) + _delay(sum(failures_before(last_try)) + 1)


class FailureBackoff:
    """A Job's failures since its last success. They are remembered, because the pods may be gone."""

    def __init__(self) -> None:
        self._failed_at: dict[str, float] = {}

    @property
    def retry_time(self) -> float:
        return max(self._failed_at.values()) + _delay(len(self._failed_at)) if self._failed_at else 0

    def record(self, progress: JobProgress) -> None:
        self._failed_at |= {pod.metadata.uid: finish_time(pod) for pod in progress.failures}
        if progress.successes:
            success = max(map(finish_time, progress.successes))
            self._failed_at = {uid: moment for uid, moment in self._failed_at.items() if moment > success}


def _wanted(progress: JobProgress) -> int:
    spec = progress.job.spec
    parallelism = 0 if spec.suspend else spec.parallelism or 0
    if spec.completions is not None:
        return max(min(parallelism, spec.completions - progress.succeeded), 0)
    # Once a work queue is empty, the pods that are left finish what they have taken.
    return len(progress.active) if progress.succeeded and not spec.suspend else parallelism


def surplus(progress: JobProgress, now: float) -> list[Pod]:
    wanted = _wanted(progress)
    if len(progress.active) <= wanted and not progress.is_indexed:
        return []
    pods = cheapest_to_lose(map(worth_of, progress.active), (), now)
    useful = {pod.key for pod in (progress.by_index(pods).values() if progress.is_indexed else pods)}
    pods.sort(key=lambda pod: pod.key in useful)
    return pods[: len(pods) - min(wanted, len(useful))]


def _counted_as_running(progress: JobProgress) -> list[Pod]:
    return progress.active + progress.terminating if progress.waits_for_termination else progress.active


def shortfall(progress: JobProgress) -> int:
    return max(_wanted(progress) - len(_counted_as_running(progress)), 0)


def indexes_to_start(progress: JobProgress, now: float) -> Iterator[int]:
    """The indexes that need a pod, lowest first. An index that is backing off is skipped."""
    backing_off = Indexes.of(index for index, pod in progress.last_tries.items() if index_retry_time(pod) > now)
    running = Indexes.of(progress.by_index(_counted_as_running(progress)))
    taken = progress.completed_indexes | progress.failed_indexes | running | backing_off
    return taken.missing_below(progress.job.spec.completions or 0)


def failure_annotations(progress: JobProgress, index: int) -> dict[str, str]:
    """The annotations that tell the next pod of an index how many earlier pods failed."""
    if progress.job.spec.backoff_limit_per_index is None:
        return {}
    counted = ignored = 0
    if last_try := progress.last_tries.get(index):
        counted, ignored = failures_before(last_try)
        counted, ignored = (counted + 1, ignored) if progress.counts_against(last_try) else (counted, ignored + 1)
    return {COUNTED_FAILURES: str(counted)} | ({IGNORED_FAILURES: str(ignored)} if ignored else {})
