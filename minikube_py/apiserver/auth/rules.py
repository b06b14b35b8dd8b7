"""What an RBAC rule allows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from minikube_py.api.types.rbac_v1 import PolicyRule
from minikube_py.apiserver.auth.action import Action


def allows(rule: PolicyRule, action: Action) -> bool:
    if not _has(rule.verbs, action.verb) or (rule.resource_names and action.name not in rule.resource_names):
        return False
    if (path := action.path) is not None:
        return any(
            path.startswith(url.rstrip("*")) if url.endswith("*") else path == url for url in rule.non_resource_urls
        )
    return _has(rule.api_groups, action.group) and (
        _has(rule.resources, action.full_resource)
        or (bool(action.subresource) and f"*/{action.subresource}" in rule.resources)
    )


def actions_of(rules: Iterable[PolicyRule]) -> Iterator[Action]:
    """Each single thing that the rules allow. A `*` stays as it is, so only another `*` allows it."""
    for rule in rules:
        for group, full_resource, name, verb in product(
            rule.api_groups, rule.resources, rule.resource_names or ("",), rule.verbs
        ):
            resource, slash, subresource = full_resource.partition("/")
            yield Action(verb, group, resource if subresource else resource + slash, subresource, name=name)
        for path, verb in product(rule.non_resource_urls, rule.verbs):
            yield Action(verb, path=path)


def covers(rule: PolicyRule, action: Action) -> bool:
    """Like `allows`, for an action out of `actions_of`, in which no name stands for every name."""
    return allows(rule, action) and (bool(action.name) or not rule.resource_names)


def _has(values: Sequence[str], wanted: str) -> bool:
    return wanted in values or "*" in values
