"""Runs a Job's pods until enough have succeeded or too many have failed."""

from collections.abc import Sequence
from itertools import islice

from minikube_py.api import ApiError, Key, Time, controller_of, replace
from minikube_py.api.meta.objects import condition_holds, with_condition
from minikube_py.api.rules.jobs import final_condition
from minikube_py.api.rules.pods import is_ready
from minikube_py.api.types.batch_v1 import Job, JobCondition, JobStatus
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager, save_changes

from ..shared.base import Loop, is_namespace_terminating, off_loop
from ..shared.census import OwnedPods
from ..shared.pod_control import MOST_AT_ONCE, PodControl
from . import sizing
from .outcome import SUCCESS, Outcome, outcome_of
from .pods import tracked, with_index
from .progress import JobProgress, OpenPods
from .sizing import FailureBackoff, index_retry_time
from .tracking import OrphanPodReleaser, account, is_ours, release


class JobController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "job-controller")
        self._jobs = manager.informer(Job)
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._jobs)
        self._pods = OwnedPods[OpenPods](self, self._controller, self._jobs, manager.informer(Pod), on_adoption=tracked)
        self._control = PodControl(self)
        self._backoffs: dict[str, FailureBackoff] = {}
        self._jobs.on_change(self._forget_backoff)
        OrphanPodReleaser(manager, self)

    async def reconcile(self, key: Key) -> None:
        job = self._jobs.get(key)
        if job is None or not is_ours(job) or final_condition(job):
            self._pods.forget(key)
            return
        backoff = self._backoffs.setdefault(job.metadata.uid, FailureBackoff())
        pods = list((await self._pods.census(job, OpenPods, basis=None)).by_name.values())
        if not all(map(controller_of, pods)):
            return  # Some have just been adopted, which brings another pass.
        progress = await off_loop(len(pods), lambda: JobProgress(job, pods))
        backoff.record(progress)
        deadline = _deadline(job, self.clock.timestamp())
        if outcome := outcome_of(progress, is_overdue=deadline is not None and deadline <= self.clock.now()):
            await self._finish(progress, outcome)
            return
        if deadline is not None:
            self._wake_at(job, deadline)
        await self._run(progress, backoff)

    async def _run(self, progress: JobProgress, backoff: FailureBackoff) -> None:
        job, failure = progress.job, None
        status, counted = account(progress, None)
        started: list[Pod] = []
        stopped: list[Pod] = []
        try:
            if not job.is_deleting:
                started, stopped = await self._resize(progress, backoff)
        except ApiError as error:
            failure = None if is_namespace_terminating(error) else error
        status = _with_suspension(job, _with_pods(status, progress, started, stopped), self.clock.timestamp())
        await self._save(job, status)
        if status.conditions != job.status.conditions:
            reason = "Suspended" if job.spec.suspend else "Resumed"
            self.events.normal(job, reason, f"Job {reason.lower()}")
        await release(self.client, counted)
        if failure:
            raise failure

    async def _resize(self, progress: JobProgress, backoff: FailureBackoff) -> tuple[list[Pod], list[Pod]]:
        """Creates or deletes pods. Returns the pods that were created, and those that were deleted."""
        if surplus := sizing.surplus(progress, self.clock.now())[:MOST_AT_ONCE]:
            # Released first, so that they do not count as failures.
            await release(self.client, surplus)
            await self._control.delete(progress.job, surplus)
            return [], surplus
        pods = self._next_pods(progress, backoff)
        await self._control.create(progress.job, pods)
        return pods, []

    def _next_pods(self, progress: JobProgress, backoff: FailureBackoff) -> list[Pod]:
        job, now = progress.job, self.clock.now()
        if not (count := min(sizing.shortfall(progress), MOST_AT_ONCE)):
            return []
        if job.spec.backoff_limit_per_index is None and backoff.retry_time > now:
            self._wake_at(job, backoff.retry_time)
            return []
        for moment in map(index_retry_time, progress.last_tries.values()):
            if moment > now:
                self._wake_at(job, moment)
        if not progress.is_indexed:
            return [self._new_pod(job) for _ in range(count)]
        return [
            with_index(self._new_pod(job), job, index, sizing.failure_annotations(progress, index), self.random)
            for index in islice(sizing.indexes_to_start(progress, now), count)
        ]

    def _new_pod(self, job: Job) -> Pod:
        return tracked(self._control.from_template(job, job.spec.template))

    async def _finish(self, progress: JobProgress, outcome: Outcome) -> None:
        """Ends a Job. The outcome is stored before any pod is stopped, so that stopping them cannot change it."""
        job, now = progress.job, self.clock.timestamp()
        status, counted = account(progress, outcome)
        status = _with_pods(status, progress)
        if status.start_time is None and not (job.spec.suspend and job.spec.completions == 0):
            status = replace(status, start_time=now)
        if not condition_holds(status.conditions, outcome.type):
            status = _with_condition(status, *outcome, now)
        if progress.active or progress.terminating or progress.tracked:
            await self._save(job, status)
            await release(self.client, counted)
            await self._control.delete(job, progress.active[:MOST_AT_ONCE])
            return
        status = _with_condition(status, outcome.final_type, outcome.reason, outcome.message, now)
        if outcome.type == SUCCESS:
            await self._save(job, replace(status, completion_time=max(now, status.start_time or now)))
            if job.spec.completions is not None and status.succeeded > job.spec.completions:
                why = "Too many succeeded pods running after completion count reached"
                self.events.warning(job, "TooManySucceededPods", why)
            self.events.normal(job, "Completed", "Job completed")
        else:
            await self._save(job, status)
            self.events.warning(job, outcome.reason, outcome.message)

    async def _save(self, job: Job, status: JobStatus) -> None:
        # Guarded, since the counts build on those that were read.
        await save_changes(self.client, job, replace(job, status=status), subresource="status", guarded=True)

    def _wake_at(self, job: Job, moment: float) -> None:
        """Requeues the Job at that time. Unlike a delay that a pass returns, this holds even if the pass fails."""
        self._controller.queue.add_after(job.key, moment - self.clock.now())

    def _forget_backoff(self, old: Job | None, new: Job | None) -> None:
        if old and (new is None or final_condition(new)):
            self._backoffs.pop(old.metadata.uid, None)


def _start_time(job: Job, now: Time) -> Time | None:
    """The Job's `startTime`, which is reset when the Job is resumed."""
    if job.spec.suspend:
        return job.status.start_time
    return now if condition_holds(job.status.conditions, "Suspended") else job.status.start_time or now


def _deadline(job: Job, now: Time) -> float | None:
    start, seconds = _start_time(job, now), job.spec.active_deadline_seconds
    return None if job.spec.suspend or start is None or seconds is None else start.epoch + seconds


def _with_pods(
    status: JobStatus, progress: JobProgress, started: Sequence[Pod] = (), stopped: Sequence[Pod] = ()
) -> JobStatus:
    return replace(
        status,
        active=len(progress.active) + len(started) - len(stopped),
        ready=sum(map(is_ready, progress.active)) - sum(map(is_ready, stopped)),
        terminating=len(progress.terminating) + len(stopped),
    )


def _with_suspension(job: Job, status: JobStatus, now: Time) -> JobStatus:
    status = replace(status, start_time=_start_time(job, now))
    if bool(job.spec.suspend) == condition_holds(status.conditions, "Suspended"):
        return status
    if job.spec.suspend:
        return _with_condition(status, "Suspended", "JobSuspended", "Job suspended", now)
    return _with_condition(status, "Suspended", "JobResumed", "Job resumed", now, holds=False)


def _with_condition(
    status: JobStatus, kind: str, reason: str, message: str, now: Time, *, holds: bool = True
) -> JobStatus:
    condition = JobCondition(
        type=kind, status=str(holds), reason=reason, message=message, last_probe_time=now, last_transition_time=now
    )
    return replace(status, conditions=with_condition(status.conditions, condition))
