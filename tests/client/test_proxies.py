import pytest

from minikube_py.client import Connection
from minikube_py.client.proxies import proxy_for


@pytest.mark.parametrize(
    ("server", "no_proxy", "is_proxied"),
    [
        ("api.example.test", "", True),
        ("api.example.test", "other.test, example.test", False),
        ("api.example.test", "ample.test", True),
        ("api.example.test", "*.example.test", False),
        ("example.test", ".example.test", True),
        ("api.example.test", "a,*", False),
        ("api.example.test:6443", "example.test:6443", False),
        ("api.example.test", "example.test:6443", True),
        ("192.0.2.7", "192.0.2.0/24", False),
        ("192.0.2.7", "198.51.100.0/24,,", True),
        ("[2001:db8::1]:6443", "[2001:db8::1]:6443", False),
        *((local, "", False) for local in ("localhost:1", "127.0.0.2", "[::1]:1")),
    ],
)
def test_no_proxy_and_loopback_are_exempt(server, no_proxy, is_proxied, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", no_proxy or ",")
    assert bool(proxy_for(Connection(server=f"https://{server}"))) == is_proxied


def test_an_mkp_cluster_uses_only_the_proxy_that_its_kubeconfig_names(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", ",")
    assert proxy_for(Connection(server="https://192.0.2.7", is_mkp=True)) == ""
    named = "http://127.0.0.1:2"
    assert proxy_for(Connection(server="https://192.0.2.7", is_mkp=True, proxy_url=named)) == named
