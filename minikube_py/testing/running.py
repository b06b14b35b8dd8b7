"""The clusters that the fixtures of one pytest process are running, and the one that clients reach."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from minikube_py.testing.cluster import Cluster
    from minikube_py.testing.isolation import Isolation

FIXTURES = ("mkp", "mkp_module", "mkp_session")  # From the narrowest scope to the widest.


@dataclass
class Started:
    """A fixture's cluster. It starts before the fixture is set up, and stops after the last teardown in its scope."""

    cluster: Cluster
    scope: object  # The test, module or session.
    settings: Mapping[str, Any]
    cleanup: ExitStack
    is_set_up: bool = False  # Whether pytest holds it as the fixture's value.


class Running:
    """While any cluster runs there is an isolation, so no thread of a test sees the user's own between two tests."""

    def __init__(self) -> None:
        self.started: dict[str, Started] = {}
        self.isolation: Isolation | None = None
        self.reached: Cluster | None = None
        self.make_cluster: Callable[..., Cluster] | None = None  # For `mkp`, while a test is explored.

    def start(self, fixture: str, scope: object, settings: Mapping[str, Any]) -> None:
        from minikube_py.testing.cluster import Cluster

        cleanup, make = ExitStack(), (fixture == "mkp" and self.make_cluster) or Cluster
        self.started[fixture] = Started(cleanup.enter_context(make(**settings)), scope, settings, cleanup)

    def stop(self, fixtures: Collection[str]) -> None:
        with ExitStack() as cleanup:
            for name in list(fixtures):
                cleanup.push(self.started.pop(name).cleanup)
            if not self.has(self.reached):
                self.reach(self.narrowest())

    def has(self, cluster: Cluster | None) -> bool:
        return any(each.cluster is cluster for each in self.started.values())

    def narrowest(self, among: Collection[str] = FIXTURES) -> Cluster | None:
        return next((self.started[name].cluster for name in FIXTURES if name in among and name in self.started), None)

    def reach(self, cluster: Cluster | None) -> None:
        """Points every client at that cluster, or with None back at the user's own."""
        self.reached = cluster
        if cluster:
            self._isolate(cluster.kubeconfig, cluster._address)
        elif self.isolation:
            self.isolation.close()
            self.isolation = None

    @contextmanager
    def isolated_in(self, cluster: Cluster | None) -> Iterator[Isolation]:
        """Within the block, clients reach that cluster, or with None no cluster at all."""
        from minikube_py.testing.isolation import NO_SERVER, kubeconfig_of_no_cluster

        if self.isolation and cluster is self.reached:
            yield self.isolation
            return
        with nullcontext(cluster.kubeconfig) if cluster else kubeconfig_of_no_cluster() as kubeconfig:
            before, self.reached = self.reached, cluster
            try:
                yield self._isolate(kubeconfig, cluster._address if cluster else NO_SERVER)
            finally:
                self.reach(before)

    def _isolate(self, kubeconfig: Path, server: str) -> Isolation:
        from minikube_py.testing.isolation import Isolation

        if self.isolation:
            self.isolation.move_to(kubeconfig, server)
        else:
            self.isolation = Isolation(kubeconfig, server)
        return self.isolation
