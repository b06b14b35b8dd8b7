import logging
import signal
from random import Random

import pytest
from hypothesis import settings

from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.runtime.clock import JumpingClock
from minikube_py.store.memory import MemoryStore
from scripts.reference import scratch_reference

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

pytest.register_assert_rewrite("tests.support")

# A run in the background ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

START = 1_800_000_000.0

_QUICK_SUITES = {
    "actions",
    "api",
    "apiserver",
    "client",
    "controllers",
    "explain",
    "nodeagent",
    "runtime",
    "store",
    "stored",
    "surface",
}
_SLOW_FIXTURES = {"real_api_server", "shared_etcd", "up"}
_SLOW_WORDS = ("etcd", "kubernetes]", "process", "confined", "pid_namespaces", "several_servers", "test_exec")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the suites that need no other process")


def pytest_ignore_collect(collection_path, config):
    if config.getoption("quick") and collection_path != config.rootpath / "tests":
        top, suite, *_ = (*collection_path.relative_to(config.rootpath).parts, "", "")
        return (top != "tests" or suite not in _QUICK_SUITES) or None
    return None


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        items[:] = [
            each
            for each in items
            if _SLOW_FIXTURES.isdisjoint(each.fixturenames) and not any(word in each.nodeid for word in _SLOW_WORDS)
        ]


@pytest.fixture(autouse=True)
def _logging_is_left_as_found():
    """Fails the test that silences mkp's log, and not the later ones in its process that read the log."""
    logger = logging.getLogger("minikube_py")
    level = logger.level
    yield
    left = logger.level
    logger.setLevel(level)
    assert left == level


@pytest.fixture
def clock():
    return JumpingClock(frozen_at=START)


@pytest.fixture
async def server(clock):
    """An API server alone, with no controllers. It is seeded, so that its names and addresses are the same each run."""
    async with ApiServer(MemoryStore(), clock=clock, random=Random("server")).running() as running:
        yield running


@pytest.fixture(scope="session")
def real_api_server():
    """Real Kubernetes' API server with no controllers. Tests share it, so each uses names of its own."""
    from tests.support.programs import program  # Only after its asserts are registered for rewriting.

    program("kube-apiserver")
    with scratch_reference(api_only=True) as reference:
        yield reference


@pytest.fixture(scope="session")
def shared_etcd(tmp_path_factory):
    """One member. Tests share it, so each takes a `fresh_url` and none stops it."""
    from tests.support.etcd import running_etcd

    with running_etcd(tmp_path_factory.mktemp("etcd")) as etcd:
        yield etcd


@pytest.fixture
def client(server):
    return Client(LocalTransport(server), agent="test")


@pytest.fixture
async def cluster(clock):
    """A whole cluster of three nodes, on a clock that moves only by `advance`."""
    async with in_process_cluster(seed=1, clock=clock) as running:
        yield running
