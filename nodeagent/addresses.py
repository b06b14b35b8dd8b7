"""Addresses for simulated nodes and pods. Nothing on the machine's own network listens on them or dials them."""

import asyncio
from contextlib import suppress
from ipaddress import IPv4Address

from minikube_py.api import AlreadyExists, ObjectMeta
from minikube_py.api.rules.addresses import AGENT_SLOTS, NODE_RANGE, POD_RANGE, Range, share_of
from minikube_py.api.rules.nodes import LEASE_NAMESPACE
from minikube_py.api.types.coordination_v1 import Lease, LeaseSpec
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Client
from minikube_py.runtime import Manager


class AddressPool:
    """Allocates addresses round-robin, so that a released address is not reused soon."""

    def __init__(self, whole: Range) -> None:
        self._whole = whole
        self._network = share_of(whole, None)
        self._is_used_up = False  # Saves each waiting pod from searching the whole network again.
        self._taken: set[str] = set()
        self._last = 1

    def use_slot(self, slot: int) -> None:
        self._network = share_of(self._whole, slot)
        self._is_used_up = False

    def take(self) -> str:
        for _ in range(0 if self._is_used_up else self._network.num_addresses):
            self._last = (self._last + 1) % self._network.num_addresses
            address = str(IPv4Address(int(self._network.network_address) + self._last))
            if self._last % 256 not in (0, 255) and address not in self._taken:
                self._taken.add(address)
                return address
        self._is_used_up = True
        raise LookupError(f"no address is left in {self._network}")

    def mark_taken(self, address: str) -> None:
        self._taken.add(address)

    def release(self, address: str) -> None:
        if address in self._taken:
            self._taken.remove(address)
            self._is_used_up = False


class AddressPools:
    """The node and pod address pools of one agent."""

    def __init__(self, _: Manager) -> None:
        self.nodes, self.pods = AddressPool(NODE_RANGE), AddressPool(POD_RANGE)


class PodNetwork:
    def __init__(self, pool: AddressPool) -> None:
        self._pool = pool
        self._address_of: dict[str, str] = {}  # By the pod's UID.

    def join(self, pod: Pod, host_ip: str) -> str:
        """Returns the pod's IP, allocating it on the first call. This is the job of a CNI plugin."""
        if pod.spec.host_network:
            return host_ip
        if (address := self._address_of.get(pod.metadata.uid)) is None:
            address = self._address_of[pod.metadata.uid] = self._pool.take()
        return address

    def rejoin(self, pod: Pod) -> None:
        """Reserves the IP in the pod's status, after a restart of the agent."""
        if pod.status.pod_ip and not pod.spec.host_network:
            self._address_of[pod.metadata.uid] = pod.status.pod_ip
            self._pool.mark_taken(pod.status.pod_ip)

    def leave(self, uid: str) -> None:
        self._pool.release(self._address_of.pop(uid, ""))


async def claim_slot(client: Client, agent: str) -> int:
    """Returns a named agent's slot, which selects address ranges that no other agent uses.

    A Lease holds the slot across restarts. It never expires, because a stopped agent's pods keep their addresses.
    """

    async def holder(slot: int) -> str | None:
        lease = await client.find(Lease, _lease_name(slot), LEASE_NAMESPACE)
        return None if lease is None else lease.spec.holder_identity or ""

    while agent not in (holders := await asyncio.gather(*map(holder, range(AGENT_SLOTS)))):
        if None not in holders:
            raise OSError(
                f"a cluster has room for {AGENT_SLOTS} named node agents: delete the Lease of one that is gone for "
                f"good, from {_lease_name(0)} on in {LEASE_NAMESPACE}"
            )
        where = ObjectMeta(name=_lease_name(holders.index(None)), namespace=LEASE_NAMESPACE)
        with suppress(AlreadyExists):
            await client.create(Lease(metadata=where, spec=LeaseSpec(holder_identity=agent)))
    return holders.index(agent)


def _lease_name(slot: int) -> str:
    return f"mkp-agent-slot-{slot}"
