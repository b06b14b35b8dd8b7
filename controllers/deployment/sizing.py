"""Pure functions that decide how many pods each ReplicaSet of a Deployment should have next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from minikube_py.api.meta.annotations import DESIRED_REPLICAS, MAX_REPLICAS
from minikube_py.api.rules.pods import share_of
from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet

from .revisions import is_observed, number

# Replicas by ReplicaSet name. A ReplicaSet that is left out keeps its size.
Sizes = dict[str, int]


@dataclass(frozen=True, slots=True)
class Bounds:
    """The limits of a rollout, from `replicas`, `maxSurge` and `maxUnavailable`."""

    wanted: int
    most_pods: int
    least_available: int

    @staticmethod
    def of(deployment: Deployment) -> "Bounds":
        wanted, rolling = deployment.spec.replicas or 0, deployment.spec.strategy.rolling_update
        if deployment.spec.strategy.type != "RollingUpdate" or rolling is None:
            return Bounds(wanted, wanted, wanted)
        surge = share_of(rolling.max_surge or 0, wanted, round_up=True)
        unavailable = share_of(rolling.max_unavailable or 0, wanted, round_up=False)
        if not surge and not unavailable:
            unavailable = 1  # Rounding left no room to move.
        return Bounds(wanted, wanted + surge, max(wanted - unavailable, 0))


def size(rs: ReplicaSet) -> int:
    return rs.spec.replicas or 0


def available(rs: ReplicaSet) -> int:
    """How many pods will stay available. Just after a scale-down, the status still counts some that are going."""
    return min(rs.status.available_replicas, size(rs))


def rolling_step(bounds: Bounds, new: ReplicaSet, old: Sequence[ReplicaSet]) -> Sizes:
    """Grows the new ReplicaSet into the room that there is, or else shrinks the old ones as far as is safe."""
    # After a rollback its status may count pods that have just been deleted. Growing now would hide their loss.
    may_grow = new.status.available_replicas <= size(new)
    if (grown := grown_size(bounds, size(new), old)) < size(new) or (grown > size(new) and may_grow):
        return {new.metadata.name: grown}

    sizes = {rs.metadata.name: size(rs) for rs in old}
    # Old pods that are not available cost nothing to lose. But each new pod that is not available yet may never be.
    expendable = sum(sizes.values()) + available(new) - bounds.least_available
    for rs in old:
        cut = max(min(size(rs) - available(rs), expendable), 0)
        sizes[rs.metadata.name] -= cut
        expendable -= cut
    spare = sum(map(available, old)) + available(new) - bounds.least_available
    for name, remaining in sizes.items():
        cut = max(min(remaining, spare), 0)
        sizes[name] -= cut
        spare -= cut
    return {rs.metadata.name: sizes[rs.metadata.name] for rs in old if sizes[rs.metadata.name] != size(rs)}


def grown_size(bounds: Bounds, current: int, old: Sequence[ReplicaSet]) -> int:
    """The new ReplicaSet's next size. Old pods count against `maxSurge` until they have really been deleted."""
    if current >= bounds.wanted:
        return bounds.wanted
    if not all(map(is_observed, old)):
        return current
    room = bounds.most_pods - current - sum(max(size(rs), rs.status.replicas) for rs in old)
    return min(current + max(room, 0), bounds.wanted)


def was_rescaled(bounds: Bounds, replica_sets: Sequence[ReplicaSet]) -> bool:
    return any(size(rs) and number(rs, DESIRED_REPLICAS) not in (None, bounds.wanted) for rs in replica_sets)


def rescaled(deployment: Deployment, new: ReplicaSet | None, old: Sequence[ReplicaSet]) -> Sizes:
    """The sizes that follow a change of `replicas` without moving the rollout on."""
    bounds = Bounds.of(deployment)
    everything = [*old, new] if new else list(old)
    active = [rs for rs in everything if size(rs)]
    if len(active) <= 1:
        stale = (rs for rs in active or everything[-1:] if size(rs) != bounds.wanted or was_rescaled(bounds, [rs]))
        return {rs.metadata.name: bounds.wanted for rs in stale}
    if new and size(new) == new.status.available_replicas == number(new, DESIRED_REPLICAS) == bounds.wanted:
        return {rs.metadata.name: 0 for rs in old if size(rs)}
    if deployment.spec.strategy.type != "RollingUpdate":
        return {rs.metadata.name: size(rs) for rs in active}
    return _in_proportion(bounds.most_pods if bounds.wanted else 0, active, deployment.status.replicas)


def _in_proportion(total: int, active: Sequence[ReplicaSet], pods_now: int) -> Sizes:
    to_add = total - sum(map(size, active))
    # The largest goes first and takes what rounding leaves. Of equals, the newest grows and the oldest shrinks.
    ordered = sorted(reversed(active) if to_add > 0 else active, key=size, reverse=True)
    sizes, left = {}, to_add
    for rs in ordered:
        former_total = number(rs, MAX_REPLICAS) or pods_now or total or 1
        share = math.floor(size(rs) * total / former_total + 0.5) - size(rs) if left else 0
        share = min(share, left) if to_add > 0 else max(share, left)
        sizes[rs.metadata.name] = size(rs) + share
        left -= share
    largest = ordered[0].metadata.name
    sizes[largest] = max(sizes[largest] + left, 0)
    return sizes
