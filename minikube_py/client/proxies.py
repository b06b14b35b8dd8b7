"""Which proxy a connection goes through, by the rules that kubectl follows."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from minikube_py.client.kubeconfig import Connection, KubeconfigError


def proxy_for(connection: Connection) -> str:
    """The kubeconfig's `proxy-url`, or else the environment's proxy, or "".

    The environment's is never used for loopback or for an mkp cluster, whose components dial their own API server.
    """
    try:
        if not (proxy := connection.proxy_url or ("" if connection.is_mkp else _from_environment(connection.server))):
            return ""
        url = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        host, _ = url.hostname, url.port
    except ValueError:  # Its text may quote a password.
        raise KubeconfigError(f"the server {connection.server!r} or its proxy is not a URL") from None
    if url.scheme not in ("http", "https") or not host:
        raise KubeconfigError(
            f"cannot use the proxy {url.scheme}://{host or ''}: mkp supports only http:// and https:// proxies"
        )
    return url.geturl()


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name.lower(), "")


def _from_environment(server: str) -> str:
    scheme = "http" if server.startswith("http://") else "https"
    if not (proxy := _variable(f"{scheme}_proxy")):
        return ""
    url = urlsplit(server if "://" in server else f"https://{server}")
    host, port = (url.hostname or "").rstrip("."), url.port or (80 if scheme == "http" else 443)
    exempt = ["localhost", "127.0.0.0/8", "::1", "0.0.0.0", "::", *_variable("no_proxy").lower().split(",")]
    return "" if not host or any(_covers(each.strip(), host, port) for each in exempt) else proxy


def _covers(entry: str, host: str, port: int) -> bool:
    """An entry of NO_PROXY is `*`, a network, or an address or domain with an optional port."""
    if entry == "*":
        return True
    with suppress(ValueError):
        network = ip_network(entry, strict=False)
        return ip_address(host) in network
    with suppress(ValueError):
        named = urlsplit(f"//{entry}")
        if (domain := (named.hostname or "").removeprefix("*")) and named.port in (None, port):
            return host == domain or host.endswith(f".{domain.removeprefix('.')}")
    return False
