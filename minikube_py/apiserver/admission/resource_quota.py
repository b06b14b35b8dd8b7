"""Charges a write to the ResourceQuotas of its namespace, or refuses it.

The charge is a compare-and-put on `status.used`, made before the object is written and undone if that fails.
The quota controller writes that field too, from caches that may be behind. So a charge never starts from less than
what is stored and what is on its way to the store.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from msgspec.structs import replace

from minikube_py.api.meta.quantity import Quantity, larger, total
from minikube_py.api.meta.resources import Key, Resource
from minikube_py.api.rules.quota_usage import MEASURED_KINDS, Quantities, Usage, usage_of
from minikube_py.api.rules.quotas import covers, names_limiting, total_usage
from minikube_py.api.types.core_v1 import Pod, ResourceQuota
from minikube_py.apiserver.auth.user import API_SERVER
from minikube_py.apiserver.registry.admission import Attributes, Plugin
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.storage.watch_cache import Entry
from minikube_py.store import CompareFailed, StoreError

_ZERO = Quantity(0)
_MEASURED = tuple(kind.RESOURCE for kind in MEASURED_KINDS)
_OF_EVERY_CONTAINER = {prefix + name for prefix in ("", "requests.", "limits.") for name in ("cpu", "memory")}


@dataclass
class _Books:
    """Those of one namespace. They last as long as some write holds on to them."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    under_way: dict["_Charge", None] = field(default_factory=dict)


class Quotas(Plugin):
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._quotas = ResourceQuota.RESOURCE.full_name
        self._books = WeakValueDictionary[str, _Books]()

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        if operation == "UPDATE":
            return resource in _MEASURED and subresource in ("", "resize")
        return operation == "CREATE" and resource.namespaced and not subresource

    async def validate(self, attrs: Attributes) -> None:
        namespace = attrs.ctx.request.namespace
        if self._registry.storage.watch_cache(self._quotas).has_any(namespace):
            await _Charge(self._registry, self._books.setdefault(namespace, _Books()), attrs).make()


class _Charge:
    def __init__(self, registry: Registry, books: _Books, attrs: Attributes) -> None:
        self._registry = registry
        self._books = books
        self._attrs = attrs
        self._strategy = attrs.ctx.strategy
        self._key: Key = attrs.object.key
        self._usage = usage_of(self._strategy.resource, attrs.object)
        self._former = None if attrs.old is None else usage_of(self._strategy.resource, attrs.old)
        self._taken: dict[Key, Quantities] = {}  # By quota.

    async def make(self) -> None:
        if self._usage == self._former or not any(self._growth(quota) for quota in self._quotas()):
            return
        async with self._books.turn:
            # All are asked before any is charged, so that a refusal writes nothing.
            charged = [quota.key for quota in self._quotas() if self._grown(quota)]
            if self._attrs.ctx.request.dry_run:
                return
            self._books.under_way[self] = None
            self._attrs.on_finish.append(self._finish)
            for key in charged:
                if quota := await self._rewrite(key, self._grown):
                    self._taken[key] = self._growth(quota)

    async def _finish(self, succeeded: bool) -> None:
        del self._books.under_way[self]
        if not succeeded and not self._attrs.is_in_doubt:
            async with self._books.turn:
                for key, taken in self._taken.items():
                    with suppress(StoreError):  # The controller will find the difference.
                        await self._rewrite(key, partial(self._shrunk, taken))

    def _quotas(self) -> list[ResourceQuota]:
        return sorted(self._registry.storage.find_all(ResourceQuota, self._key.namespace), key=lambda quota: quota.key)

    def _growth(self, quota: ResourceQuota) -> Quantities:
        """How much more the write needs. It raises if the quota cannot tell."""
        names = names_limiting(self._strategy.resource, quota.status.hard)
        if not names or not covers(quota, self._usage):
            return {}
        if unspecified := _unspecified(self._attrs.object, names):
            raise self._attrs.forbidden(f"failed quota: {quota.metadata.name}: must specify {unspecified}")
        if not quota.status.used.keys() >= set(names):
            why = f"status unknown for quota: {quota.metadata.name}, resources: {','.join(names)}"
            raise self._attrs.forbidden(why)
        now = self._registry.clock.now()
        had = total_usage(quota, names, [self._former] if self._former else [], now)
        has = total_usage(quota, names, [self._usage], now)
        return {name: total([has[name], had[name].times(-1)]) for name in names if has[name].nano > had[name].nano}

    def _grown(self, quota: ResourceQuota) -> Quantities:
        """The amounts in `used` that the write changes. It raises if they do not fit."""
        if not (growth := self._growth(quota)):
            return {}
        hard, least = quota.status.hard, self._in_use(quota, growth)
        used = {name: larger(quota.status.used[name], least[name]) for name in growth}
        grown = {name: total([used[name], growth[name]]) for name in growth}
        if over := [name for name in grown if grown[name].nano > hard[name].nano]:
            requested, before, limited = (
                ",".join(f"{name}={amounts[name]}" for name in over) for amounts in (growth, used, hard)
            )
            raise self._attrs.forbidden(
                f"exceeded quota: {quota.metadata.name}, requested: {requested}, used: {before}, limited: {limited}"
            )
        return grown

    def _shrunk(self, taken: Quantities, quota: ResourceQuota) -> Quantities:
        used, least = quota.status.used, self._in_use(quota, taken)
        return {name: larger(total([used[name], taken[name].times(-1)]), least[name]) for name in taken if name in used}

    def _in_use(self, quota: ResourceQuota, names: Quantities) -> Quantities:
        return total_usage(quota, names, self._usages(), self._registry.clock.now())

    def _usages(self) -> Iterator[Usage]:
        """Of this kind's objects as they are stored, or as they will be if the other writes succeed."""
        coming = {
            other._key: other._usage
            for other in self._books.under_way
            if other._strategy.stored_as == self._strategy.stored_as and other._key != self._key
        }
        for entry in self._registry.watch_cache(self._strategy).entries(self._key.namespace):
            stored = _stored_usage(self._strategy, entry)
            yield _union(stored, coming.pop(entry.key)) if entry.key in coming else stored
        yield from coming.values()

    async def _rewrite(self, key: Key, change: Callable[[ResourceQuota], Quantities]) -> ResourceQuota | None:
        """Gives the quota as it was just before, or None if it has gone."""
        registry, resource = self._registry, ResourceQuota.RESOURCE
        request = resource.request("update", namespace=key.namespace, name=key.name, agent="kube-apiserver")
        ctx = RequestContext(API_SERVER, request, registry.catalog.lookup(resource.api_version, resource.plural))
        while entry := await registry.storage.latest(registry.watch_cache(ctx.strategy), key):
            quota: ResourceQuota = ctx.strategy.load(entry.body)
            status = replace(quota.status, used=quota.status.used | change(quota))
            with suppress(CompareFailed):
                if status != quota.status:
                    await registry.commit(ctx, replace(quota, status=status), entry.revision)
                return quota
        return None


def _stored_usage(strategy: Strategy[Any], entry: Entry) -> Usage:
    if entry.usage is None:
        entry.usage = usage_of(strategy.resource, strategy.load(entry.body) if strategy.resource in _MEASURED else None)
    usage: Usage = entry.usage
    return usage


def _union(stored: Usage, coming: Usage) -> Usage:
    """Enough for an object whether its update succeeds or not."""
    had = dict(stored.amounts)
    most = had | {name: larger(amount, had.get(name, _ZERO)) for name, amount in coming.amounts}
    return Usage(tuple(most.items()), stored.scopes | coming.scopes, stored.until)


def _unspecified(obj: Any, names: list[str]) -> str:
    """Which containers leave out an amount that the quota limits."""
    if not isinstance(obj, Pod) or (obj.spec.resources and (obj.spec.resources.requests or obj.spec.resources.limits)):
        return ""
    complaints = []
    for name in filter(_OF_EVERY_CONTAINER.__contains__, names):
        field, _, resource = name.rpartition(".")
        containers = obj.spec.init_containers + obj.spec.containers
        if lacking := [
            each.name for each in containers if resource not in getattr(each.resources, field or "requests")
        ]:
            complaints.append(f"{name} for: {','.join(sorted(lacking))}")
    return "; ".join(complaints)
