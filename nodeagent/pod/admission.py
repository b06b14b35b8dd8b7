"""Decides without I/O whether a node takes a pod, like the kubelet's admission handlers.

The scheduler has checked most of this, but not for a pod that names its node.
"""

from typing import NamedTuple

from minikube_py.api.rules import sysctls
from minikube_py.api.rules.node_affinity import admits
from minikube_py.api.rules.pods import Amounts, is_tolerated
from minikube_py.api.scheduling.node_info import NodeInfo, Requirements
from minikube_py.api.types.core_v1 import Node, Pod

_OS_LABEL = "kubernetes.io/os"
_CRITICAL_PRIORITY = 2_000_000_000
_ONE_POD = 1000  # Amounts are in thousandths.


class Refusal(NamedTuple):
    reason: str
    message: str


def refusal_of(pod: Pod, needs: Requirements, host: NodeInfo) -> Refusal | None:
    """The first reason not to run the pod beside those that the node has, in the kubelet's order."""
    node, spec = host.node, pod.spec
    if refusal := _forbidden_sysctl(pod, node) or _wrong_os(pod, node):
        return refusal
    # A kubelet would evict others to make room for a critical pod.
    if needs.priority < _CRITICAL_PRIORITY and (refusal := _no_room(needs, host)):
        return refusal
    if not admits(spec, node):
        return _failed_predicate("NodeAffinity", "node(s) didn't match Pod's node affinity/selector")
    if any(port.clashes_with(used) for port in needs.ports for used in host.ports):
        return _failed_predicate("NodePorts", "node(s) didn't have free ports for the requested pod ports")
    if any(each.effect == "NoExecute" and not is_tolerated(each, spec.tolerations) for each in node.spec.taints):
        return _failed_predicate("TaintToleration", "node(s) had taints that the pod didn't tolerate")
    return None


def shortage(wanted: Amounts, used: Amounts, allocatable: Amounts) -> Refusal | None:
    """The first resource of which too little is left."""
    for name in dict.fromkeys(("pods", "cpu", "memory", "ephemeral-storage", *sorted(wanted))):
        # An extended resource that the node does not list may be the cluster's. So may any, if it lists none.
        is_listed = name in allocatable or (bool(allocatable) and "/" not in name)
        if is_listed and wanted[name] and used[name] + wanted[name] > allocatable[name]:
            requested, in_use, capacity = (in_units(name, each[name]) for each in (wanted, used, allocatable))
            sums = f"requested: {requested}, used: {in_use}, capacity: {capacity}"
            return Refusal(f"OutOf{name}", f"Node didn't have enough resource: {name}, {sums}")
    return None


def in_units(resource: str, thousandths: int) -> int:
    """An amount as the kubelet's messages give it: CPU in millicores, and the rest in whole units."""
    return thousandths if resource == "cpu" else -(-thousandths // 1000)


def _no_room(needs: Requirements, host: NodeInfo) -> Refusal | None:
    if not needs.requests and not host.is_full:
        return None
    wanted, used = needs.requests + Amounts(pods=_ONE_POD), host.requested + Amounts(pods=len(host.pods) * _ONE_POD)
    return shortage(wanted, used, host.allocatable)


def _forbidden_sysctl(pod: Pod, node: Node) -> Refusal | None:
    for each in pod.spec.security_context.sysctls if pod.spec.security_context else ():
        if not sysctls.is_allowed_on(node, name := sysctls.dotted(each.name)):
            return Refusal("SysctlForbidden", f'forbidden sysctl: "{name}" not allowlisted')
    return None


def _wrong_os(pod: Pod, node: Node) -> Refusal | None:
    own = node.metadata.labels.get(_OS_LABEL, "linux")
    if pod.metadata.labels.get(_OS_LABEL, own) != own:
        message = f"Failed to admit pod as the `{_OS_LABEL}` label doesn't match node label"
        return Refusal("PodOSSelectorNodeLabelDoesNotMatch", message)
    if pod.spec.os and pod.spec.os.name != own:
        return Refusal("PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS")
    return None


def _failed_predicate(name: str, why: str) -> Refusal:
    return Refusal(name, f"Predicate {name} failed: {why}")
