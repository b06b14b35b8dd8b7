"""What a container is told of the network: its host name, the files in /etc, and the variables for Services."""

from collections.abc import Iterable

from minikube_py.api import Key
from minikube_py.api.types.core_v1 import Pod, Service
from minikube_py.runtime import Manager
from minikube_py.runtime.index import by_namespace

CLUSTER_DOMAIN = "cluster.local"
DNS_ADDRESS = "10.96.0.10"
API_SERVICE = Key("default", "kubernetes")


def hostname_of(pod: Pod) -> str:
    if pod.spec.host_network:
        return pod.spec.node_name
    return _full_name(pod) if pod.spec.set_hostname_as_fqdn else _short_name(pod)


def _short_name(pod: Pod) -> str:
    return (pod.spec.hostname or pod.metadata.name)[:63].rstrip("-.")


def _full_name(pod: Pod) -> str:
    domain = f".{pod.spec.subdomain}.{pod.metadata.namespace}.svc.{CLUSTER_DOMAIN}" if pod.spec.subdomain else ""
    return _short_name(pod) + domain


def etc_files(pod: Pod, pod_ip: str) -> dict[str, str]:
    """The files that the kubelet writes for every container, by their paths."""
    hosts = [
        ("127.0.0.1", "localhost"),
        ("::1", "localhost", "ip6-localhost", "ip6-loopback"),
        (pod_ip, *dict.fromkeys([_full_name(pod), _short_name(pod)])),
        *((alias.ip, *alias.hostnames) for alias in pod.spec.host_aliases),
    ]
    searches = [f"{pod.metadata.namespace}.svc.{CLUSTER_DOMAIN}", f"svc.{CLUSTER_DOMAIN}", CLUSTER_DOMAIN]
    servers, options = [DNS_ADDRESS], {"ndots": "ndots:5"}
    if pod.spec.dns_policy == "None":
        searches, servers, options = [], [], {}
    if config := pod.spec.dns_config:
        searches, servers = [*searches, *config.searches], [*servers, *config.nameservers]
        options |= {each.name: ":".join(filter(None, [each.name, each.value])) for each in config.options}
    resolver = [("search", *searches), *(("nameserver", each) for each in servers), ("options", *options.values())]
    return {
        "/etc/hostname": f"{hostname_of(pod)}\n",
        "/etc/hosts": "# Kubernetes-managed hosts file.\n" + "".join("\t".join(line) + "\n" for line in hosts),
        "/etc/resolv.conf": "".join(" ".join(line) + "\n" for line in resolver if line[1:]),
    }


class ServiceLinks:
    """The Services that a container gets variables for, as they are when it starts."""

    def __init__(self, manager: Manager) -> None:
        self._services = manager.informer(Service)
        self._in_namespace = self._services.index(by_namespace)
        self._shared: dict[str, tuple[Service, ...]] = {}  # By namespace, so that a start costs one lookup.
        self._services.on_change(self._forget)

    def of(self, pod: Pod) -> tuple[Service, ...]:
        namespace = pod.metadata.namespace if pod.spec.enable_service_links is not False else ""
        if namespace not in self._shared:
            api = self._services.get(API_SERVICE)
            self._shared[namespace] = (*([api] if api else ()), *self._in_namespace[namespace])
        return self._shared[namespace]

    def _forget(self, old: Service | None, new: Service | None) -> None:
        self._shared.clear()


def service_variables(services: Iterable[Service]) -> dict[str, str]:
    variables: dict[str, str] = {}
    for service in services:
        address, ports = service.spec.cluster_ip, service.spec.ports
        if address in ("", "None") or not ports:
            continue
        host = f"[{address}]" if ":" in address else address
        own = {"SERVICE_HOST": address, "SERVICE_PORT": str(ports[0].port)}
        own |= {f"SERVICE_PORT_{port.name}": str(port.port) for port in ports if port.name}
        for port in ports:
            link, url = f"PORT_{port.port}_{port.protocol}", f"{port.protocol.lower()}://{host}:{port.port}"
            own.setdefault("PORT", url)
            own |= {link: url, f"{link}_PROTO": port.protocol.lower(), f"{link}_PORT": str(port.port)}
            own[f"{link}_ADDR"] = address
        variables |= {f"{service.metadata.name}_{name}".upper().replace("-", "_"): each for name, each in own.items()}
    return variables
