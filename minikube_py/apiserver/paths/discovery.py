"""`/api` and `/apis`: the documents that list groups, versions and resources."""

from typing import Any

from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import group_of
from minikube_py.apiserver.registry.catalog import Catalog, version_rank
from minikube_py.apiserver.registry.strategy import Strategy, Subresource


def prefix_of(api_version: str) -> str:
    return f"/apis/{api_version}" if group_of(api_version) else f"/api/{api_version}"


def discovery(catalog: Catalog, path: str) -> Json:
    match path.strip("/").split("/"):
        case ["api"]:
            return {"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}
        case ["apis"]:
            return {"kind": "APIGroupList", "apiVersion": "v1", "groups": list(_groups(catalog).values())}
        case ["apis", group] if group in (groups := _groups(catalog)):
            return {"kind": "APIGroup", "apiVersion": "v1"} | groups[group]
        case ["api", "v1"]:
            return _resource_list(catalog, "v1")
        case ["apis", group, version] if catalog.within(f"{group}/{version}"):
            return _resource_list(catalog, f"{group}/{version}")
    raise NotFound.route()


def discovery_paths(catalog: Catalog) -> list[str]:
    return [*(f"/apis/{group}" for group in _groups(catalog)), *map(prefix_of, catalog.api_versions)]


def _groups(catalog: Catalog) -> dict[str, Json]:
    groups: dict[str, Json] = {}
    for api_version in catalog.api_versions:
        if name := group_of(api_version):
            version = {"groupVersion": api_version, "version": api_version.rpartition("/")[2]}
            group = groups.setdefault(name, {"name": name, "versions": []})
            group["versions"] = sorted([*group["versions"], version], key=lambda each: version_rank(each["version"]))
            group["preferredVersion"] = group["versions"][0]
    return groups


def _resource_list(catalog: Catalog, api_version: str) -> Json:
    rows = [_row(each, subresource) for each in catalog.within(api_version) for subresource in each.routes.values()]
    rows.sort(key=lambda row: row["name"])
    return {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": api_version, "resources": rows}


def _row(strategy: Strategy[Any], subresource: Subresource) -> Json:
    resource = strategy.resource
    row: Json = {
        "namespaced": resource.namespaced,
        "kind": subresource.kind or resource.kind,
        "verbs": subresource.verbs,
    }
    if not subresource.name:
        extras = {"shortNames": resource.short_names, "categories": resource.categories}
        names = {"name": resource.plural, "singularName": strategy.singular}
        return row | names | {key: value for key, value in extras.items() if value}
    if subresource.type is not None:
        body = subresource.type()
        row["kind"] = body.kind
        if body.api_version != resource.api_version:
            row["group"], _, row["version"] = body.api_version.rpartition("/")
    return row | {"name": f"{resource.plural}/{subresource.name}", "singularName": ""}
