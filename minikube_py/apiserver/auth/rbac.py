"""The RBAC authorizer: finds the rules that are bound to a user, and decides by them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from minikube_py.api.meta.errors import aggregated
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, Subject
from minikube_py.apiserver.auth.action import Action, quoted
from minikube_py.apiserver.auth.user import MASTERS, User, account_name
from minikube_py.apiserver.storage.index import Index
from minikube_py.apiserver.storage.objects import Storage, decoded
from minikube_py.apiserver.storage.watch_cache import Entry

Binding = ClusterRoleBinding | RoleBinding


class Grant(NamedTuple):
    binding: Binding
    subject: Subject
    rules: tuple[PolicyRule, ...] | None  # None if the role does not exist.

    def __str__(self) -> str:
        binding, subject, role = self.binding, self.subject, self.binding.role_ref
        namespace = (subject.namespace or binding.metadata.namespace) if subject.kind == "ServiceAccount" else ""
        source = f"{binding.kind} {_named(binding.metadata.name, binding.metadata.namespace)}"
        return f"{source} of {role.kind} {quoted(role.name)} to {subject.kind} {_named(subject.name, namespace)}"


class Decision(NamedTuple):
    allowed: bool
    reason: str = ""


class Rights:
    """The rules that bindings give one user in one namespace, or in the whole cluster if the namespace is ""."""

    def __init__(self, storage: Storage, user: User, namespace: str) -> None:
        self._grants = list(_grants(storage, user, namespace))

    @property
    def rules(self) -> list[PolicyRule]:
        return [rule for grant in self._grants for rule in grant.rules or ()]

    @property
    def error(self) -> str:
        """Names the roles that are bound but do not exist."""
        roles = dict.fromkeys(grant.binding.role_ref for grant in self._grants if grant.rules is None)
        return aggregated([f"{role.kind.lower()}.{role.api_group} {quoted(role.name)} not found" for role in roles])

    def cover(self, action: Action) -> bool:
        """Whether the action is allowed. An action without a name must be allowed for every name."""
        return any(covers(rule, action) for rule in self.rules)

    def decide(self, action: Action) -> Decision:
        for grant in self._grants:
            if any(allows(rule, action) for rule in grant.rules or ()):
                return Decision(True, f"RBAC: allowed by {grant}")
        return Decision(False, self.error and f"RBAC: {self.error}")


def decide(storage: Storage, user: User, action: Action) -> Decision:
    """Decides whether the user may perform the action. system:masters always may, so nobody can lock it out."""
    return Decision(True) if MASTERS in user.groups else Rights(storage, user, action.namespace).decide(action)


def bound_rules(storage: Storage, binding: Binding) -> tuple[PolicyRule, ...] | None:
    """The rules of the role that a binding refers to, or None if that role does not exist."""
    name = binding.role_ref.name
    role = (
        storage.find(Role, name, binding.metadata.namespace)
        if binding.role_ref.kind == "Role"
        else storage.find(ClusterRole, name)
    )
    return None if role is None else role.rules or ()


def _grants(storage: Storage, user: User, namespace: str) -> Iterator[Grant]:
    local = _bindings_of(storage, RoleBinding, user, namespace) if namespace else ()
    groups = frozenset(user.groups)
    for binding in (*_bindings_of(storage, ClusterRoleBinding, user, ""), *local):
        for subject in binding.subjects:
            if subject.name in groups if subject.kind == "Group" else _full_name(subject, binding) == user.name:
                yield Grant(binding, subject, bound_rules(storage, binding))
                break


def _bindings_of(storage: Storage, kind: type[Binding], user: User, namespace: str) -> list[Binding]:
    """The bindings that may name the user, in order. Most have one subject, and are indexed by its name."""

    def only_subject(entry: Entry) -> str | None:
        binding = decoded(kind, entry)
        return _full_name(binding.subjects[0], binding) if len(binding.subjects) == 1 else None

    groups = Index.of(storage.watch_cache(kind.RESOURCE.full_name), Subject, only_subject).groups(namespace)
    found = [each for name in groups.keys() & {None, user.name, *user.groups} for each in groups[name].values()]
    return [decoded(kind, each) for each in sorted(found, key=attrgetter("key"))]


def _full_name(subject: Subject, binding: Binding) -> str:
    if subject.kind != "ServiceAccount":
        return subject.name
    return account_name(Key(subject.namespace or binding.metadata.namespace, subject.name))


def _named(name: str, namespace: str) -> str:
    return quoted(f"{name}/{namespace}" if namespace else name)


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
    """Expands rules into single actions. A `*` is not expanded, so only another `*` covers it."""
    for rule in rules:
        for group, full_resource, name, verb in product(
            rule.api_groups, rule.resources, rule.resource_names or ("",), rule.verbs
        ):
            resource, slash, subresource = full_resource.partition("/")
            yield Action(verb, group, resource if subresource else resource + slash, subresource, name=name)
        for path, verb in product(rule.non_resource_urls, rule.verbs):
            yield Action(verb, path=path)


def covers(rule: PolicyRule, action: Action) -> bool:
    """Like `allows`, for an action from `actions_of`, where an empty name means every name."""
    return allows(rule, action) and (bool(action.name) or not rule.resource_names)


def _has(values: Sequence[str], wanted: str) -> bool:
    return wanted in values or "*" in values
