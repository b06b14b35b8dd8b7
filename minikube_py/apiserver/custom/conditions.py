"""Computes a CRD's accepted names and conditions, like Kubernetes' naming and establishing controllers."""

from collections.abc import Iterable

from msgspec.structs import replace

from minikube_py.api.meta.conditions import set_condition
from minikube_py.api.meta.errors import aggregated
from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.meta.times import Time
from minikube_py.api.types import apiextensions_v1 as v1
from minikube_py.apiserver.kinds.apiextensions.naming import APPROVAL, is_protected

Status = v1.CustomResourceDefinitionStatus
Names = v1.CustomResourceDefinitionNames

_CONFLICT_REASONS = {
    "plural": "PluralConflict",
    "singular": "SingularConflict",
    "short_names": "ShortNamesConflict",
    "kind": "KindConflict",
    "list_kind": "ListKindConflict",
}


def with_condition(status: Status, kind: str, holds: bool, reason: str, message: str, now: Time | None) -> Status:
    condition = v1.CustomResourceDefinitionCondition(
        type=kind, status=str(holds), last_transition_time=now, reason=reason, message=message
    )
    return replace(status, conditions=set_condition(status.conditions, condition))


def desired_status(definition: v1.CustomResourceDefinition, neighbours: Iterable[Names], now: Time) -> Status:
    """The status that a CRD should have. `neighbours` are the accepted names of the other CRDs in its group."""
    accepted, reason, message = _accepted(definition.spec.names, definition.status.accepted_names, neighbours)
    status = replace(definition.status, accepted_names=accepted)
    if is_protected(definition.spec.group):
        approval = definition.metadata.annotations.get(APPROVAL, "")
        approved = True, "ApprovedAnnotation", f"approved in {approval}"
        if approval.startswith("unapproved"):
            approved = False, "UnapprovedAnnotation", f'not approved: "{approval}"'
        status = with_condition(status, "KubernetesAPIApprovalPolicyConformant", *approved, now)
    status = with_condition(
        status, "NamesAccepted", not reason, reason or "NoConflicts", message or "no conflicts found", now
    )
    if condition_holds(status.conditions, "Established"):
        return status
    if reason:
        return with_condition(status, "Established", False, "NotAccepted", "not all names are accepted", now)
    return with_condition(
        status, "Established", True, "InitialNamesAccepted", "the initial names have been accepted", now
    )


def _accepted(wanted: Names, accepted: Names, neighbours: Iterable[Names]) -> tuple[Names, str, str]:
    """The names that are accepted, and the reason and the message of the last conflict."""
    taken = {name for names in neighbours for field in _CONFLICT_REASONS for name in _names_in(names, field)}
    reason = message = ""
    for field, conflict in _CONFLICT_REASONS.items():
        held = _names_in(accepted, field)
        lost = [
            f'"{each[1]}" is already in use' for each in _names_in(wanted, field) if each in taken and each not in held
        ]
        if lost:
            reason, message = conflict, aggregated(lost)
        else:
            accepted = replace(accepted, **{field: getattr(wanted, field)})
    return replace(accepted, categories=wanted.categories), reason, message


def _names_in(names: Names, field: str) -> list[tuple[bool, str]]:
    """The names in one field, each with whether it is a kind: kinds conflict only with kinds."""
    spellings = names.short_names if field == "short_names" else (getattr(names, field),)
    return [(field.endswith("kind"), each) for each in spellings if each]
