import subprocess
import sys

import pytest
import yaml

from minikube_py.client import Connection, KubeconfigError, connect
from minikube_py.client.kubeconfig import ExecPlugin, load, render
from tests.support.programs import program

TWO_CONTEXTS = """\
# As kubectl writes it, nulls and all.
apiVersion: v1
kind: Config
preferences: {}
current-context: dev
clusters:
- name: dev
  cluster: {server: "https://127.0.0.1:1", certificate-authority: pki/ca.crt, tls-server-name: api.test}
- name: lab
  cluster: {server: "https://127.0.0.1:2", insecure-skip-tls-verify: true, extensions: null}
users:
- name: dev
  user: {client-certificate: pki/me.crt, client-key-data: a2V5, tokenFile: token}
- name: lab
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: bin/login, args: null, env: null}
contexts:
- {name: dev, context: {cluster: dev, user: dev}}
- {name: lab, context: {cluster: lab, user: lab, namespace: tests}}
"""
EVERYTHING = Connection(
    server="https://127.0.0.1:1",
    is_mkp=True,
    rpc_address="127.0.0.1:2",
    namespace="123",
    ca=b"authority",
    tls_server_name="localhost",
    proxy_url="http://127.0.0.1:3",
    token="1e3",
    client_certificate=b"certificate",
    client_key=b"secret-key",
    exec_plugin=ExecPlugin(command="login", args=("--fast",), env=(("A", "on"),), cluster_config={"audience": "x"}),
    as_user="ann",
    as_groups=("testers",),
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "pki").mkdir()
    for name, text in {
        "pki/ca.crt": "authority",
        "pki/me.crt": "me",
        "token": "secret\n",
        "config": TWO_CONTEXTS,
    }.items():
        (tmp_path / name).write_text(text)
    return tmp_path / "config"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_current_context_with_files_beside_the_kubeconfig(path, encoding):
    path.write_text(TWO_CONTEXTS, encoding, newline="\r\n")
    assert load(path) == Connection(
        server="https://127.0.0.1:1",
        ca=b"authority",
        tls_server_name="api.test",
        client_certificate=b"me",
        client_key=b"key",
        token="secret",
        token_file=str(path.with_name("token")),
        client_certificate_file=str(path.parent / "pki/me.crt"),
    )


def test_another_context(path):
    plugin = ExecPlugin(command=str(path.parent / "bin/login"), api_version="client.authentication.k8s.io/v1beta1")
    assert load(path, "lab") == Connection(
        server="https://127.0.0.1:2", insecure_skip_tls_verify=True, namespace="tests", exec_plugin=plugin
    )


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        (TWO_CONTEXTS, "", "no current-context"),
        (TWO_CONTEXTS, "- a list", "Expected `object`"),
        ("preferences: {}", "preferences: {", "line 4"),
        ("current-context: dev", "current-context: prod", r'no context named "prod" \(it has dev, lab\)'),
        ("user: dev}", "user: bob}", 'no user named "bob"'),
        ('server: "https://127.0.0.1:1", ', "", 'the cluster "dev" has no server'),
        ("pki/ca.crt", "pki/gone.crt", "gone.crt: No such file"),
        ("a2V5", "not*base64", "client-key-data is not base64"),
        ("tokenFile: token", "auth-provider: {name: gcp}", "auth-provider, which mkp does not support"),
        ("tls-server-name: api.test", "tls-server-name: [1]", r"clusters\[0\].cluster.tls-server-name"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_file(path, good, bad, cause):
    path.write_text(TWO_CONTEXTS.replace(good, bad))
    with pytest.raises(KubeconfigError, match=cause) as error:
        load(path)
    assert str(path) in str(error.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(KubeconfigError, match="No such file"):
        load(tmp_path / "missing")


def test_what_is_rendered_loads_back(path):
    path.write_text(render(EVERYTHING, "mkp"))
    assert load(path) == EVERYTHING


def test_what_is_rendered_survives_an_edit_by_kubectl(path):
    path.write_text(render(EVERYTHING, "mkp"))
    subprocess.run([program("kubectl"), "--kubeconfig", path, "config", "rename-context", "mkp", "mine"], check=True)
    assert yaml.safe_load(path.read_text())["current-context"] == "mine"
    assert load(path) == EVERYTHING


def test_a_connection_does_not_print_its_secrets():
    assert "secret" not in f"{EVERYTHING} {EVERYTHING!r}"


def test_the_rpc_transport_needs_its_address(path):
    with pytest.raises(KubeconfigError, match="a kubeconfig that mkp wrote"):
        connect(path, transport="rpc")


IMPORTS = """
import asyncio, sys
from minikube_py.client import Connection, connect

def heavy():
    return [name for name in ("aiohttp", "grpc") if name in sys.modules]

async def main():
    print(heavy())
    async with connect(Connection(server="https://127.0.0.1:1", rpc_address="127.0.0.1:2", token={!r}), transport={!r}):
        print(heavy())

asyncio.run(main())
"""


@pytest.mark.parametrize(
    ("token", "transport", "library"), [("t", None, "grpc"), ("", None, "aiohttp"), ("t", "https", "aiohttp")]
)
def test_only_the_transport_in_use_is_imported(token, transport, library):
    output = subprocess.check_output([sys.executable, "-c", IMPORTS.format(token, transport)], text=True)
    assert output.split() == ["[]", f"['{library}']"]
