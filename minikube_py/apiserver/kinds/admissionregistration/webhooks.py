"""Mutating and validating webhook configurations."""

from typing import TypeVar

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.policy_variables import request_variables
from minikube_py.api.types import admissionregistration_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.admissionregistration import expressions, matching
from minikube_py.apiserver.kinds.shared import domain_errors, duplicate_names, indexed
from minikube_py.apiserver.kinds.shared.expressions import Compiler
from minikube_py.apiserver.kinds.shared.webhook_clients import client_config_errors, review_version_errors
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.strategy import Strategy

Configuration = TypeVar("Configuration", bound=v1.MutatingWebhookConfiguration | v1.ValidatingWebhookConfiguration)
Webhook = v1.MutatingWebhook | v1.ValidatingWebhook

_DEFAULTS = matching.MATCH_EVERYTHING | {"failure_policy": "Fail", "timeout_seconds": 10}
constant_defaults(v1.ValidatingWebhook, **_DEFAULTS)
constant_defaults(v1.MutatingWebhook, **_DEFAULTS, reinvocation_policy="Never")


class _Configurations(Strategy[Configuration]):
    counts_generations = True
    needs_version_to_update = True
    columns = (Column("Webhooks", lambda configuration: len(configuration.webhooks), "integer"), AGE)

    def is_new_generation(self, old: Configuration, new: Configuration) -> bool:
        return old.webhooks != new.webhooks

    def validate(self, configuration: Configuration) -> Errors:
        webhooks: tuple[Webhook, ...] = configuration.webhooks
        yield from duplicate_names("webhooks", (each.name for each in webhooks))
        compiler, variables = Compiler(), request_variables()
        for path, webhook in indexed("webhooks", webhooks):
            yield from _webhook_errors(path, webhook)
            for at, condition in indexed(f"{path}.matchConditions", webhook.match_conditions):
                compiler.compile(f"{at}.expression", condition.expression.strip(), variables, expressions.CONDITION)
        yield from compiler.errors


class MutatingWebhooks(_Configurations[v1.MutatingWebhookConfiguration]):
    type = v1.MutatingWebhookConfiguration


class ValidatingWebhooks(_Configurations[v1.ValidatingWebhookConfiguration]):
    type = v1.ValidatingWebhookConfiguration


def _webhook_errors(path: str, webhook: Webhook) -> Errors:
    yield from domain_errors(f"{path}.name", webhook.name, segments=3)
    for at, rule in indexed(f"{path}.rules", webhook.rules):
        yield from matching.rule_errors(at, rule)
    yield from check.one_of(f"{path}.failurePolicy", webhook.failure_policy, matching.FAILURE_POLICIES)
    yield from matching.selector_errors(path, webhook)
    if webhook.side_effects is None:
        yield check.required(f"{path}.sideEffects", "must specify one of None, NoneOnDryRun")
    yield from check.one_of(f"{path}.sideEffects", webhook.side_effects, ("None", "NoneOnDryRun"))
    if not 1 <= (webhook.timeout_seconds or 0) <= 30:
        why = "the timeout value must be between 1 and 30 seconds"
        yield check.invalid(f"{path}.timeoutSeconds", webhook.timeout_seconds, why)
    if isinstance(webhook, v1.MutatingWebhook):
        yield from check.one_of(f"{path}.reinvocationPolicy", webhook.reinvocation_policy, ("IfNeeded", "Never"))
    yield from client_config_errors(f"{path}.clientConfig", webhook.client_config)
    yield from matching.match_condition_errors(f"{path}.matchConditions", webhook.match_conditions)
    versions = webhook.admission_review_versions
    yield from review_version_errors(f"{path}.admissionReviewVersions", versions, "must specify one of v1, v1beta1")
