"""What follows from an ordinal: a pod's name, host name, labels and volumes. Pure."""

from collections.abc import Iterable

from minikube_py.api import ObjectMeta, controller_reference, replace, with_metadata
from minikube_py.api.types.apps_v1 import StatefulSet
from minikube_py.api.types.core_v1 import (
    PersistentVolumeClaim,
    PersistentVolumeClaimVolumeSource,
    Pod,
    PodTemplateSpec,
    Volume,
)

from ..shared.history import REVISION_LABEL

NAME_LABEL = "statefulset.kubernetes.io/pod-name"
INDEX_LABEL = "apps.kubernetes.io/pod-index"


def wanted_ordinals(sts: StatefulSet) -> range:
    start = sts.spec.ordinals.start if sts.spec.ordinals else 0
    return range(start, start + (sts.spec.replicas or 0))


def pod_name(sts: StatefulSet, ordinal: int) -> str:
    return f"{sts.metadata.name}-{ordinal}"


def claim_name(sts: StatefulSet, template: PersistentVolumeClaim, ordinal: int) -> str:
    return f"{template.metadata.name}-{pod_name(sts, ordinal)}"


def ordinal_of(sts: StatefulSet, pod: Pod) -> int | None:
    """Each ordinal has one name, `db-1` and not `db-01`, so the API server itself refuses it a second pod."""
    digits = pod.metadata.name.rpartition("-")[2]
    return int(digits) if digits.isdecimal() and pod.metadata.name == pod_name(sts, int(digits)) else None


def by_ordinal(sts: StatefulSet, pods: Iterable[Pod]) -> dict[int, Pod]:
    return {ordinal: pod for pod in pods if (ordinal := ordinal_of(sts, pod)) is not None}


def with_identity(pod: Pod, ordinal: int) -> Pod:
    return with_metadata(pod, labels=pod.metadata.labels | {NAME_LABEL: pod.metadata.name, INDEX_LABEL: str(ordinal)})


def new_pod(sts: StatefulSet, ordinal: int, template: PodTemplateSpec, revision: str) -> Pod:
    name = pod_name(sts, ordinal)
    claimed = {
        each.metadata.name: PersistentVolumeClaimVolumeSource(claim_name=claim_name(sts, each, ordinal))
        for each in sts.spec.volume_claim_templates
    }
    volumes = (
        *(Volume(name=volume, persistent_volume_claim=source) for volume, source in claimed.items()),
        *(each for each in template.spec.volumes if each.name not in claimed),
    )
    metadata = ObjectMeta(
        name=name,
        generate_name=f"{sts.metadata.name}-",
        namespace=sts.metadata.namespace,
        labels=template.metadata.labels | {REVISION_LABEL: revision},
        annotations=template.metadata.annotations,
        finalizers=template.metadata.finalizers,
        owner_references=(controller_reference(sts),),
    )
    spec = replace(template.spec, hostname=name, subdomain=sts.spec.service_name, volumes=volumes)
    return with_identity(Pod(metadata=metadata, spec=spec), ordinal)
