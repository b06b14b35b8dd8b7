"""PersistentVolumeClaims."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.volumes import CLASS_ANNOTATION, class_of, requested_bytes
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core.claim_spec import claim_spec_errors
from minikube_py.apiserver.kinds.core.pods.warnings import claim_spec_warnings
from minikube_py.apiserver.kinds.shared.columns import UNSET
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

_SHORT_MODES = {"ReadWriteOnce": "RWO", "ReadOnlyMany": "ROX", "ReadWriteMany": "RWX", "ReadWriteOncePod": "RWOP"}
_ORIGINAL_SOURCES = (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))


def format_access_modes(modes: Iterable[str]) -> str:
    return ",".join(short for mode, short in _SHORT_MODES.items() if mode in modes)


def _bound_status(claim: v1.PersistentVolumeClaim) -> v1.PersistentVolumeClaimStatus:
    return claim.status if claim.spec.volume_name else v1.PersistentVolumeClaimStatus()


def _capacity(claim: v1.PersistentVolumeClaim, now: float) -> str:
    return claim.status.capacity.get("storage", "0") if claim.spec.volume_name else ""


class PersistentVolumeClaims(Strategy[v1.PersistentVolumeClaim]):
    type = v1.PersistentVolumeClaim
    subresources = (StatusSubresource(),)
    returns_deleted_object = True
    columns = (
        Column("Status", lambda claim, _: "Terminating" if claim.is_deleting else claim.status.phase),
        Column("Volume", lambda claim, _: claim.spec.volume_name),
        Column("Capacity", _capacity),
        Column("Access Modes", lambda claim, _: format_access_modes(_bound_status(claim).access_modes)),
        Column("StorageClass", lambda claim, _: class_of(claim)),
        Column("VolumeAttributesClass", lambda claim, _: claim.spec.volume_attributes_class_name or UNSET),
        AGE,
        Column("VolumeMode", lambda claim, _: claim.spec.volume_mode, wide=True),
    )

    def default(self, claim: v1.PersistentVolumeClaim) -> v1.PersistentVolumeClaim:
        return replace(super().default(claim), status=fill(claim.status, phase="Pending"))

    def status_on_create(self, claim: v1.PersistentVolumeClaim) -> v1.PersistentVolumeClaimStatus:
        return v1.PersistentVolumeClaimStatus(phase="Pending")

    def prepare_create(self, claim: v1.PersistentVolumeClaim, ctx: RequestContext) -> v1.PersistentVolumeClaim:
        return replace(claim, spec=_with_both_sources(claim.spec))

    def prepare_update(self, old: v1.PersistentVolumeClaim, new: v1.PersistentVolumeClaim) -> v1.PersistentVolumeClaim:
        return replace(new, spec=_with_both_sources(new.spec))

    def validate(self, claim: v1.PersistentVolumeClaim) -> Errors:
        return claim_spec_errors("spec", claim.spec)

    def validate_update(self, old: v1.PersistentVolumeClaim, new: v1.PersistentVolumeClaim) -> Errors:
        if _with_allowed_changes(old, new.spec) != new.spec:
            why = "except resources.requests and volumeAttributesClassName for bound claims"
            yield check.forbidden("spec", f"spec is immutable after creation {why}")
        has = old.status.capacity.get("storage")
        if requested_bytes(old) > requested_bytes(new) and has and requested_bytes(new) <= has.value:
            yield check.forbidden("spec.resources.requests.storage", "field can not be less than status.capacity")
        yield from check.immutable("volumeMode", old.spec.volume_mode, new.spec.volume_mode)
        was, now = (each.metadata.annotations.get(CLASS_ANNOTATION, "") for each in (old, new))
        if now or new.spec.storage_class_name != was:  # The class may move from the annotation to the field.
            yield from check.immutable(f"metadata.annotations.{CLASS_ANNOTATION}", was, now)

    def validate_status(self, old: v1.PersistentVolumeClaim, new: v1.PersistentVolumeClaim) -> Errors:
        for name, amount in new.status.capacity.items():
            if amount.nano < 0:
                yield check.invalid(f"status.capacity[{name}]", amount.value, "must be a valid resource quantity")

    def warnings(self, claim: v1.PersistentVolumeClaim) -> Sequence[str]:
        found = list(claim_spec_warnings("spec", claim.spec))
        if CLASS_ANNOTATION in claim.metadata.annotations:
            advice = 'use "storageClassName" attribute instead'
            found.insert(0, f"metadata.annotations[{CLASS_ANNOTATION}]: deprecated since v1.8; {advice}")
        return found


def _with_both_sources(spec: v1.PersistentVolumeClaimSpec) -> v1.PersistentVolumeClaimSpec:
    """dataSource and dataSourceRef mirror each other. The older drops a kind that it never supported."""
    source, ref = spec.data_source, spec.data_source_ref
    if ref:
        mirrored = v1.TypedLocalObjectReference(api_group=ref.api_group, kind=ref.kind, name=ref.name)
        return replace(spec, data_source=source or mirrored, data_source_ref=replace(ref, namespace=None))
    if source is None or (source.api_group or "", source.kind) not in _ORIGINAL_SOURCES:
        return replace(spec, data_source=None)
    return replace(
        spec, data_source_ref=v1.TypedObjectReference(api_group=source.api_group, kind=source.kind, name=source.name)
    )


def _with_allowed_changes(
    old: v1.PersistentVolumeClaim, new: v1.PersistentVolumeClaimSpec
) -> v1.PersistentVolumeClaimSpec:
    spec = fill(old.spec, volume_name=new.volume_name)
    if spec.storage_class_name is None and class_of(old) in ("", new.storage_class_name):
        spec = replace(spec, storage_class_name=new.storage_class_name)
    was, now = spec.resources.requests["storage"], new.resources.requests.get("storage")
    is_bound = old.status.phase == "Bound"
    if now and (is_bound or now.nano == was.nano):
        spec = replace(spec, resources=replace(spec.resources, requests=spec.resources.requests | {"storage": now}))
    return replace(spec, volume_attributes_class_name=new.volume_attributes_class_name) if is_bound else spec
