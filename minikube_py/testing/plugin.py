"""The pytest plugin: the `mkp` fixture, its marker and its options."""

from __future__ import annotations

import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from minikube_py.testing.cluster import Cluster
    from minikube_py.testing.isolation import Changes, Isolation


@dataclass
class _Running:
    """The test that is running, from before its first setup until after its last teardown."""

    cluster: Cluster | None = None
    isolation: Isolation | None = None
    cleanup: ExitStack = field(default_factory=ExitStack)


_RUNNING: pytest.StashKey[_Running] = pytest.StashKey()
_SETTINGS = {
    "nodes": (int, "How many nodes each cluster has."),
    "controllers": (str, "Which controllers run, as in '*,-scheduler'."),
    "seed": (int, "The seed of generated names and UIDs."),
    "timeout": (float, "Seconds of real time after which a wait fails."),
}
_CRDS = "Files or folders of CustomResourceDefinitions that each cluster starts with."


class _PlainImports:
    """An import hook that keeps pytest from rewriting the asserts of all mkp, which takes a second uncached."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("minikube_py.") else None


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    sys.meta_path.insert(0, finder := _PlainImports())
    early_config.add_cleanup(lambda: sys.meta_path.remove(finder))


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mkp", "clusters from the mkp fixture")
    for name, (kind, meaning) in _SETTINGS.items():
        group.addoption(f"--mkp-{name}", type=kind, help=meaning)
        parser.addini(f"mkp_{name}", meaning, type="string", default=None)
    group.addoption("--mkp-crds", action="append", metavar="PATH", help=_CRDS)
    parser.addini("mkp_crds", _CRDS, type="paths")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "mkp(nodes, controllers, seed, crds, timeout, ...): sets up the mkp fixture")
    config.stash[_RUNNING] = _Running()
    config.add_cleanup(lambda: _finish(config))  # After Ctrl-C, fixtures are torn down as the session ends.


@pytest.fixture
def mkp(request: pytest.FixtureRequest) -> Cluster:
    """A fresh Kubernetes cluster in this process. For the length of the test, it is the one that KUBECONFIG names."""
    running = request.config.stash[_RUNNING]
    if running.isolation:
        running.isolation.renew()
    return running.cluster or _start(request.node)  # No hook runs before `request.getfixturevalue`.


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Runs after pytest has decided on skipping, and before it sets up any fixture."""
    if _uses(item, "mkp"):
        _start(item)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    try:
        return (yield)
    finally:
        _finish(item.config)


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(request: pytest.FixtureRequest) -> Generator[None, object, object]:
    """Prepares the teardown of each fixture that begins before a test's isolation, or ends after it."""
    running, is_wide = request.config.stash[_RUNNING], request.scope != "function"
    if running.isolation and not is_wide:
        return (yield)
    changes: Changes | None = None
    around_teardown = ExitStack()

    def before_teardown() -> None:
        if changes:
            from minikube_py.testing.isolation import without_a_cluster

            isolation = running.isolation or around_teardown.enter_context(without_a_cluster())
            around_teardown.enter_context(isolation.undoing(changes))
        elif running.isolation and is_wide:
            around_teardown.enter_context(running.isolation.lifted())
        elif running.isolation:
            around_teardown.enter_context(running.isolation.exporting_changes())

    request.addfinalizer(around_teardown.close)  # Finalizers run in reverse, so these two enclose the fixture's own.
    try:
        if not running.isolation:
            return (yield)
        with running.isolation.exporting_changes() as changes:
            return (yield)
    finally:
        request.addfinalizer(before_teardown)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and (cluster := item.config.stash[_RUNNING].cluster):
        try:
            state = cluster.report()
        except Exception as error:  # Raised from here, it would end the whole run and hide the test's own failure.
            state = f"The cluster could not be inspected: {error!r}"
        report.sections.append(("mkp cluster", state))
    return report


def _uses(item: pytest.Item, name: str) -> bool:
    """Whether the test needs this plugin's fixture, and not just one of the user's with the same name."""
    info = getattr(item, "_fixtureinfo", None)
    for definition in reversed(info.name2fixturedefs.get(name, ()) if info else ()):
        if definition.func.__module__ == __name__:
            return True
        if name not in definition.argnames:
            break
    return False


def _start(item: pytest.Item) -> Cluster:
    from minikube_py.testing.cluster import Cluster
    from minikube_py.testing.isolation import Isolation

    running = item.config.stash[_RUNNING]
    cluster = running.cluster = running.cleanup.enter_context(Cluster(**_settings(item)))
    running.isolation = running.cleanup.enter_context(closing(Isolation(cluster.kubeconfig)))
    return cluster


def _finish(config: pytest.Config) -> None:
    running = config.stash[_RUNNING]
    running.cluster = running.isolation = None
    running.cleanup.close()


def _settings(item: pytest.Item) -> dict[str, Any]:
    """The cluster's settings: from the closest marker, else the command line, else the configuration file."""
    config = item.config
    found: dict[str, Any] = {}
    for name, (kind, _) in _SETTINGS.items():
        given = config.getoption(f"mkp_{name}")
        if given is not None or (given := config.getini(f"mkp_{name}")) not in (None, []):  # pytest 7 gives a list.
            found[name] = kind(given)
    given = [config.invocation_params.dir / each for each in config.getoption("mkp_crds") or ()]
    found["crds"] = given or config.getini("mkp_crds")
    for marker in reversed(list(item.iter_markers("mkp"))):
        if marker.args:
            raise TypeError("the mkp marker takes keywords only, as in @pytest.mark.mkp(nodes=5)")
        found |= marker.kwargs
    return found
