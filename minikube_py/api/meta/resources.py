"""`Resource`, which identifies a kind in the API, and `Key`, which identifies one object of it."""

from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct

from minikube_py.api.messages import Request


class Key(NamedTuple):
    """Names an object within its resource. A cluster-scoped one has the namespace ""."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class Resource(Struct, frozen=True, cache_hash=True, dict=True):
    api_version: str
    kind: str
    plural: str
    namespaced: bool = True
    short_names: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()

    @cached_property
    def group(self) -> str:
        return group_of(self.api_version)

    @cached_property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @cached_property
    def full_name(self) -> str:
        """`pods` or `deployments.apps`: the same in every version."""
        return qualified(self.plural, self.group)

    def request(self, verb: str, **options: Any) -> Request:
        return Request(verb=verb, api_version=self.api_version, resource=self.plural, **options)


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def qualified(name: str, group: str) -> str:
    return f"{name}.{group}" if group else name
