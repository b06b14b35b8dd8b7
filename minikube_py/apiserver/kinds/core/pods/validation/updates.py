"""Validates an update to a pod's spec, in which few fields may change."""

from difflib import unified_diff

import msgspec
from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.quantity import equivalent
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.node_affinity import required_nodes
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.core.pods.validation.scheduling import REQUIRED
from minikube_py.apiserver.kinds.shared import INT32_MAX, between, indexed

_CHANGEABLE = (
    "`spec.containers[*].image`",
    "`spec.initContainers[*].image`",
    "`spec.activeDeadlineSeconds`",
    "`spec.tolerations` (only additions to existing tolerations)",
    "`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)",
)
_MOST_LINES_COMPARED = 2000


def changed_spec_errors(old: v1.PodSpec, new: v1.PodSpec) -> Errors:
    if old == new:
        return
    for path, was, now in (
        ("spec.containers", old.containers, new.containers),
        ("spec.initContainers", old.init_containers, new.init_containers),
    ):
        if len(was) != len(now):
            yield check.forbidden(path, "pod updates may not add or remove containers")
            return
    if errors := list(_deadline(old.active_deadline_seconds, new.active_deadline_seconds)):
        yield from errors
        if new.active_deadline_seconds is not None:
            return
    if not set(map(_without_seconds, old.tolerations)) <= set(map(_without_seconds, new.tolerations)):
        why = "existing toleration can not be modified except its tolerationSeconds"
        yield check.forbidden("spec.tolerations", why)
    gates = set(old.scheduling_gates)
    for gate, at in {gate: at for at, gate in indexed("spec.schedulingGates", new.scheduling_gates)}.items():
        if gate not in gates:
            why = f"only deletion is allowed, but found new scheduling gate '{gate.name}'"
            yield check.forbidden(f"{at}.name", why)
    if gates:
        yield from _narrowed_placement(old, new)
    if not equivalent(rest := _without_allowed_changes(old, new), old):
        why = f"pod updates may not change fields other than {','.join(_CHANGEABLE)}"
        yield check.forbidden("spec", f"{why}\n{_difference(old, rest)}")


def _without_seconds(toleration: v1.Toleration) -> v1.Toleration:
    return replace(toleration, toleration_seconds=None)


def _deadline(old: int | None, new: int | None) -> Errors:
    path = "spec.activeDeadlineSeconds"
    if new is None:
        if old is not None:
            yield check.invalid(path, None, "must not update from a positive integer to nil value")
    elif not 0 <= new <= INT32_MAX:
        yield from between(path, new, 0, INT32_MAX)
    elif old is not None and new > old:
        yield check.invalid(path, new, "must be less than or equal to previous value")


def _narrowed_placement(old: v1.PodSpec, new: v1.PodSpec) -> Errors:
    """While a pod is gated, its choice of nodes may shrink."""
    if not old.node_selector.items() <= new.node_selector.items():
        why = "only additions to spec.nodeSelector are allowed (no mutations or deletions)"
        yield check.invalid("spec.nodeSelector", new.node_selector or None, why)
    path = f"spec.affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms"
    before, after = _required_terms(old), _required_terms(new)
    if before and len(before) != len(after):
        yield check.invalid(
            path, after or None, "no additions/deletions to non-empty NodeSelectorTerms list are allowed"
        )
        return
    for at, (was, now) in indexed(path, zip(before, after, strict=False)):
        kept = now.match_expressions[: len(was.match_expressions)], now.match_fields[: len(was.match_fields)]
        if was != now and (kept != (was.match_expressions, was.match_fields) or not any(kept)):
            yield check.invalid(at, now, "only additions are allowed (no mutations or deletions)")


def _required_terms(spec: v1.PodSpec) -> tuple[v1.NodeSelectorTerm, ...]:
    return required.node_selector_terms if (required := required_nodes(spec)) else ()


def _without_allowed_changes(old: v1.PodSpec, new: v1.PodSpec) -> v1.PodSpec:
    def same_images(was: tuple[v1.Container, ...], now: tuple[v1.Container, ...]) -> tuple[v1.Container, ...]:
        return tuple(replace(each, image=before.image) for before, each in zip(was, now, strict=True))

    rest = replace(
        new,
        containers=same_images(old.containers, new.containers),
        init_containers=same_images(old.init_containers, new.init_containers),
        active_deadline_seconds=old.active_deadline_seconds,
        scheduling_gates=old.scheduling_gates,
        tolerations=old.tolerations,
    )
    if not old.scheduling_gates:
        return rest
    was, now = (replace(each.affinity or v1.Affinity(), node_affinity=None) for each in (old, new))
    return replace(rest, node_selector=old.node_selector, affinity=old.affinity if was == now else new.affinity)


def _difference(old: v1.PodSpec, new: v1.PodSpec) -> str:
    before, after = (msgspec.json.format(encode(each), indent=1).decode().splitlines() for each in (old, new))
    if max(len(before), len(after)) > _MOST_LINES_COMPARED:
        return ""  # Comparing takes quadratic time.
    return "".join(f"{line}\n" for line in list(unified_diff(before, after, lineterm=""))[2:])
