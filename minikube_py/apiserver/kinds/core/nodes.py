"""Nodes."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import Node, NodeStatus, Taint
from minikube_py.api.types.meta_v1 import OwnerReference
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.core.amounts import amount_errors
from minikube_py.apiserver.kinds.core.dual_stack import cidr_pair_errors
from minikube_py.apiserver.kinds.core.pods.defaults import rounded
from minikube_py.apiserver.kinds.core.pods.validation.common import annotated_list_errors
from minikube_py.apiserver.kinds.shared import duplicates, indexed, required_choice
from minikube_py.apiserver.kinds.shared.addresses import cidr_errors, cidr_warnings
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

_ROLE_PREFIX = "node-role.kubernetes.io/"
_AVOID_PODS = "scheduler.alpha.kubernetes.io/preferAvoidPods"
_TAINTS = "scheduler.alpha.kubernetes.io/taints"
_UNKNOWN = "<unknown>"


def _status(node: Node) -> str:
    ready = find_condition(node.status.conditions, "Ready")
    readiness = "Unknown" if ready is None else "Ready" if ready.status == "True" else "NotReady"
    return f"{readiness},SchedulingDisabled" if node.spec.unschedulable else readiness


def _roles(node: Node) -> str:
    labels = node.metadata.labels
    roles = {key.removeprefix(_ROLE_PREFIX) for key in labels if key.startswith(_ROLE_PREFIX)}
    return ",".join(sorted((roles | {labels.get("kubernetes.io/role", "")}) - {""})) or NONE


def _address(node: Node, kind: str) -> str:
    return next((each.address for each in node.status.addresses if each.type == kind), NONE)


class _NodeStatus(StatusSubresource):
    def prepare(self, strategy: Strategy[Any], old: Node, new: Node) -> Node:
        return replace(new, status=replace(new.status, config=None)) if new.status.config else new


class Nodes(Strategy[Node]):
    type = Node
    warns_on_every_update = True
    subresources = (_NodeStatus(),)
    columns = (
        Column("Status", _status),
        Column("Roles", _roles),
        AGE,
        Column("Version", lambda node: node.status.node_info.kubelet_version),
        Column("Internal-IP", lambda node: _address(node, "InternalIP"), wide=True),
        Column("External-IP", lambda node: _address(node, "ExternalIP"), wide=True),
        Column("OS-Image", lambda node: node.status.node_info.os_image or _UNKNOWN, wide=True),
        Column("Kernel-Version", lambda node: node.status.node_info.kernel_version or _UNKNOWN, wide=True),
        Column(
            "Container-Runtime", lambda node: node.status.node_info.container_runtime_version or _UNKNOWN, wide=True
        ),
    )
    selectable_fields = {"spec.unschedulable": lambda node: str(node.spec.unschedulable).lower()}

    def default(self, node: Node) -> Node:
        spec, status = node.spec, node.status
        # podCIDR wins over podCIDRs, which an older client sends back unchanged.
        cidrs = (spec.pod_cidr,) if spec.pod_cidr and spec.pod_cidrs[:1] != (spec.pod_cidr,) else spec.pod_cidrs
        capacity = rounded(status.capacity)
        images = tuple(replace(each, names=each.names or None) for each in status.images)
        return replace(
            node,
            spec=replace(spec, pod_cidr=cidrs[0] if cidrs else "", pod_cidrs=cidrs),
            status=replace(
                status, capacity=capacity, allocatable=rounded(status.allocatable) or capacity, images=images
            ),
        )

    def status_on_create(self, node: Node) -> NodeStatus:
        return replace(node.status, config=None)

    def prepare_create(self, node: Node, ctx: RequestContext) -> Node:
        return self.prepare_update(node, node)

    def prepare_update(self, old: Node, new: Node) -> Node:
        """Drops `configSource`. Like `status.config`, it belongs to a feature that Kubernetes has removed."""
        return replace(new, spec=replace(new.spec, config_source=None))

    def validate(self, node: Node) -> Errors:
        yield from _annotation_errors(node)
        yield from _taint_errors("metadata.taints", node.spec.taints)  # Kubernetes' own path for them.
        yield from _resource_errors(node.status)
        cidrs = node.spec.pod_cidrs
        for at, cidr in indexed("spec.podCIDRs", cidrs):
            yield from cidr_errors(at, cidr)
        if len(cidrs) > 1:
            yield from cidr_pair_errors("spec.podCIDRs", cidrs)

    def validate_update(self, old: Node, new: Node) -> Errors:
        was, now = old.spec, new.spec
        if was.pod_cidrs and was.pod_cidrs != now.pod_cidrs:
            yield check.forbidden("spec.podCIDRs", 'node updates may not change podCIDR except from "" to valid')
        if was.provider_id and was.provider_id != now.provider_id:
            yield check.forbidden("spec.providerID", 'node updates may not change providerID except from "" to valid')
        if was.external_id != now.external_id:
            yield check.forbidden("spec.externalID", "may not be updated")

    def validate_status(self, old: Node, new: Node) -> Errors:
        if new.metadata.annotations != old.metadata.annotations:
            yield from _annotation_errors(new)
        yield from _resource_errors(new.status)
        yield from duplicates("status.addresses", new.status.addresses)

    def warnings(self, node: Node) -> Sequence[str]:
        found = []
        if node.spec.external_id:
            found.append("spec.externalID: this field is deprecated, and is unused by Kubernetes")
        for at, cidr in indexed("spec.podCIDRs", node.spec.pod_cidrs):
            found += cidr_warnings(at, cidr)
        return found


def _annotation_errors(node: Node) -> Errors:
    if text := node.metadata.annotations.get(_TAINTS):
        yield from annotated_list_errors("metadata.annotations", _TAINTS, text, Taint, _taint_errors)
    if text := node.metadata.annotations.get(_AVOID_PODS):
        yield from _avoidance_errors(text)


class _PodSignature(msgspec.Struct, rename="camel"):
    pod_controller: OwnerReference | None = None


class _Avoidance(msgspec.Struct, rename="camel"):
    pod_signature: _PodSignature = msgspec.field(default_factory=_PodSignature)


class _AvoidPods(msgspec.Struct, rename="camel"):
    prefer_avoid_pods: list[_Avoidance] | None = None


def _avoidance_errors(text: str) -> Errors:
    try:
        listed = (msgspec.json.decode(text, type=_AvoidPods | None) or _AvoidPods()).prefer_avoid_pods
    except msgspec.DecodeError as error:
        yield check.invalid("metadata.annotations.AvoidPods", _AVOID_PODS, str(error))
        return
    for at, each in indexed(f"metadata.annotations.{_AVOID_PODS}", listed or ()):
        if (owner := each.pod_signature.pod_controller) is None:
            yield check.required(f"{at}.PodSignature")
        elif not owner.controller:
            yield check.invalid(f"{at}.PodSignature.PodController.Controller", False, "must point to a controller")


def _taint_errors(list_path: str, taints: tuple[Taint, ...]) -> Errors:
    seen = set()
    for path, taint in indexed(list_path, taints):
        yield from check.spelling(f"{path}.key", taint.key, names.qualified_name)
        yield from check.spelling(f"{path}.value", taint.value, names.label_value)
        yield from required_choice(f"{path}.effect", taint.effect, ("NoSchedule", "PreferNoSchedule", "NoExecute"))
        if (taint.key, taint.effect) in seen:
            repeated = check.duplicate(path, taint)
            yield repeated._replace(message=f"{repeated.message}: taints must be unique by key and effect pair")
        seen.add((taint.key, taint.effect))


def _resource_errors(status: NodeStatus) -> Errors:
    for field, amounts in (("capacity", status.capacity), ("allocatable", status.allocatable)):
        for name, amount in amounts.items():
            yield from amount_errors(f"status.{field}.{name}", name, amount)
