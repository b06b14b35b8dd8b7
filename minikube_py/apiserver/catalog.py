"""The resources that are served, and the discovery documents that list them."""

from collections.abc import Iterable, Iterator
from typing import Any

from minikube_py.api.errors import NotFound
from minikube_py.api.fields import Json
from minikube_py.api.resources import Resource, group_of
from minikube_py.apiserver.endpoints import Endpoint
from minikube_py.apiserver.strategy import Strategy


class Catalog:
    def __init__(self, strategies: Iterable[Strategy[Any]]) -> None:
        # By apiVersion and plural. Of a group's versions, the one that comes first is preferred.
        self._served: dict[str, dict[str, Strategy[Any]]] = {}
        self._versions: dict[str, dict[str, Strategy[Any]]] = {}
        for strategy in strategies:
            self.add(strategy)

    def __iter__(self) -> Iterator[Strategy[Any]]:
        for strategies in self._served.values():
            yield from strategies.values()

    def add(self, strategy: Strategy[Any]) -> None:
        self._served.setdefault(strategy.resource.api_version, {})[strategy.resource.plural] = strategy
        strategy.versions = versions = self._versions.setdefault(strategy.resource.full_name, {})
        versions[strategy.resource.api_version] = strategy

    def lookup(self, api_version: str, plural: str) -> Strategy[Any]:
        try:
            return self._served[api_version][plural]
        except KeyError:
            raise NotFound.route() from None

    def serving(self, resource: Resource) -> Strategy[Any] | None:
        return self._served.get(resource.api_version, {}).get(resource.plural)

    def discovery(self, path: str) -> Json:
        match path.strip("/").split("/"):
            case ["api"]:
                return {"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}
            case ["apis"]:
                return {"kind": "APIGroupList", "apiVersion": "v1", "groups": list(self._groups().values())}
            case ["apis", group] if group in (groups := self._groups()):
                return {"kind": "APIGroup", "apiVersion": "v1"} | groups[group]
            case ["api", "v1"]:
                return self._resource_list("v1")
            case ["apis", group, version] if f"{group}/{version}" in self._served:
                return self._resource_list(f"{group}/{version}")
        raise NotFound.route()

    def _groups(self) -> dict[str, Json]:
        groups: dict[str, Json] = {}
        for api_version in self._served:
            if name := group_of(api_version):
                version = {"groupVersion": api_version, "version": api_version.rpartition("/")[2]}
                group = groups.setdefault(name, {"name": name, "versions": [], "preferredVersion": version})
                group["versions"].append(version)
        return groups

    def _resource_list(self, api_version: str) -> Json:
        rows = [
            _row(each, endpoint) for each in self._served[api_version].values() for endpoint in each.endpoints.values()
        ]
        rows.sort(key=lambda row: row["name"])
        return {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": api_version, "resources": rows}


def _row(strategy: Strategy[Any], endpoint: Endpoint) -> Json:
    resource = strategy.resource
    row: Json = {"namespaced": resource.namespaced, "kind": resource.kind, "verbs": endpoint.verbs}
    if not endpoint.name:
        extras = {"shortNames": resource.short_names, "categories": resource.categories}
        names = {"name": resource.plural, "singularName": resource.kind.lower()}
        return row | names | {key: value for key, value in extras.items() if value}
    if endpoint.type is not None:
        carried = endpoint.type()
        row["kind"] = carried.kind
        if carried.api_version != resource.api_version:
            row["group"], _, row["version"] = carried.api_version.rpartition("/")
    return row | {"name": f"{resource.plural}/{endpoint.name}", "singularName": ""}
