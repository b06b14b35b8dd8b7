"""Kubernetes' `ControllerRefManager`: an owner adopts the orphans that its selector matches, and releases strays."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Generic

from minikube_py.api import Conflict, Key, NotFound, Object, Selector
from minikube_py.api.meta.objects import ObjectT, controller_of, controller_reference, with_metadata
from minikube_py.client import Client
from minikube_py.runtime import Controller, Informer, by_controller, by_namespace, save_changes

from .base import off_loop, together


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
        owners_by_namespace = owners.index(by_namespace)

        def possible_adopters(old: ObjectT | None, new: ObjectT | None) -> None:
            if new is None or controller_of(new):
                return
            if old is None or controller_of(old) or old.metadata.labels != new.metadata.labels:
                for owner in owners_by_namespace[new.metadata.namespace]:
                    if Selector.of(owner.spec.selector).matches(new.metadata.labels):
                        controller.enqueue(owner.key)

        controller.owns(dependents, owners.kind)
        dependents.on_change(possible_adopters, owner_kind="")

    def of(self, owner: Object) -> Iterable[ObjectT]:
        return self._by_controller[owner.metadata.namespace, owner.metadata.uid]

    async def claim(
        self, owner: Any, eligible: Callable[[ObjectT], bool] = bool, *, belongs: Callable[[ObjectT], bool] = bool
    ) -> list[ObjectT]:
        """Releases dependents that no longer match, adopts `eligible` orphans that do, and returns the dependents.

        To match, an object must pass `belongs` as well as the owner's selector.
        """
        selector = Selector.of(owner.spec.selector)
        owned, unowned = list(self.of(owner)), list(self._by_controller[owner.metadata.namespace, ""])
        kept, strays = await off_loop(len(owned), lambda: _split(owned, selector, belongs))
        if owner.is_deleting:
            return kept
        selected, _ = await off_loop(len(unowned), lambda: _split(unowned, selector, belongs))
        orphans = [each for each in selected if not each.is_deleting and eligible(each)]
        if orphans:
            await self._confirm_alive(owner)
        if orphans or strays:
            await together(
                [*(self._release(owner, each) for each in strays), *(self._adopt(owner, each) for each in orphans)]
            )
        return kept + orphans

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


def _split(
    objects: Iterable[ObjectT], selector: Selector, belongs: Callable[[ObjectT], bool]
) -> tuple[list[ObjectT], list[ObjectT]]:
    """The objects that the selector matches, and the others."""
    matching: list[ObjectT] = []
    others: list[ObjectT] = []
    for each in objects:
        (matching if selector.matches(each.metadata.labels) and belongs(each) else others).append(each)
    return matching, others


def _other_owners(obj: Object, owner: Object) -> tuple[Any, ...]:
    return tuple(each for each in obj.metadata.owner_references if each.uid != owner.metadata.uid)
