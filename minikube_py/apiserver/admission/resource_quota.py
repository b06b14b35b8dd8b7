"""The ResourceQuota plugin: charges a write to the quotas of its namespace, or refuses it.

The charge is a compare-and-put on `status.used`, made before the object is written and undone if that write fails. The
quota controller also writes `status.used`, from caches that may lag. So before charging, the plugin raises `used` to at
least the usage of the stored objects plus that of the writes in flight.
"""

import asyncio
from collections import Counter
from collections.abc import Callable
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
from minikube_py.apiserver.storage.index import Index
from minikube_py.apiserver.storage.watch_cache import Entry
from minikube_py.store.contract import CompareFailed, StoreError

_ZERO = Quantity(0)
_MEASURED = tuple(kind.RESOURCE for kind in MEASURED_KINDS)
_OF_EVERY_CONTAINER = {prefix + name for prefix in ("", "requests.", "limits.") for name in ("cpu", "memory")}


@dataclass
class _NamespaceCharges:
    """The lock and the charges in flight of one namespace. It is dropped when no write refers to it."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    in_flight: dict["_Charge", None] = field(default_factory=dict)


class ResourceQuotaAdmission(Plugin):
    configured_by = ResourceQuota

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._quotas = ResourceQuota.RESOURCE.full_name
        self._charges = WeakValueDictionary[str, _NamespaceCharges]()

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        if operation == "UPDATE":
            return resource in _MEASURED and subresource in ("", "resize")
        return operation == "CREATE" and resource.namespaced and not subresource

    async def validate(self, attrs: Attributes) -> None:
        namespace = attrs.ctx.request.namespace
        if self._registry.storage.watch_cache(self._quotas).has_any(namespace):
            await _Charge(self._registry, self._charges.setdefault(namespace, _NamespaceCharges()), attrs).make()


class _Charge:
    """The charge for one write."""

    def __init__(self, registry: Registry, charges: _NamespaceCharges, attrs: Attributes) -> None:
        self._registry = registry
        self._charges = charges
        self._attrs = attrs
        self._strategy = attrs.ctx.strategy
        self._key: Key = attrs.object.key
        self._usage = usage_of(self._strategy.resource, attrs.object)
        self._old_usage = None if attrs.old is None else usage_of(self._strategy.resource, attrs.old)
        self._taken: dict[Key, Quantities] = {}  # By quota.

    async def make(self) -> None:
        if self._usage == self._old_usage or not any(self._growth(quota) for quota in self._quotas()):
            return
        async with self._charges.lock:
            # Every quota is checked before any is charged, so that a refusal writes nothing.
            charged = [quota.key for quota in self._quotas() if self._used_after_charge(quota)]
            if self._attrs.ctx.request.dry_run:
                return
            self._charges.in_flight[self] = None
            self._attrs.on_finish.append(self._finish)
            for key in charged:
                if quota := await self._update_used(key, self._used_after_charge):
                    self._taken[key] = self._growth(quota)

    async def _finish(self, succeeded: bool) -> None:
        del self._charges.in_flight[self]
        if not succeeded and not self._attrs.is_in_doubt:
            async with self._charges.lock:
                for key, taken in self._taken.items():
                    with suppress(StoreError):  # The controller will correct the usage.
                        await self._update_used(key, partial(self._used_after_refund, taken))

    def _quotas(self) -> list[ResourceQuota]:
        return sorted(self._registry.storage.find_all(ResourceQuota, self._key.namespace), key=lambda quota: quota.key)

    def _growth(self, quota: ResourceQuota) -> Quantities:
        """The extra usage that the write needs. Raises `Forbidden` if the quota cannot be evaluated."""
        names = names_limiting(self._strategy.resource, quota.status.hard)
        if not names or not covers(quota, self._usage):
            return {}
        if unspecified := _unspecified(self._attrs.object, names):
            raise self._attrs.forbidden(f"failed quota: {quota.metadata.name}: must specify {unspecified}")
        if not quota.status.used.keys() >= set(names):
            why = f"status unknown for quota: {quota.metadata.name}, resources: {','.join(names)}"
            raise self._attrs.forbidden(why)
        now = self._registry.clock.now()
        had = total_usage(quota, names, [self._old_usage] if self._old_usage else [], now)
        has = total_usage(quota, names, [self._usage], now)
        return {name: total([has[name], had[name].times(-1)]) for name in names if has[name].nano > had[name].nano}

    def _used_after_charge(self, quota: ResourceQuota) -> Quantities:
        """The entries of `status.used` that the write changes. Raises `Forbidden` if they exceed the quota."""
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

    def _used_after_refund(self, taken: Quantities, quota: ResourceQuota) -> Quantities:
        used, least = quota.status.used, self._in_use(quota, taken)
        return {name: larger(total([used[name], taken[name].times(-1)]), least[name]) for name in taken if name in used}

    def _in_use(self, quota: ResourceQuota, names: Quantities) -> Quantities:
        return total_usage(quota, names, self._usages(), self._registry.clock.now())

    def _usages(self) -> Counter[Usage]:
        """How many objects of this kind have each usage, as stored or once the writes in flight have succeeded."""
        watch_cache, stored_usage = self._registry.watch_cache(self._strategy), partial(_stored_usage, self._strategy)
        groups = Index.of(watch_cache, Usage, stored_usage).groups(self._key.namespace)
        usages = Counter({usage: len(objects) for usage, objects in groups.items()})
        pending = {
            other._key: other._usage
            for other in self._charges.in_flight
            if other._strategy.stored_as == self._strategy.stored_as and other._key != self._key
        }
        for key, usage in pending.items():
            if entry := watch_cache.get(key):
                usages[stored := stored_usage(entry)] -= 1
                usage = _union(stored, usage)
            usages[usage] += 1
        return +usages

    async def _update_used(self, key: Key, change: Callable[[ResourceQuota], Quantities]) -> ResourceQuota | None:
        """Updates a quota's `status.used`. Returns the quota as it was before, or None if it has been deleted."""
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


def _union(stored: Usage, pending: Usage) -> Usage:
    """The larger of each amount, which is enough for an object whether or not its update succeeds."""
    had = dict(stored.amounts)
    most = had | {name: larger(amount, had.get(name, _ZERO)) for name, amount in pending.amounts}
    return Usage(tuple(most.items()), stored.scopes | pending.scopes, stored.until)


def _unspecified(obj: Any, names: list[str]) -> str:
    """Which containers leave out an amount that the quota limits."""
    if not isinstance(obj, Pod) or (obj.spec.resources and (obj.spec.resources.requests or obj.spec.resources.limits)):
        return ""
    messages = []
    for name in filter(_OF_EVERY_CONTAINER.__contains__, names):
        field, _, resource = name.rpartition(".")
        containers = obj.spec.init_containers + obj.spec.containers
        if lacking := [
            each.name for each in containers if resource not in getattr(each.resources, field or "requests")
        ]:
            messages.append(f"{name} for: {','.join(sorted(lacking))}")
    return "; ".join(messages)
