"""Kubernetes' `ControllerRefManager`: an owner adopts the orphans that its selector matches, and releases strays."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Generic

from minikube_py.api import Conflict, Key, NotFound, Object, Selector
from minikube_py.api.meta.objects import ObjectT, controller_of, controller_reference, with_metadata
from minikube_py.client import Client
from minikube_py.runtime import Controller, Informer, by_controller, save_changes
from minikube_py.runtime.labels import SelectorIndex, by_label, selected
from minikube_py.runtime.tasks import together


class ControllerRefManager(Generic[ObjectT]):
    """Finds the dependents of owners of one kind, and enqueues an owner when its dependents change."""

    def __init__(
        self,
        client: Client,
        controller: Controller[Key],
        owners: Informer[Any],
        dependents: Informer[ObjectT],
        *,
        on_adoption: Callable[[ObjectT], ObjectT] = lambda orphan: orphan,
    ) -> None:
        self._client = client
        self._on_adoption = on_adoption
        self._by_controller = dependents.index(by_controller)
        self._orphans = dependents.index(_orphans_by_label)
        self._kind = owners.resource.kind
        selectors = SelectorIndex()

        def owner_changed(old: Any, new: Any) -> None:
            if old is None or new is None or old.spec.selector != new.spec.selector:
                selectors.put((new or old).key, new and Selector.of(new.spec.selector))

        def possible_adopters(old: ObjectT | None, new: ObjectT | None) -> None:
            if new is None or controller_of(new):
                return
            if old is None or controller_of(old) or old.metadata.labels != new.metadata.labels:
                for key in selectors.matching(new.metadata.namespace, new.metadata.labels):
                    controller.enqueue(key)

        owners.on_change(owner_changed)
        controller.owns(dependents, owners.kind)
        dependents.on_change(possible_adopters, owner_kind="")

    def of(self, owner: Object) -> Iterable[ObjectT]:
        return self._by_controller[owner.metadata.namespace, owner.metadata.uid]

    async def claim(self, owner: Any) -> list[ObjectT]:
        """Releases dependents that no longer match, adopts orphans that do, and returns the dependents."""
        selector = Selector.of(owner.spec.selector)
        kept: list[ObjectT] = []
        strays: list[ObjectT] = []
        for each in self.of(owner):
            (kept if selector.matches(each.metadata.labels) else strays).append(each)
        return kept + await self._reassign(owner, selector, strays)

    async def _reassign(
        self, owner: Object, selector: Selector, strays: Sequence[ObjectT], *conditions: Callable[[ObjectT], bool]
    ) -> list[ObjectT]:
        """Releases the strays, and adopts the orphans that pass the selector and the conditions. Returns those."""
        if owner.is_deleting:
            return []
        orphans = [
            each
            for each in selected(self._orphans, owner.metadata.namespace, selector)
            if not each.is_deleting and all(holds(each) for holds in conditions)
        ]
        if orphans:
            await self._confirm_alive(owner)
        if orphans or strays:
            await together(
                [*(self._release(owner, each) for each in strays), *(self._adopt(owner, each) for each in orphans)]
            )
        return orphans

    async def _confirm_alive(self, owner: Object) -> None:
        # The cache may not show yet that the owner is being deleted, and that this is why they are orphans.
        live = await self._client.get(type(owner), owner.metadata.name, owner.metadata.namespace)
        if live.metadata.uid != owner.metadata.uid or live.is_deleting:
            raise Conflict(f"{owner.kind} {owner.key} has just been deleted")

    async def _adopt(self, owner: Object, orphan: ObjectT) -> None:
        references = (*_other_owners(orphan, owner), controller_reference(owner))
        adopted = with_metadata(self._on_adoption(orphan), owner_references=references)
        await save_changes(self._client, orphan, adopted, guarded=True)

    async def _release(self, owner: Object, stray: ObjectT) -> None:
        with suppress(NotFound):
            released = with_metadata(stray, owner_references=_other_owners(stray, owner))
            await save_changes(self._client, stray, released, guarded=True)


def _orphans_by_label(obj: Object) -> Iterable[Hashable]:
    return () if controller_of(obj) else by_label(obj)


def _other_owners(obj: Object, owner: Object) -> tuple[Any, ...]:
    return tuple(each for each in obj.metadata.owner_references if each.uid != owner.metadata.uid)
