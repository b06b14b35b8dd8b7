"""Accounts for the room on each node, and admits and resizes pods by it, like the kubelet's allocation manager."""

from collections.abc import Callable
from typing import NamedTuple

from minikube_py.api import Key, ObjectMeta, replace
from minikube_py.api.meta.objects import controller_of
from minikube_py.api.rules.pods import amounts, pod_requests
from minikube_py.api.rules.resize import DEFERRED, INFEASIBLE, with_resources
from minikube_py.api.scheduling.node_info import NodeInfo, PodInfo, Requirements, requirements_of
from minikube_py.api.types.core_v1 import Node, Pod, PodStatus

from .admission import Refusal, in_units, refusal_of, shortage
from .record import MAX_BACK_OFF_SECONDS, PodRecord


class Allocations:
    """What the pods that each node has admitted hold, from their admission until they finish or go."""

    def __init__(self, wake: Callable[[Key], None]) -> None:
        self._wake = wake
        self._hosts: dict[str, NodeInfo] = {}  # By the node's name. Only nodes that have pods are kept.
        self._deferred: dict[str, set[Key]] = {}  # The pods whose resize waits for room, by node.

    def admit(self, pod: Pod, node: Node) -> Refusal | None:
        """Gives the pod its room, or says why not."""
        needs, host = requirements_of(pod), self._host(node)
        if (refusal := refusal_of(pod, needs, host)) is None:
            self._count(pod, needs, host)
        return refusal

    def hold(self, pod: Pod, record: PodRecord) -> None:
        """Counts a pod at its allocated size without any check, as for one that ran before the agent started."""
        self.release(pod)
        spec = with_resources(pod.spec, lambda each: record.containers[each.name].allocated)
        needs = requirements_of(replace(pod, spec=spec, status=PodStatus()))
        self._count(pod, needs, self._hosts.get(spec.node_name) or NodeInfo(spec.node_name))

    def release(self, pod: Pod) -> None:
        host = self._hosts.get(pod.spec.node_name)
        if host is None or (held := host.pods.get(pod.metadata.uid)) is None:
            return
        host.count(held, -1)
        if not host.pods:
            del self._hosts[host.name]
        for key in self._deferred.pop(host.name, ()):
            self._wake(key)

    def resize_obstacle(self, pod: Pod, node: Node) -> Refusal | None:
        """Why the pod cannot have the size in its spec. If that is for now only, it is woken when room is freed."""
        host, wanted, size = self._host(node), pod_requests(pod.spec), amounts(node.status.allocatable)
        for name in ("memory", "cpu"):
            if name in size and wanted[name] > size[name]:
                sums = f"requested: {in_units(name, wanted[name])}, capacity: {in_units(name, size[name])}"
                return Refusal(INFEASIBLE, f"Node didn't have enough capacity: {name}, {sums}")
        held = host.pods.get(pod.metadata.uid)
        others = host.requested - held.requirements.requests if held else host.requested
        if short := shortage(wanted, others, size):
            self._deferred.setdefault(host.name, set()).add(pod.key)
            return Refusal(DEFERRED, short.message)
        return None

    def _host(self, node: Node) -> NodeInfo:
        host = self._hosts.get(node.metadata.name) or NodeInfo(node.metadata.name)
        if host.node is not node:
            host.set_node(node)
        return host

    def _count(self, pod: Pod, needs: Requirements, host: NodeInfo) -> None:
        # Only the pod's identity is kept, so that an old copy of each pod does not stay in memory.
        identity = Pod(metadata=ObjectMeta(uid=pod.metadata.uid))
        host.count(PodInfo(identity, host.name, needs), +1)
        self._hosts[host.name] = host


class _Round(NamedTuple):
    time: float
    back_off: int


class RefusalBackOff:
    """Spaces out the refusals of one controller's pods.

    A ReplicaSet or StatefulSet replaces a refused pod at once, and the replacement is refused too. In Kubernetes only
    the controllers' rate limit slows that loop. Here it would fill the store, and the cluster would never settle.
    """

    def __init__(self) -> None:
        self._rounds: dict[str, _Round] = {}  # The latest of each controller, by its UID.

    def refusal_time(self, pod: Pod, now: float) -> float:
        """When to refuse the pod: at once for a controller's first, then in rounds that double their distance."""
        if (owner := controller_of(pod)) is None:
            return now
        if (latest := self._rounds.get(owner.uid)) and latest.time > now:
            return latest.time
        self._rounds = {uid: each for uid, each in self._rounds.items() if now - each.time <= MAX_BACK_OFF_SECONDS}
        latest = self._rounds.get(owner.uid)
        back_off = min(2 * latest.back_off or 1, MAX_BACK_OFF_SECONDS) if latest else 0
        self._rounds[owner.uid] = _Round(now + back_off, back_off)
        return now + back_off
