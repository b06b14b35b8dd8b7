import socket
import ssl
import stat

import pytest
import yaml

from minikube_py.client import kubeconfig
from minikube_py.cluster import control
from minikube_py.cluster.config import Start, read_config
from minikube_py.cluster.folder import ClusterError, Folder
from minikube_py.cluster.prepare import prepare


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def prepared(folder, nodes=None, port=None):
    with folder.claimed():
        prepare(folder, Start(nodes, port))
    return read_config(folder)


def occupy(port=0):
    return socket.create_server(("127.0.0.1", port))


def edit_kubeconfig(folder, change):
    document = yaml.safe_load(folder.kubeconfig.read_text())
    change(document)
    folder.kubeconfig.write_text(yaml.safe_dump(document))


def merge_production(document):
    document["clusters"].append({"name": "prod", "cluster": {"server": "https://prod.invalid"}})
    document["contexts"].append({"name": "prod", "context": {"cluster": "prod"}})
    document["current-context"] = "prod"


def test_the_folder_is_the_option_then_the_variable_then_the_data_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.setenv("MKP_DIR", "~/from-variable")
    assert Folder.resolve("relative").path == tmp_path / "relative"
    assert Folder.resolve(None).path == tmp_path / "from-variable"
    with pytest.raises(ClusterError, match="--dir is empty"):
        Folder.resolve("")
    monkeypatch.setenv("MKP_DIR", "")
    default = Folder.resolve(None).path
    assert default.name == "mkp" and default.is_relative_to(tmp_path)


def test_settings_and_credentials_are_remembered(folder):
    first = prepared(folder, nodes=5)
    connection = kubeconfig.load(folder.kubeconfig)
    assert prepared(folder) == first
    assert first.nodes == 5
    assert kubeconfig.load(folder.kubeconfig) == connection
    assert prepared(folder, nodes=0).nodes == 0


def test_every_file_is_for_its_owner_alone_and_every_token_differs(folder):
    prepared(folder)
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.path.rglob("*")} == {0o600, 0o700}
    files = [folder.kubeconfig, folder.kubeconfig_of("controller-manager"), folder.kubeconfig_of("node-agent")]
    assert len({kubeconfig.load(file).token for file in files}) == 3


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_the_certificates_pass_strict_verification(folder, host):
    prepared(folder)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(folder.server_certificate, folder.server_key)
    calling = ssl.create_default_context(cadata=kubeconfig.load(folder.kubeconfig).ca.decode())
    calling.verify_flags |= ssl.VERIFY_X509_STRICT
    to_server, to_client = ssl.MemoryBIO(), ssl.MemoryBIO()
    server = serving.wrap_bio(to_server, to_client, server_side=True)
    client = calling.wrap_bio(to_client, to_server, server_hostname=host)
    for side in (client, server):
        with pytest.raises(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()
    in_pods = ["kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"]
    assert [name for _, name in client.getpeercert()["subjectAltName"]] == [
        "localhost",
        *in_pods,
        "127.0.0.1",
        "10.96.0.1",
    ]


def test_ports_taken_in_the_meantime_are_swapped_and_the_namespace_is_kept(folder):
    before = prepared(folder)
    edit_kubeconfig(folder, lambda document: document["contexts"][0]["context"].update(namespace="shop"))
    with occupy(before.port), occupy(before.rpc_port):
        after = prepared(folder)
    assert len({before.port, before.rpc_port, after.port, after.rpc_port}) == 4
    connection = kubeconfig.load(folder.kubeconfig)
    assert (connection.server, connection.rpc_address, connection.namespace) == (
        after.server,
        after.rpc_address,
        "shop",
    )


def test_ports_are_kept_for_the_servers_that_are_yet_to_start(folder):
    config = prepared(folder)
    for port in (config.port, config.rpc_port, config.rpc_certificate_port):
        with socket.socket() as stranger, pytest.raises(OSError, match="in use"):
            stranger.bind(("127.0.0.1", port))
        occupy(port).close()


def test_a_port_that_the_user_chose_is_never_swapped(folder):
    before = prepared(folder)
    chosen = prepared(folder, port=before.rpc_port)
    assert chosen.port == before.rpc_port != chosen.rpc_port
    with occupy(chosen.port):
        with pytest.raises(ClusterError, match=f"port {chosen.port}: address already in use"):
            prepared(folder)
        assert prepared(folder, port=0).port != chosen.port


@pytest.mark.parametrize("content", [b"", b"my notes", b"\xff\x00", None])
def test_a_foreign_kubeconfig_is_neither_overwritten_nor_purged(folder, tmp_path_factory, content):
    if content is None:
        prepared(other := Folder(tmp_path_factory.mktemp("other")))
        content = other.kubeconfig.read_bytes()
    folder.kubeconfig.write_bytes(content)
    with pytest.raises(ClusterError, match="is not this cluster's"):
        prepared(folder)
    control.down(folder, purge=True)
    assert list(folder.path.iterdir()) == [folder.kubeconfig]
    assert folder.kubeconfig.read_bytes() == content


def test_a_kubeconfig_that_gained_another_cluster_is_kept(folder):
    config = prepared(folder)
    edit_kubeconfig(folder, merge_production)
    merged = folder.kubeconfig.read_bytes()
    prepared(folder)
    with occupy(config.port), pytest.raises(ClusterError, match="holds other clusters"):
        prepared(folder)
    control.down(folder, purge=True)
    assert folder.kubeconfig.read_bytes() == merged


def test_a_foreign_folder_with_our_name_is_left_alone(folder):
    folder.own.mkdir()
    folder.config.write_text("mine")
    with pytest.raises(ClusterError, match="was not made by mkp"):
        prepared(folder)
    control.down(folder, purge=True)
    assert [path.read_text() for path in folder.own.iterdir()] == ["mine"]


def test_purge_keeps_an_empty_folder_that_the_user_made(folder):
    prepared(folder)
    control.down(folder, purge=True)
    assert list(folder.path.iterdir()) == []


def test_a_damaged_setting_is_named(folder):
    prepared(folder)
    folder.config.write_text('{"nodes": "many"}')
    with pytest.raises(ClusterError, match=r"config\.json is damaged"):
        prepared(folder)
