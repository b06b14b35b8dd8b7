"""The CronJob controller: it starts Jobs when they are due, tracks them, and keeps the last few."""

import math
from contextlib import suppress
from datetime import datetime

from minikube_py.api import AlreadyExists, ApiError, Key, NotFound, Time, controller_of, replace
from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.rules.cron import Schedule
from minikube_py.api.rules.jobs import final_condition
from minikube_py.api.types.batch_v1 import CronJob, CronJobStatus, Job
from minikube_py.runtime import Manager, by_controller, save_changes
from minikube_py.runtime.events import object_reference
from minikube_py.runtime.tasks import together

from .shared.base import Loop, is_namespace_terminating, owned_metadata

SCHEDULED_TIMESTAMP = "batch.kubernetes.io/cronjob-scheduled-timestamp"
MANY_MISSED = 100


class CronJobController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "cronjob-controller")
        self._cron_jobs = manager.informer(CronJob)
        self._jobs = manager.informer(Job)
        self._by_controller = self._jobs.index(by_controller)
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._cron_jobs)
        self._controller.owns(self._jobs, CronJob)

    async def reconcile(self, key: Key) -> None:
        if (cron_job := self._cron_jobs.get(key)) is None:
            return
        jobs = list(self._by_controller[key.namespace, cron_job.metadata.uid])
        status, failure = self._observe_jobs(cron_job, jobs), None
        try:
            if not (cron_job.is_deleting or cron_job.spec.suspend):
                status = await self._start_what_is_due(cron_job, status)
        except ApiError as error:
            failure = None if is_namespace_terminating(error) else error
        await save_changes(self.client, cron_job, replace(cron_job, status=status), subresource="status")
        # Old Jobs are deleted only after the status has recorded their results.
        await together(self._delete(cron_job, job.metadata.name, job.metadata.uid) for job in _too_old(cron_job, jobs))
        if failure:
            raise failure

    def _observe_jobs(self, cron_job: CronJob, jobs: list[Job]) -> CronJobStatus:
        status, active = cron_job.status, []
        for each in status.active:
            job = self._jobs.get(Key(cron_job.metadata.namespace, each.name))
            if job is None or job.metadata.uid != each.uid:
                self.events.normal(cron_job, "MissingJob", f"Active job went missing: {each.name}")
            elif final := final_condition(job):
                message = f"Saw completed job: {each.name}, condition: {final.type}"
                self.events.normal(cron_job, "SawCompletedJob", message)
            else:
                active.append(each)
        known = {each.uid for each in active}
        for job in jobs:
            if job.metadata.uid not in known and not final_condition(job):
                message = f"Saw a job that the controller did not create or forgot: {job.metadata.name}"
                self.events.warning(cron_job, "UnexpectedJob", message)
        successes = filter(None, (status.last_successful_time, *(job.status.completion_time for job in jobs)))
        return replace(status, active=tuple(active), last_successful_time=max(successes, default=None))

    async def _start_what_is_due(self, cron_job: CronJob, status: CronJobStatus) -> CronJobStatus:
        spec, now = cron_job.spec, self.clock.now()
        schedule = Schedule(spec.schedule, spec.time_zone)
        last = status.last_schedule_time or cron_job.metadata.creation_timestamp
        since = last.epoch if last else now
        if (upcoming := schedule.next_after(schedule.latest(since, now) or since)) < math.inf:
            self._controller.queue.add_after(cron_job.key, upcoming - now)
        if spec.starting_deadline_seconds is not None:
            # As in Kubernetes, `@every` then counts from here, and never fires if it is longer than the deadline.
            since = max(since, math.floor(now) - spec.starting_deadline_seconds)
        if (due := schedule.latest(since, now)) is None:
            return status
        if _has_missed_many(schedule, since, now):
            message = f"too many missed start times: over {MANY_MISSED}, of which only the latest is made up"
            self.events.warning(cron_job, "TooManyMissedTimes", message)
        job = _job_for(cron_job, datetime.fromtimestamp(due, schedule.zone))
        if any(each.name == job.metadata.name for each in status.active):
            return status
        if status.active and spec.concurrency_policy == "Forbid":
            message = "Not starting job because prior execution is running and concurrency policy is Forbid"
            self.events.normal(cron_job, "JobAlreadyActive", message)
            return status
        if spec.concurrency_policy == "Replace":
            await together(self._delete(cron_job, each.name, each.uid) for each in status.active)
            status = replace(status, active=())
        if (made := await self._create(cron_job, job)) is None:
            return status
        return replace(status, active=(*status.active, object_reference(made)), last_schedule_time=Time.at(due))

    async def _create(self, cron_job: CronJob, job: Job) -> Job | None:
        """Creates a run's Job. The name comes from the scheduled time, so a restart cannot create the run twice."""
        try:
            with self.warning_on_failure(cron_job, "FailedCreate", "Error creating job: ", unless=(AlreadyExists,)):
                made = await self.client.create(job)
        except AlreadyExists:
            found = await self.client.get(Job, job.metadata.name, job.metadata.namespace)
            owner = controller_of(found)
            return found if owner and owner.uid == cron_job.metadata.uid else None
        self.events.normal(cron_job, "SuccessfulCreate", f"Created job {job.metadata.name}")
        return made

    async def _delete(self, cron_job: CronJob, name: str, uid: str) -> None:
        with self.warning_on_failure(cron_job, "FailedDelete", "Error deleting job: "), suppress(NotFound):
            await self.client.delete(Job, name, cron_job.metadata.namespace, uid=uid, propagation="Background")
            self.events.normal(cron_job, "SuccessfulDelete", f"Deleted job {name}")


def _has_missed_many(schedule: Schedule, since: float, now: float) -> bool:
    """Whether over `MANY_MISSED` runs were missed, as estimated from the gap between the first two."""
    first = schedule.next_after(since)
    return first < now and now - first >= MANY_MISSED * (schedule.next_after(first) - first)


def _job_for(cron_job: CronJob, due: datetime) -> Job:
    template = cron_job.spec.job_template
    name = f"{cron_job.metadata.name}-{int(due.timestamp()) // 60}"
    annotations = template.metadata.annotations | {SCHEDULED_TIMESTAMP: due.isoformat().replace("+00:00", "Z")}
    metadata = owned_metadata(cron_job, name, labels=template.metadata.labels, annotations=annotations)
    return Job(metadata=metadata, spec=template.spec)


def _too_old(cron_job: CronJob, jobs: list[Job]) -> list[Job]:
    spec = cron_job.spec
    limits = {"Complete": spec.successful_jobs_history_limit, "Failed": spec.failed_jobs_history_limit}
    newest_first = sorted(jobs, key=lambda job: (job.status.start_time or "", job.metadata.name), reverse=True)
    return [
        job
        for outcome, limit in limits.items()
        if limit is not None
        for job in [each for each in newest_first if condition_holds(each.status.conditions, outcome)][limit:]
        if not job.is_deleting
    ]
