"""PersistentVolumeClaims."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.volumes import CLASS_ANNOTATION, class_of
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core.amounts import is_native
from minikube_py.apiserver.kinds.core.claim_spec import claim_spec_errors, size_errors
from minikube_py.apiserver.kinds.core.pods.defaults import rounded
from minikube_py.apiserver.kinds.core.pods.warnings import claim_spec_warnings
from minikube_py.apiserver.kinds.shared.columns import UNSET
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

_SHORT_MODES = {"ReadWriteOnce": "RWO", "ReadOnlyMany": "ROX", "ReadWriteMany": "RWX", "ReadWriteOncePod": "RWOP"}
_RESIZE_STATES = (
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
)
_ORIGINAL_SOURCES = (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))


def format_access_modes(modes: Iterable[str]) -> str:
    return ",".join(short for mode, short in _SHORT_MODES.items() if mode in modes)


def with_status_defaults(status: v1.PersistentVolumeClaimStatus) -> v1.PersistentVolumeClaimStatus:
    status = replace(status, capacity=rounded(status.capacity), allocated_resources=rounded(status.allocated_resources))
    return fill(status, phase="Pending")


def _bound_status(claim: v1.PersistentVolumeClaim) -> v1.PersistentVolumeClaimStatus:
    return claim.status if claim.spec.volume_name else v1.PersistentVolumeClaimStatus()


def _capacity(claim: v1.PersistentVolumeClaim) -> str:
    return claim.status.capacity.get("storage", "0") if claim.spec.volume_name else ""


class PersistentVolumeClaims(Strategy[v1.PersistentVolumeClaim]):
    type = v1.PersistentVolumeClaim
    warns_on_every_update = True
    subresources = (StatusSubresource(),)
    returns_deleted_object = True
    columns = (
        Column("Status", lambda claim: "Terminating" if claim.is_deleting else claim.status.phase),
        Column("Volume", lambda claim: claim.spec.volume_name),
        Column("Capacity", _capacity),
        Column("Access Modes", lambda claim: format_access_modes(_bound_status(claim).access_modes)),
        Column("StorageClass", lambda claim: class_of(claim)),
        Column("VolumeAttributesClass", lambda claim: claim.spec.volume_attributes_class_name or UNSET),
        AGE,
        Column("VolumeMode", lambda claim: claim.spec.volume_mode, wide=True),
    )

    def default(self, claim: v1.PersistentVolumeClaim) -> v1.PersistentVolumeClaim:
        return replace(super().default(claim), status=with_status_defaults(claim.status))

    def status_on_create(self, claim: v1.PersistentVolumeClaim) -> v1.PersistentVolumeClaimStatus:
        return v1.PersistentVolumeClaimStatus(phase="Pending")

    def prepare_create(self, claim: v1.PersistentVolumeClaim, ctx: RequestContext) -> v1.PersistentVolumeClaim:
        return replace(claim, spec=_with_both_sources(_without_unsupported_sources(claim.spec)))

    def prepare_update(self, old: v1.PersistentVolumeClaim, new: v1.PersistentVolumeClaim) -> v1.PersistentVolumeClaim:
        has_source = old.spec.data_source or old.spec.data_source_ref
        return replace(new, spec=_with_both_sources(new.spec if has_source else _without_unsupported_sources(new.spec)))

    def validate(self, claim: v1.PersistentVolumeClaim) -> Errors:
        return claim_spec_errors("spec", claim.spec)

    def validate_update(self, old: v1.PersistentVolumeClaim, new: v1.PersistentVolumeClaim) -> Errors:
        if _with_allowed_changes(old, new.spec) != new.spec:
            why = "except resources.requests and volumeAttributesClassName for bound claims"
            yield check.forbidden("spec", f"spec is immutable after creation {why}")
        before, after, has = map(
            _storage, (old.spec.resources.requests, new.spec.resources.requests, old.status.capacity)
        )
        if after < before and after <= has:
            yield check.forbidden("spec.resources.requests.storage", "field can not be less than status.capacity")
        yield from check.immutable("volumeMode", old.spec.volume_mode, new.spec.volume_mode)
        was, now = (each.metadata.annotations.get(CLASS_ANNOTATION, "") for each in (old, new))
        if now or new.spec.storage_class_name != was:  # The class may move from the annotation to the field.
            yield from check.immutable(f"metadata.annotations.{CLASS_ANNOTATION}", was, now)
        attributes = new.spec.volume_attributes_class_name
        is_cleared = not attributes and attributes != old.spec.volume_attributes_class_name
        if is_cleared and old.status.current_volume_attributes_class_name is not None:
            what = "nil" if attributes is None else "empty string"
            why = f"update to {what} is forbidden when status.currentVolumeAttributesClassName is not nil"
            yield check.forbidden("spec.volumeAttributesClassName", why)

    def validate_status(self, old: v1.PersistentVolumeClaim, new: v1.PersistentVolumeClaim) -> Errors:
        status = new.status
        for name, amount in status.capacity.items():
            yield from size_errors(f"status.capacity[{name}]", amount)
        for name, amount in status.allocated_resources.items():
            at = "status.allocatedResources"
            yield from list(_resource_errors(at, name)) or size_errors(f"{at}[{name}]", amount)
        for name, state in status.allocated_resource_statuses.items():
            yield from _resource_errors("status.allocatedResourceStatuses", name)
            if state not in _RESIZE_STATES:
                yield check.unsupported("status.allocatedResourceStatuses", name, _RESIZE_STATES)

    def warnings(self, claim: v1.PersistentVolumeClaim) -> Sequence[str]:
        found = list(claim_spec_warnings("spec", claim.spec))
        if CLASS_ANNOTATION in claim.metadata.annotations:
            advice = 'use "storageClassName" attribute instead'
            found.insert(0, f"metadata.annotations[{CLASS_ANNOTATION}]: deprecated since v1.8; {advice}")
        return found


def _storage(amounts: Mapping[str, Quantity]) -> int:
    return amounts["storage"].nano if "storage" in amounts else 0


def _resource_errors(path: str, name: str) -> Errors:
    if misspelt := list(check.spelling(path, name, names.qualified_name)):
        yield from misspelt
    elif is_native(name):
        yield from check.one_of(path, name, ("storage",))


def _without_unsupported_sources(spec: v1.PersistentVolumeClaimSpec) -> v1.PersistentVolumeClaimSpec:
    """Drops a dataSourceRef with a namespace, whose feature gate is off, and a lone dataSource of a newer kind."""
    source, ref = spec.data_source, spec.data_source_ref
    if ref and ref.namespace:
        ref = None
    if source and not ref and (source.api_group or "", source.kind) not in _ORIGINAL_SOURCES:
        source = None
    return replace(spec, data_source=source, data_source_ref=ref)


def _with_both_sources(spec: v1.PersistentVolumeClaimSpec) -> v1.PersistentVolumeClaimSpec:
    """dataSource and dataSourceRef mirror each other."""
    source, ref = spec.data_source, spec.data_source_ref
    if source and not ref:
        ref = v1.TypedObjectReference(api_group=source.api_group, kind=source.kind, name=source.name)
    elif ref and not source and not ref.namespace:
        source = v1.TypedLocalObjectReference(api_group=ref.api_group, kind=ref.kind, name=ref.name)
    return replace(spec, data_source=source, data_source_ref=ref)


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
