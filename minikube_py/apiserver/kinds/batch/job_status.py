"""The rules that a Job's status keeps, whichever controller writes it."""

from collections.abc import Iterator
from contextlib import suppress

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.jobs import parse_indexes
from minikube_py.api.types.batch_v1 import Job, JobStatus
from minikube_py.apiserver.kinds.shared import count_errors, indexed, invalid_as_a_whole, repeats

_FINAL = ("Complete", "Failed", "FailureTarget", "SuccessCriteriaMet")
_EXCLUSIVE = {
    ("Complete", "Failed"): "cannot set Complete=True and Failed=true conditions",
    ("Complete", "FailureTarget"): "cannot set Complete=True and FailureTarget=true conditions",
    ("SuccessCriteriaMet", "Failed"): "cannot set SuccessCriteriaMet=True and Failed=true conditions",
    ("SuccessCriteriaMet", "FailureTarget"): "cannot set SuccessCriteriaMet=True and FailureTarget=true conditions",
}
_PRECEDED_BY = {"Failed": "FailureTarget", "Complete": "SuccessCriteriaMet"}


def job_status_errors(old: Job, new: Job) -> Errors:
    was, now = old.status, new.status
    yield from count_errors("status", now, "active", "succeeded", "failed", "ready", "terminating")
    yield from _uncounted(now)
    yield from _conditions(_holding(was), _holding(now))
    if new.spec.success_policy and _holding(now) & {"Complete", "SuccessCriteriaMet"} == {"Complete"}:
        why = "cannot set Complete=True for Job with SuccessPolicy unless SuccessCriteriaMet=True"
        yield invalid_as_a_whole("status.conditions", why)
    yield from _times(new, was)
    yield from _indexes(new, was)
    if now.ready is not None and now.ready > now.active:
        yield check.invalid("status.ready", now.ready, "cannot set more ready pods than active")
    if now.failed < was.failed:
        yield check.invalid("status.failed", now.failed, "cannot decrease the failed counter")
    is_elastic = new.spec.completion_mode == "Indexed" and new.spec.completions == new.spec.parallelism
    if now.succeeded < was.succeeded and not is_elastic:
        yield check.invalid("status.succeeded", now.succeeded, "cannot decrease the succeeded counter")
    if _holding(now) & {"Complete", "Failed"}:
        yield from _finished(new)


def _holding(status: JobStatus) -> set[str]:
    return {each.type for each in status.conditions if each.status == "True"}


def _uncounted(status: JobStatus) -> Errors:
    seen: set[str] = set()
    for outcome in ("succeeded", "failed"):
        uids = getattr(status.uncounted_terminated_pods, outcome, ())
        for at, uid in indexed(f"status.uncountedTerminatedPods.{outcome}", uids):
            if not uid:
                yield check.invalid(at, uid, "must not be empty")
            elif repeats(uid, seen):
                yield check.duplicate(at, uid)


def _conditions(before: set[str], after: set[str]) -> Errors:
    complaints = [
        *(why for pair, why in _EXCLUSIVE.items() if set(pair) <= after),
        *(
            f"cannot set {kind}=True condition without the {earlier}=true condition"
            for kind, earlier in _PRECEDED_BY.items()
            if kind in after and earlier not in after
        ),
        *(
            f"cannot disable the {'terminal ' * (kind != 'SuccessCriteriaMet')}{kind}=True condition"
            for kind in _FINAL
            if kind in before - after
        ),
    ]
    return [invalid_as_a_whole("status.conditions", why) for why in complaints]


def _times(job: Job, was: JobStatus) -> Errors:
    started, completed = job.status.start_time, job.status.completion_time
    is_complete, path = "Complete" in _holding(job.status), "status.completionTime"
    if completed and not is_complete:
        yield check.invalid(path, completed, "cannot set completionTime when there is no Complete=True condition")
    if is_complete and not completed:
        yield check.required(path, "completionTime is required for Complete jobs")
    if completed and started and completed < started:
        yield check.invalid(path, completed, "must be equal to or after `startTime`")
    if was.completion_time and completed and completed != was.completion_time:
        yield check.invalid(path, completed, "field is immutable")
    if was.start_time and started != was.start_time and not job.spec.suspend and not _is_resuming(was, job.status):
        yield check.required("status.startTime", "startTime cannot be removed for unsuspended job")


def _is_resuming(was: JobStatus, now: JobStatus) -> bool:
    return "Suspended" in _holding(was) - _holding(now)


def _indexes(job: Job, was: JobStatus) -> Errors:
    spec, now = job.spec, job.status
    if (now.completed_indexes, now.failed_indexes) == (was.completed_indexes, was.failed_indexes):
        return
    if now.completed_indexes and spec.completion_mode != "Indexed":
        yield check.invalid(
            "status.completedIndexes",
            now.completed_indexes,
            "cannot set non-empty completedIndexes when non-indexed completion mode",
        )
    if now.failed_indexes is not None and spec.backoff_limit_per_index is None:
        yield check.invalid(
            "status.failedIndexes",
            now.failed_indexes,
            "cannot set non-null failedIndexes when backoffLimitPerIndex is null",
        )
    if spec.completions is None:
        return
    failed = now.failed_indexes if spec.backoff_limit_per_index is not None else None
    for field, text in (("completedIndexes", now.completed_indexes), ("failedIndexes", failed)):
        try:
            parse_indexes(text or "", spec.completions)
        except ValueError as error:
            yield check.invalid(f"status.{field}", text, f"error parsing {field}: {error}")
    # Each list is read in its own order, as in Kubernetes, so one that is out of order may hide an overlap.
    completed, lost = (_runs(each, spec.completions) for each in (now.completed_indexes, now.failed_indexes))
    one, other = next(completed, None), next(lost, None)
    while one and other:
        if one.stop <= other.start:
            one = next(completed, None)
        elif other.stop <= one.start:
            other = next(lost, None)
        else:
            why = f"failedIndexes and completedIndexes overlap at index: {max(one.start, other.start)}"
            yield check.invalid("status.failedIndexes", now.failed_indexes, why)
            return


def _runs(text: str | None, completions: int) -> Iterator[range]:
    """Each run of indexes that is valid in itself."""
    for fragment in (text or "").split(","):
        with suppress(ValueError):
            yield from parse_indexes(fragment, completions)


def _finished(job: Job) -> Errors:
    status, uncounted = job.status, job.status.uncounted_terminated_pods
    if status.active > 0:
        yield check.invalid("status.active", status.active, "active>0 is invalid for finished job")
    if not status.start_time and not (job.spec.suspend and job.spec.completions == 0):
        yield check.required("status.startTime", "startTime is required for finished job")
    if uncounted and (uncounted.succeeded or uncounted.failed):
        yield check.invalid("status.uncountedTerminatedPods", uncounted, "must be empty for finished job")
    if (status.terminating or 0) > 0:
        yield check.invalid("status.terminating", status.terminating, "terminating>0 is invalid for finished job")
