"""rbac.authorization.k8s.io/v1. The check against escalation is an admission plugin."""

from typing import Any, TypeVar

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import rbac_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.shared import indexed, present, required_name
from minikube_py.apiserver.registry.defaults import constant_defaults, defaults_for, fill
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy

RoleT = TypeVar("RoleT", bound=v1.Role | v1.ClusterRole)
BindingT = TypeVar("BindingT", bound=v1.RoleBinding | v1.ClusterRoleBinding)

_RBAC = v1.Role.RESOURCE.group
_SUBJECT_GROUPS = {"ServiceAccount": "", "User": _RBAC, "Group": _RBAC}

constant_defaults(v1.RoleRef, api_group=_RBAC)


@defaults_for(v1.Subject)
def _default_subject(subject: v1.Subject) -> v1.Subject:
    return fill(subject, api_group=_SUBJECT_GROUPS.get(subject.kind, ""))


class _Roles(Strategy[RoleT]):
    name_check = staticmethod(names.whole_path_segment)
    creates_on_update = True

    def prepare_create(self, role: RoleT, ctx: RequestContext) -> RoleT:
        return fill(role, rules=None)  # Kubernetes shows no rules as null.

    def prepare_update(self, old: RoleT, new: RoleT) -> RoleT:
        return fill(new, rules=None)

    def validate(self, role: RoleT) -> Errors:
        for at, rule in indexed("rules", role.rules or ()):
            yield from _rule_errors(at, rule, self.resource.namespaced)


class Roles(_Roles[v1.Role]):
    type = v1.Role


class ClusterRoles(_Roles[v1.ClusterRole]):
    type = v1.ClusterRole

    def validate(self, role: v1.ClusterRole) -> Errors:
        yield from super().validate(role)
        if role.aggregation_rule is None:
            return
        path = "aggregationRule.clusterRoleSelectors"
        if not role.aggregation_rule.cluster_role_selectors:
            yield check.required(path, "at least one clusterRoleSelector required if aggregationRule is non-nil")
        for at, selector in indexed(path, role.aggregation_rule.cluster_role_selectors):
            if errors := list(check.label_selector(at, selector)):
                yield from errors
                yield check.invalid(at, None, "invalid label selector.")


def _rule_errors(path: str, rule: v1.PolicyRule, namespaced: bool) -> Errors:
    yield from present(f"{path}.verbs", rule.verbs, "verbs must contain at least one value")
    if urls := rule.non_resource_urls:
        if namespaced:
            yield check.invalid(f"{path}.nonResourceURLs", urls, "namespaced rules cannot apply to non-resource URLs")
        if rule.api_groups or rule.resources or rule.resource_names:
            why = "rules cannot apply to both regular resources and non-resource URLs"
            yield check.invalid(f"{path}.nonResourceURLs", urls, why)
        return
    yield from present(f"{path}.apiGroups", rule.api_groups, "resource rules must supply at least one api group")
    yield from present(f"{path}.resources", rule.resources, "resource rules must supply at least one resource")


def _subjects_column(title: str, kind: str) -> Column[Any]:
    def cell(binding: v1.RoleBinding | v1.ClusterRoleBinding) -> str:
        chosen = (each for each in binding.subjects if each.kind == kind)
        return ", ".join(f"{each.namespace}/{each.name}" if kind == "ServiceAccount" else each.name for each in chosen)

    return Column(title, cell, wide=True)


class _Bindings(Strategy[BindingT]):
    name_check = staticmethod(names.whole_path_segment)
    creates_on_update = True
    role_kinds: tuple[str, ...]
    columns = (
        Column[Any]("Role", lambda binding: f"{binding.role_ref.kind}/{binding.role_ref.name}"),
        AGE,
        _subjects_column("Users", "User"),
        _subjects_column("Groups", "Group"),
        _subjects_column("ServiceAccounts", "ServiceAccount"),
    )

    def validate(self, binding: BindingT) -> Errors:
        role = binding.role_ref
        yield from check.one_of("roleRef.apiGroup", role.api_group, (_RBAC,))
        yield from check.one_of("roleRef.kind", role.kind, self.role_kinds)
        yield from required_name("roleRef.name", role.name, names.path_segment)
        for at, subject in indexed("subjects", binding.subjects):
            yield from _subject_errors(at, subject, self.resource.namespaced)

    def validate_update(self, old: BindingT, new: BindingT) -> Errors:
        if (role := new.role_ref) != old.role_ref:
            shown = {"APIGroup": role.api_group, "Kind": role.kind, "Name": role.name}
            yield check.invalid("roleRef", shown, "cannot change roleRef")


class RoleBindings(_Bindings[v1.RoleBinding]):
    type = v1.RoleBinding
    role_kinds = ("Role", "ClusterRole")


class ClusterRoleBindings(_Bindings[v1.ClusterRoleBinding]):
    type = v1.ClusterRoleBinding
    role_kinds = ("ClusterRole",)


def _subject_errors(path: str, subject: v1.Subject, namespaced: bool) -> Errors:
    is_account = subject.kind == "ServiceAccount"
    if not subject.name:
        yield check.required(f"{path}.name")
    elif is_account:
        yield from check.spelling(f"{path}.name", subject.name, names.dns_subdomain)
    yield from check.one_of(f"{path}.kind", subject.kind, _SUBJECT_GROUPS)
    if subject.kind in _SUBJECT_GROUPS:
        yield from check.one_of(f"{path}.apiGroup", subject.api_group, (_SUBJECT_GROUPS[subject.kind],))
    if is_account and not namespaced and not subject.namespace:
        yield check.required(f"{path}.namespace")


STRATEGIES = (ClusterRoleBindings(), ClusterRoles(), RoleBindings(), Roles())
