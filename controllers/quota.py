"""The ResourceQuota controller: admission raises `status.used`, and this recounts it and lowers it again."""

import math
from collections.abc import Iterator
from typing import Any

from minikube_py.api import Forbidden, Key, Object, Resource, replace
from minikube_py.api.meta.quantity import equivalent, larger
from minikube_py.api.rules.quota_usage import MEASURED_KINDS, Quantities, Usage, usage_of
from minikube_py.api.rules.quotas import names_limiting, total_usage
from minikube_py.api.types.core_v1 import LimitRange, ResourceQuota, ResourceQuotaStatus
from minikube_py.runtime import Informer, Manager, save_changes
from minikube_py.runtime.index import by_namespace

from .shared.base import Loop
from .shared.discovery_informers import DiscoveryInformers

# Admission charges a quota before the object is stored. A charge with no object after this long is refunded.
UNEXPLAINED_SECONDS = 5.0


class QuotaController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "resourcequota-controller")
        self._manager = manager
        self._quotas = manager.informer(ResourceQuota)
        self._in_namespace = self._quotas.index(by_namespace)
        for kind in MEASURED_KINDS:
            manager.informer(kind)  # Of the other kinds, only the metadata is cached.
        self._discovery = manager.shared(DiscoveryInformers)
        self._controller = manager.controller(self.name, self.reconcile)
        self._usages: dict[Key, dict[str, Usage]] = {}  # For each quota, by the resourceVersion of the object.
        self._lower_from: dict[Key, float] = {}  # When each quota's `used` may go down.
        self._quotas.on_change(self._on_quota)
        manager.informer(LimitRange).on_change(self._on_limit_range)
        self._discovery.on_change(self._on_object)
        self._discovery.on_discovery(self._on_discovery)

    async def reconcile(self, key: Key) -> float | None:
        await self._discovery.until_synced()
        if (quota := self._quotas.get(key)) is None:
            self._usages.pop(key, None)
            self._lower_from.pop(key, None)
            return None
        for _, informer, _ in list(self._limited(quota)):
            await informer.build_index(by_namespace)
        now = self.clock.now()
        counted = self._count(quota, now)
        used = {name: larger(quota.status.used.get(name, amount), amount) for name, amount in counted.items()}
        moments = [usage.until for usage in self._usages[key].values() if now < usage.until < math.inf]
        has_stuck_pods = any(-math.inf < usage.until <= now for usage in self._usages[key].values())
        if equivalent(used, counted):
            self._lower_from.pop(key, None)
        elif has_stuck_pods or self._lower_from.setdefault(key, now + UNEXPLAINED_SECONDS) <= now:
            used = counted
        else:
            moments.append(self._lower_from[key])
        status = ResourceQuotaStatus(hard=quota.spec.hard, used=used)
        await save_changes(self.client, quota, replace(quota, status=status), subresource="status", guarded=True)
        return min(moments) - now if moments else None

    def _count(self, quota: ResourceQuota, now: float) -> Quantities:
        """The usage under each name in `spec.hard`. A name that no served resource uses is left out."""
        known = self._usages.get(quota.key, {})
        current: dict[str, Usage] = {}
        counted: Quantities = {}
        for resource, informer, names in self._limited(quota):
            usages = {
                (version := obj.metadata.resource_version): known.get(version) or usage_of(resource, obj)
                for obj in informer.index(by_namespace)[quota.metadata.namespace]
            }
            counted |= total_usage(quota, names, usages.values(), now)
            current |= usages
        self._usages[quota.key] = current
        return counted

    def _limited(self, quota: ResourceQuota) -> Iterator[tuple[Resource, Informer[Any], list[str]]]:
        for resource, informer in self._discovery.informers.items():
            if informer.synced.is_set() and (names := names_limiting(resource, quota.spec.hard)):
                yield resource, informer, names

    def _on_object(self, resource: Resource, old: Object | None, new: Object | None) -> None:
        obj = new or old
        if obj is None or not (quotas := self._in_namespace[obj.metadata.namespace]):
            return
        if old is None or new is None or usage_of(resource, old) != usage_of(resource, new):
            for quota in quotas:
                if names_limiting(resource, quota.spec.hard):
                    self._recount(quota.key, may_lower=old is not None)

    def _on_quota(self, old: ResourceQuota | None, new: ResourceQuota | None) -> None:
        if quota := new or old:
            self._recount(quota.key, may_lower=old is None or new is None or old.spec != new.spec)
        if old is not None and (new is None or _has_more_room(old.status, new.status)):
            self._wake_refused(old)

    def _on_limit_range(self, old: LimitRange | None, new: LimitRange | None) -> None:
        if limit_range := new or old:
            self._wake_refused(limit_range)

    def _on_discovery(self) -> None:
        for quota in self._quotas:
            self._controller.enqueue(quota.key)

    def _recount(self, key: Key, *, may_lower: bool) -> None:
        if may_lower:
            self._lower_from[key] = self.clock.now()
        self._controller.enqueue(key)

    def _wake_refused(self, rule: Object) -> None:
        """Retries at once every key that was refused in the namespace of a quota or LimitRange that has changed."""
        for controller in self._manager.controllers:
            for key, error in controller.errors.items():
                if isinstance(error, Forbidden) and isinstance(key, Key) and key.namespace == rule.metadata.namespace:
                    controller.enqueue(key)


def _has_more_room(old: ResourceQuotaStatus, new: ResourceQuotaStatus) -> bool:
    return old.hard != new.hard or any(
        name not in old.used or amount.nano < old.used[name].nano for name, amount in new.used.items()
    )
