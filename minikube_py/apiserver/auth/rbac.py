"""Reads the roles and bindings in the store, to say what a user may do and why."""

from collections.abc import Iterator
from typing import NamedTuple

from minikube_py.api.meta.errors import aggregated
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, Subject
from minikube_py.apiserver.auth.action import Action, quoted
from minikube_py.apiserver.auth.rules import allows, covers
from minikube_py.apiserver.auth.user import MASTERS, User, account_name
from minikube_py.apiserver.storage.objects import Storage

Binding = ClusterRoleBinding | RoleBinding


class Grant(NamedTuple):
    binding: Binding
    subject: Subject
    rules: tuple[PolicyRule, ...] | None  # None if the role does not exist.

    def __str__(self) -> str:
        binding, subject, role = self.binding, self.subject, self.binding.role_ref
        home = (subject.namespace or binding.metadata.namespace) if subject.kind == "ServiceAccount" else ""
        source = f"{binding.kind} {_named(binding.metadata.name, binding.metadata.namespace)}"
        return f"{source} of {role.kind} {quoted(role.name)} to {subject.kind} {_named(subject.name, home)}"


class Decision(NamedTuple):
    allowed: bool
    reason: str = ""


class Rights:
    """What bindings give one user in one namespace, or with "" in the whole cluster."""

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
        """Whether the action is allowed. Without a name, it must be so for every name."""
        return any(covers(rule, action) for rule in self.rules)

    def decide(self, action: Action) -> Decision:
        for grant in self._grants:
            if any(allows(rule, action) for rule in grant.rules or ()):
                return Decision(True, f"RBAC: allowed by {grant}")
        return Decision(False, self.error and f"RBAC: {self.error}")


def decide(storage: Storage, user: User, action: Action) -> Decision:
    """The group system:masters needs no binding, so nobody can lock the administrator out."""
    return Decision(True) if MASTERS in user.groups else Rights(storage, user, action.namespace).decide(action)


def bound_rules(storage: Storage, binding: Binding) -> tuple[PolicyRule, ...] | None:
    """None if the role does not exist."""
    name = binding.role_ref.name
    role = (
        storage.find(Role, name, binding.metadata.namespace)
        if binding.role_ref.kind == "Role"
        else storage.find(ClusterRole, name)
    )
    return None if role is None else role.rules or ()


def _grants(storage: Storage, user: User, namespace: str) -> Iterator[Grant]:
    local = storage.find_all(RoleBinding, namespace) if namespace else ()
    bindings: list[Binding] = [*storage.find_all(ClusterRoleBinding), *local]
    groups = frozenset(user.groups)
    for binding in bindings:
        for subject in binding.subjects:
            if subject.name in groups if subject.kind == "Group" else user.name == _user_name(subject, binding):
                yield Grant(binding, subject, bound_rules(storage, binding))
                break


def _user_name(subject: Subject, binding: Binding) -> str:
    if subject.kind == "ServiceAccount":
        return account_name(Key(subject.namespace or binding.metadata.namespace, subject.name))
    return subject.name


def _named(name: str, namespace: str) -> str:
    return quoted(f"{name}/{namespace}" if namespace else name)
