"""The resources that a cluster serves, found by any of the names that people use for them."""

import asyncio
from collections.abc import Container, Iterable
from functools import lru_cache
from typing import Self

from minikube_py.api.encoding.suggestions import closest, did_you_mean
from minikube_py.api.meta.errors import NotFound, Unavailable, Unreachable
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource, group_of, qualified
from minikube_py.client.client import Client, read_path

_resource = lru_cache(maxsize=1024)(Resource)  # Each keeps the names that it has worked out.


class UnknownResource(ValueError):
    pass


class Discovery:
    def __init__(self, resource_lists: Iterable[Json]) -> None:
        """Takes APIResourceLists. Where a name fits several resources, the one that comes first wins."""
        self._rows: dict[Resource, Json] = {}
        self._subresources: set[tuple[str, str]] = set()
        self._resolved: dict[str, Resource] = {}
        for listed in resource_lists:
            for row in listed.get("resources") or ():
                if "/" in row["name"]:
                    self._subresources.add((listed["groupVersion"], row["name"]))
                    continue
                aliases = tuple(row.get("shortNames") or ()), tuple(row.get("categories") or ())
                resource = _resource(listed["groupVersion"], row["kind"], row["name"], row["namespaced"], *aliases)
                self._rows[resource] = row

    @classmethod
    async def load(cls, client: Client, groups: Container[str] | None = None) -> Self:
        """Reads the discovery documents of these groups or of all, in two round trips however many there are."""
        paths = ["/api/v1"] if groups is None or "" in groups else []
        for group in (await _read(client, "/apis")).get("groups") or ():
            if groups is not None and group["name"] not in groups:
                continue
            versions = [group["preferredVersion"], *group["versions"]]
            paths += dict.fromkeys(f"/apis/{version['groupVersion']}" for version in versions)
        return cls(await asyncio.gather(*(_read(client, path) for path in paths)))

    @property
    def resources(self) -> list[Resource]:
        """Every resource in every version."""
        return list(self._rows)

    def preferred(self, *verbs: str) -> list[Resource]:
        """Each resource once, in its preferred version, if it supports these verbs."""
        chosen: dict[str, Resource] = {}
        for resource in self._rows:
            chosen.setdefault(resource.full_name, resource)
        return [each for each in chosen.values() if set(verbs) <= set(self._rows[each]["verbs"])]

    def has_subresource(self, resource: Resource, name: str) -> bool:
        return (resource.api_version, f"{resource.plural}/{name}") in self._subresources

    def find_kind(self, api_version: str, kind: str, *, any_version: bool = False) -> Resource | None:
        """The resource of a manifest or, with `any_version`, of an owner reference."""
        for each in self._rows:
            fits = each.group == group_of(api_version) if any_version else each.api_version == api_version
            if fits and each.kind == kind:
                return each
        return None

    def resolve(self, text: str) -> Resource:
        """The resource for a kind, plural, singular or short name, perhaps with `.group` or `.version.group`."""
        if text in self._resolved:
            return self._resolved[text]
        name, _, suffix = text.lower().partition(".")
        in_group = [each for each in self._rows if _has_suffix(each, suffix)]
        full_names = (each for each in in_group if name in self._full_names(each))
        short_names = (each for each in in_group if name in each.short_names)
        if found := next(full_names, None) or next(short_names, None):
            return self._resolved.setdefault(text, found)
        known = {alias for each in self._rows for alias in (*self._full_names(each), *each.short_names)}
        hint = did_you_mean(closest(name, known, 0.6)) or " (an object is named with its type, as in pod/NAME)"
        raise UnknownResource(f'the server doesn\'t have a resource type "{text}"{hint}')

    def expand(self, text: str) -> list[Resource]:
        """The resources for names and categories with commas between them, such as `all,secrets`."""
        found = []
        for name in text.split(","):
            found += [each for each in self.preferred() if name in each.categories] or [self.resolve(name)]
        return list(dict.fromkeys(found))

    def _full_names(self, resource: Resource) -> tuple[str, str, str]:
        kind = resource.kind.lower()
        return resource.plural, self._rows[resource].get("singularName") or kind, kind


def _has_suffix(resource: Resource, suffix: str) -> bool:
    # As in kubectl, the start of a group's name is enough: `roles.rbac`.
    return f"{resource.group}.".startswith(f"{suffix}." if suffix else "") or suffix.rstrip(".") == qualified(
        resource.version, resource.group
    )


async def _read(client: Client, path: str) -> Json:
    try:
        return await read_path(client, path)
    except Unreachable:
        raise
    except (NotFound, Unavailable) as error:
        if isinstance(error, Unavailable) and not path.startswith("/apis/"):
            raise  # It is the API server itself that cannot answer.
        return {}  # A group that has just gone, or whose own server is down, must not hide the others.
