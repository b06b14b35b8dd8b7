"""No client, fixture or proxy takes a test to the user's own cluster, which here is a second mkp cluster."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from minikube_py.testing import Cluster
from tests.support.programs import MKP, program

# Each function makes a ConfigMap in the cluster that its client chooses by default.
CLIENTS = """
import asyncio, json, pathlib, subprocess, tempfile

def manifest(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "default"}}

def kubectl(name, check=True):
    subprocess.run(["kubectl", "create", "configmap", name], check=check)

def helm(name):
    with tempfile.TemporaryDirectory() as chart:
        pathlib.Path(chart, "Chart.yaml").write_text("{apiVersion: v2, name: c, version: 1.0.0}")
        pathlib.Path(chart, "templates").mkdir()
        pathlib.Path(chart, "templates/it.yaml").write_text(json.dumps(manifest(name)))
        subprocess.run(["helm", "install", name, chart], check=True)

def cli(name):
    subprocess.run(["mkp", "apply", "-f", "-"], input=json.dumps(manifest(name)), text=True, check=True)

def official(name):
    from kubernetes import client, config
    config.load_kube_config()
    client.CoreV1Api().create_namespaced_config_map("default", manifest(name))

def official_asyncio(name):
    from kubernetes_asyncio import client, config
    async def make():
        await config.load_kube_config()
        async with client.ApiClient() as api:
            await client.CoreV1Api(api).create_namespaced_config_map("default", manifest(name))
    asyncio.run(make())

KEPT, LOOP = [], asyncio.new_event_loop()  # kr8s remembers a client for as long as it lives, by thread and loop.

def kr8s_sync(name):
    from kr8s.objects import ConfigMap
    KEPT.append(made := ConfigMap(manifest(name)))
    made.create()

def kr8s_asyncio(name):
    from kr8s.asyncio.objects import ConfigMap
    async def make():
        KEPT.append(made := await ConfigMap(manifest(name)))
        await made.create()
    LOOP.run_until_complete(make())

def light(name, **options):
    import lightkube, lightkube.codecs
    lightkube.Client(**options).create(lightkube.codecs.from_dict(manifest(name)))

def kopf_login(name):
    import kopf, logging
    found = kopf.login_via_client(logger=logging.getLogger(), settings=kopf.OperatorSettings())
    assert found.server == kopf.login_with_kubeconfig(settings=kopf.OperatorSettings()).server
    official(name)

def ours(name):
    from minikube_py.api.types.core_v1 import ConfigMap
    from minikube_py.api import ObjectMeta
    from minikube_py.client import connect
    from minikube_py.client.connect import find_connection
    async def make():
        async with connect(find_connection()) as client:
            await client.create(ConfigMap(metadata=ObjectMeta(name=name, namespace="default")))
    asyncio.run(make())

LIBRARIES = [official, official_asyncio, kr8s_sync, kr8s_asyncio, light, kopf_login, ours]

def name_of(client):
    return client.__name__.replace("_", "-")

def names(cluster):
    return {each["metadata"]["name"] for each in cluster.list("configmaps")} - {"kube-root-ca.crt"}
"""


@pytest.fixture
def theirs():
    with Cluster(nodes=0, controllers="namespace") as cluster:
        yield cluster


@pytest.fixture
def run(tmp_path, theirs):
    """Runs tests for a user whose KUBECONFIG and ~/.kube/config are `theirs`. Gives what they made there."""
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").write_text(theirs.kubeconfig.read_text())
    (tmp_path / "tools.py").write_text(CLIENTS)
    (tmp_path / "pytest.ini").write_text("[pytest]\npythonpath = .\nmkp_nodes = 0")
    folders = [str(Path(each).parent) for each in (MKP, program("kubectl"), program("helm"))]
    usual = {"HOME": str(tmp_path), "KUBECONFIG": str(theirs.kubeconfig), "PATH": os.pathsep.join(folders)}

    def run(tests, *options, outcome, **env):
        (tmp_path / "test_it.py").write_text(f"import os, pytest\nfrom tools import *\n{tests}")
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "minikube_py.testing.plugin",
            "--disable-plugin-autoload",
            *options,
        ]
        ended = subprocess.run(command, cwd=tmp_path, env=usual | env, capture_output=True, text=True)
        assert ended.stdout.splitlines()[-1].startswith(outcome), ended.stdout + ended.stderr
        assert "error" not in ended.stdout.splitlines()[-1], ended.stdout
        return {each["metadata"]["name"] for each in theirs.list("configmaps")}

    return run


def test_every_fixture_of_a_test_is_set_up_and_torn_down_in_its_cluster(run):
    tests = """
@pytest.fixture(autouse=True, scope="session")
def widest():
    kubectl("session-setup")
    yield
    kubectl("session-teardown")
@pytest.fixture(autouse=True)
def tidy(request):
    if "late" not in request.node.name:
        kubectl("setup")
    yield
    kubectl("teardown")
@pytest.fixture
def loaded():
    official("loaded")
@pytest.fixture
def indirect(mkp):
    return mkp
def test_direct(loaded, mkp):
    import kubernetes
    kubernetes.client.CoreV1Api().create_namespaced_config_map("default", manifest("default-client"))
    assert names(mkp) == {"session-setup", "setup", "loaded", "default-client"}
def test_late(request):
    assert names(request.getfixturevalue("mkp")) == set()
def test_indirect(indirect):
    assert names(indirect) == {"setup"}
"""
    assert run(tests, outcome="3 passed") == set()


def test_a_wider_fixture_is_torn_down_on_the_side_where_it_was_set_up(run):
    tests = """
@pytest.fixture(scope="class")
def for_theirs():
    yield
    kubectl("meant")
@pytest.fixture(scope="class")
def for_ours():
    yield
    kubectl("not-meant", check=False)
class TestEndsInside:
    def test_outside(self, for_theirs): ...
    def test_inside(self, mkp): ...
class TestEndsOutside:
    def test_inside(self, for_ours, mkp): ...
    def test_outside(self): ...
"""
    assert run(tests, outcome="4 passed") == {"meant"}


def test_what_a_fixture_sets_lasts_as_long_as_the_fixture_and_stays_out_of_the_test(run):
    tests = """
USUAL = os.environ["KUBECONFIG"]
@pytest.fixture(scope="class")
def kind():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", "kind")
        yield
        assert os.environ["KUBECONFIG"] == "kind"
class TestMixed:
    def test_inside(self, kind, mkp):
        assert os.environ["KUBECONFIG"] == str(mkp.kubeconfig)
    def test_outside(self, kind):
        assert os.environ["KUBECONFIG"] == "kind"
@pytest.fixture
def tidy():
    yield
    kubectl("teardown")
def test_late(tidy, monkeypatch, request):
    assert os.environ["KUBECONFIG"] == USUAL
    monkeypatch.setenv("KUBECONFIG", "patched")
    request.getfixturevalue("mkp")
class TestOverridden:
    @pytest.fixture
    def mkp(self): ...
    def test_after(self, mkp):
        assert os.environ["KUBECONFIG"] == USUAL and "no_proxy" not in os.environ
"""
    assert run(tests, outcome="4 passed") == set()


def test_teardown_after_an_interrupt_is_isolated(run):
    tests = """
@pytest.fixture(autouse=True)
def tidy():
    yield
    kubectl("teardown")
def test_it(mkp):
    raise KeyboardInterrupt
"""
    assert run(tests, outcome="no tests ran") == set()


@pytest.mark.parametrize("is_used_before", [True, False], ids=["used before", "imported within"])
def test_each_library_follows_the_test_and_comes_back(run, is_used_before):
    tests = f"""
def test_before():
    for make in LIBRARIES * {is_used_before}:
        make("before-" + name_of(make))
@pytest.mark.parametrize("again", [1, 2])
def test_within(mkp, again):
    for make in LIBRARIES:
        make(name_of(make))
    assert names(mkp) == set(map(name_of, LIBRARIES))
def test_after():
    for make in LIBRARIES:
        make("after-" + name_of(make))
"""
    made = sorted(name.partition("-")[0] for name in run(tests, outcome="4 passed"))
    assert made == ["after"] * 7 + ["before"] * 7 * is_used_before


def test_defaults_that_ignore_kubeconfig_are_covered(run):
    tests = """
import kubernetes, lightkube
kubernetes.client.ApiClient.set_default(kubernetes.config.new_client_from_config())
def test_default_api_client(mkp):
    official("a")
    assert names(mkp) == {"a"}
def test_lightkube_that_distrusts_the_environment(mkp):
    light("b", trust_env=False)
    assert names(mkp) == {"b"}
@pytest.fixture(scope="module")
def in_a_pod(tmp_path_factory):
    for name in ("token", "namespace"):
        (tmp_path_factory.getbasetemp() / name).write_text("theirs")
    lightkube.KubeConfig.from_env.__func__.__defaults__ = (tmp_path_factory.getbasetemp(), "~/.kube/config")
def test_lightkube_in_a_pod(in_a_pod, mkp):
    light("c")
    assert names(mkp) == {"c"}
"""
    assert run(tests, outcome="3 passed") == set()


def test_neither_a_proxy_nor_a_variable_diverts_any_client(run, theirs, tmp_path):
    tests = """
def test_it(mkp):
    for make in (clients := [kubectl, helm, cli, *LIBRARIES]):
        make(name_of(make))
    assert names(mkp) == set(map(name_of, clients))
    assert os.environ["no_proxy"] == os.environ["NO_PROXY"] == "example.com,127.0.0.1"
"""
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))  # It does not listen, so a client that uses it fails at once.
        port = str(proxy.getsockname()[1])
        address = f"http://127.0.0.1:{port}"
        env = dict.fromkeys(["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "HELM_KUBEAPISERVER"], address)
        env |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": port, "NO_PROXY": "example.com"}
        env |= {"MKP_DIR": str(tmp_path / "theirs"), "HELM_KUBECONTEXT": "theirs", "HELM_DRIVER": "theirs"}
        assert run(tests, outcome="1 passed", **env) == set()


@pytest.mark.parametrize("shared", ["mkp_module", "mkp_session"])
def test_a_shared_cluster_is_isolated_from_first_setup_to_last_teardown(run, tmp_path, shared):
    (tmp_path / "conftest.py").write_text("""
import os, pytest
SEEN = []
@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    SEEN.append(os.environ["KUBECONFIG"])
    return (yield)
""")
    tests = f"""
import conftest
LIBRARIES = [kr8s_sync, ours]
@pytest.fixture(autouse=True, scope="module")
def tidy():
    kubectl("setup")
    yield
    kubectl("teardown")
def test_first({shared}):
    for make in LIBRARIES:
        make(name_of(make))
def test_without_the_fixture():
    kubectl("without")
def test_with_its_own(mkp):
    for make in LIBRARIES:
        make(name_of(make))
    assert names(mkp) == set(map(name_of, LIBRARIES))
def test_again({shared}):
    import kr8s
    assert kr8s.api() is KEPT[0].api
    assert names({shared}) == {{"setup", "without", *map(name_of, LIBRARIES)}}
    assert conftest.SEEN[1:] == [str({shared}.kubeconfig)] * 3
def test_last(mkp): ...
"""
    assert run(tests, outcome="5 passed") == set()


def test_a_fixture_reaches_the_cluster_that_it_asks_for_and_a_test_its_narrowest(run):
    tests = """
@pytest.fixture(scope="session")
def base(mkp_session):
    return mkp_session
@pytest.fixture(scope="session")
def installed(base):
    kubectl("installed")
    yield
    kubectl("uninstalled")
    assert names(base) == {"installed", "per-test", "session", "uninstalled"}
@pytest.fixture
def per_test(mkp_session):
    kubectl("per-test")
@pytest.fixture(scope="class")
def left_over():
    yield
    kubectl("left-over", check=False)
class TestMixed:
    def test_all(self, installed, per_test, left_over, mkp, mkp_module):
        kubectl("own")
        assert (names(mkp), names(mkp_module)) == ({"own"}, set())
    def test_session(self, mkp_session):
        kubectl("session")
def test_module(mkp_module, mkp_session):
    kubectl("module")
    assert names(mkp_module) == {"module"}
"""
    assert run(tests, outcome="3 passed") == set()


def test_a_shared_cluster_that_a_fixture_asks_for_by_name_is_isolated_too(run):
    tests = """
@pytest.fixture(scope="session")
def cluster(request):
    yield request.getfixturevalue("mkp_session")
    kubectl("teardown")
@pytest.mark.parametrize("name", "ab")
def test_it(cluster, name):
    kubectl(name)
    assert name in names(cluster)
"""
    assert run(tests, outcome="2 passed") == set()


def test_a_modules_cluster_ends_with_it_even_if_its_setup_failed(run, tmp_path):
    (tmp_path / "test_a.py").write_text("""
import pytest, tools
@pytest.fixture(autouse=True, scope="module")
def skipping():
    tools.kubectl("first")
    pytest.skip()
def test_it(mkp_module): ...
""")
    (tmp_path / "test_b.py").write_text(
        "def test_it(mkp_module):\n    assert mkp_module.list('configmaps', field_selector='metadata.name=first') == []"
    )
    assert run("def test_it():\n    kubectl('meant')", outcome="2 passed, 1 skipped") == {"meant"}


def test_each_xdist_worker_has_shared_clusters_of_its_own(run):
    tests = """
@pytest.fixture(autouse=True, scope="session")
def once():
    kubectl("once")
    yield
    kubectl("teardown")
def test_it(mkp_session):
    assert names(mkp_session) == {"once"}
"""
    assert run(tests, "-p", "xdist", "-n2", "--dist=each", outcome="2 passed") == set()
