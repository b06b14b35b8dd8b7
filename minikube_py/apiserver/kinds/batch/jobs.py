"""Jobs."""

from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.quantity import equivalent
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.meta.times import format_age
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.jobs import job_status
from minikube_py.api.types.batch_v1 import Job, JobSpec, PodFailurePolicyOnPodConditionsPattern
from minikube_py.api.types.core_v1 import Affinity, PodTemplateSpec
from minikube_py.api.types.meta_v1 import LabelSelector
from minikube_py.apiserver.encoding.tables import AGE, Age, Column
from minikube_py.apiserver.kinds.batch.job_spec import job_spec_errors, job_spec_warnings, with_null_rules
from minikube_py.apiserver.kinds.batch.job_status import job_status_errors
from minikube_py.apiserver.kinds.core import workloads
from minikube_py.apiserver.kinds.shared import INT32_MAX, by_json_name
from minikube_py.apiserver.kinds.shared.null_lists import ShowsNullLists
from minikube_py.apiserver.registry.defaults import constant_defaults, defaults_for, fill
from minikube_py.apiserver.registry.strategy import RequestContext
from minikube_py.apiserver.registry.subresources import StatusSubresource

_NAME_LABEL = "batch.kubernetes.io/job-name"
_UID_LABEL = "batch.kubernetes.io/controller-uid"
_FIXED_FIELDS = ("selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy")

constant_defaults(PodFailurePolicyOnPodConditionsPattern, status="True")


@defaults_for(Job)
def _job(job: Job) -> Job:
    """Applies a Job's defaults, which a CronJob's template does not get."""
    spec = job.spec
    spec = fill(
        spec,
        completions=1 if spec.parallelism is None else None,
        parallelism=1,
        backoff_limit=6 if spec.backoff_limit_per_index is None else INT32_MAX,
        completion_mode="NonIndexed",
        suspend=False,
        manual_selector=False,
        pod_replacement_policy="Failed" if spec.pod_failure_policy else "TerminatingOrFailed",
    )
    return replace(job, spec=spec)


def _completions(job: Job) -> str:
    if job.spec.completions is not None:
        return f"{job.status.succeeded}/{job.spec.completions}"
    parallelism = job.spec.parallelism or 0
    return f"{job.status.succeeded}/1" + (f" of {parallelism}" if parallelism > 1 else "")


def _duration(job: Job) -> str | Age:
    started, completed = job.status.start_time, job.status.completion_time
    if not started:
        return ""
    return format_age(completed.epoch - started.epoch) if completed else Age(started)


class Jobs(workloads.Workload[Job], ShowsNullLists[Job]):
    type = Job
    subresources = (StatusSubresource(),)
    columns = (
        Column("Status", lambda job: job_status(job)),
        Column("Completions", _completions),
        Column("Duration", _duration),
        AGE,
        *workloads.TEMPLATE_COLUMNS,
    )
    selectable_fields = {"status.successful": lambda job: str(job.status.succeeded)}
    default_propagation = "Orphan"
    propagation_warning = (
        "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove them "
        "or set propagationPolicy=Orphan to suppress this warning"
    )

    def with_nulls(self, obj: Job) -> Job:
        return replace(obj, spec=with_null_rules(obj.spec))

    def default(self, job: Job) -> Job:
        job = super().default(job)
        return replace(job, metadata=fill(job.metadata, labels=job.spec.template.metadata.labels))

    def prepare_create(self, job: Job, ctx: RequestContext) -> Job:
        job = super().prepare_create(job, ctx)
        if job.spec.manual_selector:
            return job
        spec, template = job.spec, job.spec.template
        labels = _generated_labels(job) | template.metadata.labels
        selector = spec.selector or LabelSelector()
        spec = replace(
            spec,
            selector=replace(selector, match_labels={_UID_LABEL: job.metadata.uid} | selector.match_labels),
            template=replace(template, metadata=replace(template.metadata, labels=labels)),
        )
        # A Job that took its template's labels by default gets the generated ones too.
        is_mirrored = job.metadata.labels is template.metadata.labels
        if not job.metadata.labels and names.label_value(job.metadata.name):
            is_mirrored = False  # Kubernetes adds these after validation, so a bad name is no fault of theirs.
        return replace(job, spec=spec, metadata=replace(job.metadata, labels=labels) if is_mirrored else job.metadata)

    def validate(self, job: Job) -> Errors:
        spec = job.spec
        yield from job_spec_errors("spec", spec)
        if spec.selector is None:
            yield check.required("spec.selector")
        yield from check.label_selector("spec.selector", spec.selector)
        if workloads.is_valid_selector(spec.selector):
            yield from workloads.selection_errors("spec.template", Selector.of(spec.selector), spec.template)

    def validate_create(self, job: Job) -> Errors:
        spec, name = job.spec, job.metadata.name
        yield from _generated_errors(job)
        last = (spec.completions or 0) - 1
        if spec.completion_mode == "Indexed" and last >= 0 and names.dns_label(host := f"{name}-{last}"):
            why = f"will not able to create pod with invalid DNS label: {host}"
            yield check.invalid("metadata.name", name, why)

    def validate_update(self, old: Job, new: Job) -> Errors:
        if _labelling(new) != _labelling(old):
            had_prefixed = old.spec.template.metadata.labels.keys() >= {_UID_LABEL, _NAME_LABEL}
            yield from _generated_errors(new, with_prefixed=had_prefixed)
        yield from _completion_errors(old.spec, new.spec)
        template = new.spec.template
        if old.spec.suspend and old.status.start_time is None:
            template = _with_placement_of(old.spec.template, template)
        if not equivalent(template, old.spec.template):
            yield check.invalid("spec.template", new.spec.template, "field is immutable")
        was, now = by_json_name(old.spec), by_json_name(new.spec)
        for name in _FIXED_FIELDS:
            yield from check.immutable(f"spec.{name}", was[name], now[name])

    def validate_status(self, old: Job, new: Job) -> Errors:
        return job_status_errors(old, new)

    def warnings(self, job: Job) -> Sequence[str]:
        return (*super().warnings(job), *job_spec_warnings("spec", job.spec))


_labelling = attrgetter("metadata.uid", "spec.template.metadata", "spec.selector", "spec.manual_selector")


def _generated_labels(job: Job) -> dict[str, str]:
    name, uid = job.metadata.name, job.metadata.uid
    return {"controller-uid": uid, "job-name": name, _UID_LABEL: uid, _NAME_LABEL: name}


def _generated_errors(job: Job, *, with_prefixed: bool = True) -> Errors:
    """Checks the labels and the selector that a Job gets unless it has `manualSelector`."""
    spec = job.spec
    generated = {key: value for key, value in _generated_labels(job).items() if with_prefixed or "/" not in key}
    if spec.manual_selector or spec.selector is None:
        return
    labels = spec.template.metadata.labels
    for key, value in generated.items():
        path, why = f"spec.template.metadata.labels[{key}]", f"must be '{value}'"
        if labels.get(key) != value:
            yield check.invalid(path, labels, why) if key in labels else check.required(path, why)
    if workloads.is_valid_selector(spec.selector) and not Selector.of(spec.selector).matches(generated):
        yield check.invalid("spec.selector", spec.selector, "`selector` not auto-generated")


def _completion_errors(old: JobSpec, new: JobSpec) -> Errors:
    if new.completion_mode != "Indexed":
        yield from check.immutable("spec.completions", old.completions, new.completions)
    elif new.completions not in (None, old.completions, new.parallelism):
        why = "can only be modified in tandem with spec.parallelism"
        yield check.invalid("spec.completions", new.completions, why)


def _with_placement_of(old: PodTemplateSpec, new: PodTemplateSpec) -> PodTemplateSpec:
    """Until a suspended Job has started, a queue may choose where it runs."""
    was, now = (replace(each.spec.affinity or Affinity(), node_affinity=None) for each in (old, new))
    spec = replace(
        new.spec,
        affinity=old.spec.affinity if was == now else new.spec.affinity,
        node_selector=old.spec.node_selector,
        tolerations=old.spec.tolerations,
        scheduling_gates=old.spec.scheduling_gates,
    )
    metadata = replace(new.metadata, labels=old.metadata.labels, annotations=old.metadata.annotations)
    return PodTemplateSpec(metadata=metadata, spec=spec)
