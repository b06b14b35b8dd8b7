"""The volume that is made for a claim. It is only an object: there is nothing on disk."""

from minikube_py.api import Key, ObjectMeta
from minikube_py.api.rules.nodes import HOSTNAME, ZONE
from minikube_py.api.rules.volumes import PROVISIONED_BY, class_of, requested_bytes
from minikube_py.api.types import core_v1 as v1
from minikube_py.api.types.storage_v1 import StorageClass
from minikube_py.runtime.events import object_reference

DRIVER = "simulated.mkp.local"


def volume_for(
    claim: v1.PersistentVolumeClaim, storage_class: StorageClass | None, node: v1.Node | None
) -> v1.PersistentVolume:
    """The volume for a claim. Its name comes from the claim's UID, so that a retry makes no second volume."""
    name = f"pvc-{claim.metadata.uid}"
    storage_class = storage_class or StorageClass(provisioner=DRIVER)
    return v1.PersistentVolume(
        metadata=ObjectMeta(
            name=name,
            labels=claim.spec.selector.match_labels if claim.spec.selector else {},
            annotations={PROVISIONED_BY: storage_class.provisioner},
        ),
        spec=v1.PersistentVolumeSpec(
            capacity={"storage": claim.spec.resources.requests["storage"]},
            access_modes=claim.spec.access_modes,
            volume_mode=claim.spec.volume_mode,
            volume_attributes_class_name=claim.spec.volume_attributes_class_name or None,
            claim_ref=object_reference(claim),
            storage_class_name=class_of(claim),
            persistent_volume_reclaim_policy=storage_class.reclaim_policy or "Delete",
            mount_options=storage_class.mount_options,
            csi=v1.CSIPersistentVolumeSource(driver=DRIVER, volume_handle=name),
            node_affinity=_affinity(storage_class, node),
        ),
    )


def source_of(claim: v1.PersistentVolumeClaim) -> tuple[Key, ...]:
    """The claim that this one is to be a clone of, if any."""
    source = claim.spec.data_source
    is_claim = source and source.kind == "PersistentVolumeClaim" and not source.api_group
    return (Key(claim.metadata.namespace, source.name),) if source and is_claim else ()


def unusable_source(source: v1.PersistentVolumeClaim | None, clone: v1.PersistentVolumeClaim) -> str:
    """Why a CSI provisioner would not clone the source, or "" if it would."""
    if source is None:
        return "is not found"
    if source.status.phase != "Bound" or source.is_deleting:
        return "is not bound, or is being deleted"
    if requested_bytes(source) > requested_bytes(clone):
        return "is larger than the claim"
    return "has another volumeMode" if source.spec.volume_mode != clone.spec.volume_mode else ""


def _affinity(storage_class: StorageClass, node: v1.Node | None) -> v1.VolumeNodeAffinity | None:
    terms: list[dict[str, tuple[str, ...]]]
    if node is None:
        allowed = storage_class.allowed_topologies
        terms = [{each.key: each.values for each in term.match_label_expressions} for term in allowed]
    else:
        labels = node.metadata.labels
        label = ZONE if ZONE in labels else HOSTNAME
        terms = [{label: (labels[label],)}] if label in labels else []
    if not terms:
        return None
    return v1.VolumeNodeAffinity(required=v1.NodeSelector(node_selector_terms=tuple(map(_term, terms))))


def _term(values_by_label: dict[str, tuple[str, ...]]) -> v1.NodeSelectorTerm:
    return v1.NodeSelectorTerm(
        match_expressions=tuple(
            v1.NodeSelectorRequirement(key=key, operator="In", values=values) for key, values in values_by_label.items()
        )
    )
