"""The CEL of webhooks and policies: what each expression may read, and what it must yield."""

from collections.abc import Mapping
from functools import cache

from minikube_py.api import cel
from minikube_py.api.cel.types import DYN, Type, parse_type
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.admissionregistration_v1 import ValidatingAdmissionPolicySpec
from minikube_py.apiserver.kinds.shared import indexed
from minikube_py.apiserver.kinds.shared.expressions import Compiler

Variables = cel.Variables

CONDITION, MESSAGE, AUDIT_VALUE = ("bool",), ("string",), ("string", "null_type")

_PLAIN_TYPES = {"bool", "bytes", "double", "duration", "int", "null_type", "string", "timestamp", "uint", "list", "map"}


def _record(name: str, /, *strings: str, **others: str | Type) -> Type:
    declared = dict.fromkeys(strings, "string") | others
    fields = {field: parse_type(kind) if isinstance(kind, str) else kind for field, kind in declared.items()}
    return Type(f"kubernetes.{name}", field_type=fields.get)


def _request_type() -> Type:
    kind = _record("GroupVersionKind", "group", "version", "kind")
    resource = _record("GroupVersionResource", "group", "version", "resource")
    return _record(
        "AdmissionRequest",
        *("subResource", "requestSubResource", "name", "namespace", "operation"),
        kind=kind,
        requestKind=kind,
        resource=resource,
        requestResource=resource,
        userInfo=_record("UserInfo", "username", "uid", groups="list<string>", extra="map<string,list<string>>"),
        dryRun="bool",
        options="dyn",
    )


def _namespace_type() -> Type:
    metadata = _record(
        "NamespaceMetadata",
        *("name", "generateName", "namespace", "UID", "resourceVersion"),
        **dict.fromkeys(("labels", "annotations"), "map<string,string>"),
        **dict.fromkeys(("creationTimestamp", "deletionTimestamp"), "timestamp"),
        **dict.fromkeys(("deletionGracePeriodSeconds", "generation"), "int"),
        finalizers="list<string>",
    )
    condition = _record("NamespaceCondition", "status", "type", "message", "reason", lastTransitionTime="timestamp")
    status = _record("NamespaceStatus", "phase", conditions=Type("list", (condition,)))
    spec = _record("NamespaceSpec", finalizers="list<string>")
    return _record("Namespace", metadata=metadata, spec=spec, status=status)


@cache
def request_variables() -> Variables:
    """The variables of a webhook's match conditions."""
    return {
        "object": "dyn",
        "oldObject": "dyn",
        "request": _request_type(),
        "namespaceObject": _namespace_type(),
        "authorizer": "kubernetes.authorization.Authorizer",
        "authorizer.requestResource": "kubernetes.authorization.ResourceCheck",
    }


def condition_variables(spec: ValidatingAdmissionPolicySpec) -> Variables:
    return {**request_variables(), "params": "dyn"} if spec.param_kind else request_variables()


def policy_variables(spec: ValidatingAdmissionPolicySpec, composed: Mapping[str, Type]) -> Variables:
    """The variables of a policy's expressions. `composed` has the types of its own variables defined so far."""
    own = {name: _as_variable(kind) for name, kind in composed.items()}
    return {**condition_variables(spec), "variables": _record("variables", **own)}


def _as_variable(kind: Type) -> Type:
    """A policy's variable keeps only the scalars, lists and maps of its expression's type."""
    return Type(kind.name, tuple(map(_as_variable, kind.parameters))) if kind.name in _PLAIN_TYPES else DYN


def without_authorizer(variables: Variables) -> Variables:
    return {name: kind for name, kind in variables.items() if not name.startswith("authorizer")}


def policy_errors(spec: ValidatingAdmissionPolicySpec) -> Errors:
    compiler = Compiler()
    composed: dict[str, Type] = {}
    for at, variable in indexed("spec.variables", spec.variables):
        if compiler.is_exhausted:
            break
        compiled = compiler.compile(f"{at}.expression", variable.expression, policy_variables(spec, composed))
        composed[variable.name] = compiled.tree.type if compiled else DYN
    variables = policy_variables(spec, composed)
    for at, condition in indexed("spec.matchConditions", spec.match_conditions):
        compiler.compile(f"{at}.expression", condition.expression, condition_variables(spec), CONDITION)
    for at, validation in indexed("spec.validations", spec.validations):
        compiler.compile(f"{at}.expression", validation.expression, variables, CONDITION)
        compiler.compile(
            f"{at}.messageExpression", validation.message_expression, without_authorizer(variables), MESSAGE
        )
    for at, annotation in indexed("spec.auditAnnotations", spec.audit_annotations):
        compiler.compile(f"{at}.valueExpression", annotation.value_expression, variables, AUDIT_VALUE)
    return compiler.errors
