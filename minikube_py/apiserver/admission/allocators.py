"""Allocates cluster IPs and node ports, as Kubernetes' ipallocator and portallocator do.

Each allocation is a key in the store, created by compare-and-put before the Service is written and deleted once the
Service no longer uses it. So servers that share a store never allocate a value twice, and a crash can only leak one,
which `repair_allocations` frees.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from itertools import chain, count
from random import Random

from minikube_py.api.encoding.codec import decode, encode
from minikube_py.api.meta.errors import InternalError
from minikube_py.api.meta.names import generate_uid
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.core_v1 import Service, ServiceSpec
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.api.types.networking_v1 import IPAddress, IPAddressSpec, ParentReference
from minikube_py.apiserver.kinds.core.services.defaults import HEADLESS, has_node_ports
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.settings import Network, Settings
from minikube_py.apiserver.storage.watch_cache import Entry
from minikube_py.runtime.clock import Routine
from minikube_py.store.contract import CompareFailed, StoreError

log = logging.getLogger(__name__)

API_SERVICE = Key("default", "kubernetes")
# The watch caches of allocations. No resource serves the second, whose keys are stored as IPAddress objects too.
CLUSTER_IPS, NODE_PORTS = IPAddress.RESOURCE.full_name, "nodeports.internal"
REPAIR_SECONDS = 180

_LONGEST_WRITE_SECONDS = 60  # A newer allocation may belong to a Service that is still being written.
_LABELS = {"ipaddress.kubernetes.io/managed-by": "ipallocator.k8s.io"}
_WRITER = "kube-apiserver"


class Refused(Exception):
    """The requested value is already allocated, or outside the range."""


@dataclass(frozen=True, eq=False)
class Pool:
    """A range of cluster IPs or node ports, with Kubernetes' messages for a failed allocation."""

    stored_as: str
    numbers: range
    static_band: int  # This many of the lowest values are picked last, since users choose from them.
    format: Callable[[int], str]
    parse: Callable[[str], int]
    held_by: Callable[[ServiceSpec], set[str]]
    taken: str
    outside: str
    exhausted: str

    def candidates(self, random: Random) -> Iterator[str]:
        size = self.numbers.stop - self.numbers.start  # An IPv6 range is too large for `len`.
        start = random.randrange(self.static_band if self.static_band < size else 0, size)
        return map(self.format, chain(self.numbers[start:], reversed(self.numbers[:start])))


def _node_ports(spec: ServiceSpec) -> set[str]:
    numbers = {spec.health_check_node_port, *(port.node_port for port in spec.ports)} - {0}
    return set(map(str, numbers)) if has_node_ports(spec) else set()


@cache
def cluster_ip_pool(network: Network) -> Pool:
    first, is_ipv4 = int(network[0]), network.version == 4
    return Pool(
        stored_as=CLUSTER_IPS,
        numbers=range(first + 1, first + network.num_addresses - is_ipv4),  # IPv6 has no broadcast address.
        static_band=min(max(16, network.num_addresses // 16), 256),
        format=lambda number: str(network[number - first]),
        parse=lambda text: int(ip_address(text)),
        held_by=lambda spec: {each for each in spec.cluster_ips if _is_ipv4(each) == is_ipv4} - {HEADLESS},
        taken="provided IP is already allocated",
        outside="the provided network does not match the current range",
        exhausted="failed to allocate a serviceIP: range is full",
    )


@cache
def node_port_pool(ports: range) -> Pool:
    return Pool(
        stored_as=NODE_PORTS,
        numbers=ports,
        static_band=min(max(16, len(ports) // 32), 128),
        format=str,
        parse=int,
        held_by=_node_ports,
        taken="provided port is already allocated",
        outside=f"provided port is not in the valid range. The range of valid ports is {ports[0]}-{ports[-1]}",
        exhausted="failed to allocate a nodePort: range is full",
    )


def api_service_ip(settings: Settings) -> str:
    return str(settings.service_ranges[0][1])


def _pools(settings: Settings) -> list[Pool]:
    return [*map(cluster_ip_pool, settings.service_ranges), node_port_pool(settings.node_ports)]


def _is_ipv4(address: str) -> bool:
    return ":" not in address


class Allocations:
    """The allocations of one Service during one attempt to write it."""

    def __init__(self, registry: Registry, owner: Key, old: Service | None, *, dry_run: bool) -> None:
        self._registry = registry
        self._owner = owner
        self._is_new = old is None
        self._dry_run = dry_run
        self.settings = registry.settings
        self._held = {
            (pool, value) for pool in _pools(self.settings) for value in (pool.held_by(old.spec) if old else ())
        }
        # Only these revisions are ever freed: a later one belongs to another attempt, perhaps on another server.
        self._inherited = [(pool, entry) for pool, value in self._held if (entry := _find(registry, pool, value))]
        self._latest: dict[Pool, int] = {}
        self._made: list[tuple[Pool, Entry]] = []

    async def take(self, pool: Pool, value: str) -> None:
        if (pool, value) in self._held:
            return
        if pool.parse(value) not in pool.numbers and not self._is_pretended(pool):
            raise Refused(pool.outside)
        entry = _find(self._registry, pool, value)
        if (entry and not self._is_leftover(entry)) or not await self._put(pool, value, entry.revision if entry else 0):
            raise Refused(pool.taken)

    async def take_any(self, pool: Pool, but: str = "") -> str:
        following = map(str, count(self._latest.get(pool, pool.numbers.stop) + 1))
        candidates = (each for each in pool.candidates(self._registry.random) if each != but)
        for value in following if self._is_pretended(pool) else candidates:
            is_free = (pool, value) not in self._held and _find(self._registry, pool, value) is None
            if is_free and await self._put(pool, value, 0):
                return value
        raise InternalError(f"Internal error occurred: {pool.exhausted}")

    async def release_unused(self, succeeded: bool) -> None:
        """Frees the values that the stored Service does not use, which is right whether or not the write succeeded."""
        if self._dry_run:
            return
        storage = self._registry.storage
        for pool, entry in sorted(self._made + self._inherited * succeeded, key=lambda allocation: allocation[1].key):
            await storage.latest(storage.watch_cache(Service.RESOURCE.full_name), self._owner)
            if not _holds(self._registry, self._owner, pool, entry.key.name) and _owner_of(entry) == self._owner:
                with suppress(StoreError):  # The value leaks until the next repair.
                    await _release(self._registry, pool, entry)

    def _is_pretended(self, pool: Pool) -> bool:
        """As in Kubernetes, a dry run takes any node port, and picks the one after its last or after the range."""
        return self._dry_run and pool.stored_as == NODE_PORTS

    def _is_leftover(self, entry: Entry) -> bool:
        """Whether an earlier attempt at this same write made the allocation."""
        is_name_taken = self._is_new and self._registry.storage.find(Service, self._owner.name, self._owner.namespace)
        return not is_name_taken and _owner_of(entry) == self._owner

    async def _put(self, pool: Pool, value: str, previous: int) -> bool:
        if value == api_service_ip(self.settings) and self._owner != API_SERVICE:
            return False
        if not self._dry_run:
            if not (revision := await _record(self._registry, pool, value, self._owner, previous)):
                return False
            # A leftover that was taken over stays, since the attempt that made it may still be under way.
            if not previous and (entry := _find(self._registry, pool, value)) and entry.revision == revision:
                self._made.append((pool, entry))
        self._held.add((pool, value))
        self._latest[pool] = pool.parse(value)
        return True


async def repair_allocations(registry: Registry) -> None:
    """Periodically frees leaked allocations and recreates deleted ones, like Kubernetes' repair controllers."""
    while True:
        await registry.clock.sleep(Routine(REPAIR_SECONDS))
        try:
            for pool in _pools(registry.settings):
                await registry.storage.catch_up()
                await _repair(registry, pool)
        except StoreError as error:
            log.warning("cannot repair the allocations of cluster IPs and node ports: %s", error)


async def _repair(registry: Registry, pool: Pool) -> None:
    services = registry.storage.find_all(Service)
    held = {
        value: service.key
        for each in _pools(registry.settings)
        if each.stored_as == pool.stored_as  # The two IP families share a watch cache.
        for service in services
        for value in each.held_by(service.spec)
    }
    settled = registry.clock.now() - _LONGEST_WRITE_SECONDS
    for entry in list(registry.storage.watch_cache(pool.stored_as).entries()):
        if entry.time < settled and (owner := _owner_of(entry)) and held.get(entry.key.name) != owner:
            await _release(registry, pool, entry)
    for value, owner in held.items():
        if _find(registry, pool, value) is None and _holds(registry, owner, pool, value):
            await _record(registry, pool, value, owner, 0)


def _find(registry: Registry, pool: Pool, value: str) -> Entry | None:
    return registry.storage.watch_cache(pool.stored_as).get(Key("", value))


def _holds(registry: Registry, owner: Key, pool: Pool, value: str) -> bool:
    service = registry.storage.find(Service, owner.name, owner.namespace)
    return service is not None and value in pool.held_by(service.spec)


def _owner_of(entry: Entry) -> Key | None:
    """The Service that an allocation belongs to, or None for an IPAddress that a client created."""
    if entry.decoded is None:
        entry.decoded = decode(IPAddress, entry.body)
    allocation: IPAddress = entry.decoded
    parent = allocation.spec.parent_ref
    return (
        Key(parent.namespace, parent.name) if parent and _LABELS.items() <= allocation.metadata.labels.items() else None
    )


async def _record(registry: Registry, pool: Pool, value: str, owner: Key, previous: int) -> int:
    """Stores an allocation and returns its revision, or 0 if another writer was first."""
    uid = generate_uid(registry.random)
    labels = {"ipaddress.kubernetes.io/ip-family": "IPv4" if _is_ipv4(value) else "IPv6", **_LABELS}
    allocation = IPAddress(
        metadata=ObjectMeta(name=value, uid=uid, creation_timestamp=registry.clock.timestamp(), labels=labels),
        spec=IPAddressSpec(parent_ref=ParentReference(resource="services", namespace=owner.namespace, name=owner.name)),
    )
    watch_cache = registry.storage.watch_cache(pool.stored_as)
    try:
        return await registry.storage.commit(
            watch_cache, allocation.key, encode(allocation), previous=previous, writer=_WRITER
        )
    except CompareFailed:
        return 0


async def _release(registry: Registry, pool: Pool, entry: Entry) -> None:
    watch_cache = registry.storage.watch_cache(pool.stored_as)
    with suppress(CompareFailed):  # Allocated again since it was read.
        await registry.storage.commit(
            watch_cache, entry.key, b"", previous=entry.revision, writer=_WRITER, deletes=True
        )
