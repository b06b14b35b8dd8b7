"""ValidatingAdmissionPolicies and their bindings."""

import re

from minikube_py.api.cel.schemas import RESERVED
from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import admissionregistration_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.admissionregistration import expressions, matching
from minikube_py.apiserver.kinds.admissionregistration.field_references import field_reference_errors
from minikube_py.apiserver.kinds.shared import (
    condition_errors,
    duplicates,
    indexed,
    optional_name,
    present,
    required_choice,
    required_name,
)
from minikube_py.apiserver.kinds.shared.columns import UNSET
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import STATUS_ALONE

_MOST_AUDIT_ANNOTATIONS = 20
_LONGEST_AUDIT_EXPRESSION = 5 * 1024

constant_defaults(v1.ValidatingAdmissionPolicySpec, failure_policy="Fail")


def _param_kind(policy: v1.ValidatingAdmissionPolicy) -> str:
    kind = policy.spec.param_kind
    return f"{kind.api_version}/{kind.kind}" if kind else UNSET


class Policies(Strategy[v1.ValidatingAdmissionPolicy]):
    type = v1.ValidatingAdmissionPolicy
    subresources = (STATUS_ALONE,)
    counts_generations = True
    needs_version_to_update = True
    columns = (
        Column("Validations", lambda policy: len(policy.spec.validations), "integer"),
        Column("ParamKind", _param_kind),
        AGE,
    )

    def validate(self, policy: v1.ValidatingAdmissionPolicy) -> Errors:
        spec = policy.spec
        yield from check.one_of("spec.failurePolicy", spec.failure_policy, matching.FAILURE_POLICIES)
        if spec.param_kind:
            yield from _param_kind_errors("spec.paramKind", spec.param_kind)
        yield from present("spec.matchConstraints", spec.match_constraints)
        if spec.match_constraints:
            yield from matching.match_resources_errors("spec.matchConstraints", spec.match_constraints)
            yield from present("spec.matchConstraints.resourceRules", spec.match_constraints.resource_rules)
        yield from matching.match_condition_errors("spec.matchConditions", spec.match_conditions)
        for at, variable in indexed("spec.variables", spec.variables):
            yield from _variable_errors(at, variable)
        for at, validation in indexed("spec.validations", spec.validations):
            yield from _validation_errors(at, validation)
        yield from _audit_annotation_errors("spec.auditAnnotations", policy)
        yield from expressions.policy_errors(spec)
        if not spec.validations and not spec.audit_annotations:
            why = "validations or auditAnnotations must contain at least one item"
            yield from (check.required(path, why) for path in ("spec.validations", "spec.auditAnnotations"))

    def validate_status(self, old: v1.ValidatingAdmissionPolicy, new: v1.ValidatingAdmissionPolicy) -> Errors:
        yield from condition_errors("status.conditions", new.status.conditions)
        warnings = new.status.type_checking.expression_warnings if new.status.type_checking else ()
        for at, each in indexed("status.typeChecking.expressionWarnings", warnings):
            yield from present(f"{at}.warning", each.warning)
            yield from field_reference_errors(f"{at}.fieldRef", each.field_ref)


def _param_kind_errors(path: str, kind: v1.ParamKind) -> Errors:
    group, _, version = kind.api_version.rpartition("/")
    if not kind.api_version:
        yield check.required(f"{path}.apiVersion")
    elif "/" in group:
        why = f"unexpected GroupVersion string: {kind.api_version}"
        yield check.invalid(f"{path}.apiVersion", kind.api_version, why)
    elif not version:
        yield check.invalid(f"{path}.apiVersion", kind.api_version, "version must be specified")
    else:
        yield from optional_name(f"{path}.apiVersion", group)
        yield from check.spelling(f"{path}.apiVersion", version, names.dns_1035_label)
    yield from required_name(f"{path}.kind", kind.kind, names.kind_name)


def _variable_errors(path: str, variable: v1.Variable) -> Errors:
    if not variable.name.strip():
        yield check.required(f"{path}.name", "name is not specified")
    elif not re.fullmatch("[_a-zA-Z][_a-zA-Z0-9]*", variable.name) or variable.name in RESERVED:
        yield check.invalid(f"{path}.name", variable.name, "must be a valid CEL identifier")
    yield from present(f"{path}.expression", variable.expression.strip(), "expression is not specified")


def _validation_errors(path: str, validation: v1.Validation) -> Errors:
    yield from present(f"{path}.expression", validation.expression.strip(), "expression is not specified")
    if validation.message_expression.isspace():
        yield check.invalid(
            f"{path}.messageExpression", validation.message_expression, "must be non-empty if specified"
        )
    if validation.message.isspace():
        yield check.invalid(f"{path}.message", validation.message, "must be non-empty if specified")
    elif re.search("[\n\r]", validation.message.strip()):
        yield check.invalid(f"{path}.message", validation.message, "must not contain line breaks")
    yield from check.one_of(f"{path}.reason", validation.reason, ("Forbidden", "Invalid", "RequestEntityTooLarge"))


def _audit_annotation_errors(path: str, policy: v1.ValidatingAdmissionPolicy) -> Errors:
    annotations = policy.spec.audit_annotations
    if len(annotations) > _MOST_AUDIT_ANNOTATIONS:
        yield check.invalid(path, annotations, f"must not have more than {_MOST_AUDIT_ANNOTATIONS} auditAnnotations")
    yield from duplicates(path, (each.key for each in annotations), ".key")
    for at, each in indexed(path, annotations):
        yield from check.spelling(f"{at}.key", f"{policy.metadata.name}/{each.key}", names.qualified_name)
        yield from present(f"{at}.valueExpression", each.value_expression.strip(), "valueExpression is not specified")
        if len(each.value_expression.strip().encode()) > _LONGEST_AUDIT_EXPRESSION:
            yield check.required(
                f"{at}.valueExpression", f"must not exceed {_LONGEST_AUDIT_EXPRESSION} bytes in length"
            )


def _param_ref(binding: v1.ValidatingAdmissionPolicyBinding) -> str:
    if (ref := binding.spec.param_ref) is None:
        return UNSET
    if ref.name or not ref.selector:
        return f"{ref.namespace or '*'}/{ref.name}"
    # Kubernetes shows a selector in Go's notation.
    labels = "".join(f"{key}: {value}," for key, value in sorted(ref.selector.match_labels.items()))
    terms = "".join(
        f"LabelSelectorRequirement{{Key:{each.key},Operator:{each.operator},Values:[{' '.join(each.values)}],}},"
        for each in ref.selector.match_expressions
    )
    fields = f"MatchLabels:map[string]string{{{labels}}},MatchExpressions:[]LabelSelectorRequirement{{{terms}}},"
    return f"&LabelSelector{{{fields}}}"


class PolicyBindings(Strategy[v1.ValidatingAdmissionPolicyBinding]):
    type = v1.ValidatingAdmissionPolicyBinding
    counts_generations = True
    needs_version_to_update = True
    columns = (Column("PolicyName", lambda binding: binding.spec.policy_name), Column("ParamRef", _param_ref), AGE)

    def validate(self, binding: v1.ValidatingAdmissionPolicyBinding) -> Errors:
        spec, actions = binding.spec, binding.spec.validation_actions
        yield from required_name("spec.policyName", spec.policy_name, names.dns_subdomain)
        if spec.param_ref:
            yield from _param_ref_errors("spec.paramRef", spec.param_ref)
        if spec.match_resources:
            yield from matching.match_resources_errors("spec.matchResources", spec.match_resources)
        yield from present("spec.validationActions", actions, "at least one validation action is required")
        yield from duplicates("spec.validationActions", actions)
        for at, action in indexed("spec.validationActions", actions):
            yield from check.one_of(at, action, ("Audit", "Deny", "Warn"))
        if "Deny" in actions and "Warn" in actions:
            why = "repeating the same validation failure information in the API response and headers serves no purpose"
            yield check.invalid("spec.validationActions", actions, f"must not contain both Deny and Warn ({why})")


def _param_ref_errors(path: str, ref: v1.ParamRef) -> Errors:
    yield from optional_name(f"{path}.name", ref.name, names.path_segment)
    yield from check.label_selector(f"{path}.selector", ref.selector)
    if ref.name and ref.selector:
        why = "name and selector are mutually exclusive"
        yield from (check.forbidden(f"{path}.{field}", why) for field in ("name", "selector"))
    yield from present(path, ref.name or ref.selector, "one of name or selector must be specified")
    action = ref.parameter_not_found_action or ""
    yield from required_choice(f"{path}.parameterNotFoundAction", action, ("Deny", "Allow"))
