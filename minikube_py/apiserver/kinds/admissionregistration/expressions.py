"""The CEL of webhooks and policies: what each expression may read, and what it must yield."""

from collections.abc import Mapping
from typing import TypeVar

from minikube_py.api import cel
from minikube_py.api.cel.types import DYN, Type
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.policy_variables import request_variables, with_composed
from minikube_py.api.types.admissionregistration_v1 import ValidatingAdmissionPolicySpec
from minikube_py.apiserver.kinds.shared import indexed
from minikube_py.apiserver.kinds.shared.expressions import Compiler

T = TypeVar("T")
Variables = cel.Variables

CONDITION, MESSAGE, AUDIT_VALUE = ("bool",), ("string",), ("string", "null_type")


def condition_variables(spec: ValidatingAdmissionPolicySpec) -> Variables:
    return {**request_variables(), "params": "dyn"} if spec.param_kind else request_variables()


def policy_variables(spec: ValidatingAdmissionPolicySpec, composed: Mapping[str, Type]) -> Variables:
    """The variables of a policy's expressions. `composed` has the types of its own variables defined so far."""
    return with_composed(condition_variables(spec), composed)


def without_authorizer(variables: Mapping[str, T]) -> dict[str, T]:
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
        compiler.compile(f"{at}.expression", condition.expression.strip(), condition_variables(spec), CONDITION)
    for at, validation in indexed("spec.validations", spec.validations):
        compiler.compile(f"{at}.expression", validation.expression, variables, CONDITION)
        compiler.compile(
            f"{at}.messageExpression", validation.message_expression, without_authorizer(variables), MESSAGE
        )
    for at, annotation in indexed("spec.auditAnnotations", spec.audit_annotations):
        compiler.compile(f"{at}.valueExpression", annotation.value_expression.strip(), variables, AUDIT_VALUE)
    return compiler.errors
