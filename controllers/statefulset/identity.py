"""Pure functions for what follows from an ordinal: a pod's name, host name, labels, volumes and claims."""

from collections.abc import Iterable

from minikube_py.api import Key, ObjectMeta, controller_of, controller_reference, replace, with_metadata
from minikube_py.api.types.apps_v1 import StatefulSet
from minikube_py.api.types.core_v1 import (
    PersistentVolumeClaim,
    PersistentVolumeClaimVolumeSource,
    Pod,
    PodTemplateSpec,
    Volume,
)
from minikube_py.api.types.meta_v1 import OwnerReference

from ..shared.history import REVISION_LABEL
from ..shared.pod_control import pod_metadata

NAME_LABEL = "statefulset.kubernetes.io/pod-name"
INDEX_LABEL = "apps.kubernetes.io/pod-index"


def wanted_ordinals(sts: StatefulSet) -> range:
    start = sts.spec.ordinals.start if sts.spec.ordinals else 0
    return range(start, start + (sts.spec.replicas or 0))


def pod_name(sts: StatefulSet, ordinal: int) -> str:
    return f"{sts.metadata.name}-{ordinal}"


def claim_name(sts: StatefulSet, template: PersistentVolumeClaim, ordinal: int) -> str:
    return f"{template.metadata.name}-{pod_name(sts, ordinal)}"


def ordinal_of(sts: StatefulSet, name: str) -> int | None:
    """The ordinal in a pod's name. Only `db-1` counts, not `db-01`, so an ordinal can never have two pods."""
    digits = name.rpartition("-")[2]
    return int(digits) if digits.isdecimal() and name == pod_name(sts, int(digits)) else None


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
    metadata = replace(pod_metadata(sts, name, template), labels=template.metadata.labels | {REVISION_LABEL: revision})
    spec = replace(template.spec, hostname=name, subdomain=sts.spec.service_name, volumes=volumes)
    return with_identity(Pod(metadata=metadata, spec=spec), ordinal)


# The retention policy only sets the owners of claims. It is the garbage collector that deletes them.


def by_claim_prefix(sts: StatefulSet) -> Iterable[Key]:
    """The names of the set's claims without their ordinals, as index keys."""
    namespace, name = sts.key
    return [Key(namespace, f"{each.metadata.name}-{name}") for each in sts.spec.volume_claim_templates]


def claim_templates(sts: StatefulSet, ordinal: int) -> dict[Key, PersistentVolumeClaim]:
    """The set's claim templates, by the key of the claim that each makes for this ordinal."""
    namespace = sts.metadata.namespace
    return {Key(namespace, claim_name(sts, each, ordinal)): each for each in sts.spec.volume_claim_templates}


def new_claim(sts: StatefulSet, ordinal: int, template: PersistentVolumeClaim) -> PersistentVolumeClaim:
    metadata = ObjectMeta(
        name=claim_name(sts, template, ordinal),
        namespace=sts.metadata.namespace,
        labels=template.metadata.labels | (sts.spec.selector.match_labels if sts.spec.selector else {}),
        annotations=template.metadata.annotations,
        finalizers=template.metadata.finalizers,
        owner_references=template.metadata.owner_references,
    )
    return with_owner(PersistentVolumeClaim(metadata=metadata, spec=template.spec), sts, ordinal, None)


def with_owner(claim: PersistentVolumeClaim, sts: StatefulSet, ordinal: int, pod: Pod | None) -> PersistentVolumeClaim:
    """The claim, owned by the set or the pod as the retention policy says, unless it has another controller."""
    ours = {sts.metadata.uid, pod.metadata.uid if pod else ""}
    references = tuple(each for each in claim.metadata.owner_references if each.uid not in ours)
    if not any(each.controller for each in references):
        references += _owner(sts, ordinal, pod)
    return claim if references == claim.metadata.owner_references else with_metadata(claim, owner_references=references)


def _owner(sts: StatefulSet, ordinal: int, pod: Pod | None) -> tuple[OwnerReference, ...]:
    policy = sts.spec.persistent_volume_claim_retention_policy
    if policy and pod and policy.when_scaled == "Delete" and ordinal not in wanted_ordinals(sts):
        return (controller_reference(pod),)
    return (controller_reference(sts),) if policy and policy.when_deleted == "Delete" else ()


def awaits_collection(claim: PersistentVolumeClaim, sts: StatefulSet, ordinal: int) -> bool:
    """Whether the claim is about to be garbage collected, with the ordinal's previous pod or with an earlier set."""
    owner, names = controller_of(claim), {"Pod": pod_name(sts, ordinal), "StatefulSet": sts.metadata.name}
    return owner is not None and owner.name == names.get(owner.kind) and owner.uid != sts.metadata.uid
