"""A StatefulSet's claims. The retention policy only sets their owners: it is the garbage collector that deletes."""

from collections.abc import Iterable

from minikube_py.api import Key, ObjectMeta, controller_of, controller_reference, with_metadata
from minikube_py.api.types.apps_v1 import StatefulSet
from minikube_py.api.types.core_v1 import PersistentVolumeClaim, Pod
from minikube_py.api.types.meta_v1 import OwnerReference

from .identity import claim_name, pod_name, wanted_ordinals


def by_claim_prefix(sts: StatefulSet) -> Iterable[Key]:
    """The names of its claims, less their ordinals."""
    namespace, name = sts.key
    return [Key(namespace, f"{each.metadata.name}-{name}") for each in sts.spec.volume_claim_templates]


def templates(sts: StatefulSet, ordinal: int) -> dict[Key, PersistentVolumeClaim]:
    """By the key of the claim that each makes."""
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
    """Owned by whichever of the two it should go with. One that another controller manages is left to that one."""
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
    """Of an ordinal without a pod: whether the claim was left to go with its last pod, or with an earlier set."""
    owner, names = controller_of(claim), {"Pod": pod_name(sts, ordinal), "StatefulSet": sts.metadata.name}
    return owner is not None and owner.name == names.get(owner.kind) and owner.uid != sts.metadata.uid
