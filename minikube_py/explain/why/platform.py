"""What clouds and distributions provide unasked, so that a rehearsal on default nodes cannot tell that it is missing.

Any other label or class is one that somebody has to create, as a Secret is.
"""

import re

_LABEL_DOMAINS = re.compile(
    r"(.+\.)?(kubernetes\.io|k8s\.io|google\.com|gke\.io|amazonaws\.com|k8s\.aws|eksctl\.io|karpenter\.sh|azure\.com"
    r"|digitalocean\.com|openshift\.io|nvidia\.com|amd\.com|intel\.com)/.+|agentpool|ingress-ready"
)
# Labels that Kubernetes gives only these values.
_LABEL_VALUES = {
    "kubernetes.io/os": ("linux", "windows"),
    "kubernetes.io/arch": ("amd64", "arm64", "arm", "ppc64le", "s390x", "riscv64"),
}
_STORAGE_CLASSES = re.compile(
    r"default|(standard|premium)(-rw[ox])?|gp[23](-csi)?|(managed|azurefile)(-csi)?(-premium)?|local-path|hostpath"
    r"|microk8s-hostpath|(do|linode)-block-storage(-retain)?|hcloud-volumes|oci-bv|longhorn"
)


def provides_label(key: str, value: str | None = None) -> bool:
    if value is not None and key in _LABEL_VALUES:
        return value in _LABEL_VALUES[key]
    return _LABEL_DOMAINS.fullmatch(key) is not None


def provides_storage_class(name: str) -> bool:
    return _STORAGE_CLASSES.fullmatch(name) is not None
