"""The nodes from which a pod's claims can be used, or for which they can still be bound."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from minikube_py.api import Key, controller_of
from minikube_py.api.rules.volumes import NO_PROVISIONER, claim_names, ephemeral_claim_name, is_bound, requested_bytes
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim, Pod
from minikube_py.api.types.storage_v1 import StorageClass

from ..framework import Filter, Refusal, Subject, Unplaceable
from ..node_selectors import node_test
from ..nodes import NodeInfo
from ..storage import VOLUMES, ClaimTopic, Storage

_ELSEWHERE = "node(s) didn't match PersistentVolume's node affinity"
_NOTHING_TO_BIND = "node(s) didn't find available persistent volumes to bind"
_VOLUME_IS_GONE = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
_IN_USE = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
)


class Pairing(NamedTuple):
    claim: PersistentVolumeClaim
    volume: PersistentVolume | None  # None if one is to be provisioned.


def not_taken(subject: Subject) -> Iterator[Filter]:
    users, refusal = subject.cluster.claim_users, Refusal((_IN_USE,), curable=True)
    claims = usable_claims(subject.pod, subject.storage)
    if exclusive := [claim.key for claim in claims if "ReadWriteOncePod" in claim.spec.access_modes]:
        yield Filter(lambda _: None, lambda _: refusal if any(key in users for key in exclusive) else None)


def reachable(subject: Subject) -> Iterator[Filter]:
    storage = subject.storage
    if not (claims := usable_claims(subject.pod, storage)):
        return
    topics = [ClaimTopic(claim.key) for claim in claims]
    if not all(is_bound(claim) or storage.waiting_class(claim) for claim in claims):
        raise Unplaceable("pod has unbound immediate PersistentVolumeClaims", VOLUMES, *topics)
    volumes = [storage.volumes.get(Key("", claim.spec.volume_name)) for claim in claims if is_bound(claim)]
    tests = [reach_of(volume) for volume in volumes if volume]
    pair = pairer(claims, storage)

    def objection(node: NodeInfo) -> Refusal | None:
        reasons = (
            (_ELSEWHERE,) * (not all(reaches(node) for reaches in tests))
            + (_NOTHING_TO_BIND,) * (pair(node) is None)
            + (_VOLUME_IS_GONE,) * (len(tests) < len(volumes))
        )
        return Refusal(reasons, awaits=(VOLUMES, *topics)) if reasons else None

    yield Filter(objection)


def usable_claims(pod: Pod, storage: Storage) -> list[PersistentVolumeClaim]:
    """All of the pod's claims, or it raises `Unplaceable`."""
    ephemeral = {ephemeral_claim_name(pod, each) for each in pod.spec.volumes if each.ephemeral}
    claims = []
    for name in dict.fromkeys(claim_names(pod)):
        key, title = Key(pod.metadata.namespace, name), f'persistentvolumeclaim "{name}"'
        if (claim := storage.claims.get(key)) is None:
            awaited = f"waiting for ephemeral volume controller to create the {title}"
            complaint = awaited if name in ephemeral else f"{title} not found"
        elif claim.status.phase == "Lost":
            complaint = f'{title} bound to non-existent persistentvolume "{claim.spec.volume_name}"'
        elif claim.is_deleting:
            complaint = f"{title} is being deleted"
        elif name in ephemeral and not ((owner := controller_of(claim)) and owner.uid == pod.metadata.uid):
            complaint = f"PVC {key} was not created for pod {pod.key} (pod is not owner)"
        else:
            claims.append(claim)
            continue
        raise Unplaceable(complaint, ClaimTopic(key))
    return claims


def pairer(claims: list[PersistentVolumeClaim], storage: Storage) -> Callable[[NodeInfo], list[Pairing] | None]:
    """How the claims that wait for a pod would be served on a node, or None if one would not."""
    waiting = [
        (claim, kind, storage.selected_node(claim), [(each, reach_of(each)) for each in storage.volumes_for(claim)])
        for claim in sorted(claims, key=requested_bytes)
        if (kind := storage.waiting_class(claim))
    ]

    def pair(node: NodeInfo) -> list[Pairing] | None:
        pairings: list[Pairing] = []
        for claim, kind, selected, offers in waiting:
            near = (each for each, reaches in offers if reaches(node) and all(each is not v for _, v in pairings))
            volume = None if selected else next(near, None)
            if selected not in ("", node.name) or (volume is None and not _can_provision(kind, node)):
                return None
            pairings.append(Pairing(claim, volume))
        return pairings

    return pair


def reach_of(volume: PersistentVolume) -> Callable[[NodeInfo], bool]:
    return node_test(volume.spec.node_affinity.required if volume.spec.node_affinity else None)


def _can_provision(kind: StorageClass, node: NodeInfo) -> bool:
    is_allowed = not kind.allowed_topologies or any(
        term.match_label_expressions
        and all(node.labels.get(each.key) in each.values for each in term.match_label_expressions)
        for term in kind.allowed_topologies
    )
    return is_allowed and kind.provisioner != NO_PROVISIONER
