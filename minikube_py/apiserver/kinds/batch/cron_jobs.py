"""CronJobs."""

import re
from collections.abc import Sequence
from functools import cache
from zoneinfo import available_timezones

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.times import duration_nanos
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.cron import MACROS, parse_fields
from minikube_py.api.types.batch_v1 import CronJob, CronJobSpec
from minikube_py.apiserver.encoding.tables import AGE, NONE, Age, Column
from minikube_py.apiserver.kinds.batch.job_spec import job_spec_errors, job_spec_warnings, with_null_rules
from minikube_py.apiserver.kinds.core import workloads
from minikube_py.apiserver.kinds.core.pods.feature_gates import template_without_gated_fields
from minikube_py.apiserver.kinds.core.pods.warnings import name_warnings, template_warnings
from minikube_py.apiserver.kinds.shared import count_errors
from minikube_py.apiserver.kinds.shared.null_lists import ShowsNullLists
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.subresources import StatusSubresource

_LONGEST_NAME = 52  # A Job's name adds 11 characters, and must fit in a label.

_time_zones = cache(available_timezones)

constant_defaults(
    CronJobSpec, concurrency_policy="Allow", suspend=False, successful_jobs_history_limit=3, failed_jobs_history_limit=1
)


def _last_schedule(cron_job: CronJob) -> str | Age:
    return Age(last) if (last := cron_job.status.last_schedule_time) else NONE


class CronJobs(workloads.Workload[CronJob], ShowsNullLists[CronJob]):
    type = CronJob
    subresources = (StatusSubresource(),)
    columns = (
        Column("Schedule", lambda each: each.spec.schedule),
        Column("Timezone", lambda each: each.spec.time_zone or NONE),
        Column("Suspend", lambda each: str(each.spec.suspend), "boolean"),
        Column("Active", lambda each: len(each.status.active), "integer"),
        Column("Last Schedule", _last_schedule),
        AGE,
        *workloads.template_columns(lambda each: each.spec.job_template.spec.template),
        Column("Selector", lambda each: workloads.format_selector(each.spec.job_template.spec.selector), wide=True),
    )

    def with_nulls(self, obj: CronJob) -> CronJob:
        job = obj.spec.job_template
        return replace(obj, spec=replace(obj.spec, job_template=replace(job, spec=with_null_rules(job.spec))))

    def without_gated_fields(self, cron_job: CronJob) -> CronJob:
        job = cron_job.spec.job_template
        job = replace(job, spec=replace(job.spec, template=template_without_gated_fields(job.spec.template)))
        return replace(cron_job, spec=replace(cron_job.spec, job_template=job))

    def validate(self, cron_job: CronJob) -> Errors:
        spec, job, path = cron_job.spec, cron_job.spec.job_template.spec, "spec.jobTemplate.spec"
        yield from _schedule_errors(spec.schedule)
        yield from check.non_negative("spec.startingDeadlineSeconds", spec.starting_deadline_seconds)
        if spec.time_zone is not None and (fault := _time_zone_fault(spec.time_zone)):
            yield check.invalid("spec.timeZone", spec.time_zone, fault)
        yield from check.one_of("spec.concurrencyPolicy", spec.concurrency_policy, ("Allow", "Forbid", "Replace"))
        yield from job_spec_errors(path, job)
        if job.selector is not None:
            yield check.invalid(f"{path}.selector", job.selector, "`selector` will be auto-generated")
        if job.manual_selector:
            yield check.unsupported(f"{path}.manualSelector", True, ("nil", "false"))
        yield from count_errors("spec", spec, "successfulJobsHistoryLimit", "failedJobsHistoryLimit")

    def validate_create(self, cron_job: CronJob) -> Errors:
        if len(name := cron_job.metadata.name) > _LONGEST_NAME:
            yield check.invalid("metadata.name", name, f"must be no more than {_LONGEST_NAME} characters")

    def warnings(self, cron_job: CronJob) -> Sequence[str]:
        job, path = cron_job.spec.job_template.spec, "spec.jobTemplate.spec"
        about_job = *template_warnings(job.template, f"{path}.template"), *job_spec_warnings(path, job)
        return (*name_warnings(cron_job, "Pod names and hostnames"), *about_job)


def _schedule_errors(schedule: str) -> Errors:
    if not schedule:
        yield check.required("spec.schedule")
        return
    if "TZ" in schedule:
        why = "cannot use TZ or CRON_TZ in schedule, use timeZone field instead"
        yield check.invalid("spec.schedule", schedule, why)
    times = re.sub(r"^(CRON_)?TZ=\S* +", "", schedule)
    if fault := _descriptor_fault(times) if times.startswith("@") else _fields_fault(times):
        yield check.invalid("spec.schedule", schedule, fault)


def _descriptor_fault(schedule: str) -> str:
    if not schedule.startswith("@every "):
        return "" if schedule in MACROS else f"unrecognized descriptor: {schedule}"
    try:
        duration_nanos(schedule.removeprefix("@every "))
    except ValueError as error:
        return f"failed to parse duration {schedule}: {error}"
    return ""


def _fields_fault(schedule: str) -> str:
    try:
        parse_fields(schedule)
    except ValueError as error:
        return str(error)
    return ""


def _time_zone_fault(zone: str) -> str:
    if not zone:
        return "timeZone must be nil or non-empty string"
    if zone.lower() == "local":
        return "timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones"
    return "" if zone in _time_zones() else f"unknown time zone {zone}"
