"""The spec of a PersistentVolumeClaim, which pods and StatefulSets embed."""

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import PersistentVolumeClaimSpec, TypedLocalObjectReference, TypedObjectReference
from minikube_py.apiserver.kinds.shared import optional_name, present

ACCESS_MODES = ("ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod")


def claim_spec_errors(path: str, spec: PersistentVolumeClaimSpec) -> Errors:
    yield from present(f"{path}.accessModes", spec.access_modes, "at least 1 access mode is required")
    yield from check.label_selector(f"{path}.selector", spec.selector)
    yield from access_mode_errors(f"{path}.accessModes", spec.access_modes)
    if (storage := spec.resources.requests.get("storage")) is None:
        yield check.required(f"{path}.resources[storage]")
    elif storage.nano <= 0:
        yield check.invalid(f"{path}.resources[storage]", storage, "must be greater than zero")
    yield from optional_name(f"{path}.storageClassName", spec.storage_class_name)
    yield from check.one_of(f"{path}.volumeMode", spec.volume_mode, ("Block", "Filesystem"))
    yield from _data_sources(path, spec.data_source, spec.data_source_ref)
    yield from optional_name(f"{path}.volumeAttributesClassName", spec.volume_attributes_class_name)


def access_mode_errors(path: str, modes: tuple[str, ...]) -> Errors:
    for mode in modes:
        yield from check.one_of(path, mode, ACCESS_MODES)
    if "ReadWriteOncePod" in modes and len(set(modes) & set(ACCESS_MODES)) > 1:
        yield check.forbidden(path, "may not use ReadWriteOncePod with other access modes")


def size_errors(path: str, amount: Quantity) -> Errors:
    if amount.nano < 0:
        yield check.invalid(path, amount.value, "must be a valid resource quantity")


def _data_sources(path: str, source: TypedLocalObjectReference | None, ref: TypedObjectReference | None) -> Errors:
    if source:
        yield from _data_source(f"{path}.dataSource", source)
    if ref:
        yield from _data_source(f"{path}.dataSourceRef", ref)
    if ref and ref.namespace:
        yield from check.spelling(f"{path}.dataSourceRef.namespace", ref.namespace, names.dns_label)
        if source:
            why = "may not be specified when dataSourceRef.namespace is specified"
            yield check.invalid(path, source, why)
    elif source and ref and (source.api_group, source.kind, source.name) != (ref.api_group, ref.kind, ref.name):
        yield check.invalid(path, source, "must match dataSourceRef")


def _data_source(path: str, source: TypedLocalObjectReference | TypedObjectReference) -> Errors:
    yield from present(f"{path}.name", source.name)
    yield from present(f"{path}.kind", source.kind)
    if source.api_group:
        yield from check.spelling(f"{path}.apiGroup", source.api_group, names.dns_subdomain)
    elif source.kind != "PersistentVolumeClaim":
        yield check.invalid(path, source.kind, "must be 'PersistentVolumeClaim' when referencing the default apiGroup")
