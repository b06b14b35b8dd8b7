"""Explains what a pod's kubelet has refused: the pod itself, its sandbox or a resize."""

from minikube_py.api.meta.objects import find_condition
from minikube_py.api.rules.pods import REJECTED, hostname_error, is_finished
from minikube_py.api.rules.resize import INFEASIBLE, RESIZE_PENDING
from minikube_py.api.rules.sysctls import ALLOWED_UNSAFE_SYSCTLS
from minikube_py.api.types.core_v1 import Pod
from minikube_py.explain.why.facts import Cause, Severity

_SCHEDULE = "remove spec.nodeName, so that the scheduler picks a node"
_REMEDIES = {
    "OutOfpods": f"run fewer pods there, or {_SCHEDULE}",
    "NodePorts": f"drop or change the hostPort, or {_SCHEDULE}",
    "NodeAffinity": f"label the node to match the pod's nodeSelector and affinity, or {_SCHEDULE}",
    "TaintToleration": f"tolerate or remove the node's NoExecute taint, or {_SCHEDULE}",
    "SysctlForbidden": f"drop the sysctl, or list it in the node's annotation {ALLOWED_UNSAFE_SYSCTLS}",
    "PodOSNotSupported": "change spec.os, or add a nodeSelector for kubernetes.io/os",
    "PodOSSelectorNodeLabelDoesNotMatch": "change the pod's label kubernetes.io/os, or add a nodeSelector for it",
}
_FIELDS = {"SysctlForbidden": ("securityContext", "sysctls"), "PodOSNotSupported": ("os",)}


def refusal(pod: Pod) -> Cause | None:
    """Why the kubelet starts none of the pod's containers, whatever else is mended."""
    reason, message = pod.status.reason, pod.status.message
    if message.startswith(REJECTED):
        remedy = _REMEDIES.get(reason, f"ask for less {reason.removeprefix('OutOf')}, or {_SCHEDULE}")
        problem = f'is refused by its node "{pod.spec.node_name}" ({reason}): {message.removeprefix(REJECTED)}'
        remedy += "; then create the pod again" if is_finished(pod) else ""
        # Whether a node allows an unsafe sysctl is in its kubelet's settings, which a rehearsal does not have.
        severity: Severity = "warning" if reason == "SysctlForbidden" else "error"
        return Cause(problem, remedy, path=("spec", *_FIELDS.get(reason, ("nodeName",))), severity=severity)
    if pod.status.phase == "Pending" and (error := hostname_error(pod)):
        remedy = "shorten its hostname or subdomain, or remove setHostnameAsFQDN"
        return Cause(f"cannot start: {error}", remedy, path=("spec", "setHostnameAsFQDN"))
    return None


def pending_resize(pod: Pod) -> Cause | None:
    if (pending := find_condition(pod.status.conditions, RESIZE_PENDING)) is None:
        return None
    otherwise = "create it again on a larger node" if pending.reason == INFEASIBLE else "free some room on its node"
    return Cause(f"keeps its former size ({pending.reason}): {pending.message}", f"ask for less, or {otherwise}")
