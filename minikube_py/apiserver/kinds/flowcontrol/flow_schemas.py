"""FlowSchemas."""

from collections.abc import Sequence

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import flowcontrol_v1 as flow
from minikube_py.api.types.flowcontrol_v1 import FlowSchema
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.flowcontrol.priority_levels import MANDATORY, condition_type_errors
from minikube_py.apiserver.kinds.shared import (
    alternatives,
    indexed,
    lone_wildcard,
    optional_name,
    positive,
    present,
    required_name,
)
from minikube_py.apiserver.registry.defaults import defaults_for
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import STATUS_WITHOUT_METADATA

_LAST_PRECEDENCE = 10000
_SUBJECT_FIELDS = {"Group": "group", "ServiceAccount": "serviceAccount", "User": "user"}
_VERBS = ("create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch")


@defaults_for(flow.FlowSchemaSpec)
def _precedence(spec: flow.FlowSchemaSpec) -> flow.FlowSchemaSpec:
    return replace(spec, matching_precedence=spec.matching_precedence or 1000)


def _distinguisher(schema: FlowSchema) -> str:
    return method.type if (method := schema.spec.distinguisher_method) else NONE


def _is_dangling(schema: FlowSchema) -> str:
    return dangling.status if (dangling := find_condition(schema.status.conditions, "Dangling")) else "?"


class FlowSchemas(Strategy[FlowSchema]):
    type = FlowSchema
    subresources = (STATUS_WITHOUT_METADATA,)
    counts_generations = True
    columns = (
        Column("PriorityLevel", lambda schema: schema.spec.priority_level_configuration.name),
        Column("MatchingPrecedence", lambda schema: schema.spec.matching_precedence),
        Column("DistinguisherMethod", _distinguisher),
        AGE,
        Column("MissingPL", _is_dangling),
    )

    def validate(self, schema: FlowSchema) -> Errors:
        spec = schema.spec
        at, precedence = "spec.matchingPrecedence", spec.matching_precedence
        yield from positive(at, precedence, "must be a positive value")
        if precedence > _LAST_PRECEDENCE:
            yield check.invalid(at, precedence, f"must not be greater than {_LAST_PRECEDENCE}")
        if precedence == 1 and schema.metadata.name != "exempt":
            yield check.invalid(at, precedence, "only the schema named 'exempt' may have matchingPrecedence 1")
        if (method := spec.distinguisher_method) and method.type not in (methods := ("ByNamespace", "ByUser")):
            yield check.unsupported("spec.distinguisherMethod.type", method, methods)
        at, level = "spec.priorityLevelConfiguration.name", spec.priority_level_configuration.name
        yield from present(at, level, "must reference a priority level")
        yield from optional_name(at, level)
        for at, rule in indexed("spec.rules", spec.rules):
            yield from _rule_errors(at, rule)

    def validate_update(self, old: FlowSchema, new: FlowSchema) -> Errors:
        if new.metadata.name in MANDATORY and new.spec != old.spec:
            yield check.invalid("spec", new.spec, f"spec of '{new.metadata.name}' must equal the fixed value")

    def validate_status(self, old: FlowSchema, new: FlowSchema) -> Errors:
        return condition_type_errors([each.type for each in new.status.conditions])


def _rule_errors(path: str, rule: flow.PolicyRulesWithSubjects) -> Errors:
    yield from present(f"{path}.subjects", rule.subjects, "subjects must contain at least one value")
    for at, subject in indexed(f"{path}.subjects", rule.subjects):
        yield from _subject_errors(at, subject)
    why = "at least one of resourceRules and nonResourceRules has to be non-empty"
    yield from present(path, rule.resource_rules or rule.non_resource_rules, why)
    for at, for_resources in indexed(f"{path}.resourceRules", rule.resource_rules):
        yield from _resource_rule_errors(at, for_resources)
    for at, for_paths in indexed(f"{path}.nonResourceRules", rule.non_resource_rules):
        urls = for_paths.non_resource_urls
        yield from _verb_errors(f"{at}.verbs", for_paths.verbs)
        yield from present(f"{at}.nonResourceURLs", urls, "nonResourceURLs must contain at least one value")
        yield from lone_wildcard(f"{at}.nonResourceURLs", urls, "non-resource URLs")
        for url_at, url in indexed(f"{at}.nonResourceURLs", () if "*" in urls else urls):
            if complaint := _url_complaint(url):
                yield check.invalid(url_at, url, complaint)


def _subject_errors(path: str, subject: flow.Subject) -> Errors:
    if (expected := _SUBJECT_FIELDS.get(subject.kind)) is None:
        yield check.unsupported(f"{path}.kind", subject.kind, _SUBJECT_FIELDS)
        return
    given, at = alternatives(subject), f"{path}.{expected}"
    if (who := given.pop(expected, None)) is None:
        yield check.required(at, f"{expected} is required when subject kind is '{subject.kind}'")
    elif isinstance(who, flow.ServiceAccountSubject):
        yield from () if who.name == "*" else required_name(f"{at}.name", who.name, names.dns_subdomain)
        yield from present(f"{at}.namespace", who.namespace, "must specify namespace for service account")
        yield from optional_name(f"{at}.namespace", who.namespace, names.dns_label)
    else:
        yield from present(f"{at}.name", who.name)
    for kind, field in _SUBJECT_FIELDS.items():
        if field in given:
            yield check.forbidden(f"{path}.{field}", f"{field} is forbidden when subject kind is not '{kind}'")


def _resource_rule_errors(path: str, rule: flow.ResourcePolicyRule) -> Errors:
    yield from _verb_errors(f"{path}.verbs", rule.verbs)
    for field, values, noun in (("apiGroups", rule.api_groups, "api group"), ("resources", rule.resources, "resource")):
        yield from present(f"{path}.{field}", values, f"resource rules must supply at least one {noun}")
        yield from lone_wildcard(f"{path}.{field}", values, f"{noun}s")
    at, namespaces = f"{path}.namespaces", rule.namespaces or ()
    why = "resource rules that are not cluster scoped must supply at least one namespace"
    yield from present(at, namespaces or rule.cluster_scope, why)
    yield from lone_wildcard(at, namespaces, "namespaces")
    for name_at, name in indexed(at, () if "*" in namespaces else namespaces):
        for complaint in names.dns_label(name):
            yield check.invalid(name_at, name, f"each member of this list must be '*' or a DNS-1123 label; {complaint}")


def _verb_errors(path: str, verbs: Sequence[str]) -> Errors:
    yield from present(path, verbs, "verbs must contain at least one value")
    yield from lone_wildcard(path, verbs, "verbs")
    if "*" not in verbs and not set(verbs) <= set(_VERBS):
        yield check.unsupported(path, verbs, _VERBS)


def _url_complaint(url: str) -> str:
    faults = {
        "must not be empty": not url,
        "must start with slash": not url.startswith("/"),
        "must not contain white-space": " " in url,
        "must not contain double slash": "//" in url,
        "wildcard can only do suffix matching": "*" in url.removesuffix("/*"),
    }
    return next((complaint for complaint, applies in faults.items() if applies), "")
