"""Has a pod's waiting claims bound for the node that was chosen, before the pod is."""

from typing import NamedTuple

from minikube_py.api import replace, with_metadata
from minikube_py.api.rules.volumes import BOUND_BY_CONTROLLER, SELECTED_NODE, claim_reference, is_bound, is_reserved_for
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Client
from minikube_py.runtime import save_changes

from ..shared.base import together
from .framework import Unplaceable
from .nodes import NodeInfo
from .plugins.volumes import Pairing, pairer, usable_claims
from .storage import VOLUMES, Storage

PATIENCE_SECONDS = 600


class Order(NamedTuple):
    """The volumes that were asked for, while their pod holds its room on a node."""

    node: str
    pairings: list[Pairing]
    deadline: float


class VolumeBinder:
    def __init__(self, client: Client, storage: Storage) -> None:
        self._client = client
        self._storage = storage

    def pair(self, pod: Pod, node: NodeInfo) -> list[Pairing]:
        return pairer(usable_claims(pod, self._storage), self._storage)(node) or []

    async def request(self, order: Order) -> None:
        """The choices are noted before the first wait, so that the next pod does not make them too."""
        storage = self._storage
        for claim, volume in order.pairings:
            if volume:
                storage.promised_volumes[claim.key] = volume.metadata.name
            else:
                storage.promised_nodes[claim.key] = order.node
        storage.version += 1
        await together(self._write(pairing, order.node) for pairing in order.pairings)

    def is_pending(self, pod: Pod, order: Order) -> bool:
        """False once all are bound, and also once any has been turned down."""
        try:
            claims = {claim.key: claim for claim in usable_claims(pod, self._storage)}
        except Unplaceable:
            return False
        unbound = [(claims[claim.key], volume) for claim, volume in order.pairings if not is_bound(claims[claim.key])]
        return bool(unbound) and all(self._stands(Pairing(*each), order.node) for each in unbound)

    def close(self, order: Order) -> None:
        for claim, _ in order.pairings:
            self._storage.promised_volumes.pop(claim.key, None)
            self._storage.promised_nodes.pop(claim.key, None)
        self._storage.announce(VOLUMES)

    def _stands(self, pairing: Pairing, node: str) -> bool:
        claim, volume = pairing
        if volume is None:
            return claim.metadata.annotations.get(SELECTED_NODE) == node
        current = self._storage.volumes.get(volume.key)
        return current is not None and is_reserved_for(current, claim)

    async def _write(self, pairing: Pairing, node: str) -> None:
        claim, volume = pairing
        if volume is None:
            marked = with_metadata(claim, annotations=claim.metadata.annotations | {SELECTED_NODE: node})
            await save_changes(self._client, claim, marked, guarded=True)
        elif volume.spec.claim_ref is None:
            kept = with_metadata(volume, annotations=volume.metadata.annotations | {BOUND_BY_CONTROLLER: "yes"})
            kept = replace(kept, spec=replace(volume.spec, claim_ref=claim_reference(claim)))
            await save_changes(self._client, volume, kept, guarded=True)
