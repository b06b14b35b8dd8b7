"""Whether a Job has succeeded or failed. It finishes later, when its pods have stopped and been counted."""

from typing import NamedTuple

from minikube_py.api.types.batch_v1 import Job

from .indexes import Indexes
from .pods import policy_match
from .progress import JobProgress

SUCCESS, FAILURE = "SuccessCriteriaMet", "FailureTarget"


class Outcome(NamedTuple):
    type: str
    reason: str
    message: str

    @property
    def final_type(self) -> str:
        return "Complete" if self.type == SUCCESS else "Failed"


def outcome_of(progress: JobProgress, *, is_overdue: bool) -> Outcome | None:
    """The outcome that the status records, or else a new one. A failure takes precedence over a success."""
    return _recorded(progress.job) or _failure(progress, is_overdue) or _index_failure(progress) or _success(progress)


def _recorded(job: Job) -> Outcome | None:
    for each in job.status.conditions:
        if each.type in (SUCCESS, FAILURE) and each.status == "True":
            return Outcome(each.type, each.reason, each.message)
    return None


def _failure(progress: JobProgress, is_overdue: bool) -> Outcome | None:
    for pod in progress.failures:
        if (matched := policy_match(pod, progress.job)).action == "FailJob":
            return Outcome(FAILURE, "PodFailurePolicy", matched.message)
    limit = progress.job.spec.backoff_limit or 0
    if progress.failed > limit or _restarts(progress) >= max(limit, 1):
        return Outcome(FAILURE, "BackoffLimitExceeded", "Job has reached the specified backoff limit")
    if is_overdue:
        return Outcome(FAILURE, "DeadlineExceeded", "Job was active longer than specified deadline")
    return None


def _restarts(progress: JobProgress) -> int:
    if progress.job.spec.template.spec.restart_policy != "OnFailure":
        return 0
    return sum(
        container.restart_count
        for pod in progress.active + progress.terminating
        for container in pod.status.init_container_statuses + pod.status.container_statuses
    )


def _index_failure(progress: JobProgress) -> Outcome | None:
    spec, failed = progress.job.spec, len(progress.failed_indexes)
    if spec.max_failed_indexes is not None and failed > spec.max_failed_indexes:
        message = "Job has exceeded the specified maximal number of failed indexes"
        return Outcome(FAILURE, "MaxFailedIndexesExceeded", message)
    if failed and failed + progress.succeeded >= (spec.completions or 0):
        return Outcome(FAILURE, "FailedIndexes", "Job has failed indexes")
    return None


def _success(progress: JobProgress) -> Outcome | None:
    spec, completed = progress.job.spec, progress.completed_indexes
    for position, rule in enumerate(spec.success_policy.rules if spec.success_policy and completed else ()):
        listed = Indexes.parse(rule.succeeded_indexes, spec.completions or 0)
        reached = len(completed) if rule.succeeded_indexes is None else completed.count_shared(listed)
        if reached and reached >= (len(listed) if rule.succeeded_count is None else rule.succeeded_count):
            return Outcome(SUCCESS, "SuccessPolicy", f"Matched rules at index {position}")
    # Without `completions` the pods share a work queue, and one success means that it is empty.
    if not progress.active and progress.succeeded >= (1 if spec.completions is None else spec.completions):
        return Outcome(SUCCESS, "CompletionsReached", "Reached expected number of succeeded pods")
    return None
