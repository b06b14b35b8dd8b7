"""What the server adds to a new pod's spec, from the pod's own labels and annotations."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from minikube_py.api.types import core_v1 as v1
from minikube_py.api.types.meta_v1 import LabelSelectorRequirement
from minikube_py.apiserver.kinds.core.pods.validation.annotations import APP_ARMOR, annotated_profile

TermT = TypeVar("TermT", v1.PodAffinityTerm, v1.TopologySpreadConstraint)
AffinityT = TypeVar("AffinityT", v1.PodAffinity, v1.PodAntiAffinity)


def with_label_keys_merged(spec: v1.PodSpec, labels: Mapping[str, str]) -> v1.PodSpec:
    """Turns each of `matchLabelKeys` and `mismatchLabelKeys` into a requirement of the selector beside it."""
    if not spec.affinity and not spec.topology_spread_constraints:
        return spec
    if affinity := spec.affinity:
        affinity = replace(
            affinity,
            pod_affinity=affinity.pod_affinity and _affinity(affinity.pod_affinity, labels),
            pod_anti_affinity=affinity.pod_anti_affinity and _affinity(affinity.pod_anti_affinity, labels),
        )
    constraints = tuple(_term(each, labels) for each in spec.topology_spread_constraints)
    return replace(spec, affinity=affinity, topology_spread_constraints=constraints)


def _affinity(affinity: AffinityT, labels: Mapping[str, str]) -> AffinityT:
    return replace(
        affinity,
        required_during_scheduling_ignored_during_execution=tuple(
            _term(each, labels) for each in affinity.required_during_scheduling_ignored_during_execution
        ),
        preferred_during_scheduling_ignored_during_execution=tuple(
            replace(each, pod_affinity_term=_term(each.pod_affinity_term, labels))
            for each in affinity.preferred_during_scheduling_ignored_during_execution
        ),
    )


def _term(term: TermT, labels: Mapping[str, str]) -> TermT:
    if (selector := term.label_selector) is None:
        return term
    added = tuple(
        LabelSelectorRequirement(key=key, operator=operator, values=(labels[key],))
        for operator, keys in (("In", term.match_label_keys), ("NotIn", getattr(term, "mismatch_label_keys", ())))
        for key in keys
        if key in labels
    )
    return replace(term, label_selector=replace(selector, match_expressions=selector.match_expressions + added))


def with_app_armor_fields(spec: v1.PodSpec, annotations: Mapping[str, str]) -> v1.PodSpec:
    """Copies the older AppArmor annotations to the containers' fields."""
    if not any(key.startswith(APP_ARMOR) for key in annotations) or (spec.os and spec.os.name == "windows"):
        return spec
    of_pod = spec.security_context and spec.security_context.app_armor_profile

    def with_field(container: v1.Container) -> v1.Container:
        context = container.security_context or v1.SecurityContext()
        named = annotated_profile(annotations.get(APP_ARMOR + container.name, ""))
        if named is None or named[1] == "" or context.app_armor_profile:
            return container
        profile = v1.AppArmorProfile(type=named[0], localhost_profile=named[1])
        return (
            container
            if profile == of_pod
            else replace(container, security_context=replace(context, app_armor_profile=profile))
        )

    init_containers = tuple(map(with_field, spec.init_containers))
    return replace(spec, init_containers=init_containers, containers=tuple(map(with_field, spec.containers)))
