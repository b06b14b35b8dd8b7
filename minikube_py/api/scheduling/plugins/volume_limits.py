"""Kubernetes' NodeVolumeLimits plugin: a node's CSINode says how many volumes of each driver it can hold."""

from collections import Counter
from collections.abc import Iterator

from minikube_py.api import Key
from minikube_py.api.rules.volumes import PROVISIONED_BY, claim_names, class_of
from minikube_py.api.scheduling.framework import CycleState, Explanation, Filter, Rejection
from minikube_py.api.scheduling.node_info import NodeInfo
from minikube_py.api.scheduling.volume_cache import VOLUME_CHANGED, VolumeCache
from minikube_py.api.types.core_v1 import Pod

_TOO_MANY = Rejection(("node(s) exceed max volume count",), resolvable=True, retry_on=(VOLUME_CHANGED,))


def within_limits(state: CycleState) -> Iterator[Filter]:
    volumes = state.volumes

    def full_driver(node: NodeInfo) -> str | None:
        if (csi_node := volumes.csi_node(Key("", node.name))) is None:
            return None
        held = {volume for each in node.pods.values() for volume in _csi_volumes(each.pod, volumes)}
        added, counts = {driver for driver, _ in wanted - held}, Counter(driver for driver, _ in wanted | held)
        limits = {each.name: each.allocatable.count for each in csi_node.spec.drivers or () if each.allocatable}
        return next(
            (name for name in sorted(added) if (most := limits.get(name)) is not None and counts[name] > most), None
        )

    def explain(node: NodeInfo) -> Explanation:
        return f'it can hold no more volumes of "{full_driver(node)}"', "raise the count in the node's CSINode"

    if wanted := set(_csi_volumes(state.pod, volumes)):
        yield Filter(lambda node: _TOO_MANY if full_driver(node) else None, explain)


def _csi_volumes(pod: Pod, volumes: VolumeCache) -> Iterator[tuple[str, str]]:
    """The driver and the handle of each claim's volume. A simulated volume counts for the provisioner of its class."""
    for name in claim_names(pod):
        if (claim := volumes.claim(Key(pod.metadata.namespace, name))) is None:
            continue
        if volume := volumes.volume(Key("", claim.spec.volume_name)):
            if csi := volume.spec.csi:
                yield volume.metadata.annotations.get(PROVISIONED_BY, csi.driver), csi.volume_handle
        elif kind := volumes.storage_class(Key("", class_of(claim))):
            yield kind.provisioner, claim.metadata.uid
