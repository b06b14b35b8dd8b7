"""A pod's subresources `status`, `resize` and `ephemeralcontainers`."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.annotations import MIRROR
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.quantity import Quantity, equivalent
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.pods import is_sidecar, qos_class
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.core.pods.defaults import with_rounded_amounts
from minikube_py.apiserver.kinds.core.pods.feature_gates import status_without_gated_fields
from minikube_py.apiserver.kinds.shared import indexed, optional_name
from minikube_py.apiserver.registry.strategy import MainResource, StoredSubresource, Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

_Containers = tuple[v1.Container, ...]

_RESIZABLE = ("cpu", "memory")


class PodStatusSubresource(StatusSubresource):
    def __init__(self) -> None:
        super().__init__(keeps=("owner_references", "deletion_timestamp"), has_defaults=False)

    def write(self, strategy: Strategy[Any], old: v1.Pod, sent: v1.Pod) -> Any:
        status = sent.status
        # If podIP and podIPs disagree, the older field podIP wins.
        if status.pod_ip and not (status.pod_ips and status.pod_ips[0].ip == status.pod_ip):
            sent = replace(sent, status=replace(status, pod_ips=(v1.PodIP(ip=status.pod_ip),)))
        elif status.pod_ips and not status.pod_ip:
            sent = replace(sent, status=replace(status, pod_ip=status.pod_ips[0].ip))
        return super().write(strategy, old, sent)

    def prepare(self, strategy: Strategy[Any], old: v1.Pod, new: v1.Pod) -> v1.Pod:
        """Keeps the fields that an older client would clear because it does not know them."""
        was, now = old.status, new.status
        conditions = now.conditions
        if seen := {each.type: each.observed_generation for each in was.conditions if each.observed_generation}:
            conditions = tuple(
                each if each.observed_generation else replace(each, observed_generation=seen.get(each.type, 0))
                for each in conditions
            )
        status = replace(
            now,
            conditions=conditions,
            container_statuses=with_rounded_amounts(now.container_statuses),
            init_container_statuses=with_rounded_amounts(now.init_container_statuses),
            ephemeral_container_statuses=with_rounded_amounts(now.ephemeral_container_statuses),
            qos_class=now.qos_class or was.qos_class,
            observed_generation=now.observed_generation or was.observed_generation,
        )
        return replace(new, status=status_without_gated_fields(status))


def _with_spec(old: v1.Pod, sent: v1.Pod, **changes: Any) -> v1.Pod:
    taken = ("managed_fields", "uid", "generate_name", "deletion_grace_period_seconds")
    metadata = replace(old.metadata, **{name: getattr(sent.metadata, name) for name in taken})
    return replace(old, metadata=metadata, spec=replace(old.spec, **changes))


def _pod_errors(strategy: Strategy[Any], old: v1.Pod, new: v1.Pod) -> Errors:
    if (prefix := new.metadata.generate_name) != old.metadata.generate_name:
        yield from optional_name("metadata.generateName", prefix, names.as_prefix(strategy.name_check))
    yield from strategy.validate(new)


class _PartOfSpec(StoredSubresource):
    def prepare(self, strategy: Strategy[Any], old: v1.Pod, new: v1.Pod) -> Any:
        """Admission can change no more than the client can."""
        return super().prepare(strategy, old, self.write(strategy, old, new))


class EphemeralContainers(_PartOfSpec):
    name = "ephemeralcontainers"

    def write(self, strategy: Strategy[Any], old: v1.Pod, sent: v1.Pod) -> v1.Pod:
        return _with_spec(old, sent, ephemeral_containers=sent.spec.ephemeral_containers)

    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        return MainResource().applicable(strategy, config)  # As in Kubernetes, it owns even what it cannot change.

    def validate(self, strategy: Strategy[Any], old: v1.Pod, new: v1.Pod) -> Errors:
        if MIRROR in old.metadata.annotations:
            yield check.forbidden("[]", "static pods do not support ephemeral containers")
            return
        yield from _pod_errors(strategy, old, new)
        after = {each.name: each for each in new.spec.ephemeral_containers}
        for before in old.spec.ephemeral_containers:
            if after.get(before.name) != before:
                fate = "changed" if before.name in after else "removed"
                why = f'existing ephemeral containers "{before.name}" may not be {fate}\n'
                yield check.forbidden("spec.ephemeralContainers", why)


class Resize(_PartOfSpec):
    name = "resize"

    def write(self, strategy: Strategy[Any], old: v1.Pod, sent: v1.Pod) -> v1.Pod:
        if _counts(old.spec) != _counts(sent.spec):
            return replace(sent, status=old.status)  # Validation refuses it, along with its other faults.
        containers = _resized(old.spec.containers, sent.spec.containers)
        init_containers = _resized(old.spec.init_containers, sent.spec.init_containers)
        return _with_spec(old, sent, containers=containers, init_containers=init_containers)

    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        sent, kept = config.get("spec") or {}, ("name", "resources", "resizePolicy")
        spec = {
            field: [{key: each[key] for key in kept if key in each} for each in sent[field] or ()]
            for field in sent.keys() & {"containers", "initContainers"}
        }
        return {"spec": spec}

    def validate(self, strategy: Strategy[Any], old: v1.Pod, new: v1.Pod) -> Errors:
        if obstacle := _resize_obstacle(old, new):
            yield check.forbidden("[]", obstacle)
            return
        yield from _pod_errors(strategy, old, new)
        if qos_class(new.spec) != old.status.qos_class:
            yield check.invalid("spec", old.status.qos_class, "Pod QOS Class may not change as a result of resizing")
        if any(each.state.running and each.resources is None for each in old.status.container_statuses):
            yield check.forbidden("spec", "Pod running on node without support for resize")
        lists = (
            ("containers", old.spec.containers, new.spec.containers),
            ("initContainers", old.spec.init_containers, new.spec.init_containers),
        )
        misplaced = [error for each in lists for error in _order_errors(*each)]
        yield from misplaced or (error for each in lists for error in _resize_errors(*each))


def _counts(spec: v1.PodSpec) -> tuple[int, int]:
    return len(spec.containers), len(spec.init_containers)


def _resized(old: _Containers, sent: _Containers) -> _Containers:
    """A container that is out of place is left as sent, for validation to refuse."""
    return tuple(
        replace(was, resources=now.resources, resize_policy=now.resize_policy) if was.name == now.name else now
        for was, now in zip(old, sent, strict=True)
    )


def _resize_obstacle(pod: v1.Pod, new: v1.Pod) -> str:
    if MIRROR in pod.metadata.annotations:
        return "static pods cannot be resized"
    if pod.spec.os and pod.spec.os.name == "windows":
        return "windows pods cannot be resized"
    has_own = any(each and (each.requests or each.limits) for each in (pod.spec.resources, new.spec.resources))
    return "pods with pod-level resources cannot be resized" if has_own else ""


def _order_errors(field: str, old: _Containers, new: _Containers) -> Errors:
    if len(old) != len(new):
        yield check.forbidden(f"spec.{field}", f"{field} may not be added or removed on resize")
        return
    for at, (before, after) in indexed(f"spec.{field}", zip(old, new, strict=True)):
        if before.name != after.name:
            yield check.forbidden(f"{at}.name", f"{field} may not be renamed or reordered on resize")


def _resize_errors(field: str, old: _Containers, new: _Containers) -> Errors:
    for at, (before, after) in indexed(f"spec.{field}", zip(old, new, strict=True)):
        was, now = before.resources, after.resources
        if field == "initContainers" and not is_sidecar(before):
            if not equivalent(before, after):
                yield check.forbidden("spec", "resources for non-sidecar init containers are immutable")
            continue
        for side in ("requests", "limits"):
            if getattr(was, side).keys() - getattr(now, side).keys():
                yield check.forbidden(f"{at}.resources.{side}", f"resource {side} cannot be removed")
        # Kubernetes compares the old claims with none, and overlooks what is added to a side that had nothing.
        sides = (was.requests, now.requests), (was.limits, now.limits)
        is_other_amount = any(_fixed_amounts(each) != _fixed_amounts(other) for each, other in sides if each)
        if was.claims or is_other_amount or before.resize_policy != after.resize_policy:
            whose = " for sidecar containers" * (field == "initContainers")
            yield check.forbidden("spec", f"only cpu and memory resources{whose} are mutable")


def _fixed_amounts(amounts: Mapping[str, Quantity]) -> dict[str, int]:
    return {name: each.nano for name, each in amounts.items() if name not in _RESIZABLE}
