"""What a Job's `podFailurePolicy` makes of a failed pod."""

from typing import NamedTuple

from minikube_py.api.types.batch_v1 import Job, PodFailurePolicyRule
from minikube_py.api.types.core_v1 import Pod


class Ruling(NamedTuple):
    action: str  # Count, Ignore, FailIndex or FailJob.
    message: str = ""


def ruling_on(pod: Pod, job: Job) -> Ruling:
    """The first rule that matches decides."""
    policy = job.spec.pod_failure_policy
    for position, rule in enumerate(policy.rules if policy else ()):
        if match := _exit_code_match(rule, pod) or _condition_match(rule, pod):
            return Ruling(rule.action, f"{match} matching {rule.action} rule at index {position}")
    return Ruling("Count")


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
