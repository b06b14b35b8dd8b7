"""`/api` and `/apis`: the documents that list groups, versions and resources."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from typing import Any

from minikube_py.api.addons.metrics_v1beta1 import NO_METRICS_SERVER, PodMetrics
from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import JSON, Request, Response
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import group_of
from minikube_py.api.types.apiregistration_v1 import APIService
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.apiserver.loops.extension_servers import ExtensionServer
from minikube_py.apiserver.registry.catalog import Catalog, version_rank
from minikube_py.apiserver.registry.strategy import Strategy, Subresource
from minikube_py.apiserver.storage.objects import Storage

Extensions = Mapping[str, ExtensionServer]  # By apiVersion.

AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_MOST_ANSWERS = 256
# By group or by resource. Kubernetes stores all others in their preferred version.
_STORED_IN_BETA = {
    "apiextensions.k8s.io": "v1beta1",
    "resource.k8s.io": "v1beta2",
    "volumeattributesclasses.storage.k8s.io": "v1beta1",
}


def prefix_of(api_version: str) -> str:
    return f"/apis/{api_version}" if group_of(api_version) else f"/api/{api_version}"


class Discovery:
    """Answers with the documents, and keeps them while the catalog stays as it is."""

    def __init__(self, catalog: Catalog, extensions: Extensions, storage: Storage) -> None:
        self._catalog = catalog
        self._extensions = extensions
        self._storage = storage
        self._state: tuple[int, bool] | None = None
        self._answers: dict[tuple[str, str, str | None], Response] = {}

    def answer(self, request: Request) -> Response:
        hides_metrics = should_hide_metrics(self._storage)
        # An extension server's resources may change at any time.
        state = None if self._extensions else (self._catalog.revision, hides_metrics)
        if state is None or state != self._state or len(self._answers) >= _MOST_ANSWERS:
            self._state, self._answers = state, {}
        key = request.path, request.view, (request.parameters or {}).get("serverAddress")
        if key not in self._answers:
            if request.view == "aggregated":
                document, content_type = aggregated(self._catalog, self._extensions, request.path), AGGREGATED
            else:
                document, content_type = discovery(self._catalog, self._extensions, request), JSON
            if hides_metrics:
                document = _without_group(document, PodMetrics.RESOURCE.group)
            self._answers[key] = Response(encode(document), content_type=content_type)
        return self._answers[key]


def discovery(catalog: Catalog, extensions: Extensions, request: Request) -> Json:
    match request.path.strip("/").split("/"):
        case ["api"]:
            address = (request.parameters or {}).get("serverAddress")
            addresses = [{"clientCIDR": "0.0.0.0/0", "serverAddress": address}] if address else []
            return {"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": addresses}
        case ["apis"]:
            return {"kind": "APIGroupList", "apiVersion": "v1", "groups": list(_groups(catalog, extensions).values())}
        case ["apis", group] if group in (groups := _groups(catalog, extensions)):
            return {"kind": "APIGroup", "apiVersion": "v1"} | groups[group]
        case ["api", "v1"]:
            return _resource_list(catalog, "v1")
        case ["apis", group, version] if catalog.within(f"{group}/{version}"):
            return _resource_list(catalog, f"{group}/{version}")
    raise NotFound.route()


def aggregated(catalog: Catalog, extensions: Extensions, path: str) -> Json:
    """Every resource under `/api` or under `/apis` in one document, which saves a client a request for each version."""
    core = {"": {"versions": [{"groupVersion": "v1", "version": "v1"}]}}
    groups = [
        {
            "metadata": {"name": name} if name else {},
            "versions": [_version(catalog, extensions, each) for each in group["versions"]],
        }
        for name, group in (core if path.strip("/") == "api" else _groups(catalog, extensions)).items()
    ]
    return {"kind": "APIGroupDiscoveryList", "apiVersion": "apidiscovery.k8s.io/v2", "metadata": {}, "items": groups}


def should_hide_metrics(storage: Storage) -> bool:
    """Whether the cluster should look as if it had no metrics-server."""
    name = f"{PodMetrics.RESOURCE.version}.{PodMetrics.RESOURCE.group}"
    return bool(storage.find(ConfigMap, NO_METRICS_SERVER, "kube-system")) and not storage.find(APIService, name)


def _without_group(document: Json, group: str) -> Json:
    lists = document.keys() & {"groups", "items"}
    return document | {
        key: [each for each in document[key] if each.get("metadata", each).get("name") != group] for key in lists
    }


def _version(catalog: Catalog, extensions: Extensions, named: Json) -> Json:
    if server := extensions.get(named["groupVersion"]):
        resources = _extension_resources(server)
    else:
        strategies = sorted(catalog.within(named["groupVersion"]), key=lambda each: each.resource.plural)
        resources = list(map(_resource, strategies))
    return {"version": named["version"], "resources": resources, "freshness": "Current"}


def _extension_resources(server: ExtensionServer) -> list[Json]:
    """The rows of an extension server's own list of resources, regrouped for aggregated discovery."""
    resources: dict[str, Json] = {}
    for row in server.resources or ():
        kind = {"group": row.group or server.spec.group, "version": row.version or server.spec.version}
        served = {"responseKind": kind | {"kind": row.kind}, "verbs": row.verbs or ()}
        name, _, subresource = row.name.partition("/")
        scope = "Namespaced" if row.namespaced else "Cluster"
        resource = resources.setdefault(name, {"resource": name, "scope": scope, "singularResource": "", "verbs": ()})
        if subresource:
            resource.setdefault("subresources", []).append({"subresource": subresource} | served)
        else:
            names = {"singularResource": row.singular_name, "shortNames": row.short_names, "categories": row.categories}
            resource |= served | {key: value for key, value in names.items() if value}
    return list(resources.values())


def _resource(strategy: Strategy[Any]) -> Json:
    resource = strategy.resource
    # Kubernetes leaves out the group and the version of a built-in kind where they are those of the resource.
    group, version = ("", "") if strategy.has_builtin_schema else (resource.group, resource.version)

    def served(subresource: Subresource) -> Json:
        row = _row(strategy, subresource)
        kind = {"group": row.get("group", group), "version": row.get("version", version), "kind": row["kind"]}
        return {"responseKind": kind, "verbs": row["verbs"]}

    subresources = [{"subresource": name} | served(each) for name, each in sorted(strategy.routes.items()) if name]
    extras = {"shortNames": resource.short_names, "categories": resource.categories, "subresources": subresources}
    scope = "Namespaced" if resource.namespaced else "Cluster"
    names = {"resource": resource.plural, "scope": scope, "singularResource": strategy.singular}
    return names | served(strategy.routes[""]) | {key: value for key, value in extras.items() if value}


def discovery_paths(catalog: Catalog, extensions: Extensions) -> list[str]:
    return [
        *(f"/apis/{group}" for group in _groups(catalog, extensions)),
        *map(prefix_of, _api_versions(catalog, extensions)),
    ]


def _api_versions(catalog: Catalog, extensions: Extensions) -> list[str]:
    return [*catalog.api_versions, *(name for name, server in extensions.items() if server.resources is not None)]


def _groups(catalog: Catalog, extensions: Extensions) -> dict[str, Json]:
    groups: dict[str, Json] = {}
    for api_version in _api_versions(catalog, extensions):
        if name := group_of(api_version):
            version = {"groupVersion": api_version, "version": api_version.rpartition("/")[2]}
            group = groups.setdefault(name, {"name": name, "versions": []})
            group["versions"] = sorted([*group["versions"], version], key=lambda each: version_rank(each["version"]))
            group["preferredVersion"] = group["versions"][0]
    return groups


def _resource_list(catalog: Catalog, api_version: str) -> Json:
    rows = [
        row
        for each in catalog.within(api_version)
        for row in (_builtin_rows if each.has_builtin_schema else _rows)(each)
    ]
    rows.sort(key=lambda row: row["name"])
    return {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": api_version, "resources": rows}


def _rows(strategy: Strategy[Any]) -> list[Json]:
    return [_row(strategy, subresource) for subresource in strategy.routes.values()]


@cache
def _builtin_rows(strategy: Strategy[Any]) -> list[Json]:
    """These never change, and the controllers of every fresh cluster ask for them."""
    own, *subresources = _rows(strategy)
    return [own | {"storageVersionHash": _storage_hash(strategy)} if "watch" in own["verbs"] else own, *subresources]


def _storage_hash(strategy: Strategy[Any]) -> str:
    """A word that changes with the version in which Kubernetes stores a built-in resource."""
    version = min((each.resource.version for each in strategy.versions.values()), key=version_rank)
    version = _STORED_IN_BETA.get(strategy.stored_as) or _STORED_IN_BETA.get(strategy.resource.group) or version
    stored_kind = f"{strategy.stored_as.partition('.')[2]}/{version}/{strategy.resource.kind}"
    return b64encode(sha256(stored_kind.encode()).digest()[:8]).decode()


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
