"""The spec of a Job, which a CronJob embeds."""

from collections.abc import Iterator

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.jobs import parse_indexes
from minikube_py.api.types import batch_v1 as batch
from minikube_py.api.types.core_v1 import PodSpec
from minikube_py.apiserver.kinds.core.pods.validation.spec import template_errors
from minikube_py.apiserver.kinds.shared import (
    at_most,
    count_errors,
    domain_path_errors,
    indexed,
    invalid_as_a_whole,
    present,
    repeats,
    required_choice,
    short_enough,
)

_COUNTS = (
    "parallelism",
    "completions",
    "activeDeadlineSeconds",
    "backoffLimit",
    "ttlSecondsAfterFinished",
    "backoffLimitPerIndex",
    "maxFailedIndexes",
)
_MANY_INDEXES = 100_000
_LIMIT_WITH_MANY_INDEXES = 10_000
_MOST_RULES = 20
_LONGEST_INDEX_LIST = 64 * 1024


def with_null_rules(spec: batch.JobSpec) -> batch.JobSpec:
    """The spec as it is written, where a failure policy without rules has `null` for them."""
    policy = spec.pod_failure_policy
    return replace(spec, pod_failure_policy=replace(policy, rules=None)) if policy and not policy.rules else spec


def job_spec_errors(path: str, spec: batch.JobSpec) -> Errors:
    yield from count_errors(path, spec, *_COUNTS)
    if spec.max_failed_indexes is not None and spec.backoff_limit_per_index is None:
        yield check.required(f"{path}.backoffLimitPerIndex", "when maxFailedIndexes is specified")
    if spec.managed_by is not None:
        yield from domain_path_errors(f"{path}.managedBy", spec.managed_by)
        yield from short_enough(f"{path}.managedBy", spec.managed_by, 63)
    yield from check.one_of(f"{path}.completionMode", spec.completion_mode, ("NonIndexed", "Indexed"))
    yield from _indexed(path, spec) if spec.completion_mode == "Indexed" else _not_indexed(path, spec)
    if spec.pod_failure_policy:
        yield from _failure_policy(f"{path}.podFailurePolicy.rules", spec.pod_failure_policy, spec)
    replacements = ("Failed",) if spec.pod_failure_policy else ("Failed", "TerminatingOrFailed")
    yield from check.one_of(f"{path}.podReplacementPolicy", spec.pod_replacement_policy, replacements)
    yield from template_errors(spec.template, f"{path}.template")
    at, policy = f"{path}.template.spec.restartPolicy", spec.template.spec.restart_policy
    if policy == "Always":
        yield check.required(at, 'valid values: "OnFailure", "Never"')
    elif policy == "OnFailure" and spec.pod_failure_policy:
        yield check.invalid(at, policy, 'only "Never" is supported when podFailurePolicy is specified')
    else:
        yield from check.one_of(at, policy, ("OnFailure", "Never"))


def job_spec_warnings(path: str, spec: batch.JobSpec) -> Iterator[str]:
    is_large = (spec.completions or 0) > _MANY_INDEXES and (spec.parallelism or 0) > _LIMIT_WITH_MANY_INDEXES
    if is_large and spec.completion_mode == "Indexed":
        yield (
            f"{path}: In Indexed Jobs with a number of completions higher than 10^5 and a parallelism higher than "
            "10^4, Kubernetes might not be able to track completedIndexes when a big number of indexes fail"
        )


def _not_indexed(path: str, spec: batch.JobSpec) -> Errors:
    for name, value in (
        ("backoffLimitPerIndex", spec.backoff_limit_per_index),
        ("maxFailedIndexes", spec.max_failed_indexes),
        ("successPolicy", spec.success_policy),
    ):
        if value is not None and (spec.completion_mode in (None, "NonIndexed") or name == "successPolicy"):
            yield check.invalid(f"{path}.{name}", value, "requires indexed completion mode")


def _indexed(path: str, spec: batch.JobSpec) -> Errors:
    def up_to(name: str, value: int | None, limit: int, when: str = "") -> Errors:
        if value is not None and value > limit:
            yield check.invalid(f"{path}.{name}", value, f"must be less than or equal to {limit}{when}")

    failed = spec.max_failed_indexes
    yield from present(f"{path}.completions", spec.completions is not None, "when completion mode is Indexed")
    yield from up_to("parallelism", spec.parallelism, _MANY_INDEXES, " when completion mode is Indexed")
    if failed is not None and spec.completions is not None and failed > spec.completions:
        yield check.invalid(f"{path}.maxFailedIndexes", failed, "must be less than or equal to completions")
    yield from up_to("maxFailedIndexes", failed, _MANY_INDEXES)
    if (spec.completions or 0) > _MANY_INDEXES and spec.backoff_limit_per_index is not None:
        when = f" when completions are above {_MANY_INDEXES} and used with backoff limit per index"
        yield from present(
            f"{path}.maxFailedIndexes",
            failed is not None,
            f"must be specified when completions is above {_MANY_INDEXES}",
        )
        yield from up_to("parallelism", spec.parallelism, _LIMIT_WITH_MANY_INDEXES, when)
        yield from up_to("maxFailedIndexes", failed, _LIMIT_WITH_MANY_INDEXES, when)
    if spec.success_policy:
        yield from _success_policy(f"{path}.successPolicy.rules", spec.success_policy, spec.completions or 0)


def _failure_policy(path: str, policy: batch.PodFailurePolicy, spec: batch.JobSpec) -> Errors:
    yield from at_most(path, policy.rules, _MOST_RULES)
    actions = ("Count", "FailIndex", "FailJob", "Ignore")
    for at, rule in indexed(path, policy.rules):
        yield from _choice(f"{at}.action", rule.action, actions)
        if rule.action == "FailIndex" and spec.backoff_limit_per_index is None:
            yield check.invalid(f"{at}.action", rule.action, "requires the backoffLimitPerIndex to be set")
        if rule.on_exit_codes:
            yield from _exit_codes(f"{at}.onExitCodes", rule.on_exit_codes, spec.template.spec)
        yield from at_most(f"{at}.onPodConditions", rule.on_pod_conditions, _MOST_RULES)
        for pattern_at, pattern in indexed(f"{at}.onPodConditions", rule.on_pod_conditions):
            yield from check.spelling(f"{pattern_at}.type", pattern.type, names.qualified_name)
            yield from _choice(f"{pattern_at}.status", pattern.status, ("False", "True", "Unknown"))
        if rule.on_exit_codes and rule.on_pod_conditions:
            yield invalid_as_a_whole(at, "specifying both OnExitCodes and OnPodConditions is not supported")
        elif not rule.on_exit_codes and not rule.on_pod_conditions:
            yield invalid_as_a_whole(at, "specifying one of OnExitCodes and OnPodConditions is required")


def _choice(path: str, value: str, supported: tuple[str, ...]) -> Errors:
    return required_choice(path, value, supported, f"valid values: [{' '.join(map(check.shown, supported))}]")


def _exit_codes(path: str, codes: batch.PodFailurePolicyOnExitCodesRequirement, pod: PodSpec) -> Errors:
    yield from _choice(f"{path}.operator", codes.operator, ("In", "NotIn"))
    if codes.container_name not in (None, *(each.name for each in pod.containers + pod.init_containers)):
        why = "must be one of the container or initContainer names in the pod template"
        yield check.invalid(f"{path}.containerName", codes.container_name, why)
    if not codes.values:
        yield check.invalid(f"{path}.values", None, "at least one value is required")
    yield from at_most(f"{path}.values", codes.values, 255)
    seen: set[int] = set()
    for at, code in indexed(f"{path}.values", codes.values):
        if codes.operator == "In" and code == 0:
            yield check.invalid(at, code, "must not be 0 for the In operator")
        if repeats(code, seen):
            yield check.duplicate(at, code)
    if list(codes.values) != sorted(codes.values):
        yield check.invalid(f"{path}.values", codes.values, "must be ordered")


def _success_policy(path: str, policy: batch.SuccessPolicy, completions: int) -> Errors:
    yield from present(path, policy.rules, "at least one rules must be specified when the successPolicy is specified")
    yield from at_most(path, policy.rules, _MOST_RULES)
    for at, rule in indexed(path, policy.rules):
        indexes, count, listed = rule.succeeded_indexes, rule.succeeded_count, 0
        if indexes is None and count is None:
            yield check.required(at, "at least one of succeededCount or succeededIndexes must be specified")
        if indexes and len(indexes) > _LONGEST_INDEX_LIST:
            yield check.too_long(f"{at}.succeededIndexes", _LONGEST_INDEX_LIST)
        try:
            listed = sum(map(len, parse_indexes(indexes or "", completions)))
        except ValueError as error:
            yield check.invalid(f"{at}.succeededIndexes", indexes, f"error parsing succeededIndexes: {error}")
        yield from check.non_negative(f"{at}.succeededCount", count)
        if count is not None and count > completions:
            why = f"must be less than or equal to {completions} (the number of specified completions)"
            yield check.invalid(f"{at}.succeededCount", count, why)
        if count is not None and indexes is not None and count > listed:
            meaning = "the number of indexes in the specified succeededIndexes field"
            why = f"must be less than or equal to {listed} ({meaning})"
            yield check.invalid(f"{at}.succeededCount", count, why)
