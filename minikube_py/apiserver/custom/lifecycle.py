"""The life cycle of a CRD: accepting its names, serving it, and deleting its objects before it is removed.

Kubernetes does this in its naming, establishing and finalizer controllers.
"""

import asyncio
from collections.abc import Awaitable, Callable, Container
from contextlib import suppress

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.conditions import set_condition
from minikube_py.api.meta.errors import Conflict, NotFound, aggregated
from minikube_py.api.meta.objects import condition_holds, with_metadata
from minikube_py.api.meta.times import Time
from minikube_py.api.types import apiextensions_v1 as v1
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition as Definition
from minikube_py.apiserver.auth.user import API_SERVER, User
from minikube_py.apiserver.custom.kind import CustomKind
from minikube_py.apiserver.custom.strategy import CustomResources
from minikube_py.apiserver.handlers import deletion
from minikube_py.apiserver.kinds.apiextensions.definitions import APPROVAL, CLEANUP_FINALIZER, is_protected
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import RequestContext
from minikube_py.runtime.tasks import together

Status = v1.CustomResourceDefinitionStatus
Names = v1.CustomResourceDefinitionNames
_Name = tuple[bool, str]  # With whether it is a kind, since kinds conflict only with kinds.

_CONFLICT_REASONS = {
    "plural": "PluralConflict",
    "singular": "SingularConflict",
    "short_names": "ShortNamesConflict",
    "kind": "KindConflict",
    "list_kind": "ListKindConflict",
}


def with_condition(status: Status, kind: str, holds: bool, reason: str, message: str, now: Time | None) -> Status:
    condition = v1.CustomResourceDefinitionCondition(
        type=kind, status=str(holds), last_transition_time=now, reason=reason, message=message
    )
    return replace(status, conditions=set_condition(status.conditions or (), condition))


def desired_status(definition: v1.CustomResourceDefinition, taken: Container[_Name], now: Time) -> Status:
    """The status that a CRD should have. `taken` are the accepted names of the other CRDs in its group."""
    accepted, reason, message = _accepted(definition.spec.names, definition.status.accepted_names, taken)
    status = replace(definition.status, accepted_names=accepted)
    if is_protected(definition.spec.group):
        approval = definition.metadata.annotations.get(APPROVAL, "")
        approved = True, "ApprovedAnnotation", f"approved in {approval}"
        if approval.startswith("unapproved"):
            approved = False, "UnapprovedAnnotation", f'not approved: "{approval}"'
        status = with_condition(status, "KubernetesAPIApprovalPolicyConformant", *approved, now)
    status = with_condition(
        status, "NamesAccepted", not reason, reason or "NoConflicts", message or "no conflicts found", now
    )
    if condition_holds(status.conditions or (), "Established"):
        return status
    if reason:
        return with_condition(status, "Established", False, "NotAccepted", "not all names are accepted", now)
    return with_condition(
        status, "Established", True, "InitialNamesAccepted", "the initial names have been accepted", now
    )


def _accepted(wanted: Names, accepted: Names, taken: Container[_Name]) -> tuple[Names, str, str]:
    """The names that are accepted, and the reason and the message of the last conflict."""
    reason = message = ""
    for field, conflict in _CONFLICT_REASONS.items():
        held = _names_in(accepted, field)
        lost = [
            f'"{each[1]}" is already in use' for each in _names_in(wanted, field) if each in taken and each not in held
        ]
        if lost:
            reason, message = conflict, aggregated(lost)
        else:
            accepted = replace(accepted, **{field: getattr(wanted, field)})
    return replace(accepted, categories=wanted.categories), reason, message


def _all_names(names: Names) -> set[_Name]:
    return {name for field in _CONFLICT_REASONS for name in _names_in(names, field)}


def _names_in(names: Names, field: str) -> list[_Name]:
    spellings = names.short_names if field == "short_names" else (getattr(names, field),)
    return [(field.endswith("kind"), each) for each in spellings if each]


_AGENT = "kube-apiserver"


class Definitions:
    def __init__(self, registry: Registry, handle: Callable[[User, Request], Awaitable[Response]]) -> None:
        self._registry = registry
        self._handle = handle
        self._catalog = registry.catalog
        self._served: dict[str, tuple[CustomKind, list[CustomResources]]] = {}  # By the definition's name.
        self._revision = -1  # What follows is as of this revision, and by the definitions' names.
        self._known: dict[str, Definition] = {}
        self._unchecked: dict[str, Definition] = {}  # Changed or removed since the last check of names.
        self._refused: dict[str, Definition] = {}  # Those that do not have all the names that they want.
        self._deleting: dict[str, Definition] = {}
        self._held: dict[str, dict[str, set[_Name]]] = {}  # The accepted names, by group.
        self._emptying: set[str] = set()  # The UIDs of definitions whose objects have all been sent a delete.
        builtin = [each.resource for each in self._catalog if each.has_builtin_schema]
        self._builtin = {name for each in builtin for name in (each.full_name, each.api_version)}

    async def establish(self) -> None:
        """Checks the names of the CRDs that have changed, and of those that wait for a name in the same groups."""
        self.serve()
        changed, self._unchecked = self._unchecked, {}
        groups = {each.spec.group for each in changed.values()}
        due = {name: each for name, each in self._refused.items() if each.spec.group in groups} | changed
        taken = {group: set().union(*self._held.get(group, {}).values()) for group in groups}
        writes = []
        # The oldest first, since each takes names from those that follow. One that it gives up is free once stored.
        for name in sorted(due, key=lambda name: due[name].metadata.creation_timestamp or ""):
            if definition := self._known.get(name):
                others = taken[definition.spec.group] - self._held[definition.spec.group][name]
                status = desired_status(definition, others, self._registry.clock.timestamp())
                taken[definition.spec.group] |= _all_names(status.accepted_names)
                if status != definition.status:
                    writes.append(self._write(replace(definition, status=status), "status"))
        try:
            await together(writes)
        except Exception:
            self._unchecked = changed | self._unchecked
            raise
        self.serve()

    def serve(self) -> None:
        """Takes in the CRDs that have changed, and makes the catalog serve those that are established."""
        stored = self._registry.storage.watch_cache(Definition.RESOURCE.full_name)
        if self._revision < stored.compacted:
            names = [*self._known, *(each.key.name for each in stored.entries())]
        else:
            names = [change.after.key.name for change in stored.since(self._revision)]
        for name in dict.fromkeys(names):
            definition = self._registry.storage.find(Definition, name)
            self._track(name, definition)
            is_established = definition and condition_holds(definition.status.conditions or (), "Established")
            # A CRD never replaces a built-in resource.
            self._serve(name, definition if is_established and name not in self._builtin else None)
        self._revision = stored.revision

    def _track(self, name: str, definition: Definition | None) -> None:
        if old := self._known.pop(name, None):
            self._unchecked[name] = old
            self._refused.pop(name, None)
            self._deleting.pop(name, None)
            del (group := self._held[old.spec.group])[name]
            if not group:
                del self._held[old.spec.group]
        if definition:
            self._known[name] = self._unchecked[name] = definition
            self._held.setdefault(definition.spec.group, {})[name] = _all_names(definition.status.accepted_names)
            if definition.status.accepted_names != definition.spec.names:
                self._refused[name] = definition
            if definition.is_deleting and CLEANUP_FINALIZER in definition.metadata.finalizers:
                self._deleting[name] = definition

    def _serve(self, name: str, definition: Definition | None) -> None:
        if served := self._served.get(name):
            if definition and _served_state(definition) == _served_state(served[0].definition):
                return
            for strategy in self._served.pop(name)[1]:
                self._catalog.remove(strategy.resource)
            self._registry.storage.watch_cache(name).wake_watchers()
        if definition:
            kind = CustomKind(definition, self._registry.webhooks)
            made = [(CustomResources(kind, each), each.served) for each in definition.spec.versions]
            versions = {each.resource.api_version: each for each, _ in made}
            strategies = [each for each, served in made if served and each.resource.api_version not in self._builtin]
            self._served[name] = kind, strategies
            for strategy in strategies:
                self._catalog.add(strategy)
                strategy.versions = versions  # One that is not served still has its managers and its webhooks.

    async def clean(self, wake: asyncio.Event) -> None:
        """Deletes the objects of terminating CRDs, like Kubernetes' CRD finalizer. `wake` is set when one changes."""
        self.serve()
        await together([self._clean(each, wake) for each in self._deleting.values()])

    async def _clean(self, definition: Definition, wake: asyncio.Event) -> None:
        def terminating(holds: bool, reason: str, message: str) -> Status:
            return with_condition(
                definition.status, "Terminating", holds, reason, message, self._registry.clock.timestamp()
            )

        name = definition.metadata.name
        watch_cache = self._registry.storage.watch_cache(name)
        if (served := self._served.get(name)) and condition_holds(definition.status.conditions or (), "Terminating"):
            status = terminating(True, "InstanceDeletionInProgress", "CustomResource deletion is in progress")
            if status != definition.status:
                # This write comes after every admitted create, so the next pass sees them all.
                return await self._write(replace(definition, status=status), "status")
            watch_cache.watchers[wake] = None
            if definition.metadata.uid not in self._emptying:
                await self._delete_objects(served[0])
                self._emptying.add(definition.metadata.uid)
            if any(watch_cache.entries()):
                return None
            watch_cache.watchers.pop(wake, None)
            self._emptying.discard(definition.metadata.uid)
        if (status := terminating(False, "InstanceDeletionCompleted", "removed all instances")) != definition.status:
            return await self._write(replace(definition, status=status), "status")
        rest = tuple(each for each in definition.metadata.finalizers if each != CLEANUP_FINALIZER)
        return await self._write(with_metadata(definition, finalizers=rest), "")

    async def _delete_objects(self, kind: CustomKind) -> None:
        strategy = CustomResources(kind, next(each for each in kind.definition.spec.versions if each.storage))
        request = strategy.resource.request("deletecollection", view="none", agent=_AGENT)
        await deletion.delete_collection(
            self._registry, RequestContext(API_SERVER, request, strategy, skips_admission=True)
        )

    async def _write(self, definition: Definition, subresource: str) -> None:
        request = Definition.RESOURCE.request(
            "update", name=definition.metadata.name, subresource=subresource, agent=_AGENT, view="none"
        )
        with suppress(Conflict, NotFound):  # The competing write triggers another pass.
            await self._handle(API_SERVER, replace(request, body=encode(definition)))


def _served_state(definition: Definition) -> object:
    """What must stay the same for a CRD's strategies to be kept."""
    return definition.metadata.uid, definition.spec, definition.status.accepted_names
