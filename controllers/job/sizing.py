"""Which pods a running Job has too many of, and which it lacks."""

from collections.abc import Iterator

from minikube_py.api.types.core_v1 import Pod

from ..shared.pod_order import cheapest_to_lose
from .backoff import index_retry_time
from .census import Census
from .indexes import Indexes
from .pods import COUNTED_FAILURES, IGNORED_FAILURES, failures_before


def _wanted(census: Census) -> int:
    spec = census.job.spec
    parallelism = 0 if spec.suspend else spec.parallelism or 0
    if spec.completions is not None:
        return max(min(parallelism, spec.completions - census.succeeded), 0)
    # Once a work queue is empty, the pods that are left finish what they have taken.
    return len(census.active) if census.succeeded and not spec.suspend else parallelism


def surplus(census: Census, now: float) -> list[Pod]:
    wanted = _wanted(census)
    if len(census.active) <= wanted and not census.is_indexed:
        return []
    pods = cheapest_to_lose(census.active, (), now)
    useful = {pod.key for pod in (census.by_index(pods).values() if census.is_indexed else pods)}
    pods.sort(key=lambda pod: pod.key in useful)
    return pods[: len(pods) - min(wanted, len(useful))]


def _holding_places(census: Census) -> list[Pod]:
    return census.active + census.terminating if census.waits_for_termination else census.active


def shortfall(census: Census) -> int:
    return max(_wanted(census) - len(_holding_places(census)), 0)


def indexes_to_start(census: Census, now: float) -> Iterator[int]:
    """Lowest first. One that is backing off gives its turn to the next."""
    resting = Indexes.of(index for index, pod in census.last_tries.items() if index_retry_time(pod) > now)
    running = Indexes.of(census.by_index(_holding_places(census)))
    taken = census.completed_indexes | census.failed_indexes | running | resting
    return taken.missing_below(census.job.spec.completions or 0)


def failure_annotations(census: Census, index: int) -> dict[str, str]:
    """What the next pod of that index is to say about those before it."""
    if census.job.spec.backoff_limit_per_index is None:
        return {}
    counted = ignored = 0
    if last_try := census.last_tries.get(index):
        counted, ignored = failures_before(last_try)
        counted, ignored = (counted + 1, ignored) if census.counts_against(last_try) else (counted, ignored + 1)
    return {COUNTED_FAILURES: str(counted)} | ({IGNORED_FAILURES: str(ignored)} if ignored else {})
