"""A Job's pods: the finalizer and annotations that they get, and what `podFailurePolicy` says of a failed one."""

from random import Random
from typing import NamedTuple

from minikube_py.api import replace, with_metadata
from minikube_py.api.meta.names import generate_name
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.types.batch_v1 import Job, PodFailurePolicyRule
from minikube_py.api.types.core_v1 import Container, EnvVar, EnvVarSource, ObjectFieldSelector, Pod

TRACKING_FINALIZER = "batch.kubernetes.io/job-tracking"
INDEX = "batch.kubernetes.io/job-completion-index"
# With `backoffLimitPerIndex`, these annotations count the failed earlier pods of the same index.
COUNTED_FAILURES = "batch.kubernetes.io/job-index-failure-count"
IGNORED_FAILURES = "batch.kubernetes.io/job-index-ignored-failure-count"

_LONGEST_PREFIX = 58
_INDEX_VARIABLE = EnvVar(
    name="JOB_COMPLETION_INDEX",
    value_from=EnvVarSource(field_ref=ObjectFieldSelector(field_path=f"metadata.labels['{INDEX}']")),
)


def is_tracked(pod: Pod) -> bool:
    return TRACKING_FINALIZER in pod.metadata.finalizers


def tracked(pod: Pod) -> Pod:
    return pod if is_tracked(pod) else with_metadata(pod, finalizers=(*pod.metadata.finalizers, TRACKING_FINALIZER))


def number_in(pod: Pod, annotation: str) -> int | None:
    text = pod.metadata.annotations.get(annotation, "")
    return int(text) if text.isdecimal() and len(text) <= 10 else None


def failures_before(pod: Pod) -> tuple[int, int]:
    """How many earlier pods of its index were counted as failed, and how many were ignored."""
    return number_in(pod, COUNTED_FAILURES) or 0, number_in(pod, IGNORED_FAILURES) or 0


def finish_time(pod: Pod) -> float:
    """When the pod ended or was deleted, as nearly as its fields tell."""
    meta, status = pod.metadata, pod.status
    ends = [each.state.terminated and each.state.terminated.finished_at for each in status.container_statuses]
    if ends and all(ends):
        return max(end.epoch for end in ends if end)
    if meta.deletion_timestamp:
        return meta.deletion_timestamp.epoch - (meta.deletion_grace_period_seconds or 0)
    ready = find_condition(status.conditions, "Ready")
    moment = (ready and ready.status == "False" and ready.last_transition_time) or meta.creation_timestamp
    return moment.epoch if moment else 0


def with_index(pod: Pod, job: Job, index: int, annotations: dict[str, str], random: Random) -> Pod:
    suffix = f"-{index}-"
    prefix = job.metadata.name[: _LONGEST_PREFIX - len(suffix)] + suffix
    spec = replace(
        pod.spec,
        hostname=f"{job.metadata.name}-{index}",
        containers=tuple(map(_with_index_variable, pod.spec.containers)),
        init_containers=tuple(map(_with_index_variable, pod.spec.init_containers)),
    )
    return with_metadata(
        replace(pod, spec=spec),
        name=generate_name(prefix, random),
        generate_name=prefix,
        labels=pod.metadata.labels | {INDEX: str(index)},
        annotations=pod.metadata.annotations | annotations | {INDEX: str(index)},
    )


def _with_index_variable(container: Container) -> Container:
    if any(each.name == _INDEX_VARIABLE.name for each in container.env):
        return container
    return replace(container, env=(*container.env, _INDEX_VARIABLE))


class PolicyMatch(NamedTuple):
    action: str  # Count, Ignore, FailIndex or FailJob.
    message: str = ""


def policy_match(pod: Pod, job: Job) -> PolicyMatch:
    """The action of the first `podFailurePolicy` rule that matches the pod."""
    policy = job.spec.pod_failure_policy
    for position, rule in enumerate(policy.rules if policy else ()):
        if match := _exit_code_match(rule, pod) or _condition_match(rule, pod):
            return PolicyMatch(rule.action, f"{match} matching {rule.action} rule at index {position}")
    return PolicyMatch("Count")


def _exit_code_match(rule: PodFailurePolicyRule, pod: Pod) -> str:
    if (wanted := rule.on_exit_codes) is None:
        return ""
    for container in pod.status.container_statuses + pod.status.init_container_statuses:
        code = ended.exit_code if (ended := container.state.terminated) else 0
        is_meant = wanted.container_name in (None, container.name)
        if code and is_meant and (code in wanted.values) == (wanted.operator == "In"):
            return f"Container {container.name} for pod {pod.key} failed with exit code {code}"
    return ""


def _condition_match(rule: PodFailurePolicyRule, pod: Pod) -> str:
    for condition in pod.status.conditions:
        if any((each.type, each.status) == (condition.type, condition.status) for each in rule.on_pod_conditions):
            return f"Pod {pod.key} has condition {condition.type}"
    return ""
