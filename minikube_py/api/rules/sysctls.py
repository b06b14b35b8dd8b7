"""The sysctls that a pod may set, for the Pod Security Standards and for the kubelet."""

from fnmatch import fnmatchcase

from minikube_py.api.types.core_v1 import Node

# A node's annotation that stands for the kubelet's `--allowed-unsafe-sysctls`: names or patterns, with commas between.
ALLOWED_UNSAFE_SYSCTLS = "mkp.local/allowed-unsafe-sysctls"

# Each value is the Kubernetes minor version from which the sysctl is safe.
SAFE_SYSCTLS = {
    "kernel.shm_rmid_forced": 0,
    "net.ipv4.ip_local_port_range": 0,
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ping_group_range": 0,
    "net.ipv4.tcp_syncookies": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_fin_timeout": 29,
    "net.ipv4.tcp_keepalive_intvl": 29,
    "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_keepalive_time": 29,
    "net.ipv4.tcp_rmem": 32,
    "net.ipv4.tcp_wmem": 32,
}


def dotted(name: str) -> str:
    """A sysctl's usual name. If its first separator is a slash, dots and slashes have changed places."""
    return name.translate(str.maketrans("./", "/.")) if "/" in name.partition(".")[0] else name


def is_allowed_on(node: Node, name: str) -> bool:
    patterns = node.metadata.annotations.get(ALLOWED_UNSAFE_SYSCTLS, "").split(",")
    return name in SAFE_SYSCTLS or any(fnmatchcase(name, dotted(each.strip())) for each in patterns)
