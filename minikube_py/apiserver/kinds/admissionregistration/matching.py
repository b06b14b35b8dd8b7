"""Which requests a webhook or a policy applies to."""

from collections.abc import Sequence
from typing import Any

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import admissionregistration_v1 as v1
from minikube_py.api.types.meta_v1 import LabelSelector
from minikube_py.apiserver.kinds.shared import (
    at_most,
    duplicate_names,
    duplicates,
    indexed,
    lone_wildcard,
    present,
    required_name,
)
from minikube_py.apiserver.registry.defaults import constant_defaults

FAILURE_POLICIES = ("Fail", "Ignore")
MATCH_EVERYTHING: dict[str, Any] = {
    "match_policy": "Equivalent",
    "namespace_selector": LabelSelector(),
    "object_selector": LabelSelector(),
}

constant_defaults(v1.RuleWithOperations, v1.NamedRuleWithOperations, scope="*")
constant_defaults(v1.MatchResources, **MATCH_EVERYTHING)


def selector_errors(path: str, owner: v1.MatchResources | v1.MutatingWebhook | v1.ValidatingWebhook) -> Errors:
    yield from check.one_of(f"{path}.matchPolicy", owner.match_policy, ("Equivalent", "Exact"))
    yield from check.label_selector(f"{path}.namespaceSelector", owner.namespace_selector)
    yield from check.label_selector(f"{path}.objectSelector", owner.object_selector)


def match_resources_errors(path: str, match: v1.MatchResources) -> Errors:
    yield from selector_errors(path, match)
    included = indexed(f"{path}.resourceRules", match.resource_rules)
    for at, rule in (*included, *indexed(f"{path}.excludeResourceRules", match.exclude_resource_rules)):
        yield from duplicates(f"{at}.resourceNames", rule.resource_names)
        for name_at, name in indexed(f"{at}.resourceNames", rule.resource_names):
            yield from check.spelling(name_at, name, names.path_segment)
        yield from rule_errors(at, rule)


def rule_errors(path: str, rule: v1.RuleWithOperations | v1.NamedRuleWithOperations) -> Errors:
    lists = (
        ("operations", "operations", rule.operations),
        ("apiGroups", "API groups", rule.api_groups),
        ("apiVersions", "API versions", rule.api_versions),
    )
    for field, label, values in lists:
        yield from present(f"{path}.{field}", values)
        yield from lone_wildcard(f"{path}.{field}", values, label)
    for at, operation in indexed(f"{path}.operations", rule.operations):
        yield from check.one_of(at, operation, ("*", "CONNECT", "CREATE", "DELETE", "UPDATE"))
    for at, version in indexed(f"{path}.apiVersions", rule.api_versions):
        yield from present(at, version)
    yield from _resource_errors(f"{path}.resources", rule.resources)
    yield from check.one_of(f"{path}.scope", rule.scope, ("*", "Cluster", "Namespaced"))


def _resource_errors(path: str, resources: Sequence[str]) -> Errors:
    """No entry may repeat what a wildcard before it covers."""
    yield from present(path, resources)
    earlier: set[str] = set()
    for at, each in indexed(path, resources):
        yield from present(at, each)
        resource, slash, subresource = each.partition("/")
        for wildcard in (f"{resource}/*", f"*/{subresource}") if slash else ():
            if wildcard in earlier:
                yield check.invalid(at, each, f"if '{wildcard}' is present, must not specify {each}")
        earlier.add(each)
    if len(resources) > 1 and "*/*" in earlier:
        yield check.invalid(path, resources, "if '*/*' is present, must not specify other resources")
    whole = [each for each in resources if each and "/" not in each]
    if "*" in earlier and whole[-1] != "*":
        why = "if '*' is present, must not specify other resources without subresources"
        yield check.invalid(path, resources, why)


def match_condition_errors(path: str, conditions: Sequence[v1.MatchCondition]) -> Errors:
    yield from at_most(path, conditions, 64)
    yield from duplicate_names(path, (each.name for each in conditions))
    for at, each in indexed(path, conditions):
        yield from required_name(f"{at}.name", each.name, names.qualified_name)
        yield from present(f"{at}.expression", each.expression.strip())
