"""The ResourceQuota plugin: charges a write to the quotas of its namespace, or refuses it.

The charge is a compare-and-put on `status.used`, made before the object is written and undone if that write fails. The
quota controller also writes `status.used`, from caches that may lag. So before charging, the plugin raises `used` to at
least the usage of the stored objects plus that of the writes in flight. As in Kubernetes, the writes that wait together
are charged together, with one update of each quota.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from msgspec.structs import replace

from minikube_py.api.meta.errors import ApiError
from minikube_py.api.meta.quantity import Quantity, larger, total
from minikube_py.api.meta.resources import Key, Resource
from minikube_py.api.rules.quota_usage import Quantities, Usage, usage_of
from minikube_py.api.rules.quotas import TotalUsage, covers, names_limiting
from minikube_py.api.types.core_v1 import Pod, ResourceQuota
from minikube_py.apiserver.admission.stored_usage import MEASURED, StoredUsage
from minikube_py.apiserver.auth.user import API_SERVER
from minikube_py.apiserver.registry.admission import Attributes, Plugin
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.store.contract import CompareFailed, StoreError

_ZERO = Quantity(0)
_OF_EVERY_CONTAINER = {prefix + name for prefix in ("", "requests.", "limits.") for name in ("cpu", "memory")}


class ResourceQuotaAdmission(Plugin):
    configured_by = ResourceQuota

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._quotas = ResourceQuota.RESOURCE.full_name
        self._charges = WeakValueDictionary[str, _Account]()

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        if operation == "UPDATE":
            return resource in MEASURED and subresource in ("", "resize")
        return operation == "CREATE" and resource.namespaced and not subresource

    async def validate(self, attrs: Attributes) -> None:
        namespace = attrs.ctx.request.namespace
        if self._registry.storage.watch_cache(self._quotas).has_any(namespace):
            await self._charges.setdefault(namespace, _Account(self._registry, namespace)).charge(attrs)


class _Charge:
    """The charge for one write."""

    def __init__(self, attrs: Attributes, now: float) -> None:
        self.attrs = attrs
        self.strategy = attrs.ctx.strategy
        self.key: Key = attrs.object.key
        self.usage = usage_of(self.strategy.resource, attrs.object)
        self.old_usage = None if attrs.old is None else usage_of(self.strategy.resource, attrs.old)
        self.taken: dict[Key, Quantities] = {}  # By quota.
        self.refusal: ApiError | None = None
        self._now = now

    def growth(self, quota: ResourceQuota) -> Quantities:
        """The extra usage that the write needs. Raises `Forbidden` if the quota cannot be evaluated."""
        names = names_limiting(self.strategy.resource, quota.status.hard)
        if not names or not covers(quota, self.usage) or quota.key in self.taken:
            return {}
        if unspecified := _unspecified(self.attrs.object, names):
            raise self.attrs.forbidden(f"failed quota: {quota.metadata.name}: must specify {unspecified}")
        if not quota.status.used.keys() >= set(names):
            why = f"status unknown for quota: {quota.metadata.name}, resources: {','.join(names)}"
            raise self.attrs.forbidden(why)
        change = TotalUsage([self.usage])
        if self.old_usage is None:
            return {name: amount for name, amount in change.under(quota, names, self._now).items() if amount.nano > 0}
        had, has = TotalUsage([self.old_usage]).under(quota, names, self._now), change.under(quota, names, self._now)
        return {name: total([has[name], had[name].times(-1)]) for name in names if has[name].nano > had[name].nano}

    def added_to(self, used: Quantities, growth: Quantities, quota: ResourceQuota) -> Quantities:
        """The entries of `used` that the write changes. Raises `Forbidden` if they exceed the quota."""
        hard, grown = quota.status.hard, {name: total([used[name], growth[name]]) for name in growth}
        if over := [name for name in grown if grown[name].nano > hard[name].nano]:
            requested, before, limited = (
                ",".join(f"{name}={amounts[name]}" for name in over) for amounts in (growth, used, hard)
            )
            raise self.attrs.forbidden(
                f"exceeded quota: {quota.metadata.name}, requested: {requested}, used: {before}, limited: {limited}"
            )
        return grown


class _Bill(NamedTuple):
    """What some charges do to one quota."""

    quota: ResourceQuota
    used: Quantities
    growths: dict[_Charge, Quantities]


class _Account:
    """The charges of one namespace that wait or are in flight. It is dropped when no write refers to it."""

    def __init__(self, registry: Registry, namespace: str) -> None:
        self._registry = registry
        self._namespace = namespace
        # Not a lock, which lets its waiters go one a turn: their objects would then each get a flush of their own.
        self._is_free = asyncio.Event()
        self._is_free.set()
        self._waiting: dict[_Charge, None] = {}
        self._in_flight: dict[_Charge, None] = {}

    async def charge(self, attrs: Attributes) -> None:
        if not any(names_limiting(attrs.ctx.strategy.resource, quota.status.hard) for quota in self._quotas()):
            return
        if (charge := _Charge(attrs, self._registry.clock.now())).usage == charge.old_usage:
            return
        attrs.on_finish.append(partial(self._finish, charge))
        self._waiting[charge] = None
        try:
            while charge in self._waiting and not self._is_free.is_set():
                await self._is_free.wait()
            if charge in self._waiting:
                async with self._turn():
                    await asyncio.sleep(0)  # Lets the writes that arrived in this turn of the loop join.
                    await self._charge_all(list(self._waiting))
        finally:
            self._waiting.pop(charge, None)
        if charge.refusal:
            raise charge.refusal

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """One caller at a time writes to the quotas."""
        while not self._is_free.is_set():
            await self._is_free.wait()
        self._is_free.clear()
        try:
            yield
        finally:
            self._is_free.set()

    async def _charge_all(self, charges: Sequence[_Charge]) -> None:
        """Charges the waiting writes. If this fails or is cancelled, the next to get a turn does what is left."""
        # Every quota is checked before any is charged, so that a refusal writes nothing.
        bills = self._bills(charges, self._quotas())
        self._in_flight |= dict.fromkeys(charge for bill in bills for charge in bill.growths)
        for bill in bills:
            await self._pay(bill)
        for charge in charges:
            self._waiting.pop(charge, None)

    async def _pay(self, bill: _Bill) -> None:
        def used_after(quota: ResourceQuota) -> Quantities:
            nonlocal bill
            charges = [each for each in bill.growths if each in self._in_flight and not each.refusal]
            if quota != bill.quota or len(charges) < len(bill.growths):
                [bill] = self._bills(charges, [quota])
            return bill.used if bill.growths else {}

        if bill.growths and await self._update_used(bill.quota.key, used_after):
            for charge, growth in bill.growths.items():
                charge.taken[bill.quota.key] = growth

    def _bills(self, charges: Sequence[_Charge], quotas: Sequence[ResourceQuota]) -> list[_Bill]:
        """Adds the charges to the quotas in turn. One that a quota refuses gets a `refusal`, and is added to none."""
        bills = [_Bill(quota, {}, {}) for quota in quotas]
        for charge in charges:
            try:
                changes = [self._change(charge, bill, charges) for bill in bills]
            except ApiError as error:
                charge.refusal = error
                continue
            for bill, (growth, grown) in zip(bills, changes, strict=True):
                if growth and not charge.refusal and not charge.attrs.ctx.request.dry_run:
                    bill.growths[charge] = growth
                    bill.used.update(grown)
        return bills

    def _change(self, charge: _Charge, bill: _Bill, batch: Sequence[_Charge]) -> tuple[Quantities, Quantities]:
        """The charge's growth, and the bill's `used` after it."""
        growth = charge.growth(quota := bill.quota)
        if names := [name for name in growth if name not in bill.used]:
            least = self._in_use(quota, charge.strategy, names, apart_from=batch)
            bill.used.update({name: larger(quota.status.used[name], least[name]) for name in names})
        return growth, charge.added_to(bill.used, growth, quota)

    async def _finish(self, charge: _Charge, succeeded: bool) -> None:
        if charge not in self._in_flight:
            return
        del self._in_flight[charge]
        if not succeeded and not charge.attrs.is_in_doubt:
            async with self._turn():
                for key in charge.taken:
                    with suppress(StoreError):  # The controller will correct the usage.
                        await self._update_used(key, partial(self._used_after_refund, charge))

    def _quotas(self) -> list[ResourceQuota]:
        return sorted(self._registry.storage.find_all(ResourceQuota, self._namespace), key=lambda quota: quota.key)

    def _used_after_refund(self, charge: _Charge, quota: ResourceQuota) -> Quantities:
        taken, used = charge.taken[quota.key], quota.status.used
        least = self._in_use(quota, charge.strategy, list(taken), apart_from=[charge])
        return {name: larger(total([used[name], taken[name].times(-1)]), least[name]) for name in taken if name in used}

    def _in_use(
        self, quota: ResourceQuota, strategy: Strategy[Any], names: list[str], apart_from: Sequence[_Charge]
    ) -> Quantities:
        """The usage of this kind's objects, as stored or once the other writes in flight have succeeded."""
        watch_cache, now = self._registry.watch_cache(strategy), self._registry.clock.now()
        stored = StoredUsage.within(watch_cache, strategy)
        in_store = stored.total(self._namespace).under(quota, names, now)
        others = self._in_flight.keys() - apart_from
        pending = {
            each.key: each.usage
            for each in self._in_flight
            if each in others and each.strategy.stored_as == strategy.stored_as
        }
        if not pending:
            return in_store
        replaced, coming = TotalUsage(), TotalUsage()
        for key, usage in pending.items():
            if entry := watch_cache.get(key):
                replaced.add(stored.of(entry))
                usage = _union(stored.of(entry), usage)
            coming.add(usage)
        less, more = replaced.under(quota, names, now), coming.under(quota, names, now)
        return {name: total([in_store[name], more[name], less[name].times(-1)]) for name in names}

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
