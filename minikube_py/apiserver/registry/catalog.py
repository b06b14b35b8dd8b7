"""The served resources, each with its strategy. It is what discovery lists, and what requests are routed by."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.resources import Resource
from minikube_py.apiserver.registry.strategy import Strategy


def version_rank(version: str) -> tuple[int, int, int, str]:
    """A sort key that puts the preferred version first: v2, v1, v2beta1, v1beta2, v1alpha1, and then any other name."""
    if not (found := re.fullmatch(r"v(\d+)(?:(beta|alpha)(\d+))?", version)):
        return 3, 0, 0, version
    return (None, "beta", "alpha").index(found[2]), -int(found[1]), -int(found[3] or 0), ""


class Catalog:
    def __init__(self, strategies: Iterable[Strategy[Any]]) -> None:
        self._served: dict[str, dict[str, Strategy[Any]]] = {}  # By apiVersion and plural.
        self._versions: dict[str, dict[str, Strategy[Any]]] = {}
        self.revision = 0  # Grows with each change.
        for strategy in strategies:
            self.add(strategy)

    def __iter__(self) -> Iterator[Strategy[Any]]:
        for strategies in self._served.values():
            yield from strategies.values()

    def add(self, strategy: Strategy[Any]) -> None:
        self.revision += 1
        self._served.setdefault(strategy.resource.api_version, {})[strategy.resource.plural] = strategy
        strategy.versions = versions = self._versions.setdefault(strategy.resource.full_name, {})
        versions[strategy.resource.api_version] = strategy

    def remove(self, resource: Resource) -> None:
        self.revision += 1
        del self._served[resource.api_version][resource.plural]
        del self._versions[resource.full_name][resource.api_version]

    def lookup(self, api_version: str, plural: str) -> Strategy[Any]:
        try:
            return self._served[api_version][plural]
        except KeyError:
            raise NotFound.route() from None

    def serving(self, resource: Resource) -> Strategy[Any] | None:
        return self._served.get(resource.api_version, {}).get(resource.plural)

    @property
    def api_versions(self) -> list[str]:
        return [api_version for api_version, strategies in self._served.items() if strategies]

    def within(self, api_version: str) -> list[Strategy[Any]]:
        return list(self._served.get(api_version, {}).values())
