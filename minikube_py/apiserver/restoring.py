"""Puts objects back as a snapshot has them: with their UIDs, times and statuses, and all of them or none.

They are validated, but not admitted again: they have been once, and a quota would count them twice.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from minikube_py.api.codec import parse
from minikube_py.api.errors import AlreadyExists, ApiError, BadRequest, Cause, Invalid, NotFound
from minikube_py.api.messages import Request
from minikube_py.api.objects import with_metadata
from minikube_py.api.types.core_v1 import Namespace, Service
from minikube_py.apiserver import validation
from minikube_py.apiserver.admission.chain import Attempt, Chain
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.intake import check_shape
from minikube_py.apiserver.registry import Registry
from minikube_py.store import CompareFailed

_DEFINITIONS = "customresourcedefinitions.apiextensions.k8s.io"
# A controller must see what an object owns before the object, or it would make that again. All else is wave 1.
_WAVES = {
    "namespaces": 0,
    "secrets": 2,  # A token's Secret that came before its account would be deleted.
    "pods": 3,
    "replicasets.apps": 4,
    "jobs.batch": 4,
    **dict.fromkeys(["services", "replicationcontrollers", "cronjobs.batch"], 5),
    **dict.fromkeys(["deployments.apps", "statefulsets.apps", "daemonsets.apps"], 5),
}
_AT_ONCE = 500


@dataclass
class _Item:
    index: int
    call: Call
    object: Any
    replaced: Any = None
    previous: int = 0  # The revision of `replaced`.


class Restoration:
    """One load. A refusal is an `Invalid` whose causes have fields such as `[3].spec.replicas`."""

    def __init__(self, registry: Registry, chain: Chain, user: User, request: Request) -> None:
        self.readdressed: list[int] = []  # The Services that could not have the addresses that they had.
        self._registry = registry
        self._chain = chain
        self._user = user
        self._request = request
        self._items: list[_Item] = []
        self._unserved: list[tuple[int, bytes]] = []  # Their definitions may be in the same load.
        self._written: list[_Item] = []
        self._displaced: list[_Item] = []
        self._causes: list[Cause] = []

    async def check(self, bodies: Iterable[bytes]) -> None:
        for index, body in enumerate(bodies):
            await self._take(index, body, may_wait=True)
        self._raise_any()

    async def write(self) -> None:
        try:
            await self._each([each for each in self._items if each.call.strategy.stored_as == _DEFINITIONS], self._put)
            for index, body in self._unserved:
                await self._take(index, body, may_wait=False)
            self._check_namespaces()
            rest = [each for each in self._items if each.call.strategy.stored_as != _DEFINITIONS]
            for wave in sorted(set(map(_wave, rest))):
                await self._each([each for each in rest if _wave(each) == wave], self._put)
            # Last, so that an address picked at random is not one that another Service of the load asks for.
            await self._each(self._displaced, self._put_elsewhere)
        except Exception:
            for item in reversed(self._written):
                await self._undo(item)
            raise

    async def _take(self, index: int, body: bytes, *, may_wait: bool) -> None:
        await asyncio.sleep(0)
        try:
            check_shape(body, "the object")
            if (call := self._call_for(body)) is not None:
                self._items.append(self._valid_item(index, call, body))
            elif may_wait:
                self._unserved.append((index, body))
            else:
                raise BadRequest("this cluster does not serve that kind in that version")
        except ApiError as error:
            self._note(index, error)

    def _call_for(self, body: bytes) -> Call | None:
        match parse(body):
            case {"apiVersion": str(version), "kind": str(kind)}:
                for strategy in self._registry.catalog.within(version):
                    if strategy.resource.kind == kind and "list" in strategy.endpoints[""].verbs:
                        request = strategy.resource.request("create", agent=self._request.agent, view="none")
                        return Call(self._user, request, strategy)
                return None
        raise BadRequest("expected an object with apiVersion and kind")

    def _valid_item(self, index: int, call: Call, body: bytes) -> _Item:
        strategy = call.strategy
        obj = with_metadata(strategy.default(strategy.decode(body, call)), resource_version="", self_link="")
        meta = obj.metadata
        call.request = replace(call.request, namespace=meta.namespace, name=meta.name)
        if strategy.stored_as == _DEFINITIONS:  # Whether its names are free is for this cluster to say.
            obj = replace(obj, status=strategy.status_on_create(obj))
        errors = [*validation.new_metadata(meta, strategy.name_check), *strategy.validate(obj)]
        errors += (each for each in strategy.validate_create(obj) if each.field != "spec.ephemeralContainers")
        if strategy.has_status and not errors:
            errors += strategy.validate_status(obj, obj)
        for field, value in (("uid", meta.uid), ("creationTimestamp", meta.creation_timestamp)):
            if not value:
                errors.append(validation.required(f"metadata.{field}"))
        if bool(meta.namespace) != strategy.resource.namespaced:
            errors.append(validation.invalid("metadata.namespace", meta.namespace, "does not fit the kind's scope"))
        validation.refuse(obj, errors)
        if (entry := self._registry.collection(strategy).get(obj.key)) is None:
            return _Item(index, call, obj)
        if (old := strategy.load(entry.body)).metadata.uid != meta.uid:
            raise AlreadyExists.of(strategy.resource, meta.name)
        return _Item(index, call, obj, old, entry.revision)

    def _check_namespaces(self) -> None:
        loaded = {each.object.metadata.name for each in self._items if isinstance(each.object, Namespace)}
        for item in self._items:
            if (name := item.object.metadata.namespace) and name not in loaded:
                if (found := self._registry.find(Namespace, name)) is None:
                    self._note(item.index, NotFound.of(Namespace.RESOURCE, name))
                elif found.is_deleting:
                    self._note(item.index, BadRequest(f"the namespace {name} is being deleted"))
        self._raise_any()

    async def _each(self, items: list[_Item], action: Callable[[_Item], Awaitable[None]]) -> None:
        for start in range(0, len(items), _AT_ONCE):
            some = items[start : start + _AT_ONCE]
            outcomes = await asyncio.gather(*map(action, some), return_exceptions=True)
            for item, outcome in zip(some, outcomes, strict=True):
                if isinstance(outcome, CompareFailed):
                    self._note(item.index, BadRequest("it is in the load twice, or another client has just written it"))
                elif isinstance(outcome, ApiError):
                    self._note(item.index, outcome)
                elif outcome is not None:
                    raise outcome
            self._raise_any()

    async def _put(self, item: _Item) -> None:
        try:
            await self._store(item)
        except Invalid:
            if not isinstance(item.object, Service):
                raise
            self._displaced.append(item)

    async def _put_elsewhere(self, item: _Item) -> None:
        self.readdressed.append(item.index)
        spec = item.object.spec
        if spec.cluster_ip != "None":
            spec = replace(spec, cluster_ip="", cluster_ips=())
        try:
            await self._store(item, spec=spec)
        except Invalid:
            ports = tuple(replace(port, node_port=0) for port in spec.ports)
            await self._store(item, spec=replace(spec, ports=ports, health_check_node_port=0))

    async def _store(self, item: _Item, **changes: Any) -> None:
        operation = "UPDATE" if item.previous else "CREATE"
        async with Attempt(item.call, operation, item.replaced, replace(item.object, **changes)) as attempt:
            await self._chain.validate(attempt)
            await self._registry.commit(item.call, attempt.object, item.previous)
            self._written.append(item)

    async def _undo(self, item: _Item) -> None:
        call, is_new = item.call, item.replaced is None
        if entry := await self._registry.storage.latest(self._registry.collection(call.strategy), call.key):
            stored = call.strategy.load(entry.body)
            async with Attempt(call, "DELETE" if is_new else "UPDATE", stored, item.replaced) as attempt:
                await self._chain.validate(attempt)
                await self._registry.commit(call, attempt.object or stored, entry.revision, deletes=is_new)

    def _note(self, index: int, error: ApiError) -> None:
        causes = error.causes or [Cause("FieldValueInvalid", "", error.message)]
        self._causes += (each._replace(field=f"[{index}].{each.field}".rstrip(".")) for each in causes)

    def _raise_any(self) -> None:
        if self._causes:
            raise Invalid.of("Snapshot", "mkp.local", "", self._causes[: validation.MOST_CAUSES])


def _wave(item: _Item) -> int:
    return _WAVES.get(item.call.strategy.stored_as, 1)
