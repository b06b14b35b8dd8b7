"""Restores a snapshot's objects with their UIDs, timestamps and statuses, in waves ordered by dependency."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from typing import Any, TypeVar

from msgspec import Raw
from msgspec.structs import replace

from minikube_py.api.meta import validation
from minikube_py.api.meta.errors import AlreadyExists, ApiError, BadRequest, Cause, Invalid, NotFound
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition as Definition
from minikube_py.api.types.core_v1 import Namespace, Service
from minikube_py.apiserver.flowcontrol.queues import RequestQueue
from minikube_py.apiserver.paths.restoring.addresses import NETWORKS, address_of, free_addresses, with_address
from minikube_py.apiserver.paths.restoring.gate import Gate
from minikube_py.apiserver.paths.restoring.journal import Intent, Journal, uid_of
from minikube_py.apiserver.paths.restoring.validation import Checker, Item
from minikube_py.apiserver.registry.admission import Attributes, Chain
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.storage.watch_cache import Entry, unstamp
from minikube_py.store.contract import CompareFailed, Guard

T = TypeVar("T")

_DEFINITIONS = Definition.RESOURCE.full_name
# A controller must see what an object owns before the object, or it would make that again.
_WAVES = {
    "namespaces": 0,
    _DEFINITIONS: 2,
    "secrets": 4,  # A token's Secret that came before its account would be deleted.
    "pods": 5,
    "replicasets.apps": 7,
    "jobs.batch": 7,
    **dict.fromkeys(["services", "replicationcontrollers", "cronjobs.batch"], 8),
    **dict.fromkeys(["deployments.apps", "statefulsets.apps", "daemonsets.apps"], 8),
}
_BEFORE_DEFINITIONS, _USUAL_WAVE = 1, 3
_PODS_WITHOUT_ADDRESS = 6  # By then the node agent knows which addresses the others have.
_AT_ONCE, _BYTES_AT_ONCE = 256, 512 * 1024


class Restoration:
    """One load of a snapshot. It is refused with an `Invalid` whose fields give the object: `[3].spec.replicas`."""

    def __init__(self, registry: Registry, chain: Chain, gate: Gate, checker: Checker) -> None:
        self.count = 0
        self.size = 0
        self.checker = checker
        self.readdressed: list[int] = []  # The objects that could not have the addresses that they had.
        self._registry = registry
        self._chain = chain
        self._gate = gate
        self._queue = RequestQueue()
        self._waves: defaultdict[int, list[Item]] = defaultdict(list)
        self._keys: defaultdict[str, set[Key]] = defaultdict(set)  # By resource.
        self._namespaces: dict[str, int] = {}  # Each with the index of its first object.
        self._undefined: list[tuple[int, bytes]] = []  # Their definitions may come later in the load.
        self._displaced: list[Item] = []
        self._causes: list[Cause] = []
        self._previous: dict[int, Entry | None] = {}  # What each item of the current batch replaces.
        self._guards: list[Guard] = []  # The journal's guard for the current batch.

    async def add(self, bodies: list[bytes]) -> None:
        """Validates one part of the snapshot. Nothing is written yet, and other requests are not held."""
        start, self.count, self.size = self.count, self.count + len(bodies), self.size + sum(map(len, bodies))
        async for index, body in self._paced(enumerate(bodies, start)):
            await self._take(index, body, may_wait=True)

    async def write(self) -> None:
        while self._undefined:
            await self._queue.wait()
            await self._take(*self._undefined.pop(), may_wait=False)
        self._raise_any()
        await self._gate.until_open()
        journal = Journal(self._registry.storage)
        async with self._gate.loading():
            await journal.renew()
            try:
                async with journal.renewing():
                    await self._write_waves(journal)
                await journal.close()
            except Exception:
                async with journal.renewing():
                    await journal.undo()
                raise

    async def _take(self, index: int, body: bytes, *, may_wait: bool) -> None:
        try:
            if (item := await self.checker.item(index, body, may_wait=may_wait)) is None:
                self._undefined.append((index, body))
                return
            self._replaced_by(item)
            if item.key in (keys := self._keys[item.strategy.stored_as]):
                raise BadRequest("it is in the load twice")
        except ApiError as error:
            self._note(index, error)
            return
        keys.add(item.key)
        self._namespaces.setdefault(item.key.namespace, index)
        self._waves[_wave(item)].append(item)

    def _replaced_by(self, item: Item) -> Entry | None:
        entry = self._registry.watch_cache(item.strategy).get(item.key)
        if entry and uid_of(entry) != item.uid:
            raise AlreadyExists.of(item.strategy.resource, item.key.name)
        return entry

    async def _write_waves(self, journal: Journal) -> None:
        await self._check_prerequisites()
        for resource in NETWORKS:
            await self._readdress(resource)
        for wave in sorted(self._waves):
            await self._write_each(self._waves.pop(wave), self._put, journal)
            await self._gate.until_watchers_caught_up()
        # Last, so that an address picked at random is not one that another Service of the load asks for.
        await self._write_each(self._displaced, self._put_with_new_address, journal)

    async def _check_prerequisites(self) -> None:
        """Checks that the objects' namespaces and CRDs exist, now that the gate holds other writes."""
        async for name, index in self._paced(self._namespaces.items()):
            if name and Key("", name) not in self._keys["namespaces"]:
                if (found := self._registry.storage.find(Namespace, name)) is None:
                    self._note(index, NotFound.of(Namespace.RESOURCE, name))
                elif found.is_deleting:
                    self._note(index, BadRequest(f"the namespace {name} is being deleted"))
        for name, (index, was) in self.checker.relied_on.items():
            now = self._registry.storage.find(Definition, name)
            if now is None or now.is_deleting or now.spec != was.spec:
                self._note(index, BadRequest(f"the definition {name} is being deleted, or has just changed"))
        self._raise_any()

    async def _readdress(self, resource: str) -> None:
        waves = self._waves.get(_WAVES.get(resource, _USUAL_WAVE), ())
        if not (items := [each async for each in self._paced(waves) if each.address]):
            return
        strategy, held = items[0].strategy, set()
        async for entry in self._paced(list(self._registry.watch_cache(strategy).entries())):
            if entry.key not in self._keys[resource]:
                held.add(address_of(strategy.load(entry.body)))
        free = free_addresses(NETWORKS[resource], held | {each.address for each in items})
        async for item in self._paced(items):
            if item.address in held:
                item.value = strategy.to_storage(with_address(strategy.load(item.value), next(free)))
                self.readdressed.append(item.index)

    async def _write_each(self, items: list[Item], put: Callable[[Item], Awaitable[None]], journal: Journal) -> None:
        for batch in self._batches(items):
            self._raise_any()
            self._guards = [await journal.announce([_intent(each, self._previous[each.index]) for each in batch])]
            outcomes = await asyncio.gather(*map(put, batch), return_exceptions=True)
            for item, outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, CompareFailed):
                    self._note(item.index, BadRequest("another client has just written it"))
                elif isinstance(outcome, ApiError):
                    self._note(item.index, outcome)
                elif outcome is not None:
                    raise outcome
            self._raise_any()

    def _batches(self, items: list[Item]) -> Iterator[list[Item]]:
        """Yields the items in batches, emptying the list since the watch cache is about to hold the same bytes."""
        items.reverse()
        while items:
            batch: list[Item] = []
            size, self._previous = 0, {}
            while items and len(batch) < _AT_ONCE:
                try:
                    entry = self._replaced_by(items[-1])
                except AlreadyExists as error:
                    entry = None
                    self._note(items[-1].index, error)
                if (size := size + len(items[-1].value) + len(entry.body if entry else b"")) > _BYTES_AT_ONCE and batch:
                    break
                self._previous[items[-1].index] = entry
                batch.append(items.pop())
            yield batch

    async def _put(self, item: Item) -> None:
        if item.strategy.stored_as == _DEFINITIONS:
            definition = item.strategy.load(item.value)
            stored = dict.fromkeys(definition.status.stored_versions) | self.checker.versions.get(item.key.name, {})
            await self._admit(item, replace(definition, status=replace(definition.status, stored_versions=(*stored,))))
        elif item.strategy.type is Service:
            try:
                await self._admit(item, item.strategy.load(item.value))
            except Invalid:
                self._displaced.append(item)
        else:
            await self._commit(item, item.value)

    async def _put_with_new_address(self, item: Item) -> None:
        self.readdressed.append(item.index)
        spec = (service := item.strategy.load(item.value)).spec
        if spec.cluster_ip != "None":
            spec = replace(spec, cluster_ip="", cluster_ips=())
        try:
            await self._admit(item, replace(service, spec=spec))
        except Invalid:
            ports = tuple(replace(port, node_port=0) for port in spec.ports)
            await self._admit(item, replace(service, spec=replace(spec, ports=ports, health_check_node_port=0)))

    async def _admit(self, item: Item, obj: Any) -> None:
        """Writes an object through the plugins that allocate Services' addresses and serve CRDs."""
        old = item.strategy.load(entry.body) if (entry := self._previous[item.index]) else None
        async with Attributes(
            self.checker.context_for(item.strategy, item.key), "UPDATE" if old else "CREATE", old, obj
        ) as attrs:
            await self._chain.validate(attrs)
            await self._commit(item, item.strategy.to_storage(attrs.object))

    async def _commit(self, item: Item, value: bytes) -> None:
        watch_cache, entry = self._registry.watch_cache(item.strategy), self._previous[item.index]
        previous, writer = entry.revision if entry else 0, self.checker.writer
        await self._registry.storage.commit(
            watch_cache, item.key, value, previous=previous, writer=writer, guards=self._guards
        )

    async def _paced(self, items: Iterable[T]) -> AsyncIterator[T]:
        """Yields the items, pausing to let other requests run."""
        for item in items:
            if not self._queue.is_free():
                await self._queue.wait()
            yield item

    def _note(self, index: int, error: ApiError) -> None:
        if len(self._causes) < validation.MAX_CAUSES:
            causes = error.causes or [Cause("FieldValueInvalid", "", error.message)]
            self._causes += (each._replace(field=f"[{index}].{each.field}".rstrip(".")) for each in causes)

    def _raise_any(self) -> None:
        if self._causes:
            raise Invalid.of("Snapshot", "mkp.local", "", self._causes[: validation.MAX_CAUSES])


def _wave(item: Item) -> int:
    if item.precedes_definition:
        return _BEFORE_DEFINITIONS
    if item.strategy.stored_as == "pods" and not item.address:
        return _PODS_WITHOUT_ADDRESS
    return _WAVES.get(item.strategy.stored_as, _USUAL_WAVE)


def _intent(item: Item, replaced: Entry | None) -> Intent:
    intent = Intent(item.strategy.stored_as, item.key, item.uid)
    return replace(intent, previous=replaced.revision, replaced=Raw(unstamp(replaced))) if replaced else intent
