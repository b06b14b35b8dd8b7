"""Where a pod may run: affinity, tolerations, topology spread and gates."""

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.api.types.meta_v1 import LabelSelector
from minikube_py.apiserver.kinds.shared import indexed, positive, present, repeats

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def scheduling_errors(path: str, spec: v1.PodSpec) -> Errors:
    yield from check.labels(f"{path}.nodeSelector", spec.node_selector)
    if affinity := spec.affinity:
        if affinity.node_affinity:
            yield from _node_affinity(f"{path}.affinity.nodeAffinity", affinity.node_affinity)
        if affinity.pod_affinity:
            yield from _pod_affinity(f"{path}.affinity.podAffinity", affinity.pod_affinity)
        if affinity.pod_anti_affinity:
            yield from _pod_affinity(f"{path}.affinity.podAntiAffinity", affinity.pod_anti_affinity)
    seen: set[str] = set()
    for at, gate in indexed(f"{path}.schedulingGates", spec.scheduling_gates):
        yield from check.spelling(at, gate.name, names.qualified_name)
        if repeats(gate.name, seen):
            yield check.duplicate(at, gate.name)
    yield from _topology_spread(f"{path}.topologySpreadConstraints", spec.topology_spread_constraints)
    yield from toleration_errors(f"{path}.tolerations", spec.tolerations)


def node_selector_errors(path: str, selector: v1.NodeSelector) -> Errors:
    at = f"{path}.nodeSelectorTerms"
    yield from present(at, selector.node_selector_terms, "must have at least one node selector term")
    for term_at, term in indexed(at, selector.node_selector_terms):
        yield from _node_term(term_at, term, checks_values=True)


def _node_affinity(path: str, affinity: v1.NodeAffinity) -> Errors:
    if required := affinity.required_during_scheduling_ignored_during_execution:
        yield from node_selector_errors(f"{path}.{REQUIRED}", required)
    for at, term in indexed(f"{path}.{PREFERRED}", affinity.preferred_during_scheduling_ignored_during_execution):
        yield from _weight(at, term.weight)
        yield from _node_term(f"{at}.preference", term.preference, checks_values=False)


def _weight(path: str, weight: int) -> Errors:
    return () if 1 <= weight <= 100 else (check.invalid(f"{path}.weight", weight, "must be in the range 1-100"),)


def _node_term(path: str, term: v1.NodeSelectorTerm, *, checks_values: bool) -> Errors:
    for at, each in indexed(f"{path}.matchExpressions", term.match_expressions):
        match each.operator:
            case "In" | "NotIn":
                yield from present(f"{at}.values", each.values, "must be specified when `operator` is 'In' or 'NotIn'")
            case "Exists" | "DoesNotExist":
                if each.values:
                    why = "may not be specified when `operator` is 'Exists' or 'DoesNotExist'"
                    yield check.forbidden(f"{at}.values", why)
            case "Gt" | "Lt":
                why = "must be specified single value when `operator` is 'Lt' or 'Gt'"
                yield from present(f"{at}.values", len(each.values) == 1, why)
            case _:
                yield check.invalid(f"{at}.operator", each.operator, "not a valid selector operator")
        yield from check.spelling(f"{at}.key", each.key, names.qualified_name)
        for value_at, value in indexed(f"{at}.values", each.values if checks_values else ()):
            yield from check.spelling(value_at, value, names.label_value)
    for at, each in indexed(f"{path}.matchFields", term.match_fields):
        if each.operator not in ("In", "NotIn"):
            yield check.invalid(f"{at}.operator", each.operator, "not a valid selector operator")
        elif len(each.values) != 1:
            why = "must be only one value when `operator` is 'In' or 'NotIn' for node field selector"
            yield check.required(f"{at}.values", why)
        if each.key != "metadata.name":
            yield check.invalid(f"{at}.key", each.key, "not a valid field selector key")
            continue
        for value_at, value in indexed(f"{at}.values", each.values):
            yield from check.spelling(value_at, value, names.dns_subdomain)


def _pod_affinity(path: str, affinity: v1.PodAffinity | v1.PodAntiAffinity) -> Errors:
    for at, term in indexed(f"{path}.{REQUIRED}", affinity.required_during_scheduling_ignored_during_execution):
        yield from _pod_term(at, term)
    for at, each in indexed(f"{path}.{PREFERRED}", affinity.preferred_during_scheduling_ignored_during_execution):
        yield from _weight(at, each.weight)
        yield from _pod_term(f"{at}.podAffinityTerm", each.pod_affinity_term)


def _pod_term(path: str, term: v1.PodAffinityTerm) -> Errors:
    yield from check.label_selector(f"{path}.labelSelector", term.label_selector)
    yield from check.label_selector(f"{path}.namespaceSelector", term.namespace_selector)
    for namespace in term.namespaces:
        yield from check.spelling(f"{path}.namespace", namespace, names.dns_label)
    yield from _label_keys(path, term.label_selector, term.match_label_keys, term.mismatch_label_keys)
    yield from present(f"{path}.topologyKey", term.topology_key, "can not be empty")
    yield from check.spelling(f"{path}.topologyKey", term.topology_key, names.qualified_name)


def _label_keys(
    path: str, selector: LabelSelector | None, matching: tuple[str, ...], mismatching: tuple[str, ...] = ()
) -> Errors:
    for field, keys in (("matchLabelKeys", matching), ("mismatchLabelKeys", mismatching)):
        if keys and selector is None:
            yield check.forbidden(f"{path}.{field}", "must not be specified when labelSelector is not set")
            continue
        for at, key in indexed(f"{path}.{field}", keys):
            yield from check.spelling(at, key, names.qualified_name)
    if selector is not None:
        # A pod's keys have been merged into its selector by now, so it takes a second mention to clash.
        position = {key: index for index, key in enumerate(matching)}
        seen = set(selector.match_labels)
        for key in (each.key for each in selector.match_expressions):
            if repeats(key, seen) and key in position:
                yield check.invalid(f"{path}[{position[key]}]", key, "exists in both matchLabelKeys and labelSelector")
    opposed = set(mismatching)
    for at, key in indexed(f"{path}.matchLabelKeys", matching):
        if key in opposed:
            yield check.invalid(at, key, "exists in both matchLabelKeys and mismatchLabelKeys")


def _topology_spread(path: str, constraints: tuple[v1.TopologySpreadConstraint, ...]) -> Errors:
    last = {(each.topology_key, each.when_unsatisfiable): index for index, each in enumerate(constraints)}
    for index, each in enumerate(constraints):
        at, action = f"{path}[{index}]", each.when_unsatisfiable
        yield from positive(f"{at}.maxSkew", each.max_skew)
        yield from present(f"{at}.topologyKey", each.topology_key, "can not be empty")
        yield from check.one_of(f"{at}.whenUnsatisfiable", action, ("DoNotSchedule", "ScheduleAnyway"))
        if last[each.topology_key, action] != index:
            yield check.duplicate(f"{at}.{{topologyKey, whenUnsatisfiable}}", f"{{{each.topology_key}, {action}}}")
        yield from positive(f"{at}.minDomains", each.min_domains)
        if each.min_domains is not None and action != "DoNotSchedule":
            why = f"can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {action}"
            yield check.invalid(f"{at}.minDomains", each.min_domains, why)
        yield from check.one_of(f"{at}.nodeAffinityPolicy", each.node_affinity_policy, ("Honor", "Ignore"))
        yield from check.one_of(f"{at}.nodeTaintsPolicy", each.node_taints_policy, ("Honor", "Ignore"))
        yield from _label_keys(at, each.label_selector, each.match_label_keys)
        yield from check.label_selector(f"{at}.labelSelector", each.label_selector)


def toleration_errors(path: str, tolerations: tuple[v1.Toleration, ...]) -> Errors:
    for at, each in indexed(path, tolerations):
        if each.key:
            yield from check.spelling(f"{at}.key", each.key, names.qualified_name)
        elif each.operator != "Exists":
            why = 'operator must be Exists when `key` is empty, which means "match all values and all keys"'
            yield check.invalid(f"{at}.operator", each.operator, why)
        if each.toleration_seconds is not None and each.effect != "NoExecute":
            why = "effect must be 'NoExecute' when `tolerationSeconds` is set"
            yield check.invalid(f"{at}.effect", each.effect, why)
        yield from check.one_of(f"{at}.operator", each.operator or None, ("Equal", "Exists"))
        if each.operator in ("", "Equal") and (complaints := names.label_value(each.value)):
            yield check.invalid(f"{at}.operator", each.value, ";".join(complaints))
        if each.operator == "Exists" and each.value:
            yield check.invalid(f"{at}.operator", each.value, "value must be empty when `operator` is 'Exists'")
        yield from check.one_of(f"{at}.effect", each.effect or None, ("NoSchedule", "PreferNoSchedule", "NoExecute"))
