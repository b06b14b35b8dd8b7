"""ResourceQuotas."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import ResourceQuota, ResourceQuotaStatus, ScopedResourceSelectorRequirement
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core.amounts import amount_errors, is_quota_resource, resource_name_errors
from minikube_py.apiserver.kinds.core.pods.defaults import rounded
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

_OF_PODS = {"pods", *(prefix + name for prefix in ("", "limits.", "requests.") for name in ("cpu", "memory"))}
# The standard resources that each scope can limit.
_SCOPES = {
    **dict.fromkeys(("Terminating", "NotTerminating", "NotBestEffort"), _OF_PODS),
    **dict.fromkeys(("PriorityClass", "CrossNamespacePodAffinity"), _OF_PODS),
    "BestEffort": {"pods"},
    "VolumeAttributesClass": {"persistentvolumeclaims", "requests.storage"},
}
_ONLY_EXISTS = (
    "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, ResourceQuotaScopeNotTerminating, "
    "ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity"
)
_EXPRESSIONS = "spec.scopeSelector.matchExpressions"


def _usage(status: ResourceQuotaStatus, *, of_limits: bool) -> str:
    shown = sorted(name for name in status.hard if name.startswith("limits.") == of_limits)
    return ", ".join(f"{name}: {status.used.get(name, '0')}/{status.hard[name]}" for name in shown)


class ResourceQuotas(Strategy[ResourceQuota]):
    type = ResourceQuota
    subresources = (StatusSubresource(),)
    returns_deleted_object = True
    columns = (
        Column("Request", lambda quota: _usage(quota.status, of_limits=False)),
        Column("Limit", lambda quota: _usage(quota.status, of_limits=True)),
        AGE,
    )

    def default(self, quota: ResourceQuota) -> ResourceQuota:
        status = ResourceQuotaStatus(hard=rounded(quota.status.hard), used=rounded(quota.status.used))
        return replace(quota, spec=replace(quota.spec, hard=rounded(quota.spec.hard)), status=status)

    def validate(self, quota: ResourceQuota) -> Errors:
        spec = quota.spec
        yield from _amount_errors("spec.hard", spec.hard)
        if not _SCOPES.keys() >= set(spec.scopes):
            yield check.invalid("spec.scopes", spec.scopes, "unsupported scope")
        yield from _scope_errors("spec.scopes", spec.scopes, spec.hard)
        expressions = spec.scope_selector.match_expressions if spec.scope_selector else ()
        yield from _scope_errors(_EXPRESSIONS, [each.scope_name for each in expressions], spec.hard)
        for each in expressions:
            yield from _expression_errors(each)

    def validate_update(self, old: ResourceQuota, new: ResourceQuota) -> Errors:
        return check.immutable("spec.scopes", sorted(set(old.spec.scopes)), sorted(set(new.spec.scopes)))

    def validate_status(self, old: ResourceQuota, new: ResourceQuota) -> Errors:
        return [*_amount_errors("status.hard", new.status.hard), *_amount_errors("status.used", new.status.used)]


def _amount_errors(path: str, amounts: Mapping[str, Quantity]) -> Errors:
    for name, amount in amounts.items():
        at = f"{path}[{name}]"
        yield from resource_name_errors(at, name)
        if "/" not in name and not is_quota_resource(name):
            yield check.invalid(at, name, "must be a standard resource for quota")
        yield from amount_errors(at, name, amount)


def _scope_errors(path: str, scopes: Sequence[str], hard: Mapping[str, Quantity]) -> Errors:
    limited = set(filter(is_quota_resource, hard))
    if any(not limited <= _SCOPES[scope] for scope in _SCOPES.keys() & scopes):
        yield check.invalid(path, scopes, "unsupported scope applied to resource")
    if any(scope in scopes and f"Not{scope}" in scopes for scope in ("BestEffort", "Terminating")):
        yield check.invalid(path, scopes, "conflicting scopes")


def _expression_errors(expression: ScopedResourceSelectorRequirement) -> Errors:
    scope, operator = expression.scope_name, expression.operator
    if scope not in _SCOPES:
        yield check.invalid(f"{_EXPRESSIONS}.scopeName", scope, "unsupported scope")
    elif scope not in ("PriorityClass", "VolumeAttributesClass") and operator != "Exists":
        yield check.invalid(f"{_EXPRESSIONS}.operator", operator, _ONLY_EXISTS)
    if operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
        yield check.invalid(f"{_EXPRESSIONS}.operator", operator, "not a valid selector operator")
    elif operator in ("In", "NotIn") and not expression.values:
        why = "must be at least one value when `operator` is 'In' or 'NotIn' for scope selector"
        yield check.required(f"{_EXPRESSIONS}.values", why)
    elif operator in ("Exists", "DoesNotExist") and expression.values:
        why = "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector"
        yield check.invalid(f"{_EXPRESSIONS}.values", expression.values, why)
