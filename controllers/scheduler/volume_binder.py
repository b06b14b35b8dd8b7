"""Binds a pod's waiting claims for the chosen node before the pod itself is bound: VolumeBinding's PreBind step."""

from typing import NamedTuple

from minikube_py.api import replace, with_metadata
from minikube_py.api.rules.volumes import BOUND_BY_CONTROLLER, SELECTED_NODE, is_bound, is_reserved_for
from minikube_py.api.scheduling.framework import Unschedulable
from minikube_py.api.scheduling.node_info import NodeInfo
from minikube_py.api.scheduling.plugins.volumes import ClaimBinding, usable_claims, volume_matcher
from minikube_py.api.scheduling.volume_cache import VolumeCache
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Client
from minikube_py.runtime import save_changes
from minikube_py.runtime.events import object_reference
from minikube_py.runtime.tasks import together

BIND_TIMEOUT_SECONDS = 600


class PendingVolumes(NamedTuple):
    """The volumes that were requested for a pod, which stays assumed on its node meanwhile."""

    node: str
    bindings: list[ClaimBinding]
    deadline: float


class VolumeBinder:
    def __init__(self, client: Client, volumes: VolumeCache) -> None:
        self._client = client
        self._volumes = volumes

    def find_volumes(self, pod: Pod, node: NodeInfo) -> list[ClaimBinding]:
        return volume_matcher(usable_claims(pod, self._volumes), self._volumes)(node) or []

    async def request(self, pending: PendingVolumes) -> None:
        """Writes the bindings. They are assumed before the first await, so that no other pod chooses them too."""
        volumes = self._volumes
        for claim, volume in pending.bindings:
            if volume:
                volumes.assumed_volumes[claim.key] = volume.metadata.name
            else:
                volumes.assumed_nodes[claim.key] = pending.node
        volumes.version += 1
        await together(self._write(binding, pending.node) for binding in pending.bindings)

    def is_pending(self, pod: Pod, pending: PendingVolumes) -> bool:
        """Whether to keep waiting: false once all claims are bound, or once a binding has been refused."""
        try:
            claims = {claim.key: claim for claim in usable_claims(pod, self._volumes)}
        except Unschedulable:
            return False
        unbound = [(claims[claim.key], volume) for claim, volume in pending.bindings if not is_bound(claims[claim.key])]
        return bool(unbound) and all(self._is_still_requested(ClaimBinding(*each), pending.node) for each in unbound)

    def _is_still_requested(self, binding: ClaimBinding, node: str) -> bool:
        claim, volume = binding
        if volume is None:
            return claim.metadata.annotations.get(SELECTED_NODE) == node
        current = self._volumes.volume(volume.key)
        return current is not None and is_reserved_for(current, claim)

    async def _write(self, binding: ClaimBinding, node: str) -> None:
        claim, volume = binding
        if volume is None:
            marked = with_metadata(claim, annotations=claim.metadata.annotations | {SELECTED_NODE: node})
            await save_changes(self._client, claim, marked, guarded=True)
        elif volume.spec.claim_ref is None:
            kept = with_metadata(volume, annotations=volume.metadata.annotations | {BOUND_BY_CONTROLLER: "yes"})
            kept = replace(kept, spec=replace(volume.spec, claim_ref=object_reference(claim)))
            await save_changes(self._client, volume, kept, guarded=True)
