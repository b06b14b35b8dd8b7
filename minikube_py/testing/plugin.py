"""The pytest plugin: the `mkp` fixture, its marker and its options."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from minikube_py.testing.cluster import Cluster

_CLUSTER: pytest.StashKey[Cluster] = pytest.StashKey()
_SETTINGS = {
    "nodes": (int, "How many nodes each cluster has."),
    "controllers": (str, "Which controllers run, as in '*,-scheduler'."),
    "seed": (int, "The seed of generated names and UIDs."),
    "timeout": (float, "Seconds of real time after which a wait fails."),
}
_CRDS = "Files or folders of CustomResourceDefinitions that each cluster starts with."


class _PlainImports:
    """pytest would rewrite the asserts of a plugin's whole package, which takes a second whenever it has no cache."""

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


@pytest.fixture
def mkp(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """A fresh Kubernetes cluster in this process. For the length of the test, it is the one that KUBECONFIG names."""
    from minikube_py.testing.cluster import Cluster
    from minikube_py.testing.isolation import only_cluster

    with Cluster(**_settings(request)) as cluster, only_cluster(cluster.kubeconfig):
        request.node.stash[_CLUSTER] = cluster
        yield cluster
        del request.node.stash[_CLUSTER]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and (cluster := item.stash.get(_CLUSTER, None)):
        try:
            state = cluster.report()
        except Exception as error:  # Raised from here, it would end the whole run and hide the test's own failure.
            state = f"It could not be looked at: {error!r}"
        report.sections.append(("mkp cluster", state))
    return report


def _settings(request: pytest.FixtureRequest) -> dict[str, Any]:
    """The closest marker wins over the command line, and that over the configuration file."""
    config = request.config
    found: dict[str, Any] = {}
    for name, (kind, _) in _SETTINGS.items():
        given = config.getoption(f"mkp_{name}")
        if given is not None or (given := config.getini(f"mkp_{name}")) is not None:
            found[name] = kind(given)
    given = [config.invocation_params.dir / each for each in config.getoption("mkp_crds") or ()]
    found["crds"] = given or config.getini("mkp_crds")
    for marker in reversed(list(request.node.iter_markers("mkp"))):
        if marker.args:
            raise TypeError("the mkp marker takes keywords only, as in @pytest.mark.mkp(nodes=5)")
        found |= marker.kwargs
    return found
