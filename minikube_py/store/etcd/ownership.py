"""Which cluster a prefix in etcd belongs to, and which of that cluster's folders use it."""

from contextlib import aclosing
from typing import NamedTuple

from aetcd.rpc import rpc_pb2 as pb

from minikube_py.store.contract import StoreError
from minikube_py.store.etcd.address import Address, Tls
from minikube_py.store.etcd.layout import Layout, delete, is_at, put, revision_of
from minikube_py.store.etcd.members import Members

_UNKNOWN_FOLDERS = b"unknown"  # Stands for the folders that used a store before it had an owner.


class Claimant(NamedTuple):
    cluster: str
    folder: str


class OwnedByAnother(StoreError):
    """The prefix holds another cluster."""


class Emptied(StoreError):
    """The prefix is empty, though the folder has kept its data there."""


async def claim(address: Address, tls: Tls | None, who: Claimant, *, has_used_it: bool, adopt: bool) -> None:
    """Registers the folder as a user of the store. A store with data and no owner needs `has_used_it` or `adopt`."""
    layout, cluster = Layout(address.prefix), who.cluster.encode()
    async with aclosing(Members(address, tls)) as members:
        while True:
            # The data is read first, because a new store gets its owner before its data.
            has_data = bool((await members.read(pb.RangeRequest(key=layout.format))).kvs)
            owner = await members.read(pb.RangeRequest(key=layout.owner))
            changes = [put(layout.folders + who.folder.encode(), cluster)]
            if owner.kvs and owner.kvs[0].value == cluster:
                if (await members.read(pb.RangeRequest(key=layout.folders + who.folder.encode()))).kvs:
                    return  # Without a write, which a full etcd would refuse.
            elif adopt:
                former = await members.read(pb.RangeRequest(key=layout.folders, range_end=layout.folders_end))
                changes += [delete(each.key) for each in former.kvs if each.key != changes[0].request_put.key]
                changes.append(put(layout.owner, cluster))
            elif owner.kvs or (has_data and not has_used_it):
                raise OwnedByAnother
            elif has_used_it and not has_data:
                raise Emptied
            else:
                changes.append(put(layout.owner, cluster))
                changes += [put(layout.folders + _UNKNOWN_FOLDERS, cluster)] * has_data
            request = pb.TxnRequest(compare=[is_at(layout.owner, revision_of(owner))], success=changes)
            if (await members.ask("Txn", request)).succeeded:
                return


async def leave(address: Address, tls: Tls | None, who: Claimant) -> bool:
    """Unregisters the folder and deletes the cluster's keys. Returns whether there were any.

    Raises `StoreError`, and keeps the keys, unless this was the last registered folder.
    """
    layout = Layout(address.prefix)
    async with aclosing(Members(address, tls)) as members:
        listed = await members.read(pb.RangeRequest(key=layout.folders, range_end=layout.folders_end))
        ours = layout.folders + who.folder.encode()
        if any((each.key, each.value) == (ours, who.cluster.encode()) for each in listed.kvs):
            await members.ask("Txn", pb.TxnRequest(success=[delete(ours)]))
            none_is_left = is_at(layout.folders, 0, layout.folders_end)
            request = pb.TxnRequest(compare=[none_is_left], success=[delete(layout.start, layout.end)])
            if (await members.ask("Txn", request)).succeeded:
                return True
        if (await members.read(pb.RangeRequest(key=layout.format))).kvs:
            raise StoreError("other folders may be using them")
        return False
