"""The part of Kubernetes' VolumeRestrictions that is about inline disks: pods on a node share one only to read it."""

from collections.abc import Iterator

from minikube_py.api.scheduling.framework import CycleState, Explanation, Filter, Rejection
from minikube_py.api.scheduling.node_info import NodeInfo
from minikube_py.api.types.core_v1 import Pod

_TAKEN = Rejection(("node(s) had no available disk",), resolvable=True)


def free(state: CycleState) -> Iterator[Filter]:
    def holder_on(node: NodeInfo) -> Pod | None:
        used = ((each.pod, *disk) for each in node.pods.values() for disk in disks_of(each.pod))
        clashes = (
            pod for pod, disk, reads in used if (disk, False) in wanted or ((disk, True) in wanted and not reads)
        )
        return next(clashes, None)

    def explain(node: NodeInfo) -> Explanation:
        holder = holder_on(node)
        assert holder is not None
        return f"it runs {state.name_of(holder)}, which has the same disk", "give each pod a disk of its own"

    if wanted := set(disks_of(state.pod)):
        yield Filter(lambda node: _TAKEN if holder_on(node) else None, explain)


def disks_of(pod: Pod) -> Iterator[tuple[tuple[str, ...], bool]]:
    """What identifies each disk, and whether the pod could share it with a reader."""
    for volume in pod.spec.volumes:
        if gce := volume.gce_persistent_disk:
            yield ("gce", gce.pd_name), gce.read_only
        elif aws := volume.aws_elastic_block_store:
            yield ("aws", aws.volume_id), False
        elif iscsi := volume.iscsi:
            yield ("iscsi", iscsi.iqn), iscsi.read_only
        elif rbd := volume.rbd:
            yield from ((("rbd", monitor, rbd.pool, rbd.image), rbd.read_only) for monitor in rbd.monitors or ())
