"""The objects that stand in for a kind cluster's own, with kind's names and labels. Like any pod, they run nothing."""

from typing import Any

from minikube_py import KUBERNETES_VERSION
from minikube_py.api.addons.metrics_v1beta1 import NO_METRICS_SERVER
from minikube_py.api.meta.annotations import MIRROR
from minikube_py.api.meta.model import Json

NAMESPACE = "kube-system"
STAND_IN = "mkp.local/stand-in"  # The label by which they are found again.

_VERSION = f"v{KUBERNETES_VERSION}"
_DNS_LABELS = {"k8s-app": "kube-dns"}
_DNS_PORTS = (("dns", 53, "UDP"), ("dns-tcp", 53, "TCP"), ("metrics", 9153, "TCP"))
_COREFILE = ".:53 {\n    kubernetes cluster.local in-addr.arpa ip6.arpa\n    forward . /etc/resolv.conf\n}\n"
_ON_THE_HOST = {"hostNetwork": True, "priorityClassName": "system-node-critical"}
_CONTROL_PLANE_IMAGES = {
    "etcd": "registry.k8s.io/etcd:3.6.4-0",
    "kube-apiserver": f"registry.k8s.io/kube-apiserver:{_VERSION}",
    "kube-controller-manager": f"registry.k8s.io/kube-controller-manager:{_VERSION}",
    "kube-scheduler": f"registry.k8s.io/kube-scheduler:{_VERSION}",
}


def addons() -> list[Json]:
    """CoreDNS with its Service, and the two DaemonSets."""
    kindnet = {"app": "kindnet", "k8s-app": "kindnet", "tier": "node"}
    return [
        *(_object("v1", "ServiceAccount", name) for name in ("coredns", "kindnet", "kube-proxy")),
        _object("v1", "ConfigMap", "coredns", data={"Corefile": _COREFILE}),
        _object("v1", "ConfigMap", NO_METRICS_SERVER),
        _dns_deployment(),
        _daemon_set("kindnet", kindnet, "kindnet-cni", "docker.io/kindest/kindnetd:v20250512-df8de77b"),
        _daemon_set("kube-proxy", {"k8s-app": "kube-proxy"}, "kube-proxy", f"registry.k8s.io/kube-proxy:{_VERSION}"),
    ]


def dns_service(address: str) -> Json:
    labels = _DNS_LABELS | {"kubernetes.io/cluster-service": "true", "kubernetes.io/name": "CoreDNS"}
    ports = [{"name": name, "port": port, "protocol": protocol} for name, port, protocol in _DNS_PORTS]
    return _object(
        "v1", "Service", "kube-dns", labels, spec={"clusterIP": address, "selector": _DNS_LABELS, "ports": ports}
    )


def storage_class() -> Json:
    found = _object("storage.k8s.io/v1", "StorageClass", "standard", provisioner="rancher.io/local-path")
    found["metadata"] |= {"namespace": "", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    return found | {"volumeBindingMode": "WaitForFirstConsumer"}


def control_plane(node: str) -> list[Json]:
    """Mirror pods, as a kubelet makes for static pods. A drain leaves them, and they stay on a node that is down."""
    pods = []
    for name, image in _CONTROL_PLANE_IMAGES.items():
        spec = _ON_THE_HOST | {"nodeName": node, "containers": [{"name": name, "image": image}]}
        spec["tolerations"] = [{"operator": "Exists", "effect": "NoExecute"}]
        pods.append(
            pod := _object("v1", "Pod", f"{name}-{node}", {"component": name, "tier": "control-plane"}, spec=spec)
        )
        pod["metadata"]["annotations"] = {MIRROR: name, "kubernetes.io/config.source": "file"}
    return pods


def _dns_deployment() -> Json:
    ports = [{"name": name, "containerPort": port, "protocol": protocol} for name, port, protocol in _DNS_PORTS]
    pod = {
        "containers": [{"name": "coredns", "image": "registry.k8s.io/coredns/coredns:v1.12.1", "ports": ports}],
        "priorityClassName": "system-cluster-critical",
        "tolerations": [
            {"key": "CriticalAddonsOnly", "operator": "Exists"},
            {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"},
        ],
    }
    return _workload("Deployment", "coredns", _DNS_LABELS, pod, replicas=2)


def _daemon_set(name: str, labels: dict[str, str], container: str, image: str) -> Json:
    pod = {"containers": [{"name": container, "image": image}], "tolerations": [{"operator": "Exists"}]}
    return _workload("DaemonSet", name, labels, _ON_THE_HOST | pod)


def _workload(kind: str, name: str, labels: dict[str, str], pod: Json, **spec: Any) -> Json:
    template = {"metadata": {"labels": labels | {STAND_IN: "true"}}, "spec": pod | {"serviceAccountName": name}}
    spec |= {"selector": {"matchLabels": labels}, "template": template}
    return _object("apps/v1", kind, name, labels, spec=spec)


def _object(api_version: str, kind: str, name: str, labels: dict[str, str] | None = None, **fields: Any) -> Json:
    metadata = {"name": name, "namespace": NAMESPACE, "labels": (labels or {}) | {STAND_IN: "true"}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}
