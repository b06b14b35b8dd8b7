"""The ResourceQuota controller: admission raises `status.used`, and this recounts it and lowers it again."""

from collections.abc import Iterable

from minikube_py.api import Forbidden, Key, Object, Resource, replace
from minikube_py.api.meta.quantity import equivalent, larger
from minikube_py.api.rules.quota_usage import MEASURED_KINDS, Quantities, Usage, usage_of
from minikube_py.api.rules.quotas import TotalUsage, names_limiting
from minikube_py.api.types.core_v1 import LimitRange, ResourceQuota, ResourceQuotaStatus
from minikube_py.runtime import Manager, save_changes
from minikube_py.runtime.index import by_namespace

from .shared.base import Loop
from .shared.discovery_informers import DiscoveryInformers

# Admission charges a quota before the object is stored. A charge with no object after this long is refunded.
UNEXPLAINED_SECONDS = 5.0


class _Usages:
    """The usage of a namespace's objects of one kind."""

    def __init__(self, resource: Resource, objects: Iterable[Object]) -> None:
        self.total = TotalUsage()
        self._resource = resource
        self._by_name: dict[str, Usage] = {}
        for obj in objects:
            self.update(obj.metadata.name, obj)

    def update(self, name: str, obj: Object | None) -> bool:
        """Records a changed or deleted object, and returns whether its usage has changed."""
        before, after = self._by_name.get(name), obj and usage_of(self._resource, obj)
        if before == after:
            return False
        if before:
            del self._by_name[name]
            self.total.add(before, -1)
        if after:
            self._by_name[name] = after
            self.total.add(after)
        return True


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
        self._limits: dict[Key, dict[Resource, list[str]]] = {}  # Each quota's names, by the resource that uses them.
        self._usages: dict[str, dict[Resource, _Usages]] = {}  # By namespace, for the resources that are limited.
        self._lower_from: dict[Key, float] = {}  # When each quota's `used` may go down.
        self._quotas.on_change(self._on_quota)
        manager.informer(LimitRange).on_change(self._on_limit_range)
        self._discovery.on_change(self._on_object)
        self._discovery.on_discovery(self._on_discovery)

    async def reconcile(self, key: Key) -> float | None:
        await self._discovery.until_synced()
        if (quota := self._quotas.get(key)) is None:
            self._lower_from.pop(key, None)
            return None
        for informer in [self._discovery.informers[each] for each in self._limited(quota)]:
            await informer.build_index(by_namespace)
        if self._quotas.get(key) is not quota:
            return None  # The change has queued it again.
        now = self.clock.now()
        counted: Quantities = {}
        ends: list[float] = []
        for resource, names in self._limited(quota).items():
            total = self._usages_in(key.namespace, resource).total
            counted |= total.under(quota, names, now)
            ends += total.ends()
        used = {name: larger(quota.status.used.get(name, amount), amount) for name, amount in counted.items()}
        moments = [end for end in ends if end > now]
        has_stuck_pods = len(moments) < len(ends)
        if equivalent(used, counted):
            self._lower_from.pop(key, None)
        elif has_stuck_pods or self._lower_from.setdefault(key, now + UNEXPLAINED_SECONDS) <= now:
            used = counted
        else:
            moments.append(self._lower_from[key])
        status = ResourceQuotaStatus(hard=quota.spec.hard, used=used)
        await save_changes(self.client, quota, replace(quota, status=status), subresource="status", guarded=True)
        return min(moments) - now if moments else None

    def _limited(self, quota: ResourceQuota) -> dict[Resource, list[str]]:
        """The names in `spec.hard` by their resource. A name that no served resource uses is left out."""
        informers = self._discovery.informers
        if quota.key not in self._limits:
            named = ((resource, names_limiting(resource, quota.spec.hard)) for resource in informers)
            self._limits[quota.key] = {resource: names for resource, names in named if names}
        limits = self._limits[quota.key].items()
        return {each: names for each, names in limits if each in informers and informers[each].synced.is_set()}

    def _usages_in(self, namespace: str, resource: Resource) -> _Usages:
        known = self._usages.setdefault(namespace, {})
        if resource not in known:
            known[resource] = _Usages(resource, self._discovery.informers[resource].index(by_namespace)[namespace])
        return known[resource]

    def _on_object(self, resource: Resource, old: Object | None, new: Object | None) -> None:
        obj = new or old
        if obj is None or not (quotas := self._in_namespace[obj.metadata.namespace]):
            return
        usages = self._usages.get(obj.metadata.namespace, {}).get(resource)
        if usages is None or usages.update(obj.metadata.name, new):
            for quota in quotas:
                if quota.key not in self._limits or resource in self._limits[quota.key]:
                    self._recount(quota.key, may_lower=old is not None and (usages is not None or new is None))

    def _on_quota(self, old: ResourceQuota | None, new: ResourceQuota | None) -> None:
        if quota := new or old:
            if is_edit := old is None or new is None or old.spec != new.spec:
                self._limits.pop(quota.key, None)
            if not self._in_namespace[quota.metadata.namespace]:
                self._usages.pop(quota.metadata.namespace, None)
            self._recount(quota.key, may_lower=is_edit)
        if old is not None and (new is None or _has_more_room(old.status, new.status)):
            self._wake_refused(old)

    def _on_limit_range(self, old: LimitRange | None, new: LimitRange | None) -> None:
        if limit_range := new or old:
            self._wake_refused(limit_range)

    def _on_discovery(self, resource: Resource) -> None:
        for quota in self._quotas:
            if names_limiting(resource, quota.spec.hard):
                self._limits.pop(quota.key, None)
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
