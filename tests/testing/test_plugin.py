"""pytest itself, run on a user's project."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def project(tmp_path):
    def run(tests, *options, ini="", env=None):
        (tmp_path / "test_it.py").write_text(tests)
        (tmp_path / "pytest.ini").write_text(f"[pytest]\npythonpath = .\n{ini}")
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:asyncio", "-p", "no:hypothesispytest", *options]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | (env or {}), capture_output=True, text=True)

    return run


def test_a_run_that_does_not_use_it_imports_next_to_nothing(project):
    tests = """
import sys
def test_it():
    loaded = {name for name in sys.modules if name.startswith("minikube_py")}
    assert loaded == {"minikube_py", *(f"minikube_py.testing{each}" for each in ("", ".plugin", ".running"))}
"""
    assert "1 passed" in project(tests).stdout


def test_a_marker_wins_over_an_option_and_that_over_the_file_also_under_xdist(project, tmp_path):
    (tmp_path / "controllers.py").write_text("OURS = True")
    tests = """
import pytest, controllers
def test_option(mkp):
    assert controllers.OURS and len(mkp.list("nodes")) == 2 and mkp.timeout == 99
@pytest.mark.mkp(nodes=4)
def test_marker(mkp):
    assert len(mkp.list("nodes")) == 4
"""
    assert "2 passed" in project(tests, "--mkp-nodes=2", "-n2", ini="mkp_nodes = 1\nmkp_timeout = 99").stdout


@pytest.mark.parametrize("early", ["import kubernetes", ""], ids=["imported before", "imported within"])
def test_the_users_own_cluster_is_out_of_reach_and_put_back(project, early):
    tests = f"""
import os
{early}
def test_within(mkp):
    import kubernetes
    kubernetes.config.load_kube_config()
    assert len(kubernetes.client.CoreV1Api().list_node().items) == 3
    assert not {{"KUBERNETES_SERVICE_HOST", "MKP_DIR", "HELM_KUBECONTEXT"}} & set(os.environ)
def test_after():
    import kubernetes
    assert kubernetes.config.kube_config.KUBE_CONFIG_DEFAULT_LOCATION == os.environ["KUBECONFIG"] == "theirs"
    assert kubernetes.client.Configuration._default is None and os.environ["MKP_DIR"] == "theirs"
"""
    theirs = dict.fromkeys(["KUBECONFIG", "KUBERNETES_SERVICE_HOST", "MKP_DIR", "HELM_KUBECONTEXT"], "theirs")
    assert "2 passed" in project(tests, env=theirs).stdout


def test_a_failed_test_shows_what_is_stuck(project):
    tests = """
def test_it(mkp):
    spec = {"nodeSelector": {"disk": "ssd"}, "containers": [{"name": "a", "image": "a"}]}
    mkp.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec})
    mkp.settle()
    assert mkp.get("pod/web")["status"]["phase"] == "Running"
"""
    shown = project(tests).stdout

    assert " mkp cluster " in shown and "each lacks the label disk=ssd" in shown
    assert "Pod/web: FailedScheduling" in shown


def test_pytest_leaves_our_modules_as_they_are(project):
    plain = """
def test_plain_imports(mkp):
    import sys
    assert not hasattr(sys.modules["minikube_py.apiserver.server"], "@pytest_ar")
"""
    # An installed wheel has pytest mark the whole package, and an editable one may not.
    marking = "import pytest; pytest.register_assert_rewrite('minikube_py.apiserver')\n"
    assert "1 passed" in project(marking + plain).stdout


def test_a_refusal_is_shown_at_the_tests_own_line(project):
    shown = project("def test_it(mkp):\n    mkp.get('pod/missing')").stdout
    assert 'pods "missing" not found' in shown and "minikube_py/" not in shown


def test_a_shared_cluster_takes_the_settings_of_its_scope_and_refuses_others(project, tmp_path):
    (tmp_path / "conftest.py").write_text("""
import pytest
def pytest_collection_modifyitems(session):
    session.add_marker(pytest.mark.mkp(timeout=77))
""")
    (tmp_path / "test_session.py").write_text("""
def test_options(mkp_session):
    assert len(mkp_session.list("nodes")) == 1 and mkp_session.timeout == 77
    assert mkp_session.get("storageclass/standard")
""")
    tests = """
import pytest
pytestmark = pytest.mark.mkp(nodes=2)
@pytest.mark.mkp(nodes=4)
def test_own_marker(mkp_module): ...
def test_modules_marker(mkp_module):
    assert len(mkp_module.list("nodes")) == 2
@pytest.mark.mkp(nodes=4)
def test_both(mkp, mkp_module):
    assert len(mkp.list("nodes")) == 4
def test_session(mkp_session): ...
"""
    shown = project(tests, "--mkp-nodes=1", ini="mkp_system_pods = true").stdout

    assert "3 passed, 2 errors" in shown
    assert "shared cluster of mkp_module: use the module's pytestmark" in shown
    assert "shared cluster of mkp_session: use pytest's options" in shown
