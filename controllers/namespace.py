"""The namespace controller: it deletes the contents of a terminating namespace, then removes its finalizer."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from minikube_py.api import ApiError, Key, NotFound, Object, Resource, Time, replace
from minikube_py.api.meta.conditions import set_condition
from minikube_py.api.types.core_v1 import Namespace, NamespaceCondition, NamespaceSpec, NamespaceStatus
from minikube_py.runtime import Manager, by_namespace, save_changes

from .shared.base import Loop, list_metadata
from .shared.discovery_informers import RECHECK_SECONDS, DiscoveryInformers

FINALIZER = "kubernetes"

Content = dict[Resource, Sequence[Object]]


class NamespaceController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "namespace-controller")
        self._namespaces = manager.informer(Namespace)
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._namespaces)
        self._discovery = manager.shared(DiscoveryInformers)
        self._discovery.on_change(self._content_changed)

    def _content_changed(self, resource: Resource, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or new.is_deleting):
            namespace = self._namespaces.get(Key("", old.metadata.namespace))
            if namespace is not None and namespace.is_deleting:
                self._controller.enqueue(namespace.key)

    async def reconcile(self, key: Key) -> float | None:
        namespace = self._namespaces.get(key)
        if namespace is None or not namespace.is_deleting or FINALIZER not in namespace.spec.finalizers:
            return None
        await self._discovery.until_synced()
        resources = [each for each in self._discovery.resources.values() if each.namespaced]
        # Pods go first, so that nothing they depend on, such as a network policy, goes before them.
        pods = [each for each in resources if each.full_name == "pods"]
        failures: list[ApiError] = []
        remaining = await self._empty(key.name, pods, failures)
        if not remaining and not failures:
            remaining = await self._empty(key.name, resources, failures)

        status = _report(namespace.status, remaining, failures, self.clock.timestamp())
        if status != namespace.status:
            # This brings another pass, which finds anything that was being created as the deletion began.
            await save_changes(self.client, namespace, replace(namespace, status=status), subresource="status")
        elif not remaining and not failures:
            others = tuple(each for each in namespace.spec.finalizers if each != FINALIZER)
            await self.client.write(
                "update", replace(namespace, spec=NamespaceSpec(finalizers=others)), subresource="finalize"
            )
        if failures:
            raise failures[0]
        return RECHECK_SECONDS if remaining else None

    async def _empty(self, namespace: str, resources: Sequence[Resource], failures: list[ApiError]) -> Content:
        """Deletes what there is, and returns what is still there. What is refused is added to `failures`."""
        informers = self._discovery.informers
        for informer in list(informers.values()):
            await informer.build_index(by_namespace)
        cached = {each: list(informers[each].index(by_namespace)[namespace]) for each in resources if each in informers}
        if any(cached.values()) and all(obj.is_deleting for objects in cached.values() for obj in objects):
            found = list(cached.items())  # There is nothing to do but wait, so the server need not be asked.
        else:
            left = await asyncio.gather(*(self._delete_collection(namespace, each, failures) for each in resources))
            found = list(zip(resources, left, strict=True))
        return {resource: objects for resource, objects in found if objects}

    async def _delete_collection(self, namespace: str, resource: Resource, failures: list[ApiError]) -> list[Object]:
        found: list[Object] = []
        try:
            found = await list_metadata(self.client, resource, namespace)
            if not all(obj.is_deleting for obj in found):
                options = {"body": b'{"propagationPolicy":"Background"}', "view": "none", "agent": self.name}
                await self.client.send(resource.request("deletecollection", namespace=namespace, **options))
                found = await list_metadata(self.client, resource, namespace)
        except NotFound:
            return []  # The resource is no longer served.
        except ApiError as error:
            failures.append(error)
        return found


def _report(status: NamespaceStatus, remaining: Content, failures: Sequence[ApiError], now: Time) -> NamespaceStatus:
    conditions = status.conditions
    for kind, holds, reason, message in _condition_values(remaining, failures):
        new = NamespaceCondition(type=kind, status=str(holds), reason=reason, message=message, last_transition_time=now)
        conditions = set_condition(conditions, new)
    return replace(status, conditions=conditions)


def _condition_values(remaining: Content, failures: Sequence[ApiError]) -> Iterator[tuple[str, bool, str, str]]:
    yield "NamespaceDeletionDiscoveryFailure", False, "ResourcesDiscovered", "All resources successfully discovered"
    kind = "NamespaceDeletionGroupVersionParsingFailure"
    yield kind, False, "ParsedGroupVersions", "All legacy kube types successfully parsed"

    kind = "NamespaceDeletionContentFailure"
    if failures:
        refusals = f"{len(failures)} remaining: {_listed(each.message for each in failures)}"
        yield kind, True, "ContentDeletionFailed", f"Failed to delete all resource types, {refusals}"
    else:
        yield kind, False, "ContentDeleted", "All content successfully deleted, may be waiting on finalization"

    kind = "NamespaceContentRemaining"
    counts = _listed(f"{each.plural}.{each.group} has {len(remaining[each])} resource instances" for each in remaining)
    if counts:
        yield kind, True, "SomeResourcesRemain", f"Some resources are remaining: {counts}"
    else:
        yield kind, False, "ContentRemoved", "All content successfully removed"

    kind = "NamespaceFinalizersRemaining"
    finalizers = Counter(name for objects in remaining.values() for obj in objects for name in obj.metadata.finalizers)
    if held := _listed(f"{name} in {count} resource instances" for name, count in finalizers.items()):
        yield kind, True, "SomeFinalizersRemain", f"Some content in the namespace has finalizers remaining: {held}"
    else:
        yield kind, False, "ContentHasNoFinalizers", "All content-preserving finalizers finished"


def _listed(texts: Iterable[str]) -> str:
    return ", ".join(sorted(texts))
