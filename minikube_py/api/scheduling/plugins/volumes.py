"""Kubernetes' VolumeRestrictions, VolumeBinding and VolumeZone plugins: where a pod's claims can be used."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from minikube_py.api import Key, controller_of
from minikube_py.api.rules.node_affinity import NodeMatcher, selector_matcher
from minikube_py.api.rules.nodes import BETA_TOPOLOGY
from minikube_py.api.rules.volumes import NO_PROVISIONER, claim_names, ephemeral_claim_name, is_bound, requested_bytes
from minikube_py.api.scheduling.framework import CycleState, Explanation, Filter, Rejection, Unschedulable
from minikube_py.api.scheduling.node_info import NodeInfo
from minikube_py.api.scheduling.volume_cache import VOLUME_CHANGED, ClaimChanged, VolumeCache
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim, Pod
from minikube_py.api.types.storage_v1 import StorageClass

_ELSEWHERE = "node(s) didn't match PersistentVolume's node affinity"
_NOTHING_TO_BIND = "node(s) didn't find available persistent volumes to bind"
_NO_ROOM = "node(s) did not have enough free storage"
_OTHER_ZONE = "node(s) had no available volume zone"
_VOLUME_IS_GONE = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
_IN_USE = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
)
_TOPOLOGY_LABELS = (*BETA_TOPOLOGY, *BETA_TOPOLOGY.values())


class ClaimBinding(NamedTuple):
    claim: PersistentVolumeClaim
    volume: PersistentVolume | None  # None if a volume is to be provisioned.


def not_in_use(state: CycleState) -> Iterator[Filter]:
    """Only one pod may use a ReadWriteOncePod claim."""
    users, rejection = state.cache.claim_users, Rejection((_IN_USE,), resolvable=True)
    claims = usable_claims(state.pod, state.volumes)

    def explain(_: NodeInfo) -> Explanation:
        namespace, name = next(key for key in exclusive if key in users)
        pods = (each.pod for each in state.cache.pods.values() if name in each.requirements.claims)
        holder = state.name_of(next(pod for pod in pods if pod.metadata.namespace == namespace))
        return f'the claim "{name}" is ReadWriteOncePod, and {holder} has it', "give each pod a claim of its own"

    if exclusive := [claim.key for claim in claims if "ReadWriteOncePod" in claim.spec.access_modes]:
        yield Filter(lambda _: None, explain, lambda _: rejection if any(key in users for key in exclusive) else None)


def reachable(state: CycleState) -> Iterator[Filter]:
    """The node must reach each bound volume, and have a volume for each claim that waits for its first pod."""
    volumes = state.volumes
    if not (claims := usable_claims(state.pod, volumes)):
        return
    events = (VOLUME_CHANGED, *(ClaimChanged(claim.key) for claim in claims))
    if not all(is_bound(claim) or volumes.waiting_class(claim) for claim in claims):
        raise Unschedulable("pod has unbound immediate PersistentVolumeClaims", *events)
    bound = {each.metadata.name: volumes.volume(Key("", each.spec.volume_name)) for each in claims if is_bound(each)}
    matchers = {name: volume_node_matcher(volume) for name, volume in bound.items() if volume}
    find_volumes = volume_matcher(claims, volumes)
    room = {each.key: volumes.places_with_room(each, kind) for each in claims if (kind := volumes.waiting_class(each))}

    def lacks_room(node: NodeInfo, bindings: list[ClaimBinding] | None) -> bool:
        to_provision = (claim for claim, volume in bindings or () if volume is None)
        return not all(any(place.matches(node.labels) for place in room[claim.key]) for claim in to_provision)

    def check(node: NodeInfo) -> Rejection | None:
        bindings = find_volumes(node)
        reasons = (
            (_ELSEWHERE,) * (not all(matches(node.node) for matches in matchers.values()))
            + (_NOTHING_TO_BIND,) * (bindings is None)
            + (_NO_ROOM,) * lacks_room(node, bindings)
            + (_VOLUME_IS_GONE,) * (len(matchers) < len(bound))
        )
        return Rejection(reasons, retry_on=events) if reasons else None

    def explain(node: NodeInfo) -> Explanation:
        for name in bound:
            if name not in matchers:
                return f'the volume of the claim "{name}" does not exist', "create the claim again"
            if not matchers[name](node.node):
                reason = f'the volume of the claim "{name}" cannot be reached from it'
                return reason, "make room on a node that the volume's nodeAffinity allows"
        if lacks_room(node, find_volumes(node)):
            return "it has no CSIStorageCapacity that is large enough", "ask for less storage"
        return "it has no volume for the pod's unbound claims", "create a volume that the node can reach"

    yield Filter(check, explain)


def in_zone(state: CycleState) -> Iterator[Filter]:
    """A node that has a zone or a region must have those that a bound volume is labelled with."""
    claims = usable_claims(state.pod, state.volumes)
    bound = filter(None, (state.volumes.volume(Key("", claim.spec.volume_name)) for claim in claims))
    labels = ((label, each.metadata.labels.get(label, "")) for each in bound for label in _TOPOLOGY_LABELS)
    rejection = Rejection((_OTHER_ZONE,), retry_on=(VOLUME_CHANGED,))

    def check(node: NodeInfo) -> Rejection | None:
        has = node.labels
        is_near = all(has.get(label, has.get(BETA_TOPOLOGY.get(label, label))) in values for label, values in wanted)
        return None if is_near or has.keys().isdisjoint(_TOPOLOGY_LABELS) else rejection

    if wanted := [(label, values) for label, text in labels if all(values := text.split("__"))]:
        yield Filter(check, lambda _: ("it is outside a volume's zone", "make room in the zone of the volume's labels"))


def usable_claims(pod: Pod, volumes: VolumeCache) -> list[PersistentVolumeClaim]:
    """The pod's claims. Raises `Unschedulable` if one is missing or cannot be used."""
    ephemeral = {ephemeral_claim_name(pod, each) for each in pod.spec.volumes if each.ephemeral}
    claims = []
    for name in dict.fromkeys(claim_names(pod)):
        key, title = Key(pod.metadata.namespace, name), f'persistentvolumeclaim "{name}"'
        if (claim := volumes.claim(key)) is None:
            awaited = f"waiting for ephemeral volume controller to create the {title}"
            reason = awaited if name in ephemeral else f"{title} not found"
        elif claim.status.phase == "Lost":
            reason = f'{title} bound to non-existent persistentvolume "{claim.spec.volume_name}"'
        elif claim.is_deleting:
            reason = f"{title} is being deleted"
        elif name in ephemeral and not ((owner := controller_of(claim)) and owner.uid == pod.metadata.uid):
            reason = f"PVC {key} was not created for pod {pod.key} (pod is not owner)"
        else:
            claims.append(claim)
            continue
        raise Unschedulable(reason, ClaimChanged(key))
    return claims


def volume_matcher(
    claims: list[PersistentVolumeClaim], volumes: VolumeCache
) -> Callable[[NodeInfo], list[ClaimBinding] | None]:
    """Makes a function that picks volumes on a node for the claims that wait for a pod, or gives None if it cannot."""
    waiting = [
        (
            claim,
            kind,
            volumes.selected_node(claim),
            [(each, volume_node_matcher(each)) for each in volumes.volumes_for(claim)],
        )
        for claim in sorted(claims, key=requested_bytes)
        if (kind := volumes.waiting_class(claim))
    ]

    def find_volumes(node: NodeInfo) -> list[ClaimBinding] | None:
        bindings: list[ClaimBinding] = []
        for claim, kind, selected, offers in waiting:
            near = (each for each, reaches in offers if reaches(node.node) and all(each is not v for _, v in bindings))
            volume = None if selected else next(near, None)
            if selected not in ("", node.name) or (volume is None and not _can_provision(kind, node)):
                return None
            bindings.append(ClaimBinding(claim, volume))
        return bindings

    return find_volumes


def volume_node_matcher(volume: PersistentVolume) -> NodeMatcher:
    return selector_matcher(volume.spec.node_affinity.required if volume.spec.node_affinity else None)


def _can_provision(kind: StorageClass, node: NodeInfo) -> bool:
    is_allowed = not kind.allowed_topologies or any(
        term.match_label_expressions
        and all(node.labels.get(each.key) in each.values for each in term.match_label_expressions)
        for term in kind.allowed_topologies
    )
    return is_allowed and kind.provisioner != NO_PROVISIONER
