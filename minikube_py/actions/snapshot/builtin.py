"""Recognises the objects that every cluster creates for itself. A label is never enough, since users copy labels."""

from minikube_py.api.addons.watchers_v1 import RUNBOOK_NAMESPACE
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import group_of
from minikube_py.api.rules.nodes import LEASE_NAMESPACE

_SYSTEM_NAMESPACES = ("default", "kube-system", "kube-public", LEASE_NAMESPACE, RUNBOOK_NAMESPACE)
_DEFAULT_ROLES = ("cluster-admin", "admin", "edit", "view", "extension-apiserver-authentication-reader")
_OWN_CONFIG_MAPS = ("extension-apiserver-authentication", "kube-apiserver-legacy-service-account-token-tracking")
_DEFAULT_FLOW_CONTROL = {
    "FlowSchema": "catch-all exempt global-default kube-controller-manager kube-scheduler kube-system-service-accounts "
    "probes service-accounts system-leader-election system-node-high system-nodes",
    "PriorityLevelConfiguration": "catch-all exempt global-default leader-election node-high system workload-high "
    "workload-low",
}


def is_clusters_own(obj: Json) -> bool:
    """Whether the object describes its own cluster, and so would be wrong in any other."""
    metadata = obj["metadata"]
    labels = metadata.get("labels") or {}
    match group_of(obj["apiVersion"]), obj["kind"], metadata.get("namespace", ""), metadata["name"]:
        case (
            ("", "ConfigMap", _, "kube-root-ca.crt")
            | ("", "Service" | "Endpoints", "default", "kubernetes")
            | ("discovery.k8s.io", "EndpointSlice", "default", "kubernetes")
            | ("networking.k8s.io", "ServiceCIDR", _, "kubernetes")
        ):
            return True
        case "", "ConfigMap", "kube-system", name:
            return name in _OWN_CONFIG_MAPS
        case "apiregistration.k8s.io", "APIService", _, _ if not obj.get("spec", {}).get("service"):
            return labels.get("kube-aggregator.kubernetes.io/automanaged") == "true"  # It follows the definitions.
        case "networking.k8s.io", "IPAddress", _, _:
            return labels.get("ipaddress.kubernetes.io/managed-by") == "ipallocator.k8s.io"
        case "coordination.k8s.io", "Lease", "kube-system", name if name.startswith("apiserver-"):
            return labels.get("apiserver.kubernetes.io/identity") == "kube-apiserver"
        case "coordination.k8s.io", "Lease", namespace, name if namespace == LEASE_NAMESPACE:
            return any(
                (each.get("kind"), each.get("name")) == ("Node", name) for each in metadata.get("ownerReferences", ())
            )
    return False


def is_default(obj: Json) -> bool:
    """Whether the object is a built-in role, class, flow or APIService. mkp's server saves only edited ones."""
    metadata = obj["metadata"]
    labels, name = metadata.get("labels") or {}, metadata["name"]
    match group_of(obj["apiVersion"]), obj["kind"]:
        case "rbac.authorization.k8s.io", _:
            is_named = name.startswith("system:") or name in _DEFAULT_ROLES
            is_placed = metadata.get("namespace", "") in ("", "kube-system", "kube-public", LEASE_NAMESPACE)
            return is_named and is_placed and labels.get("kubernetes.io/bootstrapping") == "rbac-defaults"
        case "apiregistration.k8s.io", "APIService":
            return labels.get("kube-aggregator.kubernetes.io/automanaged") in ("onstart", "true")
        case "flowcontrol.apiserver.k8s.io", kind:
            return name in _DEFAULT_FLOW_CONTROL.get(kind, "").split()
        case "scheduling.k8s.io", "PriorityClass":
            return name in ("system-node-critical", "system-cluster-critical")
        case "node.k8s.io", "RuntimeClass":
            return bool(name == "process")
    return False


def comes_with_a_cluster(obj: Json) -> bool:
    """Whether a fresh cluster has this object too. The saved one replaces it, to keep its labels, taints and rules."""
    match obj["apiVersion"], obj["kind"], obj["metadata"]["name"]:
        case ("v1", "Node", _) | ("v1", "ServiceAccount", "default"):
            return True
        case "v1", "Namespace", name:
            return name in _SYSTEM_NAMESPACES
    return is_default(obj)
