"""The pytest plugin: the fixtures `mkp`, `mkp_module` and `mkp_session`, their marker and their options."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any

import pytest

from minikube_py.testing.running import FIXTURES, Running

if TYPE_CHECKING:
    from minikube_py.testing.cluster import Cluster
    from minikube_py.testing.isolation import Changes

_Node = pytest.Item | pytest.Collector

PROPERTY = "mkp_explore"  # A test's property for what exploring found, which reaches xdist's report and JUnit's.
TIMEOUT: pytest.StashKey[Any] = pytest.StashKey()
_RUNNING: pytest.StashKey[Running] = pytest.StashKey()
_TEST: pytest.StashKey[pytest.Item] = pytest.StashKey()
_SETTINGS = {
    "nodes": (int, "How many nodes each cluster has."),
    "controllers": (str, "Which controllers run, as in '*,-scheduler'."),
    "seed": (int, "The seed of generated names and UIDs."),
    "timeout": (float, "Seconds of real time after which a wait fails."),
}
_EXPLORE_SETTINGS = {
    "trials": (int, "The most trials for one explored test."),
    "recovery": (float, "Seconds that an explored operator gets to recover from a fault."),
}
_EXPLORE_KEYWORDS = ("explore", "ignore", *_EXPLORE_SETTINGS)
_EXPLORE = "Runs each passing test again for every point at which its operator could be killed, refused or left behind."
_CRDS = "Files or folders of CustomResourceDefinitions that each cluster starts with."
_SYSTEM_PODS = "Each cluster has stand-ins for kind's system pods, DNS Service and default StorageClass."


class _PlainImports:
    """An import hook that keeps pytest from rewriting the asserts of all mkp, which takes a second uncached."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("minikube_py.") else None


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    sys.meta_path.insert(0, finder := _PlainImports())
    early_config.add_cleanup(lambda: sys.meta_path.remove(finder))


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mkp", "clusters from the mkp fixtures")
    for name, (kind, meaning) in _SETTINGS.items():
        group.addoption(f"--mkp-{name}", type=kind, help=meaning)
        parser.addini(f"mkp_{name}", meaning, type="string", default=None)
    group.addoption("--mkp-crds", action="append", metavar="PATH", help=_CRDS)
    parser.addini("mkp_crds", _CRDS, type="paths")
    group.addoption("--mkp-system-pods", action="store_true", help=_SYSTEM_PODS)
    parser.addini("mkp_system_pods", _SYSTEM_PODS, type="bool", default=False)
    group.addoption("--mkp-explore", action="store_true", help=_EXPLORE)
    group.addoption("--mkp-replay", metavar="TRIAL", help="Explores, but only with the trial that a report names.")
    for name, (kind, meaning) in _EXPLORE_SETTINGS.items():
        group.addoption(f"--mkp-{name}", type=kind, help=meaning)
        parser.addini(f"mkp_{name}", meaning, type="string", default=None)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "mkp(nodes, controllers, seed, crds, timeout, explore, ...): sets up a cluster")
    if (replay := config.getoption("mkp_replay")) is not None:
        from minikube_py.testing.explore.trial import Trial

        try:
            Trial.parse(replay)
        except ValueError as error:
            raise pytest.UsageError(f"--mkp-replay: {error}") from None
    running = config.stash[_RUNNING] = Running()
    config.add_cleanup(lambda: running.stop(running.started))  # After Ctrl-C, fixtures end with the session.


@pytest.fixture
def mkp(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """A fresh Kubernetes cluster in this process. For the length of the test, it is the one that KUBECONFIG names."""
    yield from _provide("mkp", request.config)


@pytest.fixture(scope="module")
def mkp_module(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """As `mkp`, but the tests of a module share the cluster."""
    yield from _provide("mkp_module", request.config)


@pytest.fixture(scope="session")
def mkp_session(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """As `mkp`, but all the tests of a process share the cluster."""
    yield from _provide("mkp_session", request.config)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    config, marked = item.config, _marked(item)
    if not marked.get("explore", config.getoption("mkp_explore") or config.getoption("mkp_replay")):
        return None
    names = getattr(item, "fixturenames", ())
    if config.getoption("setuponly", False) or not ("explore" in marked or "request" in names or _needed(item, names)):
        return None
    from minikube_py.testing.explore.protocol import explore

    settings = _configured(config, _EXPLORE_SETTINGS) | {key: marked[key] for key in marked.keys() & _EXPLORE_KEYWORDS}
    explore(item, nextitem, config.stash[_RUNNING], settings)
    return True


@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_timeout_set_timer(item: pytest.Item, settings: object) -> None:
    """Notes pytest-timeout's limit, which starts again for each run of an explored test."""
    item.stash[TIMEOUT] = settings


def pytest_terminal_summary(terminalreporter: Any) -> None:
    reports = (
        each for group in terminalreporter.stats.values() for each in group if getattr(each, "when", "") == "call"
    )
    notes = [(each.nodeid, note) for each in reports for key, note in each.user_properties if key == PROPERTY]
    if notes:
        terminalreporter.section("mkp explore")
        for test, note in sorted(notes):
            terminalreporter.line(f"{test}: {note}")


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Runs after pytest has decided on skipping, and before it sets up any fixture."""
    item.config.stash[_TEST] = item
    running, needed = item.config.stash[_RUNNING], _needed(item, getattr(item, "fixturenames", ()))
    try:
        for name in reversed(needed):
            _ensure_started(name, item)
    finally:
        running.reach(running.narrowest(needed) or running.narrowest())
    if needed and _settings(item) != running.started[needed[0]].settings:
        where = "the module's pytestmark" if needed[0] == "mkp_module" else "pytest's options"
        pytest.fail(f"an mkp marker cannot change the shared cluster of {needed[0]}: use {where}", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item, nextitem: pytest.Item | None) -> Generator[None]:
    try:
        return (yield)
    finally:
        running, continuing = item.config.stash[_RUNNING], nextitem.listchain() if nextitem else []
        running.stop([name for name, it in running.started.items() if not (it.is_set_up or it.scope in continuing)])


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, object, object]:
    """Sets a fixture up in the cluster that it asks for, or else in the test's, and has it torn down there too."""
    running, is_wide = request.config.stash[_RUNNING], request.scope != "function"
    if fixturedef.func.__module__ == __name__:
        return (yield)
    asked = running.narrowest(_needed(request.config.stash[_TEST], fixturedef.argnames)) if running.started else None
    home: Cluster | None = None
    changes: Changes | None = None
    around_teardown = ExitStack()

    def before_teardown() -> None:
        enter = around_teardown.enter_context
        if home:
            # With its own cluster gone, it must not clean up in one that other tests still share.
            isolation = enter(running.isolated_in(home if running.has(home) else running.narrowest(["mkp"])))
            if changes:
                enter(isolation.undoing(changes))
        elif running.isolation:
            enter(running.isolation.lifted() if is_wide else running.isolation.exporting_changes())

    request.addfinalizer(around_teardown.close)  # Finalizers run in reverse, so these two enclose the fixture's own.
    try:
        with ExitStack() as around_setup:
            if asked:
                around_setup.enter_context(running.isolated_in(asked))
            if running.isolation and is_wide:
                changes = around_setup.enter_context(running.isolation.exporting_changes())
            try:
                return (yield)
            finally:
                home = running.reached  # The fixture may have started one, by `request.getfixturevalue`.
    finally:
        request.addfinalizer(before_teardown)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and (cluster := item.config.stash[_RUNNING].reached):
        try:
            state = cluster.report()
        except Exception as error:  # Raised from here, it would end the whole run and hide the test's own failure.
            state = f"The cluster could not be inspected: {error!r}"
        report.sections.append(("mkp cluster", state))
    return report


def _needed(item: pytest.Item, names: Iterable[str]) -> list[str]:
    """This plugin's fixtures among those names and their dependencies, narrowest first. A namesake does not count."""
    info = getattr(item, "_fixtureinfo", None)
    found, seen, waiting = set(), set(), set(names)
    while info and waiting:
        seen.add(name := waiting.pop())
        for definition in reversed(info.name2fixturedefs.get(name, ())):
            if definition.func.__module__ == __name__:
                found.add(name)
            waiting |= set(definition.argnames) - seen
            if name not in definition.argnames:
                break
    return [name for name in FIXTURES if name in found]


def _provide(name: str, config: pytest.Config) -> Iterator[Cluster]:
    running = config.stash[_RUNNING]
    is_late = name not in running.started  # No hook runs before `request.getfixturevalue`.
    _ensure_started(name, config.stash[_TEST])
    running.reach(running.narrowest(["mkp", name]) if is_late else running.reached)
    started = running.started[name]
    started.is_set_up = True
    yield started.cluster
    started.is_set_up = False


def _ensure_started(name: str, item: pytest.Item) -> None:
    if name not in (running := item.config.stash[_RUNNING]).started:
        scopes: dict[str, _Node | None] = {"mkp_module": item.getparent(pytest.Module), "mkp_session": item.session}
        scope = scopes.get(name) or item
        running.start(name, scope, _settings(scope))


def _settings(node: _Node) -> dict[str, Any]:
    """The cluster's settings: from the closest marker, else the command line, else the configuration file."""
    config = node.config
    found = _configured(config, _SETTINGS)
    given = [config.invocation_params.dir / each for each in config.getoption("mkp_crds") or ()]
    found["crds"] = given or config.getini("mkp_crds")
    found["system_pods"] = config.getoption("mkp_system_pods") or config.getini("mkp_system_pods")
    if any(marker.args for marker in node.iter_markers("mkp")):
        raise TypeError("the mkp marker takes keywords only, as in @pytest.mark.mkp(nodes=5)")
    return found | {key: value for key, value in _marked(node).items() if key not in _EXPLORE_KEYWORDS}


def _configured(config: pytest.Config, settings: Mapping[str, tuple[Any, str]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, (kind, _) in settings.items():
        given = config.getoption(f"mkp_{name}")
        if given is not None or (given := config.getini(f"mkp_{name}")) not in (None, []):  # pytest 7 gives a list.
            found[name] = kind(given)
    return found


def _marked(node: _Node) -> dict[str, Any]:
    return {key: value for marker in reversed(list(node.iter_markers("mkp"))) for key, value in marker.kwargs.items()}
