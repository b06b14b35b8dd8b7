"""Gives a named agent a slot of its own, and with it the addresses that no other agent hands out."""

import asyncio
from contextlib import suppress

from minikube_py.api import AlreadyExists, ObjectMeta
from minikube_py.api.rules.addresses import AGENT_SLOTS
from minikube_py.api.rules.nodes import LEASE_NAMESPACE
from minikube_py.api.types.coordination_v1 import Lease, LeaseSpec
from minikube_py.client import Client


async def claim_slot(client: Client, agent: str) -> int:
    """The same at each start. Its Lease never runs out: the pods of an agent that is away keep their addresses."""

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
