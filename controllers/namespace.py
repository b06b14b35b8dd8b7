"""Empties a namespace that has been deleted, and then lets it go."""

import asyncio
from collections import Counter
from collections.abc import Sequence

from minikube_py.api import Key, Object, Resource, Time, decode, replace
from minikube_py.api.objects import PartialObject, find_condition, with_condition
from minikube_py.api.types.core_v1 import Namespace, NamespaceCondition, NamespaceSpec, NamespaceStatus
from minikube_py.client.client import RawList
from minikube_py.runtime import Manager, by_namespace, save_changes

from .common import Loop
from .everything import Everything

FINALIZER = "kubernetes"

Content = dict[Resource, Sequence[Object]]


class NamespaceController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "namespace-controller")
        self._namespaces = manager.informer(Namespace)
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._namespaces)
        self._everything = manager.shared(Everything)
        self._everything.on_change(self._content_changed)

    def _content_changed(self, resource: Resource, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or new.is_deleting):
            namespace = self._namespaces.get(Key("", old.metadata.namespace))
            if namespace is not None and namespace.is_deleting:
                self._controller.enqueue(namespace.key)

    async def reconcile(self, key: Key) -> None:
        namespace = self._namespaces.get(key)
        if namespace is None or not namespace.is_deleting or FINALIZER not in namespace.spec.finalizers:
            return
        await self._everything.until_synced()
        resources = [each for each in self._everything.resources.values() if each.namespaced]
        # Pods go first, so that nothing they depend on, such as a network policy, goes before them.
        pods = [each for each in resources if each.full_name == "pods"]
        remaining = await self._empty(key.name, pods) or await self._empty(key.name, resources)

        status = _report(namespace.status, remaining, self.clock.timestamp())
        if status != namespace.status:
            # This brings another pass, which finds anything that was being created as the deletion began.
            await save_changes(self.client, namespace, replace(namespace, status=status), subresource="status")
        elif not remaining:
            others = tuple(each for each in namespace.spec.finalizers if each != FINALIZER)
            await self.client.write(
                "update", replace(namespace, spec=NamespaceSpec(finalizers=others)), subresource="finalize"
            )

    async def _empty(self, namespace: str, resources: Sequence[Resource]) -> Content:
        """Deletes what there is, and returns what is still there."""
        informers = self._everything.informers
        cached = {each: list(informers[each].index(by_namespace)[namespace]) for each in resources if each in informers}
        if any(cached.values()) and all(obj.is_deleting for objects in cached.values() for obj in objects):
            found = list(cached.items())  # There is nothing to do but wait, so the server need not be asked.
        else:
            found = list(
                zip(resources, await asyncio.gather(*(self._sweep(namespace, each) for each in resources)), strict=True)
            )
        return {resource: objects for resource, objects in found if objects}

    async def _sweep(self, namespace: str, resource: Resource) -> list[Object]:
        async def content() -> list[Object]:
            request = resource.request("list", namespace=namespace, view="metadata", agent=self.name)
            items = decode(RawList, (await self.client.send(request)).body).items
            return [decode(PartialObject, bytes(each)) for each in items or ()]

        found = await content()
        if all(obj.is_deleting for obj in found):
            return found
        options = {"body": b'{"propagationPolicy":"Background"}', "view": "none", "agent": self.name}
        await self.client.send(resource.request("deletecollection", namespace=namespace, **options))
        return await content()


def _report(status: NamespaceStatus, remaining: Content, now: Time) -> NamespaceStatus:
    counts = sorted(
        f"{each.plural}.{each.group} has {len(objects)} resource instances" for each, objects in remaining.items()
    )
    finalizers = Counter(name for objects in remaining.values() for obj in objects for name in obj.metadata.finalizers)
    holds = sorted(f"{name} in {count} resource instances" for name, count in finalizers.items())
    verdicts = {
        "NamespaceDeletionDiscoveryFailure": ("False", "ResourcesDiscovered", "All resources successfully discovered"),
        "NamespaceDeletionGroupVersionParsingFailure": (
            "False",
            "ParsedGroupVersions",
            "All legacy kube types successfully parsed",
        ),
        "NamespaceDeletionContentFailure": (
            "False",
            "ContentDeleted",
            "All content successfully deleted, may be waiting on finalization",
        ),
        "NamespaceContentRemaining": (
            "True",
            "SomeResourcesRemain",
            f"Some resources are remaining: {', '.join(counts)}",
        )
        if counts
        else ("False", "ContentRemoved", "All content successfully removed"),
        "NamespaceFinalizersRemaining": (
            "True",
            "SomeFinalizersRemain",
            f"Some content in the namespace has finalizers remaining: {', '.join(holds)}",
        )
        if holds
        else ("False", "ContentHasNoFinalizers", "All content-preserving finalizers finished"),
    }
    conditions = status.conditions
    for kind, (verdict, reason, message) in verdicts.items():
        current = find_condition(conditions, kind)
        since = current.last_transition_time if current and current.status == verdict else now
        condition = NamespaceCondition(
            type=kind, status=verdict, reason=reason, message=message, last_transition_time=since
        )
        conditions = with_condition(conditions, condition)
    return replace(status, conditions=conditions)
