"""Whether a Job has succeeded or failed. It finishes later, when its pods have stopped and been counted."""

from typing import NamedTuple

from minikube_py.api.types.batch_v1 import Job

from .census import Census
from .failure_policy import ruling_on
from .indexes import Indexes

SUCCESS, FAILURE = "SuccessCriteriaMet", "FailureTarget"


class Verdict(NamedTuple):
    type: str
    reason: str
    message: str

    @property
    def final_type(self) -> str:
        return "Complete" if self.type == SUCCESS else "Failed"


def verdict_on(census: Census, *, is_overdue: bool) -> Verdict | None:
    """One that has been given stands. Otherwise a failure comes before a success."""
    return _given(census.job) or _failure(census, is_overdue) or _index_failure(census) or _success(census)


def _given(job: Job) -> Verdict | None:
    for each in job.status.conditions:
        if each.type in (SUCCESS, FAILURE) and each.status == "True":
            return Verdict(each.type, each.reason, each.message)
    return None


def _failure(census: Census, is_overdue: bool) -> Verdict | None:
    for pod in census.failures:
        if (ruling := ruling_on(pod, census.job)).action == "FailJob":
            return Verdict(FAILURE, "PodFailurePolicy", ruling.message)
    limit = census.job.spec.backoff_limit or 0
    if census.failed > limit or _restarts(census) >= max(limit, 1):
        return Verdict(FAILURE, "BackoffLimitExceeded", "Job has reached the specified backoff limit")
    if is_overdue:
        return Verdict(FAILURE, "DeadlineExceeded", "Job was active longer than specified deadline")
    return None


def _restarts(census: Census) -> int:
    if census.job.spec.template.spec.restart_policy != "OnFailure":
        return 0
    return sum(
        container.restart_count
        for pod in census.active + census.terminating
        for container in pod.status.init_container_statuses + pod.status.container_statuses
    )


def _index_failure(census: Census) -> Verdict | None:
    spec, failed = census.job.spec, len(census.failed_indexes)
    if spec.max_failed_indexes is not None and failed > spec.max_failed_indexes:
        message = "Job has exceeded the specified maximal number of failed indexes"
        return Verdict(FAILURE, "MaxFailedIndexesExceeded", message)
    if failed and failed + census.succeeded >= (spec.completions or 0):
        return Verdict(FAILURE, "FailedIndexes", "Job has failed indexes")
    return None


def _success(census: Census) -> Verdict | None:
    spec, completed = census.job.spec, census.completed_indexes
    for position, rule in enumerate(spec.success_policy.rules if spec.success_policy and completed else ()):
        listed = Indexes.parse(rule.succeeded_indexes, spec.completions or 0)
        reached = len(completed) if rule.succeeded_indexes is None else completed.count_shared(listed)
        if reached and reached >= (len(listed) if rule.succeeded_count is None else rule.succeeded_count):
            return Verdict(SUCCESS, "SuccessPolicy", f"Matched rules at index {position}")
    # Without `completions` the pods share a work queue, and one success means that it is empty.
    if not census.active and census.succeeded >= (1 if spec.completions is None else spec.completions):
        return Verdict(SUCCESS, "CompletionsReached", "Reached expected number of succeeded pods")
    return None
