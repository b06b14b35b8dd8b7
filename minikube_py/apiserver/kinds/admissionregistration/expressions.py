"""The CEL of webhooks and policies: what each expression may read, and what it must yield."""

from collections.abc import Mapping
from functools import cache

from minikube_py.api import cel
from minikube_py.api.encoding.schema import Schema, schema_named
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.admissionregistration_v1 import ValidatingAdmissionPolicySpec
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.apiserver.kinds.shared import indexed
from minikube_py.apiserver.kinds.shared.expressions import Compiler

Variables = Mapping[str, str | cel.Typed]

CONDITION, MESSAGE, AUDIT_VALUE = ("bool",), ("string",), ("string", "null_type")

_SCHEMAS: dict[str, Json] = {"bool": {"type": "boolean"}, "int": {"type": "integer"}, "string": {"type": "string"}}


def _record(*strings: str, **others: Json) -> Json:
    return {"type": "object", "properties": dict.fromkeys(strings, _SCHEMAS["string"]) | others}


@cache
def request_variables() -> Variables:
    """The variables of a webhook's match conditions."""
    kind, resource = _record("group", "version", "kind"), _record("group", "version", "resource")
    request = _record(
        *("subResource", "requestSubResource", "name", "namespace", "operation"),
        kind=kind,
        requestKind=kind,
        resource=resource,
        requestResource=resource,
        userInfo={"$ref": "io.k8s.api.authentication.v1.UserInfo"},
        dryRun=_SCHEMAS["bool"],
        options={},
    )
    return {
        "object": "dyn",
        "oldObject": "dyn",
        "request": cel.Typed(Schema(request)),
        "namespaceObject": cel.Typed(schema_named(Namespace.SCHEMA)),
        "authorizer": "kubernetes.authorization.Authorizer",
        "authorizer.requestResource": "kubernetes.authorization.ResourceCheck",
    }


def condition_variables(spec: ValidatingAdmissionPolicySpec) -> Variables:
    return {**request_variables(), "params": "dyn"} if spec.param_kind else request_variables()


def policy_variables(spec: ValidatingAdmissionPolicySpec, composed: Mapping[str, str]) -> Variables:
    """The variables of a policy's expressions. `composed` has the types of its own variables defined so far."""
    own = {"type": "object", "properties": {name: _SCHEMAS.get(kind, {}) for name, kind in composed.items()}}
    return {**condition_variables(spec), "variables": cel.Typed(Schema(own))}


def without_authorizer(variables: Variables) -> Variables:
    return {name: kind for name, kind in variables.items() if not name.startswith("authorizer")}


def policy_errors(spec: ValidatingAdmissionPolicySpec) -> Errors:
    compiler = Compiler()
    composed: dict[str, str] = {}
    for at, variable in indexed("spec.variables", spec.variables):
        if compiler.is_exhausted:
            break
        compiled = compiler.compile(f"{at}.expression", variable.expression, policy_variables(spec, composed))
        composed[variable.name] = compiled.type if compiled else "dyn"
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
